/* A match between two homes that meet by a room's code. SERVER is what `framelock serve` prints.
 *
 *   room_match SERVER host
 *   room_match SERVER K7QM-2XPD
 *
 * Then, optionally and in this order: the address to bind, fixed|variable|dynamic|adaptive, fake lag
 * and jitter in ms (one way), fake loss in percent, and the number of frames to play.
 * first_match.c explains the loop, which is the same however the players have met.
 */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FramelockResult check(FramelockResult result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", framelock_last_error());
    exit(1);
}

static void usage(void) {
    fputs("usage: room_match SERVER host|CODE [BIND [MODE [LAG [JITTER [LOSS [FRAMES]]]]]]\n", stderr);
    exit(2);
}

static uint32_t number(int argc, char **argv, int index, uint32_t otherwise) {
    if (index >= argc) return otherwise;
    if (!*argv[index] || argv[index][strspn(argv[index], "0123456789")]) usage();
    return (uint32_t)strtoul(argv[index], NULL, 10);
}

static uint32_t delay_mode(const char *name) {
    if (strcmp(name, "fixed") == 0) return FRAMELOCK_DELAY_FIXED;
    if (strcmp(name, "dynamic") == 0) return FRAMELOCK_DELAY_DYNAMIC;
    if (strcmp(name, "adaptive") == 0) return FRAMELOCK_DELAY_ADAPTIVE;
    if (strcmp(name, "variable") != 0) usage();
    return FRAMELOCK_DELAY_VARIABLE;
}

/* True if the other side has confirmed that the match is finished. */
static bool print_events(FramelockSession *session) {
    bool finished = false;
    FramelockEvent event;
    while (check(framelock_poll_event(session, &event, sizeof event)) == FRAMELOCK_OK) {
        char code[FRAMELOCK_CODE_SIZE];
        size_t size;
        puts(event.text);
        if (event.kind == FRAMELOCK_EVENT_MATCH_FINISHED) finished = true;
        if (event.kind == FRAMELOCK_EVENT_ROOM_OPENED &&
            framelock_get_room_code(session, code, sizeof code, &size) == FRAMELOCK_OK)
            printf("room code %s\n", code);
    }
    fflush(stdout);
    return finished;
}

int main(int argc, char **argv) {
    if (argc < 3) usage();
    const bool hosting = strcmp(argv[2], "host") == 0;
    const uint32_t frames = number(argc, argv, 8, 300);

    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.game_id = "room match 1";
    config.input_size = 1;
    config.auto_ready = 0; /* Or a rematch would follow the finish at once. */
    config.server_address = argv[1];
    config.bind_address = argc > 3 ? argv[3] : ":0";
    config.follow_host = 1; /* The guest takes the host's delay mode. */
    config.pacing = FRAMELOCK_PACING_TICK;
    config.delay_mode = delay_mode(argc > 4 ? argv[4] : "adaptive");
    config.fake_lag_ms = number(argc, argv, 5, 0);
    config.fake_jitter_ms = number(argc, argv, 6, 0);
    config.fake_loss_percent = (float)number(argc, argv, 7, 0);

    FramelockSession *session;
    check(framelock_session_create(&config, &session));
    if (hosting) {
        check(framelock_add_local_player(session, 0));
        check(framelock_add_open_seat(session, 1));
        check(framelock_open_room(session));
    } else {
        check(framelock_join_room(session, argv[2], 1));
    }
    check(framelock_set_ready(session, true));

    uint32_t state = 2166136261u, played = 0;
    FramelockResult stepped = FRAMELOCK_NOT_READY;
    FramelockPlayerStats other = {0};
    bool finished = false;
    while (!finished && stepped != FRAMELOCK_ENDED) {
        check(framelock_wait_for_frame(session, 100000));
        const uint32_t seat = framelock_local_player(session, 0);
        uint8_t pad = (uint8_t)(played / 8 * (seat + 3));
        check(framelock_push_local_input(session, seat, &pad, sizeof pad));
        check(framelock_poll_remote_input(session));
        stepped = check(framelock_step_frame(session, NULL));
        if (stepped == FRAMELOCK_OK) {
            for (uint32_t player = 0; player < 2; player++) {
                check(framelock_frame_input(session, player, &pad, sizeof pad, NULL));
                state = (state ^ pad) * 16777619u;
            }
            check(framelock_get_player_stats(session, hosting ? 1 : 0, &other, sizeof other));
            if (++played >= frames) check(framelock_finish_match(session, played - 1));
        }
        finished = print_events(session);
    }

    FramelockStats stats;
    check(framelock_get_stats(session, &stats, sizeof stats));
    if (played > 0)
        printf("%s, round trip %.1f ms, delay %u, frames %u, stalls %u (%.0f ms), checksum %08x\n",
               other.relayed ? "relayed" : "direct", stats.round_trip_us / 1e3, (unsigned)stats.delay_frames,
               (unsigned)played, (unsigned)stats.stalls, (double)stats.stalled_us / 1e3, (unsigned)state);
    framelock_session_destroy(session);
    return finished ? 0 : 1;
}
