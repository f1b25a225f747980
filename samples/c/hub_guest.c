/* A bot that plays one match on dedicated_server.c. All of a match's bots must print the same checksum.
 *
 *   hub_guest 192.0.2.1:7000 [LAG [FRAMES]]
 *
 * LAG is fake lag in ms on what this bot sends. It raises this bot's delay, and nobody else's.
 */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>

/* A negative result is misuse or a system failure, and comes with a message. */
static FramelockResult check(FramelockResult result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", framelock_last_error());
    exit(1);
}

/* Your simulation goes here. A late player's input is a stand-in, which is the same on every machine. */
static uint32_t update(uint32_t state, FramelockSession *session) {
    FramelockStats stats;
    check(framelock_get_stats(session, &stats, sizeof stats));
    for (uint32_t player = 0; player < stats.player_count; player++) {
        uint8_t buttons;
        check(framelock_frame_input(session, player, &buttons, sizeof buttons, NULL));
        state = (state ^ buttons) * 16777619u;
    }
    return state;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 4) {
        fputs("usage: hub_guest HOST:PORT [LAG [FRAMES]]\n", stderr);
        return 2;
    }
    const uint32_t frames = argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : 300;
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.game_id = "hub guest 1";
    config.input_size = 1;
    config.follow_host = 1; /* The server says how many seats there are. */
    config.auto_ready = 0;  /* Or a rematch would follow the finish at once. */
    config.pacing = FRAMELOCK_PACING_TICK;
    config.fake_lag_ms = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;

    FramelockSession *session;
    check(framelock_session_create(&config, &session));
    check(framelock_join(session, argv[1], 1));
    check(framelock_set_ready(session, true));

    uint32_t state = 2166136261u, played = 0;
    FramelockResult stepped = FRAMELOCK_NOT_READY;
    bool finished = false;
    while (!finished && stepped != FRAMELOCK_ENDED) {
        check(framelock_wait_for_frame(session, 100000));
        const uint8_t buttons = (uint8_t)(played / 10);
        check(framelock_push_local_input(session, framelock_local_player(session, 0), &buttons, sizeof buttons));
        check(framelock_poll_remote_input(session));
        stepped = check(framelock_step_frame(session, NULL));
        if (stepped == FRAMELOCK_OK) {
            state = update(state, session);
            check(framelock_set_checksum(session, state));
            if (++played >= frames) check(framelock_finish_match(session, played - 1));
        }
        FramelockEvent event;
        while (check(framelock_poll_event(session, &event, sizeof event)) == FRAMELOCK_OK) {
            puts(event.text);
            if (event.kind == FRAMELOCK_EVENT_MATCH_FINISHED) finished = true;
        }
        fflush(stdout);
    }

    FramelockStats stats;
    check(framelock_get_stats(session, &stats, sizeof stats));
    printf("round trip %.1f ms, frames %u, stalls %u, checksum %08x\n", stats.round_trip_us / 1e3,
           (unsigned)played, (unsigned)stats.stalls, (unsigned)state);
    framelock_session_destroy(session);
    return finished ? 0 : 1;
}
