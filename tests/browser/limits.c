/* In a page: what cannot work there says so, and what needs no network works. It prints one line of JSON. */
#include <framelock.h>

#include <stdio.h>
#include <string.h>

static int failures;

#define EXPECT(condition) expect(condition, #condition)
#define EXPECT_REFUSED(call) expect((call) < 0 && strstr(framelock_last_error(), "a browser"), #call)

static void expect(bool holds, const char *what) {
    if (holds) return;
    printf("failed: %s (%s)\n", what, framelock_last_error());
    failures++;
}

static FramelockConfig defaults(void) {
    FramelockConfig config;
    EXPECT(framelock_config_init(&config, sizeof config) == FRAMELOCK_OK);
    config.input_size = 1;
    return config;
}

static void what_needs_udp_or_a_wait_is_refused(void) {
    FramelockConfig config = defaults();
    FramelockSession *session;
    config.use_gateway = 0;
    EXPECT_REFUSED(framelock_session_create(&config, &session));
    config.use_gateway = 1;
    EXPECT(framelock_session_create(&config, &session) == FRAMELOCK_OK);
    EXPECT(framelock_local_port(session) == 0);
    EXPECT_REFUSED(framelock_search(session, NULL));
    EXPECT_REFUSED(framelock_search(session, "127.0.0.1:7000"));
    EXPECT_REFUSED(framelock_join(session, "127.0.0.1:7000", 1));
    EXPECT_REFUSED(framelock_spectate(session, "localhost:7000"));
    EXPECT_REFUSED(framelock_add_remote_player(session, 1, "127.0.0.1:7000"));
    EXPECT(framelock_add_local_player(session, 0) == FRAMELOCK_OK);
    EXPECT(framelock_add_open_seat(session, 1) == FRAMELOCK_OK);
    EXPECT_REFUSED(framelock_connect(session));
    EXPECT_REFUSED(framelock_open_invites(session));
    EXPECT_REFUSED(framelock_wait_for_frame(session, 1000));
    EXPECT(framelock_wait_for_frame(session, 0) >= 0);
    framelock_session_destroy(session);
}

static void an_offline_match_is_recorded_in_memory_and_played_back(void) {
    enum { FRAMES = 100 };
    FramelockConfig config = defaults();
    FramelockSession *session;
    config.player_count = 1;
    EXPECT(framelock_session_create(&config, &session) == FRAMELOCK_OK);
    EXPECT(framelock_add_local_player(session, 0) == FRAMELOCK_OK);
    EXPECT(framelock_record_to_memory(session, 10000, NULL, 0) == FRAMELOCK_OK);
    EXPECT(framelock_connect(session) == FRAMELOCK_OK);
    uint8_t played[FRAMES], pad;
    for (pad = 0; pad < FRAMES; pad++) {
        EXPECT(framelock_push_local_input(session, 0, &pad, 1) == FRAMELOCK_OK);
        EXPECT(framelock_step_frame(session, NULL) == FRAMELOCK_OK);
        EXPECT(framelock_frame_input(session, 0, &played[pad], 1, NULL) == FRAMELOCK_OK);
    }
    static char replay[10000];
    size_t size;
    EXPECT(framelock_stop_recording(session) == FRAMELOCK_OK);
    EXPECT(framelock_get_recording(session, replay, sizeof replay, &size) == FRAMELOCK_OK);
    framelock_session_destroy(session);

    EXPECT(framelock_open_replay_memory(&config, replay, size, &session) == FRAMELOCK_OK);
    for (int frame = 0; frame < FRAMES; frame++) {
        EXPECT(framelock_step_frame(session, NULL) == FRAMELOCK_OK);
        EXPECT(framelock_frame_input(session, 0, &pad, 1, NULL) == FRAMELOCK_OK && pad == played[frame]);
    }
    EXPECT(pad > 0);
    framelock_session_destroy(session);
}

int main(void) {
    what_needs_udp_or_a_wait_is_refused();
    an_offline_match_is_recorded_in_memory_and_played_back();
    printf("{\"failures\":%d}\n", failures);
}
