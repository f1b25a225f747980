use super::*;
use crate::common::ids::peer;

const OLD: Route = Route::External(1);
const NEW: Route = Route::External(2);

fn at(ms: i64) -> Time {
    Time(ms * 1000)
}

fn on(route: Route) -> Paths {
    Paths::new(at(0), Some(route), PathRole::Controlling, Entropy::new([1; 32]))
}

fn in_use(paths: &Paths) -> Option<Route> {
    paths.current().map(Path::route)
}

/// Lets `ms` pass, with a peer that answers probes at these routes and sends by the first of them.
/// Returns where the probes went.
fn run(paths: &mut Paths, ms: std::ops::Range<i64>, answering: &[Route]) -> Vec<Route> {
    let mut probed = Vec::new();
    for now in ms.step_by(10).map(at) {
        for route in answering.iter().take(1) {
            paths.handle_received(now, route, 30, true);
        }
        while let Some((route, probe)) = paths.poll_probe(now, true) {
            probed.push(route);
            if answering.contains(&route) {
                paths.handle_probe(
                    now,
                    &route,
                    Probe { challenge: None, echo: probe.challenge, padding: 0 },
                );
            }
        }
    }
    probed
}

#[test]
fn a_lone_path_is_never_probed() {
    assert_eq!(run(&mut on(OLD), 0..2000, &[]), []);
}

#[test]
fn an_address_that_never_answers_gets_no_more_than_it_sent_and_is_not_used() {
    let mut paths = on(OLD);
    paths.handle_received(at(1), &NEW, 80, true);
    assert_eq!(run(&mut paths, 10..5000, &[OLD]), [NEW; 2]);
    assert_eq!(in_use(&paths), Some(OLD));
}

#[test]
fn a_peer_that_has_moved_is_followed_as_soon_as_it_answers_there() {
    let mut paths = on(OLD);
    run(&mut paths, 0..100, &[OLD]);
    run(&mut paths, 100..120, &[NEW]);
    assert_eq!(in_use(&paths), Some(NEW));
}

#[test]
fn an_echo_of_another_secret_proves_nothing() {
    let mut paths = on(OLD);
    paths.handle_received(at(1), &NEW, 80, false);
    let (_, probe) = paths.poll_probe(at(1), true).unwrap();
    let echo = probe
        .challenge
        .map(|it| crate::format::wire::payload::Challenge { secret: !it.secret, ..it });
    paths.handle_probe(at(2), &NEW, Probe { challenge: None, echo, padding: 0 });
    run(&mut paths, 10..1000, &[]);
    assert_eq!(in_use(&paths), Some(OLD));
}

#[test]
fn a_named_address_gets_a_bounded_number_of_probes() {
    let forwarded = Route::Forwarded(peer(2));
    let mut paths = on(forwarded);
    paths.name(at(0), NEW);
    assert_eq!(run(&mut paths, 0..1_000_000, &[forwarded]), [NEW; 100]);
}

#[test]
fn the_host_forwards_only_while_no_direct_path_works() {
    let forwarded = Route::Forwarded(peer(2));
    let mut paths = on(forwarded);
    paths.name(at(0), NEW);
    run(&mut paths, 0..20, &[forwarded, NEW]);
    assert_eq!(in_use(&paths), Some(NEW));
    assert_eq!(run(&mut paths, 20..1000, &[NEW, forwarded]), []);
    run(&mut paths, 1000..1400, &[forwarded]);
    assert_eq!(in_use(&paths), Some(forwarded));
    run(&mut paths, 1400..1600, &[forwarded, NEW]);
    assert_eq!(in_use(&paths), Some(NEW));
}

#[test]
fn closing_the_path_in_use_falls_back_on_the_host_and_then_on_nothing() {
    let forwarded = Route::Forwarded(peer(2));
    let mut paths = on(forwarded);
    paths.name(at(0), NEW);
    run(&mut paths, 0..9000, &[NEW]);
    assert!(!paths.close(at(9000), |route| *route == NEW));
    assert_eq!(in_use(&paths), Some(forwarded));
    assert!(paths.close(at(9000), Route::is_forwarded));
}

#[test]
fn many_addresses_displace_neither_the_path_in_use_nor_the_hosts() {
    let forwarded = Route::Forwarded(peer(2));
    let mut paths = on(forwarded);
    paths.name(at(0), NEW);
    run(&mut paths, 0..100, &[NEW]);
    for route in 10..50 {
        paths.handle_received(at(100), &Route::External(route), 30, false);
    }
    assert!(in_use(&paths) == Some(NEW) && paths.find(&forwarded).is_some());
    assert!(paths.handle_received(at(100), &Route::Forwarded(peer(3)), 30, false).is_none());
}

#[test]
fn when_the_path_in_use_fails_a_measured_spare_comes_before_an_unmeasured_one() {
    let unmeasured = Route::External(3);
    for is_closed in [true, false] {
        let mut paths = on(OLD);
        paths.name_all(at(0), [unmeasured, NEW].into_iter());
        run(&mut paths, 0..600, &[OLD, NEW]);
        if is_closed {
            paths.handle_received(at(600), &unmeasured, 30, true);
            paths.close(at(600), |route| *route == OLD);
        } else {
            for spare in [unmeasured, NEW] {
                paths.handle_received(at(1500), &spare, 30, true);
            }
            paths.poll_probe(at(1500), false);
        }
        assert_eq!(in_use(&paths), Some(NEW));
    }
}
