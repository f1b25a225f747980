/* A bot that finds an opponent by quick play, and plays one match on the server. Start two.
 *
 *   quick_play SERVER USER_ID [BIND]
 *
 * SERVER is what `framelock serve` prints. judge_replay.c gets the same result from the server's replay.
 */
#include "reflex.h"

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fputs("usage: quick_play SERVER USER_ID [BIND]\n", stderr);
        return 2;
    }
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.topology = FRAMELOCK_TOPOLOGY_SERVER;
    config.server_address = argv[1];
    config.user_id = strtoull(argv[2], NULL, 10);
    config.bind_address = argc > 3 ? argv[3] : ":0";
    config.game_id = REFLEX_GAME_ID;
    config.player_count = REFLEX_PLAYERS;
    config.input_size = 1;
    config.auto_ready = 0; /* Or a rematch would follow the finish at once. */
    config.pacing = FRAMELOCK_PACING_TICK;

    FramelockSession *session;
    check(framelock_session_create(&config, &session));
    check(framelock_quick_play(session, 1));
    check(framelock_set_ready(session, true));

    Reflex game = {0};
    FramelockResult stepped = FRAMELOCK_NOT_READY;
    bool finished = false;
    while (!finished && stepped != FRAMELOCK_ENDED) {
        check(framelock_wait_for_frame(session, 100000));
        const uint8_t button = (uint8_t)((config.user_id + game.frames / 10) % 4);
        check(framelock_push_local_input(session, framelock_local_player(session, 0), &button, sizeof button));
        check(framelock_poll_remote_input(session));
        stepped = check(framelock_step_frame(session, NULL));
        if (stepped == FRAMELOCK_OK) {
            reflex_update(&game, session);
            if (game.frames == REFLEX_FRAMES) check(framelock_finish_match(session, game.frames - 1));
        }
        FramelockEvent event;
        while (check(framelock_poll_event(session, &event, sizeof event)) == FRAMELOCK_OK) {
            puts(event.text);
            if (event.kind == FRAMELOCK_EVENT_MATCH_FINISHED) finished = true;
        }
    }
    if (finished) reflex_print_result(&game, session);
    framelock_session_destroy(session);
    return finished ? 0 : 1;
}
