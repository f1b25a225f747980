/* A game written against framelock 0.2.0, which calls every function that it added. It must work,
 * unchanged, with every later version. $FRAMELOCK_TEST_SERVER is what `framelock serve` printed. */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "game.c:%d: %s\n%s\n", __LINE__, #condition, framelock_last_error()), exit(1)))
#define OK(call) EXPECT((call) == FRAMELOCK_OK)
#define LONGEST 2000
#define TAP 0x8000

/* A library with larger structs must not write past ours. */
#define GUARDED(Type, name) struct { Type it; uint64_t guard; }(name) = {.guard = UINT64_MAX}
#define FILL(name, call) EXPECT((call) == FRAMELOCK_OK && (name).guard == UINT64_MAX && (name).it.struct_size == sizeof (name).it)

typedef struct Game {
    FramelockSession *session;
    bool crashed, predicts;
    uint64_t state, after[LONGEST], shown[LONGEST];
    uint32_t frames, loads, taps;
    uint32_t events; /* A bit for each kind that was polled. */
} Game;

/* A game's route is its index. */
static Game games[3];
static uint64_t now_ms;

static FramelockConfig defaults(void) {
    GUARDED(FramelockConfig, config);
    FILL(config, framelock_config_init(&config.it, sizeof config.it));
    FramelockConfig it = config.it;
    EXPECT(!it.follow_host && !it.discoverable && !it.allow_rejoin && !it.allow_late_join && !it.host_migration);
    EXPECT(!it.allow_pause && !it.allow_speed && !it.repair_desyncs && it.ban_kicked && !it.snapshots);
    EXPECT(it.quorum == FRAMELOCK_QUORUM_MAJORITY && it.prediction_frames == 0 && !it.check_prediction);
    it.input_size = sizeof(uint16_t);
    it.pacing = FRAMELOCK_PACING_TICK;
    return it;
}

static FramelockConfig in_virtual_time(void) {
    FramelockConfig config = defaults();
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    return config;
}

static FramelockConfig on_loopback(void) {
    FramelockConfig config = defaults();
    config.bind_address = "127.0.0.1:0";
    config.lan_port = 0;
    config.connect_timeout_ms = config.disconnect_timeout_ms = 60000;
    config.max_spectators = 1;
    return config;
}

static FramelockSession *create(uint32_t at, const FramelockConfig *config) {
    OK(framelock_session_create(config, &games[at].session));
    games[at].predicts = config->prediction_frames > 0;
    return games[at].session;
}

static FramelockSession *create_host(const FramelockConfig *config) {
    FramelockSession *host = create(0, config);
    OK(framelock_add_local_player(host, 0));
    OK(framelock_add_open_seat(host, 1));
    return host;
}

static void destroy_all(void) {
    for (uint32_t at = 0; at < 3; at++)
        if (games[at].session) framelock_session_destroy(games[at].session);
    memset(games, 0, sizeof games);
    now_ms = 0;
}

static void predict(Game *game) {
    static uint8_t command[FRAMELOCK_MAX_COMMAND_SIZE];
    GUARDED(FramelockPrediction, prediction);
    const FramelockResult predicted = framelock_predict_frame(game->session, &prediction.it, sizeof prediction.it);
    EXPECT(predicted >= 0 && prediction.guard == UINT64_MAX);
    if (predicted != FRAMELOCK_OK && predicted != FRAMELOCK_HALTED) return;
    for (uint32_t frame = prediction.it.first_changed; frame != prediction.it.frame + 1; frame++) {
        EXPECT(frame < LONGEST);
        uint64_t state = frame == 0 ? 0 : game->shown[frame - 1];
        uint32_t player = 0;
        size_t size = 0;
        for (uint32_t seat = 0; seat < 2; seat++) {
            uint16_t pad = 0;
            OK(framelock_predicted_input(game->session, frame, seat, &pad, sizeof pad, NULL));
            state = state * 31 + pad;
        }
        if (framelock_predicted_command(game->session, frame, 0, &player, command, sizeof command, &size) == FRAMELOCK_OK)
            state += command[0];
        OK(framelock_set_predicted_checksum(game->session, frame, state));
        game->shown[frame] = state;
    }
}

static void update(Game *game, uint32_t frame) {
    static uint8_t command[FRAMELOCK_MAX_COMMAND_SIZE];
    uint32_t player = 0;
    size_t size = 0;
    if (framelock_get_snapshot(game->session, &game->state, sizeof game->state, &size) == FRAMELOCK_OK) game->loads++;
    for (uint32_t seat = 0; seat < 2; seat++) {
        uint16_t pad = 0;
        EXPECT(framelock_frame_input(game->session, seat, &pad, sizeof pad, NULL) >= 0);
        game->state = game->state * 31 + pad;
        game->taps += (pad & TAP) != 0;
    }
    if (framelock_frame_command(game->session, 0, &player, command, sizeof command, &size) == FRAMELOCK_OK)
        game->state += command[0];
    EXPECT(frame < LONGEST && (!game->predicts || game->shown[frame] == game->state));
    game->after[frame] = game->state;
    game->frames = frame + 1;
}

static FramelockResult step(Game *game) {
    uint32_t frame = 0;
    const FramelockResult stepped = framelock_step_frame(game->session, &frame);
    EXPECT(stepped >= 0);
    if (stepped == FRAMELOCK_OK) update(game, frame);
    if (framelock_wants_snapshot(game->session)) OK(framelock_give_snapshot(game->session, &game->state, sizeof game->state));
    return stepped;
}

static void tick(Game *game) {
    GUARDED(FramelockEvent, event);
    const uint32_t seat = framelock_local_player(game->session, 0);
    const uint16_t pad = (uint16_t)(game->frames / 4 + 1);
    OK(framelock_set_held_input(game->session, seat, &pad, sizeof pad));
    EXPECT(framelock_push_held_input(game->session) >= 0);
    OK(framelock_poll_remote_input(game->session));
    if (game->predicts) predict(game);
    while (step(game) == FRAMELOCK_OK && (game->predicts || framelock_is_behind(game->session))) {}
    while (framelock_poll_event(game->session, &event.it, sizeof event.it) == FRAMELOCK_OK) {
        EXPECT(event.guard == UINT64_MAX);
        if (event.it.kind < 32) game->events |= 1u << event.it.kind;
    }
}

static bool is_live(uint32_t at) { return games[at].session && !games[at].crashed; }

/* In virtual time, a millisecond a turn. */
static void run(uint32_t span_ms) {
    for (; span_ms > 0; span_ms--, now_ms++) {
        for (uint32_t at = 0; at < 3; at++)
            if (is_live(at)) OK(framelock_set_time_us(games[at].session, now_ms * 1000));
        for (uint32_t at = 0; at < 3; at++) {
            uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
            uint64_t to = 0;
            size_t size = 0;
            if (!is_live(at)) continue;
            if (framelock_time_until_tick_us(games[at].session) == 0) tick(&games[at]);
            while (framelock_take_datagram(games[at].session, &to, datagram, sizeof datagram, &size) == FRAMELOCK_OK)
                if (is_live((uint32_t)to)) OK(framelock_deliver_datagram(games[to].session, at, datagram, size));
        }
    }
}

/* In real time. */
static void turn(void) {
    EXPECT(now_ms++ < 1000000);
    for (uint32_t at = 0; at < 3; at++) {
        if (!is_live(at) || framelock_state(games[at].session) == FRAMELOCK_STATE_CREATED) continue;
        EXPECT(framelock_state(games[at].session) != FRAMELOCK_STATE_ENDED);
        EXPECT(framelock_wait_for_frame(games[at].session, 500) >= 0);
        tick(&games[at]);
    }
}

static void expect_the_same_match(void) {
    for (uint32_t at = 0; at < 3; at++) {
        while (is_live(at) && games[at].frames <= 20) turn();
        EXPECT(!is_live(at) || (games[at].after[20] == games[0].after[20] && games[0].after[20] != 0));
    }
}

static FramelockStats stats_of(const FramelockSession *session) {
    GUARDED(FramelockStats, stats);
    FILL(stats, framelock_get_stats(session, &stats.it, sizeof stats.it));
    return stats.it;
}

static void a_seek_starts_from_a_key_frame(const FramelockConfig *config) {
    static uint8_t bytes[65536];
    static Game viewer;
    GUARDED(FramelockReplayInfo, info);
    size_t size = 0;
    OK(framelock_stop_recording(games[0].session));
    OK(framelock_get_recording(games[0].session, bytes, sizeof bytes, &size));
    OK(framelock_open_replay_memory(config, bytes, size, &viewer.session));
    FILL(info, framelock_get_replay_info(viewer.session, &info.it, sizeof info.it));
    EXPECT(info.it.first_frame == 0 && info.it.key_frames >= 2 && info.it.damaged_key_frames == 0);
    OK(framelock_seek(viewer.session, 150));
    while (viewer.frames <= 150) OK(step(&viewer));
    EXPECT(viewer.loads == 1 && viewer.after[99] == 0 && viewer.after[150] == games[0].after[150]);
    framelock_session_destroy(viewer.session);
}

static void a_match_with_data_is_paused_slowed_and_rejoined(void) {
    const uint16_t tap = TAP;
    uint8_t bytes[FRAMELOCK_MAX_TICKET_SIZE];
    size_t size = 0;
    FramelockConfig config = in_virtual_time();
    config.allow_rejoin = config.wait_for_rejoin = config.allow_pause = config.allow_speed = config.snapshots = 1;
    config.key_frame_interval = 100;
    FramelockSession *host = create_host(&config), *guest = create(1, &config);
    OK(framelock_set_match_data(host, "dojo", 4));
    OK(framelock_set_local_player_data(guest, 0, "ann", 3));
    OK(framelock_record_to_memory(host, 65536, NULL, 0));
    OK(framelock_connect(host));
    OK(framelock_join_external(guest, 0, 1));
    run(3000);
    OK(framelock_get_match_data(guest, bytes, sizeof bytes, &size));
    EXPECT(size == 4 && memcmp(bytes, "dojo", 4) == 0 && stats_of(guest).match_data_size == 4);
    OK(framelock_get_player_data(host, 1, bytes, sizeof bytes, &size));
    EXPECT(size == 3 && memcmp(bytes, "ann", 3) == 0);

    OK(framelock_tap_input(guest, 1, &tap, sizeof tap));
    run(500);
    OK(framelock_set_paused(guest, true));
    run(1000);
    EXPECT(games[0].taps == 1 && stats_of(host).paused_by == 1 && games[0].frames == games[1].frames);
    OK(framelock_set_paused(host, false));
    run(500);
    OK(framelock_set_speed(host, 50));
    run(1000);
    EXPECT(stats_of(guest).speed_percent == 50 && framelock_tick_scale(guest) > 1.9f && framelock_tick_scale(guest) < 2.1f);

    OK(framelock_get_ticket(guest, bytes, sizeof bytes, &size));
    games[1].crashed = true;
    run(1000);
    OK(framelock_rejoin_external(create(2, &config), 0, bytes, size));
    run(6000);
    const uint32_t later = games[1].frames + 60;
    EXPECT(games[2].loads == 1 && games[2].frames > later && games[2].after[later] == games[0].after[later]);
    EXPECT(games[0].events & 1u << FRAMELOCK_EVENT_PEER_JOINED && !framelock_is_behind(games[2].session));
    a_seek_starts_from_a_key_frame(&config);
    destroy_all();
}

static void guesses_are_redone_until_they_are_sure(void) {
    FramelockConfig config = in_virtual_time();
    config.delay_mode = FRAMELOCK_DELAY_FIXED;
    config.delay_frames = 2;
    config.prediction_frames = 8;
    config.fake_lag_ms = 70;
    FramelockSession *host = create_host(&config), *guest = create(1, &config);
    OK(framelock_connect(host));
    OK(framelock_join_external(guest, 0, 1));
    run(4000);
    OK(framelock_send_command(guest, 1, "x", 1));
    run(1000);
    EXPECT(stats_of(host).redone_frames > 0 && games[0].frames > 120 && games[0].after[100] == games[1].after[100]);
    OK(framelock_set_prediction_frames(host, 0));
    run(1000);
    EXPECT(stats_of(host).unsure_frames == 0);
    destroy_all();
}

typedef FramelockResult (*GetText)(const FramelockSession *, char *, size_t, size_t *);

static void await_text(GetText get, const FramelockSession *session, char *text, size_t capacity) {
    size_t size = 0;
    while (get(session, text, capacity, &size) == FRAMELOCK_NOT_READY) turn();
    EXPECT(size > 1 && size == strlen(text) + 1);
}

static void friends_meet_by_a_code(void) {
    char code[FRAMELOCK_CODE_SIZE], to_watch[FRAMELOCK_CODE_SIZE];
    size_t size = 0;
    FramelockConfig config = on_loopback();
    config.server_address = getenv("FRAMELOCK_TEST_SERVER");
    FramelockSession *host = create_host(&config);
    OK(framelock_open_room(host));
    await_text(framelock_get_room_code, host, code, sizeof code);
    OK(framelock_get_room_code(host, code, sizeof code, &size));
    OK(framelock_get_spectator_code(host, to_watch, sizeof to_watch, &size));
    OK(framelock_join_room(create(1, &config), code, 1));
    OK(framelock_spectate_room(create(2, &config), to_watch));
    expect_the_same_match();
    EXPECT(games[0].events & 1u << FRAMELOCK_EVENT_ROOM_OPENED);
    destroy_all();
}

static void friends_meet_by_an_invite(void) {
    char invite[FRAMELOCK_INVITE_SIZE], to_watch[FRAMELOCK_INVITE_SIZE], reply[FRAMELOCK_INVITE_SIZE];
    size_t size = 0;
    const FramelockConfig config = on_loopback();
    FramelockSession *host = create_host(&config), *guest = create(1, &config);
    OK(framelock_open_invites(host));
    await_text(framelock_get_invite, host, invite, sizeof invite);
    OK(framelock_get_invite(host, invite, sizeof invite, &size));
    OK(framelock_get_spectator_invite(host, to_watch, sizeof to_watch, &size));
    OK(framelock_join_invite(guest, invite, 1));
    await_text(framelock_get_invite, guest, reply, sizeof reply);
    OK(framelock_accept_reply(host, reply));
    OK(framelock_spectate_invite(create(2, &config), to_watch));
    expect_the_same_match();
    destroy_all();
}

static void a_game_is_found_joined_and_rejoined_over_udp(void) {
    GUARDED(FramelockListing, found);
    char address[FRAMELOCK_ADDRESS_SIZE];
    uint8_t ticket[FRAMELOCK_MAX_TICKET_SIZE];
    size_t size = 0;
    FramelockConfig config = on_loopback();
    config.allow_rejoin = config.wait_for_rejoin = 1;
    FramelockSession *guest = create(1, &config);
    config.discoverable = 1;
    FramelockSession *host = create_host(&config);
    OK(framelock_set_description(host, "first to 3"));
    OK(framelock_connect(host));
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)framelock_local_port(host));
    OK(framelock_search(guest, address));
    while (framelock_get_listing(guest, 0, &found.it, sizeof found.it) == FRAMELOCK_NOT_READY) turn();
    FILL(found, framelock_get_listing(guest, 0, &found.it, sizeof found.it));
    EXPECT(found.it.compatible && found.it.free_seats == 1 && strcmp(found.it.description, "first to 3") == 0);
    OK(framelock_join(guest, found.it.address, 1));
    expect_the_same_match();

    while (framelock_get_ticket(guest, ticket, sizeof ticket, &size) == FRAMELOCK_NOT_READY) turn();
    OK(framelock_set_fake_link(guest, 0, 0, 100));
    games[1].crashed = true;
    config.discoverable = 0;
    OK(framelock_rejoin(create(2, &config), ticket, size));
    expect_the_same_match();
    destroy_all();
}

int main(void) {
    EXPECT(framelock_version() >= FRAMELOCK_VERSION);
    a_match_with_data_is_paused_slowed_and_rejoined();
    guesses_are_redone_until_they_are_sure();
    friends_meet_by_a_code();
    friends_meet_by_an_invite();
    a_game_is_found_joined_and_rejoined_over_udp();
    return 0;
}
