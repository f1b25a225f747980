// A picture in memory, and the few shapes that all the art is made of.
#pragma once

#include "font.hpp"

#include <algorithm>
#include <vector>

namespace duel {

using Colour = std::uint32_t;
constexpr int WIDTH = 640, HEIGHT = 360;
constexpr Colour INK = 0x120d24, WHITE = 0xfff6e8, GREY = 0x948db8, GOLD = 0xffd166, RED = 0xff4d6d, GREEN = 0x5ee6a8;

struct Point {
    int x, y;
};

inline Colour blend(Colour from, Colour to, int percent) {
    const auto share = static_cast<Colour>(std::clamp(percent, 0, 100) * 256 / 100);
    const auto part = [&](Colour mask) { return ((from & mask) * (256 - share) + (to & mask) * share) >> 8 & mask; };
    return part(0xff00ff) | part(0x00ff00);
}

struct Canvas {
    std::vector<Colour> pixels = std::vector<Colour>(std::size_t{WIDTH} * HEIGHT);

    void box(int left, int top, int width, int height, Colour colour, int opacity = 100) {
        for (int y = std::max(top, 0); y < std::min(top + height, HEIGHT); y++)
            for (int x = std::max(left, 0); x < std::min(left + width, WIDTH); x++) {
                const int index = y * WIDTH + x;
                Colour &pixel = pixels[static_cast<std::size_t>(index)];
                pixel = opacity == 100 ? colour : blend(pixel, colour, opacity);
            }
    }

    void oval(Point centre, int across, int up, Colour colour, int opacity = 100) {
        for (int y = -up; y <= up; y++) {
            int half = across;
            while (half > 0 && half * half * (up * up + up) > across * across * (up * up + up - y * y)) half--;
            box(centre.x - half, centre.y + y, 2 * half + 1, 1, colour, opacity);
        }
    }

    void disc(Point centre, int radius, Colour colour, int opacity = 100) {
        oval(centre, radius, radius, colour, opacity);
    }

    void line(Point from, Point to, int radius, Colour colour) {
        const int steps = std::max({std::abs(to.x - from.x), std::abs(to.y - from.y), 1});
        for (int i = 0; i <= steps; i++)
            disc({from.x + (to.x - from.x) * i / steps, from.y + (to.y - from.y) * i / steps}, radius, colour);
    }

    static int width_of(std::string_view words, int scale = 1) { return (6 * static_cast<int>(words.size()) - 1) * scale; }

    void text(int x, int y, std::string_view words, Colour colour, int scale = 1) {
        for (const char letter : words) {
            const std::uint64_t rows = glyph(letter);
            for (int row = 0; row < 7; row++)
                for (int column = 0; column < 5; column++)
                    if ((rows >> (8 * (6 - row) + 4 - column) & 1) != 0)
                        box(x + column * scale, y + row * scale, scale, scale, colour);
            x += 6 * scale;
        }
    }

    /// Centred on `x`, with a shadow.
    void title(int x, int y, std::string_view words, Colour colour, int scale = 1) {
        const int left = x - width_of(words, scale) / 2, drop = (scale + 1) / 2;
        text(left + drop, y + drop, words, INK, scale);
        text(left, y, words, colour, scale);
    }
};

/// Lines that fit the screen, broken between words where there are any.
inline std::vector<std::string_view> wrapped(std::string_view words) {
    constexpr std::size_t COLUMNS = 100;
    std::vector<std::string_view> lines;
    while (!words.empty()) {
        const std::size_t end = words.size() <= COLUMNS ? words.size() : std::min(words.rfind(' ', COLUMNS), COLUMNS);
        lines.push_back(words.substr(0, end));
        words.remove_prefix(std::min(words.find_first_not_of(' ', end), words.size()));
    }
    return lines;
}

} // namespace duel
