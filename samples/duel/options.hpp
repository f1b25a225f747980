// The command line.
#pragma once

#include "netcode.hpp"

#include <charconv>

namespace duel {

/// In the order of FRAMELOCK_DELAY_*.
constexpr std::array<const char *, 4> MODES{"fixed", "variable", "dynamic", "adaptive"};
constexpr std::uint32_t MAX_FAKE_MS = 1000;

/// Who chooses the opponent.
enum class Start { Bot, Command, Menu };

struct Options {
    Role role = Role::Host;
    Start start = Start::Bot;
    /// The port to listen on, the address or the code to connect to, or the replay's path.
    std::string where, server, bind, record, screenshot, tickets;
    /// What the list of rooms shows for a room that this window opens.
    std::string room_name;
    framelock::Config config;
    std::uint32_t scripted_matches = 0, leave_at = 0, corrupt_at = 0, pause_at = 0, hang_at = 0;
    std::optional<std::uint32_t> idle_after;
    bool predicting = false, starts_at_the_list = false;
};

[[noreturn]] inline void usage(const std::string &mistake) {
    std::fprintf(stderr, R"(error: %s

usage: duel [host PORT | join HOST:PORT | spectate HOST:PORT | replay FILE] [OPTIONS]
       duel [host | join CODE | spectate CODE | quick | rooms] --server ADDRESS [OPTIONS]
With no command you play a bot, or with a server you choose in the window.
`quick` plays whoever is waiting, or waits; `rooms` shows the listed rooms.

  --server ADDRESS    meet by a room's code; the address is what `framelock serve` prints
  --topology NAME     mesh (the default), or server, which then runs the match; alike for all
  --list NAME         show the room that you open to everyone, by this name
  --bind IP           use only this address of the machine
  --mode MODE         fixed, variable, dynamic or adaptive (the default); alike for all
  --delay FRAMES      the delay in fixed mode
  --lag MS, --jitter MS, --loss PERCENT
                      the fake link, one way
  --record FILE       save the first match
  --tickets FOLDER    keep the rejoin ticket here, and not among the user's data
  --script MATCHES    let the computer play this many, then exit
  --tick-rate HZ      run faster or slower than 60; alike for all
  --leave-at FRAME    exit in mid-match
  --corrupt-at FRAME  cause a desync
  --pause-at FRAME    pause, unless this window has come back
  --hang-at FRAME     stop and wait to be killed, unless this window has come back
  --idle-after MATCHES
                      then stay in the lobby, and ask for no rematch
  --screenshot FILE   save the last picture as a BMP
)", mistake.c_str());
    std::exit(2);
}

inline void check_command(const Options &options) {
    const bool has_server = !options.server.empty(), is_address = options.where.find(':') != std::string::npos;
    if (options.role == Role::Host && options.where.empty() && !has_server) usage("host needs a port, or --server");
    if (options.role != Role::Join && options.role != Role::Spectate) return;
    if (is_address && has_server) usage("with --server, give a room's code and not an address");
    if (!is_address && !has_server) usage("give HOST:PORT, or a room's code and --server");
}

inline std::uint32_t topology_named(const std::string &name) {
    if (name != "mesh" && name != "server") usage("--topology is mesh or server");
    return name == "mesh" ? FRAMELOCK_TOPOLOGY_MESH : FRAMELOCK_TOPOLOGY_SERVER;
}

inline Options parse_options(const std::vector<std::string> &args) {
    Options options;
    framelock::Config &config = options.config;
    config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
    for (std::size_t i = 0; i < args.size(); i += 2) {
        const std::string &name = args[i];
        const auto value = [&]() -> const std::string & {
            if (i + 1 == args.size()) usage(name + " needs a value");
            return args[i + 1];
        };
        const auto number = [&](std::uint32_t most) {
            std::uint32_t parsed = 0;
            const char *end = value().data() + value().size();
            const auto [stop, error] = std::from_chars(value().data(), end, parsed);
            if (error != std::errc{} || stop != end || parsed > most)
                usage(name + " takes a whole number up to " + std::to_string(most));
            return parsed;
        };
        const auto command = [&](Role role, const std::string &where) {
            options.role = role;
            options.where = where;
            options.start = Start::Command;
        };
        if (name == "host" && (i + 1 == args.size() || args[i + 1].rfind("--", 0) == 0)) {
            command(Role::Host, "");
            i--; // It took no value.
        } else if (name == "quick") {
            command(Role::QuickPlay, "");
            i--;
        } else if (name == "rooms") {
            options.starts_at_the_list = true;
            i--;
        } else if (name == "host") command(Role::Host, std::to_string(number(UINT16_MAX)));
        else if (name == "join") command(Role::Join, value());
        else if (name == "spectate") command(Role::Spectate, value());
        else if (name == "replay") command(Role::Replay, value());
        else if (name == "--server") options.server = value();
        else if (name == "--topology") config.topology = topology_named(value());
        else if (name == "--list") options.room_name = value();
        else if (name == "--bind") options.bind = value();
        else if (name == "--mode")
            config.delay_mode = static_cast<std::uint32_t>(std::find(MODES.begin(), MODES.end(), value()) - MODES.begin());
        else if (name == "--delay") config.delay_frames = number(FRAMELOCK_MAX_DELAY_FRAMES);
        else if (name == "--lag") config.fake_lag_ms = number(MAX_FAKE_MS);
        else if (name == "--jitter") config.fake_jitter_ms = number(MAX_FAKE_MS);
        else if (name == "--loss") config.fake_loss_percent = static_cast<float>(number(100));
        else if (name == "--record") options.record = value();
        else if (name == "--script") options.scripted_matches = number(1000);
        else if (name == "--tick-rate") config.tick_rate_numerator = number(240);
        else if (name == "--leave-at") options.leave_at = number(INT32_MAX);
        else if (name == "--corrupt-at") options.corrupt_at = number(INT32_MAX);
        else if (name == "--pause-at") options.pause_at = number(INT32_MAX);
        else if (name == "--hang-at") options.hang_at = number(INT32_MAX);
        else if (name == "--idle-after") options.idle_after = number(1000);
        else if (name == "--tickets") options.tickets = value();
        else if (name == "--screenshot") options.screenshot = value();
        else usage(name + " is no command or option");
    }
    if (config.delay_mode >= MODES.size()) usage("--mode is fixed, variable, dynamic or adaptive");
    config.list_room = options.room_name.empty() ? 0 : 1;
    const bool is_public = options.role == Role::QuickPlay || options.starts_at_the_list || config.list_room != 0;
    if (options.server.empty() && (is_public || config.topology == FRAMELOCK_TOPOLOGY_SERVER))
        usage("quick, rooms, --list and --topology server need --server");
    if (options.starts_at_the_list && options.start == Start::Command) usage("give one command");
    if (!options.server.empty() && options.start == Start::Bot) options.start = Start::Menu;
    if (options.start == Start::Command) check_command(options);
    return options;
}

} // namespace duel
