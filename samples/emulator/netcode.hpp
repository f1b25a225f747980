// All of the frontend's netcode. Of the emulator it asks only: run a frame, save, and load.
#pragma once

#include "ring.hpp"
#include "start.hpp"

#include <framelock.hpp>

#include <functional>
#include <optional>

namespace emulator {

using framelock::Result;

enum class Role { Offline, Host, Join, Rejoin, Spectate, Replay };

/// A negative result is misuse or a system failure. Network trouble never gives one.
inline Result check(Result result) {
    if (framelock::failed(result)) fail(framelock::last_error());
    return result;
}

class Netcode {
public:
    framelock::Session<Pad> session;
    Ring ring;
    /// The number of confirmed frames. The ring runs up to `prediction_frames` ahead of it.
    std::uint32_t confirmed_frames = 0;
    /// Called after each confirmed frame.
    std::function<void(std::uint32_t frame)> on_confirmed;
    /// The path of a replay that is yet to be started.
    std::string record_to;
    /// Why we have left, if the host has another ROM.
    std::string rom_mismatch;

    Netcode(Core &core, Role role, const framelock::Config &config)
        : ring(core, config.prediction_frames), core_(core), role_(role), config_(config),
          game_id_("emulator 2, " + core.name) {
        const Fraction rate = as_fraction(core.av.timing.fps);
        config_.game_id = game_id_.c_str();
        config_.tick_rate_numerator = rate.numerator;
        config_.tick_rate_denominator = rate.denominator;
        config_.follow_host = 1; // Even with a ROM of another rate, get far enough to hear the host's.
        config_.auto_ready = 0;  // Not until the ROMs are compared.
        config_.pacing = FRAMELOCK_PACING_TICK;
        config_.snapshots = 1;
        config_.key_frame_interval = 300;
        config_.allow_pause = 1;
        config_.allow_speed = 1;
        config_.allow_rejoin = 1;
        config_.disconnect_timeout_ms = 60'000; // Time enough to start the program again.
        config_.max_spectators = role == Role::Spectate ? 0 : 8;
    }

    /// `where` is the host's address, or with a server its room's code, or a replay's path.
    void open(const char *where) {
        const bool by_code = config_.server_address != nullptr;
        check(role_ == Role::Replay ? session.open_replay(where, config_) : session.create(config_));
        if (role_ == Role::Join) check(by_code ? session.join_room(where) : session.join(where));
        if (role_ == Role::Spectate) check(by_code ? session.spectate_room(where) : session.spectate(where));
        if (role_ != Role::Host && role_ != Role::Offline) return;
        const Bytes start = pack_start(core_);
        check(session.set_match_data(start.data(), start.size()));
        check(session.add_local_player(0));
        check(role_ == Role::Host ? session.add_open_seat(1) : session.add_local_player(1));
        check(role_ == Role::Host && by_code ? session.open_room() : session.connect());
    }

    /// Instead of open(). False if the ticket is damaged; a stale one ends the session a moment later.
    bool rejoin(const Bytes &ticket) {
        check(session.create(config_));
        return session.rejoin(ticket.data(), ticket.size()) == Result::Ok;
    }

    /// Call it when a tick is due, and again while session.is_behind(). True if a new frame has been run.
    bool tick(Pads local, Output output) {
        check(session.push_local_input(session.local_player(0), local[0]));
        if (role_ == Role::Offline) check(session.push_local_input(1, local[1]));
        check(session.poll_remote_input());
        if (!record_to.empty()) record_if_connected();

        framelock::Prediction prediction{};
        const bool predicted = check(session.predict_frame(prediction)) == Result::Ok;
        // After the prediction: once that gives a frame, the match's data is guaranteed to have arrived.
        if (!start_) compare_roms();
        if (!rom_mismatch.empty()) return false;
        if (predicted) run(prediction, output);
        while (step()) {}
        return predicted && !prediction.halted;
    }

    void seek(std::uint32_t frame) {
        check(session.seek(frame));
        sought_ = frame;
    }

private:
    /// With `follow_host`, the settings that a replay holds are not known any sooner.
    void record_if_connected() {
        const framelock::State state = session.state();
        if (state == framelock::State::Lobby || state == framelock::State::Running)
            check(session.record_to_file(std::exchange(record_to, {}).c_str()));
    }

    void compare_roms() {
        const auto data = session.match_data();
        if (!data || data->empty()) return;
        start_.emplace(*data);
        rom_mismatch = start_->rom_mismatch(core_);
        if (!rom_mismatch.empty()) check(session.leave());
        else if (role_ == Role::Offline || role_ == Role::Host || role_ == Role::Join) check(session.set_ready(true));
    }

    /// Re-simulates the mispredicted frames, without picture or sound, and then runs the new one.
    void run(const framelock::Prediction &prediction, Output output) {
        const bool is_new = !prediction.halted;
        if (const auto state = session.snapshot()) ring.start_at(prediction.frame, *state);
        else if (is_new && prediction.frame == 0 && start_) ring.start_at(0, start_->state); // The host too, so all are alike.
        else ring.go_back_to(prediction.first_changed);

        for (std::uint32_t frame = ring.next(); frame != prediction.frame + 1; frame++) {
            Pads pads{};
            for (std::uint32_t player = 0; player < pads.size(); player++)
                check(session.predicted_input(frame, player, pads[player]));
            const bool is_wanted = (is_new && frame == prediction.frame && output == Output::Shown) || frame == sought_;
            ring.run(pads, is_wanted ? Output::Shown : Output::Hidden);
            check(session.set_predicted_checksum(frame, ring.after(frame).checksum));
        }
    }

    /// A confirmed frame has been run already, so its checksum and its snapshot come from the ring.
    bool step() {
        std::uint32_t frame = 0;
        const bool stepped = check(session.step_frame(&frame)) == Result::Ok;
        if (stepped) {
            confirmed_frames = frame + 1;
            check(session.set_checksum(ring.after(frame).checksum));
            on_confirmed(frame);
            if (frame == sought_) sought_.reset();
        }
        if (session.wants_snapshot()) {
            const Bytes &state = ring.after(confirmed_frames - 1).state;
            check(session.give_snapshot(state.data(), state.size()));
        }
        return stepped;
    }

    Core &core_;
    Role role_;
    framelock::Config config_;
    std::string game_id_;
    std::optional<Start> start_;
    std::optional<std::uint32_t> sought_;
};

} // namespace emulator
