//! Settings that must match, and those that mean nothing in a topology.

use framelock::{Config, DelayMode, ErrorKind, MismatchKind, Quorum, Session, TickRate, Topology};
use framelock_sim::{ms, secs};

use super::helpers::*;
use crate::helpers::run_until_ended;

type Change = fn(&mut Config);

fn refusal(topology: Topology, change: Change) -> String {
    let mut config = hub_config(2);
    config.topology = topology;
    config.allow_rejoin = true;
    config.prediction_frames = 4;
    change(&mut config);
    let error = Session::new(&config).err().expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::Argument);
    error.to_string()
}

#[test]
fn a_setting_that_makes_no_sense_in_the_topology_is_refused_by_name() {
    let cases: [(Topology, &str, Change); 8] = [
        (Topology::Hub, "wait_for_rejoin", |it| it.wait_for_rejoin = true),
        (Topology::Hub, "host_migration", |it| it.host_migration = true),
        (Topology::Hub, "quorum", |it| it.quorum = Quorum::Leader),
        (Topology::Hub, "check_prediction", |it| it.check_prediction = true),
        (Topology::Hub, "player_count", |it| it.player_count = 33),
        (Topology::Hub, "hub_finish_percent", |it| it.hub_finish_percent = 101),
        (Topology::Mesh, "hub_wait_ms", |it| it.hub_wait = ms(1)),
        (Topology::Mesh, "player_count", |it| it.player_count = 17),
    ];
    for (topology, name, change) in cases {
        let text = refusal(topology, change);
        assert!(text.contains(name), "{text}");
    }
}

#[test]
fn a_guest_of_the_other_topology_is_refused_and_told_so() {
    let (hub, mesh) = (Topology::Hub, Topology::Mesh);
    for (hosts, guests) in each([(hub, mesh), (mesh, hub)]) {
        let mut config = hub_config(2);
        config.topology = hosts;
        let mut world = hosted(Hub::Seated, &config);
        let guest = join_with(&mut world, |it| it.topology = guests);
        run_until_ended(&mut world, guest);
        let end = world.games[guest].session.end().unwrap();
        assert_eq!(end.mismatch.unwrap().kind, MismatchKind::Topology);
        assert!(end.to_string().contains("topology"), "{end}");
        assert_eq!(end_reason(&world, 0), None);
    }
}

#[test]
fn a_guest_with_other_settings_is_refused_and_the_hub_waits_for_the_next() {
    let cases: [(MismatchKind, Change); 5] = [
        (MismatchKind::Key, |it| it.key = Some([2; 32])),
        (MismatchKind::GameId, |it| it.game_id = "other".into()),
        (MismatchKind::InputSize, |it| it.input_size = 3),
        (MismatchKind::PlayerCount, |it| it.player_count = 20),
        (MismatchKind::Rules, |it| it.allow_pause = false),
    ];
    let mut config = hub_config(1);
    config.key = Some([1; 32]);
    config.allow_pause = true;
    let mut world = hosted(Hub::Polling, &config);
    for (kind, change) in cases {
        let guest = join_with(&mut world, change);
        run_until_ended(&mut world, guest);
        assert_eq!(world.games[guest].session.end().unwrap().mismatch.unwrap().kind, kind);
    }
    let guest = join(&mut world);
    world.run_for(secs(2));
    assert!(world.games[guest].frames() > 30);
}

#[test]
fn a_guest_that_follows_the_host_takes_its_seat_count_and_tick_rate() {
    for hub in each_hub() {
        let mut config = hub_config(20);
        config.tick_rate = TickRate { numerator: 30, denominator: 1 };
        let mut world = hosted(hub, &config);
        let guest = join_with(&mut world, |it| {
            *it = hub_config(2);
            it.delay_mode = DelayMode::Variable;
            it.follow_host = true;
        });
        world.run_for(secs(1));
        world.games[0].session.allow_empty_seats().unwrap();
        let mut world = world.started();
        world.run_for(secs(2));
        let stats = world.games[guest].session.stats();
        assert_eq!((stats.player_count, stats.tick_rate), (20, config.tick_rate));
        assert!((59..=63).contains(&stats.frames));
        world.assert_agreement();
    }
}
