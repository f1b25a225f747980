/* A hub with no seat and its guests play in virtual time, to show what each pays per frame.
 *
 *     hub_cost GUESTS pads|noise polled|woken
 *
 * Callgrind's count starts at measure(). From then on, the output has the frames that one guest
 * stepped, and for the hub and for the mean guest the nanoseconds and the bytes sent per frame. */

#define _POSIX_C_SOURCE 199309L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "framelock.h"

enum {
    ONE_WAY_US = 30000,
    RETRY_US = 1000,
    FRAME_US = 16667,
    WARM_UP_US = 5000000,
    SAMPLE_US = 1000000,
    SAMPLES = 10,
    IN_FLIGHT = 512,
    PAD_SIZE = 2,
    NOISE_SIZE = 16,
    IPV4_AND_UDP_HEADERS = 28
};

typedef struct {
    uint64_t from, arrives_us;
    size_t size;
    uint8_t bytes[FRAMELOCK_MAX_DATAGRAM_SIZE];
} Datagram;

typedef struct {
    FramelockSession *session;
    uint32_t random;
    uint8_t input[NOISE_SIZE];
    uint64_t next_turn_us, next_change_us;
    Datagram inbox[IN_FLIGHT];
    size_t sent_to, delivered;
} Machine;

typedef struct {
    double ns, bytes;
} Cost;

/* The index of each is its route. */
static Machine machines[1 + FRAMELOCK_MAX_HUB_PLAYERS];
static Machine *const hub = &machines[0];
static uint32_t guests, guest_frames;
static size_t input_size;
/* Whether the hub takes a turn for each datagram and each deadline, instead of once a frame. */
static bool is_woken;
/* Since the sample began. The second is the sum over all guests. */
static Cost hub_cost, guest_cost;

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static FramelockResult check(FramelockResult result) {
    if (result < 0) fail(framelock_last_error());
    if (result == FRAMELOCK_ENDED) fail("the match ended early");
    return result;
}

static void start(Machine *machine) {
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.player_count = guests;
    config.input_size = (uint32_t)input_size;
    config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
    config.pacing = FRAMELOCK_PACING_TICK;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    machine->random = (uint32_t)(machine - machines);
    check(framelock_session_create(&config, &machine->session));
    if (machine != hub) {
        check(framelock_join_external(machine->session, 0, 1));
        return;
    }
    for (uint32_t seat = 0; seat < guests; seat++)
        check(framelock_add_open_seat(hub->session, seat));
    check(framelock_connect(hub->session));
}

static uint32_t next_random(Machine *guest) {
    return guest->random = guest->random * 1664525u + 1013904223u;
}

/* A pad changes every 35 to 215 ms, so about eight times a second. Noise changes in every byte. */
static void read_input(Machine *guest, uint64_t now_us) {
    if (input_size == NOISE_SIZE) {
        for (size_t at = 0; at < NOISE_SIZE; at++)
            guest->input[at] ^= (uint8_t)(1 + (next_random(guest) >> 16) % 255);
        return;
    }
    while (guest->next_change_us <= now_us) {
        const uint32_t random = next_random(guest);
        guest->input[random >> 31] ^= (uint8_t)(1u << (random >> 28 & 7));
        guest->next_change_us += 35000 + (random >> 8) % 180000;
    }
}

static uint64_t next_arrival_us(const Machine *machine) {
    if (machine->delivered == machine->sent_to) return UINT64_MAX;
    return machine->inbox[machine->delivered % IN_FLIGHT].arrives_us;
}

static void deliver(Machine *machine, uint64_t now_us, size_t most) {
    for (; most > 0 && next_arrival_us(machine) <= now_us; most--) {
        const Datagram *next = &machine->inbox[machine->delivered++ % IN_FLIGHT];
        check(framelock_deliver_aged_datagram(machine->session, next->from, next->bytes, next->size,
                                              now_us - next->arrives_us));
    }
}

static void transmit(Machine *machine, uint64_t now_us, Cost *cost) {
    uint8_t bytes[FRAMELOCK_MAX_DATAGRAM_SIZE];
    uint64_t route;
    size_t size;
    while (check(framelock_take_datagram(machine->session, &route, bytes, sizeof bytes, &size)) ==
           FRAMELOCK_OK) {
        Machine *to = &machines[route];
        if (to->sent_to - to->delivered == IN_FLIGHT) fail("too many datagrams in flight");
        Datagram *next = &to->inbox[to->sent_to++ % IN_FLIGHT];
        next->from = (uint64_t)(machine - machines);
        next->arrives_us = now_us + ONE_WAY_US;
        next->size = size;
        memcpy(next->bytes, bytes, size);
        cost->bytes += (double)(size + IPV4_AND_UDP_HEADERS);
    }
}

/* Callgrind finds this, guest_turn() and measure() by name, so they must stay functions. */
__attribute__((noinline)) void hub_turn(uint64_t now_us) {
    check(framelock_set_time_us(hub->session, now_us));
    deliver(hub, now_us, is_woken ? 1 : IN_FLIGHT);
    check(framelock_poll_remote_input(hub->session));
    transmit(hub, now_us, &hub_cost);
    const uint64_t sleep_us = is_woken ? framelock_time_until_send_us(hub->session) : FRAME_US;
    hub->next_turn_us = now_us + (sleep_us > 0 ? sleep_us : 1);
}

__attribute__((noinline)) void guest_turn(Machine *guest, uint64_t now_us) {
    FramelockSession *session = guest->session;
    check(framelock_set_time_us(session, now_us));
    deliver(guest, now_us, IN_FLIGHT);
    read_input(guest, now_us);
    const uint32_t seat = framelock_local_player(session, 0);
    check(framelock_push_local_input(session, seat, guest->input, input_size));
    check(framelock_poll_remote_input(session));
    const bool stepped = check(framelock_step_frame(session, NULL)) == FRAMELOCK_OK;
    for (uint32_t player = 0; stepped && player < guests; player++) {
        uint8_t input[NOISE_SIZE];
        check(framelock_frame_input(session, player, input, input_size, NULL));
    }
    guest_frames += stepped;
    transmit(guest, now_us, &guest_cost);
    guest->next_turn_us += stepped ? framelock_time_until_tick_us(session) : RETRY_US;
}

static double real_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void play_until(uint64_t end_us) {
    hub_cost = guest_cost = (Cost){0, 0};
    guest_frames = 0;
    for (;;) {
        if (is_woken && next_arrival_us(hub) < hub->next_turn_us)
            hub->next_turn_us = next_arrival_us(hub);
        Machine *next = hub;
        for (uint32_t guest = 1; guest <= guests; guest++)
            if (machines[guest].next_turn_us < next->next_turn_us) next = &machines[guest];
        if (next->next_turn_us >= end_us) return;
        const double began_ns = real_ns();
        if (next == hub)
            hub_turn(next->next_turn_us);
        else
            guest_turn(next, next->next_turn_us);
        (next == hub ? &hub_cost : &guest_cost)->ns += real_ns() - began_ns;
    }
}

/* Other programs only ever add time, so the quickest sample counts. Bytes are the mean. */
static void add_sample(Cost *result, Cost sample, double frames) {
    if (result->ns == 0 || sample.ns / frames < result->ns) result->ns = sample.ns / frames;
    result->bytes += sample.bytes / frames / SAMPLES;
}

__attribute__((noinline)) double measure(Cost *of_hub, Cost *of_guest) {
    double all_frames = 0;
    for (uint64_t sample = 1; sample <= SAMPLES; sample++) {
        play_until(WARM_UP_US + sample * SAMPLE_US);
        const double frames = (double)guest_frames / guests;
        if (frames < 0.95 * SAMPLE_US / FRAME_US) fail("the match did not keep its pace");
        add_sample(of_hub, hub_cost, frames);
        add_sample(of_guest, guest_cost, guest_frames);
        all_frames += frames;
    }
    return all_frames;
}

int main(int argc, char **argv) {
    if (argc != 4) fail("usage: hub_cost GUESTS pads|noise polled|woken");
    guests = (uint32_t)atoi(argv[1]);
    if (guests < 1 || guests > FRAMELOCK_MAX_HUB_PLAYERS) fail("a hub has 1 to 32 guests");
    input_size = strcmp(argv[2], "noise") == 0 ? NOISE_SIZE : PAD_SIZE;
    is_woken = strcmp(argv[3], "woken") == 0;
    for (uint32_t index = 0; index <= guests; index++) start(&machines[index]);
    play_until(WARM_UP_US);
    Cost of_hub = {0, 0}, of_guest = {0, 0};
    const double frames = measure(&of_hub, &of_guest);
    printf("%f %f %f %f %f\n", frames, of_hub.ns, of_hub.bytes, of_guest.ns, of_guest.bytes);
    /* The sessions are left to the exit, which keeps their teardown out of the count. */
    return 0;
}
