// The screen that shows the rooms which the server lists.
#pragma once

#include "netcode.hpp"
#include "window.hpp"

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
        std::vector<std::string> lines;
        while (rooms_.size() <= chosen_ + ROWS) {
            const auto room = session_.listing(static_cast<std::uint32_t>(rooms_.size()));
            if (!room) break;
            rooms_.push_back(*room);
            lines.push_back(std::string{room->code} + ", " + status_of(*room) + ", " + room->description);
        }
        return lines;
    }

    /// The code of the room that the player has picked, if this key picks one.
    std::optional<std::string> handle(SDL_Scancode key) {
        if (key == SDL_SCANCODE_R) refresh();
        if (key == SDL_SCANCODE_UP && chosen_ > 0) chosen_--;
        if (key == SDL_SCANCODE_DOWN && chosen_ + 1 < rooms_.size()) chosen_++;
        if (rooms_.empty() || (key != SDL_SCANCODE_RETURN && key != SDL_SCANCODE_KP_ENTER)) return std::nullopt;
        return rooms_[chosen_].code;
    }

    void draw(Canvas &c) const {
        constexpr int NAME = 50, STATUS = 370, PING = 590, TOP = 100;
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
            const int y = TOP + 26 * static_cast<int>(index - first);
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
    static constexpr const char *FREE = "free";

    static std::string status_of(const framelock::Listing &room) {
        if (room.compatible == 0) return "other rules";
        if (room.free_seats > 0) return FREE;
        return room.under_way != 0 ? "playing" : "full";
    }

    void refresh() {
        check(session_.search_rooms());
        rooms_.clear();
        chosen_ = 0;
    }

    framelock::Session<Pad> session_;
    std::vector<framelock::Listing> rooms_;
    std::size_t chosen_ = 0;
};

} // namespace duel
