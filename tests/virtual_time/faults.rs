#[test]
fn a_whole_system_keeps_its_promises_under_random_faults() {
    for seed in crate::seeds(200) {
        let run = std::panic::catch_unwind(|| framelock_sim::faults::run(seed, 15));
        assert!(
            run.is_ok(),
            "replay it with: cargo xtask soak --first {seed} --seeds 1 --faults 15"
        );
    }
}
