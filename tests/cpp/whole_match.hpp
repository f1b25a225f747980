// The life of a match among several peers, through the wrapper.
#ifndef FRAMELOCK_TESTS_WHOLE_MATCH_HPP
#define FRAMELOCK_TESTS_WHOLE_MATCH_HPP

#include "table.hpp"

#include <filesystem>
#include <random>
#include <string>

namespace whole_match {

using framelock::Result;
using framelock::State;

inline void open_lobby(Game &host) {
    EXPECT(host.session.add_local_player(0) == Result::Ok);
    for (std::uint32_t seat = 1; seat < Game::seats; seat++) EXPECT(host.session.add_open_seat(seat) == Result::Ok);
    EXPECT(host.session.connect() == Result::Ok);
}

/// Three peers in the lobby of a game with four seats.
struct Trio {
    explicit Trio(framelock::Config config = Game::config())
        : host(table.add(as_user(config, 100))), second(table.add(as_user(config, 101))),
          third(table.add(as_user(config, 102))) {
        open_lobby(host);
        for (Game *guest : {&second, &third}) {
            EXPECT(guest->session.local_player() == FRAMELOCK_NOBODY && guest->session.join_external(0) == Result::Ok);
            table.run(60);
        }
    }

    static framelock::Config as_user(framelock::Config config, std::uint64_t id) {
        config.user_id = id;
        config.auto_ready = 0;
        return config;
    }

    void start() {
        EXPECT(host.session.allow_empty_seats() == Result::Ok);
        for (Game *game : all()) EXPECT(game->session.set_ready(true) == Result::Ok);
        for (int tick = 0; tick < 600 && host.session.state() != State::Running; tick++) table.run(1);
        table.run(30);
        for (Game *game : all()) EXPECT(game->session.state() == State::Running);
    }

    void finish_at(std::uint32_t frame) {
        for (Game *game : all()) game->last_frame = frame;
        table.run(static_cast<int>(frame) + 120);
    }

    std::array<Game *, 3> all() { return {&host, &second, &third}; }

    Table table;
    Game &host, &second, &third;
};

inline void guests_are_seated_and_chat() {
    Trio trio;
    EXPECT(trio.second.session.local_player() == 1 && trio.third.session.local_player() == 2);
    for (Game *game : trio.all()) {
        for (std::uint32_t seat = 0; seat < 3; seat++) {
            const auto player = game->session.player_stats(seat);
            EXPECT(player && player->user_id == 100 + seat);
        }
        EXPECT(!game->session.match_info());
    }
    EXPECT(trio.second.session.send_message("hi", 2) == Result::Ok);
    trio.table.run(30);
    for (Game *game : {&trio.host, &trio.third}) {
        const auto message = game->session.poll_message();
        EXPECT(message && message->peer == 1 && message->bytes == framelock::Bytes({'h', 'i'}));
        EXPECT(!game->session.poll_message());
    }
}

inline void a_match_with_commands_is_finished_and_played_again() {
    Trio trio;
    trio.start();
    const framelock::Bytes order(FRAMELOCK_MAX_COMMAND_SIZE, 7);
    EXPECT(trio.third.session.send_command(2, order.data(), order.size()) == Result::Ok);
    EXPECT(trio.third.session.send_command(2, order.data(), order.size()) == Result::Full);
    trio.finish_at(299);
    const framelock::MatchInfo first = trio.host.match();
    EXPECT(first.number == 1 && first.frames == 300 && first.seats == 0b0111 && first.verified_frames > 200);
    EXPECT(trio.host.commands.size() == 1 && std::get<1>(trio.host.commands[0]) == 2);
    EXPECT(std::get<2>(trio.host.commands[0]) == order);
    for (Game *game : trio.all()) {
        EXPECT(game->only(FRAMELOCK_EVENT_MATCH_FINISHED).value == 300 && game->session.state() == State::Lobby);
        EXPECT(game->states == trio.host.states && game->commands == trio.host.commands && game->empty_seats == 0b1000);
        EXPECT(game->match().id == first.id && game->match().digest == first.digest);
    }
    trio.start();
    EXPECT(trio.third.match().number == 2 && trio.third.match().id != first.id);
}

inline void a_conceded_match_finishes_on_one_frame_for_all() {
    Trio trio;
    trio.start();
    EXPECT(trio.second.session.finish_match() == Result::Ok && trio.second.session.state() == State::Running);
    trio.table.run(120);
    for (Game *game : trio.all()) {
        EXPECT(game->only(FRAMELOCK_EVENT_MATCH_FINISHED).value == game->states.size());
        EXPECT(game->states == trio.host.states && game->session.stats().excess_frames == 0);
    }
}

inline void a_delay_above_a_peers_maximum_is_refused() {
    auto config = Game::config();
    config.delay_mode = framelock::Config{}.delay_mode;
    EXPECT(config.delay_mode == FRAMELOCK_DELAY_ADAPTIVE);
    Trio trio{config};
    config.min_delay_frames = config.max_delay_frames = 30;
    Game &caller = trio.table.add(config);
    EXPECT(caller.session.join_external(0) == Result::Ok);
    trio.table.run(60);
    EXPECT(caller.session.end().value_or(framelock::End{}).mismatch == FRAMELOCK_MISMATCH_DELAY_LIMITS);

    trio.start();
    EXPECT(trio.second.session.set_delay(30) == Result::Ok);
    trio.table.run(60);
    EXPECT(trio.second.only(FRAMELOCK_EVENT_DELAY_REFUSED).value == 15 && trio.host.session.stats().delay_frames <= 15);
}

inline void the_others_play_on_after_a_kick() {
    Trio trio;
    trio.start();
    EXPECT(trio.host.session.kick(2) == Result::Ok);
    trio.finish_at(199);
    EXPECT(trio.third.end_reason() == FRAMELOCK_END_KICKED);
    const framelock::Event left = trio.second.only(FRAMELOCK_EVENT_PEER_LEFT);
    EXPECT(left.peer == 2 && left.value == FRAMELOCK_END_KICKED);
    EXPECT(left.frame == trio.host.only(FRAMELOCK_EVENT_PEER_LEFT).frame && trio.second.empty_seats == 0b1100);
    EXPECT(trio.host.states.size() == 200 && trio.host.states == trio.second.states);
}

inline void a_desync_names_its_frame_and_peer() {
    Trio trio;
    trio.second.bug_at = 50;
    trio.start();
    trio.table.run(200);
    for (Game *game : trio.all()) {
        const framelock::Event desync = game->only(FRAMELOCK_EVENT_DESYNC);
        EXPECT(desync.frame == 50 && desync.value == 0b010);
    }
}

inline void a_late_spectator_sees_the_whole_match() {
    framelock::Key key{};
    EXPECT(framelock::generate_key(key) == Result::Ok);
    auto config = Game::config();
    config.set_key(key);
    config.max_spectators = 1;
    Trio trio{config};
    EXPECT(trio.host.session.set_match_data("ice", 3) == Result::Ok);
    EXPECT(trio.host.session.set_local_player_data(0, "A", 1) == Result::Ok);
    trio.start();
    config = Game::config();
    config.set_key(framelock::derive_spectator_key(key));
    Game &spectator = trio.table.add(config);
    EXPECT(spectator.session.spectate_external(0) == Result::Ok);
    EXPECT(!spectator.session.match_data());
    trio.finish_at(199);
    trio.table.run(200);
    EXPECT(spectator.session.match_data() == (framelock::Bytes{'i', 'c', 'e'}));
    EXPECT(spectator.session.player_data(0) == framelock::Bytes{'A'});
    EXPECT(spectator.session.player_data(1) == framelock::Bytes{});
    EXPECT(trio.host.only(FRAMELOCK_EVENT_SPECTATORS_CHANGED).value == 1);
    EXPECT(spectator.states.size() == 200 && spectator.states == trio.host.states);
}

inline void play_back(Game &viewer) {
    for (int tick = 0; viewer.tick() != Result::Ended; tick++) EXPECT(tick < 1000);
    EXPECT(viewer.end_reason() == FRAMELOCK_END_REPLAY_OVER);
}

inline void recordings_play_back_alike() {
    const auto path = std::filesystem::temp_directory_path() / ("framelock-" + std::to_string(std::random_device{}()));
    Trio trio;
    EXPECT(!trio.second.session.recording() && !trio.second.session.replay_info());
    EXPECT(trio.host.session.record_to_file(path.string().c_str(), "ice", 3) == Result::Ok);
    EXPECT(trio.second.session.record_to_memory(100000) == Result::Ok);
    trio.start();
    EXPECT(trio.third.session.send_command(2, "go", 2) == Result::Ok);
    trio.finish_at(199);
    EXPECT(trio.host.session.stop_recording() == Result::Ok);

    Game viewer;
    EXPECT(viewer.session.open_replay(path.string().c_str()) == Result::Ok && std::filesystem::remove(path));
    const auto info = viewer.session.replay_info();
    EXPECT(info && info->frames == 200 && viewer.session.replay_metadata() == framelock::Bytes({'i', 'c', 'e'}));
    EXPECT(info && info->finished == 1 && info->verified_frames == 200);
    play_back(viewer);
    EXPECT(viewer.states == trio.host.states && viewer.commands.size() == 1 && viewer.commands == trio.host.commands);
    EXPECT(viewer.match().digest == trio.host.match().digest);

    const auto bytes = trio.second.session.recording().value_or(framelock::Bytes{});
    Game buggy;
    buggy.bug_at = 70;
    EXPECT(buggy.session.open_replay_memory(bytes.data(), bytes.size()) == Result::Ok);
    EXPECT(buggy.session.replay_metadata() == framelock::Bytes{});
    play_back(buggy);
    EXPECT(buggy.only(FRAMELOCK_EVENT_DESYNC).frame == 70);
    EXPECT(buggy.session.open_replay_memory(bytes.data() + 1, bytes.size() - 1) == Result::ErrorReplay && !buggy.session);
    framelock::Session<std::uint64_t> wider;
    EXPECT_ERROR(wider.open_replay_memory(bytes.data(), bytes.size()), Result::ErrorReplay, "input_size is 8");
}

inline void guests_and_spectators_dial_over_udp() {
    auto config = Game::config();
    config.transport = FRAMELOCK_TRANSPORT_UDP;
    config.clock = FRAMELOCK_CLOCK_SYSTEM;
    config.bind_address = "127.0.0.1:0";
    // These only turn a hang into a failure.
    config.connect_timeout_ms = config.disconnect_timeout_ms = 60000;
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes{2};
    Game host, guest, spectator;
    EXPECT(guest.session.create(config) == Result::Ok && spectator.session.create(config) == Result::Ok);
    config.max_spectators = 1;
    EXPECT(host.session.create(config) == Result::Ok);
    open_lobby(host);
    const std::string address = "127.0.0.1:" + std::to_string(host.session.local_port());
    EXPECT(guest.session.join(address.c_str(), 3) == Result::Ok);
    EXPECT(spectator.session.spectate(address.c_str()) == Result::Ok);
    while (spectator.states.size() < 20) {
        EXPECT(std::chrono::steady_clock::now() < give_up);
        for (Game *game : {&host, &guest, &spectator})
            if (game->session.state() != State::Connecting) EXPECT(game->tick() != Result::Ended);
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    EXPECT(guest.session.local_player(2) == 3 && spectator.states[19] == host.states.at(19));
}

inline void run() {
    guests_are_seated_and_chat();
    a_match_with_commands_is_finished_and_played_again();
    a_conceded_match_finishes_on_one_frame_for_all();
    a_delay_above_a_peers_maximum_is_refused();
    the_others_play_on_after_a_kick();
    a_desync_names_its_frame_and_peer();
    a_late_spectator_sees_the_whole_match();
    recordings_play_back_alike();
    guests_and_spectators_dial_over_udp();
}

} // namespace whole_match

#endif
