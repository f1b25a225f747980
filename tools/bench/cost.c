/* Two sessions play in virtual time, for callgrind to count what a game pays per frame.
 * Counting starts at measure(). The last line of output is the frames stepped from then on. */

#include <stdio.h>
#include <stdlib.h>

#include "framelock.h"

enum {
    ONE_WAY_US = 30000,
    RETRY_US = 1000,
    WARM_UP_US = 20000000,
    MEASURED_US = 60000000,
    IN_FLIGHT = 64
};

typedef struct {
    uint64_t arrives_us;
    size_t size;
    uint8_t bytes[FRAMELOCK_MAX_DATAGRAM_SIZE];
} Datagram;

typedef struct {
    FramelockSession *session;
    uint32_t seat, frames, random;
    uint16_t input;
    uint64_t next_turn_us, next_change_us;
    Datagram inbox[IN_FLIGHT];
    size_t sent_to, delivered;
} Game;

static Game games[2];
static bool predicts;

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static FramelockResult check(FramelockResult result) {
    if (result < 0) fail(framelock_last_error());
    if (result == FRAMELOCK_ENDED) fail("the match ended early");
    return result;
}

static void start(Game *game, uint32_t seat) {
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.input_size = sizeof game->input;
    config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
    config.pacing = FRAMELOCK_PACING_TICK;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    config.prediction_frames = predicts ? 8 : 0;
    game->seat = game->random = seat;
    check(framelock_session_create(&config, &game->session));
    check(framelock_add_local_player(game->session, seat));
    check(framelock_add_external_player(game->session, 1 - seat, 1 - seat));
    check(framelock_connect(game->session));
}

/* The input changes every 35 to 215 ms, so about eight times a second. */
static void read_pad(Game *game, uint64_t now_us) {
    while (game->next_change_us <= now_us) {
        game->random = game->random * 1664525u + 1013904223u;
        game->input ^= (uint16_t)(1u << (game->random >> 28));
        game->next_change_us += 35000 + (game->random >> 8) % 180000;
    }
}

static void deliver(Game *game, uint64_t now_us) {
    for (; game->delivered < game->sent_to; game->delivered++) {
        const Datagram *next = &game->inbox[game->delivered % IN_FLIGHT];
        if (next->arrives_us > now_us) return;
        check(framelock_deliver_aged_datagram(game->session, 1 - game->seat, next->bytes,
                                              next->size, now_us - next->arrives_us));
    }
}

static void transmit(Game *game, uint64_t now_us) {
    Game *other = &games[1 - game->seat];
    for (;; other->sent_to++) {
        Datagram *next = &other->inbox[other->sent_to % IN_FLIGHT];
        uint64_t route;
        if (other->sent_to - other->delivered == IN_FLIGHT) fail("too many datagrams in flight");
        if (check(framelock_take_datagram(game->session, &route, next->bytes, sizeof next->bytes,
                                          &next->size)) == FRAMELOCK_EMPTY)
            return;
        next->arrives_us = now_us + ONE_WAY_US;
    }
}

static bool step(Game *game) {
    const bool stepped = check(framelock_step_frame(game->session, NULL)) == FRAMELOCK_OK;
    for (uint32_t player = 0; stepped && player < 2; player++) {
        uint16_t input;
        check(framelock_frame_input(game->session, player, &input, sizeof input, NULL));
    }
    return stepped;
}

/* Ticks like a game with a ring of saved states, which does not read a confirmed frame's inputs. */
static bool predict(Game *game) {
    FramelockPrediction next;
    if (check(framelock_predict_frame(game->session, &next, sizeof next)) != FRAMELOCK_OK)
        return false;
    for (uint32_t frame = next.first_changed; frame <= next.frame; frame++) {
        for (uint32_t player = 0; player < 2; player++) {
            uint16_t pad;
            check(framelock_predicted_input(game->session, frame, player, &pad, sizeof pad, NULL));
        }
    }
    while (check(framelock_step_frame(game->session, NULL)) == FRAMELOCK_OK) continue;
    return true;
}

static void turn(Game *game) {
    const uint64_t now_us = game->next_turn_us;
    check(framelock_set_time_us(game->session, now_us));
    deliver(game, now_us);
    read_pad(game, now_us);
    check(framelock_push_local_input(game->session, game->seat, &game->input, sizeof game->input));
    check(framelock_poll_remote_input(game->session));
    const bool stepped = predicts ? predict(game) : step(game);
    game->frames += stepped;
    transmit(game, now_us);
    game->next_turn_us += stepped ? framelock_time_until_tick_us(game->session) : RETRY_US;
}

static uint32_t play_until(uint64_t end_us) {
    games[0].frames = games[1].frames = 0;
    for (;;) {
        Game *next = &games[games[1].next_turn_us < games[0].next_turn_us];
        if (next->next_turn_us >= end_us) return games[0].frames + games[1].frames;
        turn(next);
    }
}

/* Callgrind finds this by name, so it must stay a function of its own. */
__attribute__((noinline)) uint32_t measure(void) { return play_until(WARM_UP_US + MEASURED_US); }

/* With any argument, the games predict. */
int main(int argc, char **argv) {
    (void)argv;
    predicts = argc > 1;
    start(&games[0], 0);
    start(&games[1], 1);
    if (play_until(WARM_UP_US) == 0) fail("the match did not start");
    printf("%lu\n", (unsigned long)measure());
    /* The sessions are left to the exit, which keeps their teardown out of the count. */
    return 0;
}
