/* Random calls from one thread, then from several: `calls SCRIPTS ROUNDS`. For the sanitizers. */
#include "calls.h"

#include <pthread.h>

#define THREADS 4

static Script random_script(uint8_t *bytes, size_t size, uint64_t seed) {
    const Script script = {bytes, size};
    for (size_t at = 0; at < size; at++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        bytes[at] = (uint8_t)(seed >> 56);
    }
    return script;
}

typedef struct Caller {
    pthread_t thread;
    const Table *table;
    uint64_t seed;
} Caller;

static void *call_at_random(void *argument) {
    const Caller *caller = argument;
    uint8_t bytes[4000];
    Script script = random_script(bytes, sizeof bytes, caller->seed);
    for (uint32_t turn = 0; script.size > 0; turn++) {
        any_call(caller->table, &script);
        tick(caller->table, turn % SESSIONS, turn / 8);
        checked(framelock_wait_for_frame(caller->table->sessions[turn % SESSIONS], 300));
    }
    return NULL;
}

/* A host, a joiner and a spectator on the system's clock, all recording and past frame 0. */
static Table running_match(uint32_t round) {
    Table table = {{NULL}, 2, 0, 0, round % 4 >= 2 ? 8 : 0};
    FramelockConfig config;
    FramelockStats stats = {0};
    const bool udp = round % 3 != 2;
    char host[32];
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.input_size = table.input_size;
    config.delay_mode = FRAMELOCK_DELAY_ADAPTIVE;
    config.transport = udp ? FRAMELOCK_TRANSPORT_UDP : FRAMELOCK_TRANSPORT_EXTERNAL;
    config.bind_address = "127.0.0.1:0";
    config.network_thread = round % 3 == 0;
    config.connect_timeout_ms = config.disconnect_timeout_ms = 0;
    config.max_spectators = 1;
    config.lan_port = 0;
    config.prediction_frames = table.prediction_frames;
    config.allow_rejoin = config.allow_pause = config.allow_speed = config.snapshots = round % 2;
    for (uint32_t at = 0; at < SESSIONS; at++) {
        config.pacing = (round / 3 + at) % 3;
        EXPECT_OK(framelock_session_create(&config, &table.sessions[at]));
    }
    snprintf(host, sizeof host, "127.0.0.1:%u", framelock_local_port(table.sessions[0]));
    EXPECT_OK(framelock_record_to_file(table.sessions[0], RECORDING_PATH, NULL, 0));
    EXPECT_OK(framelock_record_to_memory(table.sessions[1], 65536, NULL, 0));
    EXPECT_OK(framelock_add_local_player(table.sessions[0], 0));
    EXPECT_OK(framelock_add_open_seat(table.sessions[0], 1));
    EXPECT_OK(framelock_connect(table.sessions[0]));
    EXPECT_OK(udp ? framelock_join(table.sessions[1], host, 1) : framelock_join_external(table.sessions[1], 0, 1));
    EXPECT_OK(udp ? framelock_spectate(table.sessions[2], host) : framelock_spectate_external(table.sessions[2], 0));
    for (uint32_t turn = 0; stats.frames == 0; turn++) {
        EXPECT(turn < 1000000);
        tick(&table, turn % SESSIONS, 0);
        checked(framelock_wait_for_frame(table.sessions[turn % SESSIONS], 1000));
        EXPECT_OK(framelock_get_stats(table.sessions[1], &stats, sizeof stats));
    }
    return table;
}

static void call_from_threads(uint32_t round) {
    const Table table = running_match(round);
    Caller callers[THREADS];
    for (uint32_t at = 0; at < THREADS; at++) {
        callers[at].table = &table;
        callers[at].seed = round * THREADS + at;
        EXPECT(pthread_create(&callers[at].thread, NULL, call_at_random, &callers[at]) == 0);
    }
    for (uint32_t at = 0; at < THREADS; at++) EXPECT(pthread_join(callers[at].thread, NULL) == 0);
    for (uint32_t at = 0; at < SESSIONS; at++) {
        look_at(table.sessions[at]);
        framelock_session_destroy(table.sessions[at]);
    }
    remove(RECORDING_PATH);
}

int main(int count, char **arguments) {
    EXPECT(count == 3);
    for (uint64_t seed = 0; seed < strtoul(arguments[1], NULL, 10); seed++) {
        uint8_t bytes[1200];
        Script script = random_script(bytes, sizeof bytes, seed);
        run_script(&script);
        script = random_script(bytes, sizeof bytes, seed);
        if (seed % 4 == 0) run_meeting_script(&script);
    }
    for (uint32_t round = 0; round < strtoul(arguments[2], NULL, 10); round++) call_from_threads(round);
    return 0;
}
