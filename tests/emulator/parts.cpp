// The parts of the emulator sample that a match between processes cannot judge: the sound's timing,
// which is tested in virtual time, and the pads.
#include "../../samples/emulator/netcode.hpp"
#include "../../samples/emulator/window.hpp"

using namespace emulator;

#define EXPECT(condition) ((condition) ? void() : fail("line " + std::to_string(__LINE__) + ": " #condition))

namespace {

void a_cores_rate_becomes_the_fraction_that_it_came_from() {
    for (const Fraction rate : {Fraction{60, 1}, {60000, 1001}, {39375000, 655171}, {262144, 4389}}) {
        const Fraction found = as_fraction(static_cast<double>(rate.numerator) / rate.denominator);
        EXPECT(found.numerator == rate.numerator && found.denominator == rate.denominator);
    }
    for (const double rate : {std::sqrt(3601.0), 59.922743404312, static_cast<double>(59.94F)}) {
        const Fraction found = as_fraction(rate);
        EXPECT(std::abs(static_cast<double>(found.numerator) / found.denominator - rate) < 1e-6);
        framelock::Config config;
        config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
        config.tick_rate_numerator = found.numerator;
        config.tick_rate_denominator = found.denominator;
        check(framelock::Session<Pad>{}.create(config));
    }
}

struct Listener {
    framelock::Session<Pad> session;
    Sound sound{44'100};
    std::uint64_t pulled = 0;

    explicit Listener(std::uint32_t seat) {
        framelock::Config config;
        config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
        config.clock = FRAMELOCK_CLOCK_MANUAL;
        config.pacing = FRAMELOCK_PACING_TICK;
        config.prediction_frames = 8;
        config.allow_speed = 1;
        config.fake_lag_ms = 30;
        check(session.create(config));
        check(session.add_local_player(seat));
        check(session.add_external_player(1 - seat, 0));
        check(session.connect());
    }

    void run_until(double seconds, bool uses_scale, Listener &other) {
        check(session.set_time(framelock::Microseconds{std::llround(seconds * 1e6)}));
        if (session.tick_due()) tick(uses_scale);
        // A sound card that is 0.1% fast.
        for (std::array<Sound::Sample, 480> out{}; static_cast<double>(pulled) < seconds * Sound::RATE * 1.001; pulled += out.size())
            sound.pull(out.data(), out.size());
        std::array<std::uint8_t, FRAMELOCK_MAX_DATAGRAM_SIZE> datagram{};
        std::uint64_t route = 0;
        for (std::size_t size = 0; session.take_datagram(route, datagram.data(), datagram.size(), size) == Result::Ok;)
            check(other.session.deliver_datagram(0, datagram.data(), size));
    }

    void tick(bool uses_scale) {
        check(session.push_local_input(session.local_player(), 0));
        check(session.poll_remote_input());
        framelock::Prediction prediction{};
        if (check(session.predict_frame(prediction)) == Result::Ok && !prediction.halted)
            sound.push(std::vector<std::int16_t>(2 * 44'100 / 60), uses_scale ? session.tick_scale() : 1);
        while (check(session.step_frame()) == Result::Ok) {}
    }
};

/// Of a match of two minutes, in which one machine's clock runs `drift` faster than the other's.
bool sound_is_smooth(double drift, std::uint32_t speed_percent, bool uses_scale) {
    Listener slow{0}, fast{1};
    for (int ms = 0; ms < 120'000; ms++) {
        if (ms == 5000) check(slow.session.set_speed(speed_percent));
        slow.run_until(ms / 1000.0, uses_scale, fast);
        fast.run_until(ms / 1000.0 * (1 + drift), uses_scale, slow);
    }
    const auto is_smooth = [](const Sound::Counts &counts) {
        EXPECT(counts.played > 50 * Sound::RATE);
        return counts.ran_dry == 0 && counts.dropped == 0 && counts.made - counts.played < Sound::RATE / 10;
    };
    return is_smooth(slow.sound.counts()) && is_smooth(fast.sound.counts());
}

void stretched_ticks_neither_drain_the_sound_nor_pile_it_up() {
    EXPECT(sound_is_smooth(0, 100, true));
    EXPECT(sound_is_smooth(0.012, 100, true));
    EXPECT(sound_is_smooth(0, 50, true));
    EXPECT(sound_is_smooth(0, 200, true));
    // It is the scale that does it.
    EXPECT(!sound_is_smooth(0.012, 100, false));
    EXPECT(!sound_is_smooth(0, 200, false));
}

void keys_and_controllers_press_the_pads() {
    SDL_SetHint(SDL_HINT_JOYSTICK_ALLOW_BACKGROUND_EVENTS, "1");
    Sound sound{48'000};
    Window window{retro_game_geometry{256, 240, 256, 240, 0}, sound};
    const auto held = [&] {
        while (window.poll_key()) {}
        return window.pads();
    };
    for (const Uint32 type : {SDL_KEYDOWN, SDL_KEYUP}) {
        SDL_Event event{};
        event.type = type;
        event.key.keysym.scancode = SDL_SCANCODE_X;
        SDL_PushEvent(&event);
        EXPECT(held()[0] == (type == SDL_KEYDOWN ? 1 << RETRO_DEVICE_ID_JOYPAD_A : 0));
    }
    if (SDL_NumJoysticks() > 0) return void(std::puts("a real controller is plugged in, so virtual ones are not tried"));

    std::array<SDL_Joystick *, 2> sticks{};
    for (SDL_Joystick *&stick : sticks)
        stick = SDL_JoystickOpen(SDL_JoystickAttachVirtual(SDL_JOYSTICK_TYPE_GAMECONTROLLER, SDL_CONTROLLER_AXIS_MAX, SDL_CONTROLLER_BUTTON_MAX, 0));
    EXPECT(held() == Pads{});
    SDL_JoystickSetVirtualButton(sticks[0], SDL_CONTROLLER_BUTTON_START, SDL_PRESSED);
    SDL_JoystickSetVirtualAxis(sticks[1], SDL_CONTROLLER_AXIS_LEFTX, SDL_JOYSTICK_AXIS_MIN);
    EXPECT((held() == Pads{1 << RETRO_DEVICE_ID_JOYPAD_START, 1 << RETRO_DEVICE_ID_JOYPAD_LEFT}));
    SDL_JoystickDetachVirtual(0);
    EXPECT((held() == Pads{1 << RETRO_DEVICE_ID_JOYPAD_LEFT, 0}));
}

} // namespace

int main() {
    a_cores_rate_becomes_the_fraction_that_it_came_from();
    stretched_ticks_neither_drain_the_sound_nor_pile_it_up();
    keys_and_controllers_press_the_pads();
}
