/* A game around the README's loop, which `cargo xtask test c` copies into readme_loop.h.
 *
 * With `host PORT` or `join ADDRESS` it plays one side of a match on loopback. With no arguments it
 * runs the scenarios, in which this file plays the other side from game_draw(). */
#include "check.h"

typedef struct Pad {
    uint8_t buttons;
    int8_t stick;
} Pad;

enum { JUMP = 1, LOOPBACK_FRAMES = 90, SECOND_US = 1000000 };

/* What a scenario asks for, and what the loop has done. */
static struct Run {
    /* Above 0, time is virtual, and each draw takes one refresh of such a display. */
    uint32_t display_hz;
    bool with_taps_and_stalls, is_guest;
    /* 0 for no limit. */
    uint32_t last_draw, last_frame;
    FramelockSession *ours, *other;
    uint32_t draws, stalled_draws, frames, frames_after_10_s, checksum;
    uint32_t taps, stalled_taps, taps_seen, waits;
    char shown[512];
} run;

static FramelockConfig in_virtual_time(FramelockConfig config) {
    config.bind_address = NULL;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    config.fake_lag_ms = 30;
    return config;
}

/* The next three stand between the loop and the library, to move it into virtual time. */
static FramelockResult create_session(const FramelockConfig *asked, FramelockSession **session) {
    FramelockConfig config = run.display_hz > 0 ? in_virtual_time(*asked) : *asked;
    /* A slow machine must not look like a lost peer. */
    config.connect_timeout_ms = config.disconnect_timeout_ms = 0;
    const FramelockResult result = framelock_session_create(&config, session);
    run.ours = *session;
    if (run.last_frame > 0 && !run.is_guest) {
        printf("listening on port %u\n", (unsigned)framelock_local_port(run.ours));
        fflush(stdout);
    }
    return result;
}

static FramelockResult add_remote_player(FramelockSession *session, uint32_t player, const char *address) {
    if (run.display_hz > 0) return framelock_add_external_player(session, player, player);
    return framelock_add_remote_player(session, player, address);
}

static FramelockResult wait_for_frame(FramelockSession *session, uint64_t timeout_us) {
    run.waits++;
    return run.display_hz > 0 ? FRAMELOCK_TIMEOUT : framelock_wait_for_frame(session, timeout_us);
}

static uint64_t now_us(void) { return (uint64_t)run.draws * SECOND_US / run.display_hz; }

static bool game_is_open(void) {
    if (run.last_frame > 0) return run.frames < run.last_frame;
    return run.last_draw == 0 || run.draws < run.last_draw;
}

/* Each tap lasts one refresh. They are further apart than a stall is long, so no two merge. */
static bool is_tapping(void) {
    if (!run.with_taps_and_stalls || run.frames == 0) return false;
    return run.draws % 67 == 0 && run.draws + 2 * run.display_hz < run.last_draw;
}

static Pad read_pad(void) { return (Pad){is_tapping() ? JUMP : 0, (int8_t)(run.frames / 8 % 64)}; }

static Pad read_new_presses(void) {
    if (!is_tapping()) return (Pad){0, 0};
    run.taps++;
    run.stalled_taps += framelock_is_stalled(run.ours);
    return (Pad){JUMP, 0};
}

static void game_update(const Pad pads[2]) {
    static bool was_down;
    if (run.last_frame > 0 && run.frames == run.last_frame) return;
    const bool is_down = pads[run.is_guest].buttons == JUMP;
    run.taps_seen += is_down && !was_down;
    was_down = is_down;
    run.checksum = run.checksum * 31 + (uint32_t)(pads[0].stick * 64 + pads[1].stick);
    run.frames++;
}

static void carry(FramelockSession *from, uint64_t route, FramelockSession *to) {
    uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
    uint64_t destination;
    size_t size;
    while (framelock_take_datagram(from, &destination, datagram, sizeof datagram, &size) == FRAMELOCK_OK)
        EXPECT(framelock_deliver_datagram(to, route, datagram, size) >= 0);
}

static void play_the_other_side(void) {
    EXPECT_OK(framelock_set_time_us(run.ours, now_us()));
    EXPECT_OK(framelock_set_time_us(run.other, now_us()));
    carry(run.ours, run.is_guest, run.other);
    const bool hangs = run.with_taps_and_stalls && now_us() % (2 * (uint64_t)SECOND_US) > 1700000;
    while (!hangs && framelock_time_until_tick_us(run.other) == 0) {
        framelock_push_held_input(run.other);
        framelock_poll_remote_input(run.other);
        if (framelock_step_frame(run.other, NULL) != FRAMELOCK_OK) break;
    }
    carry(run.other, !run.is_guest, run.ours);
}

static void game_draw(bool stalled) {
    run.draws++;
    run.stalled_draws += stalled;
    if (run.display_hz > 0) play_the_other_side();
    else if (run.other != NULL) framelock_poll_remote_input(run.other);
    if (run.draws == 10 * run.display_hz) run.frames_after_10_s = run.frames;
}

static void show_text(const char *text) { snprintf(run.shown, sizeof run.shown, "%s", text); }

#define framelock_session_create create_session
#define framelock_add_remote_player add_remote_player
#define framelock_wait_for_frame wait_for_frame
#include "readme_loop.h"
#undef framelock_session_create
#undef framelock_add_remote_player
#undef framelock_wait_for_frame

static void open_the_other_side(const char *game_id) {
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.game_id = game_id;
    config.input_size = sizeof(Pad);
    config.pacing = FRAMELOCK_PACING_TICK;
    config.bind_address = "127.0.0.1:0";
    if (run.display_hz > 0) config = in_virtual_time(config);
    EXPECT_OK(framelock_session_create(&config, &run.other));
    EXPECT_OK(framelock_add_local_player(run.other, !run.is_guest));
    EXPECT_OK(add_remote_player(run.other, run.is_guest, NULL));
    EXPECT_OK(framelock_connect(run.other));
}

/* As a host it asks for the other side's port, and as a guest it dials that. */
static void play_against(const char *game_id) {
    char address[32];
    open_the_other_side(game_id);
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)framelock_local_port(run.other));
    play(!run.is_guest, address);
    framelock_session_destroy(run.other);
}

static void any_display_gets_60_frames_a_second(uint32_t display_hz, bool is_guest) {
    run = (struct Run){.display_hz = display_hz, .is_guest = is_guest, .last_draw = 20 * display_hz};
    play_against("brawl 1.0");
    const uint32_t frames_in_10_s = run.frames - run.frames_after_10_s;
    EXPECT(frames_in_10_s >= 594 && frames_in_10_s <= 606);
    EXPECT(run.waits == run.draws && run.shown[0] == '\0');
}

static void no_tap_is_lost_between_ticks_or_in_a_stall(bool is_guest) {
    run = (struct Run){.display_hz = 144, .with_taps_and_stalls = true, .is_guest = is_guest, .last_draw = 120 * 144};
    play_against("brawl 1.0");
    EXPECT(run.taps > 200 && run.stalled_taps > 5 && run.stalled_draws > 0);
    EXPECT(run.taps_seen == run.taps);
}

static void a_taken_port_is_reported(void) {
    run = (struct Run){.last_draw = 1};
    play_against("brawl 1.0");
    EXPECT(run.draws == 0 && strstr(run.shown, "in use") != NULL);
}

static void another_version_is_refused(void) {
    run = (struct Run){.is_guest = true, .last_draw = 100000};
    play_against("brawl 1.1");
    EXPECT(run.frames == 0 && run.draws < run.last_draw && strstr(run.shown, "game ids differ") != NULL);
}

static int play_on_loopback(bool hosting, const char *where) {
    char address[64];
    snprintf(address, sizeof address, "%s%s", hosting ? "127.0.0.1:" : "", where);
    run = (struct Run){.is_guest = !hosting, .last_frame = LOOPBACK_FRAMES};
    play(hosting, address);
    printf("%s\nframes %u, checksum %08x\n", run.shown, (unsigned)run.frames, (unsigned)run.checksum);
    return run.frames == LOOPBACK_FRAMES && run.checksum != 0 ? 0 : 1;
}

int main(int count, char **arguments) {
    if (count == 3) return play_on_loopback(strcmp(arguments[1], "host") == 0, arguments[2]);
    for (int is_guest = 0; is_guest < 2; is_guest++) {
        any_display_gets_60_frames_a_second(30, is_guest);
        any_display_gets_60_frames_a_second(144, is_guest);
        no_tap_is_lost_between_ticks_or_in_a_stall(is_guest);
    }
    a_taken_port_is_reported();
    another_version_is_refused();
    puts("the README's loop passed");
    return 0;
}
