// Invites and searches, over UDP on loopback.
#ifndef FRAMELOCK_TESTS_MEETING_HPP
#define FRAMELOCK_TESTS_MEETING_HPP

#include "table.hpp"

namespace meeting {

using framelock::Result;

inline framelock::Config on_loopback() {
    framelock::Config config;
    config.bind_address = "127.0.0.1:0";
    config.lan_port = 0;
    config.pacing = FRAMELOCK_PACING_TICK;
    // These only turn a hang into a failure.
    config.connect_timeout_ms = config.listen_timeout_ms = config.disconnect_timeout_ms = 60000;
    return config;
}

/// Its seats, rate and mode are none of the defaults, so a guest must follow them.
inline void seat_a_host(Game &host, framelock::Config config) {
    config.player_count = Game::seats;
    config.tick_rate_numerator = 120;
    config.delay_mode = FRAMELOCK_DELAY_FIXED;
    config.max_spectators = 1;
    EXPECT(host.session.create(config) == Result::Ok && host.session.add_local_player(0) == Result::Ok);
    for (std::uint32_t seat = 1; seat < Game::seats; seat++) EXPECT(host.session.add_open_seat(seat) == Result::Ok);
}

inline void create_a_follower(Game &game) {
    auto config = on_loopback();
    config.follow_host = 1;
    EXPECT(game.session.create(config) == Result::Ok);
}

template <class Ask>
auto eventually(Ask ask) {
    for (int tries = 0;; tries++) {
        if (const auto answer = ask()) return *answer;
        EXPECT(tries < 60000);
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
}

inline void expect_the_same_match(std::initializer_list<Game *> games) {
    constexpr std::size_t frame = 20;
    for (bool behind = true; std::exchange(behind, false); std::this_thread::sleep_for(std::chrono::milliseconds{1})) {
        for (Game *game : games) {
            EXPECT(game->tick() != Result::Ended);
            behind = behind || game->states.size() <= frame;
        }
    }
    for (const Game *game : games) {
        const framelock::Stats stats = game->session.stats();
        EXPECT(game->states[frame] == (*games.begin())->states[frame]);
        EXPECT(stats.player_count == Game::seats && stats.tick_rate_numerator == 120);
        EXPECT(stats.delay_mode == FRAMELOCK_DELAY_FIXED);
    }
}

inline void a_guest_and_a_spectator_come_by_invite() {
    Game host, guest, watcher;
    seat_a_host(host, on_loopback());
    create_a_follower(guest);
    create_a_follower(watcher);
    EXPECT(host.session.open_invites() == Result::Ok);
    const std::string invite = eventually([&] { return host.session.invite(); });
    const std::string to_watch = eventually([&] { return host.session.spectator_invite(); });
    EXPECT(invite.size() == strlen(invite.c_str()) && invite != to_watch);

    EXPECT_ERROR(guest.session.join_invite(to_watch.c_str()), Result::ErrorArgument, "for watching");
    EXPECT(guest.session.join_invite(("> come and play: \"" + invite + "\"").c_str(), 3) == Result::Ok);
    const std::string reply = eventually([&] { return guest.session.invite(); });
    EXPECT_ERROR(host.session.accept_reply(invite.c_str()), Result::ErrorArgument, "a host's invite");
    EXPECT_ERROR(watcher.session.spectate_invite(reply.c_str()), Result::ErrorArgument, "reply");
    EXPECT(host.session.accept_reply(reply.c_str()) == Result::Ok);
    EXPECT(watcher.session.spectate_invite(to_watch.c_str()) == Result::Ok);
    expect_the_same_match({&host, &guest, &watcher});
    const auto other = guest.session.player_stats(0);
    EXPECT(other && other->relayed == 0 && other->nat == FRAMELOCK_NAT_UNKNOWN);
}

inline void a_search_by_address_lists_the_game_and_leads_into_it() {
    Game host, guest;
    auto config = on_loopback();
    config.discoverable = 1;
    seat_a_host(host, config);
    create_a_follower(guest);
    EXPECT(host.session.set_description("Caf\xc3\xa9, first to 3") == Result::Ok);
    const std::string address = "127.0.0.1:" + std::to_string(host.session.local_port());
    EXPECT(!guest.session.is_searching() && guest.session.search(address.c_str()) == Result::Ok);
    EXPECT(guest.session.is_searching() && !guest.session.listing(0));

    EXPECT(host.session.connect() == Result::Ok);
    const framelock::Listing found = eventually([&] { return guest.session.listing(0); });
    EXPECT(!guest.session.is_searching() && !guest.session.listing(1));
    EXPECT(found.address == address && strcmp(found.description, "Caf\xc3\xa9, first to 3") == 0);
    EXPECT(found.compatible == 1 && found.player_count == Game::seats && found.free_seats == 3);
    EXPECT(guest.session.join(found.address, found.free_seats) == Result::Ok);
    expect_the_same_match({&host, &guest});
}

inline void mistakes_leave_the_session_as_it_was() {
    Game game;
    auto &session = game.session;
    EXPECT(!session.room_code() && !session.invite() && !session.listing(0) && !session.is_searching());
    auto config = on_loopback();
    config.server_address = "127.0.0.1:7#short";
    EXPECT_ERROR(session.create(config), Result::ErrorArgument, "key");

    create_a_follower(game);
    EXPECT_ERROR(session.join_room("K7QM"), Result::ErrorArgument, "eight letters");
    EXPECT_ERROR(session.join_room("K7QM-2XPD"), Result::ErrorState, "server_address");
    EXPECT_ERROR(session.spectate_room(nullptr), Result::ErrorArgument, "NULL");
    EXPECT_ERROR(session.join_invite("hello"), Result::ErrorArgument, "invite");
    EXPECT_ERROR(session.open_invites(), Result::ErrorState, "seat 0");
    EXPECT_ERROR(session.set_description(std::string(128, 'a').c_str()), Result::ErrorArgument, "127");
    EXPECT_ERROR(session.search(), Result::ErrorState, "lan_port");
    EXPECT(!session.room_code() && !session.spectator_code() && !session.invite() && !session.spectator_invite());
    EXPECT(session.state() == framelock::State::Created);

    seat_a_host(game, on_loopback());
    EXPECT_ERROR(session.open_room(), Result::ErrorState, "server_address");
    EXPECT(session.open_invites() == Result::Ok);
}

inline void run() {
    a_guest_and_a_spectator_come_by_invite();
    a_search_by_address_lists_the_game_and_leads_into_it();
    mistakes_leave_the_session_as_it_was();
}

} // namespace meeting

#endif
