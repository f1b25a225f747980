//! A hub and three guests, of which one guest or the hub holds the keys and lies. Whatever a guest does,
//! the others must agree on every frame and play on. The hub may be the server's, and the liar its leader.

use std::net::SocketAddr;
use std::time::Duration;

use super::forgery::{link_to, seal, send_control, tamper};
use super::network::{FakeNetwork, TICK};
use super::{MAX_ACTIONS, Script};
use crate::api::config::Topology;
use crate::api::event::{EndReason, State};
use crate::common::ids::{Frame, PeerId, Seat, SmallId};
use crate::common::units::Micros;
use crate::format::blob::{Blob, Slot};
use crate::format::replay::Entry;
use crate::format::wire::control::ControlMessage;
use crate::format::wire::hub::{HubMessage, LeaderOrder};
use crate::format::wire::room::RoomRefusal;
use crate::format::wire::{Reader, guest_log};
use crate::session::server_hub::{BlobUse, HubOperator};
use crate::session::{JoinKind, Seating};

const HUB: usize = 0;
const HONEST_GUESTS: [usize; 2] = [1, 2];
const FIRST_LIAR: usize = 3;
/// Including a spectator, and the third guest each time that it comes back.
const MAX_GAMES: usize = 9;

/// Refuses data of an odd size, which only the liar gives, and perhaps every snapshot.
struct Operator {
    takes_snapshots: bool,
}

impl HubOperator for Operator {
    fn reserve(
        &mut self,
        _supplier: Option<SocketAddr>,
        blob: BlobUse,
        size: usize,
    ) -> Result<(), RoomRefusal> {
        let takes =
            if blob == BlobUse::Snapshot { self.takes_snapshots } else { size.is_multiple_of(2) };
        takes.then_some(()).ok_or(RoomRefusal::MaxHubMemory)
    }

    fn count_frame(&mut self, _lateness: Duration, _stand_ins: u32) {}
}

/// Returns how many forged messages were sent.
pub fn hubs(script: &[u8]) -> u32 {
    let script = &mut Script(script);
    let hub_lies = script.one_of(&[false, false, true]);
    // The guest that has opened the room, if the hub is the server's.
    let opener = script.one_of(&[None, None, Some(HONEST_GUESTS[0]), Some(FIRST_LIAR)]);
    let mut network = gather(script, opener);
    if !hub_lies {
        network.witnesses = 0..3;
    }
    run(&mut network, script.one_of(&[70, 70, 70, 8]));
    let (mut guest, mut forgeries) = (FIRST_LIAR, 0);
    for _ in 0..MAX_ACTIONS {
        if script.is_over() {
            break;
        }
        if network.cores[guest].ending().is_some() {
            guest = come_back(&mut network, script, guest);
        }
        let (from, to) =
            if hub_lies { (HUB, script.one_of(&[1, 2, guest, 4])) } else { (guest, HUB) };
        let has_forged = match script.below(16) {
            0..=1 => tamper(&mut network, script, from, to),
            2 => seal(&mut network, from, to, script.bytes())
                .map(|it| network.deliver(&it))
                .is_some(),
            3 => send_control(&mut network, from, to, script.bytes()) == Some(true),
            4..=5 => send_hub_message(&mut network, script, from, to) == Some(true),
            6..=8 if hub_lies => write_history(&mut network, script),
            6..=8 => write_log(&mut network, script, guest),
            9 => {
                act(&mut network, script, guest);
                false
            }
            10 => {
                guest = come_back(&mut network, script, guest);
                false
            }
            11..=12 => send_leaders_message(&mut network, script, from, to) == Some(true),
            _ => {
                run(&mut network, script.one_of(&[1, 2, 4, 20]));
                false
            }
        };
        forgeries += u32::from(has_forged);
    }
    run(&mut network, 25);
    if !hub_lies {
        assert_the_honest_play_on(&mut network, opener == Some(FIRST_LIAR));
    }
    forgeries
}

fn run(network: &mut FakeNetwork, turns: usize) {
    network.run(turns, TICK, |_, _| {});
}

fn gather(script: &mut Script<'_>, opener: Option<usize>) -> FakeNetwork {
    let mut network = FakeNetwork::new(script);
    let hub_has_seat = opener.is_none() && script.one_of(&[false, true]);
    network.hub_only_polls = opener.is_some() || !hub_has_seat && script.one_of(&[true, false]);
    let config = &mut network.config;
    config.topology = if opener.is_some() { Topology::Server } else { Topology::Hub };
    config.player_count = 3 + u32::from(hub_has_seat);
    config.host_migration = false;
    config.wait_for_rejoin = false;
    // All have one user id, and a ban must not keep the liar from its next try.
    config.ban_kicked = false;
    if opener.is_some() {
        // The others come after the opener, and with its user id they would claim to replace it.
        config.user_id = 0;
    }
    config.record_messages = script.one_of(&[false, true]);
    config.hub_finish_percent = script.one_of(&[51, 0]);
    config.hub_wait = Micros::from_ms(script.one_of(&[0, 0, 40])).into();
    let seats = [Seating::Local, Seating::Open, Seating::Open, Seating::Open];
    network.add(script, &seats[usize::from(!hub_has_seat)..], None);
    if script.one_of(&[false, false, true]) {
        let data = Blob::new((0..2000).map(|at: u32| at as u8).collect());
        network.cores[HUB].set_match_data(network.now, data).expect("it is the host");
    }
    for _ in 0..3 {
        network.add(script, &[], Some(JoinKind::Join(1)));
    }
    if script.one_of(&[false, false, true]) {
        network.add(script, &[], Some(JoinKind::Watch));
    }
    if let Some(opener) = opener {
        let token = network.cores[opener].common_mut().endpoint.handshakes().token();
        let operator = Box::new(Operator { takes_snapshots: script.one_of(&[true, true, false]) });
        let hub = network.cores[HUB].hub_mut().expect("it has connected as one");
        hub.run_on_server(network.now, token, "", operator);
    }
    network
}

/// The guest tries again, by its ticket or as a new player. Returns its index.
fn come_back(network: &mut FakeNetwork, script: &mut Script<'_>, guest: usize) -> usize {
    if network.cores.len() == MAX_GAMES {
        return guest;
    } else if script.one_of(&[false, true]) || network.rejoin(guest, HUB).is_none() {
        network.add(script, &[], Some(JoinKind::Join(1)));
    }
    // The forgeries go on somewhere between its hello and its first input.
    run(network, script.one_of(&[4, 12, 50]));
    network.cores.len() - 1
}

fn send_hub_message(
    network: &mut FakeNetwork,
    script: &mut Script<'_>,
    from: usize,
    to: usize,
) -> Option<bool> {
    let bytes = [&[script.below(13) as u8], script.bytes()].concat();
    let message = ControlMessage::Hub(HubMessage::read(&mut Reader(&bytes)).ok()?);
    Some(link_to(&mut network.cores[from], to)?.send_control(network.now, &message))
}

/// A message that only a server's hub or its leader may send.
fn send_leaders_message(
    network: &mut FakeNetwork,
    script: &mut Script<'_>,
    from: usize,
    to: usize,
) -> Option<bool> {
    let seat = Seat::from_index(script.one_of(&[0, 1, 2, 3, 31]));
    let lead = |order| ControlMessage::Hub(HubMessage::Lead(order));
    let message = match script.below(6) {
        0 => {
            ControlMessage::Hub(HubMessage::Leader(PeerId::or_hub(script.one_of(&[0, 1, 2, 31]))?))
        }
        1 => ControlMessage::Hub(HubMessage::AtLimit(RoomRefusal::from_code(script.byte())?)),
        2 => lead(LeaderOrder::AllowEmptySeats),
        3 => lead(LeaderOrder::Kick(seat, script.below(6) as u32)),
        4 => lead(LeaderOrder::Describe(script.one_of(&["", "Zoë's room"]))),
        _ => ControlMessage::Offer(Slot::Match, Blob::new(script.bytes().to_vec()).id()),
    };
    Some(link_to(&mut network.cores[from], to)?.send_control(network.now, &message))
}

/// A frame that is as a rule near this game's own.
fn some_frame(network: &FakeNetwork, script: &mut Script<'_>, game: usize) -> u32 {
    let near = network.cores[game].stats(network.now).frames + u32::from(script.byte());
    script.one_of(&[
        near,
        near.saturating_sub(8),
        near.saturating_sub(128),
        0,
        u32::MAX - 1,
        u32::MAX,
    ])
}

/// Noise, or a record that is well formed, since noise seldom gets past its first bytes.
fn write_log(network: &mut FakeNetwork, script: &mut Script<'_>, guest: usize) -> bool {
    let frame = some_frame(network, script, guest).to_le_bytes();
    let sample = vec![script.byte(); network.config.input_size];
    let record = match script.below(9) as u8 {
        kind @ guest_log::SAME_SAMPLE => vec![kind],
        kind @ (guest_log::CHANGED_SAMPLE | guest_log::ANALOG_SAMPLE) => {
            [&[kind], &*sample].concat()
        }
        kind @ guest_log::START => [&[kind, script.below(4) as u8, 0, 0, 0][..], &frame].concat(),
        kind @ guest_log::SKIP => [&[kind][..], &frame].concat(),
        kind @ guest_log::COMMAND_PART => {
            let size: u16 = script.one_of(&[0, 1, 320, 321]);
            [&[kind][..], &size.to_le_bytes(), &vec![7; size.into()]].concat()
        }
        kind @ guest_log::COMMAND => vec![kind, script.one_of(&[2, 3, 0, 32])],
        kind @ guest_log::CHECKSUM => vec![kind, frame[0], frame[1], script.byte(), 0, 0, 0],
        _ => script.bytes().to_vec(),
    };
    let copies = script.one_of(&[1, 1, 1, 5, 100]);
    let Some(guest) = network.cores[guest].guest_mut() else { return false };
    (0..copies).filter(|_| guest.write_raw_log(&record)).count() > 0
}

/// Noise, or a well-formed record where none belongs.
fn write_history(network: &mut FakeNetwork, script: &mut Script<'_>) -> bool {
    let next = Frame(some_frame(network, script, HONEST_GUESTS[0]));
    let seat = Seat::from_index(script.below(3) as u8);
    let peer = PeerId::or_hub(script.one_of(&[0, 1, 2, 32])).expect("each is a peer");
    let (kind, number, bytes) = (script.below(9), script.byte(), script.bytes());
    let Some(history) = network.cores[HUB].common_mut().output.history_mut() else { return false };
    let entry = match kind {
        0 => Entry::CommandPart { offset: u16::from(number) * 64, parts: [bytes, &[]] },
        1 => Entry::StagedCommand(seat, &[number; 32]),
        2 => Entry::SnapshotRequest { donor: peer, next },
        3 => Entry::Message(peer, bytes),
        4 => Entry::LateChecksum { frames_ago: number, checksum: 0 },
        5 => Entry::Verified(next.0),
        _ => {
            // The tags from 0x40 on are those of everything but frames.
            history.put(&[if kind == 6 { number } else { 0x40 + number % 0x38 }]);
            history.put(bytes);
            return true;
        }
    };
    history.write(&entry);
    true
}

/// What any game may call for. Each is refused where the rules or the moment do not allow it.
fn act(network: &mut FakeNetwork, script: &mut Script<'_>, guest: usize) {
    let (now, core) = (network.now, &mut network.cores[guest]);
    match script.below(11) {
        0 => core.leave(now),
        1 => network.crashed = Some(guest),
        2 => drop(core.finish_match(now, core.stats(now).frames)),
        3 => drop(core.set_paused(now, script.one_of(&[true, false]))),
        4 => drop(core.set_speed(now, script.one_of(&[100, 50, 200]))),
        5 => drop(core.set_delay(now, script.below(61) as u32)),
        6 => drop(core.set_local_player_data(now, 0, Blob::new(script.bytes().to_vec()))),
        7 => drop(core.set_match_data(now, Blob::new(script.bytes().to_vec()))),
        8 => drop(core.kick(now, script.below(3) as u32)),
        9 => drop(core.allow_empty_seats(now)),
        _ => core.set_ready(now, script.one_of(&[false, true])),
    }
}

/// A guest may pause, change the speed or hold up the lobby, so the others first undo that. One that
/// leads may also kick them, or start without them.
fn assert_the_honest_play_on(network: &mut FakeNetwork, liar_has_led: bool) {
    let frames = |network: &FakeNetwork| {
        HONEST_GUESTS.map(|guest| network.cores[guest].stats(network.now).frames)
    };
    for _ in 0..8 {
        let is_shut_out = |guest: &usize| {
            let reason = network.cores[*guest].ending().map(|end| end.reason);
            matches!(reason, Some(EndReason::Kicked | EndReason::Refused))
        };
        if liar_has_led && HONEST_GUESTS.iter().any(is_shut_out) {
            return;
        }
        let now = network.now;
        if network.cores[HUB].state() != State::Running {
            remove_the_liars(network);
        }
        let _ = network.cores[HUB].set_paused(now, false);
        let _ = network.cores[HUB].set_speed(now, 100);
        let before = frames(network);
        run(network, 30);
        if frames(network).into_iter().zip(before).all(|(after, before)| after >= before + 27) {
            return;
        }
    }
    let states = Vec::from_iter(network.cores.iter().map(|core| (core.state(), core.ending())));
    panic!("the honest guests do not play on: {states:?}");
}

fn remove_the_liars(network: &mut FakeNetwork) {
    let honest = [HUB, 1, 2].map(|game| network.cores[game].local_seats());
    let (now, hub) = (network.now, &mut network.cores[HUB]);
    for seat in (0..network.config.player_count as u8).map(Seat::from_index) {
        if !honest.iter().any(|seats| seats.contains(seat)) {
            // The seat may be empty.
            let _ = hub.kick(now, seat.into());
        }
    }
    hub.allow_empty_seats(now).expect("it is the host");
}
