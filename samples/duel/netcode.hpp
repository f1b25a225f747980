// All of the game's netcode. Copy it, and put your own Game and Pad in place of ours.
#pragma once

#include "game.hpp"

#include <framelock.hpp>

#include <cstdio>
#include <functional>
#include <string>

namespace duel {

enum class Role { Host, Join, QuickPlay, Rejoin, Spectate, Replay };

/// A negative result is misuse or a system failure. Network trouble never gives one.
inline framelock::Result check(framelock::Result result) {
    if (!framelock::failed(result)) return result;
    std::fprintf(stderr, "error: %s\n", framelock::last_error());
    std::exit(1);
}

/// How far the picture may run ahead of the opponent's input, once prediction is turned on.
constexpr std::uint32_t PREDICTION_FRAMES = 8;

/// A search needs them too, to tell which rooms this game could join.
inline framelock::Config with_rules(framelock::Config config) {
    config.game_id = "duel 2"; // Change it whenever the simulation changes.
    config.pacing = FRAMELOCK_PACING_SUBFRAME;
    config.auto_ready = 0; // A rematch waits until both ask for it.
    config.allow_rejoin = 1;
    config.disconnect_timeout_ms = 60'000; // Time enough to start the game again.
    config.snapshots = 1; // Whoever comes back loads the state, and need not step the whole match.
    config.allow_pause = 1;
    config.prediction_frames = PREDICTION_FRAMES;
    return config;
}

struct Netcode {
    framelock::Session<Pad> session;
    /// `game` has had only confirmed input, and decides who wins. `shown` is a copy that runs ahead on predicted input.
    Game game, shown;
    /// How many frames `game` has had, over all matches.
    std::uint32_t confirmed_frames = 0;
    /// The opponent has confirmed the end of the match that `game` shows, so its result stands.
    bool finished = false;
    /// The first frame after which the games differed, in this match.
    std::optional<std::uint32_t> desync;
    /// With a server, players meet by a room's code and not by an address.
    bool in_a_room;
    /// Strangers can find the room that this window has.
    bool is_listed;
    bool server_lost = false;
    /// True from rejoining with a ticket until we have caught up and have our seat again.
    bool rejoining;
    /// The peer that has fallen silent, and that the match waits for.
    std::optional<std::uint32_t> away;
    /// Why the given code or ticket is malformed. Empty if it is not.
    std::string code_or_ticket_error;
    /// Keeps each new ticket where it survives a crash. Unset, there is no coming back.
    std::function<void(const framelock::Bytes &)> save_ticket;

    /// `where` is the address or the code to connect to, or the replay's path. Hosting and quick play need none,
    /// and nor does Role::Rejoin, which needs the last `ticket` that was saved.
    Netcode(Role role, const std::string &where, framelock::Config config, const framelock::Bytes &ticket = {})
        : in_a_room(config.server_address != nullptr && role != Role::Replay),
          is_listed(role == Role::QuickPlay || config.list_room != 0), rejoining(role == Role::Rejoin) {
        config = with_rules(config);
        if (role == Role::Replay) {
            check(session.open_replay(where.c_str(), config));
            return;
        }
        if (role != Role::Spectate) config.max_spectators = 8; // The guest leads once the host has crashed.
        check(session.create(config));
        // The ticket says how to find the match, whether we met by address or by code.
        if (rejoining) check_code_or_ticket(session.rejoin(ticket.data(), ticket.size()));
        else if (role == Role::QuickPlay) check(session.quick_play());
        else if (in_a_room) meet_by_code(role, where.c_str());
        else if (config.transport == FRAMELOCK_TRANSPORT_EXTERNAL) meet_by_own_transport(role);
        else meet_by_address(role, where.c_str());
        if (role == Role::Spectate) return;
        check(session.set_latch_mask(JUMP | PUNCH)); // A tap during a stall still counts.
        check(session.set_prediction_frames(0)); // Until the player asks, the loop shows only confirmed frames.
        check(session.set_ready(true));
    }

    /// Call it whenever session.wait_for_frame() returns, and again while session.is_behind(). True if
    /// `shown` has moved on a frame.
    bool tick(Pad pad) {
        check(session.push_local_input(session.local_player(), pad));
        check(session.poll_remote_input());
        framelock::Prediction prediction{};
        const bool predicted = check(session.predict_frame(prediction)) == framelock::Result::Ok;
        if (predicted) run_ahead(prediction);
        while (step()) confirmed_frames++;
        while (const auto event = session.poll_event()) handle(*event);
        return predicted && !prediction.halted;
    }

    void toggle_pause() { check(session.set_paused(session.stats().paused_by == FRAMELOCK_NOBODY)); }

    void ask_for_rematch() {
        const bool seated = session.local_player() != FRAMELOCK_NOBODY;
        if (seated && session.state() == framelock::State::Lobby) check(session.set_ready(true));
    }

    /// A room stays open when the opponent leaves between matches, so another can take the seat.
    [[nodiscard]] bool has_an_empty_room() const {
        // On the server the room outlives its opener, so the player in seat 1 may be the one who has it.
        const std::uint32_t seat = session.local_player();
        const bool has_the_room = seat == 0 || (seat == 1 && session.stats().is_host != 0);
        const auto other = session.player_stats(seat == 0 ? 1 : 0);
        return in_a_room && !rejoining && has_the_room && session.state() != framelock::State::Running && other &&
               other->peer == FRAMELOCK_NOBODY;
    }

    [[nodiscard]] bool is_relayed() const {
        const auto other = session.player_stats(session.local_player() == 0 ? 1 : 0);
        return other && other->relayed != 0 && !session.end();
    }

private:
    /// A malformed code or ticket is not our mistake. A stale one ends the session a moment later.
    void check_code_or_ticket(framelock::Result result) {
        if (result == framelock::Result::ErrorArgument) code_or_ticket_error = framelock::last_error();
        else check(result);
    }

    void meet_by_code(Role role, const char *code) {
        if (role == Role::Host) {
            check(session.add_local_player(0));
            check(session.add_open_seat(1));
            check(session.open_room()); // session.room_code() has the code once the server answers.
            return;
        }
        check_code_or_ticket(role == Role::Join ? session.join_room(code) : session.spectate_room(code));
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

    /// The game carries the datagrams itself, to the one machine that it calls route 1.
    void meet_by_own_transport(Role role) {
        const std::uint32_t seat = role == Role::Host ? 0 : 1;
        check(session.add_local_player(seat));
        check(session.add_external_player(1 - seat, 1));
        check(session.connect());
    }

    void run_ahead(const framelock::Prediction &prediction) {
        if (prediction.first_changed == 0) {
            game = shown = Game{session.seed().value_or(0)};
            unstepped_ = 0;
        }
        const auto state = session.snapshot();
        if (state) load(*state, prediction.frame);
        // If every prediction was right, only the new frame is run.
        const bool roll_back = state || prediction.halted || prediction.first_changed < prediction.frame;
        if (roll_back) shown = game;
        for (std::uint32_t frame = roll_back ? unstepped_ : prediction.frame; frame != prediction.frame + 1; frame++) {
            Pads pads{};
            for (std::uint32_t player = 0; player < 2; player++) check(session.predicted_input(frame, player, pads[player]));
            shown.update(pads);
        }
    }

    void load(const framelock::Bytes &state, std::uint32_t frame) {
        unstepped_ = frame;
        if (game.load(state)) return;
        std::puts("the opponent sent a state that no game can have");
        check(session.leave());
    }

    /// False once there is no further confirmed frame.
    bool step() {
        std::uint32_t frame = 0;
        const bool stepped = check(session.step_frame(&frame)) == framelock::Result::Ok;
        if (stepped) update(frame);
        if (session.wants_snapshot()) {
            const framelock::Bytes state = game.save();
            check(session.give_snapshot(state.data(), state.size()));
        }
        return stepped;
    }

    void update(std::uint32_t frame) {
        Pads pads{};
        for (std::uint32_t player = 0; player < 2; player++) check(session.frame_input(player, pads[player]));
        game.update(pads);
        finished = false;
        unstepped_ = frame + 1;
        check(session.set_checksum(game.checksum()));
        // The simulation decides, so every peer names the same frame.
        if (game.phase == Phase::Over) check(session.finish_match(frame));
    }

    /// Events come at different frames on each peer, so they never touch the game.
    void handle(const framelock::Event &event) {
        switch (event.kind) {
        case FRAMELOCK_EVENT_NEW_TICKET:
            rejoining = false; // A return between matches has nothing to catch up with, and ends with the rematch.
            if (const auto ticket = session.ticket(); ticket && save_ticket) save_ticket(*ticket);
            break;
        case FRAMELOCK_EVENT_PEER_RESUMED:
            if (event.peer == session.local_player()) rejoining = false;
            away.reset();
            break;
        case FRAMELOCK_EVENT_PEER_LEFT: away.reset(); break;
        case FRAMELOCK_EVENT_PEER_INTERRUPTED: away = event.peer; break;
        case FRAMELOCK_EVENT_MATCH_STARTED: desync.reset(); break;
        case FRAMELOCK_EVENT_MATCH_FINISHED: finished = true; break;
        case FRAMELOCK_EVENT_DESYNC: desync = event.frame; break;
        case FRAMELOCK_EVENT_SERVER_LOST: server_lost = true; break;
        case FRAMELOCK_EVENT_ROOM_OPENED: server_lost = false; break;
        case FRAMELOCK_EVENT_REFUSED:
        case FRAMELOCK_EVENT_DELAY_REFUSED:
        case FRAMELOCK_EVENT_SNAPSHOT_MISSED:
        case FRAMELOCK_EVENT_RECORDING_STOPPED: std::puts(event.text); break;
        default: break;
        }
    }

    /// The next frame to run on `game`.
    std::uint32_t unstepped_ = 0;
};

} // namespace duel
