// Prediction through the wrapper, by a game that keeps two states.
#ifndef FRAMELOCK_TESTS_PREDICTING_HPP
#define FRAMELOCK_TESTS_PREDICTING_HPP

#include "table.hpp"

#include <map>

namespace predicting {

using framelock::Result;

struct TwoStates {
    static constexpr std::uint32_t last_frame = 199;

    static framelock::Config config(std::uint32_t players) {
        framelock::Config config = Game::config();
        config.player_count = players;
        config.delay_frames = 2;
        config.prediction_frames = 8;
        config.auto_ready = 0;
        return config;
    }

    void tick() {
        EXPECT(!failed(session.push_local_input(session.local_player(), unstepped / 5)));
        EXPECT(!failed(session.poll_remote_input()));
        framelock::Prediction prediction{};
        const Result predicted = session.predict_frame(prediction);
        EXPECT(!failed(predicted));
        if (predicted == Result::Ok) {
            has_halted |= prediction.halted;
            const bool redo = prediction.halted || prediction.first_changed < prediction.frame;
            if (redo) shown = sure;
            for (std::uint32_t frame = redo ? unstepped : prediction.frame; frame != prediction.frame + 1; frame++) show(frame);
        }
        for (std::uint32_t frame = 0; session.step_frame(&frame) == Result::Ok;) confirm(frame);
        while (const auto event = session.poll_event())
            if (event->kind == FRAMELOCK_EVENT_REDO_DIFFERS) differences.push_back(event->frame);
    }

    void show(std::uint32_t frame) {
        for (std::uint32_t player = 0, input = 0; player < session.stats().player_count; player++) {
            EXPECT(session.predicted_input(frame, player, input) == Result::Ok);
            shown = shown * 31 + input;
            std::uint32_t age = UINT32_MAX;
            EXPECT(session.input_age(frame, player, age) == Result::Ok && age <= FRAMELOCK_MAX_PREDICTION_FRAMES);
        }
        for (std::uint32_t i = 0; const auto command = session.predicted_command(frame, i); i++)
            shown = shown * 31 + command->bytes.at(0) + command->player;
        if (frame >= leaks_from) shown += ++runs;
        EXPECT(session.set_predicted_checksum(frame, shown) == Result::Ok);
        shown_after[frame] = shown;
    }

    void confirm(std::uint32_t frame) {
        for (std::uint32_t player = 0, input = 0; player < session.stats().player_count; player++) {
            EXPECT(session.frame_input(player, input) == Result::Ok);
            sure = sure * 31 + input;
        }
        for (std::uint32_t i = 0; const auto command = session.frame_command(i); i++, commands++)
            sure = sure * 31 + command->bytes.at(0) + command->player;
        EXPECT(shown_after.at(frame) == sure);
        unstepped = frame + 1;
        if (frame == last_frame) EXPECT(session.finish_match(frame) == Result::Ok);
    }

    framelock::Session<std::uint32_t> session;
    std::uint64_t sure = 0, shown = 0, runs = 0;
    std::uint32_t unstepped = 0, commands = 0, leaks_from = UINT32_MAX;
    std::map<std::uint32_t, std::uint64_t> shown_after;
    std::vector<std::uint32_t> differences;
    bool has_halted = false;
};

/// Two frames of delay on a link that needs five.
struct Pair {
    explicit Pair(std::uint32_t hosts_window) {
        auto config = TwoStates::config(2);
        config.fake_lag_ms = 70;
        for (const std::uint32_t seat : {0U, 1U}) {
            auto &session = games[seat].session;
            EXPECT(session.create(config) == Result::Ok);
            if (seat == 0) EXPECT(session.set_prediction_frames(hosts_window) == Result::Ok);
            EXPECT(session.add_local_player(seat) == Result::Ok && session.add_external_player(1 - seat, 1 - seat) == Result::Ok);
            EXPECT(session.connect() == Result::Ok && session.set_ready(true) == Result::Ok);
        }
    }

    void tick() {
        now += framelock::Microseconds{16667};
        for (TwoStates &game : games) EXPECT(game.session.set_time(now) == Result::Ok);
        for (const std::uint32_t from : {0U, 1U}) {
            games[from].tick();
            std::uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
            std::uint64_t to = 0;
            std::size_t size = 0;
            while (games[from].session.take_datagram(to, datagram, sizeof datagram, size) == Result::Ok)
                EXPECT(!failed(games.at(to).session.deliver_datagram(from, datagram, size)));
        }
    }

    void run_to(std::uint32_t frames) {
        for (; games[0].unstepped < frames || games[1].unstepped < frames; tick()) EXPECT(now < std::chrono::seconds{60});
    }

    std::array<TwoStates, 2> games;
    framelock::Microseconds now{0};
};

inline void under_lag_the_shown_state_arrives_at_the_sure_one() {
    Pair pair{8};
    auto &[host, guest] = pair.games;
    pair.run_to(100);
    const framelock::Stats stats = host.session.stats();
    EXPECT(stats.unsure_frames > 0 && stats.redone_frames > 0 && stats.stalls == 0 && stats.joining == 0);
    EXPECT(host.session.tick_scale() == 1);
    std::uint32_t input = 0;
    EXPECT(failed(host.session.predicted_input(0, 0, input)) && !host.session.predicted_command(0, 0));
    EXPECT(guest.session.send_command(1, "!", 1) == Result::Ok);
    pair.run_to(TwoStates::last_frame + 1);
    pair.tick();
    for (const TwoStates &game : pair.games)
        EXPECT(game.has_halted && game.shown == host.sure && game.sure == host.sure && game.commands == 1);
}

inline void with_no_frames_to_predict_the_same_loop_shows_only_sure_ones() {
    Pair pair{0};
    TwoStates &host = pair.games[0];
    EXPECT_ERROR(host.session.set_prediction_frames(9), Result::ErrorArgument, "config");
    pair.run_to(100);
    EXPECT(host.shown == host.sure && host.session.stats().redone_frames == 0);
}

inline void the_check_finds_state_that_is_not_copied() {
    auto config = TwoStates::config(1);
    config.check_prediction = 1;
    TwoStates game;
    game.leaks_from = 20;
    EXPECT(game.session.create(config) == Result::Ok && game.session.add_local_player(0) == Result::Ok);
    EXPECT(game.session.connect() == Result::Ok && game.session.set_ready(true) == Result::Ok);
    for (int tick = 0; tick < 100 && game.differences.empty(); tick++) {
        EXPECT(game.session.set_time(tick * framelock::Microseconds{16667}) == Result::Ok);
        game.tick();
    }
    EXPECT(game.differences == std::vector<std::uint32_t>{20});
}

inline void run() {
    under_lag_the_shown_state_arrives_at_the_sure_one();
    with_no_frames_to_predict_the_same_loop_shows_only_sure_ones();
    the_check_finds_state_that_is_not_copied();
}

} // namespace predicting

#endif
