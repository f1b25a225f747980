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

    /// `where` is the address to listen on or to call, or the replay's path.
    Netcode(Role role, const std::string &where, framelock::Config config) {
        config.game_id = "duel 1"; // Change it whenever the simulation changes.
        config.pacing = FRAMELOCK_PACING_SUBFRAME;
        config.auto_ready = 0; // A rematch waits until both ask for it.
        if (role == Role::Replay) {
            check(session.open_replay(where.c_str(), config));
            return;
        }
        if (role == Role::Host) {
            config.bind_address = where.c_str();
            config.max_spectators = 8;
        }
        check(session.create(config));
        if (role == Role::Spectate) {
            check(session.spectate(where.c_str()));
            return;
        }
        check(session.set_latch_mask(JUMP | PUNCH)); // A tap during a stall still counts.
        const std::uint32_t seat = role == Role::Host ? 0 : 1;
        check(session.add_local_player(seat));
        check(session.add_remote_player(1 - seat, role == Role::Host ? nullptr : where.c_str()));
        check(session.connect());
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
            if (event->kind == FRAMELOCK_EVENT_REFUSED || event->kind == FRAMELOCK_EVENT_RECORDING_STOPPED)
                std::puts(event->text);
        }
        return stepped;
    }

    void ask_for_rematch() {
        const bool seated = session.local_player() != FRAMELOCK_NOBODY;
        if (seated && session.state() == framelock::State::Lobby) check(session.set_ready(true));
    }

private:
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
