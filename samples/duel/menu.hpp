// The screen on which a player hosts a room, types the code of one, looks for a stranger, or takes on the bot.
#pragma once

#include "controls.hpp"
#include "netcode.hpp"

namespace duel {

class Menu {
public:
    struct Choice {
        Role role;
        std::string code;
        /// The player wants the list of rooms, and has yet to pick one.
        bool browses = false;
        bool against_the_bot = false;
    };

    explicit Menu(bool can_leave) : can_leave_(can_leave) {}

    [[nodiscard]] const std::string &problem() const { return reason_; }

    /// Shows why the last choice failed. Its code stays, to be corrected or typed over.
    void reopen(Role role, const std::string &code, const std::string &reason) {
        row_ = role == Role::Host ? Row::Host : Row::QuickPlay;
        if (role == Role::Join || role == Role::Spectate) {
            typed_.clear();
            type(code);
            caller_ = role;
            was_refused_ = true;
        }
        reason_ = reason;
    }

    void explain(const std::string &reason) { reason_ = reason; }

    std::optional<Choice> handle(const Press &press) {
        if (!press.text.empty()) type(press.text);
        if (press.key == Key::Up) move(-1);
        if (press.key == Key::Down) move(1);
        if (press.key == Key::Backspace && !typed_.empty()) {
            typed_.pop_back();
            was_refused_ = false;
            row_ = Row::Code;
        }
        const bool clicked = press.click && select_at(*press.click) && (row_ != Row::Code || !typed_.empty());
        if (!press.is_enter() && !clicked) return std::nullopt;
        if (row_ == Row::Bot) return Choice{Role::Host, "", false, true};
        if (row_ == Row::Host) return Choice{Role::Host, ""};
        if (row_ == Row::QuickPlay) return Choice{Role::QuickPlay, ""};
        if (row_ == Row::Rooms) return Choice{Role::Join, "", true};
        // The library reads it in any case, with or without the dash, so it goes as it was typed.
        std::string code;
        for (const std::string &letter : typed_) code += letter;
        return Choice{caller_, code};
    }

    void draw(Canvas &c) const {
        const auto label = [&](Row row, const char *words) { c.text(LEFT_EDGE, top_of(row), words, row == row_ ? GOLD : GREY, 3); };
        c.box(0, 0, WIDTH, HEIGHT, INK, 85);
        c.title(WIDTH / 2, 28, "DUEL", WHITE, 7);
        c.text(LEFT_EDGE - 28, top_of(row_), ">", GOLD, 3);
        label(Row::Host, "host a room");
        label(Row::Code, caller_ == Role::Join ? "join" : "watch");
        label(Row::QuickPlay, "quick play");
        label(Row::Rooms, "list of rooms");
        label(Row::Bot, "play the bot");

        std::string shown;
        for (const std::string &letter : typed_) shown += letter.size() == 1 ? letter[0] : '?';
        const int top = top_of(Row::Code);
        c.box(FIELD - 8, top - 6, 18 * (MOST_LETTERS + 1) + 14, 33, 0x221a3e);
        if (shown.empty() && row_ != Row::Code) c.text(FIELD, top + 4, "type its code", GREY, 2);
        else c.text(FIELD, top, row_ == Row::Code && !was_refused_ ? shown + "_" : shown, was_refused_ ? RED : WHITE, 3);

        const std::string keys = "Up/Down choose   Enter go   Ctrl+V paste";
        c.title(WIDTH / 2, HEIGHT - 30, can_leave_ ? keys + "   Esc leave" : keys, GREY);
    }

private:
    enum class Row { Host, Code, QuickPlay, Rooms, Bot };
    static constexpr int LEFT_EDGE = 130, FIELD = 240, TOP = 102, ROW_HEIGHT = 36;
    /// A code has eight, which leaves room for spaces and quotes.
    static constexpr int MOST_LETTERS = 14;

    static int top_of(Row row) { return TOP + ROW_HEIGHT * static_cast<int>(row); }

    void move(int rows) { row_ = static_cast<Row>(std::clamp(static_cast<int>(row_) + rows, 0, static_cast<int>(Row::Bot))); }

    /// False if no row is there.
    bool select_at(Point point) {
        const int y = point.y - TOP + 8;
        if (y < 0 || y / ROW_HEIGHT > static_cast<int>(Row::Bot) || point.x < LEFT_EDGE || point.x > WIDTH - LEFT_EDGE) return false;
        row_ = static_cast<Row>(y / ROW_HEIGHT);
        return true;
    }

    void type(std::string_view text) {
        if (std::exchange(was_refused_, false)) typed_.clear();
        reason_.clear();
        row_ = Row::Code;
        for (const char byte : text) {
            const bool continues_a_letter = (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
            if (continues_a_letter && !typed_.empty()) typed_.back() += byte;
            else if (typed_.size() == MOST_LETTERS) return;
            else typed_.emplace_back(1, byte);
        }
    }

    bool can_leave_;
    Row row_ = Row::Host;
    Role caller_ = Role::Join;
    /// Each letter, in UTF-8.
    std::vector<std::string> typed_;
    bool was_refused_ = false;
    std::string reason_;
};

} // namespace duel
