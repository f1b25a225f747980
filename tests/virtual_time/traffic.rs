use framelock::{FakeLink, Pacing};
use framelock_sim::{Link, Match, ms, secs};

use crate::{fixed, variable};

/// Datagrams and bytes that game 0 sends per second, with IP and UDP headers.
fn rates(world: &mut Match) -> (u64, u64) {
    let before = world.games[0].session.stats();
    world.run_for(secs(10));
    let after = world.games[0].session.stats();
    let datagrams = after.datagrams_sent - before.datagrams_sent;
    ((datagrams + 5) / 10, (after.bytes_sent - before.bytes_sent + 28 * datagrams) / 10)
}

#[test]
fn input_is_repeated_only_while_the_link_loses() {
    let mut world = Match::new(&fixed(3, Pacing::Tick)).over(Link::one_way_ms(30)).started();
    let (datagrams, bytes) = rates(&mut world);
    assert!(datagrams == 60 && bytes < 4200, "{datagrams} datagrams, {bytes} bytes");

    world.network.set_one_way(0, 1, Link::one_way_ms(30).with_loss(0.1));
    world.run_for(secs(2));
    let (datagrams, bytes) = rates(&mut world);
    assert!((178..=181).contains(&datagrams) && bytes < 13_000, "{datagrams}, {bytes}");

    world.network.set_all(Link::one_way_ms(30));
    world.run_for(secs(31));
    assert_eq!(rates(&mut world).0, 60);
}

#[test]
fn five_percent_loss_costs_no_extra_frame_of_delay() {
    let mut world = Match::new(&fixed(3, Pacing::Tick)).over(Link::one_way_ms(40).with_loss(0.05));
    world.run_for(secs(120));
    let lag_stats = &world.games[0].lag_stats;
    assert!(lag_stats.frozen_percent() < 0.05 && lag_stats.lag_ms() < 59.5, "{lag_stats:?}");
}

#[test]
fn sending_backs_off_in_a_long_outage() {
    let mut config = fixed(8, Pacing::Tick);
    config.disconnect_timeout = None;
    let mut world = Match::new(&config).over(Link::one_way_ms(100).with_loss(0.1)).started();
    world.network.set_all(Link::dead());
    world.run_for(secs(2));
    assert!(rates(&mut world).0 <= 11);
}

#[test]
fn the_stats_show_a_fake_link_as_it_was_configured() {
    let mut config = variable(Pacing::Tick);
    config.fake_link = FakeLink::new(ms(40), ms(10), 10.0);
    let mut world = Match::new(&config);
    world.run_for(secs(20));
    let stats = world.games[0].session.stats();
    assert!(stats.round_trip.abs_diff(ms(91)) < ms(4), "{stats:?}");
    assert!((ms(1)..ms(6)).contains(&stats.jitter) && (7.0..14.0).contains(&stats.loss_percent));
    assert_eq!((stats.delay_frames, stats.delay.as_micros()), (4, 66_666));
    assert!(stats.bytes_received > 20 * stats.datagrams_received);
}
