// The queue between the core's sound and the sound card. It reads no clock and calls no SDL.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

namespace emulator {

class Sound {
public:
    /// A sample is a left and a right value.
    using Sample = std::array<std::int16_t, 2>;
    static constexpr std::size_t RATE = 48'000;

    struct Counts {
        std::uint64_t made = 0, played = 0;
        /// Samples thrown out of a full queue, and times that the card found it empty.
        std::uint64_t dropped = 0, ran_dry = 0;
    };

    explicit Sound(double core_rate) : core_rate_(core_rate) {}

    /// Takes a frame's sound, and makes it last as long as its tick: `tick_scale` times the usual.
    void push(const std::vector<std::int16_t> &values, double tick_scale) {
        const std::lock_guard<std::mutex> lock{mutex_};
        // The card has a clock of its own, so nudge the resampling rate towards the target level, by too little to
        // hear.
        const double shortfall = std::clamp(2 * (1 - static_cast<double>(size_) / TARGET), -1.0, 1.0);
        const double stride = core_rate_ / (RATE * tick_scale * (1 + MOST_LEAN * shortfall));
        for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
            const Sample next{values[i], values[i + 1]};
            while (position_ < 1) {
                append({between(last_[0], next[0]), between(last_[1], next[1])});
                position_ += stride;
            }
            position_ -= 1;
            last_ = next;
        }
    }

    /// For the card's thread. After an underrun, as in a stall or a pause, it is silent until the queue has filled
    /// again: one gap is easier on the ear than a crackle.
    void pull(Sample *out, std::size_t count) {
        const std::lock_guard<std::mutex> lock{mutex_};
        if (is_playing_ && size_ < count) counts_.ran_dry++;
        is_playing_ = size_ >= (is_playing_ ? count : TARGET + count);
        std::fill_n(out, count, Sample{});
        if (!is_playing_) return;
        for (std::size_t i = 0; i < count; i++) out[i] = queue_[(first_ + i) % CAPACITY];
        first_ = (first_ + count) % CAPACITY;
        size_ -= count;
        counts_.played += count;
    }

    [[nodiscard]] Counts counts() const {
        const std::lock_guard<std::mutex> lock{mutex_};
        return counts_;
    }

private:
    /// 40 ms are buffered when a frame's sound comes, and never more than 200 ms.
    static constexpr std::size_t TARGET = RATE / 25, CAPACITY = RATE / 5;
    static constexpr double MOST_LEAN = 0.005;

    [[nodiscard]] std::int16_t between(std::int16_t from, std::int16_t to) const {
        return static_cast<std::int16_t>(from + (to - from) * position_);
    }

    void append(Sample sample) {
        counts_.made++;
        if (size_ == CAPACITY) {
            // Nudging the rate would take half a minute to remove this much lag.
            first_ = (first_ + CAPACITY - TARGET) % CAPACITY;
            size_ = TARGET;
            counts_.dropped += CAPACITY - TARGET;
        }
        queue_[(first_ + size_++) % CAPACITY] = sample;
    }

    mutable std::mutex mutex_;
    double core_rate_;
    /// The next sample to make lies this far from `last_` towards the core's next.
    double position_ = 0;
    Sample last_{};
    std::array<Sample, CAPACITY> queue_{};
    std::size_t first_ = 0, size_ = 0;
    bool is_playing_ = false;
    Counts counts_;
};

} // namespace emulator
