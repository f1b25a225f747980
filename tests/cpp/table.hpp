// Games that play, watch or replay a match in virtual time. A game's route is its index.
#ifndef FRAMELOCK_TESTS_TABLE_HPP
#define FRAMELOCK_TESTS_TABLE_HPP

#include <framelock.hpp>

#include <cstring>
#include <deque>
#include <tuple>

#include "../c/check.h"

struct Game {
    static constexpr std::uint32_t seats = 4;

    static framelock::Config config() {
        framelock::Config config;
        config.player_count = seats;
        config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
        config.clock = FRAMELOCK_CLOCK_MANUAL;
        config.delay_mode = FRAMELOCK_DELAY_FIXED;
        config.delay_frames = 3;
        return config;
    }

    framelock::Result tick() {
        for (std::uint32_t i = 0; session.local_player(i) != FRAMELOCK_NOBODY; i++) {
            const std::uint32_t seat = session.local_player(i);
            EXPECT(!failed(session.set_held_input(seat, seat)));
            EXPECT(!failed(session.tap_input(seat, static_cast<std::uint32_t>(states.size() / 4))));
        }
        EXPECT(!failed(session.push_held_input()) && !failed(session.poll_remote_input()));
        std::uint32_t frame = 0;
        const framelock::Result stepped = session.step_frame(&frame);
        EXPECT(!failed(stepped));
        if (stepped == framelock::Result::Ok) update(frame);
        if (session.wants_snapshot())
            EXPECT(session.give_snapshot(&states.back(), sizeof states.back()) == framelock::Result::Ok);
        while (const auto event = session.poll_event()) events.push_back(*event);
        return stepped;
    }

    void load(std::uint32_t frame, const framelock::Bytes &snapshot) {
        EXPECT(frame > 0 && snapshot.size() == sizeof states.back());
        loads.push_back(frame);
        states.assign(frame, 0);
        std::memcpy(&states.back(), snapshot.data(), snapshot.size());
    }

    void update(std::uint32_t frame) {
        if (frame == 0) states.clear();
        if (const auto snapshot = session.snapshot()) load(frame, *snapshot);
        EXPECT(frame == states.size());
        std::uint64_t state = frame == 0 ? session.seed().value_or(0) : states.back();
        empty_seats = 0;
        for (std::uint32_t player = 0; player < seats; player++) {
            std::uint32_t input = 0;
            if (session.frame_input(player, input) == framelock::Result::Empty) empty_seats |= 1U << player;
            state = state * 31 + input + empty_seats;
        }
        for (std::uint32_t i = 0; const auto command = session.frame_command(i); i++)
            commands.emplace_back(frame, command->player, command->bytes);
        states.push_back(frame == bug_at ? state + 1 : state);
        EXPECT(session.set_checksum(states.back()) == framelock::Result::Ok);
        if (frame == last_frame) EXPECT(session.finish_match(frame) == framelock::Result::Ok);
    }

    /// Fails unless there was exactly one.
    [[nodiscard]] framelock::Event only(std::uint32_t kind) const {
        std::vector<framelock::Event> found;
        for (const auto &event : events)
            if (event.kind == kind) found.push_back(event);
        EXPECT(found.size() == 1);
        return found[0];
    }
    [[nodiscard]] framelock::MatchInfo match() const { return session.match_info().value_or(framelock::MatchInfo{}); }
    [[nodiscard]] std::uint32_t end_reason() const { return session.end().value_or(framelock::End{}).reason; }

    framelock::Session<std::uint32_t> session;
    /// The simulation after each frame of the latest match.
    std::vector<std::uint64_t> states;
    std::vector<std::tuple<std::uint32_t, std::uint32_t, framelock::Bytes>> commands;
    std::vector<framelock::Event> events;
    /// The frames that came with a snapshot.
    std::vector<std::uint32_t> loads;
    std::uint32_t empty_seats = 0;
    bool crashed = false;
    std::optional<std::uint32_t> bug_at, last_frame;
};

class Table {
public:
    Game &add(const framelock::Config &config) {
        Game &game = games_.emplace_back();
        EXPECT(game.session.create(config) == framelock::Result::Ok);
        EXPECT(game.session.set_time(now_) == framelock::Result::Ok);
        return game;
    }

    void run(int ticks) {
        for (; ticks > 0; ticks--) {
            now_ += framelock::Microseconds{16667};
            for (Game &game : games_) EXPECT(game.session.set_time(now_) == framelock::Result::Ok);
            for (std::size_t from = 0; from < games_.size(); from++) {
                if (games_[from].crashed || games_[from].session.state() == framelock::State::Created) continue;
                games_[from].tick();
                if (!games_[from].loads.empty() && games_[from].session.is_behind()) games_[from].tick();
                carry(from);
            }
        }
    }

private:
    void carry(std::size_t from) {
        std::uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
        std::uint64_t to = 0;
        std::size_t size = 0;
        while (games_[from].session.take_datagram(to, datagram, sizeof datagram, size) == framelock::Result::Ok)
            EXPECT(!failed(games_.at(to).session.deliver_datagram(from, datagram, size)));
    }

    std::deque<Game> games_;
    framelock::Microseconds now_{0};
};

#endif
