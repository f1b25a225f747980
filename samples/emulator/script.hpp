// A stand-in for the person at the window, for tests.
#pragma once

#include "common.hpp"

#include <optional>

#include <poll.h>
#include <unistd.h>

namespace emulator {

/// All twelve buttons at random. They change every few frames, so many predictions are wrong.
inline Pads scripted_pads(std::uint32_t seed, std::uint32_t frame) {
    constexpr Pad BUTTONS = 0xfff;
    const std::array<std::uint32_t, 2> moment{frame / 7, seed};
    const std::uint64_t bits = hash(reinterpret_cast<const std::uint8_t *>(moment.data()), sizeof moment);
    return {static_cast<Pad>(bits >> 16 & BUTTONS), static_cast<Pad>(bits >> 32 & BUTTONS)};
}

/// A line from standard input, if one has begun.
inline std::optional<std::string> poll_line() {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, 0) <= 0) return std::nullopt;
    std::string line;
    for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1; line += letter)
        if (letter == '\n') return line;
    return std::nullopt;
}

} // namespace emulator
