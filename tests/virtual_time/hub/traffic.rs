//! What a hub's match costs in bandwidth and in memory.

use framelock_sim::{Link, SteadyCommands, heap, ms, secs};

use super::helpers::*;

/// Of IPv4 and UDP.
const HEADERS: u64 = 28;

#[test]
fn a_guest_sends_under_6_kb_a_second_and_gets_under_10_among_16_and_14_among_32() {
    for (guests, most_received) in each([(16, 10_000), (32, 14_000)]) {
        let mut world = under_way(Hub::Polling, guests, |_| {});
        let before = world.games[1].session.stats();
        world.run_for(secs(3));
        let after = world.games[1].session.stats();
        let sent = after.bytes_sent - before.bytes_sent
            + HEADERS * (after.datagrams_sent - before.datagrams_sent);
        let received = after.bytes_received - before.bytes_received
            + HEADERS * (after.datagrams_received - before.datagrams_received);
        assert!(sent / 3 <= 6000 && received / 3 <= most_received, "{sent}, {received} in 3 s");
    }
}

#[test]
fn a_hub_and_its_guests_hold_no_more_memory_after_six_minutes_than_after_one() {
    let held_after = |minutes| {
        let mut world = under_way(Hub::Polling, 3, |it| {
            it.allow_rejoin = true;
            it.snapshots = true;
            it.history_size = 1 << 16;
        });
        world.network.set_between(0, 2, Link::one_way_ms(50).with_jitter_ms(60).with_loss(0.1));
        world.games[1].steady_commands = Some(SteadyCommands { size: 1000, per_second: 2 });

        for _ in 0..minutes {
            let _ = world.games[2].session.send_message(b"hello").unwrap();
            block(&mut world, 2, ms(1500));
            world.run_for(secs(30));
            outage(&mut world, 3, secs(5));
            world.run_for(secs(25));
        }
        assert!(world.games[3].frames() > minutes * 3500);
        Vec::from_iter(world.games.drain(..).map(|game| heap::held_by(game.session)))
    };
    let (early, late) = (held_after(1), held_after(6));
    assert!(
        early.iter().zip(&late).all(|(early, late)| *late <= early + 1000),
        "{early:?} {late:?}"
    );
}
