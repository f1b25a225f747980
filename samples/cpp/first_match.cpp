// A whole online match. Two bots press random buttons; both sides must reach the same checksum.
//
//   first_match host 7000
//   first_match join 192.0.2.1:7000
//
// Then, optionally and in this order: fixed|variable|dynamic|adaptive, fake lag and jitter in ms
// (one way), fake loss in percent, and the number of frames to play.
#include <framelock.hpp>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

namespace {

// Input is plain bytes of absolute state: what is held now, not what has changed.
struct Pad {
    std::uint8_t buttons;
    std::int8_t stick;
};

// Your simulation goes here. It must depend on nothing but its state and the pads.
std::uint32_t update(std::uint32_t state, const std::array<Pad, 2> &pads) {
    for (const Pad pad : pads)
        state = (state ^ pad.buttons ^ std::uint32_t{static_cast<std::uint8_t>(pad.stick)} << 8) * 16777619u;
    return state;
}

Pad read_pad(std::uint32_t seat) {
    static std::minstd_rand dice{seat + 1};
    static Pad pad{};
    if (dice() % 8 == 0) pad = {static_cast<std::uint8_t>(dice()), static_cast<std::int8_t>(dice() % 128)};
    return pad;
}

framelock::Result check(framelock::Result result) {
    if (!framelock::failed(result)) return result;
    std::fprintf(stderr, "error: %s\n", framelock::last_error());
    std::exit(1);
}

[[noreturn]] void usage() {
    std::fputs("usage: first_match host PORT | join HOST:PORT [MODE [LAG [JITTER [LOSS [FRAMES]]]]]\n", stderr);
    std::exit(2);
}

std::uint32_t number(const std::vector<std::string> &args, std::size_t index, std::uint32_t otherwise) {
    if (index >= args.size()) return otherwise;
    if (args[index].empty() || args[index].find_first_not_of("0123456789") != std::string::npos) usage();
    return static_cast<std::uint32_t>(std::strtoul(args[index].c_str(), nullptr, 10));
}

std::uint32_t delay_mode(const std::string &name) {
    if (name == "fixed") return FRAMELOCK_DELAY_FIXED;
    if (name == "dynamic") return FRAMELOCK_DELAY_DYNAMIC;
    if (name == "adaptive") return FRAMELOCK_DELAY_ADAPTIVE;
    if (name != "variable") usage();
    return FRAMELOCK_DELAY_VARIABLE;
}

} // namespace

int main(int argc, char **argv) {
    using framelock::Result;
    const std::vector<std::string> args(argv, argv + argc);
    if (argc < 3 || (args[1] != "host" && args[1] != "join")) usage();
    const bool hosting = args[1] == "host";
    const std::uint32_t seat = hosting ? 0 : 1, frames = number(args, 7, 300);
    const std::string port = hosting ? ":" + args[2] : ":0";

    framelock::Config config;
    config.game_id = "first match 1"; // Change it whenever the simulation changes.
    config.bind_address = port.c_str();
    config.auto_ready = 0; // Or a rematch would follow the finish at once.
    config.pacing = FRAMELOCK_PACING_TICK; // We have no vsync, so the library keeps time.
    config.delay_mode = delay_mode(argc > 3 ? args[3] : "adaptive");
    config.fake_lag_ms = number(args, 4, 0);
    config.fake_jitter_ms = number(args, 5, 0);
    config.fake_loss_percent = static_cast<float>(number(args, 6, 0));

    framelock::Session<Pad> session;
    check(session.create(config));
    check(session.add_local_player(seat));
    check(session.add_remote_player(1 - seat, hosting ? nullptr : argv[2]));
    check(session.connect());
    check(session.set_ready(true));
    if (hosting) std::printf("listening on port %u\n", unsigned{session.local_port()});
    std::fflush(stdout);

    std::uint32_t state = 2166136261u, played = 0;
    Result stepped = Result::NotReady;
    bool finished = false;
    while (!finished && stepped != Result::Ended) {
        // This wakes for an input as well as for a tick, so the loop suits sub-frame pacing too.
        check(session.wait_for_frame(std::chrono::milliseconds{100}));
        check(session.push_local_input(seat, read_pad(seat)));
        check(session.poll_remote_input());
        stepped = check(session.step_frame());
        if (stepped == Result::Ok) {
            std::array<Pad, 2> pads{};
            for (std::uint32_t player = 0; player < 2; player++) check(session.frame_input(player, pads[player]));
            state = update(state, pads);
            if (++played >= frames) check(session.finish_match(played - 1));
        }
        while (const auto event = session.poll_event()) {
            std::puts(event->text);
            // There is a result only once the other side has confirmed the last frame.
            if (event->kind == FRAMELOCK_EVENT_MATCH_FINISHED) finished = true;
        }
        std::fflush(stdout);
    }

    const framelock::Stats stats = session.stats();
    std::printf("round trip %.1f ms, delay %u, frames %u, stalls %u (%.0f ms), checksum %08x\n",
                stats.round_trip_us / 1e3, stats.delay_frames, played, stats.stalls,
                static_cast<double>(stats.stalled_us) / 1e3, state);
    return finished ? 0 : 1;
}
