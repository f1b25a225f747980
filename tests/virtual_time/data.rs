//! The data that a match starts from.

use std::sync::Arc;
use std::time::Duration;

use framelock::{
    Config, Data, DelayMode, EndReason, ErrorKind, Event, MAX_PLAYER_DATA_SIZE, Pacing, Replay,
    Session, State,
};
use framelock_sim::{Link, Match, Uplink, config, ms, noise, secs};

use crate::{ending, hosted, join};

fn settings(players: u32) -> Config {
    let mut config = config(players, DelayMode::Variable, Pacing::Tick);
    config.max_spectators = 2;
    config
}

fn here(bytes: &[u8]) -> Data {
    Data::Here(Arc::new(bytes.to_vec()))
}

/// A round trip of 100 ms, with the same uplink everywhere.
fn on_link(config: &Config, kbit: u64, loss: f64) -> Match {
    let mut world = Match::new(config).over(Link::one_way_ms(50).with_loss(loss));
    for game in 0..4 {
        world.network.set_uplink(game, Some(Uplink::new(kbit, ms(200))));
    }
    world
}

fn run_to_frame_0(world: &mut Match) -> Duration {
    let since = world.now;
    assert!(world.run_until(secs(60), |it| it.frames() > 0));
    world.now - since
}

fn watch(world: &mut Match, change: impl FnOnce(&mut Config)) {
    let mut config = world.games[0].config.clone();
    change(&mut config);
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
}

#[test]
fn a_save_goes_at_the_links_speed_and_does_not_raise_the_delay() {
    for (size, kbit, loss, limit_ms) in [
        (200 << 10, 10_000, 0.0, 2500),
        (8 << 20, 10_000, 0.0, 11_000),
        (1 << 20, 5000, 0.02, 6000),
    ] {
        let mut world = on_link(&settings(2), kbit, loss);
        let save = noise(1, size);
        world.games[0].session.set_match_data(&save).unwrap();
        let took = run_to_frame_0(&mut world);
        assert!(took <= ms(limit_ms), "{size} bytes took {took:?}");
        assert!(world.games[1].played.data[0] == here(&save));
        assert!(world.games[1].saw(Event::MatchData(size as u32)));
        assert_eq!(world.delays(), on_link(&settings(2), kbit, loss).started().delays());
        let stats = world.games[0].session.stats();
        let sent = stats.bytes_sent + 28 * stats.datagrams_sent;
        assert!(loss > 0.0 || sent as f64 <= 1.15 * size as f64, "{sent} bytes for {size}");
    }
}

#[test]
fn both_sides_see_the_progress_and_the_guest_sees_no_part_before_the_whole() {
    let mut world = on_link(&settings(2), 2000, 0.0);
    assert_eq!(world.games[1].session.match_data(), Data::NotReady);
    world.games[0].session.set_match_data(&noise(1, 1_000_000)).unwrap();
    world.run_for(secs(3));
    let [host, guest] = [0, 1].map(|game| world.games[game].session.stats());
    assert_eq!([host.match_data_size, guest.match_data_size], [1_000_000; 2]);
    assert!(200_000 < host.match_data_done && host.match_data_done <= guest.match_data_done);
    assert_eq!(
        world.games[0].session.player_stats(1).unwrap().match_data_done,
        host.match_data_done
    );
    world.games[0].crashed = true;
    world.run_for(secs(12));
    assert_eq!(ending(&world.games[1]), Some((EndReason::TimedOut, 0)));
    assert_eq!(world.games[1].session.match_data(), Data::NotReady);
}

#[test]
fn with_no_data_everyone_is_told_so() {
    let world = on_link(&settings(3), 2000, 0.0).started();
    assert!(world.games.iter().flat_map(|game| &game.played.data).all(|it| *it == Data::Empty));
}

#[test]
fn data_holds_for_a_rematch_without_being_sent_again_until_it_is_replaced() {
    let mut config = settings(3);
    config.auto_ready = false;
    let mut world = on_link(&config, 10_000, 0.0);
    let mut sent = Vec::new();
    for (round, save) in
        [Some(noise(1, 300_000)), None, Some(noise(2, 9)), Some(vec![])].iter().enumerate()
    {
        let before = world.games[0].session.stats().bytes_sent;
        if let Some(save) = save {
            world.games[0].session.set_match_data(save).unwrap();
        }
        for game in &mut world.games {
            game.match_length = Some(10);
            game.session.set_ready(true);
        }
        world.run_for(secs(5));
        assert_eq!(world.games[2].earlier.len(), round);
        sent.push(world.games[0].session.stats().bytes_sent - before);
    }
    let seen: Vec<_> = world.games[2].matches().map(|played| played.data[0].clone()).collect();
    let first = here(&noise(1, 300_000));
    assert!(seen == [first.clone(), first, here(&noise(2, 9)), Data::Empty]);
    assert!(sent[0] > 600_000 && sent[1] < 60_000, "{sent:?}");
}

#[test]
fn each_seats_data_reaches_everyone_even_if_given_before_joining() {
    let mut world = hosted(&settings(3), 2);
    world.games[0].session.set_local_player_data(0, b"host").unwrap();
    let deck = noise(1, MAX_PLAYER_DATA_SIZE);
    for data in [&deck[..], b"late"] {
        let session = &world.add_game(&settings(3), &[]).session;
        session.set_local_player_data(0, data).unwrap();
        session.join_external(0, 1).unwrap();
        world.run_for(secs(2));
    }
    run_to_frame_0(&mut world);
    for game in &world.games {
        assert!(game.played.data == [Data::Empty, here(b"host"), here(&deck), here(b"late")]);
    }
    assert!(world.games[2].saw(Event::PlayerData(1)) && !world.games[2].saw(Event::PlayerData(2)));
}

#[test]
fn a_leavers_data_goes_with_it() {
    let mut world = hosted(&settings(3), 2);
    join(&mut world, 0);
    world.games[1].session.set_local_player_data(0, b"gone").unwrap();
    world.run_for(secs(1));
    assert_eq!(world.games[0].session.player_data(1).unwrap(), here(b"gone"));
    world.games[1].session.leave();
    world.run_for(secs(1));
    assert_eq!(world.games[0].session.player_data(1).unwrap(), Data::Empty);
}

#[test]
fn a_change_at_any_moment_before_the_start_reaches_everyone_or_nobody() {
    let start = run_to_frame_0(&mut on_link(&settings(3), 10_000, 0.0)).as_millis() as u64;
    let mut outcomes = Vec::new();
    for at in (0..start).step_by(20) {
        let mut world = on_link(&settings(3), 10_000, 0.0);
        world.run_for(ms(at));
        let given = world.games[2].session.set_local_player_data(0, b"new").is_ok();
        run_to_frame_0(&mut world);
        world.assert_agreement();
        outcomes.push((given, world.games[1].played.data[3] == here(b"new")));
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(true, true), (true, false), (false, false)]);
}

#[test]
fn waiting_for_data_counts_against_no_timeout() {
    let mut config = settings(3);
    config.auto_ready = false;
    config.ready_timeout = Some(secs(2));
    let mut world = on_link(&config, 2000, 0.0);
    world.games[0].session.set_match_data(&noise(1, 500_000)).unwrap();
    for game in &world.games[..2] {
        game.session.set_ready(true);
    }
    assert!(
        world.run_until(secs(20), |it| matches!(it.games[2].session.match_data(), Data::Here(_)))
    );
    assert!(world.now > secs(4));
    world.games[2].session.set_ready(true);
    run_to_frame_0(&mut world);
    assert_eq!(world.games[0].played.seated[0], 0b111);
}

#[test]
fn data_over_the_bound_is_refused_and_both_sides_are_told_why() {
    let mut configs = [settings(2), settings(2)];
    configs[1].max_data_size = 999;
    let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(20));
    world.games[0].session.set_match_data(&[1; 1000]).unwrap();
    world.run_for(secs(2));
    for game in &world.games {
        assert_eq!(ending(game), Some((EndReason::DataTooLarge, 1)));
        assert!(game.session.end().unwrap().to_string().contains("max_data_size"));
    }
}

#[test]
fn a_mistaken_call_is_refused_and_changes_nothing() {
    let mut world = on_link(&settings(2), 2000, 0.0);
    let kind = |result: Result<(), framelock::Error>| result.unwrap_err().kind();
    let [host, guest] = [0, 1].map(|game| &world.games[game].session);
    host.set_match_data(b"save").unwrap();
    assert_eq!(kind(guest.set_match_data(b"mine")), ErrorKind::State);
    assert_eq!(kind(guest.set_local_player_data(1, b"name")), ErrorKind::Argument);
    let too_much = vec![0; MAX_PLAYER_DATA_SIZE + 1];
    assert_eq!(kind(guest.set_local_player_data(0, &too_much)), ErrorKind::Argument);
    run_to_frame_0(&mut world);
    assert_eq!(kind(world.games[0].session.set_match_data(b"other")), ErrorKind::State);
    assert!(world.games.iter().all(|game| game.session.match_data() == here(b"save")));

    let joiner = &world.add_game(&settings(2), &[]).session;
    joiner.set_match_data(b"mine").unwrap();
    assert_eq!(kind(joiner.join_external(0, 1)), ErrorKind::State);
}

#[test]
fn a_spectator_fetches_it_during_play_at_no_cost_to_the_players() {
    let modes = [DelayMode::Variable, DelayMode::Adaptive].into_iter().cycle();
    for (mode, kbit) in modes.zip([10_000, 10_000, 3000, 1500, 1000, 700, 500]) {
        let mut config = settings(2);
        config.delay_mode = mode;
        let mut world = on_link(&config, kbit, 0.0);
        let save = noise(1, kbit as usize * 400);
        world.games[0].session.set_match_data(&save).unwrap();
        world.games[1].session.set_local_player_data(0, b"name").unwrap();
        run_to_frame_0(&mut world);
        world.run_for(secs(3));
        let delay = world.delays()[0];
        let stalled = world.stalled_ticks();
        watch(&mut world, |_| {});
        assert!(world.run_until(secs(12), |it| {
            assert!(it.delays()[0] <= delay + 1, "{mode:?}, {kbit} kbit/s");
            it.games[2].frames() > 0
        }));
        assert_eq!(world.games[0].stalled_ticks + world.games[1].stalled_ticks, stalled);
        assert!(world.games[2].played.data == [here(&save), Data::Empty, here(b"name")]);
    }
}

#[test]
fn a_spectator_that_is_held_back_gets_each_matchs_own_data() {
    let mut config = settings(2);
    config.auto_ready = false;
    config.spectator_delay = secs(8);
    let mut world = on_link(&config, 10_000, 0.0);
    watch(&mut world, |_| {});
    for save in [b"one", b"two"] {
        world.games[0].session.set_match_data(save).unwrap();
        for game in &mut world.games[..2] {
            game.match_length = Some(10);
            game.session.set_ready(true);
        }
        world.run_for(secs(3));
    }
    world.run_for(secs(8));
    let seen: Vec<_> = world.games[2].matches().map(|played| played.data[0].clone()).collect();
    assert_eq!(seen, [here(b"one"), here(b"two")]);
}

#[test]
fn a_spectator_ends_if_the_data_is_over_its_bound_or_its_source_is_lost() {
    let mut world = on_link(&settings(2), 1000, 0.0);
    world.games[0].session.set_match_data(&noise(1, 300_000)).unwrap();
    run_to_frame_0(&mut world);
    watch(&mut world, |config| config.max_data_size = 1000);
    watch(&mut world, |_| {});
    world.run_for(secs(1));
    world.games[0].crashed = true;
    world.run_for(secs(12));
    let reasons = [2, 3].map(|game| world.games[game].session.end().map(|end| end.reason));
    assert_eq!(reasons, [Some(EndReason::DataTooLarge), Some(EndReason::TimedOut)]);
    assert_eq!(world.games[3].session.match_data(), Data::NotReady);
}

#[test]
fn a_replay_holds_the_data_and_a_cut_or_a_flipped_bit_never_gives_other_data() {
    let mut world = on_link(&settings(2), 10_000, 0.0);
    let save = noise(1, 700);
    let path = std::env::temp_dir().join(format!("framelock-data-{}", std::process::id()));
    world.games[0].session.set_match_data(&save).unwrap();
    world.games[1].session.set_local_player_data(0, b"name").unwrap();
    world.games[0].session.record_to_file(&path, b"").unwrap();
    world.games[1].session.record_to_memory(600, b"").unwrap();
    run_to_frame_0(&mut world);
    world.run_for(ms(200));
    for game in &world.games {
        game.session.stop_recording().unwrap();
    }
    let file = world.games[1].session.recording().unwrap();
    for replay in [Replay::open(&path).unwrap(), Replay::from_bytes(&file).unwrap()] {
        let session = Session::play_back(&replay, &Config::new(1, 0)).unwrap();
        assert_eq!(session.state(), State::Running);
        assert_eq!(
            (session.match_data(), session.player_data(1).unwrap()),
            (here(&save), here(b"name"))
        );
        assert!(replay.player_data(0).is_empty() && replay.frames().count() > 5);
    }
    std::fs::remove_file(path).unwrap();
    for at in 0..file.len() {
        let mut flipped = file.clone();
        flipped[at] ^= 4;
        for replay in [&file[..at], &flipped].into_iter().flat_map(Replay::from_bytes) {
            assert_eq!((replay.match_data(), replay.player_data(1)), (&save[..], &b"name"[..]));
        }
    }
}

#[test]
fn a_joiner_that_gives_its_seats_number_as_the_index_is_told() {
    let mut world = crate::hosted(&settings(2), 1);
    let guest = &world.add_game(&settings(2), &[]).session;
    guest.set_local_player_data(1, b"name").unwrap();
    assert_eq!(guest.join_external(0, 1).unwrap_err().kind(), ErrorKind::State);
    guest.set_local_player_data(1, &[]).unwrap();
    guest.join_external(0, 1).unwrap();
    assert_eq!(guest.set_local_player_data(1, b"name").unwrap_err().kind(), ErrorKind::Argument);
}
