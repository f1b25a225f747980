// Runs a core frame by frame, and keeps its last few states so that it can roll back.
#pragma once

#include "core.hpp"

namespace emulator {

class Ring {
public:
    struct Saved {
        std::uint32_t before_frame = UINT32_MAX;
        Bytes state;
        std::uint64_t checksum = 0;
    };

    /// It holds the state before each unconfirmed frame, and those before and after the new one.
    Ring(Core &core, std::uint32_t prediction_frames) : core_(core), saved_(prediction_frames + 2) {}

    /// The frame that run() runs.
    [[nodiscard]] std::uint32_t next() const { return next_; }

    [[nodiscard]] const Saved &after(std::uint32_t frame) const { return before(frame + 1); }

    void start_at(std::uint32_t frame, const Bytes &state) {
        core_.load(state);
        next_ = frame;
        save();
    }

    void go_back_to(std::uint32_t frame) {
        if (frame != next_) core_.load(before(frame).state);
        next_ = frame;
    }

    void run(Pads pads, Output output) {
        core_.run(pads, output);
        next_++;
        save();
    }

private:
    [[nodiscard]] const Saved &before(std::uint32_t frame) const {
        const Saved &saved = saved_[frame % saved_.size()];
        if (saved.before_frame != frame) fail("the state before frame " + std::to_string(frame) + " is not in the ring");
        return saved;
    }

    void save() {
        Saved &saved = saved_[next_ % saved_.size()];
        saved.before_frame = next_;
        saved.checksum = core_.checksum();
        core_.save(saved.state);
    }

    Core &core_;
    std::vector<Saved> saved_;
    std::uint32_t next_ = 0;
};

} // namespace emulator
