//! A peer that holds the keys, and seals what no correct peer would.

use super::forgery::{seal, send_control, tamper};
use super::network::{FakeNetwork, LONG_TICK, TICK};
use super::{MAX_ACTIONS, Script};
use crate::format::blob::Blob;
use crate::session::{JoinKind, Seating};

/// Including those that rejoin.
const MAX_GAMES: usize = 6;

/// Two or three peers, perhaps a spectator, and any that rejoin, one of which cheats. Returns how
/// many forged messages it sent.
pub fn payloads(script: &[u8]) -> u32 {
    let script = &mut Script(script);
    let mut network = FakeNetwork::new(script);
    let last = script.one_of(&[1, 2]);
    for peer in 0..=last {
        let seating = |seat| if last.min(seat) == peer { Seating::Local } else { Seating::Remote };
        network.add(script, &[0, 1, 2].map(seating), None);
    }
    if script.one_of(&[false, false, true]) {
        network.add(script, &[], Some(JoinKind::Watch));
    }
    if script.one_of(&[false, false, true]) {
        let data = |size| Blob::new((0..size).map(|at: u32| at as u8).collect());
        network.cores[0].set_match_data(network.now, data(2000)).expect("it is the host");
        network.cores[1].set_local_player_data(network.now, 0, data(20)).expect("it has a seat");
    }
    let (cheat, mut forgeries) = (script.below(MAX_GAMES), 0);
    network.start(script.one_of(&[30, 30, 4]));
    if script.one_of(&[false, true]) && network.rejoin(last, 0).is_some() {
        // The forgeries begin somewhere between its hello and its first input.
        network.run(script.below(20), LONG_TICK, |_, _| {});
    }
    for _ in 0..MAX_ACTIONS {
        if script.is_over() {
            break;
        }
        let games = network.cores.len();
        let (action, cheat, now) = (script.below(13), cheat % games, network.now);
        // It lies to another, while anyone may do what an honest game does.
        let other = match action {
            ..=6 => (cheat + 1 + script.below(games - 1)) % games,
            _ => script.below(games),
        };
        let has_forged = match action {
            0..=2 => tamper(&mut network, script, cheat, other),
            3 => seal(&mut network, cheat, other, script.bytes())
                .map(|it| network.deliver(&it))
                .is_some(),
            4..=6 => send_control(&mut network, cheat, other, script.bytes()) == Some(true),
            7 => {
                let bytes = script.bytes();
                network.cores[cheat].player_mut().is_some_and(|player| player.write_raw_log(bytes))
            }
            8 => {
                let (history, bytes) =
                    (network.cores[0].common_mut().output.history_mut(), script.bytes());
                history.map(|history| history.put(bytes)).is_some()
            }
            9 => {
                match script.below(4) {
                    0 => network.cores[other].leave(now),
                    1 => network.crashed = Some(other),
                    _ => {
                        let last_frame = network.cores[other].stats(now).frames;
                        // Only a player in a match can finish it.
                        let _ = network.cores[other].finish_match(now, last_frame);
                    }
                }
                false
            }
            12 => {
                // Each of these is refused where the rules do not allow it.
                match script.below(5) {
                    0 => drop(network.cores[other].set_paused(now, script.one_of(&[false, true]))),
                    1 => drop(network.cores[other].set_speed(now, script.one_of(&[100, 50, 200]))),
                    2 => drop(network.cores[other].kick(now, script.below(3) as u32)),
                    _ if games < MAX_GAMES => drop(network.rejoin(other, script.below(games))),
                    _ => {}
                }
                false
            }
            _ => {
                network.run(1 + script.below(6), script.one_of(&[TICK, LONG_TICK]), |_, _| {});
                false
            }
        };
        forgeries += u32::from(has_forged);
    }
    network.run(5, LONG_TICK, |_, _| {});
    forgeries
}
