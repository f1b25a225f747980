// The art: a rooftop at dusk, the fighters and their health.
#pragma once

#include "canvas.hpp"
#include "game.hpp"

#include <cmath>
#include <random>
#include <string>

namespace duel {

constexpr int ROOF = 246, FLOOR = 266;
constexpr std::array<Colour, 2> TEAMS{0x3ec9f0, 0xff5c7a};
using Names = std::array<std::string, 2>;

inline Canvas paint_backdrop() {
    Canvas c;
    std::minstd_rand dice{11};
    const auto roll = [&dice](int below) { return static_cast<int>(dice() % static_cast<unsigned>(below)); };
    const auto sky = [](int y) {
        const int band = y / 6 * 6;
        return band < 120 ? blend(0x171040, 0x74307e, band * 100 / 120) : blend(0x74307e, 0xff9660, band - 120);
    };
    for (int y = 0; y < ROOF; y++) c.box(0, y, WIDTH, 1, sky(y));
    for (int star = 0; star < 90; star++) {
        const Point at{roll(WIDTH), roll(115)};
        c.box(at.x, at.y, 1, 1, WHITE, 90 - at.y / 2);
    }
    for (const int radius : {108, 92, 78}) c.disc({WIDTH / 2, 150}, radius, 0xffb070, 10);
    c.disc({WIDTH / 2, 150}, 66, 0xffd98a);
    for (int y = 138; y < 220; y += 11) c.box(WIDTH / 2 - 66, y, 133, (y - 124) / 14, 0xff9a70, y < 150 ? 50 : 70);

    for (const bool front : {false, true})
        for (int x = -8; x < WIDTH;) {
            // The skyline dips in the middle, to leave the fighters against the sun.
            const int width = 22 + roll(28), top = (front ? 232 : 208) - roll(26) - std::abs(x - 300) / 4;
            const Colour wall = front ? 0x33204f : 0x7a3a78;
            c.box(x, top, width, ROOF - top, wall);
            if (roll(3) == 0) c.box(x + width / 3, top - 12, 1, 12, wall);
            for (int y = top + 6; front && y < ROOF; y += 8)
                for (int window = x + 4; window < x + width - 5; window += 6)
                    if (roll(4) == 0) c.box(window, y, 3, 3, GOLD, 25 + roll(60));
            x += width + (front ? roll(7) : 0);
        }

    for (int y = ROOF; y < HEIGHT; y++) c.box(0, y, WIDTH, 1, blend(0x60396e, 0x261a42, (y - ROOF) * 5 / 2));
    for (int i = -9; i <= 9; i++) c.line({WIDTH / 2 + i * 40, ROOF}, {WIDTH / 2 + i * 120, HEIGHT}, 0, 0x2c1c48);
    for (const int y : {252, 261, 274}) c.box(0, y, WIDTH, 1, 0x2c1c48);
    c.box(0, ROOF - 1, WIDTH, 2, 0xe8837a);
    return c;
}

/// Joints, in pixels forward of and above the feet.
struct Pose {
    Point hip{-2, 42}, chest{2, 68}, head{6, 86};
    Point lead_elbow{17, 57}, lead_fist{27, 72}, rear_elbow{-4, 54}, rear_fist{13, 62};
    Point lead_knee{13, 24}, lead_foot{15, 4}, rear_knee{-9, 22}, rear_foot{-19, 4};
};

inline Pose pose_of(const Fighter &f, int frame, bool cheering) {
    if (f.health == 0 && f.stun == 0)
        return {{-10, 9}, {-36, 10}, {-55, 11}, {-28, 20}, {-14, 20}, {-46, 6}, {-70, 7}, {8, 22}, {20, 4}, {10, 7}, {30, 4}};
    Pose p;
    const auto lean = [&p](int forward, int up) {
        for (Point *joint : {&p.chest, &p.head, &p.lead_elbow, &p.lead_fist, &p.rear_elbow, &p.rear_fist})
            *joint = {joint->x + forward, joint->y + up};
    };
    if (f.height > 0) {
        p.lead_knee = {18, 38}, p.lead_foot = {9, 19}, p.rear_knee = {0, 24}, p.rear_foot = {-18, 17};
    } else if (f.speed != 0 && f.stun == 0) {
        const int stride = static_cast<int>(9 * std::sin(f.x / 150.0));
        p.lead_knee.x += stride / 2, p.lead_foot.x += stride, p.rear_knee.x -= stride / 2, p.rear_foot.x -= stride;
    }
    if (cheering) {
        p.lead_elbow = {19, 84}, p.lead_fist = {22, 106};
    } else if (f.blocking) {
        p.lead_elbow = {20, 62}, p.lead_fist = {21, 86}, p.rear_elbow = {12, 58}, p.rear_fist = {18, 74};
        lean(-4, -5);
    } else if (f.stun > 0) {
        p.head.x -= 7, p.lead_fist = {33, 60};
        lean(-9, -1);
    } else if (f.punch > 0) {
        const int out = std::min({100, f.punch * 100 / PUNCH_LANDS, (PUNCH_ENDS - f.punch) * 100 / (PUNCH_ENDS - PUNCH_RETRACTS)});
        p.lead_elbow = {17 + out * 9 / 100, 57 + out * 15 / 100}, p.lead_fist = {27 + out * 23 / 100, 75};
        lean(out / 12, -out / 50);
    }
    lean(0, frame / 14 % 2);
    return p;
}

inline void draw_fighter(Canvas &c, const Fighter &f, const Pose &p, Colour team, int frame) {
    const auto at = [&f](Point joint, int forward = 0, int up = 0) {
        return Point{f.x / PIXEL + (joint.x + forward) * f.facing, FLOOR - f.height / PIXEL - joint.y - up};
    };
    const auto limb = [&](Point root, Point middle, Point tip, int radius, Colour colour) {
        for (const int edge : {1, 0}) {
            c.line(at(root), at(middle), radius + edge, edge == 1 ? INK : colour);
            c.line(at(middle), at(tip), radius + edge - 1, edge == 1 ? INK : colour);
        }
    };
    const auto ball = [&](Point centre, int radius, Colour colour) {
        c.disc(at(centre), radius + 1, INK);
        c.disc(at(centre), radius, colour);
        c.disc(at(centre, 2, radius / 2), 2, WHITE, 45);
    };
    const Colour skin = 0xf2b890, shade = blend(team, INK, 35);
    c.oval({f.x / PIXEL, FLOOR + 1}, 30 - f.height / PIXEL / 7, 4, INK, 50);
    limb(p.hip, p.rear_knee, p.rear_foot, 6, shade);
    limb(p.hip, p.lead_knee, p.lead_foot, 6, team);
    for (const Point foot : {p.rear_foot, p.lead_foot}) limb(foot, foot, {foot.x + 8, foot.y - 1}, 4, WHITE);
    limb(p.chest, p.lead_elbow, p.lead_fist, 5, blend(skin, INK, 12));
    limb(p.chest, {p.chest.x - 1, p.chest.y - 6}, p.hip, 10, team);
    c.line(at(p.hip, -8, 2), at(p.hip, 8, 2), 2, INK);
    c.line(at(p.hip, 5, 1), at(p.hip, 8, -10), 1, INK);

    c.disc(at(p.head, -2, 3), 11, INK);
    ball(p.head, 10, skin);
    c.oval(at(p.head, -1, 9), 9, 4, INK);
    c.line(at(p.head, -10, 5), at(p.head, 9, 5), 1, shade);
    for (const int tail : {0, 6}) c.line(at(p.head, -11, 5), at(p.head, -23, 4 - tail + frame / 9 % 3), 1, team);
    const bool hurt = f.health == 0 || (f.stun > 0 && !f.blocking);
    c.oval(at(p.head, 5, 0), hurt ? 2 : 1, hurt ? 0 : 2, INK);
    c.oval(at(p.head, 5, -6), 2, hurt ? 2 : 0, 0x8a3040);

    limb({p.chest.x - 5, p.chest.y}, p.rear_elbow, p.rear_fist, 5, skin);
    for (const Point fist : {p.lead_fist, p.rear_fist}) ball(fist, 7, blend(team, WHITE, f.blocking ? 70 : 15));
}

inline void draw_spark(Canvas &c, const Fighter &f) {
    const Point centre{f.x / PIXEL + 14 * f.facing, FLOOR - f.height / PIXEL - 75};
    const int age = SPARK_FRAMES - f.spark;
    for (int ray = 0; ray < 9; ray++) {
        const auto out = [&](int far) {
            return Point{centre.x + static_cast<int>(far * std::cos(ray * 0.7)), centre.y + static_cast<int>(far * std::sin(ray * 0.7))};
        };
        c.line(out(7 + 3 * age), out(16 + 2 * age + ray % 2 * 6), age < 6 ? 1 : 0, f.blocking ? TEAMS[0] : WHITE);
    }
    c.disc(centre, f.spark, WHITE, 70);
}

inline void draw_scene(Canvas &c, const Game &game, const Names &names) {
    static const Canvas backdrop = paint_backdrop();
    c = backdrop;
    const bool decided = game.phase == Phase::Over || (game.phase == Phase::Outro && game.phase_frame > 30);
    for (std::size_t side = 0; side < 2; side++) {
        const Fighter &f = game.fighters[side];
        const bool cheering = decided && f.health > game.fighters[1 - side].health;
        draw_fighter(c, f, pose_of(f, game.frame, cheering), TEAMS[side], game.frame);

        // The right half mirrors the left.
        const auto left = [side](int x, int width) { return side == 0 ? x : WIDTH - x - width; };
        const int bar = 260 * f.health / FULL_HEALTH;
        c.box(left(22, 264), 14, 264, 16, WHITE);
        c.box(left(23, 262), 15, 262, 14, INK);
        c.box(left(284 - bar, bar), 16, bar, 12, TEAMS[side]);
        c.box(left(284 - bar, bar), 16, bar, 4, WHITE, 40);
        c.text(left(22, Canvas::width_of(names[side], 2)), 36, names[side], WHITE, 2);
        for (int win = 0; win < ROUNDS_TO_WIN; win++) {
            c.disc({left(279 - 15 * win, 1), 41}, 5, GOLD);
            if (win >= f.wins) c.disc({left(279 - 15 * win, 1), 41}, 4, INK);
        }
    }
    for (const Fighter &f : game.fighters)
        if (f.spark > 0) draw_spark(c, f);
    c.title(WIDTH / 2, 12, std::to_string((game.time_left + 59) / 60), GOLD, 3);
}

} // namespace duel
