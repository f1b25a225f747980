/* The rules of a tiny game, which its players (quick_play.c) and its judge (judge_replay.c) share.
 * One of four buttons is lit in each frame, and holding that one scores a point. */
#ifndef REFLEX_H
#define REFLEX_H

#include <framelock.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define REFLEX_GAME_ID "reflex 1"
enum { REFLEX_PLAYERS = 2, REFLEX_FRAMES = 120 };

typedef struct Reflex {
    uint32_t frames;
    uint32_t scores[REFLEX_PLAYERS];
} Reflex;

/* A negative result is misuse or a system failure, and comes with a message. */
static inline FramelockResult check(FramelockResult result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", framelock_last_error());
    exit(1);
}

/* Runs the frame that was just stepped. Frames after the end change nothing. */
static inline void reflex_update(Reflex *game, FramelockSession *session) {
    uint64_t seed;
    check(framelock_get_seed(session, &seed));
    for (uint32_t seat = 0; seat < REFLEX_PLAYERS && game->frames < REFLEX_FRAMES; seat++) {
        uint8_t button = 0;
        const bool is_seated = check(framelock_frame_input(session, seat, &button, sizeof button, NULL)) == FRAMELOCK_OK;
        if (is_seated && button == (seed >> (game->frames / 4 * 2) & 3)) game->scores[seat]++;
    }
    game->frames++;
    check(framelock_set_checksum(session, (uint64_t)game->scores[0] << 32 | game->scores[1]));
}

static inline void reflex_print_result(const Reflex *game, const FramelockSession *session) {
    FramelockMatchInfo match;
    check(framelock_get_match_info(session, &match, sizeof match));
    if (game->scores[0] == game->scores[1]) printf("a draw");
    else printf("seat %d wins", game->scores[1] > game->scores[0]);
    printf(", %" PRIu32 " to %" PRIu32 ", frames %" PRIu32 ", digest %016" PRIx64 "\n", game->scores[0], game->scores[1],
           match.frames, match.digest);
}

#endif
