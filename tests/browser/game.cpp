// A bot that plays one match in a room, natively or in a page. Only its main loop differs between the two.
//
//   game server=ADDRESS room=host|CODE [topology=mesh|hub|server] [frames=N] [lag=MS] [timeout=MS] [data=BYTES]
//        [record=yes] [loop=display|timer]
//   game replay=FILE
//
// It prints each event, and lines of JSON for the tests.
#include <framelock.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#ifdef __EMSCRIPTEN__
#include <emscripten.h>
#endif

namespace {

using framelock::Result;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t CATCH_UP_TICKS = 60;
constexpr std::uint32_t WARM_UP_FRAMES = 120;

Result check(Result result) {
    if (!framelock::failed(result)) return result;
    std::printf("error: %s\n", framelock::last_error());
    std::exit(1);
}

const char *path_name(std::uint32_t path) {
    switch (path) {
    case FRAMELOCK_PATH_DIRECT: return "direct";
    case FRAMELOCK_PATH_RELAYED: return "relayed";
    case FRAMELOCK_PATH_WEB_TRANSPORT: return "WebTransport";
    case FRAMELOCK_PATH_WEB_SOCKET: return "WebSocket";
    default: return "other";
    }
}

class Game {
public:
    explicit Game(std::map<std::string, std::string> options) : options_(std::move(options)) {
        framelock::Config config;
        config.game_id = "browser test 1";
        config.pacing = FRAMELOCK_PACING_TICK;
        if (has("replay")) {
            check(session_.open_replay(options_["replay"].c_str(), config));
            return;
        }
        const std::string topology = options_["topology"];
        config.topology = topology == "hub"      ? FRAMELOCK_TOPOLOGY_HUB
                          : topology == "server" ? FRAMELOCK_TOPOLOGY_SERVER
                                                 : FRAMELOCK_TOPOLOGY_MESH;
        config.server_address = options_["server"].c_str();
        config.bind_address = "127.0.0.1:0";
        config.auto_ready = 0;
        config.fake_lag_ms = number("lag", 0);
        config.disconnect_timeout_ms = number("timeout", config.disconnect_timeout_ms);
        check(session_.create(config));
        if (has("record")) check(session_.record_to_file("match.flk"));
        if (options_["room"] == "host") {
            const framelock::Bytes data(number("data", 0), 7);
            if (!data.empty()) check(session_.set_match_data(data.data(), data.size()));
            check(session_.add_local_player(0));
            check(session_.add_open_seat(1));
            check(session_.open_room());
        } else {
            check(session_.join_room(options_["room"].c_str()));
        }
        check(session_.set_ready(true));
    }

    // Runs the ticks that are due. False once the game is over.
    bool update() {
        for (std::uint32_t ticks = 0; session_.should_tick(ticks, CATCH_UP_TICKS) && tick();) ticks++;
        bool is_over = false;
        while (const auto event = session_.poll_event()) {
            std::puts(event->text);
            if (event->kind == FRAMELOCK_EVENT_ROOM_OPENED)
                std::printf("{\"code\":\"%s\"}\n", session_.room_code().value().c_str());
            
            if (event->kind == FRAMELOCK_EVENT_MATCH_FINISHED) has_finished_ = true;
            is_over = is_over || has_finished_ || event->kind == FRAMELOCK_EVENT_ENDED;
        }
        if (is_over) end();
        std::fflush(stdout);
        return !is_over;
    }

    // Whether it ticks only when a 60 Hz display wants a picture, or else the moment that a tick is due.
    bool follows_display() const { return !has("loop") || options_.at("loop") == "display"; }

    framelock::RawSession &session() { return session_; }

private:
    bool has(const char *option) const { return options_.count(option) > 0; }

    std::uint32_t number(const char *option, std::uint32_t otherwise) const {
        return has(option) ? static_cast<std::uint32_t>(std::atoi(options_.at(option).c_str())) : otherwise;
    }

    bool tick() {
        const std::uint32_t seat = session_.local_player();
        if (!has("replay")) {
            // The input counts the pushes, so a frame shows when its input was read.
            pushed_at_[++pushes_] = Clock::now();
            check(session_.push_local_input(seat, pushes_));
        }
        check(session_.poll_remote_input());
        if (check(session_.step_frame()) != Result::Ok) return false;
        for (std::uint32_t player = 0; player < 2; player++) {
            std::uint8_t pad = 0;
            check(session_.frame_input(player, pad));
            state_ = (state_ ^ pad) * 16777619u;
            if (player == seat && played_ >= WARM_UP_FRAMES) total_lag_ += Clock::now() - pushed_at_[pad];
        }
        played_++;
        if (has("replay")) return true;
        check(session_.set_checksum(state_));
        if (played_ % 30 == 0) report_progress();
        if (played_ == number("frames", 180)) check(session_.finish_match(played_ - 1));
        return true;
    }

    void report_progress() const {
        const framelock::Stats stats = session_.stats();
        std::printf("{\"frame\":%u,\"path\":\"%s\",\"delay\":%u,\"roundTripUs\":%u,\"stalls\":%u}\n", played_,
                    path_name(stats.path), stats.delay_frames, stats.round_trip_us, stats.stalls);
    }

    void end() {
        check(session_.stop_recording());
        const auto end = session_.end();
        const bool was_left = end && end->reason == FRAMELOCK_END_LEFT;
        std::printf("{\"outcome\":\"%s\",\"frames\":%u,\"checksum\":%u,\"lagMs\":%.1f,\"dataSize\":%zu}\n",
                    has_finished_ ? "finished" : was_left ? "left" : "ended", played_, state_,
                    played_ > WARM_UP_FRAMES ? total_lag_.count() / (played_ - WARM_UP_FRAMES) : 0.0,
                    session_.match_data().value_or(framelock::Bytes{}).size());
        session_.destroy();
    }

    std::map<std::string, std::string> options_;
    framelock::Session<std::uint8_t> session_;
    std::uint32_t state_ = 2166136261u, played_ = 0;
    std::uint8_t pushes_ = 0;
    std::array<Clock::time_point, 256> pushed_at_{};
    std::chrono::duration<double, std::milli> total_lag_{};
    bool has_finished_ = false;
};

#ifdef __EMSCRIPTEN__

void on_timer(void *argument) {
    Game &game = *static_cast<Game *>(argument);
    if (!game.update()) return;
    const auto sleep = std::chrono::ceil<std::chrono::milliseconds>(game.session().time_until_tick());
    emscripten_async_call(on_timer, &game, static_cast<int>(std::clamp<long long>(sleep.count(), 1, 16)));
}

void on_animation_frame(void *game) {
    if (!static_cast<Game *>(game)->update()) emscripten_cancel_main_loop();
}

void run(Game &game) {
    if (game.follows_display()) emscripten_set_main_loop_arg(on_animation_frame, &game, 0, false);
    else on_timer(&game);
}

#else

void run(Game &game) {
    for (Clock::time_point refresh = Clock::now(); game.update();) {
        refresh += std::chrono::microseconds{16667};
        if (game.follows_display()) std::this_thread::sleep_until(refresh);
        else check(game.session().wait_for_frame(std::chrono::milliseconds{100}));
    }
}

#endif

} // namespace

int main(int argc, char **argv) {
    std::map<std::string, std::string> options;
    for (int index = 1; index < argc; index++) {
        const std::string option = argv[index];
        const std::size_t sign = option.find('=');
        options[option.substr(0, sign)] = option.substr(sign + 1);
    }
    static Game game{options};
    run(game);
}
