// The keys and buttons that the game knows, on any platform, and what they do in a fight.
#pragma once

#include "canvas.hpp"
#include "game.hpp"

#include <optional>
#include <string>

namespace duel {

/// A place on the keyboard, whatever its layout. The numbers are USB's, as SDL's scancodes are.
enum class Key : std::uint16_t {
    None = 0,
    A = 4, D = 7, J = 13, K = 14, P = 19, R = 21, W = 26, X = 27, Z = 29,
    Digit1 = 30, Digit2, Digit3, Digit4, Digit5, Digit6,
    Enter = 40, Escape, Backspace, Tab,
    F1 = 58, F2, F3, F4, F9 = 66,
    Right = 79, Left, Down, Up,
    KeypadEnter = 88,
};

/// A gamepad's, named as on an Xbox controller.
enum class Button { A, B, X, Start, Up, Down, Left, Right };

/// The buttons that work the menus, and the key that each counts as.
constexpr std::array<std::pair<Button, Key>, 3> MENU_BUTTONS{{{Button::Start, Key::Enter}, {Button::Up, Key::Up}, {Button::Down, Key::Down}}};

/// A key that went down, text that was typed or pasted, or a click on the canvas.
struct Press {
    Key key = Key::None;
    std::string text{};
    std::optional<Point> click{};
    bool closes_the_window = false;

    [[nodiscard]] bool is_enter() const { return key == Key::Enter || key == Key::KeypadEnter; }
};

/// What the player holds now, on the keyboard and on all gamepads together.
template <class Window> Pad read_pad(const Window &window) {
    static constexpr struct {
        Pad bit;
        Key key, other_key;
        Button button;
    } BINDINGS[] = {
        {LEFT, Key::A, Key::Left, Button::Left},
        {RIGHT, Key::D, Key::Right, Button::Right},
        {JUMP, Key::W, Key::Up, Button::A},
        {PUNCH, Key::J, Key::Z, Button::X},
        {BLOCK, Key::K, Key::X, Button::B},
    };
    constexpr float DEAD_ZONE = 1.F / 3;
    Pad held = 0;
    for (const auto &binding : BINDINGS)
        if (window.is_down(binding.key) || window.is_down(binding.other_key) || window.is_down(binding.button)) held |= binding.bit;
    const float stick = window.stick();
    if (stick < -DEAD_ZONE) held |= LEFT;
    if (stick > DEAD_ZONE) held |= RIGHT;
    return held;
}

} // namespace duel
