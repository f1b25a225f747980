//! Links with a rate, a queue or a limit on a datagram's size.

use framelock::{Config, DelayMode, MAX_COMMAND_SIZE, Pacing, Sent, TickRate};
use framelock_sim::{Link, Match, SteadyCommands, Uplink, config, ms, noise, secs};

use crate::ending;

fn settings(players: u32, mode: DelayMode) -> Config {
    config(players, mode, Pacing::Tick)
}

fn at_60_ms(config: &Config) -> Match {
    Match::new(config).over(Link::one_way_ms(30))
}

fn frames_in(world: &mut Match, seconds: u64) -> usize {
    let before = world.games[0].frames();
    world.run_for(secs(seconds));
    world.games[0].frames() - before
}

/// How many milliseconds it takes until every game has stepped a command that game 1 sends now.
fn command_ms(world: &mut Match, size: usize) -> u128 {
    let since = world.now;
    let count = world.games[0].played.commands.len();
    assert_eq!(world.games[1].session.send_command(1, &noise(1, size)).unwrap(), Sent::Queued);
    assert!(
        world.run_until(secs(20), |it| it
            .games
            .iter()
            .all(|game| game.played.commands.len() > count))
    );
    assert!(world.games[0].played.commands[count].2 == noise(1, size));
    (world.now - since).as_millis()
}

#[test]
fn a_thin_uplink_recovers_from_a_lost_burst() {
    for (players, kbit) in [(8, 512), (4, 256), (16, 1000)] {
        for mode in [DelayMode::Variable, DelayMode::Adaptive] {
            let mut world = at_60_ms(&settings(players, mode));
            world.network.set_uplink(1, Some(Uplink::new(kbit, secs(1))));
            world.run_for(secs(6));
            let delays = world.delays();
            for to in 0..players as usize {
                world.network.set_one_way(1, to, Link::dead());
            }
            world.run_for(ms(200));
            world.network.set_all(Link::one_way_ms(30));
            world.run_for(secs(10));
            assert_eq!(world.delays(), delays, "{players} peers, {mode:?}");
            assert!(frames_in(&mut world, 3) >= 179, "{players} peers, {mode:?}");
        }
    }
}

#[test]
fn repeats_give_way_where_they_would_fill_the_uplink() {
    for (players, kbit) in [(2, 64), (8, 512)] {
        let mut config = settings(players, DelayMode::Variable);
        config.min_delay_frames = 5;
        let mut world = at_60_ms(&config).over(Link::one_way_ms(30).with_loss(0.02));
        world.network.set_uplink(1, Some(Uplink::new(kbit, secs(1))));
        world.run_for(secs(10));
        let frames = frames_in(&mut world, 30);
        assert!(frames >= 59 * 30, "{frames} frames with {players} peers");
    }
}

#[test]
fn the_lobbys_own_probes_do_not_raise_the_delay() {
    for (players, kbit) in [(16, 5000), (8, 1000), (4, 256), (2, 64)] {
        let [empty, thin] = [None, Some(Uplink::new(kbit, secs(1)))].map(|uplink| {
            let mut world = at_60_ms(&settings(players, DelayMode::Variable));
            for game in 0..players as usize {
                world.network.set_uplink(game, uplink.clone());
            }
            world.started().delays()[0]
        });
        assert!(thin <= empty + 1, "{thin} frames for {empty}, with {players} peers");
    }
}

#[test]
fn a_small_command_travels_with_the_next_input_however_large_that_is() {
    let mut config = settings(2, DelayMode::Variable);
    config.input_size = 256;
    let mut world = Match::new(&config).over(Link::one_way_ms(50));
    world.games[1].pads[0].follow(|now, input| input[7] = now.as_millis() as u8);
    world.run_for(secs(3));
    let frames = world.delays()[0] + 1;
    assert!(command_ms(&mut world, 8) <= u128::from(frames) * 17);
}

#[test]
fn the_largest_command_takes_at_most_one_and_a_half_seconds_at_a_200_ms_round_trip() {
    for hz in [60, 10] {
        let mut config = settings(3, DelayMode::Variable);
        config.tick_rate = TickRate::hz(hz);
        let mut world = Match::new(&config).over(Link::one_way_ms(100)).started();
        for _ in 0..3 {
            world.run_for(secs(1));
            let taken = command_ms(&mut world, MAX_COMMAND_SIZE);
            assert!(taken <= 1500 && world.stalled_ticks() == 0, "{taken} ms at {hz} Hz");
        }
    }
}

#[test]
fn a_large_command_holds_up_no_input_on_a_thin_uplink() {
    let mut config = settings(2, DelayMode::Variable);
    config.min_delay_frames = 3;
    let mut world = at_60_ms(&config);
    world.network.set_uplink(1, Some(Uplink::new(256, secs(1))));
    world.run_for(secs(2));
    assert!(command_ms(&mut world, MAX_COMMAND_SIZE) < 2000 && world.stalled_ticks() == 0);
}

fn watch(world: &mut Match) -> usize {
    let config = world.games[0].config.clone();
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
    world.games.len() - 1
}

#[test]
fn a_spectator_keeps_up_with_large_noisy_inputs() {
    for (players, input_size, one_way) in [(2, 1024, 30), (16, 32, 150)] {
        let mut config = settings(players, DelayMode::Variable);
        config.input_size = input_size;
        config.max_spectators = 1;
        let mut world = at_60_ms(&config);
        for game in &mut world.games {
            game.noisy = true;
        }
        let spectator = watch(&mut world);
        world.network.set_between(0, spectator, Link::one_way_ms(one_way).with_loss(0.01));
        world.run_for(secs(15));
        assert!(world.games[spectator].frames() + 90 > world.games[0].frames(), "{players} peers");
        assert_eq!(ending(&world.games[spectator]), None);
    }
}

#[test]
fn everything_works_where_large_datagrams_vanish() {
    for (limit, from_the_start, direct) in
        [(548, true, true), (972, true, false), (548, false, false)]
    {
        let mut config = settings(3, DelayMode::Variable);
        config.input_size = 200;
        config.max_spectators = 1;
        let set_links = |world: &mut Match, link: Link| {
            world.network.set_all(link.clone());
            world.network.set_between(1, 2, if direct { link } else { Link::dead() });
        };
        let mut world = Match::new(&config);
        let narrow = Link::one_way_ms(30).with_size_limit(limit);
        for game in &mut world.games {
            game.noisy = true;
        }
        set_links(&mut world, if from_the_start { narrow.clone() } else { Link::one_way_ms(30) });
        world.run_for(secs(3));
        set_links(&mut world, narrow);
        assert!(command_ms(&mut world, 2048) < 3000);
        let spectator = watch(&mut world);
        world.run_for(secs(5));
        assert!(
            frames_in(&mut world, 2) >= 119
                && world.games[spectator].frames() + 60 > world.games[0].frames()
        );
        world.assert_agreement();
    }
}

#[test]
fn jitter_is_not_taken_for_a_queue_so_repeats_still_cover_loss() {
    let link = Link::one_way_ms(40).with_jitter_ms(30).with_loss(0.02);
    let mut world = Match::new(&crate::fixed(5, Pacing::Tick)).over(link);
    world.run_for(secs(120));
    let frozen = world.games[0].lag_stats.frozen_percent();
    assert!(frozen < 0.05, "{frozen}%");
}

#[test]
fn steady_commands_leave_a_match_on_thin_lossy_uplinks_at_full_speed() {
    for (players, kbit, size, per_second) in
        [(8, 1000, 100, 5), (2, 500, 100, 60), (2, 500, 300, 60), (4, 256, 20, 60)]
    {
        let mut world = at_60_ms(&settings(players, DelayMode::Adaptive))
            .over(Link::one_way_ms(30).with_loss(0.01));
        for (index, game) in world.games.iter_mut().enumerate() {
            game.steady_commands = Some(SteadyCommands { size, per_second });
            world.network.set_uplink(index, Some(Uplink::new(kbit, ms(200))));
        }
        world.run_for(secs(11));
        let frames = frames_in(&mut world, 20);
        assert!(frames >= 59 * 20, "{frames} frames with {players} peers and {size} bytes");
        let commands = world.games[0].played.commands.len() as u32;
        assert!(commands > players * per_second * 25, "{commands} commands");
    }
}

#[test]
fn commands_cost_a_fixed_multiple_of_their_size_whatever_the_round_trip() {
    for (one_way, loss, copies) in [(10, 0.0, 2), (100, 0.0, 2), (100, 0.01, 3)] {
        let [without, with] =
            [None, Some(SteadyCommands { size: 100, per_second: 20 })].map(|commands| {
                let mut world = Match::new(&settings(2, DelayMode::Variable))
                    .over(Link::one_way_ms(one_way).with_loss(loss));
                world.games[0].steady_commands = commands;
                world.run_for(secs(20));
                (
                    world.games[0].session.stats().bytes_sent,
                    world.games[0].played.commands.len() as u64,
                )
            });
        let per_command = (with.0 - without.0) / with.1;
        assert!(per_command <= 125 * copies, "{per_command} bytes at {one_way} ms");
    }
}

#[test]
fn a_crowd_of_spectators_that_catches_up_costs_the_players_no_frames() {
    let mut config = settings(2, DelayMode::Variable);
    config.max_spectators = 32;
    let mut world = at_60_ms(&config);
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    world.network.set_uplink(0, Some(Uplink::new(1000, ms(200))));
    world.run_for(secs(120));
    for _ in 0..32 {
        watch(&mut world);
        world.run_for(ms(100));
    }
    let frames = frames_in(&mut world, 20);
    assert!(frames >= 1192, "{frames} frames");
    assert!(world.games[2..].iter().all(|it| it.frames() > 1000 && it.session.end().is_none()));
}

#[test]
fn each_of_a_crowd_of_live_spectators_is_kept_up_to_date() {
    let mut config = settings(2, DelayMode::Variable);
    config.max_spectators = 32;
    config.interrupt_timeout = Some(ms(200));
    let mut world = at_60_ms(&config);
    for _ in 0..32 {
        watch(&mut world);
    }
    world.run_for(secs(5));
    world.network.capture = Some(Vec::new());
    world.run_for(secs(10));
    let sent = world.network.capture.take().unwrap();
    for (index, spectator) in world.games.iter().enumerate().skip(2) {
        assert!(sent.iter().filter(|it| it.to == index).count() >= 85);
        assert!(spectator.frames() + 40 > world.games[0].frames());
        assert!(!spectator.saw(framelock::Event::PeerInterrupted(0)));
    }
}
