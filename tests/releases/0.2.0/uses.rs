//! Every public item that framelock 0.2.0 added, with its type. Later versions must compile this unchanged.

#![allow(dead_code, clippy::type_complexity)]

use std::fmt::Debug;
use std::net::SocketAddr;
use std::panic::UnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use framelock::*;

fn is_plain<T: Copy + Debug + PartialEq + Send + Sync + UnwindSafe>() {}
fn is_data<T: Clone + Debug + Send + Sync>() {}
fn has_default<T: Default>() {}
fn has<T>(_: T) {}

fn config(it: Config) {
    let _: usize = it.max_data_size;
    let _: String = it.server_address;
    let _: String = it.relay_address;
    let _: bool = it.follow_host;
    let _: bool = it.discoverable;
    let _: u16 = it.lan_port;
    let _: bool = it.allow_rejoin;
    let _: bool = it.wait_for_rejoin;
    let _: bool = it.allow_late_join;
    let _: bool = it.host_migration;
    let _: Quorum = it.quorum;
    let _: bool = it.allow_pause;
    let _: bool = it.allow_speed;
    let _: bool = it.repair_desyncs;
    let _: bool = it.ban_kicked;
    let _: bool = it.snapshots;
    let _: u32 = it.key_frame_interval;
    let _: u32 = it.prediction_frames;
    let _: bool = it.check_prediction;
}

fn data() {
    is_data::<Data>();
    let _: fn(Arc<Vec<u8>>) -> Data = Data::Here;
    let _ = [Data::NotReady, Data::Empty];
    let _ = |it: Data| match it {
        Data::Here(_) | Data::NotReady | Data::Empty => {}
    };
}

fn end(it: End) {
    let _: Option<i32> = it.system_error;
}

fn end_reason() {
    let _ = [
        EndReason::DataTooLarge,
        EndReason::WrongCode,
        EndReason::RoomClosed,
        EndReason::NoServer,
        EndReason::WrongServerKey,
        EndReason::UdpBlocked,
        EndReason::ServerRefused,
        EndReason::NoSnapshot,
        EndReason::TooSlow,
        EndReason::JoinInterrupted,
    ];
}

fn event() {
    let _: fn(u32) -> Event = Event::MatchData;
    let _: fn(Player) -> Event = Event::PlayerData;
    let _: fn(u32) -> Event = Event::DelayStuck;
    let _: fn(EndReason) -> Event = Event::SearchFailed;
    let _: fn(i32) -> Event = Event::SendFailed;
    let _: fn(PeerId) -> Event = Event::LeaderChanged;
    let _ = |it: Event| match it {
        Event::PeerJoined { peer, frame, .. } | Event::MatchPaused { peer, frame, .. } => {
            has::<(PeerId, Frame)>((peer, frame))
        }
        Event::SpeedChanged { percent, frame, .. } => has::<(u32, Frame)>((percent, frame)),
        Event::Repair { frame, peers, .. } => has::<(Frame, u32)>((frame, peers)),
        _ => {}
    };
    let _: fn(Frame) -> Event = Event::RedoDiffers;
    let _ = [Event::RoomOpened, Event::ServerLost, Event::NewTicket, Event::MatchResumed];
}

fn found() {
    is_data::<Found>();
    let _: fn(Listing) -> Found = Found::Here;
    let _ = [Found::NotReady, Found::Empty];
    let _ = |it: Found| match it {
        Found::Here(_) | Found::NotReady | Found::Empty => {}
    };
}

fn listing(it: Listing) {
    is_data::<Listing>();
    let _: Option<SocketAddr> = it.address;
    let _: String = it.description;
    let _: bool = it.compatible;
    let _: u32 = it.player_count;
    let _: TickRate = it.tick_rate;
    let _: DelayMode = it.delay_mode;
    let _: u32 = it.free_seats;
    let _: u32 = it.spectator_places;
    let _: bool = it.under_way;
    let _: bool = it.needs_key;
    let _: Duration = it.round_trip;
}

fn mismatch(it: Mismatch) {
    let _: Option<Denial> = it.denial;
}

fn mismatch_kind() {
    let _ = [MismatchKind::Rules];
}

fn nat() {
    is_plain::<Nat>();
    has_default::<Nat>();
    let _ = [Nat::Unknown, Nat::Open, Nat::Cone, Nat::Symmetric];
}

fn denial() {
    is_plain::<Denial>();
    let _ = [
        Denial::Taken,
        Denial::UnderWay,
        Denial::NoSpectators,
        Denial::Ended,
        Denial::ForeignTicket,
        Denial::StaleTicket,
        Denial::SupersededTicket,
        Denial::Kicked,
        Denial::HistoryLost,
    ];
}

fn player_stats(it: PlayerStats) {
    let _: u64 = it.match_data_done;
    let _: bool = it.relayed;
    let _: Nat = it.nat;
}

fn predict() {
    is_plain::<Predict>();
    let _: fn(Prediction) -> Predict = Predict::Frame;
    let _: fn(Prediction) -> Predict = Predict::Halted;
    let _ = [Predict::Stalled, Predict::NotReady, Predict::Ended];
    let _ = |it: Predict| match it {
        Predict::Frame(_) | Predict::Halted(_) => {}
        Predict::Stalled | Predict::NotReady | Predict::Ended => {}
    };
}

fn prediction(it: Prediction) {
    let _: std::ops::Range<Frame> = it.frames();
    is_plain::<Prediction>();
    let _: Frame = it.frame;
    let _: Frame = it.first_changed;
}

fn quorum() {
    is_plain::<Quorum>();
    has_default::<Quorum>();
    let _ = [Quorum::Majority, Quorum::Leader];
}

fn replay() {
    let _: fn(&Replay) -> &[u8] = Replay::match_data;
    let _: fn(&Replay, Player) -> &[u8] = Replay::player_data;
    let _ = |it: &Replay| -> Option<(Frame, ReplayIncident)> { it.incidents().next() };
}

fn replay_incident() {
    is_plain::<ReplayIncident>();
    let _ = |it: ReplayIncident| match it {
        ReplayIncident::Joined { seats, user_id, .. } => has::<(u32, u64)>((seats, user_id)),
        ReplayIncident::Paused { peer, .. } => has::<PeerId>(peer),
        ReplayIncident::Speed { percent, .. } => has::<u32>(percent),
        ReplayIncident::Desync { frame, peers, .. } => has::<(Frame, u32)>((frame, peers)),
        ReplayIncident::Repair { peers, .. } => has::<u32>(peers),
        _ => {}
    };
}

fn replay_info(it: ReplayInfo) {
    let _: Frame = it.first_frame;
    let _: Vec<Frame> = it.key_frames;
    let _: u32 = it.damaged_key_frames;
    let _: Option<End> = it.broke_off;
}

fn session() {
    let _: fn(&Session) -> Result<Option<Vec<u8>>, Error> = Session::ticket;
    let _: fn(&Session, &[u8]) -> Result<(), Error> = Session::rejoin;
    let _: fn(&Session, u64, &[u8]) -> Result<(), Error> = Session::rejoin_external;
    let _: fn(&Session, &[u8]) -> Result<(), Error> = Session::set_match_data;
    let _: fn(&Session) -> Data = Session::match_data;
    let _: fn(&Session, u32, &[u8]) -> Result<(), Error> = Session::set_local_player_data;
    let _: fn(&Session, Player) -> Result<Data, Error> = Session::player_data;
    let _: fn(&Session, Player, &[u8]) -> Result<(), Error> = Session::set_held_input;
    let _: fn(&Session, Player, &[u8]) -> Result<(), Error> = Session::tap_input;
    let _: fn(&Session) -> Result<Push, Error> = Session::push_held_input;
    let _: fn(&Session) -> Result<Predict, Error> = Session::predict_frame;
    let _: fn(&Session, Frame, Player, &mut [u8]) -> Result<bool, Error> = Session::predicted_input;
    let _: fn(&Session, Frame, u32, &mut [u8]) -> Result<Option<Received>, Error> =
        Session::predicted_command;
    let _: fn(&Session, Frame, u64) -> Result<(), Error> = Session::set_predicted_checksum;
    let _: fn(&Session, u32) -> Result<(), Error> = Session::set_prediction_frames;
    let _: fn(&Session) -> Result<(), Error> = Session::open_room;
    let _: fn(&Session) -> Result<Option<String>, Error> = Session::room_code;
    let _: fn(&Session) -> Result<Option<String>, Error> = Session::spectator_code;
    let _: fn(&Session, &str, u32) -> Result<(), Error> = Session::join_room;
    let _: fn(&Session, &str) -> Result<(), Error> = Session::spectate_room;
    let _: fn(&Session) -> Result<(), Error> = Session::open_invites;
    let _: fn(&Session) -> Result<Option<String>, Error> = Session::invite;
    let _: fn(&Session) -> Result<Option<String>, Error> = Session::spectator_invite;
    let _: fn(&Session, &str, u32) -> Result<(), Error> = Session::join_invite;
    let _: fn(&Session, &str) -> Result<(), Error> = Session::spectate_invite;
    let _: fn(&Session, &str) -> Result<(), Error> = Session::accept_reply;
    let _: fn(&Session, &str) -> Result<(), Error> = Session::set_description;
    let _: fn(&Session, Option<&str>) -> Result<(), Error> = Session::search;
    let _: fn(&Session, u32) -> Result<Found, Error> = Session::listing;
    let _: fn(&Session, Frame) -> Result<(), Error> = Session::seek;
    let _: fn(&Session) -> bool = Session::is_behind;
    let _: fn(&Session) -> f32 = Session::tick_scale;
    let _: fn(&Session) -> bool = Session::wants_snapshot;
    let _: fn(&Session, &[u8]) -> Result<(), Error> = Session::give_snapshot;
    let _: fn(&Session) -> Option<Arc<Vec<u8>>> = Session::snapshot;
    let _: fn(&Session, bool) -> Result<Sent, Error> = Session::set_paused;
    let _: fn(&Session, u32) -> Result<Sent, Error> = Session::set_speed;
}

fn stats(it: Stats) {
    let _: bool = it.is_host;
    let _: u32 = it.prediction_frames;
    let _: u64 = it.match_data_size;
    let _: u64 = it.match_data_done;
    let _: u32 = it.player_count;
    let _: TickRate = it.tick_rate;
    let _: DelayMode = it.delay_mode;
    let _: Nat = it.nat;
    let _: Option<PeerId> = it.leader;
    let _: Option<PeerId> = it.paused_by;
    let _: u32 = it.speed_percent;
    let _: bool = it.joining;
    let _: u32 = it.unsure_frames;
    let _: u64 = it.redone_frames;
}

fn tick_rate() {
    has_default::<TickRate>();
}

fn free_items() {
    let _: usize = MAX_DESCRIPTION_SIZE;
    let _: usize = MAX_MATCH_DATA_SIZE;
    let _: usize = MAX_PLAYER_DATA_SIZE;
    let _: u32 = MAX_PREDICTION_FRAMES;
    let _: u32 = MAX_SPEED_PERCENT;
    let _: usize = MAX_TICKET_SIZE;
    let _: u32 = MIN_SPEED_PERCENT;
}
