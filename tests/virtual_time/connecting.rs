use framelock::{
    Config, DelayMode, Denial, EndReason, Event, MismatchKind, Pacing, State, TickRate,
};
use framelock_sim::{Datagram, Link, Match, config, ms, secs};

use crate::{ending, hosted, join, variable};

#[test]
fn peers_that_differ_are_refused_and_both_are_told_in_what() {
    type Change = fn(&mut Config);
    let cases: [(Change, MismatchKind, &str); 6] = [
        (|c| c.input_size = 4, MismatchKind::InputSize, "input_size 4 but this session uses 2"),
        (
            |c| c.tick_rate = TickRate::hz(30),
            MismatchKind::TickRate,
            "30/1 but this session uses 60/1",
        ),
        (
            |c| c.delay_mode = DelayMode::Fixed,
            MismatchKind::DelayMode,
            "Fixed but this session uses Variable",
        ),
        (|c| c.game_id = "other".into(), MismatchKind::GameId, "game ids differ"),
        (|c| c.key = Some([1; 32]), MismatchKind::Key, "keys differ"),
        (|c| c.player_count = 3, MismatchKind::PlayerCount, "player_count 3"),
    ];
    for (change, kind, text) in cases {
        let mut configs = [variable(Pacing::Game), variable(Pacing::Game)];
        change(&mut configs[1]);
        let mut world = Match::empty(1).over(Link::one_way_ms(20));
        for (index, config) in (0..).zip(&configs) {
            let seats: Vec<_> =
                (0..config.player_count).filter(|seat| *seat != 1 - index).collect();
            let session = &world.add_game(config, &seats).session;
            session.add_external_player(1 - index, (1 - index).into()).unwrap();
            session.connect().unwrap();
        }
        world.run_for(secs(1));
        for game in &world.games {
            let end = game.session.end().unwrap();
            assert_eq!((end.reason, end.mismatch.unwrap().kind), (EndReason::Refused, kind));
        }
        let message = world.games[0].session.end().unwrap().to_string();
        assert!(message.contains(text), "{message}");
    }
}

#[test]
fn two_peers_that_claim_one_seat_are_refused() {
    let mut world = Match::empty(1);
    for other in [1, 0] {
        let session = &world.add_game(&variable(Pacing::Game), &[0]).session;
        session.add_external_player(1, other).unwrap();
        session.connect().unwrap();
    }
    world.run_for(secs(1));
    let kind = |game: &framelock_sim::Game| game.session.end().unwrap().mismatch.unwrap().kind;
    assert!(world.games.iter().all(|game| kind(game) == MismatchKind::Seats));
}

/// A handshake datagram of the given protocol version, in the layout that never changes.
fn of_version(version: u8, kind: u8, token: &[u8], rest: &[u8]) -> Vec<u8> {
    [&[kind][..], b"FLCK", &[version, 0], token, rest].concat()
}

#[test]
fn a_caller_of_protocol_1_is_refused_with_no_more_bytes_than_it_sent() {
    let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
    world.run_for(ms(1));
    world.network.capture = Some(Vec::new());
    for size in [5, 9, 110] {
        world.deliver(&Datagram::new(1, 0, of_version(1, 1, &[7; 8], &vec![0; size])));
    }
    let refusal = of_version(3, 3, &[7; 8], &[1, 3, 0, 0, 0, 0, 0, 0, 0]);
    assert!(world.network.capture.take().unwrap().iter().map(|sent| &sent.bytes).eq([&refusal; 2]));
    world.run_for(ms(20));
    let [(_, refused)] = world.games[0].events[..] else { panic!("{:?}", world.games[0].events) };
    assert!(
        refused.to_string().contains("protocol version 1 but this session uses 3"),
        "{refused}"
    );
}

/// Answers each of game 1's hellos with a plain refusal, up to `count` of them, for two seconds.
fn refuse_in_the_clear(world: &mut Match, version: u8, reason: u8, mut count: usize) {
    for _ in 0..200 {
        world.network.capture = Some(Vec::new());
        world.run_for(ms(10));
        for hello in world
            .network
            .capture
            .take()
            .unwrap()
            .iter()
            .filter(|it| it.from == 1 && it.bytes[0] == 1)
        {
            let bytes = of_version(
                version,
                3,
                &hello.bytes[7..15],
                &[reason, version, 0, 0, 0, 0, 0, 0, 0],
            );
            if let Some(left) = count.checked_sub(1) {
                count = left;
                for _ in 0..5 {
                    world.deliver(&Datagram::new(0, 1, bytes.clone()));
                }
            }
        }
    }
}

#[test]
fn a_caller_ends_with_the_reason_when_a_host_of_protocol_1_refuses_it() {
    let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
    refuse_in_the_clear(&mut world, 1, 1, usize::MAX);
    let end = world.games[1].session.end().unwrap();
    assert!(end.to_string().contains("protocol version 1 but this session uses 3"), "{end}");
}

#[test]
fn forged_refusals_end_no_call_that_is_answered() {
    for reason in 1..=9 {
        let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
        refuse_in_the_clear(&mut world, 2, reason, 2);
        world.over(Link::one_way_ms(30)).started();
        let mut world = Match::new(&variable(Pacing::Game)).over(Link::one_way_ms(200));
        refuse_in_the_clear(&mut world, 1, reason, usize::MAX);
        world.started();
    }
}

#[test]
fn a_damaged_copy_of_the_hello_that_lands_first_does_no_harm() {
    let hello_size = 143;
    for damage in 0..2 * hello_size {
        let mut world = hosted(&variable(Pacing::Game), 1);
        world.network.capture = Some(Vec::new());
        join(&mut world, 0);
        world.run_for(ms(29));
        let mut copy = world.network.capture.take().unwrap().remove(0);
        assert_eq!(copy.bytes.len(), hello_size);
        match copy.bytes.get_mut(damage) {
            Some(byte) => *byte ^= 1 << (damage % 8),
            None => copy.bytes.truncate(damage - hello_size),
        }
        world.deliver(&copy);
        let world = world.started();
        let blames_the_key = |(_, it): &(_, Event)| matches!(it, Event::Refused(why) if why.kind == MismatchKind::Key);
        assert!(!world.games[0].events.iter().any(blames_the_key));
    }
}

#[test]
fn both_may_dial_amid_damaged_copies_and_an_earlier_sessions_handshakes() {
    let mut other_key = variable(Pacing::Game);
    other_key.key = Some([4; 32]);
    let mut stale = Vec::new();
    for configs in
        [[variable(Pacing::Game), variable(Pacing::Game)], [variable(Pacing::Game), other_key]]
    {
        let mut earlier = Match::seeded(1, &configs).over(Link::one_way_ms(30));
        earlier.network.capture = Some(Vec::new());
        earlier.run_for(ms(250));
        stale.extend(
            earlier.network.capture.take().unwrap().into_iter().filter(|sent| sent.bytes[0] < 128),
        );
    }
    for seed in crate::seeds(60) {
        let link = Link { duplication: 0.5, corruption: 0.4, ..Link::one_way_ms(30 + seed * 5) };
        let mut world =
            Match::seeded(seed, &[variable(Pacing::Game), variable(Pacing::Tick)]).over(link);
        for _ in 0..10 {
            for sent in &stale {
                world.deliver(sent);
            }
            world.run_for(ms(150));
        }
        world.started().assert_agreement();
    }
}

#[test]
fn a_host_waits_on_when_one_of_the_guests_that_it_dials_has_other_settings() {
    type Change = fn(&mut Config);
    let cases: [(Change, _); 2] = [
        (|it| it.input_size = 4, MismatchKind::InputSize),
        (|it| it.key = Some([1; 32]), MismatchKind::Key),
    ];
    for (change, kind) in cases {
        let right = config(3, DelayMode::Variable, Pacing::Tick);
        let mut configs = [right.clone(), right.clone(), right.clone()];
        change(&mut configs[2]);
        let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(30));
        world.run_for(secs(30));
        assert_eq!(world.games[2].session.end().unwrap().mismatch.unwrap().kind, kind);
        assert_eq!(world.games[0].session.state(), State::Connecting);
        assert!(
            world.games[0]
                .events
                .iter()
                .any(|it| matches!(it.1, Event::Refused(why) if why.kind == kind))
        );

        world.games[2].crashed = true;
        world.games[2].route = 9;
        let fixed_guest = world.add_game(&right, &[2]);
        fixed_guest.route = 2;
        for seat in 0..2 {
            fixed_guest.session.add_external_player(seat, seat.into()).unwrap();
        }
        fixed_guest.session.connect().unwrap();
        world.run_for(secs(3));
        assert!([0, 1, 3].iter().all(|game| world.games[*game].frames() > 60));
    }
}

#[test]
fn a_refused_caller_can_tell_why_there_is_no_room_and_the_host_hears_of_it() {
    let mut world = hosted(&variable(Pacing::Tick), 1);
    world.games[0].session.set_ready(false);
    join(&mut world, 1);
    let call = |world: &mut Match, watch: bool| {
        world.run_for(secs(2));
        let caller = &world.add_game(&variable(Pacing::Tick), &[]).session;
        if watch { caller.spectate_external(0) } else { caller.join_external(0, 1) }.unwrap();
        world.run_for(ms(100));
        let why = world.games.last().unwrap().session.end().unwrap().mismatch.unwrap();
        assert_eq!(why.kind, MismatchKind::Full);
        (why.denial.unwrap(), world.games[0].saw(Event::Refused(why)))
    };
    assert_eq!(call(&mut world, false), (Denial::Taken, true));
    world.games[0].session.set_ready(true);
    assert_eq!(call(&mut world, false), (Denial::UnderWay, true));
    assert_eq!(call(&mut world, true), (Denial::NoSpectators, true));
    world.games[0].session.leave();
    assert_eq!(call(&mut world, false), (Denial::Ended, false));
}

#[test]
fn a_crowd_of_refused_callers_raises_few_events() {
    let mut world = Match::new(&variable(Pacing::Tick)).started();
    for _ in 0..40 {
        join(&mut world, 0);
    }
    world.run_for(secs(2));
    let refusals = world.games[0].events.iter().filter(|it| matches!(it.1, Event::Refused(_)));
    assert_eq!(refusals.count(), 4);
    assert!(world.games[2..].iter().all(|game| ending(game) == Some((EndReason::Refused, 0))));
}

#[test]
fn peers_play_with_a_key_and_with_tick_rates_that_are_equal_as_fractions() {
    let mut configs = [variable(Pacing::Game), variable(Pacing::Game)];
    let key = framelock::generate_key().unwrap();
    for config in &mut configs {
        config.key = Some(key);
    }
    configs[1].tick_rate = TickRate { numerator: 120, denominator: 2 };
    let world = Match::seeded(1, &configs).started();
    assert!(
        world.games[0].saw(Event::PeerConnected(1)) && world.games[1].saw(Event::PeerConnected(0))
    );
}

#[test]
fn a_peer_that_never_answers_is_named_after_ten_seconds() {
    let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
    world.run_for(ms(9950));
    assert_eq!(world.games[1].session.state(), State::Connecting);
    world.run_for(ms(100));
    assert_eq!(ending(&world.games[1]), Some((EndReason::NoAnswer, 0)));
}

#[test]
fn the_handshake_survives_heavy_loss_and_a_slow_link() {
    for seed in 0..30 {
        let link = Link { duplication: 0.2, reorders: true, ..Link::one_way_ms(seed * 20) };
        let world = Match::seeded(seed, &[variable(Pacing::Game), variable(Pacing::Tick)]);
        world.over(link.with_loss(0.5).with_jitter_ms(50)).started().assert_agreement();
    }
}

#[test]
fn a_player_may_come_back_from_another_address() {
    let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(30)).started();
    world.games[1].route = 77;
    world.run_for(secs(3));
    assert!(world.frames() > 170);
    world.assert_agreement();
}

#[test]
fn datagrams_of_an_earlier_match_have_no_effect() {
    let mut config = variable(Pacing::Tick);
    config.key = Some([5; 32]);
    let mut earlier = Match::new(&config).over(Link::one_way_ms(20));
    earlier.network.capture = Some(Vec::new());
    earlier.run_for(secs(2));
    earlier.games[0].session.leave();
    earlier.run_for(secs(1));
    let recorded = earlier.network.capture.take().unwrap();

    let play = |stale: &[Datagram]| {
        let mut world = Match::new(&config).over(Link::one_way_ms(20));
        for _ in 0..8 {
            for sent in stale {
                world.deliver(sent);
            }
            world.run_for(ms(500));
        }
        world.assert_agreement();
        assert_eq!(world.stalled_ticks(), 0);
        let events: Vec<_> = world.games[1].events.iter().map(|(_, event)| *event).collect();
        (world.frames() > 170, world.delays(), events)
    };
    assert_eq!(play(&recorded), play(&[]));
}

#[test]
fn a_welcome_sent_on_from_elsewhere_draws_no_more_bytes_than_it_holds() {
    let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
    world.network.capture = Some(Vec::new());
    world.run_for(ms(1));
    let hellos = world.network.capture.replace(Vec::new()).unwrap();
    world.deliver(hellos.iter().find(|hello| hello.from == 0).unwrap());
    let welcome = world.network.capture.take().unwrap().pop().unwrap().bytes;

    let caller = &world.games[0].session;
    let stranger = 99;
    let mut drawn = 0;
    caller.deliver_datagram(stranger, &welcome).unwrap();
    let mut buffer = [0; framelock::MAX_DATAGRAM_SIZE];
    for turn in 0..200 {
        world.games[0].set_clock(ms(1 + 10 * turn));
        while let Some(sent) = caller.take_datagram(&mut buffer).unwrap() {
            drawn += if sent.route == stranger { sent.size } else { 0 };
        }
    }
    assert!((1..=welcome.len()).contains(&drawn), "{drawn}");
}

/// Delivers copies of two datagrams from `from` to `to`, one stale and one fresh, from an unused
/// route. Returns their total size, and the bytes sent to that route in the next ten seconds.
fn divert(world: &mut Match, from: usize, to: usize) -> (usize, usize) {
    let config = world.games[0].config.clone();
    world.add_game(&config, &[]).crashed = true;
    let nobody = world.games.len() - 1;
    let next = |world: &mut Match| {
        world.network.capture = Some(Vec::new());
        let is_it = |sent: &&Datagram| (sent.from, sent.to) == (from, to);
        assert!(world.run_until(secs(1), |it| {
            it.network.capture.iter().flatten().any(|sent| is_it(&sent))
        }));
        Datagram {
            from: nobody,
            ..world.network.capture.iter().flatten().find(is_it).unwrap().clone()
        }
    };
    let old = next(world);
    world.run_for(ms(200));
    let fresh = next(world);
    for sent in [&old, &fresh] {
        world.deliver(sent);
    }
    world.run_for(secs(10));
    let drawn = world.network.capture.iter().flatten().filter(|sent| sent.to == nobody);
    (old.bytes.len() + fresh.bytes.len(), drawn.map(|sent| sent.bytes.len()).sum())
}

#[test]
fn a_new_address_that_never_answers_gets_no_more_than_it_sent_and_play_stays_on_the_old() {
    for (from, to) in [(3, 0), (0, 3), (1, 2), (1, 0), (0, 1)] {
        let mut world = crate::running_match(3, |config| config.max_spectators = 1);
        let config = world.games[0].config.clone();
        world.add_game(&config, &[]).session.spectate_external(0).unwrap();
        world.run_for(secs(2));
        let (sent, drawn) = divert(&mut world, from, to);
        assert!(drawn <= sent, "{drawn} bytes for {sent}, from {from} to {to}");
        assert!(world.games[..3].iter().all(|game| game.stalled_ticks == 0));
        assert!(world.games[3].frames() + 45 > world.games[0].frames());
        assert!(!world.games[1].session.player_stats(2).unwrap().forwarded);
    }
}

#[test]
fn a_host_waits_on_when_a_guest_that_it_refused_is_gone_before_it_answers() {
    let mut configs = [(); 3].map(|()| config(3, DelayMode::Variable, Pacing::Tick));
    configs[2].input_size = 4;
    let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(30));
    world.run_for(ms(10));
    world.games[2].crashed = true;
    world.run_for(secs(20));
    world.games[0].session.close_route(2).unwrap();
    assert!(world.games[..2].iter().all(|game| ending(game).is_none()));
}
