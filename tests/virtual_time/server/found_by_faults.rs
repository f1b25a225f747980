//! What the fault simulator has found.

use framelock_sim::secs;

use super::helpers::*;

#[test]
fn one_who_follows_its_host_may_ask_for_more_seats_than_its_own_config_has() {
    for topology in TOPOLOGIES {
        let (mut world, mut config) = public_world(topology, 3);
        let code = open(&mut world, &config);
        config.follow_host = true;
        config.player_count = 1;
        let guest = add_player(&mut world, &config);
        world.games[guest].session.join_room(&code, 2).unwrap();
        world.run_for(secs(3));
        assert_play_together(&mut world, &[0, guest]);
    }
}
