//! Every public item of framelock 0.1.0, with its type. Later versions must compile this unchanged.

#![allow(dead_code, clippy::type_complexity)]

use std::fmt::{Debug, Display};
use std::panic::UnwindSafe;
use std::path::Path;
use std::time::Duration;

use framelock::*;

fn is_plain<T: Copy + Debug + PartialEq + Send + Sync + UnwindSafe>() {}
fn is_data<T: Clone + Debug + Send + Sync>() {}
fn is_text<T: Display>() {}
fn is_error<T: std::error::Error + Send + Sync + 'static>() {}
fn is_shared<T: Send + Sync>() {}
fn has_default<T: Default>() {}

fn clock() {
    is_plain::<Clock>();
    has_default::<Clock>();
    let _ = [Clock::System, Clock::Manual];
}

fn config(it: Config) {
    is_data::<Config>();
    let _: u32 = it.player_count;
    let _: usize = it.input_size;
    let _: TickRate = it.tick_rate;
    let _: DelayMode = it.delay_mode;
    let _: u32 = it.delay_frames;
    let _: u32 = it.min_delay_frames;
    let _: u32 = it.max_delay_frames;
    let _: f32 = it.frozen_price_ms;
    let _: Pacing = it.pacing;
    let _: Transport = it.transport;
    let _: String = it.bind_address;
    let _: bool = it.network_thread;
    let _: Clock = it.clock;
    let _: String = it.game_id;
    let _: Option<Key> = it.key;
    let _: bool = it.auto_ready;
    let _: Option<Duration> = it.connect_timeout;
    let _: Option<Duration> = it.listen_timeout;
    let _: Option<Duration> = it.ready_timeout;
    let _: Option<Duration> = it.stall_timeout;
    let _: Option<Duration> = it.interrupt_timeout;
    let _: Option<Duration> = it.disconnect_timeout;
    let _: FakeLink = it.fake_link;
    let _: u64 = it.user_id;
    let _: bool = it.share_addresses;
    let _: u32 = it.max_spectators;
    let _: Duration = it.spectator_delay;
    let _: usize = it.history_size;
    let _: fn(u32, usize) -> Config = Config::new;
}

fn datagram(it: Datagram) {
    is_plain::<Datagram>();
    let _: u64 = it.route;
    let _: usize = it.size;
}

fn delay_mode() {
    is_plain::<DelayMode>();
    has_default::<DelayMode>();
    let _ = [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
}

fn end(it: End) {
    is_plain::<End>();
    is_text::<End>();
    let _: EndReason = it.reason;
    let _: Option<PeerId> = it.peer;
    let _: u32 = it.agreed_frames;
    let _: Option<Mismatch> = it.mismatch;
}

fn end_reason() {
    is_plain::<EndReason>();
    let _ = [
        EndReason::Left,
        EndReason::TimedOut,
        EndReason::NoAnswer,
        EndReason::UnknownHost,
        EndReason::Refused,
        EndReason::NeverReady,
        EndReason::StalledTooLong,
        EndReason::ProtocolViolation,
        EndReason::Internal,
        EndReason::RouteClosed,
        EndReason::Kicked,
        EndReason::NoMajority,
        EndReason::HistoryLost,
        EndReason::ReplayOver,
    ];
}

fn error() {
    is_error::<Error>();
    is_text::<Error>();
    let _: fn(&Error) -> ErrorKind = Error::kind;
}

fn error_kind() {
    is_plain::<ErrorKind>();
    let _ = |needed: usize| ErrorKind::Buffer { needed };
    let _ = [
        ErrorKind::Argument,
        ErrorKind::State,
        ErrorKind::Replay,
        ErrorKind::PortInUse,
        ErrorKind::System,
        ErrorKind::Internal,
    ];
}

fn event() {
    is_plain::<Event>();
    is_text::<Event>();
    let _: fn(PeerId) -> Event = Event::PeerConnected;
    let _: fn(Mismatch) -> Event = Event::Refused;
    let _: fn(PeerId) -> Event = Event::PeerReady;
    let _: fn(u32) -> Event = Event::MatchStarted;
    let _: fn(u32) -> Event = Event::DelayChanged;
    let _: fn(PeerId) -> Event = Event::PeerInterrupted;
    let _: fn(PeerId) -> Event = Event::WaitingForGame;
    let _: fn(PeerId) -> Event = Event::PeerResumed;
    let _: fn(End) -> Event = Event::Ended;
    let _ = |peer: PeerId, reason: EndReason, frame: Frame| Event::PeerLeft { peer, reason, frame };
    let _: fn(u32) -> Event = Event::MatchFinished;
    let _ = |frame: Frame, peers: u32| Event::Desync { frame, peers };
    let _: fn(u32) -> Event = Event::SpectatorsChanged;
    let _: fn(RecordingStop) -> Event = Event::RecordingStopped;
}

fn fake_link(it: FakeLink) {
    is_plain::<FakeLink>();
    has_default::<FakeLink>();
    let _: Duration = it.lag;
    let _: Duration = it.jitter;
    let _: f32 = it.loss_percent;
    let _: fn(Duration, Duration, f32) -> FakeLink = FakeLink::new;
}

fn match_info(it: MatchInfo) {
    is_plain::<MatchInfo>();
    let _: u32 = it.number;
    let _: u64 = it.id;
    let _: u64 = it.seed;
    let _: u64 = it.digest;
    let _: u32 = it.frames;
    let _: u32 = it.verified_frames;
    let _: u32 = it.seats;
    let _: u32 = it.buffered_frames;
}

fn mismatch(it: Mismatch) {
    is_plain::<Mismatch>();
    is_text::<Mismatch>();
    let _: MismatchKind = it.kind;
}

fn mismatch_kind() {
    is_plain::<MismatchKind>();
    let _ = [
        MismatchKind::ProtocolVersion,
        MismatchKind::Key,
        MismatchKind::GameId,
        MismatchKind::InputSize,
        MismatchKind::TickRate,
        MismatchKind::PlayerCount,
        MismatchKind::DelayMode,
        MismatchKind::Seats,
        MismatchKind::Full,
    ];
}

fn pacing() {
    is_plain::<Pacing>();
    has_default::<Pacing>();
    let _ = [Pacing::Game, Pacing::Tick, Pacing::Subframe];
}

fn player_stats(it: PlayerStats) {
    is_plain::<PlayerStats>();
    has_default::<PlayerStats>();
    let _: Player = it.player;
    let _: Option<PeerId> = it.peer;
    let _: bool = it.local;
    let _: bool = it.ready;
    let _: bool = it.interrupted;
    let _: Duration = it.round_trip;
    let _: Duration = it.jitter;
    let _: f32 = it.loss_percent;
    let _: i64 = it.slack_us;
    let _: u32 = it.link_stalls;
    let _: Duration = it.link_stalled;
    let _: u32 = it.game_stalls;
    let _: Duration = it.game_stalled;
    let _: u64 = it.user_id;
    let _: bool = it.forwarded;
    let _: u32 = it.seats;
}

fn push() {
    is_plain::<Push>();
    let _ = [Push::Stored, Push::Ignored, Push::NotReady, Push::Ended];
}

fn received(it: Received) {
    is_plain::<Received>();
    let _: u32 = it.from;
    let _: usize = it.size;
}

fn recording_stop() {
    is_plain::<RecordingStop>();
    let _ = [RecordingStop::Finished, RecordingStop::OutOfRoom, RecordingStop::WriteFailed];
}

fn replay() {
    is_data::<Replay>();
    let _: fn(&Path) -> Result<Replay, Error> = |path| Replay::open(path);
    let _: u32 = Replay::MAX_FRAMES;
    let _: usize = Replay::MAX_METADATA_SIZE;
    let _: usize = Replay::MAX_SIZE;
    let _ = |it: &Replay| -> Vec<ReplayFrame> { it.frames().collect() };
    let _: fn(&[u8]) -> Result<Replay, Error> = Replay::from_bytes;
    let _: fn(&Replay) -> &ReplayInfo = Replay::info;
}

fn replay_frame(it: ReplayFrame) {
    is_data::<ReplayFrame>();
    has_default::<ReplayFrame>();
    let _: Frame = it.number;
    let _: u32 = it.seated;
    let _: Vec<u8> = it.inputs;
    let _: Vec<(Player, Vec<u8>)> = it.commands;
    let _: Option<u32> = it.checksum;
}

fn replay_info(it: ReplayInfo) {
    is_data::<ReplayInfo>();
    let _: u32 = it.format_version;
    let _: u32 = it.player_count;
    let _: usize = it.input_size;
    let _: TickRate = it.tick_rate;
    let _: DelayMode = it.delay_mode;
    let _: String = it.game_id;
    let _: Vec<u8> = it.metadata;
    let _: u32 = it.match_number;
    let _: u64 = it.seed;
    let _: u32 = it.seats;
    let _: Vec<u64> = it.user_ids;
    let _: u32 = it.frames;
    let _: bool = it.cut_short;
}

fn sent() {
    is_plain::<Sent>();
    let _ = [Sent::Queued, Sent::Full, Sent::NotReady, Sent::Ended, Sent::Ignored];
}

fn session() {
    is_shared::<Session>();
    let _: fn(&Session, Player, u64) -> Result<(), Error> = Session::add_external_player;
    let _: fn(&Session, Player) -> Result<(), Error> = Session::add_local_player;
    let _: fn(&Session, Player) -> Result<(), Error> = Session::add_open_seat;
    let _: fn(&Session, Player, Option<&str>) -> Result<(), Error> = Session::add_remote_player;
    let _: fn(&Session) -> Result<(), Error> = Session::allow_empty_seats;
    let _: fn(&Session) -> Result<(), Error> = Session::connect;
    let _: fn(&Session, &str, u32) -> Result<(), Error> = Session::join;
    let _: fn(&Session, u64, u32) -> Result<(), Error> = Session::join_external;
    let _: fn(&Session, Player) -> Result<(), Error> = Session::kick;
    let _: fn(&Session, u32) -> Option<Player> = Session::local_player;
    let _: fn(&Session, &str) -> Result<(), Error> = Session::spectate;
    let _: fn(&Session, u64) -> Result<(), Error> = Session::spectate_external;
    let _: fn(&Session, bool) = Session::hold_delay;
    let _: fn(&Session, &[u8]) -> Result<(), Error> = Session::set_analog_mask;
    let _: fn(&Session, u32) -> Result<(), Error> = Session::set_delay;
    let _: fn(&Session, u32, u32) -> Result<(), Error> = Session::set_delay_bounds;
    let _: fn(&Session, &[u8]) -> Result<(), Error> = Session::set_latch_mask;
    let _: fn(&Session, u64) -> Result<(), Error> = Session::close_route;
    let _: fn(&Session, u64, &[u8], Duration) -> Result<(), Error> = Session::deliver_aged_datagram;
    let _: fn(&Session, u64, &[u8]) -> Result<(), Error> = Session::deliver_datagram;
    let _: fn(&Session, &mut [u8]) -> Result<Option<Datagram>, Error> = Session::take_datagram;
    let _: fn(&Session) -> Duration = Session::time_until_send;
    let _: fn(&Session, Duration) -> Result<bool, Error> = Session::wait_for_datagram;
    let _: fn(&Session, Frame) -> Result<(), Error> = Session::finish_match;
    let _: fn(&Session, u32, &mut [u8]) -> Result<Option<Received>, Error> = Session::frame_command;
    let _: fn(&Session) -> Option<MatchInfo> = Session::match_info;
    let _: fn(&Session, &mut [u8]) -> Result<Option<Received>, Error> = Session::poll_message;
    let _: fn(&Session, Player, &[u8]) -> Result<Sent, Error> = Session::send_command;
    let _: fn(&Session, &[u8]) -> Result<Sent, Error> = Session::send_message;
    let _: fn(&Session, u64) -> Result<(), Error> = Session::set_checksum;
    let _: fn(&Replay, &Config) -> Result<Session, Error> = Session::play_back;
    let _: fn(&Session, &Path, &[u8]) -> Result<(), Error> =
        |it, path, metadata| Session::record_to_file(it, path, metadata);
    let _: fn(&Session, usize, &[u8]) -> Result<(), Error> = Session::record_to_memory;
    let _: fn(&Session) -> Result<Vec<u8>, Error> = Session::recording;
    let _: fn(&Session) -> Option<&ReplayInfo> = Session::replay_info;
    let _: fn(&Session) -> Result<(), Error> = Session::stop_recording;
    let _: fn(&Session) -> Option<End> = Session::end;
    let _: fn(&Session, Player, &mut [u8]) -> Result<bool, Error> = Session::frame_input;
    let _: fn(&Session) -> usize = Session::input_size;
    let _: fn(&Session) -> bool = Session::is_stalled;
    let _: fn(&Session) = Session::leave;
    let _: fn(&Session) -> Option<u16> = Session::local_port;
    let _: fn(&Config) -> Result<Session, Error> = Session::new;
    let _: fn(&Session, Player) -> Result<PlayerStats, Error> = Session::player_stats;
    let _: fn(&Session) -> Option<Event> = Session::poll_event;
    let _: fn(&Session) = Session::poll_remote_input;
    let _: fn(&Session, Player, &[u8]) -> Result<Push, Error> = Session::push_local_input;
    let _: fn(&Session) -> Option<u64> = Session::seed;
    let _: fn(&Session, FakeLink) -> Result<(), Error> = Session::set_fake_link;
    let _: fn(&Session, bool) = Session::set_ready;
    let _: fn(&Session, Duration) -> Result<(), Error> = Session::set_time;
    let _: fn(&Session) -> State = Session::state;
    let _: fn(&Session) -> Stats = Session::stats;
    let _: fn(&Session) -> Result<Step, Error> = Session::step_frame;
    let _: fn(&Session) -> f32 = Session::tick_fraction;
    let _: fn(&Session) -> Duration = Session::time_until_input;
    let _: fn(&Session) -> Duration = Session::time_until_tick;
    let _: fn(&Session, Duration) -> bool = Session::wait_for_frame;
}

fn stall_cause() {
    is_plain::<StallCause>();
    let _ = [StallCause::Link, StallCause::Game, StallCause::KnockOn];
}

fn state() {
    is_plain::<State>();
    let _ = [
        State::Created,
        State::Connecting,
        State::Lobby,
        State::Running,
        State::Leaving,
        State::Ended,
    ];
}

fn stats(it: Stats) {
    is_plain::<Stats>();
    has_default::<Stats>();
    let _: u32 = it.frames;
    let _: u32 = it.delay_frames;
    let _: Duration = it.delay;
    let _: Duration = it.round_trip;
    let _: Duration = it.jitter;
    let _: f32 = it.loss_percent;
    let _: u32 = it.stalls;
    let _: Duration = it.stalled;
    let _: Option<(PeerId, StallCause)> = it.waiting_for;
    let _: u64 = it.bytes_sent;
    let _: u64 = it.bytes_received;
    let _: u64 = it.datagrams_sent;
    let _: u64 = it.datagrams_received;
    let _: u64 = it.bad_datagrams;
    let _: u64 = it.dropped_events;
}

fn step() {
    is_plain::<Step>();
    let _: fn(Frame) -> Step = Step::Frame;
    let _ = [Step::Stalled, Step::NotReady, Step::Ended];
    let _ = |it: Step| match it {
        Step::Frame(_) | Step::Stalled | Step::NotReady | Step::Ended => {}
    };
}

fn tick_rate(it: TickRate) {
    is_plain::<TickRate>();
    is_text::<TickRate>();
    let _: u32 = it.numerator;
    let _: u32 = it.denominator;
    let _: fn(u32) -> TickRate = TickRate::hz;
    let _ = TickRate { numerator: 60, denominator: 1 };
}

fn transport() {
    is_plain::<Transport>();
    has_default::<Transport>();
    let _ = [Transport::Udp, Transport::External];
}

fn free_items() {
    let _ = |it: Frame| -> u32 { it };
    let _ = |it: Key| -> [u8; 32] { it };
    let _: usize = MAX_COMMAND_SIZE;
    let _: usize = MAX_DATAGRAM_SIZE;
    let _: u32 = MAX_DELAY_FRAMES;
    let _: usize = MAX_INPUT_SIZE;
    let _: usize = MAX_MESSAGE_SIZE;
    let _: u32 = MAX_PLAYERS;
    let _: u32 = MAX_SPECTATORS;
    let _ = |it: PeerId| -> u32 { it };
    let _ = |it: Player| -> u32 { it };
    let _: fn(&Key) -> Key = derive_spectator_key;
    let _: fn() -> Result<Key, Error> = generate_key;
}
