// The words across the middle of the screen: rounds, results, and what became of the session.
#pragma once

#include "netcode.hpp"
#include "scene.hpp"

namespace duel {

struct Banner {
    std::string title, detail;
    Colour colour = WHITE;
};

inline std::string result_of(const Game &game, const Names &names) {
    const int lead = game.fighters[0].wins - game.fighters[1].wins;
    return lead == 0 ? "DRAW" : "WINNER: " + names[lead > 0 ? 0 : 1];
}

inline Banner banner_for(const Netcode &net, const Names &names) {
    const Game &game = net.game;
    const auto me = net.session.player_stats(net.session.local_player());
    if (net.desync) {
        const char *next = me && net.session.state() == framelock::State::Lobby ? ". Enter: rematch" : "";
        return {"DESYNC", "the games differ after frame " + std::to_string(*net.desync) + next, RED};
    }
    if (const auto end = net.session.end()) {
        if (end->reason == FRAMELOCK_END_REPLAY_OVER)
            return {"REPLAY OVER", game.phase == Phase::Over ? result_of(game, names) : ""};
        if (end->reason == FRAMELOCK_END_LEFT) return {me ? "OPPONENT LEFT" : "MATCH CLOSED", end->text, GOLD};
        return {game.frame == 0 ? "CANNOT CONNECT" : "CONNECTION LOST", end->text, RED};
    }
    if (game.frame == 0) {
        if (net.session.state() != framelock::State::Connecting) return {"GET READY", "measuring the link"};
        if (net.session.local_player() != 0) return {"CALLING", "waiting for the host to answer"};
        return {"WAITING", "for an opponent, on port " + std::to_string(net.session.local_port())};
    }
    if (game.phase == Phase::Over) {
        const char *next = !me ? "" : me->ready != 0 ? "rematch: waiting for your opponent" : "Enter or Start: rematch";
        return {result_of(game, names), next, GOLD};
    }
    if (game.phase == Phase::Intro) return {"ROUND " + std::to_string(game.round), ""};
    if (game.phase == Phase::Outro) return {game.time_left == 0 ? "TIME" : "K.O.", "", RED};
    return {game.phase_frame < 30 ? "FIGHT!" : "", "", GOLD};
}

inline void draw_banner(Canvas &c, const Banner &banner) {
    if (banner.title.empty()) return;
    constexpr std::size_t COLUMNS = 100;
    const std::string_view detail = banner.detail;
    c.box(0, 76, WIDTH, 55 + 12 * static_cast<int>((detail.size() + COLUMNS - 1) / COLUMNS), INK, 75);
    c.title(WIDTH / 2, 86, banner.title, banner.colour, 5);
    for (std::size_t start = 0; start < detail.size(); start += COLUMNS)
        c.title(WIDTH / 2, 129 + 12 * static_cast<int>(start / COLUMNS), detail.substr(start, COLUMNS), WHITE);
}

} // namespace duel
