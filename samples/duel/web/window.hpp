// A page's canvas, keyboard and gamepads, through view.js and input.js.
#pragma once

#include "../controls.hpp"
#include "page.hpp"

namespace duel {

class Window {
public:
    static constexpr bool IS_PAGE = true;

    std::optional<Press> poll_press() {
        // A browser has no events for a gamepad's buttons.
        for (std::size_t index = 0; index < MENU_BUTTONS.size(); index++) {
            const auto [button, key] = MENU_BUTTONS[index];
            const bool down = is_down(button);
            if (!std::exchange(menu_buttons_down_[index], down) && down) return Press{key};
        }
        const auto next = input_.call<emscripten::val>("nextPress");
        if (next.isUndefined()) return std::nullopt;
        Press press{static_cast<Key>(next["key"].as<int>()), next["text"].as<std::string>()};
        if (const auto click = next["click"]; !click.isUndefined()) press.click = Point{click["x"].as<int>(), click["y"].as<int>()};
        return press;
    }

    [[nodiscard]] bool is_down(Key key) const { return input_.call<bool>("isKeyDown", static_cast<int>(key)); }
    [[nodiscard]] bool is_down(Button button) const { return input_.call<bool>("isButtonDown", static_cast<int>(button)); }

    /// The left sticks, added up: -1 is fully left and 1 fully right.
    [[nodiscard]] float stick() const { return input_.call<float>("stick"); }

    void show(const Canvas &canvas) {
        // In memory a browser wants red first, and alpha last.
        std::transform(canvas.pixels.begin(), canvas.pixels.end(), rgba_.begin(),
                       [](Colour colour) { return __builtin_bswap32(colour << 8 | 0xff); });
        const auto *bytes = reinterpret_cast<const std::uint8_t *>(rgba_.data());
        view_.call<void>("showPicture", emscripten::typed_memory_view(rgba_.size() * sizeof(Colour), bytes));
    }

    /// What the names of the game's tickets start with.
    static std::string data_folder() { return "duel"; }

private:
    emscripten::val input_ = page_object("input"), view_ = page_object("view");
    std::array<bool, MENU_BUTTONS.size()> menu_buttons_down_{};
    std::vector<std::uint32_t> rgba_ = std::vector<std::uint32_t>(std::size_t{WIDTH} * HEIGHT);
};

} // namespace duel
