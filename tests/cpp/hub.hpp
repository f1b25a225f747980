// A match that has a hub, through the wrapper.
#ifndef FRAMELOCK_TESTS_HUB_HPP
#define FRAMELOCK_TESTS_HUB_HPP

#include "table.hpp"

namespace hub {

using framelock::Result;

inline void the_others_play_on_while_a_guest_hangs() {
    auto config = Game::config();
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    Table table;
    Game &host = table.add(config), &guest = table.add(config), &hanging = table.add(config);
    EXPECT(host.session.add_local_player(0) == Result::Ok);
    for (std::uint32_t seat = 1; seat < Game::seats; seat++) EXPECT(host.session.add_open_seat(seat) == Result::Ok);
    EXPECT(host.session.connect() == Result::Ok);
    EXPECT(guest.session.join_external(0, 2) == Result::Ok && hanging.session.join_external(0) == Result::Ok);
    table.run(200);
    const std::size_t before = guest.states.size();
    const std::uint32_t seat = hanging.session.local_player();
    hanging.crashed = true;
    table.run(60);
    EXPECT(before > 0 && guest.states.size() == before + 60);
    EXPECT(guest.states.at(before + 50) == host.states.at(before + 50));

    std::uint32_t age = 0;
    EXPECT(guest.session.input_age(static_cast<std::uint32_t>(before + 59), seat, age) == Result::Ok && age >= 50);
    EXPECT(guest.session.player_stats(seat).value_or(framelock::PlayerStats{}).stand_in_frames >= age);
    host.crashed = true;
    table.run(660);
    EXPECT(guest.end_reason() == FRAMELOCK_END_HUB_LOST);
}

inline void run() { the_others_play_on_while_a_guest_hangs(); }

} // namespace hub

#endif
