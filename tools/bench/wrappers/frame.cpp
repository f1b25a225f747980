// The match of frame.c, through the C++ wrapper. It also prints the bytes that `new` gave out during play.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <framelock.hpp>

using framelock::Result;

namespace {

constexpr int ticks_per_sample = 600, samples = 200;
constexpr std::uint32_t catch_up_ticks = 8;
constexpr std::size_t in_flight = 64;

std::size_t allocated_bytes = 0;

[[noreturn]] void fail(const char *why) {
    std::fprintf(stderr, "%s\n", why);
    std::exit(1);
}

Result check(Result result) {
    if (framelock::failed(result)) fail(framelock::last_error());
    return result;
}

class Machine {
public:
    framelock::Session<std::uint16_t> session;
    std::uint32_t frames = 0;

    Machine(std::uint32_t first_seat, std::uint32_t end_seat, std::uint32_t seats)
        : first_seat_(first_seat), end_seat_(end_seat), seats_(seats) {
        framelock::Config config;
        config.topology = FRAMELOCK_TOPOLOGY_HUB;
        config.player_count = seats;
        config.pacing = FRAMELOCK_PACING_TICK;
        config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
        config.clock = FRAMELOCK_CLOCK_MANUAL;
        check(session.create(config));
    }

    void update(const Machine &other, framelock::Microseconds now) {
        check(session.set_time(now));
        for (std::size_t at = 0; at < other.sent_; at++)
            check(session.deliver_datagram(0, other.outbox_[at], other.sizes_[at]));
        while (session.poll_event()) continue;
        for (std::uint32_t ticks = 0; session.should_tick(ticks, catch_up_ticks) && tick();) ticks++;
        std::uint64_t route = 0;
        for (sent_ = 0; sent_ < in_flight; sent_++)
            if (check(session.take_datagram(route, outbox_[sent_], sizeof outbox_[0], sizes_[sent_])) != Result::Ok) break;
    }

private:
    bool tick() {
        for (std::uint32_t seat = first_seat_; seat < end_seat_; seat++)
            check(session.push_local_input(seat, static_cast<std::uint16_t>((frames + seat) / 8)));
        check(session.poll_remote_input());
        if (check(session.step_frame()) != Result::Ok) return false;
        for (std::uint32_t seat = 0; seat < seats_; seat++) {
            std::uint16_t pad = 0;
            check(session.frame_input(seat, pad));
            state_ = state_ * 31 + pad;
        }
        check(session.set_checksum(state_));
        frames++;
        return true;
    }

    std::uint32_t first_seat_, end_seat_, seats_;
    std::uint64_t state_ = 0;
    std::uint8_t outbox_[in_flight][FRAMELOCK_MAX_DATAGRAM_SIZE]{};
    std::size_t sizes_[in_flight]{}, sent_ = 0;
};

} // namespace

void *operator new(std::size_t size) {
    allocated_bytes += size;
    void *memory = std::malloc(size);
    if (memory == nullptr) fail("out of memory");
    return memory;
}

void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }

int main(int argc, char **argv) {
    using Clock = std::chrono::steady_clock;
    if (argc != 2) fail("usage: frame SEATS");
    const auto seats = static_cast<std::uint32_t>(std::strtoul(argv[1], nullptr, 10));
    Machine hub{0, seats - 1, seats}, guest{seats - 1, seats, seats};
    for (std::uint32_t seat = 0; seat < seats - 1; seat++) check(hub.session.add_local_player(seat));
    check(hub.session.add_open_seat(seats - 1));
    check(hub.session.connect());
    check(guest.session.join_external(0));

    double quickest_ns = 1e9;
    std::int64_t updates = 0;
    for (int sample = 0; sample < samples; sample++) {
        const std::uint32_t frames_before = guest.frames;
        std::chrono::duration<double, std::nano> spent{};
        for (int count = 0; count < ticks_per_sample; count++) {
            const framelock::Microseconds now{updates++ * 1000000 / 60};
            hub.update(guest, now);
            const auto began = Clock::now();
            guest.update(hub, now);
            spent += Clock::now() - began;
        }
        if (sample == 0) {
            allocated_bytes = 0;
            continue;
        }
        const std::uint32_t frames = guest.frames - frames_before;
        if (frames < ticks_per_sample * 95 / 100) fail("the match did not keep its pace");
        quickest_ns = std::min(quickest_ns, spent.count() / frames);
    }
    std::printf("%.0f %zu\n", quickest_ns, allocated_bytes);
}
