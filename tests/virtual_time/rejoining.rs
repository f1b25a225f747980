use framelock::{Data, Denial, EndReason, Event, Replay, State};
use framelock_sim::internet::Nat;
use framelock_sim::{Link, Match, Uplink, ms, secs};

use crate::helpers::{
    assert_play_on, count, frozen, rejoinable, run_until_ended, wait_until_seated,
};
use crate::{PACINGS, ending, homes};

fn crash_and_rejoin(world: &mut Match, old: usize, via: usize) -> usize {
    world.games[old].crashed = true;
    world.run_for(secs(1));
    let new = world.rejoin(old, via);
    wait_until_seated(world, new);
    new
}

fn was_never_empty(world: &Match, game: usize) -> bool {
    world.games[game].played.seated.windows(2).all(|pair| pair[0] == pair[1])
}

#[test]
fn either_of_two_comes_back_to_a_match_that_has_waited_with_its_seat_never_empty() {
    for (pacing, old) in PACINGS.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let mut world = rejoinable(2, |it| it.pacing = pacing);
        let new = crash_and_rejoin(&mut world, old, 1 - old);
        assert_play_on(&mut world, &[1 - old, new]);
        assert_eq!(world.games[new].seats, [old as u32]);
        assert!(was_never_empty(&world, 1 - old));
        assert_eq!(count(&world.games[1 - old], |it| matches!(it, Event::PeerLeft { .. })), 0);
    }
}

#[test]
fn one_of_two_waits_only_until_the_disconnect_timeout_and_a_link_that_returns_just_resumes() {
    let mut world = rejoinable(2, |it| it.disconnect_timeout = Some(secs(20)));
    world.network.set_all(Link::dead());
    world.run_for(secs(19));
    world.network.set_all(Link::one_way_ms(30));
    assert_play_on(&mut world, &[0, 1]);
    world.games[1].crashed = true;
    world.games[0].session.close_route(1).unwrap();
    world.run_for(secs(19));
    assert_eq!(ending(&world.games[0]), None);
    world.run_for(secs(2));
    assert_eq!(ending(&world.games[0]), Some((EndReason::TimedOut, 1)));
}

#[test]
fn three_play_on_and_the_seat_empties_and_fills_on_the_same_frames_for_all() {
    for (old, via, away) in [(2, 0, 1), (2, 1, 15), (0, 2, 1), (0, 1, 15)] {
        let mut world = rejoinable(3, |it| it.max_spectators = 1);
        let stays = 3 - old - via;
        let config = world.games[0].config.clone();
        world.add_game(&config, &[]).session.spectate_external(via as u64).unwrap();
        world.games[old].crashed = true;
        world.run_for(secs(away));
        let new = world.rejoin(old, via);
        wait_until_seated(&mut world, new);
        assert_play_on(&mut world, &[stays, via, new]);
        let joins = |game: usize| {
            world.games[game].events.iter().find_map(|(_, event)| match *event {
                Event::PeerJoined { peer, frame, .. } => Some((peer, frame as usize)),
                _ => None,
            })
        };
        let (peer, frame) = joins(via).unwrap();
        assert_eq!([stays, 3, new].map(joins), [Some((peer, frame)); 3]);
        assert_eq!(world.games[3].played.seated[frame - 1..=frame], [7 ^ 1 << old, 7]);
    }
}

#[test]
fn a_game_that_paces_itself_is_seated_whatever_the_phase_of_its_ticks() {
    for one_way_ms in 20..37 {
        let mut world = rejoinable(3, |it| it.pacing = framelock::Pacing::Game)
            .over(Link::one_way_ms(one_way_ms));
        let new = crash_and_rejoin(&mut world, 2, 0);
        assert!(
            !world.games[new].session.stats().joining
                && world.games[new].saw(Event::PeerResumed(2))
        );
    }
}

#[test]
fn three_that_choose_to_wait_never_see_the_seat_empty() {
    let mut world = rejoinable(3, |it| it.wait_for_rejoin = true);
    let new = crash_and_rejoin(&mut world, 1, 2);
    assert_play_on(&mut world, &[0, 2, new]);
    assert!(was_never_empty(&world, 0));
}

#[test]
fn two_that_crash_together_both_come_back_whether_or_not_the_rest_wait() {
    for waits in [false, true] {
        let mut world = rejoinable(5, |it| it.wait_for_rejoin = waits);
        world.games[0].crashed = true;
        world.run_for(ms(20));
        world.games[3].crashed = true;
        world.run_for(secs(1));
        let first = world.rejoin(3, 4);
        let second = world.rejoin(0, 2);
        wait_until_seated(&mut world, first);
        wait_until_seated(&mut world, second);
        assert_play_on(&mut world, &[1, 2, 4, first, second]);
        assert_eq!(was_never_empty(&world, 1), waits);
    }
}

#[test]
fn a_second_copy_with_the_ticket_is_refused_while_the_first_is_heard() {
    for (players, holder) in [(2, 0), (2, 1), (3, 0), (3, 2)] {
        let mut world = rejoinable(players, |_| {});
        let copy = world.rejoin(holder, usize::from(holder == 0));
        assert_eq!(
            run_until_ended(&mut world, copy),
            (EndReason::Refused, Some(Denial::TicketInUse))
        );
        assert_play_on(&mut world, &Vec::from_iter(0..copy));
    }
}

#[test]
fn a_machine_with_two_seats_gets_both_back_and_keeps_its_data_for_the_rematch() {
    let mut config =
        framelock_sim::config(3, framelock::DelayMode::Adaptive, framelock::Pacing::Tick);
    config.allow_rejoin = true;
    let mut world = Match::seated(1, &[config.clone(), config], &[&[0, 2][..], &[1]])
        .over(Link::one_way_ms(30));
    world.games[0].session.set_match_data(b"level").unwrap();
    world.games[0].session.set_local_player_data(1, b"deck").unwrap();
    for game in &mut world.games {
        game.match_length = Some(600);
    }
    let mut world = world.started();
    world.run_for(secs(2));
    let new = crash_and_rejoin(&mut world, 0, 1);
    assert_eq!(world.games[new].seats, [0, 2]);
    assert!(
        world.run_until(secs(15), |it| !it.games[new].earlier.is_empty()),
        "{}",
        world.event_log()
    );
    assert_play_on(&mut world, &[1, new]);
    let data = &world.games[new].played.data;
    assert_eq!(
        [&data[0], &data[3]],
        [b"level".to_vec(), b"deck".to_vec()].map(|it| Data::Here(it.into())).each_ref()
    );
}

#[test]
fn with_a_megabyte_of_state_a_player_is_back_within_3_s_and_costs_the_others_at_most_50_ms() {
    for pacing in PACINGS {
        let mut world = rejoinable(3, |it| {
            it.snapshots = true;
            it.history_size = 1 << 16;
            it.pacing = pacing;
        });
        for game in &mut world.games {
            game.snapshot_size = 1_000_000;
        }
        for game in 0..4 {
            world.network.set_uplink(game, Some(Uplink::new(10_000, ms(100))));
        }
        world.games[2].crashed = true;
        // Far more than the history holds.
        world.run_for(secs(300));
        let before = [0, 1].map(|game| frozen(&world, game));
        let new = world.rejoin(2, 0);
        let took = wait_until_seated(&mut world, new);
        assert_play_on(&mut world, &[0, 1, new]);
        let lost = [0, 1].map(|game| frozen(&world, game) - before[game]);
        println!("{pacing:?}: back in {took:?}, and the others lost {lost:?}");
        assert!(took <= secs(3) && lost.iter().all(|it| *it <= ms(50)), "{took:?}, {lost:?}");
        assert!(world.games[new].played.first > 17_000);
    }
}

#[test]
fn a_match_that_outgrows_its_history_says_so_and_waits_for_no_rejoiner_that_it_refuses() {
    let mut world = rejoinable(3, |it| {
        it.history_size = 1 << 16;
        it.wait_for_rejoin = true;
    });
    world.run_for(secs(240));
    assert_eq!(world.games[0].events.iter().filter(|it| it.1 == Event::HistoryFull).count(), 1);
    world.games[2].crashed = true;
    let new = world.rejoin(2, 0);
    let crashed_at = world.now;
    assert_eq!(run_until_ended(&mut world, new), (EndReason::HistoryLost, None));
    assert_play_on(&mut world, &[0, 1]);
    assert!(world.now - crashed_at < secs(10));
}

#[test]
fn a_join_that_fails_leaves_the_match_alone_and_can_be_tried_again() {
    type Spoil = fn(&mut Match, usize);
    let cases: [(Spoil, Option<EndReason>); 4] = [
        (|world, _| world.games[0].gives_snapshots = false, Some(EndReason::NoSnapshot)),
        (|world, _| world.games[0].snapshot_size = 2 << 20, Some(EndReason::DataTooLarge)),
        (|world, new| world.games[new].extra_steps = 0, Some(EndReason::TooSlow)),
        (
            |world, new| {
                world.run_for(ms(600));
                world.games[new].crashed = true
            },
            None,
        ),
    ];
    for (spoil, reason) in cases {
        let mut world = rejoinable(3, |it| {
            it.snapshots = true;
            it.max_data_size = 1 << 20;
        });
        for game in &mut world.games {
            game.snapshot_size = 1 << 20;
        }
        world.network.set_uplink(0, Some(Uplink::new(10_000, ms(100))));
        world.games[2].crashed = true;
        world.run_for(secs(12));
        let before = frozen(&world, 1);
        let new = world.rejoin(2, 0);
        spoil(&mut world, new);
        world.run_for(secs(20));
        assert_eq!(
            world.games[new].session.end().map(|it| it.reason),
            reason,
            "{}",
            world.event_log()
        );
        assert!(frozen(&world, 1) - before <= ms(50));
        world.games[0].gives_snapshots = true;
        world.games[0].snapshot_size = 8;
        let again = world.rejoin(2, 1);
        wait_until_seated(&mut world, again);
        assert_play_on(&mut world, &[0, 1, again]);
    }
}

#[test]
fn one_of_two_ends_when_the_rejoiner_has_crashed_too_and_the_wait_is_over() {
    let mut world = rejoinable(2, |_| {});
    world.games[1].crashed = true;
    world.run_for(secs(1));
    let new = world.rejoin(1, 0);
    world.run_for(ms(400));
    world.games[new].crashed = true;
    world.run_for(secs(60));
    assert_eq!(run_until_ended(&mut world, 0).0, EndReason::TimedOut);
}

#[test]
fn catching_up_counts_against_no_timeout_and_is_not_held_back_like_a_spectator() {
    let mut world = rejoinable(2, |it| {
        it.stall_timeout = Some(secs(3));
        it.spectator_delay = secs(600);
    });
    world.run_for(secs(40));
    world.games[1].crashed = true;
    let new = world.rejoin(1, 0);
    world.games[new].extra_steps = 0;
    assert!(wait_until_seated(&mut world, new) > secs(35));
    assert_play_on(&mut world, &[0, new]);
}

#[test]
fn commands_and_the_digest_carry_across_a_return_and_into_the_rejoiners_replay() {
    for (players, snapshots) in [(2, false), (3, false), (2, true), (3, true)] {
        let mut world = rejoinable(players, |it| it.snapshots = snapshots);
        let chatter = |world: &mut Match, loops_by_frames| {
            for turn in 0..loops_by_frames {
                for game in world.games.iter().filter(|it| !it.crashed && !it.seats.is_empty()) {
                    let _ = game
                        .session
                        .send_command(
                            game.seats[0],
                            &vec![turn; [9, 150, 2000][usize::from(turn % 3)]],
                        )
                        .unwrap();
                }
                world.run_for(ms(20));
            }
        };
        chatter(&mut world, 20);
        world.games[1].crashed = true;
        let new = world.rejoin(1, 0);
        world.games[new].session.record_to_memory(1 << 22, &[]).unwrap();
        chatter(&mut world, 200);
        assert!(!world.games[new].stored.is_empty(), "{}", world.event_log());
        world.games[0].session.set_ready(false);
        world.games[0].session.finish_match(world.games[0].frames() as u32 + 20).unwrap();
        world.run_for(secs(1));
        world.assert_agreement();
        let [ours, theirs] = [0, new].map(|game| world.games[game].session.match_info().unwrap());
        assert_eq!((ours.digest, world.games[new].session.state()), (theirs.digest, State::Lobby));
        let replay = Replay::from_bytes(&world.games[new].session.recording().unwrap()).unwrap();
        assert_eq!(replay.info().frames, ours.frames);
    }
}

#[test]
fn anyone_comes_back_through_the_room_from_another_home() {
    let homes_of = [[Nat::Cone; 3], [Nat::Symmetric; 3]];
    for (networks, players, old) in
        homes_of.into_iter().flat_map(|it| [(it, 2, 0), (it, 2, 1), (it, 3, 0), (it, 3, 2)])
    {
        let (mut world, mut config) = homes::world(1, players as u32);
        config.allow_rejoin = true;
        let code = homes::open_room(&mut world, &config, networks[0]);
        for network in &networks[1..players] {
            homes::join_room(&mut world, &config, *network, &code);
        }
        let mut world = world.started();
        world.run_for(secs(2));
        let home = world.internet.add_home(networks[0]);
        world.internet.move_to(players, home);
        let new = crash_and_rejoin(&mut world, old, 0);
        assert_play_on(&mut world, &Vec::from_iter((0..=new).filter(|it| *it != old)));
    }
}

#[test]
fn two_who_come_back_through_one_room_do_not_refuse_each_other() {
    let (mut world, mut config) = homes::world(1, 3);
    config.allow_rejoin = true;
    let code = homes::open_room(&mut world, &config, Nat::Cone);
    let guests = [(); 2].map(|()| homes::join_room(&mut world, &config, Nat::Cone, &code));
    let mut world = world.started();
    world.run_for(secs(2));
    let back = guests.map(|old| {
        world.games[old].crashed = true;
        let home = world.internet.add_home(Nat::Cone);
        world.internet.move_to(world.games.len(), home);
        world.rejoin(old, 0)
    });
    for new in back {
        wait_until_seated(&mut world, new);
        let mut events = world.games[new].events.iter();
        assert!(!events.any(|(_, it)| matches!(it, Event::Refused(_))), "{}", world.event_log());
    }
    assert_play_on(&mut world, &[0, back[0], back[1]]);
}
