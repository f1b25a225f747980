/* Prints all that a game gets from a replay, in one line: `play_back FILE`. */
#include <framelock.h>

#include <inttypes.h>
#include <stdio.h>

static uint8_t bytes[1 << 24];
static uint64_t hash = 14695981039346656037u;

/* FNV-1a, over who gave `bytes` and then over them. */
static void note(uint32_t source, size_t size) {
    hash = (hash ^ source) * 1099511628211u;
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 1099511628211u;
}

static void note_frame(FramelockSession *session, uint32_t frame, uint32_t players) {
    uint32_t player = 0, age = 0;
    size_t size = 0;
    if (framelock_get_snapshot(session, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(FRAMELOCK_NOBODY, size);
    for (uint32_t seat = 0; seat < players; seat++)
        if (framelock_frame_input(session, seat, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(seat, size);
    for (uint32_t i = 0; framelock_frame_command(session, i, &player, bytes, sizeof bytes, &size) == FRAMELOCK_OK; i++)
        note(player, size);
    for (uint32_t seat = 0; seat < players; seat++)
        if (framelock_input_age(session, frame, seat, &age) == FRAMELOCK_OK && age > 0) note(age << 8 | seat, 0);
    while (framelock_poll_message(session, &player, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(player, size);
}

static void note_data(const FramelockSession *session, uint32_t players) {
    size_t size = 0;
    if (framelock_get_replay_metadata(session, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(FRAMELOCK_NOBODY, size);
    if (framelock_get_match_data(session, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(FRAMELOCK_NOBODY, size);
    for (uint32_t seat = 0; seat < players; seat++)
        if (framelock_get_player_data(session, seat, bytes, sizeof bytes, &size) == FRAMELOCK_OK) note(seat, size);
}

static int fail(void) {
    fprintf(stderr, "the replay does not play to its end: %s\n", framelock_last_error());
    return 1;
}

int main(int count, char **arguments) {
    FramelockConfig config;
    FramelockSession *session = NULL;
    FramelockReplayInfo info;
    FramelockMatchInfo match;
    if (count != 2 || framelock_config_init(&config, sizeof config) != FRAMELOCK_OK) return fail();
    config.snapshots = 1;
    /* Only with a hub may a match have more than 16 seats. */
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    if (framelock_open_replay(&config, arguments[1], &session) != FRAMELOCK_OK) return fail();
    if (framelock_get_replay_info(session, &info, sizeof info) != FRAMELOCK_OK) return fail();
    for (uint32_t turn = 0;; turn++) {
        uint32_t frame = 0;
        const FramelockResult stepped = framelock_step_frame(session, &frame);
        if (stepped == FRAMELOCK_ENDED) break;
        if (stepped < 0 || turn > 2 * info.frames + 100) return fail();
        if (stepped == FRAMELOCK_OK) note_frame(session, frame, info.player_count);
    }
    note_data(session, info.player_count);
    if (framelock_get_match_info(session, &match, sizeof match) != FRAMELOCK_OK) return fail();
    printf("format %" PRIu32 ", %" PRIu32 " frames, id %016" PRIx64 ", digest %016" PRIx64 ", contents %016" PRIx64 "\n",
           info.format_version, match.frames, match.id, match.digest, hash);
    framelock_session_destroy(session);
    return 0;
}
