//! A peer that holds the keys and sends nonsense: real payloads, mutated and sealed again.

use super::{Core, Seating, Step, Visit};
use crate::config::{Config, DelayMode, Pacing};
use crate::link::Route;
use crate::sim::Rng;
use crate::units::{MAX_DATAGRAM_SIZE, Seats, Time};
use crate::wire::packet::Packet;

/// Three players, and a spectator of the first.
fn connected(rng: &mut Rng) -> Vec<Core> {
    let mut config = Config::new(3, 2);
    config.delay_mode = [DelayMode::Dynamic, DelayMode::Adaptive][rng.next() as usize % 2];
    (config.max_spectators, config.history_size) = (1, 1 << 16);
    let core = |index: u32| {
        config.pacing = [Pacing::Game, Pacing::Tick, Pacing::Subframe][rng.next() as usize % 3];
        let mut core = Core::new(&config, rng.next());
        for seat in (0..3).filter(|_| index < 3) {
            core.add_player(seat, if seat == index { Seating::Local } else { Seating::Remote })
                .unwrap();
        }
        core.connect(Time(0), (index == 3).then_some(Visit::Watch));
        if index > 0 {
            core.dial(Time(0), Seats::one(0), vec![Route::External(0)]);
        }
        core
    };
    (0..4).map(core).collect()
}

fn mutate(rng: &mut Rng, plain: &mut Vec<u8>) {
    for _ in 0..=rng.next() % 3 {
        let at = rng.next() as usize % (plain.len() + 1);
        let byte = [0, 1, 0x7f, 0x80, 0xff, rng.next() as u8 % 12, rng.next() as u8]
            [rng.next() as usize % 7];
        match rng.next() % 8 {
            0 => plain.truncate(at),
            1 => plain.insert(at, byte),
            2 => plain.extend((0..rng.next() % 40).map(|_| rng.next() as u8 % 6)),
            3 => plain.iter_mut().skip(at).take(1).for_each(|old| *old ^= 1 << (byte % 8)),
            _ => plain.iter_mut().skip(at).take(1).for_each(|old| *old = byte),
        }
    }
    plain.truncate(1100);
}

/// Replaces a datagram between two linked cores by a mutation that is just as authentic.
fn forge(
    rng: &mut Rng,
    [sender, receiver]: [&mut Core; 2],
    route: [Route; 2],
    datagram: &mut Vec<u8>,
) -> Option<()> {
    let Packet::Sealed(sealed) = Packet::read(datagram).ok()? else { return None };
    fn link(core: &mut Core, route: Route) -> Option<&mut crate::link::Link> {
        let peers = core.peers.iter_mut().map(|peer| &mut peer.link);
        peers
            .chain(core.outsiders.iter_mut().map(|it| &mut it.link))
            .find(|link| link.route == route)
    }
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let mut plain = link(receiver, route[0])?.cipher.open(sealed, &mut buffer)?.0.to_vec();
    mutate(rng, &mut plain);
    let size = link(sender, route[1])?.cipher.seal(&plain, &mut buffer);
    *datagram = buffer[..size].to_vec();
    Some(())
}

fn play(core: &mut Core, seat: u32, now: Time, rng: &mut Rng) {
    let mut buffer = [0; crate::units::MAX_COMMAND_SIZE];
    core.time_until_input(now);
    core.push(now, seat, &[rng.next() as u8 % 2, 0]).unwrap();
    if let Step::Frame(frame) = core.step(now).unwrap() {
        assert!((0..3).all(|player| core.frame_input(player).is_ok()));
        core.frame_command(0, &mut buffer).unwrap();
        core.set_checksum(now, frame).unwrap();
        if seat < 3 && frame == 60 {
            core.finish_match(now, frame).unwrap();
        }
    }
    if seat < 3 && rng.next().is_multiple_of(16) {
        let _ = core.send_command(seat, &buffer[..rng.next() as usize % 700]).unwrap();
        let _ = core.send_message(now, b"hello").unwrap();
    }
    core.poll_message(now, &mut buffer).unwrap();
    std::hint::black_box((
        core.stats(now),
        core.match_info(),
        core.game_deadline(now),
        core.poll_event(),
    ));
}

/// Returns how many payloads were forged.
fn trial(seed: u64) -> u32 {
    let mut rng = Rng::new(seed);
    let mut cores = connected(&mut rng);
    let (cheat, from_tick, leaver) = (rng.next() as usize % 4, rng.next() % 250, rng.next() % 8);
    let (mut buffer, mut forged) = ([0; MAX_DATAGRAM_SIZE], 0);
    for tick in 0..300 {
        let now = Time(tick as i64 * 10_000);
        for from in 0..4 {
            if from as u64 == leaver && tick == from_tick {
                cores[from].leave(now);
            }
            play(&mut cores[from], from as u32, now, &mut rng);
            for sent in 0.. {
                let Some((route, size)) = cores[from].poll_transmit(now, &mut buffer) else {
                    break;
                };
                assert!(sent < 200, "the datagrams never end");
                let Route::External(to) = route else { continue };
                let Ok(pair) = cores.get_disjoint_mut([from, to as usize]) else { continue };
                let (back, mut datagram) = (Route::External(from as u64), buffer[..size].to_vec());
                if from == cheat && tick >= from_tick && rng.next().is_multiple_of(4) {
                    forged +=
                        u32::from(forge(&mut rng, pair, [back, route], &mut datagram).is_some());
                }
                cores[to as usize].handle_datagram(now, &back, &datagram, None);
            }
            assert!(cores[from].deadline() > now, "a deadline stays in the past");
        }
    }
    forged
}

/// `FRAMELOCK_SEEDS` asks for more than the usual few.
#[test]
fn nothing_that_a_peer_sends_makes_a_session_panic_or_spin() {
    let usual = if std::env::var_os("FRAMELOCK_EMULATED").is_some() { 10 } else { 150 };
    let seeds = std::env::var("FRAMELOCK_SEEDS").map_or(usual, |count| count.parse().unwrap());
    let forged = (0..seeds).map(|seed| {
        std::panic::catch_unwind(|| trial(seed)).unwrap_or_else(|_| panic!("seed {seed}"))
    });
    assert!(u64::from(forged.sum::<u32>()) > 5 * seeds);
}
