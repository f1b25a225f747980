//! Every public item that framelock 0.3.0 added, with its type. Later versions must compile this unchanged.

#![allow(dead_code, clippy::type_complexity)]

use std::fmt::Debug;
use std::panic::UnwindSafe;
use std::time::Duration;

use framelock::*;

fn is_plain<T: Copy + Debug + Default + Eq + Send + Sync + UnwindSafe>() {}
fn has<T>(_: T) {}

const _: Frame = COMING_FRAME;
const _: PeerId = HUB_PEER;
const _: u32 = MAX_HUB_PLAYERS;

fn config(it: Config) {
    let _: Option<Duration> = it.seat_reservation;
    let _: Option<Duration> = it.join_timeout;
    let _: Topology = it.topology;
    let _: Duration = it.hub_wait;
    let _: bool = it.record_messages;
    let _: u32 = it.hub_finish_percent;
    let _: String = it.login_token;
    let _: bool = it.list_room;
    let _: bool = it.use_gateway;
}

fn topology() {
    is_plain::<Topology>();
    let _ = [Topology::Mesh, Topology::Hub, Topology::Server];
}

fn path_kind() {
    is_plain::<PathKind>();
    let _ = [
        PathKind::None,
        PathKind::Direct,
        PathKind::External,
        PathKind::Forwarded,
        PathKind::Relayed,
        PathKind::WebTransport,
        PathKind::WebSocket,
    ];
}

fn session() {
    let _: fn(&Session, Player) -> bool = Session::wants_input;
    let _: fn(&Session, u32, u32) -> bool = Session::should_tick;
    let _: fn(&Session, Frame, Player) -> Result<Option<u32>, Error> = Session::input_age;
    let _: fn(&Session, u32) -> Result<(), Error> = Session::quick_play;
    let _: fn(&Session) -> Result<(), Error> = Session::search_rooms;
}

fn stats(it: Stats, player: PlayerStats) {
    let _: u32 = it.peers_without_checksums;
    let _: u32 = it.excess_frames;
    let _: PathKind = it.path;
    let _: Topology = it.topology;
    let _: u32 = player.stand_in_frames;
    let _: PathKind = player.path;
}

fn listing(it: Listing) {
    let _: Topology = it.topology;
    let _: Option<String> = it.code;
}

fn replay(it: &Replay, frame: ReplayFrame, incident: ReplayIncident) {
    let _: Option<(Frame, PeerId, Vec<u8>)> = it.messages().next();
    let _: bool = it.info().finished;
    let _: u32 = it.info().verified_frames;
    let _: u32 = frame.stand_ins;
    if let ReplayIncident::Left { peer, reason, frame, .. } = incident {
        has::<(PeerId, EndReason, Frame)>((peer, reason, frame));
    }
}

fn event(it: Event) {
    let _: fn(PeerId) -> Event = Event::SnapshotMissed;
    let _: fn(u32) -> Event = Event::RelayRefused;
    let _: fn(u32) -> Event = Event::MatchAbandoned;
    let _ = Event::HistoryFull;
    if let Event::DelayRefused { peer, max_frames, .. } = it {
        has::<(PeerId, u32)>((peer, max_frames));
    }
}

fn reasons() {
    let _ = [EndReason::HubLeft, EndReason::HubLost, EndReason::LoginRefused];
    let _ = [MismatchKind::DelayLimits, MismatchKind::Topology];
    let _ = [Denial::TicketInUse, Denial::OtherAddress];
}
