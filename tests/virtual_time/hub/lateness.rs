//! A guest that is late costs the others nothing.

use framelock_sim::{Link, secs};

use super::under_way;

#[test]
fn each_guest_has_the_delay_of_its_own_round_trip() {
    for hub_has_seat in [false, true] {
        let mut world = under_way(4, hub_has_seat, |_| {});
        world.network.set_between(0, 3, Link::one_way_ms(80));
        world.run_for(secs(20));
        assert_eq!(world.delays()[1..4], [4, 4, 10]);
        assert_eq!([0, 1, 2].map(|game| world.games[game].stalled_ticks), [0; 3]);
        world.assert_agreement();
    }
}
