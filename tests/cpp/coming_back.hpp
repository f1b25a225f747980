// Rejoining, snapshots, pause, speed and seeking, through the wrapper.
#ifndef FRAMELOCK_TESTS_COMING_BACK_HPP
#define FRAMELOCK_TESTS_COMING_BACK_HPP

#include "whole_match.hpp"

namespace coming_back {

using framelock::Result;
using whole_match::Trio;

inline void a_crashed_player_comes_back_from_a_snapshot() {
    auto config = Game::config();
    config.allow_rejoin = config.snapshots = 1;
    Trio trio{config};
    EXPECT(!trio.third.session.ticket());
    trio.start();
    trio.table.run(300);
    const auto ticket = trio.third.session.ticket().value_or(framelock::Bytes{});
    Game &second_copy = trio.table.add(config);
    EXPECT(second_copy.session.rejoin_external(0, ticket.data(), ticket.size()) == Result::Ok);
    trio.table.run(300);
    EXPECT(second_copy.session.end().value_or(framelock::End{}).denial == FRAMELOCK_DENIAL_TICKET_IN_USE);
    trio.third.crashed = true;
    trio.table.run(60);

    Game &returner = trio.table.add(config);
    EXPECT_ERROR(returner.session.rejoin(ticket.data(), ticket.size()), Result::ErrorState, "transport is external");
    EXPECT(returner.session.rejoin_external(0, ticket.data(), ticket.size() / 2) == Result::ErrorArgument);
    EXPECT(returner.session.rejoin_external(0, ticket.data(), ticket.size()) == Result::Ok);
    trio.table.run(600);
    EXPECT(returner.session.local_player() == 2 && returner.loads.size() == 1 && returner.loads[0] > 300);
    EXPECT(trio.host.only(FRAMELOCK_EVENT_PEER_JOINED).peer == 2 && trio.host.empty_seats == 0b1000);
    EXPECT(returner.states.at(800) == trio.host.states.at(800));
    EXPECT(returner.session.ticket().value_or(ticket) != ticket);
}

inline void one_player_pauses_and_another_resumes() {
    auto config = Game::config();
    config.allow_pause = 1;
    Trio trio{config};
    EXPECT(trio.second.session.set_paused(true) == Result::NotReady);
    trio.start();
    EXPECT(trio.second.session.set_paused(true) == Result::Ok);
    trio.table.run(120);
    const std::uint32_t frame = trio.host.only(FRAMELOCK_EVENT_MATCH_PAUSED).frame;
    for (Game *game : trio.all())
        EXPECT(game->states.size() == frame && game->session.stats().paused_by == 1 && game->tick() == Result::NotReady);
    EXPECT(trio.third.session.set_paused(false) == Result::Ok);
    trio.table.run(60);
    EXPECT(trio.host.states.size() > frame + 50 && trio.host.session.stats().paused_by == FRAMELOCK_NOBODY);
    EXPECT_ERROR(trio.host.session.set_speed(50), Result::ErrorState, "allow_speed");
}

inline void the_speed_changes_on_one_frame_for_all() {
    auto config = Game::config();
    config.allow_speed = 1;
    Trio trio{config};
    trio.start();
    EXPECT(trio.third.session.set_speed(FRAMELOCK_MAX_SPEED_PERCENT + 1) == Result::ErrorArgument);
    EXPECT(trio.third.session.set_speed(50) == Result::Ok);
    trio.table.run(60);
    for (Game *game : trio.all()) {
        const framelock::Event change = game->only(FRAMELOCK_EVENT_SPEED_CHANGED);
        EXPECT(change.value == 50 && change.frame == trio.host.only(FRAMELOCK_EVENT_SPEED_CHANGED).frame);
        EXPECT(game->session.stats().speed_percent == 50);
    }
}

inline void a_seek_starts_from_the_nearest_key_frame() {
    auto config = Game::config();
    config.snapshots = 1;
    config.key_frame_interval = 100;
    Trio trio{config};
    EXPECT(trio.host.session.record_to_memory(100000) == Result::Ok);
    trio.start();
    EXPECT(trio.host.session.seek(0) == Result::ErrorState);
    trio.finish_at(349);

    const auto bytes = trio.host.session.recording().value_or(framelock::Bytes{});
    Game viewer;
    EXPECT(viewer.session.open_replay_memory(bytes.data(), bytes.size(), config) == Result::Ok);
    EXPECT(viewer.session.replay_info().value_or(framelock::ReplayInfo{}).key_frames == 3);
    for (const std::uint32_t target : {320U, 150U}) {
        EXPECT(viewer.session.seek(target) == Result::Ok);
        while (viewer.states.size() != target + 1) EXPECT(viewer.tick() == Result::Ok);
        EXPECT(viewer.states.back() == trio.host.states.at(target));
    }
    EXPECT(viewer.loads == std::vector<std::uint32_t>({300, 100}));
}

inline void run() {
    a_crashed_player_comes_back_from_a_snapshot();
    one_player_pauses_and_another_resumes();
    the_speed_changes_on_one_frame_for_all();
    a_seek_starts_from_the_nearest_key_frame();
}

} // namespace coming_back

#endif
