/* One of four players in an open lobby, or the playback of what one of them recorded.
 *
 *   crowd host 127.0.0.1:0 FILE
 *   crowd join HOST:PORT FILE
 *   crowd doomed HOST:PORT FILE    joins, and hangs mid-match until it is killed
 *   crowd replay FILE
 */
#include "check.h"

#include <inttypes.h>
#include <time.h>

enum { SEATS = 4, FRAMES = 240, DOOMED_FRAMES = 120 };
static const double LIMIT_SECONDS = 60;

typedef struct Game {
    uint64_t checksum;
    uint32_t frames;
    uint32_t empty_seats;
} Game;

static void update(Game *game, FramelockSession *session) {
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        uint16_t pad = 0;
        const FramelockResult read = framelock_frame_input(session, seat, &pad, sizeof pad, NULL);
        EXPECT(read == FRAMELOCK_OK || read == FRAMELOCK_EMPTY);
        if (read == FRAMELOCK_EMPTY) game->empty_seats |= 1u << seat;
        /* The checksum also tells on which frame a seat fell empty. */
        game->checksum = (game->checksum ^ (read == FRAMELOCK_EMPTY ? 0x10000u : pad)) * 1099511628211u;
    }
    game->frames++;
    EXPECT_OK(framelock_set_checksum(session, game->checksum));
}

/* Logs the events, and says whether one of them finished the match. */
static bool finished(FramelockSession *session) {
    bool seen = false;
    FramelockEvent event;
    while (framelock_poll_event(session, &event, sizeof event) == FRAMELOCK_OK) {
        puts(event.text);
        EXPECT(event.kind != FRAMELOCK_EVENT_DESYNC);
        seen = seen || event.kind == FRAMELOCK_EVENT_MATCH_FINISHED;
    }
    fflush(stdout);
    return seen;
}

static void report(const Game *game, const FramelockSession *session) {
    FramelockMatchInfo match;
    EXPECT_OK(framelock_get_match_info(session, &match, sizeof match));
    printf("frames %" PRIu32 ", empty seats %" PRIu32 ", digest %016" PRIx64 ", checksum %016" PRIx64 "\n",
           game->frames, game->empty_seats, match.digest, game->checksum);
}

static FramelockSession *enter(bool hosting, const char *address) {
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.player_count = SEATS;
    config.input_size = sizeof(uint16_t);
    config.bind_address = hosting ? address : "127.0.0.1:0";
    config.pacing = FRAMELOCK_PACING_TICK;
    config.disconnect_timeout_ms = 3000;
    config.auto_ready = 0; /* Or a second match would follow the first. */

    FramelockSession *session = NULL;
    EXPECT_OK(framelock_session_create(&config, &session));
    if (hosting) {
        EXPECT_OK(framelock_add_local_player(session, 0));
        for (uint32_t seat = 1; seat < SEATS; seat++) EXPECT_OK(framelock_add_open_seat(session, seat));
        EXPECT_OK(framelock_connect(session));
        printf("listening on port %u\n", (unsigned)framelock_local_port(session));
        fflush(stdout);
    } else {
        EXPECT_OK(framelock_join(session, address, 1));
    }
    EXPECT_OK(framelock_set_ready(session, true));
    return session;
}

static void play(FramelockSession *session, const char *path, bool doomed) {
    EXPECT_OK(framelock_record_to_file(session, path, NULL, 0));
    const time_t began = time(NULL);
    Game game = {0, 0, 0};
    while (!finished(session)) {
        EXPECT(difftime(time(NULL), began) < LIMIT_SECONDS);
        EXPECT(framelock_state(session) != FRAMELOCK_STATE_ENDED);
        EXPECT(framelock_wait_for_frame(session, 100000) >= 0);
        EXPECT(framelock_poll_remote_input(session) >= 0);
        /* However late the kill comes, the match cannot be over by then. */
        if (doomed && game.frames == DOOMED_FRAMES) continue;

        const uint32_t seat = framelock_local_player(session, 0);
        const uint16_t pad = (uint16_t)((game.frames / 5 + 1) * (seat + 1) * 40503u);
        EXPECT(framelock_push_local_input(session, seat, &pad, sizeof pad) >= 0);
        const FramelockResult stepped = framelock_step_frame(session, NULL);
        EXPECT(stepped >= 0);
        if (stepped != FRAMELOCK_OK) continue;
        update(&game, session);
        if (game.frames == FRAMES) EXPECT_OK(framelock_finish_match(session, FRAMES - 1));
        if (doomed && game.frames == DOOMED_FRAMES) printf("mid-match in seat %" PRIu32 "\n", seat);
    }
    EXPECT(game.frames == FRAMES);
    EXPECT_OK(framelock_stop_recording(session));
    report(&game, session);
    framelock_session_destroy(session);
}

static void replay(const char *path) {
    FramelockSession *session = NULL;
    FramelockReplayInfo info;
    EXPECT_OK(framelock_open_replay(NULL, path, &session));
    EXPECT_OK(framelock_get_replay_info(session, &info, sizeof info));
    Game game = {0, 0, 0};
    while (framelock_step_frame(session, NULL) == FRAMELOCK_OK) update(&game, session);
    finished(session);
    EXPECT(game.frames > 0 && game.frames == info.frames);
    printf("%s: ", info.cut_short ? "cut short" : "whole");
    report(&game, session);
    framelock_session_destroy(session);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "replay") == 0) {
        replay(argv[2]);
        return 0;
    }
    EXPECT(argc == 4);
    play(enter(strcmp(argv[1], "host") == 0, argv[2]), argv[3], strcmp(argv[1], "doomed") == 0);
    return 0;
}
