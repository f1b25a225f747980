use framelock::{
    Config, EndReason, Event, MismatchKind, Replay, Sent, Session, Step, derive_spectator_key,
};
use framelock_sim::{Link, Match, ms, secs};

use crate::{ending, running_match};

const KEY: [u8; 32] = [9; 32];

fn watched(players: u32, change: impl FnOnce(&mut Config)) -> Match {
    running_match(players, |config| {
        config.key = Some(KEY);
        config.max_spectators = 32;
        change(config);
    })
}

fn spectator_config(world: &Match) -> Config {
    let mut config = world.games[0].config.clone();
    config.key = Some(derive_spectator_key(&KEY));
    config.max_spectators = 0;
    config
}

fn watch(world: &mut Match, peer: u64) -> usize {
    let config = spectator_config(world);
    world.add_game(&config, &[]).session.spectate_external(peer).unwrap();
    world.games.len() - 1
}

#[test]
fn a_late_spectator_catches_up_from_frame_0_and_sees_what_the_players_saw() {
    let mut world = watched(3, |_| {});
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    assert_eq!(world.games[2].session.send_command(2, &[4; 9000]).unwrap(), Sent::Queued);
    world.run_for(secs(60));
    world.games[2].session.leave();
    let spectator = watch(&mut world, 1);
    world.games[spectator].gives_checksums = true;
    world.network.set_between(1, spectator, Link::one_way_ms(40).with_loss(0.1));
    world.run_for(secs(5));
    let player = &world.games[0];
    let spectator = &world.games[spectator];
    assert!(player.frames() - spectator.frames() < 60 && spectator.played.commands.len() == 1);
    assert!(spectator.session.match_info().unwrap().verified_frames > 3600);
    world.assert_agreement();
}

#[test]
fn spectators_follow_rematches_with_the_same_result_and_see_the_end() {
    let mut world = watched(2, |_| {});
    let spectator = watch(&mut world, 0);
    for game in &mut world.games {
        game.match_length = Some(100);
    }
    world.run_until(secs(20), |world| world.games[0].earlier.len() == 2);
    world.games[0].session.set_ready(false);
    world.run_for(secs(4));
    assert_eq!(world.games[spectator].earlier.len(), 2);
    assert_eq!(world.games[spectator].session.match_info(), world.games[0].session.match_info());
    world.games[0].session.leave();
    world.run_for(secs(1));
    assert_eq!(ending(&world.games[spectator]), Some((EndReason::Left, 0)));
    world.assert_agreement();
}

#[test]
fn players_notice_nothing_when_spectators_vanish_or_pause() {
    let mut world = watched(2, |_| {});
    let spectators: Vec<_> = (0..33).map(|_| watch(&mut world, 0)).collect();
    world.run_for(secs(5));
    let watching: Vec<_> =
        spectators.into_iter().filter(|index| ending(&world.games[*index]).is_none()).collect();
    assert_eq!(watching.len(), 32);
    for index in &watching[1..] {
        world.games[*index].crashed = true;
    }
    world.games[watching[0]].busy_until = world.now + secs(60);
    world.run_for(secs(62));
    assert!(world.games[0].frames() - world.games[watching[0]].frames() < 60);
    assert!(world.games[0].saw(Event::SpectatorsChanged(1)));
    assert_eq!(world.games[0].stalled_ticks + world.games[1].stalled_ticks, 0);
}

#[test]
fn newer_input_is_never_sent_to_spectators_that_are_held_behind() {
    let mut world = watched(2, |config| config.spectator_delay = secs(30));
    let index = watch(&mut world, 0);
    for _ in 0..450 {
        world.run_for(ms(100));
        let spectator = &world.games[index];
        let sent = spectator.frames()
            + spectator.session.match_info().map_or(0, |info| info.buffered_frames as usize);
        assert!(sent <= world.games[0].frames().saturating_sub(30 * 60 - 1));
    }
    assert!(world.games[index].frames() > 14 * 60);
}

#[test]
fn a_joiner_past_the_history_is_told_so() {
    let mut world = watched(2, |config| config.history_size = 1 << 16);
    for _ in 0..5 {
        assert_eq!(world.games[0].session.send_command(0, &[1; 16_000]).unwrap(), Sent::Queued);
        world.run_for(secs(2));
    }
    let spectator = watch(&mut world, 0);
    world.run_for(secs(1));
    assert_eq!(ending(&world.games[spectator]), Some((EndReason::HistoryLost, 0)));
}

#[test]
fn the_spectators_key_opens_no_seat() {
    let mut config =
        framelock_sim::config(2, framelock::DelayMode::Variable, framelock::Pacing::Tick);
    config.key = Some(KEY);
    config.max_spectators = 1;
    let mut world = Match::empty(1);
    let host = &world.add_game(&config, &[0]).session;
    host.add_open_seat(1).unwrap();
    host.connect().unwrap();
    let config = spectator_config(&world);
    world.add_game(&config, &[]).session.join_external(0, 1).unwrap();
    world.run_for(secs(1));
    assert_eq!(world.games[1].session.end().unwrap().mismatch.unwrap().kind, MismatchKind::Key);
}

#[test]
fn a_session_that_has_ended_takes_no_spectator_and_raises_no_event() {
    let mut world = watched(2, |_| {});
    let first = watch(&mut world, 0);
    world.run_for(secs(1));
    for index in [0, first] {
        world.games[index].session.leave();
    }
    world.run_for(secs(2));
    let second = watch(&mut world, 0);
    world.run_for(secs(1));
    assert_eq!(ending(&world.games[second]), Some((EndReason::Refused, 0)));
    assert!(
        world.games.iter().all(|game| matches!(game.events.last(), Some((_, Event::Ended(_)))))
    );
}

#[test]
fn a_full_house_of_spectators_gets_in_over_a_slow_link() {
    for one_way in [400, 900] {
        let mut world = watched(2, |_| {}).over(Link::one_way_ms(one_way));
        world.network.set_between(0, 1, Link::one_way_ms(20));
        for _ in 0..32 {
            watch(&mut world, 0);
            world.run_for(ms(30));
        }
        world.run_for(secs(8));
        assert!(world.games[0].saw(Event::SpectatorsChanged(32)) && world.frames() > 0);
    }
}

#[test]
fn spectators_and_the_replay_say_who_timed_out() {
    let mut settings = crate::variable(framelock::Pacing::Tick);
    settings.key = Some(KEY);
    settings.max_spectators = 1;
    let mut world = Match::new(&settings).over(Link::one_way_ms(30));
    world.games[0].session.record_to_memory(1 << 16, &[]).unwrap();
    let spectator = watch(&mut world, 0);
    world.run_for(secs(3));
    world.games[1].crashed = true;
    world.run_for(secs(12));
    let frame = world.games[0].session.end().unwrap().agreed_frames;
    assert_eq!(world.games[spectator].frames(), frame as usize);
    let timed_out = Event::PeerLeft { peer: 1, reason: EndReason::TimedOut, frame };
    assert_eq!(ending(&world.games[spectator]), Some((EndReason::TimedOut, 1)));
    assert!(
        world.games[spectator].saw(timed_out)
            && !world.games[spectator].saw(Event::MatchFinished(frame))
    );

    let replay = Replay::from_bytes(&world.games[0].session.recording().unwrap()).unwrap();
    let broke_off = replay.info().broke_off.unwrap();
    assert_eq!((broke_off.reason, broke_off.peer), (EndReason::TimedOut, Some(1)));
    let playback = Session::play_back(&replay, &settings).unwrap();
    while playback.step_frame().unwrap() != Step::Ended {}
    let events = Vec::from_iter(std::iter::from_fn(|| playback.poll_event()));
    let end = playback.end().unwrap();
    assert_eq!(events, [Event::MatchStarted(0), timed_out, Event::Ended(end)]);
    assert!(end.reason == EndReason::ReplayOver && end.to_string().contains("player 1 timed out"));
}
