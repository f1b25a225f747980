// What the frontend's parts hand to each other.
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace emulator {

using Bytes = std::vector<std::uint8_t>;

/// Bit n is the libretro joypad's button n.
using Pad = std::uint16_t;
using Pads = std::array<Pad, 2>;

[[noreturn]] inline void fail(const std::string &why) {
    std::fprintf(stderr, "error: %s\n", why.c_str());
    std::exit(1);
}

/// FNV-1a. It detects accidental differences, but not forgery.
inline std::uint64_t hash(const std::uint8_t *bytes, std::size_t size) {
    std::uint64_t sum = 0xcbf29ce484222325;
    for (std::size_t i = 0; i < size; i++) sum = (sum ^ bytes[i]) * 0x100000001b3;
    return sum;
}

inline std::string hex(std::uint64_t value) {
    char text[17];
    std::snprintf(text, sizeof text, "%016llx", static_cast<unsigned long long>(value));
    return text;
}

/// `what` names the file's purpose, for the error.
inline Bytes read_file(const std::string &path, const std::string &what) {
    const auto give_up = [&] { fail("cannot read the " + what + " " + path + ": " + std::strerror(errno)); };
    std::FILE *file = std::fopen(path.c_str(), "rb");
    if (file == nullptr) give_up();
    Bytes bytes;
    std::uint8_t block[4096];
    while (const std::size_t size = std::fread(block, 1, sizeof block, file)) bytes.insert(bytes.end(), block, block + size);
    if (std::ferror(file) != 0) give_up();
    std::fclose(file);
    return bytes;
}

} // namespace emulator
