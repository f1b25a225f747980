// The simulation. It uses integers only, and depends on nothing but the seed and the pads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <type_traits>
#include <vector>

namespace duel {

/// The buttons held now, a bit for each.
using Pad = std::uint8_t;
using Pads = std::array<Pad, 2>;
constexpr Pad LEFT = 1, RIGHT = 2, JUMP = 4, PUNCH = 8, BLOCK = 16;

// Lengths are in sixteenths of a pixel, and times in frames.
constexpr int PIXEL = 16, STAGE = 640 * PIXEL, BODY = 44 * PIXEL, REACH = 72 * PIXEL, CLEARANCE = 60 * PIXEL;
constexpr int WALK_SPEED = 52, JUMP_SPEED = 190, GRAVITY = 11;
constexpr int PUNCH_LANDS = 6, PUNCH_RETRACTS = 11, PUNCH_ENDS = 20, SPARK_FRAMES = 10;
constexpr int FULL_HEALTH = 100, ROUNDS_TO_WIN = 2, ROUND_FRAMES = 45 * 60, INTRO_FRAMES = 80, OUTRO_FRAMES = 100;

struct Fighter {
    int x = 0, height = 0, speed = 0, rise = 0, facing = 1;
    int health = FULL_HEALTH, wins = 0;
    /// Frames since the punch began, or 0.
    int punch = 0;
    /// Frames left without control, and of the spark of the last blow taken.
    int stun = 0, spark = 0;
    bool blocking = false;
    Pad held = 0;
};

enum class Phase { Intro, Fight, Outro, Over };

class Game {
public:
    std::array<Fighter, 2> fighters;
    Phase phase = Phase::Intro;
    int frame = 0, phase_frame = 0, round = 0, time_left = 0;

    explicit Game(std::uint64_t seed = 0) : dice_(seed) { start_round(); }

    void update(const Pads &pads) {
        frame++;
        phase_frame++;
        for (std::size_t i = 0; i < 2; i++) move(fighters[i], fighters[1 - i], phase == Phase::Fight ? pads[i] : Pad{0});
        keep_apart(fighters[0], fighters[1]);

        if (phase == Phase::Intro && phase_frame == INTRO_FRAMES) {
            enter(Phase::Fight);
        } else if (phase == Phase::Fight) {
            fight();
        } else if (phase == Phase::Outro && phase_frame == OUTRO_FRAMES) {
            if (std::max(fighters[0].wins, fighters[1].wins) == ROUNDS_TO_WIN) enter(Phase::Over);
            else start_round();
        }
    }

    [[nodiscard]] std::uint64_t checksum() const {
        std::uint64_t hash = 0xcbf29ce484222325;
        for_each_field(*this, [&hash](auto field) { hash = (hash ^ static_cast<std::uint64_t>(field)) * 0x100000001b3; });
        return hash;
    }

    /// The whole state: eight bytes for each field, the lowest first.
    [[nodiscard]] std::vector<std::uint8_t> save() const {
        std::vector<std::uint8_t> bytes;
        for_each_field(*this, [&bytes](auto field) {
            for (int shift = 0; shift < 64; shift += 8)
                bytes.push_back(static_cast<std::uint8_t>(static_cast<std::uint64_t>(field) >> shift));
        });
        return bytes;
    }

    /// False, with nothing changed, if no game could have saved these bytes. They come from the opponent.
    [[nodiscard]] bool load(const std::vector<std::uint8_t> &bytes) {
        if (bytes.size() != save().size()) return false;
        Game loaded;
        auto next = bytes.begin();
        for_each_field(loaded, [&next](auto &field) {
            std::uint64_t value = 0;
            for (int shift = 0; shift < 64; shift += 8) value |= std::uint64_t{*next++} << shift;
            field = static_cast<std::remove_reference_t<decltype(field)>>(value);
        });
        if (!loaded.is_plausible()) return false;
        *this = loaded;
        return true;
    }

private:
    /// Field by field, since padding and byte order differ between machines.
    template <class Self, class Visit>
    static void for_each_field(Self &game, Visit visit) {
        const auto each = [&visit](auto &...fields) { (visit(fields), ...); };
        each(game.dice_, game.phase, game.frame, game.phase_frame, game.round, game.time_left);
        for (auto &f : game.fighters)
            each(f.x, f.height, f.speed, f.rise, f.facing, f.health, f.wins, f.punch, f.stun, f.spark, f.blocking, f.held);
    }

    /// Nothing is so large that a sum could overflow.
    [[nodiscard]] bool is_plausible() const {
        bool plausible = phase >= Phase::Intro && phase <= Phase::Over;
        for_each_field(*this, [&plausible](auto field) {
            if constexpr (std::is_same_v<decltype(field), int>) plausible &= field >= -STAGE && field <= 2 * STAGE;
        });
        return plausible;
    }

    void enter(Phase next) {
        phase = next;
        phase_frame = 0;
    }

    void start_round() {
        for (int side : {0, 1}) {
            Fighter &fighter = fighters[static_cast<std::size_t>(side)], fresh;
            fresh.x = STAGE * (1 + side) / 3;
            fresh.facing = 1 - 2 * side;
            fresh.wins = fighter.wins;
            fighter = fresh;
        }
        round++;
        time_left = ROUND_FRAMES;
        enter(Phase::Intro);
    }

    static void move(Fighter &f, const Fighter &other, Pad pad) {
        const bool punch_pressed = (pad & ~f.held & PUNCH) != 0, grounded = f.height == 0;
        f.held = pad;
        if (f.spark > 0) f.spark--;
        if (f.punch > 0) f.punch = (f.punch + 1) % PUNCH_ENDS;

        if (f.stun > 0 || f.health == 0) {
            f.stun = std::max(f.stun - 1, 0);
            f.speed = f.speed * 7 / 8;
        } else if (f.punch == 0) {
            if (other.x != f.x) f.facing = other.x > f.x ? 1 : -1;
            f.blocking = grounded && (pad & BLOCK) != 0;
            if (grounded) f.speed = f.blocking ? 0 : WALK_SPEED * (((pad & RIGHT) != 0) - ((pad & LEFT) != 0));
            if (grounded && !f.blocking && (pad & JUMP) != 0) f.rise = JUMP_SPEED;
            if (!f.blocking && punch_pressed) f.punch = 1;
        } else if (grounded) {
            f.speed = 0;
        }

        f.x += f.speed;
        f.height = std::max(f.height + f.rise, 0);
        f.rise = f.height > 0 ? f.rise - GRAVITY : 0;
    }

    static void keep_apart(Fighter &a, Fighter &b) {
        const int overlap = BODY - std::abs(a.x - b.x);
        if (overlap > 0 && std::abs(a.height - b.height) < CLEARANCE) {
            const int push = (a.x < b.x ? overlap : -overlap) / 2;
            a.x -= push;
            b.x += push;
        }
        for (Fighter *f : {&a, &b}) f->x = std::clamp(f->x, BODY, STAGE - BODY);
    }

    static bool lands(const Fighter &from, const Fighter &on) {
        const int ahead = (on.x - from.x) * from.facing;
        return from.punch == PUNCH_LANDS && ahead > 0 && ahead <= REACH && std::abs(from.height - on.height) < CLEARANCE;
    }

    void strike(Fighter &victim, int direction) {
        dice_ = dice_ * 6364136223846793005 + 1442695040888963407;
        const int damage = victim.blocking ? 1 : 11 + static_cast<int>(dice_ >> 62);
        victim.health = std::max(victim.health - damage, 0);
        victim.speed = direction * (victim.blocking ? 40 : 95);
        victim.stun = victim.blocking ? 6 : 16;
        victim.spark = SPARK_FRAMES;
        victim.punch = 0;
    }

    void fight() {
        auto &[a, b] = fighters;
        // Both hits are tested before either is applied, so that neither seat wins a trade.
        const bool a_lands = lands(a, b), b_lands = lands(b, a);
        if (a_lands) strike(b, a.facing);
        if (b_lands) strike(a, b.facing);
        if (--time_left > 0 && a.health > 0 && b.health > 0) return;
        a.wins += a.health >= b.health;
        b.wins += b.health >= a.health;
        enter(Phase::Outro);
    }

    std::uint64_t dice_;
};

} // namespace duel
