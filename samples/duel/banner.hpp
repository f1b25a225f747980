// The words across the middle of the screen: rounds, results, and how the session ended.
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

inline Banner room_banner(const Netcode &net) {
    const auto code = net.session.room_code();
    if (!code) return {"OPENING A ROOM", "waiting for the server"};
    if (net.server_lost) return {*code, "the server is silent, so nobody can join for now", RED};
    const char *first = net.is_listed ? "this room is listed: waiting for an opponent" : "give this code to your opponent";
    const std::string next = net.game.frame == 0 ? first : "your opponent left, and another may join";
    return {*code, next + ". Spectators use " + net.session.spectator_code().value_or(""), GOLD};
}

inline Banner banner_for(const Netcode &net, const Names &names, bool is_long_stall) {
    const Game &game = net.game; // The confirmed state, so that no knockout or win is ever taken back.
    const auto me = net.session.player_stats(net.session.local_player());
    if (net.desync) {
        const char *next = me && net.session.state() == framelock::State::Lobby ? ". Enter: rematch" : "";
        return {"DESYNC", "the games differ after frame " + std::to_string(*net.desync) + next, RED};
    }
    if (const auto end = net.session.end()) {
        if (end->reason == FRAMELOCK_END_REPLAY_OVER)
            return {"REPLAY OVER", net.finished ? result_of(game, names) : ""};
        if (end->reason == FRAMELOCK_END_LEFT) return {me ? "OPPONENT LEFT" : "MATCH CLOSED", end->text, GOLD};
        return {game.frame == 0 ? "CANNOT CONNECT" : "CONNECTION LOST", end->text, RED};
    }
    if (net.rejoining) {
        if (net.session.stats().joining != 0) return {"REJOINING", "catching up", GOLD};
        const bool answered = net.session.state() == framelock::State::Lobby;
        return {"REJOINING", answered ? "waiting for your opponent" : "connecting to the match that this window was in", GOLD};
    }
    if (net.has_an_empty_room()) return room_banner(net);
    const framelock::Stats stats = net.session.stats();
    const bool is_held = is_long_stall && stats.stall_cause == FRAMELOCK_STALL_GAME && stats.waiting_for < names.size();
    if (is_held && !net.away && stats.paused_by == FRAMELOCK_NOBODY)
        return {"WAITING FOR " + names[stats.waiting_for], "their game is not running, as in a hidden tab", GOLD};
    if (game.frame == 0) {
        if (net.session.state() != framelock::State::Connecting) return {"GET READY", "measuring the link"};
        if (net.session.local_player() != 0 || net.session.local_port() == 0) return {"CONNECTING", "waiting for the host to answer"};
        return {"WAITING", "for an opponent, on port " + std::to_string(net.session.local_port())};
    }
    if (net.finished) {
        const char *next = !me ? "" : me->ready != 0 ? "rematch: waiting for your opponent" : "Enter or Start: rematch";
        return {result_of(game, names), next, GOLD};
    }
    if (net.away) {
        const std::string player = std::to_string(*net.away + 1);
        return {"PLAYER " + player + " IS AWAY", "waiting for player " + player + " to come back", GOLD};
    }
    if (stats.paused_by < names.size()) return {"PAUSED BY " + names[stats.paused_by], me ? "P: go on" : ""};
    if (game.phase == Phase::Over) return {"MATCH OVER", "confirming the result"};
    if (game.phase == Phase::Intro) return {"ROUND " + std::to_string(game.round), ""};
    if (game.phase == Phase::Outro) return {game.time_left == 0 ? "TIME" : "K.O.", "", RED};
    return {game.phase_frame < 30 ? "FIGHT!" : "", "", GOLD};
}

inline void draw_banner(Canvas &c, const Banner &banner) {
    if (banner.title.empty()) return;
    const auto lines = wrapped(banner.detail);
    c.box(0, 76, WIDTH, 55 + 12 * static_cast<int>(lines.size()), INK, 75);
    c.title(WIDTH / 2, 86, banner.title, banner.colour, 5);
    for (std::size_t line = 0; line < lines.size(); line++)
        c.title(WIDTH / 2, 129 + 12 * static_cast<int>(line), lines[line], WHITE);
}

/// Under the menu or the list of rooms.
inline void draw_problem(Canvas &c, std::string_view problem) {
    const auto lines = wrapped(problem);
    for (std::size_t line = 0; line < lines.size(); line++) c.title(WIDTH / 2, 284 + 12 * static_cast<int>(line), lines[line], RED);
}

/// Players should know, since the detour may be why the delay is high.
inline void draw_relay_notice(Canvas &c) {
    constexpr std::string_view WORDS = "relayed: no direct path";
    c.box(WIDTH / 2 - Canvas::width_of(WORDS) / 2 - 5, 60, Canvas::width_of(WORDS) + 10, 13, INK, 75);
    c.title(WIDTH / 2, 63, WORDS, GOLD);
}

} // namespace duel
