use framelock::{Denial, EndReason, ErrorKind, Event, MAX_TICKET_SIZE, MismatchKind, State};
use framelock_sim::{Match, ms, secs};

use crate::helpers::{
    assert_play_on, count, frozen, rejoinable, run_until_ended, under_way, wait_until_seated,
};
use crate::hosted;

/// Why a game that comes with this ticket is refused. Nobody may lose any time to it.
#[track_caller]
fn refusal(world: &mut Match, ticket: &[u8], players: &[usize]) -> Denial {
    let new = world.add_restarted_game(players[0]);
    let before = frozen(world, players[0]);
    world.games[new].session.rejoin_external(players[1] as u64, ticket).unwrap();
    let (reason, why) = run_until_ended(world, new);
    assert_play_on(world, players);
    assert_eq!((reason, frozen(world, players[0])), (EndReason::Refused, before));
    why.unwrap()
}

#[test]
fn there_is_a_ticket_once_a_match_is_on_and_only_where_the_game_and_the_host_allow_it() {
    let world = rejoinable(2, |_| {});
    assert!(world.games.iter().all(|it| count(it, |event| *event == Event::NewTicket) == 1));
    assert!(world.games[1].ticket.as_ref().unwrap().len() <= MAX_TICKET_SIZE);
    let plain = under_way(2, |_| {});
    assert_eq!(plain.games[1].session.ticket().unwrap_err().kind(), ErrorKind::State);

    let mut world =
        Match::seeded(1, &[plain.games[0].config.clone(), world.games[1].config.clone()]).started();
    world.run_for(secs(1));
    assert_eq!(world.games[1].session.ticket().unwrap(), None);
}

#[test]
fn a_guest_that_has_not_asked_for_the_hosts_rule_is_told_which() {
    let mut config = rejoinable(2, |_| {}).games[0].config.clone();
    let mut world = hosted(&config, 1);
    config.allow_rejoin = false;
    world.add_game(&config, &[]).session.join_external(0, 1).unwrap();
    run_until_ended(&mut world, 1);
    let end = world.games[1].session.end().unwrap();
    assert_eq!(end.mismatch.unwrap().kind, MismatchKind::Rules);
    assert!(end.to_string().contains("the host has set allow_rejoin"), "{end}");
}

#[test]
fn a_damaged_ticket_or_another_games_is_an_error_that_leaves_the_session_usable() {
    let mut world = rejoinable(2, |_| {});
    let ticket = world.games[1].ticket.clone().unwrap();
    let other_game =
        rejoinable(2, |it| it.game_id = "other".into()).games[1].ticket.clone().unwrap();
    let mut flipped = ticket.clone();
    flipped[20] ^= 1;
    world.games[1].crashed = true;
    let new = world.add_restarted_game(1);
    let session = &world.games[new].session;
    for bad in [&flipped[..], &ticket[..30], &[], &other_game] {
        assert_eq!(session.rejoin_external(0, bad).unwrap_err().kind(), ErrorKind::Argument);
        assert_eq!(session.state(), State::Created);
    }
    session.rejoin_external(0, &ticket).unwrap();
    wait_until_seated(&mut world, new);
}

#[test]
fn a_ticket_of_other_players_is_foreign() {
    let mut world = rejoinable(3, |_| {});
    let mut others = Match::seeded(2, &vec![world.games[0].config.clone(); 3]).started();
    others.run_for(ms(100));
    let ticket = others.games[2].ticket.clone().unwrap();
    assert_eq!(refusal(&mut world, &ticket, &[0, 1, 2]), Denial::ForeignTicket);
}

#[test]
fn a_ticket_is_stale_once_its_match_is_over() {
    let mut world = rejoinable(3, |_| {});
    world.games[2].crashed = true;
    world.run_for(secs(11));
    world.games[0].session.finish_match(world.games[0].frames() as u32).unwrap();
    world.run_for(secs(3));
    let ticket = world.games[2].ticket.clone().unwrap();
    assert_eq!(refusal(&mut world, &ticket, &[0, 1]), Denial::StaleTicket);
}

#[test]
fn a_guest_that_crashes_between_matches_has_its_seat_back_at_once() {
    for players in [2, 3] {
        let mut world = rejoinable(players, |_| {});
        world.games[0].session.set_ready(false);
        world.games[0].session.finish_match(world.games[0].frames() as u32).unwrap();
        world.run_for(secs(1));
        world.games[1].crashed = true;
        let new = world.rejoin(1, 0);
        world.run_for(secs(1));
        world.games[0].session.set_ready(true);
        assert!(wait_until_seated(&mut world, new) < secs(2));
        assert_play_on(&mut world, &Vec::from_iter((0..=new).filter(|it| *it != 1)));
    }
}

#[test]
fn a_ticket_holds_until_its_successor_is_fetched_and_is_then_of_no_use_to_a_thief() {
    let mut world = rejoinable(3, |_| {});
    let stolen = world.games[2].ticket.clone().unwrap();
    let mut latest = 2;
    for saves_tickets in [false, false, true] {
        world.games[latest].crashed = true;
        latest = world.rejoin(latest, 0);
        world.games[latest].saves_tickets = saves_tickets;
        wait_until_seated(&mut world, latest);
        world.run_for(secs(1));
    }
    assert_eq!(refusal(&mut world, &stolen, &[0, 1, latest]), Denial::SupersededTicket);
}

#[test]
fn a_kicked_player_stays_out_even_if_it_had_dropped_first_or_the_leader_has_changed() {
    for has_dropped in [false, true] {
        let mut world = rejoinable(4, |_| {});
        world.games[3].crashed = has_dropped;
        world.run_for(secs(11));
        world.games[0].session.kick(3).unwrap();
        world.run_for(secs(1));
        let ticket = world.games[3].ticket.clone().unwrap();
        assert_eq!(refusal(&mut world, &ticket, &[1, 0, 2]), Denial::Kicked);
        world.games[0].session.leave();
        world.run_for(secs(1));
        assert_eq!(refusal(&mut world, &ticket, &[1, 2]), Denial::Kicked);
    }
}

#[test]
fn a_ticket_that_nobody_answers_is_blamed_and_not_an_address() {
    let mut world = rejoinable(2, |_| {});
    for game in &mut world.games {
        game.crashed = true;
    }
    let rejoiner = world.rejoin(1, 0);
    assert_eq!(run_until_ended(&mut world, rejoiner), (EndReason::NoAnswer, None));
    assert!(world.games[rejoiner].session.end().unwrap().to_string().contains("delete the ticket"));
}
