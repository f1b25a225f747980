// Capitals, digits and punctuation in five by seven pixels.
#pragma once

#include <cctype>
#include <cstdint>
#include <string_view>

namespace duel {

/// A byte for each row, the top one highest. What the font lacks is blank.
inline std::uint64_t glyph(char letter) {
    constexpr std::string_view LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:;-+/%!'()?_>";
    static constexpr std::uint64_t ROWS[LETTERS.size()] = {
        0x0e11111f111111, 0x1e11111e11111e, 0x0e11101010110e, 0x1e11111111111e, 0x1f10101e10101f, 0x1f10101e101010,
        0x0e11101711110f, 0x1111111f111111, 0x0e04040404040e, 0x0702020202120c, 0x11121418141211, 0x1010101010101f,
        0x111b1515111111, 0x11191513111111, 0x0e11111111110e, 0x1e11111e101010, 0x0e11111115120d, 0x1e11111e141211,
        0x0f10100e01011e, 0x1f040404040404, 0x1111111111110e, 0x11111111110a04, 0x11111115151b11, 0x11110a040a1111,
        0x11110a04040404, 0x1f01020408101f, 0x0e11131519110e, 0x040c040404040e, 0x0e11010204081f, 0x1e01010e01011e,
        0x02060a121f0202, 0x1f101e0101110e, 0x0608101e11110e, 0x1f010204080808, 0x0e11110e11110e, 0x0e11110f01020c,
        0x00000000000404, 0x00000000040408, 0x00040400040400, 0x00040400040408, 0x0000001f000000, 0x0004041f040400,
        0x01010204081010, 0x19190204081313, 0x04040404040004, 0x04040800000000, 0x02040808080402, 0x08040202020408,
        0x0e110102040004, 0x0000000000001f, 0x08040201020408,
    };
    const auto index = LETTERS.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
    return index == std::string_view::npos ? 0 : ROWS[index];
}

} // namespace duel
