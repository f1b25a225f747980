/* A whole online match. Two bots press random buttons; both sides must reach the same checksum.
 *
 *   first_match host 7000
 *   first_match join 192.0.2.1:7000
 *
 * Then, optionally and in this order: fixed|variable|dynamic|adaptive, fake lag and jitter in ms
 * (one way), fake loss in percent, and the number of frames to play.
 */
#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Input is plain bytes of absolute state: what is held now, not what has changed. */
typedef struct Pad {
    uint8_t buttons;
    int8_t stick;
} Pad;

/* Your simulation goes here. It must depend on nothing but its state and the pads. */
static uint32_t update(uint32_t state, const Pad pads[2]) {
    for (int player = 0; player < 2; player++)
        state = (state ^ pads[player].buttons ^ (uint32_t)(uint8_t)pads[player].stick << 8) * 16777619u;
    return state;
}

static Pad read_pad(uint32_t seat) {
    static uint32_t dice;
    static Pad pad;
    dice = dice * 1664525u + 1013904223u + seat;
    if (dice >> 29 == 0) pad = (Pad){(uint8_t)(dice >> 16), (int8_t)((int)(dice >> 8 & 0x7f) - 64)};
    return pad;
}

/* A negative result is misuse or a system failure, and comes with a message. */
static FramelockResult check(FramelockResult result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", framelock_last_error());
    exit(1);
}

static void usage(void) {
    fputs("usage: first_match host PORT | join HOST:PORT [MODE [LAG [JITTER [LOSS [FRAMES]]]]]\n", stderr);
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

int main(int argc, char **argv) {
    if (argc < 3 || (strcmp(argv[1], "host") != 0 && strcmp(argv[1], "join") != 0)) usage();
    const bool hosting = strcmp(argv[1], "host") == 0;
    const uint32_t seat = hosting ? 0 : 1, frames = number(argc, argv, 7, 300);
    char port[16];
    snprintf(port, sizeof port, ":%s", hosting ? argv[2] : "0");

    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.game_id = "first match 1"; /* Change it whenever the simulation changes. */
    config.input_size = sizeof(Pad);
    config.bind_address = port;
    config.auto_ready = 0; /* Or a rematch would follow the finish at once. */
    config.pacing = FRAMELOCK_PACING_TICK; /* We have no vsync, so the library keeps time. */
    config.delay_mode = delay_mode(argc > 3 ? argv[3] : "adaptive");
    config.fake_lag_ms = number(argc, argv, 4, 0);
    config.fake_jitter_ms = number(argc, argv, 5, 0);
    config.fake_loss_percent = (float)number(argc, argv, 6, 0);

    FramelockSession *session;
    check(framelock_session_create(&config, &session));
    check(framelock_add_local_player(session, seat));
    check(framelock_add_remote_player(session, 1 - seat, hosting ? NULL : argv[2]));
    check(framelock_connect(session));
    check(framelock_set_ready(session, true));
    if (hosting) printf("listening on port %u\n", (unsigned)framelock_local_port(session));
    fflush(stdout);

    uint32_t state = 2166136261u, played = 0;
    FramelockResult stepped = FRAMELOCK_NOT_READY;
    bool finished = false;
    while (!finished && stepped != FRAMELOCK_ENDED) {
        check(framelock_wait_for_frame(session, 100000));
        Pad pad = read_pad(seat), pads[2];
        /* A game that people play also gives each new press to framelock_tap_input(). */
        check(framelock_set_held_input(session, seat, &pad, sizeof pad));
        check(framelock_push_held_input(session));
        check(framelock_poll_remote_input(session));
        stepped = check(framelock_step_frame(session, NULL));
        if (stepped == FRAMELOCK_OK) {
            for (uint32_t player = 0; player < 2; player++)
                check(framelock_frame_input(session, player, &pads[player], sizeof(Pad), NULL));
            state = update(state, pads);
            if (++played >= frames) check(framelock_finish_match(session, played - 1));
        }
        FramelockEvent event;
        while (check(framelock_poll_event(session, &event, sizeof event)) == FRAMELOCK_OK) {
            puts(event.text);
            /* There is a result only once the other side has confirmed the last frame. */
            if (event.kind == FRAMELOCK_EVENT_MATCH_FINISHED) finished = true;
        }
        fflush(stdout);
    }

    FramelockStats stats;
    check(framelock_get_stats(session, &stats, sizeof stats));
    printf("round trip %.1f ms, delay %u, frames %u, stalls %u (%.0f ms), checksum %08x\n",
           stats.round_trip_us / 1e3, (unsigned)stats.delay_frames, (unsigned)played,
           (unsigned)stats.stalls, (double)stats.stalled_us / 1e3, (unsigned)state);
    framelock_session_destroy(session);
    return finished ? 0 : 1;
}
