// The screen that shows the rooms which the server lists.
#pragma once

#include "controls.hpp"
#include "netcode.hpp"

namespace duel {

class RoomList {
public:
    explicit RoomList(const framelock::Config &config) {
        check(session_.create(with_rules(config)));
        refresh();
    }

    /// Takes the rooms that have arrived, and returns a line for each. It asks for no more than a screen beyond the
    /// chosen one, so further pages are fetched only as the player scrolls.
    std::vector<std::string> poll() {
        while (const auto event = session_.poll_event())
            if (event->kind == FRAMELOCK_EVENT_SEARCH_FAILED) problem_ = event->text;
        std::vector<std::string> lines;
        while (rooms_.size() <= chosen_ + ROWS) {
            const auto room = session_.listing(static_cast<std::uint32_t>(rooms_.size()));
            if (!room) break;
            rooms_.push_back(*room);
            lines.push_back(std::string{room->code} + ", " + status_of(*room) + ", " + room->description);
        }
        return lines;
    }

    /// Why the search failed, or empty if it has not.
    [[nodiscard]] const std::string &problem() const { return problem_; }

    /// The code of the room that the player has picked, if this press picks one.
    std::optional<std::string> handle(const Press &press) {
        if (press.key == Key::R) refresh();
        if (press.key == Key::Up && chosen_ > 0) chosen_--;
        if (press.key == Key::Down && chosen_ + 1 < rooms_.size()) chosen_++;
        if (press.click) return code_at(*press.click);
        if (rooms_.empty() || !press.is_enter()) return std::nullopt;
        return rooms_[chosen_].code;
    }

    void draw(Canvas &c) const {
        constexpr int NAME = 50, STATUS = 370, PING = 590;
        constexpr std::size_t MOST_LETTERS = 25;
        c.box(0, 0, WIDTH, HEIGHT, INK, 85);
        c.title(WIDTH / 2, 30, "ROOMS", WHITE, 5);
        c.title(WIDTH / 2, HEIGHT - 30, "Up/Down choose   Enter join   R refresh   Esc back", GREY);
        if (rooms_.empty()) return c.title(WIDTH / 2, 160, session_.is_listing_pending(0) ? "asking the server" : "no rooms found", GREY, 2);
        c.text(NAME, TOP - 18, "room", GREY);
        c.text(STATUS, TOP - 18, "seat", GREY);
        c.text(PING - Canvas::width_of("to its server"), TOP - 18, "to its server", GREY);
        const std::size_t first = chosen_ / ROWS * ROWS;
        for (std::size_t index = first; index < std::min(first + ROWS, rooms_.size()); index++) {
            const framelock::Listing &room = rooms_[index];
            const int y = TOP + ROW_HEIGHT * static_cast<int>(index - first);
            const std::string status = status_of(room), ping = std::to_string(room.round_trip_us / 1000) + " ms";
            const Colour colour = index == chosen_ ? GOLD : status == FREE ? WHITE : GREY;
            const std::string_view name = room.description[0] != 0 ? room.description : room.code;
            if (index == chosen_) c.text(NAME - 22, y, ">", GOLD, 2);
            c.text(NAME, y, name.substr(0, MOST_LETTERS), colour, 2);
            c.text(STATUS, y, status, status == FREE ? GREEN : GREY, 2);
            c.text(PING - Canvas::width_of(ping, 2), y, ping, colour, 2);
        }
    }

private:
    static constexpr std::size_t ROWS = 8;
    static constexpr int TOP = 100, ROW_HEIGHT = 26;
    static constexpr const char *FREE = "free";

    static std::string status_of(const framelock::Listing &room) {
        if (room.compatible == 0) return "other rules";
        if (room.free_seats > 0) return FREE;
        return room.under_way != 0 ? "playing" : "full";
    }

    [[nodiscard]] std::optional<std::string> code_at(Point point) const {
        const int y = point.y - TOP + 6;
        const std::size_t row = static_cast<std::size_t>(y / ROW_HEIGHT), index = chosen_ / ROWS * ROWS + row;
        if (y < 0 || row >= ROWS || index >= rooms_.size()) return std::nullopt;
        return rooms_[index].code;
    }

    void refresh() {
        check(session_.search_rooms());
        problem_.clear();
        rooms_.clear();
        chosen_ = 0;
    }

    framelock::Session<Pad> session_;
    std::vector<framelock::Listing> rooms_;
    std::size_t chosen_ = 0;
    std::string problem_;
};

} // namespace duel
