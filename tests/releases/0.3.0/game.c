/* A game written against framelock 0.3.0, which calls every function that it added. It must work,
 * unchanged, with every later version. $FRAMELOCK_TEST_SERVER is what `framelock serve` printed. */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "game.c:%d: %s\n%s\n", __LINE__, #condition, framelock_last_error()), exit(1)))
#define OK(call) EXPECT((call) == FRAMELOCK_OK)
#define LONGEST 100000
#define GAMES 4

/* A library with larger structs must not write past ours. */
#define GUARDED(Type, name) struct { Type it; uint64_t guard; }(name) = {.guard = UINT64_MAX}
#define FILL(name, call) EXPECT((call) == FRAMELOCK_OK && (name).guard == UINT64_MAX && (name).it.struct_size == sizeof (name).it)

typedef struct Game {
    FramelockSession *session;
    uint64_t state, after[LONGEST];
    uint64_t events; /* A bit for each kind that was polled. */
    uint32_t seats, frames, oldest_input;
    uint16_t inputs_built;
    bool crashed, only_polls;
} Game;

/* A game's route is its index. */
static Game games[GAMES];
static uint64_t now_ms;

static FramelockConfig defaults(uint32_t topology, uint32_t seats) {
    GUARDED(FramelockConfig, config);
    FILL(config, framelock_config_init(&config.it, sizeof config.it));
    FramelockConfig it = config.it;
    EXPECT(it.topology == FRAMELOCK_TOPOLOGY_MESH && it.delay_mode == FRAMELOCK_DELAY_ADAPTIVE);
    EXPECT(it.hub_wait_ms == 0 && !it.record_messages && !it.list_room && !it.login_token && it.use_gateway);
    it.topology = topology;
    it.player_count = seats;
    it.input_size = sizeof(uint16_t);
    it.pacing = FRAMELOCK_PACING_TICK;
    return it;
}

static FramelockSession *create(uint32_t at, const FramelockConfig *config) {
    OK(framelock_session_create(config, &games[at].session));
    games[at].seats = config->player_count;
    return games[at].session;
}

static void destroy_all(void) {
    for (uint32_t at = 0; at < GAMES; at++)
        if (games[at].session) framelock_session_destroy(games[at].session);
    memset(games, 0, sizeof games);
    now_ms = 0;
}

static void update(Game *game, uint32_t frame) {
    for (uint32_t seat = 0; seat < game->seats; seat++) {
        uint16_t pad = 0;
        uint32_t age = 0;
        EXPECT(framelock_frame_input(game->session, seat, &pad, sizeof pad, NULL) >= 0);
        EXPECT(framelock_input_age(game->session, frame, seat, &age) >= 0);
        game->state = game->state * 31 + pad + age;
        if (age > game->oldest_input) game->oldest_input = age;
    }
    OK(framelock_set_checksum(game->session, game->state));
    EXPECT(frame < LONGEST);
    game->after[frame] = game->state;
    game->frames = frame + 1;
}

static bool tick(Game *game) {
    uint32_t frame = 0;
    for (uint32_t index = 0, seat; (seat = framelock_local_player(game->session, index)) != FRAMELOCK_NOBODY; index++) {
        if (!framelock_wants_input(game->session, seat)) continue;
        const uint16_t pad = game->inputs_built++ / 16;
        EXPECT(framelock_push_local_input(game->session, seat, &pad, sizeof pad) >= 0);
    }
    OK(framelock_poll_remote_input(game->session));
    const FramelockResult stepped = framelock_step_frame(game->session, &frame);
    EXPECT(stepped >= 0);
    if (stepped == FRAMELOCK_OK) update(game, frame);
    return stepped == FRAMELOCK_OK;
}

static void engine_frame(Game *game) {
    GUARDED(FramelockEvent, event);
    OK(framelock_poll_remote_input(game->session));
    for (uint32_t ticks = 0; !game->only_polls && framelock_should_tick(game->session, ticks, 8) && tick(game);) ticks++;
    while (framelock_poll_event(game->session, &event.it, sizeof event.it) == FRAMELOCK_OK)
        if (event.it.kind < 64) game->events |= (uint64_t)1 << event.it.kind;
}

static bool is_live(uint32_t at) { return games[at].session && !games[at].crashed; }

/* In virtual time, a millisecond a turn. */
static void run(uint32_t span_ms) {
    for (; span_ms > 0; span_ms--, now_ms++) {
        for (uint32_t at = 0; at < GAMES; at++)
            if (is_live(at)) OK(framelock_set_time_us(games[at].session, now_ms * 1000));
        for (uint32_t at = 0; at < GAMES; at++) {
            uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
            uint64_t to = 0;
            size_t size = 0;
            if (!is_live(at)) continue;
            engine_frame(&games[at]);
            while (framelock_take_datagram(games[at].session, &to, datagram, sizeof datagram, &size) == FRAMELOCK_OK)
                if (is_live((uint32_t)to)) OK(framelock_deliver_datagram(games[to].session, at, datagram, size));
        }
    }
}

/* In real time. */
static void turn(void) {
    EXPECT(now_ms++ < 1000000);
    for (uint32_t at = 0; at < GAMES; at++) {
        if (!is_live(at) || framelock_state(games[at].session) == FRAMELOCK_STATE_CREATED) continue;
        EXPECT(framelock_state(games[at].session) != FRAMELOCK_STATE_ENDED);
        EXPECT(framelock_wait_for_frame(games[at].session, 500) >= 0);
        engine_frame(&games[at]);
    }
}

/* Game 0 is a hub with no seat, and three guests share its 32. */
static void start_a_dedicated_hub(void) {
    FramelockConfig config = defaults(FRAMELOCK_TOPOLOGY_HUB, FRAMELOCK_MAX_HUB_PLAYERS);
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    FramelockSession *hub = create(0, &config);
    games[0].only_polls = true;
    for (uint32_t seat = 0; seat < config.player_count; seat++) OK(framelock_add_open_seat(hub, seat));
    OK(framelock_connect(hub));
    for (uint32_t at = 1; at < GAMES; at++) OK(framelock_join_external(create(at, &config), 0, at == 3 ? 2 : 15));
    run(3000);
    EXPECT(games[1].frames > 60);
}

static void a_hub_goes_on_without_a_silent_guest_until_it_leaves(void) {
    GUARDED(FramelockStats, stats);
    GUARDED(FramelockPlayerStats, silent);
    GUARDED(FramelockEnd, end);
    start_a_dedicated_hub();
    const uint32_t before = games[1].frames;
    games[3].crashed = true;
    run(2000);
    EXPECT(games[1].frames > before + 110 && games[1].oldest_input > 90);
    EXPECT(games[1].after[before + 100] == games[2].after[before + 100]);

    FILL(stats, framelock_get_stats(games[1].session, &stats.it, sizeof stats.it));
    EXPECT(stats.it.topology == FRAMELOCK_TOPOLOGY_HUB && stats.it.leader == FRAMELOCK_HUB_PEER);
    EXPECT(stats.it.path == FRAMELOCK_PATH_EXTERNAL && stats.it.excess_frames == 0);
    const uint32_t seat = framelock_local_player(games[3].session, 0);
    FILL(silent, framelock_get_player_stats(games[1].session, seat, &silent.it, sizeof silent.it));
    EXPECT(silent.it.stand_in_frames > 90);

    OK(framelock_leave(games[0].session));
    run(2000);
    FILL(end, framelock_get_end(games[1].session, &end.it, sizeof end.it));
    EXPECT(end.it.reason == FRAMELOCK_END_HUB_LEFT);
    destroy_all();
}

static void one_guest_concedes_and_all_stop_on_the_same_frame(void) {
    start_a_dedicated_hub();
    for (uint32_t at = 1; at < GAMES; at++) OK(framelock_set_ready(games[at].session, false));
    OK(framelock_finish_match(games[2].session, FRAMELOCK_COMING_FRAME));
    run(2000);
    for (uint32_t at = 1; at < GAMES; at++)
        EXPECT((games[at].events >> FRAMELOCK_EVENT_MATCH_FINISHED & 1) && games[at].frames == games[1].frames);
    destroy_all();
}

static void strangers_meet_by_quick_play_in_a_listed_match_that_the_server_runs(void) {
    GUARDED(FramelockListing, found);
    char code[FRAMELOCK_CODE_SIZE];
    size_t size = 0;
    FramelockConfig config = defaults(FRAMELOCK_TOPOLOGY_SERVER, 2);
    config.server_address = getenv("FRAMELOCK_TEST_SERVER");
    config.game_id = "quick 0.3";
    config.bind_address = "127.0.0.1:0";
    config.connect_timeout_ms = config.disconnect_timeout_ms = 60000;
    FramelockSession *first = create(0, &config), *second = create(1, &config);
    OK(framelock_quick_play(first, 1));
    while (framelock_get_room_code(first, code, sizeof code, &size) == FRAMELOCK_NOT_READY) turn();

    /* The room is listed a moment after it has its code. */
    do {
        OK(framelock_search(second, "*"));
        while (framelock_get_listing(second, 0, &found.it, sizeof found.it) == FRAMELOCK_NOT_READY) turn();
    } while (strcmp(found.it.code, code) != 0);
    EXPECT(found.guard == UINT64_MAX && found.it.compatible && found.it.topology == FRAMELOCK_TOPOLOGY_SERVER);

    OK(framelock_quick_play(second, 1));
    while (games[0].frames < 30 || games[1].frames < 30) turn();
    EXPECT(games[0].after[29] == games[1].after[29]);
    destroy_all();
}

int main(void) {
    EXPECT(framelock_version() >= FRAMELOCK_VERSION);
    a_hub_goes_on_without_a_silent_guest_until_it_leaves();
    one_guest_concedes_and_all_stop_on_the_same_frame();
    strangers_meet_by_quick_play_in_a_listed_match_that_the_server_runs();
    return 0;
}
