//! A peer that holds the keys, and seals what no correct peer would.

use super::table::{Flight, STRIDE, TICK, Table, route};
use super::{MAX_ACTIONS, Script};
use crate::common::units::MAX_DATAGRAM_SIZE;
use crate::format::blob::Blob;
use crate::format::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::format::wire::packet::Packet;
use crate::net::link::Link;
use crate::session::{Core, Seating, Visit};

/// Including those that rejoin.
const MOST_GAMES: usize = 6;

fn link_to(core: &mut Core, other: usize) -> Option<&mut Link> {
    let mut links = core.base_mut().endpoint.links_mut().map(|(_, link)| link);
    links.find(|link| link.route() == Some(route(other)))
}

fn seal(table: &mut Table, from: usize, to: usize, plain: &[u8]) -> Option<Flight> {
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let size = link_to(&mut table.cores[from], to)?.cipher().seal(plain, &mut buffer);
    Some(Flight { from, to, bytes: buffer[..size].to_vec() })
}

/// The same datagram with `bytes` written over its payload from `at` on, and just as authentic.
fn forge(table: &mut Table, flight: &Flight, at: usize, bytes: &[u8]) -> Option<Flight> {
    let Packet::Sealed(sealed) = Packet::read(&flight.bytes).ok()? else { return None };
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let link = link_to(table.cores.get_mut(flight.to)?, flight.from)?;
    let size = link.cipher().peek(sealed, &mut buffer)?.len();
    let plain = &mut buffer[..size];
    plain.iter_mut().skip(at % size.max(1)).zip(bytes).for_each(|(old, new)| *old = *new);
    seal(table, flight.from, flight.to, plain)
}

/// Sends the message that `bytes` start with, reliably.
fn send_control(table: &mut Table, from: usize, to: usize, bytes: &[u8]) -> Option<bool> {
    let mut sizes = (1..=bytes.len().min(MAX_CONTROL_SIZE)).rev();
    let message = sizes.find_map(|size| Control::read(&bytes[..size]).ok())?;
    Some(link_to(&mut table.cores[from], to)?.send_control(table.now, &message))
}

/// Two or three peers, perhaps a spectator, and any that rejoin, one of which cheats. Returns how
/// many forged messages it sent.
pub fn payloads(script: &[u8]) -> u32 {
    let script = &mut Script(script);
    let mut table = Table::new(script);
    let last = script.one_of(&[1, 2]);
    for peer in 0..=last {
        let seating = |seat| if last.min(seat) == peer { Seating::Local } else { Seating::Remote };
        table.add(script, &[0, 1, 2].map(seating), None);
    }
    if script.one_of(&[false, false, true]) {
        table.add(script, &[], Some(Visit::Watch));
    }
    if script.one_of(&[false, false, true]) {
        let data = |size| Blob::new((0..size).map(|at: u32| at as u8).collect());
        table.cores[0].set_match_data(table.now, data(2000)).expect("it is the host");
        table.cores[1].set_local_player_data(table.now, 0, data(20)).expect("it has a seat");
    }
    let (cheat, mut lies) = (script.below(MOST_GAMES), 0);
    table.start(script.one_of(&[30, 30, 4]));
    if script.one_of(&[false, true]) && table.come_back(last, 0).is_some() {
        // The forgeries begin somewhere between its hello and its first input.
        table.run(script.below(20), STRIDE, |_, _| {});
    }
    for _ in 0..MAX_ACTIONS {
        if script.is_over() {
            break;
        }
        let games = table.cores.len();
        let (action, cheat, now) = (script.below(13), cheat % games, table.now);
        // It lies to another, while anyone may do what an honest game does.
        let other = match action {
            ..=6 => (cheat + 1 + script.below(games - 1)) % games,
            _ => script.below(games),
        };
        let lied = match action {
            0..=2 => {
                let (at, size) = (script.byte().into(), 1 + script.below(4));
                let (bytes, mut forged) = ([(); 4].map(|()| script.byte()), false);
                table.run(1, TICK, |table, flight| {
                    if (flight.from, flight.to) == (cheat, other)
                        && let Some(forgery) = forge(table, flight, at, &bytes[..size])
                    {
                        (*flight, forged) = (forgery, true);
                    }
                });
                forged
            }
            3 => seal(&mut table, cheat, other, script.bytes())
                .map(|it| table.deliver(&it))
                .is_some(),
            4..=6 => send_control(&mut table, cheat, other, script.bytes()) == Some(true),
            7 => {
                let bytes = script.bytes();
                table.cores[cheat].player_mut().is_some_and(|player| player.write_raw_log(bytes))
            }
            8 => {
                let (history, bytes) =
                    (table.cores[0].base_mut().record.history_mut(), script.bytes());
                history.map(|history| history.put(bytes)).is_some()
            }
            9 => {
                match script.below(4) {
                    0 => table.cores[other].leave(now),
                    1 => table.crashed = Some(other),
                    _ => {
                        let last_frame = table.cores[other].stats(now).frames;
                        // Only a player in a match can finish it.
                        let _ = table.cores[other].finish_match(now, last_frame);
                    }
                }
                false
            }
            12 => {
                // Each of these is refused where the rules do not allow it.
                match script.below(5) {
                    0 => drop(table.cores[other].set_paused(now, script.one_of(&[false, true]))),
                    1 => drop(table.cores[other].set_speed(script.one_of(&[100, 50, 200]))),
                    2 => drop(table.cores[other].kick(now, script.below(3) as u32)),
                    _ if games < MOST_GAMES => drop(table.come_back(other, script.below(games))),
                    _ => {}
                }
                false
            }
            _ => {
                table.run(1 + script.below(6), script.one_of(&[TICK, STRIDE]), |_, _| {});
                false
            }
        };
        lies += u32::from(lied);
    }
    table.run(5, STRIDE, |_, _| {});
    lies
}
