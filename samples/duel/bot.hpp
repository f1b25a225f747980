// The bot's strategy, and an opponent that plays it from the far end of a socket.
#pragma once

#include "netcode.hpp"

#include <random>

namespace duel {

class Bot {
public:
    Pad pad(const Game &game, std::uint32_t seat) {
        // It keeps each choice for a sixth of a second, so that a person can beat it.
        const int beat = game.frame / 10;
        if (seat < 2 && beat != std::exchange(beat_, beat)) held_ = choose(game.fighters[seat], game.fighters[1 - seat]);
        return held_;
    }

private:
    Pad choose(const Fighter &me, const Fighter &other) {
        const auto roll = dice_() % 100;
        const Pad toward = other.x > me.x ? RIGHT : LEFT, away = toward ^ (LEFT | RIGHT);
        if (std::abs(other.x - me.x) > REACH) return roll < 8 ? toward | JUMP : roll < 88 ? toward : away;
        if (roll < 55 && held_ != PUNCH) return PUNCH;
        return roll < 75 ? BLOCK : roll < 85 ? toward | JUMP : away;
    }

    std::minstd_rand dice_{std::random_device{}()};
    int beat_ = -1;
    Pad held_ = 0;
};

/// It has a thread and a game of its own, as another machine would, and shares only datagrams.
class BotPeer {
public:
    BotPeer(const std::string &address, const framelock::Config &config)
        : net_(Role::Join, address, config), thread_([this] { run(); }) {}
    ~BotPeer() {
        stopping_ = true;
        thread_.join();
    }

    framelock::RawSession &session() { return net_.session; }

private:
    void run() {
        Bot bot;
        while (!stopping_ && net_.session.state() != framelock::State::Ended) {
            check(net_.session.wait_for_frame(std::chrono::milliseconds{20}));
            net_.tick(bot.pad(net_.shown, net_.session.local_player()));
            net_.ask_for_rematch();
        }
    }

    Netcode net_;
    std::atomic<bool> stopping_{false};
    std::thread thread_;
};

} // namespace duel
