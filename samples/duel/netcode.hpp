// All of the game's netcode. Copy it, and put your own Game and Pad in place of ours.
#pragma once

#include "game.hpp"

#include <framelock.hpp>

#include <cstdio>
#include <string>

namespace duel {

enum class Role { Host, Join, Spectate, Replay };

/// A negative result is our mistake or the system's fault. Trouble on the link never is one.
inline framelock::Result check(framelock::Result result) {
    if (!framelock::failed(result)) return result;
    std::fprintf(stderr, "error: %s\n", framelock::last_error());
    std::exit(1);
}

struct Netcode {
    framelock::Session<Pad> session;
    Game game;
    /// The first frame after which the games differed, in this match.
    std::optional<std::uint32_t> desync;
    /// With a server, players meet by a room's code and not by an address.
    bool in_a_room;
    bool server_lost = false;
    /// Why what the player typed is no code, if it is none.
    std::string typo;

    /// `where` is the address or the code to call, or the replay's path. A host needs none.
    Netcode(Role role, const std::string &where, framelock::Config config)
        : in_a_room(config.server_address != nullptr && role != Role::Replay) {
        config.game_id = "duel 1"; // Change it whenever the simulation changes.
        config.pacing = FRAMELOCK_PACING_SUBFRAME;
        config.auto_ready = 0; // A rematch waits until both ask for it.
        if (role == Role::Replay) {
            check(session.open_replay(where.c_str(), config));
            return;
        }
        if (role == Role::Host) config.max_spectators = 8;
        check(session.create(config));
        if (in_a_room) meet_by_code(role, where.c_str());
        else meet_by_address(role, where.c_str());
        if (role == Role::Spectate) return;
        check(session.set_latch_mask(JUMP | PUNCH)); // A tap during a stall still counts.
        check(session.set_ready(true));
    }

    /// Call it whenever session.wait_for_frame() returns. True if the game has moved on a frame.
    bool tick(Pad pad) {
        check(session.push_local_input(session.local_player(), pad));
        check(session.poll_remote_input());
        std::uint32_t frame = 0;
        const bool stepped = check(session.step_frame(&frame)) == framelock::Result::Ok;
        if (stepped) update(frame);
        // Events come at different frames on each peer, so they are for the screen only.
        while (const auto event = session.poll_event()) {
            if (event->kind == FRAMELOCK_EVENT_MATCH_STARTED) desync.reset();
            if (event->kind == FRAMELOCK_EVENT_DESYNC) desync = event->frame;
            if (event->kind == FRAMELOCK_EVENT_SERVER_LOST) server_lost = true;
            if (event->kind == FRAMELOCK_EVENT_ROOM_OPENED) server_lost = false;
            if (event->kind == FRAMELOCK_EVENT_REFUSED || event->kind == FRAMELOCK_EVENT_RECORDING_STOPPED)
                std::puts(event->text);
        }
        return stepped;
    }

    void ask_for_rematch() {
        const bool seated = session.local_player() != FRAMELOCK_NOBODY;
        if (seated && session.state() == framelock::State::Lobby) check(session.set_ready(true));
    }

    /// A room stays open when the opponent leaves between matches, so another can take the seat.
    [[nodiscard]] bool has_an_empty_room() const {
        const auto guest = session.player_stats(1);
        return in_a_room && session.local_player() == 0 && session.state() != framelock::State::Running && guest &&
               guest->peer == FRAMELOCK_NOBODY;
    }

    [[nodiscard]] bool is_relayed() const {
        const auto other = session.player_stats(session.local_player() == 0 ? 1 : 0);
        return other && other->relayed != 0 && !session.end();
    }

private:
    void meet_by_code(Role role, const char *code) {
        if (role == Role::Host) {
            check(session.add_local_player(0));
            check(session.add_open_seat(1));
            check(session.open_room()); // session.room_code() has the code once the server answers.
            return;
        }
        const framelock::Result asked = role == Role::Join ? session.join_room(code) : session.spectate_room(code);
        // This mistake is the player's. A code that has no room ends the session a moment later.
        if (asked == framelock::Result::ErrorArgument) typo = framelock::last_error();
        else check(asked);
    }

    void meet_by_address(Role role, const char *address) {
        if (role == Role::Spectate) {
            check(session.spectate(address));
            return;
        }
        const std::uint32_t seat = role == Role::Host ? 0 : 1;
        check(session.add_local_player(seat));
        check(session.add_remote_player(1 - seat, role == Role::Host ? nullptr : address));
        check(session.connect());
    }

    void update(std::uint32_t frame) {
        if (frame == 0) game = Game{session.seed().value_or(0)};
        Pads pads{};
        for (std::uint32_t player = 0; player < 2; player++) check(session.frame_input(player, pads[player]));
        game.update(pads);
        check(session.set_checksum(game.checksum()));
        // The simulation decides, so every peer names the same frame.
        if (game.phase == Phase::Over) check(session.finish_match(frame));
    }
};

} // namespace duel
