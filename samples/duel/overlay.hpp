// The panel that shows what the netcode is doing.
#pragma once

#include "options.hpp"
#include "scene.hpp"

#include <deque>

namespace duel {

class Overlay {
public:
    /// Adds a column to the graph. Call it once for each picture.
    void sample(const framelock::RawSession &session, const Names &names) {
        if (session.state() != framelock::State::Running) return;
        const framelock::Stats stats = session.stats();
        // Read from the total, since a short stall can begin and end between two pictures.
        const bool stalled = std::exchange(stalls_, stats.stalls) < stats.stalls || session.is_stalled();
        const auto other = session.player_stats(session.local_player() == 0 ? 1 : 0);
        history_.push_back({other ? static_cast<int>(other->slack_us / 1000) : 0, stalled});
        if (history_.size() > GRAPH_WIDTH) history_.pop_front();

        if (stats.waiting_for < names.size()) {
            waiting_ = "waiting for " + names[stats.waiting_for] + (stats.stall_cause == FRAMELOCK_STALL_GAME ? ": slow game" : ": link");
            waiting_shown_ = 30; // Most stalls are too short to read.
        } else if (waiting_shown_ > 0) {
            waiting_shown_--;
        }
    }

    void draw(Canvas &c, const framelock::RawSession &session, const Options &options) const {
        c.box(0, TOP, WIDTH, HEIGHT - TOP, INK);
        c.box(0, TOP, WIDTH, 1, 0x4a3a78);
        if (options.role == Role::Replay || options.role == Role::Spectate) {
            const framelock::MatchInfo match = session.match_info().value_or(framelock::MatchInfo{});
            c.title(WIDTH / 2, TOP + 20, options.role == Role::Replay ? "replay" : "spectating", GOLD, 2);
            c.title(WIDTH / 2, TOP + 44, "frame " + number(match.frames) + " of " + number(match.frames + match.buffered_frames), GREY);
            return;
        }
        draw_figures(c, session.stats());
        draw_settings(c, options);
        draw_prediction(c, session.stats(), options.predicting);
        if (session.stats().path != FRAMELOCK_PATH_NONE && !session.end()) draw_path(c, session.stats().path);
        draw_graph(c);
        c.title(WIDTH / 2, HEIGHT - 10, "A/D move   W jump   J punch   K block   P pause   Tab overlay   F9 desync   Esc leave", GREY);
    }

private:
    static constexpr int TOP = 282, GRAPH_WIDTH = 270;
    static constexpr Colour WELL = 0x221a3e;

    struct Sample {
        int slack_ms;
        bool stalled;
    };

    static std::string number(std::uint64_t value) { return std::to_string(value); }
    static std::string count(std::uint32_t value, const char *noun) { return number(value) + " " + noun + (value == 1 ? "" : "s"); }

    static void draw_figures(Canvas &c, const framelock::Stats &stats) {
        const auto figure = [&c](int x, const std::string &label, const std::string &value, Colour colour) {
            c.text(x, TOP + 7, label, GREY);
            c.text(x, TOP + 18, value, colour, 2);
        };
        figure(10, "delay " + count(stats.delay_frames, "frame"), number(stats.delay_us / 1000) + " ms", GOLD);
        figure(126, "round trip", number(stats.round_trip_us / 1000) + " ms", WHITE);
        figure(230, "frozen, " + count(stats.stalls, "stall"), number(stats.stalled_us / 1000) + " ms", stats.stalls == 0 ? GREEN : WHITE);
    }

    static void draw_settings(Canvas &c, const Options &options) {
        const framelock::Config &config = options.config;
        for (std::uint32_t mode = 0; mode < MODES.size(); mode++) {
            const int x = 10 + 85 * static_cast<int>(mode);
            const bool chosen = mode == config.delay_mode;
            c.box(x, TOP + 38, 81, 11, chosen ? GOLD : WELL);
            const std::string label = (options.start == Start::Bot ? "F" + number(mode + 1) + " " : "") + MODES[mode];
            c.text(x + 40 - Canvas::width_of(label) / 2, TOP + 40, label, chosen ? INK : GREY);
        }
        const auto knob = [&c](int x, const char *keys, const std::string &setting) {
            c.text(x, TOP + 54, keys, GOLD);
            c.text(x + 23, TOP + 54, setting, WHITE);
        };
        knob(10, "1/2", "lag " + number(config.fake_lag_ms) + " ms");
        knob(126, "3/4", "jitter " + number(config.fake_jitter_ms) + " ms");
        knob(256, "5/6", "loss " + number(static_cast<std::uint64_t>(config.fake_loss_percent)) + "%");
    }

    static void draw_prediction(Canvas &c, const framelock::Stats &stats, bool on) {
        c.box(0, TOP - 12, 330, 12, INK);
        c.text(10, TOP - 9, "R", GOLD);
        c.text(22, TOP - 9, on ? "prediction on" : "prediction off", on ? GREEN : WHITE);
        c.text(126, TOP - 9, "predicted " + number(stats.unsure_frames), GREY);
        c.text(202, TOP - 9, "re-simulated " + number(stats.redone_frames), GREY);
    }

    static const char *name_of_path(std::uint32_t path) {
        switch (path) {
        case FRAMELOCK_PATH_DIRECT: return "UDP, direct";
        case FRAMELOCK_PATH_EXTERNAL: return "in memory";
        case FRAMELOCK_PATH_FORWARDED: return "through the host";
        case FRAMELOCK_PATH_RELAYED: return "UDP, relayed";
        case FRAMELOCK_PATH_WEB_TRANSPORT: return "WebTransport";
        case FRAMELOCK_PATH_WEB_SOCKET: return "WebSocket";
        default: return "unknown";
        }
    }

    static void draw_path(Canvas &c, std::uint32_t path) {
        const std::string_view name = name_of_path(path);
        const int left = WIDTH - 10 - Canvas::width_of(name);
        c.box(left - 40, TOP - 12, WIDTH - left + 40, 12, INK);
        c.text(left - 30, TOP - 9, "path", GREY);
        // On a WebSocket a loss holds back all that follows, which may be why the fight stalls.
        c.text(left, TOP - 9, name, path == FRAMELOCK_PATH_WEB_SOCKET ? GOLD : WHITE);
    }

    void draw_graph(Canvas &c) const {
        constexpr int LEFT_EDGE = 360, GRAPH_TOP = TOP + 18, ABOVE = 34, BELOW = 9, ZERO = GRAPH_TOP + ABOVE;
        int scale_ms = 50;
        for (const Sample &sample : history_) scale_ms = std::max(scale_ms, (sample.slack_ms + 49) / 50 * 50);
        c.box(LEFT_EDGE, GRAPH_TOP, GRAPH_WIDTH, ABOVE + BELOW, WELL);
        int x = LEFT_EDGE + GRAPH_WIDTH - static_cast<int>(history_.size());
        for (const Sample &sample : history_) {
            const int height = std::max(sample.slack_ms * ABOVE / scale_ms, -BELOW);
            if (sample.stalled) c.box(x, GRAPH_TOP, 1, ABOVE + BELOW, RED, 50);
            c.box(x, ZERO - std::max(height, 0), 1, std::abs(height), height < 0 ? RED : GREEN, 45);
            c.box(x++, ZERO - height, 1, 1, height < 0 ? RED : GREEN);
        }
        c.box(LEFT_EDGE, ZERO, GRAPH_WIDTH, 1, GREY);
        c.text(LEFT_EDGE, TOP + 7, "input slack 0-" + std::to_string(scale_ms) + " ms", GREY);
        if (waiting_shown_ > 0) c.text(LEFT_EDGE + GRAPH_WIDTH - Canvas::width_of(waiting_), TOP + 7, waiting_, RED);
    }

    std::deque<Sample> history_;
    std::uint32_t stalls_ = 0;
    std::string waiting_;
    int waiting_shown_ = 0;
};

} // namespace duel
