use framelock::Topology;
use framelock_sim::faults::{self, Outcome, Plan};
use framelock_sim::{Link, Match, config, ms, secs};

#[test]
fn a_whole_system_keeps_its_promises_under_random_faults() {
    let plan = Plan { faults: 15, pause: ms(800), seats: 16, topology: Topology::Mesh };
    let mut total = Outcome::default();
    for seed in crate::seeds(200) {
        let run = std::panic::catch_unwind(|| faults::run(seed, plan));
        total += run.unwrap_or_else(|_| {
            panic!("replay it with: cargo xtask soak --first {seed} --seeds 1")
        });
    }
    let seen = [total.joins, total.successions, total.pauses, total.repairs, total.outages];
    assert!(
        crate::seeds(200).end < 200 || !seen.contains(&0),
        "an ability goes untried: {total:?}"
    );
}

#[test]
fn a_system_with_a_hub_keeps_its_promises_under_random_faults() {
    let plan = Plan { faults: 15, pause: ms(800), seats: 32, topology: Topology::Hub };
    let mut total = Outcome::default();
    for seed in crate::seeds(100) {
        let run = std::panic::catch_unwind(|| faults::run(seed, plan));
        total += run.unwrap_or_else(|_| {
            panic!("replay it with: cargo xtask soak --hub --first {seed} --seeds 1")
        });
    }
    let seen = [total.joins, total.pauses, total.repairs, total.skips, total.outages];
    assert!(
        crate::seeds(100).end < 100 || !seen.contains(&0),
        "an ability goes untried: {total:?}"
    );
}

#[test]
fn a_system_whose_hub_the_server_runs_keeps_its_promises_under_random_faults() {
    let plan = Plan { faults: 15, pause: ms(800), seats: 32, topology: Topology::Server };
    let mut total = Outcome::default();
    for seed in crate::seeds(100) {
        let run = std::panic::catch_unwind(|| faults::run(seed, plan));
        total += run.unwrap_or_else(|_| {
            panic!("replay it with: cargo xtask soak --server --first {seed} --seeds 1")
        });
    }
    let seen = [total.joins, total.successions, total.outages, total.quick_plays, total.digests];
    assert!(
        crate::seeds(100).end < 100 || !seen.contains(&0),
        "an ability goes untried: {total:?}"
    );
}

#[test]
fn a_hubs_guest_on_a_bad_line_loses_no_press_and_never_spins() {
    let plan = Plan { faults: 15, pause: ms(20_000), seats: 3, topology: Topology::Hub };
    // In the first the hub is long backlogged, and in the second a guest waits for a snapshot.
    let [backlogged, skipped] = [10_095, 10_511].map(|seed| faults::run(seed, plan));
    assert_eq!((backlogged.skips, skipped.skips > 0), (0, true));
}

#[test]
#[ignore = "it takes a minute; run it with `cargo test --test virtual_time -- --ignored`"]
fn a_match_lasts_24_hours_on_drifting_clocks_and_a_lossy_link() {
    let config = config(2, framelock::DelayMode::Adaptive, framelock::Pacing::Subframe);
    let mut world =
        Match::new(&config).over(Link::one_way_ms(30).with_jitter_ms(5).with_loss(0.01));
    world.games[1].clock_rate = 1.0001;
    world.run_for(secs(24 * 3600));
    assert!(
        world.frames() > 24 * 3600 * 60 - 3000 && world.delays() == [3, 3],
        "{}",
        world.frames()
    );
    world.assert_agreement();
}
