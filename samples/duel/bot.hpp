// The bot's strategy, and an opponent that plays it in a session of its own.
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

/// It has a game of its own, as another machine would, and shares only datagrams. They pass through memory, since a
/// page has no sockets, and the fake link delays them as it would any others.
class BotPeer {
public:
    /// The config for both ends.
    static framelock::Config offline(framelock::Config config) {
        config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
        config.topology = FRAMELOCK_TOPOLOGY_MESH;
        config.server_address = nullptr;
        config.list_room = 0;
        return config;
    }

    explicit BotPeer(const framelock::Config &config) : net_(Role::Join, "", config) {}

    framelock::RawSession &session() { return net_.session; }

    /// Call it every few milliseconds.
    void update(framelock::RawSession &opponent) {
        carry(opponent, net_.session);
        if (net_.session.state() == framelock::State::Ended) return;
        while (net_.tick(bot_.pad(net_.shown, net_.session.local_player())) && net_.session.tick_due()) {}
        net_.ask_for_rematch();
        carry(net_.session, opponent);
    }

private:
    static void carry(framelock::RawSession &from, framelock::RawSession &to) {
        std::array<std::uint8_t, FRAMELOCK_MAX_DATAGRAM_SIZE> datagram{};
        std::uint64_t route = 0;
        std::size_t size = 0;
        while (check(from.take_datagram(route, datagram.data(), datagram.size(), size)) == framelock::Result::Ok)
            check(to.deliver_datagram(route, datagram.data(), size));
    }

    Netcode net_;
    Bot bot_;
};

} // namespace duel
