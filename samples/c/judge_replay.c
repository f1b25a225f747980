/* Decides who has won a match that `framelock serve --record DIR` has recorded, by playing it with no window.
 *
 *   judge_replay DIR/<match id>/match.flk
 *
 * The result.json beside the replay has the user id of each seat, and the same frames and digest.
 */
#include "reflex.h"

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: judge_replay FILE\n", stderr);
        return 2;
    }
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.game_id = REFLEX_GAME_ID; /* Any other game's replay is refused. */
    config.input_size = 1;

    FramelockSession *session;
    check(framelock_open_replay(&config, argv[1], &session));
    Reflex game = {0};
    while (check(framelock_step_frame(session, NULL)) == FRAMELOCK_OK) reflex_update(&game, session);

    /* Any player can call for a finish, so only the rules say whether the game was played out. */
    const bool is_over = game.frames >= REFLEX_FRAMES;
    if (is_over) reflex_print_result(&game, session);
    else printf("no winner: the match stopped after %" PRIu32 " frames\n", game.frames);
    framelock_session_destroy(session);
    return is_over ? 0 : 1;
}
