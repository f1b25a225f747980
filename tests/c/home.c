/* One player in one home, for `cargo xtask test homes`:
 *
 *     home WAY PLAYERS SERVER_ADDRESS RELAY_ADDRESS [CODE_INVITE_OR_TICKET]
 *
 * A host prints the word to join it by. Everyone plays until standard input is closed. A line there
 * is a caller's reply, "spectator code", "ticket", "finish", or "play N": once all peers' checksums have agreed
 * for N frames more, it says how it reaches each seat. A WAY that ends in "-again" allows rejoining,
 * and binds a fixed port. One with "-listed" in it meets in a listed room, whose hub the server runs. */
#include "check.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

enum { LINE_SIZE = FRAMELOCK_INVITE_SIZE + 16 };

typedef FramelockResult (*Getter)(const FramelockSession *, char *, size_t, size_t *);

static FramelockSession *session;
static uint32_t players;
static bool is_listed;

static bool has_ended(void) {
    FramelockEnd end;
    if (framelock_get_end(session, &end, sizeof end) != FRAMELOCK_OK) return false;
    printf("ended %" PRIu32 ": %s\n", end.reason, end.text);
    return true;
}

static void nap(void) { poll(NULL, 0, 5); }

static void announce(const char *label, Getter get) {
    char word[FRAMELOCK_INVITE_SIZE];
    size_t size;
    while (get(session, word, sizeof word, &size) == FRAMELOCK_NOT_READY) {
        if (has_ended()) exit(0);
        nap();
    }
    printf("%s %s\n", label, word);
}

static void join_the_lans_game(void) {
    FramelockListing listing;
    EXPECT_OK(framelock_search(session, NULL));
    while (framelock_get_listing(session, 0, &listing, sizeof listing) == FRAMELOCK_NOT_READY) nap();
    EXPECT_OK(framelock_get_listing(session, 0, &listing, sizeof listing));
    EXPECT(strcmp(listing.description, "at home") == 0 && listing.free_seats == 1);
    EXPECT_OK(framelock_join(session, listing.address, 1));
}

static void join_the_listed_room(void) {
    FramelockListing listing;
    FramelockResult found = FRAMELOCK_EMPTY;
    /* A room is listed a moment after it has its code. */
    for (int searches = 0; found == FRAMELOCK_EMPTY && searches < 10; searches++) {
        poll(NULL, 0, 100 * searches);
        EXPECT_OK(framelock_search(session, "*"));
        while ((found = framelock_get_listing(session, 0, &listing, sizeof listing)) == FRAMELOCK_NOT_READY) nap();
    }
    EXPECT_OK(found);
    EXPECT(listing.compatible && listing.topology == FRAMELOCK_TOPOLOGY_SERVER && !*listing.address);
    EXPECT_OK(framelock_join_room(session, listing.code, 1));
}

static void print_ticket(void) {
    uint8_t ticket[FRAMELOCK_MAX_TICKET_SIZE];
    size_t size;
    EXPECT_OK(framelock_get_ticket(session, ticket, sizeof ticket, &size));
    printf("ticket ");
    for (size_t at = 0; at < size; at++) printf("%02x", ticket[at]);
    puts("");
}

static void rejoin(const char *hex) {
    uint8_t ticket[FRAMELOCK_MAX_TICKET_SIZE];
    const size_t size = strlen(hex) / 2;
    EXPECT(size <= sizeof ticket);
    for (size_t at = 0; at < size; at++) {
        const char digits[] = {hex[2 * at], hex[2 * at + 1], 0};
        ticket[at] = (uint8_t)strtoul(digits, NULL, 16);
    }
    EXPECT_OK(framelock_rejoin(session, ticket, size));
}

static void report_events(void) {
    FramelockEvent event;
    while (framelock_poll_event(session, &event, sizeof event) == FRAMELOCK_OK) {
        if (event.kind == FRAMELOCK_EVENT_RELAY_REFUSED) printf("relay refused %" PRIu32 "\n", event.value);
        if (!is_listed) continue;
        if (event.kind == FRAMELOCK_EVENT_LEADER_CHANGED && event.peer != 0) printf("leader %" PRIu32 "\n", event.peer);
        if (event.kind == FRAMELOCK_EVENT_MATCH_FINISHED) {
            FramelockMatchInfo info;
            EXPECT_OK(framelock_get_match_info(session, &info, sizeof info));
            printf("finished: frames %" PRIu32 ", digest %016" PRIx64 "\n", info.frames, info.digest);
        }
    }
}

static void meet(const char *way, const char *word) {
    if (strncmp(way, "host", 4) == 0) {
        EXPECT_OK(framelock_add_local_player(session, 0));
        for (uint32_t seat = 1; seat < players; seat++) EXPECT_OK(framelock_add_open_seat(session, seat));
    }
    if (strncmp(way, "host-room", 9) == 0) {
        EXPECT_OK(framelock_open_room(session));
        announce("word", framelock_get_room_code);
    } else if (strcmp(way, "host-invites") == 0) {
        EXPECT_OK(framelock_open_invites(session));
        announce("word", framelock_get_invite);
    } else if (strcmp(way, "host-lan") == 0) {
        EXPECT_OK(framelock_set_description(session, "at home"));
        EXPECT_OK(framelock_connect(session));
        puts("word none");
    } else if (strcmp(way, "watch-room") == 0) {
        EXPECT_OK(framelock_spectate_room(session, word));
    } else if (strncmp(way, "join-room", 9) == 0) {
        EXPECT_OK(framelock_join_room(session, word, 1));
    } else if (strcmp(way, "join-listed-again") == 0) {
        join_the_listed_room();
    } else if (strncmp(way, "rejoin", 6) == 0) {
        rejoin(word);
    } else if (strcmp(way, "join-invites") == 0) {
        EXPECT_OK(framelock_join_invite(session, word, 1));
        announce("reply", framelock_get_invite);
    } else {
        join_the_lans_game();
    }
}

/* A letter for each seat: ours, by a WebSocket, direct, relayed or forwarded. Then the kind of our NAT. */
static void report(void) {
    FramelockStats ours;
    EXPECT_OK(framelock_get_stats(session, &ours, sizeof ours));
    printf("paths ");
    for (uint32_t seat = 0; seat < players; seat++) {
        FramelockPlayerStats stats;
        EXPECT_OK(framelock_get_player_stats(session, seat, &stats, sizeof stats));
        if (stats.local) putchar('-');
        else if ((is_listed ? ours.path : stats.path) == FRAMELOCK_PATH_WEB_SOCKET) putchar('w');
        else if (stats.forwarded) putchar('f');
        else putchar(stats.relayed ? 'r' : 'd');
    }
    printf(" %" PRIu32 "\n", ours.nat);
}

/* Unbuffered, so that poll() sees every line that is still to be read. */
static bool poll_line(char line[LINE_SIZE]) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, 0) <= 0) return false;
    if (!fgets(line, LINE_SIZE, stdin)) exit(0);
    return true;
}

static void tick(uint64_t *state) {
    const uint8_t pad = (uint8_t)(*state >> 20U);
    framelock_wait_for_frame(session, 20000);
    const uint32_t ours = framelock_local_player(session, 0);
    if (ours != FRAMELOCK_NOBODY) framelock_push_local_input(session, ours, &pad, sizeof pad);
    framelock_poll_remote_input(session);
    if (framelock_step_frame(session, NULL) != FRAMELOCK_OK) return;
    for (uint32_t seat = 0; seat < players; seat++) {
        uint8_t input = 0;
        const FramelockResult got = framelock_frame_input(session, seat, &input, sizeof input, NULL);
        /* A hub goes on without a player who is lost. */
        EXPECT(got == FRAMELOCK_OK || (is_listed && got == FRAMELOCK_EMPTY));
        *state = *state * 6364136223846793005ULL + input + seat + 1;
    }
    EXPECT_OK(framelock_set_checksum(session, *state));
}

static bool has_caught_up(void) {
    FramelockStats stats;
    FramelockMatchInfo info;
    EXPECT_OK(framelock_get_stats(session, &stats, sizeof stats));
    return !stats.joining && framelock_get_match_info(session, &info, sizeof info) == FRAMELOCK_OK && info.frames > 0;
}

static uint32_t verified_frames(void) {
    FramelockMatchInfo info;
    return framelock_get_match_info(session, &info, sizeof info) == FRAMELOCK_OK ? info.verified_frames : 0;
}

int main(int count, char **arguments) {
    EXPECT(count >= 5);
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    players = (uint32_t)strtoul(arguments[2], NULL, 10);
    config.player_count = players;
    config.input_size = 1;
    config.pacing = FRAMELOCK_PACING_TICK;
    config.server_address = arguments[3];
    config.relay_address = arguments[4];
    config.discoverable = strcmp(arguments[1], "host-lan") == 0;
    config.share_addresses = strcmp(arguments[1], "join-room-hidden") != 0;
    config.game_id = strcmp(arguments[1], "join-room-other-game") == 0 ? "other" : "home";
    config.use_gateway = strcmp(arguments[1], "join-room-udp-only") != 0;
    config.max_spectators = 1;
    config.allow_rejoin = strstr(arguments[1], "-again") != NULL;
    if (config.allow_rejoin) config.bind_address = ":7000";
    is_listed = strstr(arguments[1], "-listed") != NULL;
    config.list_room = is_listed;
    config.auto_ready = !is_listed; /* Or a rematch would follow the finish at once. */
    if (is_listed) config.topology = FRAMELOCK_TOPOLOGY_SERVER;
    EXPECT_OK(framelock_session_create(&config, &session));
    meet(arguments[1], count > 5 ? arguments[5] : "");
    if (is_listed) EXPECT_OK(framelock_set_ready(session, true));

    bool seated = framelock_local_player(session, 0) == 0 || (is_listed && strncmp(arguments[1], "join", 4) != 0);
    bool is_returning = strcmp(arguments[1], "rejoin-listed-again") == 0;
    uint64_t state = 0;
    uint32_t report_at = UINT32_MAX;
    char line[LINE_SIZE];
    while (!has_ended()) {
        tick(&state);
        report_events();
        if (!seated && framelock_local_player(session, 0) != FRAMELOCK_NOBODY) {
            seated = true;
            puts("seated");
        }
        if (is_returning && has_caught_up()) {
            is_returning = false;
            puts("resumed");
        }
        if (verified_frames() >= report_at) {
            report();
            report_at = UINT32_MAX;
        }
        if (!poll_line(line)) continue;
        if (strncmp(line, "play ", 5) == 0) report_at = verified_frames() + (uint32_t)strtoul(line + 5, NULL, 10);
        else if (strncmp(line, "spectator code", 14) == 0) announce("word", framelock_get_spectator_code);
        else if (strncmp(line, "ticket", 6) == 0) print_ticket();
        else if (strncmp(line, "finish", 6) == 0) EXPECT_OK(framelock_finish_match(session, FRAMELOCK_COMING_FRAME));
        else EXPECT_OK(framelock_accept_reply(session, line));
    }
    framelock_session_destroy(session);
    return 0;
}
