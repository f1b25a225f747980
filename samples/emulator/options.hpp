// The command line.
#pragma once

#include "netcode.hpp"

#include <charconv>

namespace emulator {

inline constexpr const char *USAGE = R"(usage: emulator CORE ROM [host [PORT] | join WHERE | spectate WHERE | replay FILE] [OPTION...]

WHERE is HOST:PORT, or with --server a room's code. With no command, two play on this machine.

  --server ADDRESS   meet by a room's code, on this `framelock serve`
  --save FILE        the host's battery save: all start from it, and it is written at the end
  --record FILE      save a replay
  --predict FRAMES   how far to run ahead of the other's input, 1 to 30 (default 8)
  --speed PERCENT    25 to 400, for all
  --check            offline: re-simulate frames on every tick, to see whether the core's saves are complete
  --bind IP          listen on this address alone
  --tickets FOLDER   where to keep the ticket for rejoining after a crash
  --lag MS, --jitter MS, --loss PERCENT   spoil what this machine sends
  --frames COUNT     finish after this many
  --script SEED      for tests: press buttons at random, and take commands from standard input
)";

inline std::uint32_t number(const std::string &name, const std::string &text, std::uint32_t least, std::uint32_t most) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most)
        fail(name + " takes a number from " + std::to_string(least) + " to " + std::to_string(most) + ", not '" + text + "'");
    return value;
}

struct Options {
    std::string core, rom, where, save, record, tickets;
    Role role = Role::Offline;
    std::optional<std::uint32_t> speed, frames, script;
    /// It points into this object.
    framelock::Config config;

    Options(int count, char **arguments) {
        config.prediction_frames = 8;
        config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
        config.delay_frames = 0; // It counts only offline.
        std::vector<std::string> words;
        for (int i = 1; i < count; i++) {
            const std::string word = arguments[i];
            if (word == "--help") usage(stdout, 0);
            if (word == "--check") config.check_prediction = 1;
            else if (word.rfind("--", 0) != 0) words.push_back(word);
            else if (++i < count) set(word, arguments[i]);
            else fail(word + " needs a value; see --help");
        }
        read(words);
        if (config.check_prediction != 0 && role != Role::Offline) fail("--check is for playing offline");
        if (!save.empty() && role != Role::Offline && role != Role::Host) fail("--save is for the host, whose save all start from");
    }
    Options(const Options &) = delete;
    Options &operator=(const Options &) = delete;

private:
    [[noreturn]] static void usage(std::FILE *to, int status) {
        std::fputs(USAGE, to);
        std::exit(status);
    }

    void set(const std::string &name, const char *value) {
        if (name == "--server") config.server_address = value;
        else if (name == "--save") save = value;
        else if (name == "--record") record = value;
        else if (name == "--predict") config.prediction_frames = number(name, value, 1, FRAMELOCK_MAX_PREDICTION_FRAMES);
        else if (name == "--speed") speed = number(name, value, FRAMELOCK_MIN_SPEED_PERCENT, FRAMELOCK_MAX_SPEED_PERCENT);
        else if (name == "--bind") bind_ = value;
        else if (name == "--tickets") tickets = value;
        else if (name == "--lag") config.fake_lag_ms = number(name, value, 0, 1000);
        else if (name == "--jitter") config.fake_jitter_ms = number(name, value, 0, 1000);
        else if (name == "--loss") config.fake_loss_percent = static_cast<float>(number(name, value, 0, 100));
        else if (name == "--frames") frames = number(name, value, 1, INT32_MAX);
        else if (name == "--script") script = number(name, value, 0, UINT32_MAX);
        else fail("there is no option " + name + "; see --help");
    }

    void read(const std::vector<std::string> &words) {
        if (words.size() < 2 || words.size() > 4) usage(stderr, 2);
        core = words[0];
        rom = words[1];
        const std::string command = words.size() > 2 ? words[2] : "";
        if (words.size() > 3) where = words[3];
        if (command == "host") role = Role::Host;
        else if (command == "join" && !where.empty()) role = Role::Join;
        else if (command == "spectate" && !where.empty()) role = Role::Spectate;
        else if (command == "replay" && !where.empty()) role = Role::Replay;
        else if (words.size() > 2) usage(stderr, 2);

        std::uint32_t port = 0;
        if (role == Role::Host && !where.empty()) port = number("host", where, 0, UINT16_MAX);
        else if (role == Role::Host && config.server_address == nullptr) port = 7000;
        if (bind_.find(':') != std::string::npos) bind_ = "[" + bind_ + "]";
        bind_ += ":" + std::to_string(port);
        config.bind_address = bind_.c_str();
    }

    std::string bind_;
};

} // namespace emulator
