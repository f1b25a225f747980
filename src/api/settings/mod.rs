//! The table of settings. Each is described here once, and the rest is generated:
//!
//! - by build.rs: `Config` with its defaults and range checks, and `FramelockConfig` with its
//!   conversions from and to `Config`;
//! - by `cargo xtask header`: the C header, the C# config, and the Unity and Unreal settings.
//!
//! Those two programs include this module. The library itself does not.
//!
//! To add a setting:
//!
//! 1. Add a row at the end of `SETTINGS`. The rows are in the order of the C struct, which may only
//!    grow at its end, and must have no padding.
//! 2. Say what it does in its text, which is also its tooltip. Leave out the range and the default,
//!    which are added. Put another setting's C name in backticks, to get each language's spelling.
//! 3. Give it a `section` of Unity's inspector, and use `unity` or `unreal` if an engine differs.
//! 4. Run `cargo xtask header`.
//!
//! A check that involves two settings is written by hand, in `Config::validate`. A setting
//! that the host decides for all also needs a `Rule`, in api/rules.rs.

mod row;

use row::InEngine::{Absent, CopiedByHand};
use row::Section::*;
use row::*;
pub use row::{Choice, InEngine, Kind, Section, Setting};

/// The fields of `FramelockConfig` after `struct_size`.
#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    count("player_count", 2, "Seats in the match. More than 16 need a hub as the `topology`.")
        .range(1, 32).unity(Absent),
    text("bind_address", ":0", "The UDP address to listen on: \":7000\" for both IPv4 and IPv6, \
        \"192.0.2.1:7000\" or \"[::1]:7000\". The default takes any free port.")
        .engines(Absent),
    text("game_id", "", "Names the game and the version of its simulation, such as \"brawl 1.2\". \
        Peers whose ids differ refuse each other.")
        .section(Shared).engines(CopiedByHand)
        .unity_note("Empty means the Product Name and Version in the Player settings.")
        .unreal_note("Empty means the project's name and its Project Version."),
    key("key", "A shared secret: only its holders can take a seat. Without one, the first caller \
        can, unless the seat was given an address.")
        .unity(Absent).unreal(CopiedByHand)
        .unreal_note("Empty, or the 32 bytes from GenerateKey."),
    size("input_size", 0, "Bytes in one player's input for one frame.")
        .range(0, 1024).unity(Absent).engine_default(4),
    count("tick_rate_numerator", 60, "The tick rate is this divided by `tick_rate_denominator`, and \
        must be 1 to 240 frames per second.")
        .in_rust("tick_rate", "numerator").engines(Absent),
    count("tick_rate_denominator", 1, "The tick rate's divisor, at most 1000000. For 59.94 Hz, \
        divide 60000 by 1001.")
        .in_rust("tick_rate", "denominator").engines(Absent),
    choice("delay_mode", DELAY_MODE, 3, "How the input delay is chosen. Fixed uses `delay_frames`. \
        Variable measures the link before each match. Dynamic also grows after a stall. Adaptive \
        moves up and down during play.")
        .section(Shared),
    count("delay_frames", 6, "The input delay in fixed mode, and in every mode offline.")
        .range(0, 60),
    count("min_delay_frames", 1, "The lowest delay that the automatic modes choose. A peer whose \
        maximum is lower cannot connect.")
        .range(0, 60),
    count("max_delay_frames", 15, "The highest delay that this peer plays with, whatever the others \
        ask for. In fixed mode, its own `delay_frames` is allowed too.")
        .range(0, 60),
    choice("pacing", PACING, 0, "Who decides when a tick happens. Peers may differ in this.")
        .engine_default(1)
        .unity_note(PACING_NOTE).unreal_note(PACING_NOTE),
    choice("transport", TRANSPORT, 0, "What carries the datagrams.")
        .engines(Absent),
    choice("clock", CLOCK, 0, "Where the session gets the time.")
        .engines(Absent),
    flag("network_thread", true, "Serves the UDP socket from a thread, which keeps the link alive \
        while the game loads and timestamps arrivals exactly. The manual clock never starts one.")
        .engines(Absent),
    flag("auto_ready", true, "Makes this peer ready as soon as it connects. Turn it off to load or \
        choose characters first, and then set the peer ready yourself."),
    timeout("connect_timeout_ms", 10_000, "How long to call a peer that does not answer. Allow \
        minutes if people pass replies to invites by hand.")
        .section(Connecting),
    timeout("listen_timeout_ms", 0, "How long to wait for a peer to call.")
        .section(Connecting),
    timeout("ready_timeout_ms", 0, "How long to wait, once ready, for a connected peer to become \
        ready, or for a peer to confirm a finish.")
        .section(Timeouts),
    timeout("stall_timeout_ms", 120_000, "How long one stall, or the wait for a peer to confirm a \
        finish, may last. A pause does not count. At the default, a silent peer is left to \
        `disconnect_timeout_ms`.")
        .section(Timeouts),
    timeout("interrupt_timeout_ms", 500, "How long a peer may be silent before it is reported as \
        interrupted.")
        .range(SHORTEST_SILENCE_MS, u32::MAX).section(Timeouts),
    timeout("disconnect_timeout_ms", 10_000, "How long a peer may be silent before it is dropped. \
        The default becomes 60 s where the match waits for the peer to rejoin.")
        .range(SHORTEST_SILENCE_MS, u32::MAX).section(Timeouts),
    millis("fake_lag_ms", 0, "For testing: one-way lag added to each datagram that this peer sends.")
        .range(0, 5000).in_rust("fake_link", "lag").section(FakeLink),
    millis("fake_jitter_ms", 0, "For testing: the most random lag added to each datagram, on top \
        of the fake lag.")
        .range(0, 5000).in_rust("fake_link", "jitter").section(FakeLink),
    float("fake_loss_percent", 0.0, "For testing: the percentage of sent datagrams that are dropped.")
        .range(0, 100).in_rust("fake_link", "loss_percent").section(FakeLink)
        .in_errors("the fake link loss in percent"),
    float("frozen_price_ms", 66.7, "For adaptive delay: the lag, in ms, that is worth paying to \
        avoid 1% of frozen time. Raise it for smoother play, lower it for sharper controls.")
        .range(1, 10_000),
    id("user_id", "Your own id for the user at this machine, which the other peers see in the \
        player stats."),
    flag("share_addresses", true, "Lets other players learn this peer's address and talk to it \
        directly. When it is off, a guest's address or route is given to no other guest, and the \
        host forwards for it; a host gives no guest another's. In a room, this peer then plays only \
        through the relay, so that no other player learns its address."),
    count("max_spectators", 0, "How many spectators this peer serves.")
        .range(0, 32).section(Spectators),
    millis("spectator_delay_ms", 0, "How far spectators are held behind the players. Newer input \
        is never sent to them.")
        .range(0, 3_600_000).section(Spectators),
    size("history_size", 32 << 20, "Bytes of the match kept for spectators and joiners to catch up \
        from. They are reserved only if there can be any, and touched only as they are used. The \
        default holds hours of four mice with a checksum on every frame.")
        .range(1 << 16, 1 << 28),
    large_size("max_data_size", 16 << 20, "The largest match data or snapshot that this peer \
        accepts, in bytes. The memory is reserved only when the data arrives.")
        .range(0, 128 << 20),
    text("server_address", "", "Where `framelock serve` runs, for rooms, STUN and the relay: one or \
        more of \"host:port#key\", as it prints, separated by commas. Rooms need the key of every \
        server that is not on loopback. For invites alone, any STUN server's \"host:port\" will do.")
        .section(Connecting),
    text("relay_address", "", "For a game with its own lobby and TURN server: \
        \"user:password@host:port\".")
        .section(Connecting),
    flag("follow_host", false, "Makes a session that joins or watches use the host's player count, \
        tick rate and, in a mesh, delay mode in place of its own. The stats then have them.")
        .unity(Absent)
        .unreal_note("Joining by a code, an invite or a ticket always does."),
    flag("discoverable", false, "Makes a host answer searches of the LAN and of its address. Anyone \
        who finds it can join without a code or an invite, unless there is a key.")
        .section(Connecting)
        .unity_note("HostOnLan turns it on by itself."),
    port("lan_port", 28740, "The UDP port on which discoverable hosts listen for LAN searches, or 0 \
        for none. Any number of hosts can share it.")
        .section(Connecting),
    flag("allow_rejoin", false, "Lets a dropped peer rejoin the match with its ticket.")
        .section(Rules),
    flag("wait_for_rejoin", false, "Keeps a match of three or more stalled while a peer rejoins, as \
        a match of two is, so that its seats are never empty. It needs `allow_rejoin`.")
        .section(Rules),
    flag("allow_late_join", false, "Lets a new player take an empty seat during a match.")
        .section(Rules),
    flag("host_migration", false, "Lets another peer take over the lobby, the rematch and the room \
        when the host is gone.")
        .section(Rules),
    choice("quorum", QUORUM, 0, "Who plays on when peers lose each other: the side with a majority \
        of the peers, or the leader's side even if the leader is alone.")
        .section(Rules),
    flag("allow_pause", false, "Lets any peer pause and resume the match.")
        .section(Rules),
    flag("allow_speed", false, "Lets any peer change the speed of the match.")
        .section(Rules),
    flag("repair_desyncs", false, "Sends the others' state to a peer whose checksum differs. It \
        needs `snapshots`.")
        .section(Rules),
    flag("ban_kicked", true, "Refuses a kicked peer's user id and address from then on. Only the \
        host's setting counts."),
    flag("snapshots", false, "Says that this game saves and loads its state when the session asks, \
        for quick joins, repairs and seeking.")
        .section(SavedState)
        .unity_note("Handle SavingState and LoadingState.")
        .unreal_note("Handle OnSnapshotWanted and OnLoadSnapshot."),
    count("key_frame_interval", 600, "With `snapshots`: the frames between a recording's key \
        frames, or 0 for none. Fewer make seeking quicker and the file larger.")
        .section(SavedState),
    count("prediction_frames", 0, "How many predicted frames may be shown before they are \
        confirmed. Above 0, the game must run predicted frames and roll back. Each peer chooses for \
        itself.")
        .range(0, 30).section(SavedState)
        .unity_note("Handle Rewinding and FramePredicted.")
        .unreal_note("Handle OnRewind and OnPredictedFrame."),
    flag("check_prediction", false, "For testing offline: makes the game roll back its last \
        `prediction_frames` on every tick, and compares their checksums.")
        .section(SavedState).unity(CopiedByHand)
        .unity_note("Only PlayOffline uses it.")
        .unreal_note("A difference raises OnRedoDiffers."),
    timeout("seat_reservation_ms", 120_000, "With `allow_rejoin` and `allow_late_join`: the time after \
        which a new player may take a dropped peer's seats. Its ticket works until one does. Only \
        the host's setting counts.")
        .section(Timeouts),
    timeout("join_timeout_ms", 30_000, "How long a peer that joins a running match may go without \
        gaining on it, as it does while it loads a level or a snapshot. Only the host's setting counts.")
        .range(10_000, u32::MAX).section(Timeouts),
    choice("topology", TOPOLOGY, 0, "How the machines are connected. In a mesh everyone waits for \
        everyone, which is best for two players or a few on good lines. With a hub, the host makes \
        the frames and waits for nobody, so each guest has only the lag of its own line. With \
        the server, the room's server is that hub, and nobody hosts.")
        .section(Shared),
    millis("hub_wait_ms", 0, "How long a hub holds the match for one late player, before it goes \
        on with that player's last input. A wait as long as `stall_timeout_ms` is strict lockstep. \
        Only the setting of the hub, or of the player who opens the server's, counts.").section(Timeouts),
    flag("record_messages", false, "Puts the messages that are sent during a match into this peer's \
        recordings, and gives them to its spectators.").section(Spectators),
    count("hub_finish_percent", 0, "With a hub: the share of the guests that must call for a finish, \
        so that one stranger cannot end everyone's match. At 0 any one can, as in a mesh, and the hub \
        itself always can. Only the setting of the hub, or of the player who opens the server's, counts.")
        .range(0, 100),
    text("login_token", "", "For a server that admits only players who have logged in: the token \
        that your login service has made for this `user_id`, of at most 900 bytes.")
        .section(Connecting).secret(),
    flag("list_room", false, "Shows the room that this session opens to everyone who searches the \
        server for this `game_id`, and to quick play. Anyone can then join it, unless there is a key. \
        It needs a `game_id`.")
        .section(Connecting),
    flag("use_gateway", true, "Reaches a room's server by a WebSocket while UDP does not get \
        through to it. A browser always does.")
        .section(Connecting),
];

/// Settings that exist only in the engine plugins, and are not config fields.
#[rustfmt::skip]
pub const ENGINE_SETTINGS: &[Setting] = &[
    count("tick_rate", 60, "Frames of the simulation per second.")
        .range(1, 240).section(Shared).engines(CopiedByHand),
    text("description", "", "One line about this host that searches show, of up to 127 bytes.")
        .section(Connecting).unity(CopiedByHand).unreal(Absent),
    count("catch_up_ticks", 32, "The most extra ticks in one Update, while catching up with a match \
        or seeking in a replay. More is quicker, and draws less often.")
        .range(1, 1000).unity(CopiedByHand).unreal(Absent),
    text("bind_host", "", "The local address to use, such as 127.0.0.1. Empty means all of them.")
        .unity(Absent).unreal(CopiedByHand),
    flag("watch_live", false, "Makes a spectator catch up to the present, in place of watching from \
        the start in real time.")
        .unity(Absent).unreal(CopiedByHand),
];

/// An idle link sends every 100 ms, so a shorter timeout would fire on a healthy one.
const SHORTEST_SILENCE_MS: u32 = 200;

const PACING_NOTE: &str = "Tick suits any frame rate. Subframe also trims adaptive delay, at frame \
    rates above the tick rate. Game runs one tick per engine frame, so the two rates must be equal.";

const DELAY_MODE: Choice = Choice {
    name: "DelayMode",
    c_prefix: "FRAMELOCK_DELAY_",
    options: &["Fixed", "Variable", "Dynamic", "Adaptive"],
};
const PACING: Choice = Choice {
    name: "Pacing",
    c_prefix: "FRAMELOCK_PACING_",
    options: &["Game", "Tick", "Subframe"],
};
const TRANSPORT: Choice =
    Choice { name: "Transport", c_prefix: "FRAMELOCK_TRANSPORT_", options: &["Udp", "External"] };
const CLOCK: Choice =
    Choice { name: "Clock", c_prefix: "FRAMELOCK_CLOCK_", options: &["System", "Manual"] };
const TOPOLOGY: Choice = Choice {
    name: "Topology",
    c_prefix: "FRAMELOCK_TOPOLOGY_",
    options: &["Mesh", "Hub", "Server"],
};
const QUORUM: Choice =
    Choice { name: "Quorum", c_prefix: "FRAMELOCK_QUORUM_", options: &["Majority", "Leader"] };
