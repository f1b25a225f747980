/* A game written against framelock 0.1.0, which calls every function. It must work, unchanged, with
 * every later version: `game GOLDEN_REPLAY`. */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "game.c:%d: %s\n%s\n", __LINE__, #condition, framelock_last_error()), exit(1)))
#define OK(call) EXPECT((call) == FRAMELOCK_OK)
#define LENGTH 120

/* A library with larger structs must not write past ours. */
#define GUARDED(Type, name) struct { Type it; uint64_t guard; }(name) = {.guard = UINT64_MAX}
#define FILL(name, call) EXPECT((call) == FRAMELOCK_OK && (name).guard == UINT64_MAX && (name).it.struct_size == sizeof (name).it)

typedef struct Game {
    FramelockSession *session;
    uint64_t state;
    uint32_t frames, commands;
    uint32_t events; /* A bit for each kind that was polled. */
} Game;

static FramelockConfig defaults(void) {
    GUARDED(FramelockConfig, config);
    FILL(config, framelock_config_init(&config.it, sizeof config.it));
    const FramelockConfig it = config.it;
    EXPECT(it.player_count == 2 && it.input_size == 0 && it.tick_rate_numerator == 60 && it.tick_rate_denominator == 1);
    EXPECT(it.delay_mode == FRAMELOCK_DELAY_ADAPTIVE && it.delay_frames == 6 && it.min_delay_frames == 1 && it.max_delay_frames == 15);
    EXPECT(it.pacing == FRAMELOCK_PACING_GAME && it.transport == FRAMELOCK_TRANSPORT_UDP && it.clock == FRAMELOCK_CLOCK_SYSTEM);
    EXPECT(it.network_thread == 1 && it.auto_ready == 1 && it.share_addresses == 1 && it.max_spectators == 0);
    EXPECT(it.connect_timeout_ms == 10000 && it.interrupt_timeout_ms == 500 && it.disconnect_timeout_ms == 10000);
    EXPECT(it.listen_timeout_ms == 0 && it.ready_timeout_ms == 0 && it.stall_timeout_ms == 120000);
    config.it.input_size = sizeof(uint16_t);
    return config.it;
}

static Game created(const FramelockConfig *config) {
    Game game = {0};
    OK(framelock_session_create(config, &game.session));
    return game;
}

static void update(Game *game) {
    uint8_t command[FRAMELOCK_MAX_COMMAND_SIZE];
    uint32_t player = 0;
    size_t size = 0;
    for (uint32_t seat = 0; seat < 2; seat++) {
        uint16_t pad = 0;
        OK(framelock_frame_input(game->session, seat, &pad, sizeof pad, &size));
        game->state = game->state * 31 + pad;
    }
    for (uint32_t i = 0; framelock_frame_command(game->session, i, &player, command, sizeof command, &size) == FRAMELOCK_OK; i++) {
        EXPECT(player == 1 && size == 5 && memcmp(command, "build", 5) == 0);
        game->commands++;
    }
    OK(framelock_set_checksum(game->session, game->state));
}

static FramelockResult tick(Game *game) {
    GUARDED(FramelockEvent, event);
    const uint32_t seat = framelock_local_player(game->session, 0);
    const uint16_t pad = (uint16_t)(game->frames / 4 + seat);
    uint32_t frame = 0;
    EXPECT(framelock_push_local_input(game->session, seat, &pad, sizeof pad) >= 0);
    OK(framelock_poll_remote_input(game->session));
    const FramelockResult stepped = framelock_step_frame(game->session, &frame);
    EXPECT(stepped >= 0 && (stepped == FRAMELOCK_STALLED || !framelock_is_stalled(game->session)));
    if (stepped == FRAMELOCK_OK) {
        EXPECT(frame == game->frames++);
        update(game);
        if (game->frames == LENGTH && seat != FRAMELOCK_NOBODY) OK(framelock_finish_match(game->session, frame));
    }
    while (framelock_poll_event(game->session, &event.it, sizeof event.it) == FRAMELOCK_OK) {
        EXPECT(event.guard == UINT64_MAX && event.it.text[0] != '\0');
        if (event.it.kind < 32) game->events |= 1u << event.it.kind;
    }
    return stepped;
}

/* In virtual time, a millisecond a turn. A game's route is its index. */
static void run(Game *games, uint32_t count, uint64_t *now_ms, uint32_t span_ms) {
    for (; span_ms > 0; span_ms--, ++*now_ms) {
        for (uint32_t at = 0; at < count; at++) OK(framelock_set_time_us(games[at].session, *now_ms * 1000));
        for (uint32_t at = 0; at < count; at++) {
            uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
            uint64_t to = 0;
            size_t size = 0;
            if (framelock_time_until_tick_us(games[at].session) == 0) tick(&games[at]);
            while (framelock_take_datagram(games[at].session, &to, datagram, sizeof datagram, &size) == FRAMELOCK_OK)
                OK(at == 0 ? framelock_deliver_datagram(games[to].session, at, datagram, size)
                           : framelock_deliver_aged_datagram(games[to].session, at, datagram, size, 0));
        }
    }
}

static void play_back(FramelockSession *session, const Game *live) {
    GUARDED(FramelockReplayInfo, info);
    Game game = {.session = session};
    char stage[8];
    size_t size = 0;
    FILL(info, framelock_get_replay_info(session, &info.it, sizeof info.it));
    OK(framelock_get_replay_metadata(session, stage, sizeof stage, &size));
    EXPECT(info.it.frames == LENGTH && !info.it.cut_short && size == 4 && memcmp(stage, "dojo", 4) == 0);
    for (int turn = 0; tick(&game) != FRAMELOCK_ENDED; turn++) EXPECT(turn < 2 * LENGTH);
    EXPECT(game.state == live->state && game.commands == 1 && !(game.events & 1u << FRAMELOCK_EVENT_DESYNC));
    framelock_session_destroy(session);
}

static void check_results(const Game games[3]) {
    GUARDED(FramelockMatchInfo, first);
    GUARDED(FramelockMatchInfo, other);
    GUARDED(FramelockStats, stats);
    GUARDED(FramelockPlayerStats, guest);
    uint64_t seed = 0;
    FILL(first, framelock_get_match_info(games[0].session, &first.it, sizeof first.it));
    for (uint32_t at = 0; at < 3; at++) {
        FILL(other, framelock_get_match_info(games[at].session, &other.it, sizeof other.it));
        OK(framelock_get_seed(games[at].session, &seed));
        EXPECT(other.it.id == first.it.id && other.it.digest == first.it.digest && seed == first.it.seed);
        EXPECT(games[at].frames == LENGTH && games[at].state == games[0].state && games[at].commands == 1);
    }
    EXPECT(first.it.number == 1 && first.it.verified_frames == LENGTH && first.it.seats == 3 && games[0].state != 0);
    EXPECT(games[0].events & 1u << FRAMELOCK_EVENT_MATCH_FINISHED && games[0].events & 1u << FRAMELOCK_EVENT_SPECTATORS_CHANGED);
    FILL(stats, framelock_get_stats(games[0].session, &stats.it, sizeof stats.it));
    EXPECT(stats.it.delay_frames == 4 && stats.it.round_trip_us > 35000 && stats.it.round_trip_us < 60000 && stats.it.bytes_sent > 0);
    FILL(guest, framelock_get_player_stats(games[0].session, 1, &guest.it, sizeof guest.it));
    EXPECT(guest.it.peer == 1 && guest.it.user_id == 77 && !guest.it.local);
}

static void a_lobby_plays_records_and_is_watched(void) {
    static uint8_t bytes[65536];
    const uint16_t mask = 0x8000;
    FramelockConfig config = defaults();
    FramelockSession *replay = NULL;
    uint64_t now_ms = 0;
    uint32_t peer = 0;
    size_t size = 0;
    config.player_count = 3;
    config.pacing = FRAMELOCK_PACING_TICK;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    config.game_id = "brawl";
    config.user_id = 77;
    config.auto_ready = 0;
    config.max_spectators = 1;
    OK(framelock_generate_key(config.key));
    Game games[3] = {created(&config), created(&config)};
    OK(framelock_derive_spectator_key(config.key, config.key));
    games[2] = created(&config);

    FramelockSession *host = games[0].session, *guest = games[1].session;
    OK(framelock_add_local_player(host, 0));
    for (uint32_t seat = 1; seat < 3; seat++) OK(framelock_add_open_seat(host, seat));
    OK(framelock_connect(host));
    OK(framelock_join_external(guest, 0, 1));
    OK(framelock_spectate_external(games[2].session, 0));
    OK(framelock_set_fake_link(host, 40, 0, 0));
    OK(framelock_set_analog_mask(host, &mask, sizeof mask));
    OK(framelock_set_latch_mask(host, &mask, sizeof mask));
    OK(framelock_set_delay_bounds(guest, 2, 8));
    OK(framelock_set_delay(host, 4));
    OK(framelock_hold_delay(host, false));
    OK(framelock_record_to_file(host, "game.flk", "dojo", 4));
    OK(framelock_record_to_memory(guest, sizeof bytes, "dojo", 4));
    run(games, 3, &now_ms, 1500);
    EXPECT(framelock_state(guest) == FRAMELOCK_STATE_LOBBY && framelock_local_player(guest, 0) == 1);

    OK(framelock_send_message(guest, "hi", 2));
    OK(framelock_allow_empty_seats(host));
    OK(framelock_set_ready(host, true));
    OK(framelock_set_ready(guest, true));
    run(games, 3, &now_ms, 1000);
    OK(framelock_poll_message(host, &peer, bytes, sizeof bytes, &size));
    EXPECT(peer == 1 && size == 2 && framelock_state(host) == FRAMELOCK_STATE_RUNNING);
    EXPECT(framelock_frame_input(host, 2, bytes, sizeof bytes, NULL) == FRAMELOCK_EMPTY);
    EXPECT(framelock_time_until_input_us(host) < 20000 && framelock_tick_fraction(host) <= 1);
    OK(framelock_send_command(guest, 1, "build", 5));
    run(games, 3, &now_ms, 3000);
    check_results(games);

    OK(framelock_stop_recording(host));
    OK(framelock_open_replay(NULL, "game.flk", &replay));
    play_back(replay, &games[0]);
    OK(framelock_get_recording(guest, bytes, sizeof bytes, &size));
    OK(framelock_open_replay_memory(NULL, bytes, size, &replay));
    play_back(replay, &games[1]);

    GUARDED(FramelockEnd, end);
    OK(framelock_kick(host, 1));
    run(games, 3, &now_ms, 500);
    FILL(end, framelock_get_end(guest, &end.it, sizeof end.it));
    EXPECT(end.it.reason == FRAMELOCK_END_KICKED && end.it.peer == 1);
    for (uint32_t at = 0; at < 3; at++) framelock_session_destroy(games[at].session);
}

static void a_closed_route_ends_a_call(void) {
    FramelockConfig config = defaults();
    FramelockEnd end;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    FramelockSession *session = created(&config).session;
    OK(framelock_add_local_player(session, 1));
    EXPECT(framelock_connect(session) == FRAMELOCK_ERROR_STATE && framelock_last_error()[0] != '\0');
    OK(framelock_add_external_player(session, 0, 9));
    OK(framelock_connect(session));
    OK(framelock_wait_for_datagram(session, 60000000));
    EXPECT(framelock_time_until_send_us(session) == 0);
    OK(framelock_close_route(session, 9));
    OK(framelock_get_end(session, &end, sizeof end));
    EXPECT(end.reason == FRAMELOCK_END_ROUTE_CLOSED);
    framelock_session_destroy(session);
}

static void a_match_is_played_over_udp(bool open_seat) {
    FramelockConfig config = defaults();
    char address[32];
    config.bind_address = "127.0.0.1:0";
    config.auto_ready = config.connect_timeout_ms = config.disconnect_timeout_ms = 0;
    config.max_spectators = 1;
    Game games[3] = {created(&config), created(&config), created(&config)};
    FramelockSession *host = games[0].session, *guest = games[1].session;
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)framelock_local_port(host));
    OK(framelock_add_local_player(host, 0));
    OK(open_seat ? framelock_add_open_seat(host, 1) : framelock_add_remote_player(host, 1, NULL));
    OK(framelock_connect(host));
    if (open_seat) {
        OK(framelock_join(guest, address, 1));
    } else {
        OK(framelock_add_local_player(guest, 1));
        OK(framelock_add_remote_player(guest, 0, address));
        OK(framelock_connect(guest));
    }
    OK(framelock_spectate(games[2].session, address));
    OK(framelock_set_ready(host, true));
    OK(framelock_set_ready(guest, true));
    for (uint32_t turn = 0; games[0].frames + games[1].frames + games[2].frames < 3 * LENGTH; turn++) {
        EXPECT(turn < 1000000);
        tick(&games[turn % 3]);
        EXPECT(framelock_wait_for_frame(games[turn % 3].session, 500) >= 0);
    }
    EXPECT(games[1].state == games[0].state && games[2].state == games[0].state);
    OK(framelock_leave(guest));
    for (uint32_t at = 0; at < 3; at++) framelock_session_destroy(games[at].session);
}

static void a_replay_of_format_1_plays(const char *path) {
    FramelockSession *session = NULL;
    FramelockMatchInfo match;
    OK(framelock_open_replay(NULL, path, &session));
    for (int turn = 0; framelock_step_frame(session, NULL) != FRAMELOCK_ENDED; turn++) EXPECT(turn < 200);
    OK(framelock_get_match_info(session, &match, sizeof match));
    /* A server may have stored these with a ranked result. */
    EXPECT(match.frames == 73 && match.id == 0x9b4c210f98ec07fau && match.digest == 0xa30f296d8e9aa186u);
    framelock_session_destroy(session);
}

int main(int count, char **arguments) {
    EXPECT(count == 2 && framelock_version() >= FRAMELOCK_VERSION);
    a_lobby_plays_records_and_is_watched();
    a_closed_route_ends_a_call();
    a_match_is_played_over_udp(false);
    a_match_is_played_over_udp(true);
    a_replay_of_format_1_plays(arguments[1]);
    return 0;
}
