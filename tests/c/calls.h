/* Calls the C API in whatever order, and with whatever arguments, a script of bytes says. No script
 * may crash the library, or make it report a bug or fail without a message. */
#ifndef FRAMELOCK_TESTS_CALLS_H
#define FRAMELOCK_TESTS_CALLS_H

#include "check.h"

#define SESSIONS 3
#define RECORDING_PATH "calls.flk"

/* Gives zeros once it has run out. */
typedef struct Script {
    const uint8_t *bytes;
    size_t size;
} Script;

/* On the external transport, a session's route is its index. */
typedef struct Table {
    FramelockSession *sessions[SESSIONS];
    uint32_t input_size;
    uint64_t now_us;
    /* Bits that turn on the rules, alike for all, since a guest without the host's is refused. */
    uint32_t rules;
    uint32_t prediction_frames;
} Table;

static inline uint32_t next_byte(Script *script) {
    if (script->size == 0) return 0;
    script->size--;
    return *script->bytes++;
}

/* As a rule a small one, and now and then one at or past some limit. */
static inline uint32_t number(Script *script) {
    static const uint32_t edges[] = {15, 16, 17, 60, 61, 200, 240, 257, 1024, 1025, 16384, 16385, 65536, 0x7fffffff,
                                     0xfffffffe, 0xffffffff};
    const uint32_t byte = next_byte(script);
    return byte < 224 ? byte % 4 : edges[byte % 16];
}

static inline FramelockResult checked(FramelockResult result) {
    EXPECT(result > FRAMELOCK_ERROR_INTERNAL && result <= FRAMELOCK_HALTED);
    EXPECT(result >= 0 || framelock_last_error()[0] != 0);
    return result;
}

/* None of these leads to a datagram or to a name being looked up. */
static inline const char *bad_address(Script *script) {
    static const char *const addresses[] = {"", ":", ":7", "x", "[::1", "::1:7", "0.0.0.0:7", "127.0.0.1:0", "\xff:7"};
    return addresses[next_byte(script) % 9];
}

/* Reads all that a prediction says to run. */
static inline void predict(FramelockSession *session) {
    uint8_t bytes[FRAMELOCK_MAX_COMMAND_SIZE];
    FramelockPrediction shown;
    uint32_t player = 0;
    size_t size = 0;
    const FramelockResult result = checked(framelock_predict_frame(session, &shown, sizeof shown));
    if (result != FRAMELOCK_OK && result != FRAMELOCK_HALTED) return;
    EXPECT(shown.frame + 1 - shown.first_changed <= FRAMELOCK_MAX_PREDICTION_FRAMES + 1);
    checked(framelock_get_snapshot(session, bytes, sizeof bytes, &size));
    for (uint32_t frame = shown.first_changed; frame != shown.frame + 1; frame++) {
        checked(framelock_predicted_input(session, frame, frame % 2, bytes, sizeof bytes, &size));
        checked(framelock_predicted_command(session, frame, 0, &player, bytes, sizeof bytes, &size));
        uint32_t age = 0;
        checked(framelock_input_age(session, frame, frame % 2, &age));
        EXPECT(age <= FRAMELOCK_MAX_PREDICTION_FRAMES + 1);
        checked(framelock_set_predicted_checksum(session, frame, frame));
    }
}

/* A tick of a well-behaved game, though other threads may get in its way. */
static inline void tick(const Table *table, uint32_t index, uint32_t pressed) {
    FramelockSession *session = table->sessions[index];
    uint8_t bytes[FRAMELOCK_MAX_DATAGRAM_SIZE] = {(uint8_t)pressed};
    uint64_t route = 0;
    size_t size = 0;
    for (uint32_t at = 0; framelock_local_player(session, at) != FRAMELOCK_NOBODY; at++)
        checked(framelock_push_local_input(session, framelock_local_player(session, at), bytes, table->input_size));
    checked(framelock_poll_remote_input(session));
    if (table->prediction_frames > 0) predict(session);
    for (uint32_t steps = 0; steps <= table->prediction_frames; steps++) {
        const FramelockResult stepped = checked(framelock_step_frame(session, NULL));
        checked(framelock_get_snapshot(session, bytes, sizeof bytes, &size));
        if (framelock_wants_snapshot(session)) checked(framelock_give_snapshot(session, "state", 5));
        if (stepped != FRAMELOCK_OK) break;
    }
    for (int sent = 0; checked(framelock_take_datagram(session, &route, bytes, sizeof bytes, &size)) == 0; sent++) {
        EXPECT(sent < 100000);
        if (route < SESSIONS) checked(framelock_deliver_datagram(table->sessions[route], index, bytes, size));
    }
}

static inline FramelockResult set_up(FramelockSession *session, Script *script) {
    const uint32_t a = number(script), b = number(script);
    switch (next_byte(script) % 9) {
    case 0: return framelock_add_local_player(session, a);
    case 1: return framelock_add_remote_player(session, a, b ? bad_address(script) : NULL);
    case 2: return framelock_add_external_player(session, a, b);
    case 3: return framelock_add_open_seat(session, a);
    case 4: return framelock_join(session, b ? bad_address(script) : NULL, a);
    case 5: return framelock_join_external(session, b, a);
    case 6: return framelock_spectate(session, b ? bad_address(script) : NULL);
    case 7: return framelock_spectate_external(session, b);
    default: return framelock_connect(session);
    }
}

/* What a player might paste: a code, rubbish, or a session's own invite, whole or damaged. Its
 * address too, if it has a port. So no text leads anywhere but to the table's sessions. */
static inline const char *pasted(const Table *table, Script *script, char text[FRAMELOCK_INVITE_SIZE]) {
    static const char *const texts[] = {"K7QM-2XPD", "k7qm 2xpd", "K7QM", "FLK", "FLK-0000", "two\nlines", "\xff"};
    const FramelockSession *source = table->sessions[next_byte(script) % SESSIONS];
    const uint32_t choice = next_byte(script) % 12;
    size_t size = 0;
    text[0] = 0;
    switch (choice) {
    case 0: return NULL;
    case 1: return bad_address(script);
    case 2: return texts[next_byte(script) % 7];
    case 3:
    case 4: snprintf(text, FRAMELOCK_INVITE_SIZE, "127.0.0.1:%u", framelock_local_port(source)); break;
    case 5: checked(framelock_get_spectator_invite(source, text, FRAMELOCK_INVITE_SIZE, &size)); break;
    default: checked(framelock_get_invite(source, text, FRAMELOCK_INVITE_SIZE, &size));
    }
    if (choice == 6 && size > 1) text[next_byte(script) % (size - 1)] = next_byte(script) % 2 ? '?' : 0;
    return text;
}

/* No session here has a server or a lan_port, so neither a code nor a search of the LAN sends anything. */
static inline FramelockResult meet(const Table *table, FramelockSession *session, Script *script) {
    char buffer[FRAMELOCK_INVITE_SIZE];
    const char *text = pasted(table, script, buffer);
    switch (next_byte(script) % 11) {
    case 0: return framelock_open_room(session);
    case 1: return framelock_join_room(session, text, number(script));
    case 2: return framelock_spectate_room(session, text);
    case 3: return framelock_open_invites(session);
    case 4: return framelock_join_invite(session, text, number(script));
    case 5: return framelock_spectate_invite(session, text);
    case 6: return framelock_accept_reply(session, text);
    case 7: return framelock_set_description(session, text);
    case 8: return framelock_quick_play(session, number(script));
    case 9: return framelock_search(session, "*");
    default: return framelock_search(session, text);
    }
}

/* With a session's own ticket, whole or cut short, so that it leads only to the table's sessions. */
static inline FramelockResult come_back(const Table *table, FramelockSession *session, Script *script) {
    uint8_t ticket[FRAMELOCK_MAX_TICKET_SIZE];
    size_t size = 0;
    FramelockSession *source = table->sessions[next_byte(script) % SESSIONS];
    if (checked(framelock_get_ticket(source, ticket, sizeof ticket, &size)) != FRAMELOCK_OK) size = 0;
    if (size > 0 && next_byte(script) >= 224) size = next_byte(script) % size;
    if (next_byte(script) % 4 == 0) return framelock_rejoin(session, ticket, size);
    return framelock_rejoin_external(session, number(script), ticket, size);
}

/* One near the frames that the session has stepped or shown, or else any. */
static inline uint32_t some_frame(const FramelockSession *session, Script *script) {
    FramelockMatchInfo match = {0};
    checked(framelock_get_match_info(session, &match, sizeof match));
    const uint32_t ahead = number(script);
    return match.frames + ahead - number(script);
}

static inline FramelockResult steer(FramelockSession *session, Script *script) {
    const uint32_t a = number(script), b = number(script), choice = next_byte(script);
    FramelockStats stats = {0};
    switch (choice % 19) {
    case 0: return framelock_set_delay(session, a);
    case 1: return framelock_set_delay_bounds(session, a, b);
    case 2: return framelock_hold_delay(session, a & 1);
    case 3: return framelock_set_ready(session, a & 1);
    case 4: return framelock_allow_empty_seats(session);
    case 5: return framelock_set_checksum(session, a);
    case 6: return framelock_set_fake_link(session, a, b, (float)number(script) / (float)number(script));
    case 7: return framelock_stop_recording(session);
    case 8: return framelock_wait_for_frame(session, a % 4);
    case 9: return framelock_wait_for_datagram(session, a % 4);
    case 10: return framelock_step_frame(session, NULL);
    case 11:
        checked(framelock_get_stats(session, &stats, sizeof stats));
        return framelock_finish_match(session, stats.frames + a - b);
    case 12: return framelock_set_paused(session, a == 1);
    case 13: return framelock_set_speed(session, b == 0 ? a : a * 125 + 25);
    case 14: return framelock_seek(session, b == 0 ? a : a * 15);
    case 15: return framelock_set_prediction_frames(session, a);
    case 16: return framelock_set_predicted_checksum(session, some_frame(session, script), a);
    case 17: return framelock_is_behind(session) || !framelock_wants_input(session, a) ? FRAMELOCK_OK : framelock_push_held_input(session);
    /* These end matches, so they are kept rare. */
    default:
        if (choice < 200) return FRAMELOCK_OK;
        return b == 0 ? framelock_leave(session) : b == 1 ? framelock_kick(session, a) : framelock_close_route(session, a);
    }
}

static inline FramelockResult pass_bytes(FramelockSession *session, Script *script, void *data, size_t size) {
    const uint32_t a = number(script);
    uint32_t player = 0;
    uint64_t route = 0;
    size_t got = 0, *out = next_byte(script) < 240 ? &got : NULL;
    switch (next_byte(script) % 42) {
    case 0: return framelock_push_local_input(session, a, data, size);
    case 1: return framelock_frame_input(session, a, data, size, out);
    case 2: return framelock_set_analog_mask(session, data, size);
    case 3: return framelock_set_latch_mask(session, data, size);
    case 4: return framelock_deliver_datagram(session, a, data, size);
    case 5: return framelock_deliver_aged_datagram(session, a, data, size, (uint64_t)number(script) << 32);
    case 6: return framelock_take_datagram(session, &route, data, size, out);
    case 7: return framelock_send_message(session, data, size);
    case 8: return framelock_poll_message(session, &player, data, size, out);
    case 9: return framelock_send_command(session, a, data, size);
    case 10: return framelock_frame_command(session, a, &player, data, size, out);
    case 11: return framelock_record_to_file(session, a == 3 ? RECORDING_PATH : a ? "" : NULL, data, size);
    case 12: return framelock_record_to_memory(session, a, data, size);
    case 13: return framelock_get_recording(session, data, size, out);
    case 14: return framelock_get_replay_metadata(session, data, size, out);
    case 15: return framelock_poll_event(session, data, size);
    case 16: return framelock_get_end(session, data, size);
    case 17: return framelock_get_match_info(session, data, size);
    case 18: return framelock_get_replay_info(session, data, size);
    case 19: return framelock_get_stats(session, data, size);
    case 20: return framelock_get_player_stats(session, a, data, size);
    case 21: return framelock_config_init(data, size);
    case 22: return framelock_set_match_data(session, data, size);
    case 23: return framelock_get_match_data(session, data, size, out);
    case 24: return framelock_set_local_player_data(session, a, data, size);
    case 25: return framelock_get_player_data(session, a, data, size, out);
    case 26: return framelock_get_room_code(session, data, size, out);
    case 27: return framelock_get_spectator_code(session, data, size, out);
    case 28: return framelock_get_invite(session, data, size, out);
    case 29: return framelock_get_spectator_invite(session, data, size, out);
    case 30: return framelock_get_listing(session, a, data, size);
    case 31: return framelock_get_ticket(session, data, size, out);
    case 32: return framelock_rejoin(session, data, size);
    case 33: return framelock_rejoin_external(session, a, data, size);
    case 34: return framelock_give_snapshot(session, data, size);
    case 35: return framelock_get_snapshot(session, data, size, out);
    case 36: return framelock_predict_frame(session, data, size);
    case 37: return framelock_predicted_input(session, some_frame(session, script), a, data, size, out);
    case 38: return framelock_predicted_command(session, some_frame(session, script), a, &player, data, size, out);
    case 39: return framelock_set_held_input(session, a, data, size);
    case 40: return framelock_tap_input(session, a, data, size);
    default: return framelock_get_seed(session, out ? &route : NULL);
    }
}

/* The buffer is exactly as long as it is said to be, so that a sanitizer sees any overrun. */
static inline FramelockResult pass_buffer(FramelockSession *session, Script *script) {
    const size_t size = next_byte(script) % 2 ? next_byte(script) : number(script) % 70000;
    uint8_t *data = size == 0 || next_byte(script) == 255 ? NULL : malloc(size);
    if (data) memset(data, (int)next_byte(script), size);
    const FramelockResult result = pass_bytes(session, script, data, size);
    free(data);
    return result;
}

static inline void look_at(FramelockSession *session) {
    uint8_t key[FRAMELOCK_KEY_SIZE];
    FramelockEnd end;
    const float fraction = framelock_tick_fraction(session);
    EXPECT(fraction >= 0 && fraction <= 1 && framelock_state(session) <= FRAMELOCK_STATE_ENDED);
    EXPECT(framelock_tick_scale(session) > 0.2F && framelock_tick_scale(session) < 4.2F);
    EXPECT(!session || framelock_time_until_send_us(session) <= 1000000);
    EXPECT(session || (framelock_time_until_tick_us(session) == UINT64_MAX && !framelock_is_stalled(session)));
    EXPECT(framelock_get_end(session, &end, sizeof end) != FRAMELOCK_OK || end.reason != FRAMELOCK_END_INTERNAL);
    (void)framelock_time_until_tick_us(session);
    (void)framelock_time_until_input_us(session);
    (void)framelock_is_stalled(session);
    EXPECT(!framelock_should_tick(session, UINT32_MAX, 8));
    (void)framelock_wants_snapshot(session);
    (void)framelock_local_port(session);
    EXPECT(framelock_version() >= FRAMELOCK_VERSION);
    EXPECT_OK(framelock_generate_key(key));
    EXPECT_OK(framelock_derive_spectator_key(key, key));
}

/* One call of those that any thread may make. */
static inline void any_call(const Table *table, Script *script) {
    const uint32_t index = next_byte(script) % SESSIONS;
    FramelockSession *session = table->sessions[index];
    switch (next_byte(script) % 10) {
    case 0: checked(set_up(session, script)); break;
    case 1: look_at(session); break;
    case 2: tick(table, index, next_byte(script)); break;
    case 3:
    case 4: checked(steer(session, script)); break;
    case 5: checked(meet(table, session, script)); break;
    case 6: checked(come_back(table, session, script)); break;
    default: checked(pass_buffer(session, script)); break;
    }
}

static inline FramelockConfig config_for(const Table *table, Script *script) {
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.input_size = table->input_size;
    config.pacing = next_byte(script) % 3;
    config.max_spectators = 1;
    config.history_size = 65536;
    config.lan_port = 0;
    config.allow_rejoin = table->rules & 1;
    config.wait_for_rejoin = (table->rules & 3) == 3;
    config.allow_late_join = table->rules >> 2 & 1;
    config.host_migration = config.ban_kicked = table->rules >> 3 & 1;
    config.quorum = table->rules >> 4 & 1;
    config.allow_pause = config.allow_speed = table->rules >> 5 & 1;
    config.snapshots = table->rules >> 6 & 1;
    config.repair_desyncs = (table->rules >> 6 & 3) == 3;
    config.key_frame_interval = 10;
    config.prediction_frames = table->prediction_frames;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    return config;
}

/* Replaces a session by one with some odd settings, which may come back with its ticket, or by the
 * playback of a recording. */
static inline void replace(Table *table, Script *script) {
    static uint8_t recording[65536];
    FramelockSession **session = &table->sessions[next_byte(script) % SESSIONS];
    FramelockConfig config = config_for(table, script);
    uint8_t ticket[FRAMELOCK_MAX_TICKET_SIZE];
    size_t size = 0, ticket_size = 0;
    uint32_t *fields[] = {&config.player_count, &config.input_size, &config.tick_rate_numerator,
                          &config.tick_rate_denominator, &config.delay_mode, &config.delay_frames,
                          &config.min_delay_frames, &config.max_delay_frames, &config.pacing, &config.auto_ready,
                          &config.connect_timeout_ms, &config.listen_timeout_ms, &config.ready_timeout_ms,
                          &config.stall_timeout_ms, &config.disconnect_timeout_ms, &config.fake_lag_ms,
                          &config.max_spectators, &config.spectator_delay_ms, &config.history_size,
                          &config.follow_host, &config.discoverable, &config.allow_rejoin, &config.wait_for_rejoin,
                          &config.allow_late_join, &config.host_migration, &config.quorum, &config.allow_pause,
                          &config.allow_speed, &config.repair_desyncs, &config.ban_kicked, &config.snapshots,
                          &config.key_frame_interval, &config.prediction_frames, &config.check_prediction};
    for (uint32_t count = next_byte(script) % 4; count > 0; count--) {
        uint32_t *field = fields[next_byte(script) % (sizeof fields / sizeof *fields)];
        *field = number(script);
    }
    if (checked(framelock_get_recording(*session, recording, sizeof recording, &size)) != FRAMELOCK_OK) size = 0;
    checked(framelock_get_ticket(*session, ticket, sizeof ticket, &ticket_size));
    framelock_session_destroy(*session);
    switch (next_byte(script) % 4) {
    case 0: checked(framelock_open_replay(&config, RECORDING_PATH, session)); break;
    case 1: checked(framelock_open_replay_memory(NULL, recording, size, session)); break;
    case 2:
        checked(framelock_session_create(&config, session));
        checked(framelock_set_time_us(*session, table->now_us));
        checked(framelock_rejoin_external(*session, next_byte(script) % SESSIONS, ticket, ticket_size));
        break;
    default: checked(framelock_session_create(&config, session)); break;
    }
}

static inline void play(Table *table, uint32_t ticks, uint64_t tick_us) {
    for (; ticks > 0; ticks--) {
        table->now_us += tick_us;
        for (uint32_t at = 0; at < SESSIONS; at++) checked(framelock_set_time_us(table->sessions[at], table->now_us));
        for (uint32_t at = 0; at < SESSIONS; at++) tick(table, at, ticks / 4);
    }
}

/* It starts from a host, a joiner and a spectator, in virtual time. */
static inline void run_script(Script *script) {
    Table table = {{NULL}, 2, 0, next_byte(script), 0};
    const uint32_t mode = next_byte(script), delay_mode = mode % 4;
    if (mode >= 128) table.prediction_frames = 1 + mode / 4 % FRAMELOCK_MAX_PREDICTION_FRAMES;
    for (uint32_t at = 0; at < SESSIONS; at++) {
        FramelockConfig config = config_for(&table, script);
        config.delay_mode = delay_mode;
        EXPECT_OK(framelock_session_create(&config, &table.sessions[at]));
        EXPECT_OK(framelock_record_to_memory(table.sessions[at], 4096, "stage", 5));
    }
    EXPECT_OK(framelock_add_local_player(table.sessions[0], 0));
    EXPECT_OK(framelock_add_open_seat(table.sessions[0], 1));
    EXPECT_OK(framelock_connect(table.sessions[0]));
    EXPECT_OK(framelock_join_external(table.sessions[1], 0, 1));
    EXPECT_OK(framelock_spectate_external(table.sessions[2], 0));
    play(&table, next_byte(script) % 4 ? 55 : 0, 16667);
    for (int calls = 0; calls < 200 && script->size > 0; calls++) {
        const uint32_t choice = next_byte(script), span = choice >= 224 ? number(script) : 0;
        if (choice < 216) any_call(&table, script);
        else if (choice < 224) replace(&table, script);
        else if (choice < 252) play(&table, choice % 16, 16667);
        else play(&table, 1, (uint64_t)span * 1000);
    }
    for (uint32_t at = 0; at < SESSIONS; at++) {
        look_at(table.sessions[at]);
        framelock_session_destroy(table.sessions[at]);
    }
    remove(RECORDING_PATH);
}

/* Invites and searches need UDP. It starts from a host that has opened for invites, and two sessions
 * that have yet to connect, on loopback and in virtual time. */
static inline void run_meeting_script(Script *script) {
    Table table = {{NULL}, 2, 0, next_byte(script), 0};
    for (uint32_t at = 0; at < SESSIONS; at++) {
        FramelockConfig config = config_for(&table, script);
        config.transport = FRAMELOCK_TRANSPORT_UDP;
        config.bind_address = "127.0.0.1:0";
        config.network_thread = 0;
        config.discoverable = next_byte(script) % 2;
        config.follow_host = next_byte(script) % 2;
        config.player_count = at > 0 && config.follow_host ? 4 : 2;
        EXPECT_OK(framelock_session_create(&config, &table.sessions[at]));
    }
    EXPECT_OK(framelock_add_local_player(table.sessions[0], 0));
    EXPECT_OK(framelock_add_open_seat(table.sessions[0], 1));
    EXPECT_OK(framelock_open_invites(table.sessions[0]));
    for (int calls = 0; calls < 200 && script->size > 0; calls++) {
        const uint32_t choice = next_byte(script);
        if (choice < 128) checked(meet(&table, table.sessions[choice % SESSIONS], script));
        else if (choice < 224) any_call(&table, script);
        else play(&table, choice % 16, 16667);
    }
    for (uint32_t at = 0; at < SESSIONS; at++) look_at(table.sessions[at]);
    for (uint32_t at = 0; at < SESSIONS; at++) framelock_session_destroy(table.sessions[at]);
    remove(RECORDING_PATH);
}

#endif
