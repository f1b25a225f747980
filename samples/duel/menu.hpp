// The screen on which a player hosts a room, or types the code of one.
#pragma once

#include "netcode.hpp"
#include "window.hpp"

namespace duel {

class Menu {
public:
    struct Choice {
        Role role;
        std::string code;
    };

    /// Shows why the last choice failed. Its code stays, to be corrected or typed over.
    void reopen(Role role, const std::string &code, const std::string &reason) {
        if (role != Role::Host) {
            typed_.clear();
            type(code);
            caller_ = role;
        }
        row_ = role == Role::Host ? Row::Host : Row::RefusedCode;
        reason_ = reason;
    }

    void explain(const std::string &reason) { reason_ = reason; }

    std::optional<Choice> handle(const Press &press) {
        if (!press.text.empty()) type(press.text);
        if (press.key == SDL_SCANCODE_UP) row_ = Row::Host;
        if (press.key == SDL_SCANCODE_DOWN) row_ = Row::Code;
        if (press.key == SDL_SCANCODE_BACKSPACE && !typed_.empty()) {
            typed_.pop_back();
            row_ = Row::Code;
        }
        if (press.key != SDL_SCANCODE_RETURN && press.key != SDL_SCANCODE_KP_ENTER) return std::nullopt;
        if (row_ == Row::Host) return Choice{Role::Host, ""};
        // The library reads it in any case, with or without the dash, so it goes as it was typed.
        std::string code;
        for (const std::string &letter : typed_) code += letter;
        return Choice{caller_, code};
    }

    void draw(Canvas &c) const {
        constexpr int LEFT_EDGE = 130, FIELD = 240;
        const bool hosting = row_ == Row::Host;
        c.box(0, 0, WIDTH, HEIGHT, INK, 85);
        c.title(WIDTH / 2, 50, "DUEL", WHITE, 7);
        c.text(LEFT_EDGE - 28, hosting ? 140 : 186, ">", GOLD, 3);
        c.text(LEFT_EDGE, 140, "host a room", hosting ? GOLD : GREY, 3);
        c.text(LEFT_EDGE, 186, caller_ == Role::Join ? "join" : "watch", hosting ? GREY : GOLD, 3);

        std::string shown;
        for (const std::string &letter : typed_) shown += letter.size() == 1 ? letter[0] : '?';
        c.box(FIELD - 8, 178, 18 * (MOST_LETTERS + 1) + 14, 37, 0x221a3e);
        if (shown.empty() && hosting) c.text(FIELD, 190, "type its code", GREY, 2);
        else c.text(FIELD, 186, row_ == Row::Code ? shown + "_" : shown, row_ == Row::RefusedCode ? RED : WHITE, 3);

        const auto lines = wrapped(reason_);
        for (std::size_t line = 0; line < lines.size(); line++)
            c.title(WIDTH / 2, 240 + 12 * static_cast<int>(line), lines[line], RED);
        c.title(WIDTH / 2, HEIGHT - 30, "Up/Down choose   Enter go   Ctrl+V paste   Esc leave", GREY);
    }

private:
    enum class Row { Host, Code, RefusedCode };
    /// A code has eight, which leaves room for spaces and quotes.
    static constexpr int MOST_LETTERS = 14;

    void type(std::string_view text) {
        if (row_ == Row::RefusedCode) typed_.clear();
        reason_.clear();
        row_ = Row::Code;
        for (const char byte : text) {
            const bool continues_a_letter = (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
            if (continues_a_letter && !typed_.empty()) typed_.back() += byte;
            else if (typed_.size() == MOST_LETTERS) return;
            else typed_.emplace_back(1, byte);
        }
    }

    Row row_ = Row::Host;
    Role caller_ = Role::Join;
    /// Each letter, in UTF-8.
    std::vector<std::string> typed_;
    std::string reason_;
};

} // namespace duel
