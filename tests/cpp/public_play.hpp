// Listed rooms, quick play and logins, against `framelock serve` on loopback.
#ifndef FRAMELOCK_TESTS_PUBLIC_PLAY_HPP
#define FRAMELOCK_TESTS_PUBLIC_PLAY_HPP

#include "meeting.hpp"

namespace public_play {

using framelock::Result;
using meeting::eventually;

inline framelock::Config on(const char *server, const char *game_id) {
    framelock::Config config = meeting::on_loopback();
    config.server_address = server;
    config.game_id = game_id;
    config.topology = FRAMELOCK_TOPOLOGY_SERVER;
    config.player_count = Game::seats;
    config.tick_rate_numerator = 120;
    config.delay_mode = FRAMELOCK_DELAY_FIXED;
    return config;
}

inline void a_listed_room_is_found_and_joined_by_its_code(const char *server) {
    Game opener, guest;
    framelock::Config config = on(server, "listed");
    EXPECT(guest.session.create(config) == Result::Ok);
    config.list_room = 1;
    meeting::seat_a_host(opener, config);
    EXPECT(opener.session.set_description("all welcome") == Result::Ok && opener.session.open_room() == Result::Ok);
    const std::string code = eventually([&] { return opener.session.room_code(); });

    // The room is listed a moment after it has its code.
    const framelock::Listing room = eventually([&] {
        EXPECT(guest.session.search_rooms() == Result::Ok);
        while (guest.session.is_listing_pending(0)) std::this_thread::sleep_for(std::chrono::milliseconds{10});
        const auto found = guest.session.listing(0);
        return found && found->free_seats == Game::seats - 1 ? found : std::nullopt;
    });
    EXPECT(room.code == code && room.topology == FRAMELOCK_TOPOLOGY_SERVER && room.compatible && !*room.address);
    EXPECT(strcmp(room.description, "all welcome") == 0);
    EXPECT(guest.session.join_room(room.code, Game::seats - 1) == Result::Ok);
    meeting::expect_the_same_match({&opener, &guest});
}

inline void quick_play_brings_two_together(const char *server) {
    Game first, second;
    for (Game *game : {&first, &second}) {
        EXPECT(game->session.create(on(server, "quick")) == Result::Ok);
        EXPECT(game->session.quick_play(Game::seats / 2) == Result::Ok);
    }
    meeting::expect_the_same_match({&first, &second});
    EXPECT(first.session.room_code() && first.session.room_code() == second.session.room_code());
}

inline void a_token_admits_its_own_user_only(const char *server, const char *token) {
    Game owner, other;
    framelock::Config config = on(server, "logins");
    config.login_token = token;
    config.user_id = 7;
    EXPECT(owner.session.create(config) == Result::Ok && owner.session.quick_play() == Result::Ok);
    eventually([&] { return owner.session.room_code(); });
    config.user_id = 8;
    EXPECT(other.session.create(config) == Result::Ok && other.session.quick_play() == Result::Ok);
    EXPECT(eventually([&] { return other.session.end(); }).reason == FRAMELOCK_END_LOGIN_REFUSED);
}

inline void run(const char *server, const char *server_with_logins, const char *token) {
    a_listed_room_is_found_and_joined_by_its_code(server);
    quick_play_brings_two_together(server);
    a_token_admits_its_own_user_only(server_with_logins, token);
}

} // namespace public_play

#endif
