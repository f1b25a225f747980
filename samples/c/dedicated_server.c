/* A dedicated server: a hub with no seat and no game, which serves match after match until Ctrl-C.
 *
 *   dedicated_server :7000 [PLAYERS]
 *
 * A match starts when every seat is taken. hub_guest.c is a bot that takes one.
 */
#include <framelock.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static volatile sig_atomic_t stopping;

static void stop(int signal_number) { stopping = signal_number; }

/* A negative result is misuse or a system failure, and comes with a message. */
static FramelockResult check(FramelockResult result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", framelock_last_error());
    exit(1);
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fputs("usage: dedicated_server [HOST]:PORT [PLAYERS]\n", stderr);
        return 2;
    }
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.game_id = "hub guest 1"; /* This and the input's size are all that it knows of the game. */
    config.input_size = 1;
    config.bind_address = argv[1];
    config.player_count = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 2;
    config.hub_finish_percent = 51; /* It takes most of the players to end a match. */

    FramelockSession *session;
    check(framelock_session_create(&config, &session));
    for (uint32_t seat = 0; seat < config.player_count; seat++) check(framelock_add_open_seat(session, seat));
    check(framelock_connect(session));
    printf("listening on port %u\n", (unsigned)framelock_local_port(session));
    signal(SIGINT, stop);
    signal(SIGTERM, stop);

    /* The library's network thread makes the frames, so this loop only keeps the log. */
    while (!stopping && framelock_state(session) != FRAMELOCK_STATE_ENDED) {
        fflush(stdout);
        check(framelock_wait_for_frame(session, 100000));
        check(framelock_poll_remote_input(session));
        FramelockEvent event;
        while (check(framelock_poll_event(session, &event, sizeof event)) == FRAMELOCK_OK) puts(event.text);
    }
    framelock_session_destroy(session); /* The guests are told that the hub has left. */
    return stopping ? 0 : 1;
}
