/* What the C examples of the manual take for granted. `cargo xtask test docs` puts each example in
 * place of the line that names its page and its number there. */
#include <framelock.h>

#include <string.h>

typedef struct Pad { uint8_t buttons; int8_t stick; } Pad;
typedef struct Order { uint32_t unit; } Order;
typedef struct Game { uint32_t score; } Game;

Pad read_pad(void), read_new_presses(void);
bool game_is_open(void), game_is_won(void), player_picks(const char *description);
bool platform_receive(uint64_t *route, void *datagram, size_t capacity, size_t *size);
uint64_t hash_of_game_state(void);
void platform_send(uint64_t route, const void *datagram, size_t size);
void game_update(const Pad *pads), game_draw(bool stalled), draw_between_frames(float fraction);
void update_from_frame_inputs(FramelockSession *session), let_the_computer_play(uint32_t seat);
void try_again_next_tick(const Order *order), apply_order(uint32_t player, const void *bytes, size_t size);
void show_pick(uint32_t peer, const void *bytes, size_t size), start_game(uint32_t stage, uint64_t seed);
void reset_game(uint64_t seed), show_text(const char *text);
void report_to_server(uint64_t id, uint32_t frames, uint64_t digest, uint32_t winner, bool verified);
void turn_view(uint32_t player, int32_t x, int32_t y);
void load_game(const void *state, size_t size);
size_t save_game(void *state, size_t capacity);
size_t read_saved_ticket(void *ticket, size_t capacity);
void delete_saved_ticket(void);
bool player_wants_to_try_again(void);
void save_ticket(const void *ticket, size_t size), host_or_join_as_usual(FramelockSession *session);
bool tick_has_time_left(void);
int show_error(const char *text);
Game new_game(FramelockSession *session), game_from(const void *bytes, size_t size);
void run_frame(Game *game, const Pad *pads), draw_game(const Game *game);
uint64_t hash_of(const Game *game);
size_t bytes_from(const Game *game, void *bytes, size_t capacity);

void emscripten_set_main_loop_arg(void (*loop)(void *), void *argument, int fps, bool never_returns);

//! README.md 1

//! docs/browsers.md 1

void loops(FramelockSession *session, uint32_t seat) {
    //! docs/integrating.md 1
}

void input_built_once(FramelockSession *session, uint32_t seat) {
    //! docs/integrating.md 2
}

void mouse(FramelockSession *session, uint32_t seat, uint32_t player, int moved_x, int moved_y) {
    static struct Mouse *last;
    //! docs/integrating.md 3
}

void catching_up(FramelockSession *session) {
    uint8_t state[4096];
    size_t size;
    //! docs/snapshots.md 1
    //! docs/snapshots.md 2
}

void delay(FramelockSession *session, FramelockConfig config, bool round_is_on) {
    //! docs/delay.md 1
    //! docs/delay.md 2
    (void)config;
}

void hub(FramelockSession *session, uint32_t frame, uint32_t player) {
    //! docs/topologies.md 1
}

void what_went_wrong(FramelockSession *session) {
    //! docs/troubleshooting.md 1
}

void among_strangers(FramelockConfig config, const uint8_t *key_from_your_lobby) {
    //! docs/security.md 1
}

void room(FramelockSession *session, FramelockConfig config, bool is_host, const char *typed_code) {
    //! docs/connecting.md 1
}

void invite(FramelockSession *session, const char *pasted) {
    //! docs/connecting.md 2
}

void search(FramelockSession *session, FramelockConfig config) {
    //! docs/connecting.md 3
}

void external_transport(FramelockSession *session) {
    //! docs/connecting.md 4
}

void open_lobby(FramelockSession *session, FramelockConfig config, Pad pad) {
    //! docs/match.md 1
}

void drop_outs_and_commands(FramelockSession *session, uint32_t seat, Pad pad, Order order) {
    uint8_t buffer[FRAMELOCK_MAX_COMMAND_SIZE];
    //! docs/match.md 2
    //! docs/match.md 4
}

void data(FramelockSession *session, bool is_host, uint32_t seat, uint32_t stage, uint32_t pick) {
    uint8_t buffer[FRAMELOCK_MAX_PLAYER_DATA_SIZE];
    size_t size;
    //! docs/match.md 3
}

void messages_and_rematches(FramelockSession *session, uint32_t pick) {
    uint8_t buffer[FRAMELOCK_MAX_MESSAGE_SIZE];
    uint32_t peer, frame;
    uint64_t seed;
    size_t size;
    //! docs/match.md 5
    //! docs/match.md 7
}

void ranked(FramelockSession *session, FramelockConfig config, uint32_t winner, double seconds_since_finish) {
    uint32_t frame;
    //! docs/match.md 8
    (void)config;
}

void pause_and_speed(FramelockSession *session, bool pressed_pause, bool pressed_fast_forward) {
    //! docs/match.md 6
}

void coming_back(FramelockSession *session, FramelockConfig config) {
    FramelockEvent event;
    //! docs/rejoining.md 1
    //! docs/rejoining.md 2
}

void two_states(FramelockSession *session, FramelockConfig config, uint32_t seat) {
    //! docs/prediction.md 1
    (void)config;
}

void decay(FramelockSession *session, uint32_t frame, uint32_t player, Pad pad) {
    //! docs/prediction.md 3
}

void ring(FramelockSession *session, FramelockConfig config, FramelockEvent event, uint32_t *first) {
    uint8_t bytes[4096];
    uint32_t frame, unstepped = 0;
    size_t size;
    Pad pads[2];
    Game confirmed = {0}, shown = {0};
    //! docs/prediction.md 2
    //! docs/snapshots.md 3
    //! docs/prediction.md 4
    (void)config;
    *first = unstepped;
}

void desyncs(FramelockSession *session) {
    //! docs/desyncs.md 1
}

int replays(FramelockSession *session, FramelockConfig config, uint32_t stage) {
    uint64_t seed;
    size_t size;
    //! docs/replays.md 1
    //! docs/replays.md 2
    return 0;
}

void public_play(FramelockConfig config, uint64_t account_id, const char *token_from_your_login_service) {
    FramelockSession *session;
    //! docs/public-play.md 1
    //! docs/public-play.md 2
    //! docs/public-play.md 3
}
