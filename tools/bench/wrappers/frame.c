/* What a hub's guest pays for a frame through the C API, natively or as WebAssembly: `frame SEATS`.
 * The hub holds every other seat, and is not timed. frame.cpp and Frame.cs play the same match.
 * It prints the nanoseconds per frame of the quickest sample. */

#define _POSIX_C_SOURCE 199309L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "framelock.h"

enum { TICKS_PER_SAMPLE = 600, SAMPLES = 200, CATCH_UP_TICKS = 8, IN_FLIGHT = 64 };

typedef struct {
    FramelockSession *session;
    uint32_t first_seat, end_seat, frames;
    uint64_t state;
    uint8_t outbox[IN_FLIGHT][FRAMELOCK_MAX_DATAGRAM_SIZE];
    size_t sizes[IN_FLIGHT], sent;
} Machine;

static uint32_t seats;

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static FramelockResult check(FramelockResult result) {
    if (result < 0) fail(framelock_last_error());
    return result;
}

static void create(Machine *machine, uint32_t first_seat, uint32_t end_seat) {
    FramelockConfig config;
    check(framelock_config_init(&config, sizeof config));
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.player_count = seats;
    config.input_size = sizeof(uint16_t);
    config.pacing = FRAMELOCK_PACING_TICK;
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    check(framelock_session_create(&config, &machine->session));
    machine->first_seat = first_seat;
    machine->end_seat = end_seat;
}

static bool tick(Machine *machine) {
    FramelockSession *session = machine->session;
    for (uint32_t seat = machine->first_seat; seat < machine->end_seat; seat++) {
        const uint16_t pad = (uint16_t)((machine->frames + seat) / 8);
        check(framelock_push_local_input(session, seat, &pad, sizeof pad));
    }
    check(framelock_poll_remote_input(session));
    if (check(framelock_step_frame(session, NULL)) != FRAMELOCK_OK) return false;
    for (uint32_t seat = 0; seat < seats; seat++) {
        uint16_t pad = 0;
        check(framelock_frame_input(session, seat, &pad, sizeof pad, NULL));
        machine->state = machine->state * 31 + pad;
    }
    check(framelock_set_checksum(session, machine->state));
    machine->frames++;
    return true;
}

static void update(Machine *machine, const Machine *other, uint64_t now_us) {
    FramelockSession *session = machine->session;
    FramelockEvent event;
    uint64_t route = 0;
    check(framelock_set_time_us(session, now_us));
    for (size_t at = 0; at < other->sent; at++)
        check(framelock_deliver_datagram(session, 0, other->outbox[at], other->sizes[at]));
    while (framelock_poll_event(session, &event, sizeof event) == FRAMELOCK_OK) continue;
    for (uint32_t ticks = 0; framelock_should_tick(session, ticks, CATCH_UP_TICKS) && tick(machine);) ticks++;
    for (machine->sent = 0; machine->sent < IN_FLIGHT; machine->sent++) {
        uint8_t *datagram = machine->outbox[machine->sent];
        size_t *size = &machine->sizes[machine->sent];
        if (check(framelock_take_datagram(session, &route, datagram, FRAMELOCK_MAX_DATAGRAM_SIZE, size)) != FRAMELOCK_OK)
            break;
    }
}

static double real_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    static Machine hub, guest;
    if (argc != 2) fail("usage: frame SEATS");
    seats = (uint32_t)strtoul(argv[1], NULL, 10);
    create(&hub, 0, seats - 1);
    create(&guest, seats - 1, seats);
    for (uint32_t seat = 0; seat < seats - 1; seat++) check(framelock_add_local_player(hub.session, seat));
    check(framelock_add_open_seat(hub.session, seats - 1));
    check(framelock_connect(hub.session));
    check(framelock_join_external(guest.session, 0, 1));

    double quickest_ns = 1e9;
    uint64_t updates = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const uint32_t frames_before = guest.frames;
        double ns = 0;
        for (int count = 0; count < TICKS_PER_SAMPLE; count++) {
            const uint64_t now_us = updates++ * 1000000 / 60;
            update(&hub, &guest, now_us);
            const double began_ns = real_ns();
            update(&guest, &hub, now_us);
            ns += real_ns() - began_ns;
        }
        /* The first has the handshake. */
        if (sample == 0) continue;
        const uint32_t frames = guest.frames - frames_before;
        if (frames < TICKS_PER_SAMPLE * 95 / 100) fail("the match did not keep its pace");
        if (ns / frames < quickest_ns) quickest_ns = ns / frames;
    }
    printf("%.0f\n", quickest_ns);
    return 0;
}
