// The C++ wrapper, used as a game uses it. Nothing here depends on how fast the machine is.
#include "coming_back.hpp"
#include "hub.hpp"
#include "meeting.hpp"
#include "predicting.hpp"
#include "public_play.hpp"
#include "relay.hpp"
#include "whole_match.hpp"

#include <cstdlib>
#include <vector>

namespace {

using framelock::Result;
using framelock::State;
using namespace std::chrono_literals;

struct Pad {
    std::uint16_t seat_plus_one;
    std::uint16_t frame;
};
using Session = framelock::Session<Pad>;

static_assert(!std::is_copy_constructible_v<Session> && !std::is_copy_assignable_v<Session>);
static_assert(std::is_nothrow_move_constructible_v<Session> && std::is_nothrow_move_assignable_v<Session>);

constexpr std::uint32_t frames = 40, delay = 3;

framelock::Config config_for(std::uint32_t transport) {
    framelock::Config config;
    config.transport = transport;
    if (transport == FRAMELOCK_TRANSPORT_UDP) config.bind_address = "127.0.0.1:0";
    config.delay_mode = FRAMELOCK_DELAY_FIXED;
    config.delay_frames = delay;
    // These only turn a hang into a failure.
    config.connect_timeout_ms = config.listen_timeout_ms = 60000;
    config.stall_timeout_ms = config.disconnect_timeout_ms = 60000;
    return config;
}

Result tick(Session &session, std::uint32_t seat) {
    const Pad pad{static_cast<std::uint16_t>(seat + 1), static_cast<std::uint16_t>(session.stats().frames)};
    if (session.wants_input(seat)) EXPECT(!failed(session.push_local_input(seat, pad)));
    EXPECT(!failed(session.poll_remote_input()));
    std::uint32_t frame = 0;
    const Result stepped = session.step_frame(&frame);
    EXPECT(!failed(stepped));
    for (std::uint32_t player = 0; stepped == Result::Ok && player < 2; player++) {
        Pad got{9, 9};
        EXPECT(session.frame_input(player, got) == Result::Ok);
        EXPECT(got.seat_plus_one == (frame < delay ? 0 : player + 1));
        EXPECT(got.frame == (frame < delay ? 0 : frame - delay));
    }
    return stepped;
}

void play(Session &host, Session &guest) {
    while (host.stats().frames < frames || guest.stats().frames < frames) {
        if (host.stats().frames < frames) EXPECT(tick(host, 0) != Result::Ended);
        if (guest.stats().frames < frames) EXPECT(tick(guest, 1) != Result::Ended);
        std::this_thread::sleep_for(1ms);
    }
    EXPECT(host.seed() && host.seed() == guest.seed());
}

bool ended_with(const Session &session, std::uint32_t reason) {
    const auto end = session.end();
    return end && end->reason == reason;
}

void expect_the_guests_goodbye(Session &host) {
    while (tick(host, 0) != Result::Ended) host.wait_for_frame(10ms);
    EXPECT(ended_with(host, FRAMELOCK_END_LEFT));
    std::vector<std::uint32_t> kinds;
    while (const auto event = host.poll_event()) kinds.push_back(event->kind);
    EXPECT(!kinds.empty() && kinds.front() == FRAMELOCK_EVENT_PEER_CONNECTED && kinds.back() == FRAMELOCK_EVENT_ENDED);
}

Session external(std::uint32_t seat, const framelock::Config &config) {
    Session session;
    EXPECT(session.create(config) == Result::Ok);
    EXPECT(session.add_local_player(seat) == Result::Ok);
    EXPECT(session.add_external_player(1 - seat, 1 - seat) == Result::Ok);
    EXPECT(session.connect() == Result::Ok);
    return session;
}

void a_keyed_match_on_udp_ends_with_a_goodbye() {
    framelock::Key key{};
    EXPECT(framelock::generate_key(key) == Result::Ok && key != framelock::Key{});
    auto config = config_for(FRAMELOCK_TRANSPORT_UDP);
    config.set_key(key);
    EXPECT(memcmp(config.key, key.data(), key.size()) == 0);
    Session host, guest;
    EXPECT(host.create(config) == Result::Ok && guest.create(config) == Result::Ok);
    const std::string address = "127.0.0.1:" + std::to_string(host.local_port());
    EXPECT(host.add_local_player(0) == Result::Ok && host.add_remote_player(1) == Result::Ok);
    EXPECT(guest.add_local_player(1) == Result::Ok && guest.add_remote_player(0, address.c_str()) == Result::Ok);
    EXPECT(host.connect() == Result::Ok && guest.connect() == Result::Ok);
    EXPECT(!host.seed() && !host.end());
    play(host, guest);
    const auto remote = host.player_stats(1);
    EXPECT(remote && remote->local == 0 && !host.player_stats(2));
    guest.destroy();
    expect_the_guests_goodbye(host);
}

void a_pump_repeats_a_goodbye_that_was_lost() {
    Relay relay;
    const auto config = config_for(FRAMELOCK_TRANSPORT_EXTERNAL);
    Session host = external(0, config), first_owner = external(1, config);
    EXPECT(host.start_pump(relay.client(0)) == Result::Ok);
    EXPECT(first_owner.start_pump(relay.client(1)) == Result::Ok);
    // The second takes over, and the match is none the worse.
    EXPECT(first_owner.start_pump(relay.client(1)) == Result::Ok);
    Session guest = std::move(first_owner);
    play(host, guest);
    relay.client(1).lose_next(2);
    guest = Session{};
    expect_the_guests_goodbye(host);
}

void a_pump_stops_even_if_a_manual_clock_stands_still() {
    Relay relay;
    auto config = config_for(FRAMELOCK_TRANSPORT_EXTERNAL);
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    Session host = external(0, config), guest = external(1, config);
    auto now = 0ms;
    for (; host.state() != State::Running; now += 5ms) {
        EXPECT(host.state() != State::Ended);
        EXPECT(host.set_time(now) == Result::Ok && guest.set_time(now) == Result::Ok);
        tick(host, 0);
        tick(guest, 1);
        EXPECT(host.pump_once(relay.client(0)) == Result::Ok && guest.pump_once(relay.client(1)) == Result::Ok);
        std::this_thread::sleep_for(1ms);
    }
    EXPECT(host.start_pump(relay.client(0)) == Result::Ok);
    host.destroy();
    EXPECT(guest.close_route(0) == Result::Ok);
    // The frames that are complete come before the end.
    for (; tick(guest, 1) != Result::Ended; now += 5ms) EXPECT(guest.set_time(now) == Result::Ok);
    EXPECT(ended_with(guest, FRAMELOCK_END_ROUTE_CLOSED));
}

/// Adaptive delay and sub-frame pacing over 40 ms each way, in virtual time.
struct AdaptiveMatch {
    /// The time stands in for a stick that never rests, and shows the lag.
    struct Stamped {
        std::uint16_t read_at_ms;
        std::uint16_t button;
    };

    AdaptiveMatch() {
        auto config = config_for(FRAMELOCK_TRANSPORT_EXTERNAL);
        config.clock = FRAMELOCK_CLOCK_MANUAL;
        config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
        config.pacing = FRAMELOCK_PACING_SUBFRAME;
        config.fake_lag_ms = 40;
        for (std::uint32_t seat : {0u, 1u}) {
            auto &side = sides[seat];
            EXPECT(side.create(config) == Result::Ok && side.add_local_player(seat) == Result::Ok);
            EXPECT(side.add_external_player(1 - seat, 1 - seat) == Result::Ok && side.connect() == Result::Ok);
            EXPECT(side.set_analog_mask({0xffff, 0}) == Result::Ok && side.set_latch_mask({0, 1}) == Result::Ok);
        }
    }

    void run(int ms, std::uint16_t button = 0) {
        for (; ms > 0; ms--, now_ms++) {
            for (auto &side : sides) EXPECT(side.set_time(now_ms * 1ms) == Result::Ok);
            for (std::uint32_t seat : {0u, 1u}) turn(seat, Stamped{now_ms, button});
        }
    }

    void turn(std::uint32_t seat, const Stamped &pad) {
        auto &side = sides[seat];
        EXPECT(!failed(side.push_local_input(seat, pad)) && !failed(side.poll_remote_input()));
        if (side.tick_due() && side.step_frame() == Result::Ok && seat == 0) {
            Stamped got{};
            EXPECT(side.frame_input(1, got) == Result::Ok);
            lag_ms = now_ms - got.read_at_ms;
            presses += got.button;
        }
        std::uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
        std::uint64_t route = 0;
        std::size_t size = 0;
        while (side.take_datagram(route, datagram, sizeof datagram, size) == Result::Ok)
            EXPECT(sides[route].deliver_datagram(seat, datagram, size) == Result::Ok);
    }

    framelock::Session<Stamped> sides[2];
    std::uint16_t now_ms = 0;
    int lag_ms = 0, presses = 0;
};

void the_game_steers_an_adaptive_sub_frame_delay() {
    AdaptiveMatch game;
    auto &[host, guest] = game.sides;
    game.run(20000);
    // Whole frames would give 50 ms.
    EXPECT(game.lag_ms >= 40 && game.lag_ms <= 47);

    EXPECT(guest.hold_delay(true) == Result::Ok);
    game.run(500);
    EXPECT(host.set_delay(9) == Result::Ok);
    game.run(1000);
    EXPECT(game.lag_ms <= 47);
    EXPECT(guest.hold_delay(false) == Result::Ok);
    game.run(1000);
    EXPECT(std::abs(game.lag_ms - 150) <= 3);
    EXPECT(host.set_delay_bounds(6, 7) == Result::Ok);
    game.run(3000);
    EXPECT(std::abs(game.lag_ms - 100) <= 3);

    for (int tap = 0; tap < 4; tap++) {
        game.run(1, 1);
        game.run(203);
    }
    EXPECT(game.presses == 4);
}

void mistakes_are_results_with_a_message() {
    Session session;
    EXPECT(!session && session.state() == State::Ended && !session.tick_due() && !session.input_due());
    EXPECT(session.step_frame() == Result::ErrorArgument && !session.poll_event());

    auto config = config_for(FRAMELOCK_TRANSPORT_UDP);
    config.player_count = 0;
    EXPECT_ERROR(session.create(config), Result::ErrorArgument, "player_count");
    EXPECT(!session);

    Relay relay;
    EXPECT(session.create(config_for(FRAMELOCK_TRANSPORT_UDP)) == Result::Ok);
    EXPECT(session.start_pump(relay.client(0)) == Result::ErrorState);
}

void a_port_is_free_once_its_session_is_replaced() {
    auto config = config_for(FRAMELOCK_TRANSPORT_UDP);
    Session first, second;
    EXPECT(first.create(config) == Result::Ok);
    const std::string address = "127.0.0.1:" + std::to_string(first.local_port());
    config.bind_address = address.c_str();
    EXPECT(second.create(config) == Result::ErrorPortInUse);
    EXPECT(first.create(config) == Result::Ok);
    first = Session{};
    EXPECT(second.create(config) == Result::Ok);
}

} // namespace

/// Takes the address of a server, the address of one that checks logins, and a token for user 7.
int main(int count, char **arguments) {
    EXPECT(count == 4);
    EXPECT(framelock::version() == FRAMELOCK_VERSION);
    a_keyed_match_on_udp_ends_with_a_goodbye();
    a_pump_repeats_a_goodbye_that_was_lost();
    a_pump_stops_even_if_a_manual_clock_stands_still();
    the_game_steers_an_adaptive_sub_frame_delay();
    mistakes_are_results_with_a_message();
    a_port_is_free_once_its_session_is_replaced();
    whole_match::run();
    coming_back::run();
    predicting::run();
    hub::run();
    meeting::run();
    public_play::run(arguments[1], arguments[2], arguments[3]);
    puts("the C++ wrapper passed");
}
