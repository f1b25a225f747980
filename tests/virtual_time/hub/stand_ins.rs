//! What takes the place of late input, and what becomes of that input.

use framelock::{Session, Step};
use framelock_sim::{Link, Match, ms, secs};

use super::helpers::*;

/// The values that guest 3's first byte goes through, as guest 1 sees them.
fn presses(world: &Match) -> Vec<u8> {
    let mut seen = Vec::from_iter(world.games[1].inputs_of(seat(world, 3)).iter().map(|it| it[0]));
    seen.dedup();
    seen.retain(|it| *it != 0);
    seen
}

/// Guest 3 makes presses 1 to `count`, one each 100 ms, while nothing that it sends arrives.
fn pressing_in_an_outage(count: u64) -> Match {
    let mut world = gathering(Hub::Polling, 3, |_| {});
    world.run_until(secs(1), |it| !it.games[3].pads.is_empty());
    world.games[3].pads[0].follow(move |now, input| {
        let press = now.checked_sub(secs(4)).map_or(0, |since| since.as_millis() / 100 + 1);
        input.fill(if press <= count.into() { press as u8 } else { 0 });
    });
    world.run_for(secs(4) - world.now);
    world.network.set_one_way(3, 0, Link::dead());
    world.run_for(ms(100 * count));
    world.network.set_all(Link::one_way_ms(30));
    world.run_for(secs(3));
    world
}

#[test]
fn a_stand_in_is_the_last_input_for_a_second_and_then_zeros() {
    let mut world = under_way(Hub::Seated, 3, |_| {});
    world.games[3].crashed = true;
    world.run_for(secs(3));
    let first = world.games[1].played.stand_ins.iter().position(|seats| *seats != 0).unwrap();
    let inputs = world.games[1].inputs_of(seat(&world, 3));
    let held = inputs[first..].iter().take_while(|it| **it == inputs[first - 1]).count();
    assert!((59..=61).contains(&held), "{held}");
    assert!(inputs[first + held..].iter().all(|it| *it == [0, 0]));
}

#[test]
fn presses_that_come_within_a_second_are_played_late_and_in_order() {
    let mut world = pressing_in_an_outage(7);
    assert_eq!(presses(&world), [1, 2, 3, 4, 5, 6, 7]);
    assert_play_on(&mut world, &[1, 2, 3]);
}

#[test]
fn presses_that_are_over_a_second_old_are_dropped() {
    let mut world = pressing_in_an_outage(18);
    let presses = presses(&world);
    assert!(presses[0] >= 7 && presses.ends_with(&[12, 13, 14, 15, 16, 17, 18]), "{presses:?}");
    assert_play_on(&mut world, &[1, 2, 3]);
}

#[test]
fn guests_spectators_and_replays_see_the_same_stand_ins_of_the_same_ages() {
    for hub in each_hub() {
        let mut world = gathering(hub, 3, |it| it.max_spectators = 1);
        record(&world.games[0]);
        record(&world.games[3]);
        let spectator = watch(&mut world);
        let mut world = world.started();
        world.run_for(secs(1));
        block(&mut world, 3, ms(600));
        world.run_for(secs(3));
        let (late, count) = (seat(&world, 3), stand_ins(&world, 1, 3));
        assert!(count > 30 && stand_ins(&world, spectator, 3) == count);
        for game in &world.games {
            assert_eq!(game.session.player_stats(late).unwrap().stand_in_frames as usize, count);
        }
        world.assert_agreement();

        let live = &world.games[1].played.stand_ins[..150];
        for replay in [0, 3].map(|game| recording(&world.games[game])) {
            assert!(replay.frames().take(150).map(|it| it.stand_ins).eq(live.iter().copied()));
            let session = Session::play_back(&replay, &world.games[1].config).unwrap();
            let mut age = 0;
            for (frame, seats) in (0..).zip(live) {
                age = if seats >> late & 1 == 1 { age + 1 } else { 0 };
                assert_eq!(session.step_frame().unwrap(), Step::Frame(frame));
                assert_eq!(session.input_age(frame, late).unwrap(), Some(age));
            }
        }
    }
}
