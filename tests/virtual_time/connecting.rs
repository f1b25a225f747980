use framelock::{Config, DelayMode, EndReason, Event, MismatchKind, Pacing, State, TickRate};
use framelock_sim::{Link, Match, Sent, ms, secs};

use crate::{ending, variable};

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

#[test]
fn another_protocol_version_is_refused_with_no_more_bytes_than_it_sent() {
    let mut world = Match::new(&variable(Pacing::Game)).over(Link::dead());
    world.network.tap = Some(Vec::new());
    world.run_for(ms(1));
    let mut hello = world.network.tap.replace(Vec::new()).unwrap().pop().unwrap();
    hello.bytes[5] = 99;
    for size in [20, 24] {
        world.deliver(&Sent { bytes: hello.bytes[..size].to_vec(), ..hello.clone() });
    }
    let answers = world.network.tap.take().unwrap();
    assert_eq!(answers.iter().map(|sent| sent.bytes.len()).collect::<Vec<_>>(), [24]);
    world.deliver(&answers[0]);
    world.run_for(ms(20));
    let refused = world.games[hello.to].events[0].1.to_string();
    assert!(refused.contains("protocol version 99 but this session uses 1"), "{refused}");
    let end = world.games[hello.from].session.end().unwrap();
    assert_eq!(end.mismatch.unwrap().kind, MismatchKind::ProtocolVersion);
}

#[test]
fn peers_play_with_a_key_and_with_tick_rates_that_are_equal_as_fractions() {
    let mut configs = [variable(Pacing::Game), variable(Pacing::Game)];
    let key = framelock::generate_key().unwrap();
    configs.iter_mut().for_each(|config| config.key = Some(key));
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
    earlier.network.tap = Some(Vec::new());
    earlier.run_for(secs(2));
    earlier.games[0].session.leave();
    earlier.run_for(secs(1));
    let recorded = earlier.network.tap.take().unwrap();

    let play = |stale: &[Sent]| {
        let mut world = Match::new(&config).over(Link::one_way_ms(20));
        for _ in 0..8 {
            stale.iter().for_each(|sent| world.deliver(sent));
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
    world.network.tap = Some(Vec::new());
    world.run_for(ms(1));
    let hellos = world.network.tap.replace(Vec::new()).unwrap();
    world.deliver(hellos.iter().find(|hello| hello.from == 0).unwrap());
    let welcome = world.network.tap.take().unwrap().pop().unwrap().bytes;

    let (caller, stranger, mut drawn) = (&world.games[0].session, 99, 0);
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
