/* What a process may do around the library on Linux: fork, and load and unload it.
 *
 *   process SHARED_LIBRARY RECORDING
 */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than a process has thread-local keys. */
enum { LOADS = 1100 };

static FramelockConfig on_loopback(void) {
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.input_size = 1;
    config.bind_address = "127.0.0.1:0";
    return config;
}

static void play(FramelockSession *sessions[2], uint32_t frames) {
    for (uint32_t stepped = 0; stepped < frames;) {
        for (uint32_t seat = 0; seat < 2; seat++) {
            EXPECT(framelock_push_local_input(sessions[seat], seat, "x", 1) >= 0);
            const FramelockResult step = framelock_step_frame(sessions[seat], NULL);
            EXPECT(step >= 0 && step != FRAMELOCK_ENDED);
            stepped += seat == 1 && step == FRAMELOCK_OK;
        }
    }
}

static void a_child_that_destroys_a_session_leaves_the_match_alone(const char *recording) {
    const FramelockConfig config = on_loopback();
    FramelockSession *sessions[2];
    char host[32];
    for (uint32_t seat = 0; seat < 2; seat++) {
        EXPECT_OK(framelock_session_create(&config, &sessions[seat]));
        EXPECT_OK(framelock_add_local_player(sessions[seat], seat));
        EXPECT_OK(framelock_add_remote_player(sessions[seat], 1 - seat, seat == 0 ? NULL : host));
        EXPECT_OK(framelock_connect(sessions[seat]));
        snprintf(host, sizeof host, "127.0.0.1:%u", (unsigned)framelock_local_port(sessions[0]));
    }
    EXPECT_OK(framelock_record_to_file(sessions[0], recording, NULL, 0));
    play(sessions, 10);
    const pid_t child = fork();
    if (child == 0) {
        framelock_session_destroy(sessions[0]);
        _exit(framelock_last_error()[0] != '\0');
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    play(sessions, 100);
    framelock_session_destroy(sessions[0]);
    framelock_session_destroy(sessions[1]);
}

static void *use(void *library) {
    const FramelockConfig config = on_loopback();
    FramelockResult (*create)(const FramelockConfig *, FramelockSession **);
    void (*destroy)(FramelockSession *);
    FramelockSession *session;
    *(void **)&create = dlsym(library, "framelock_session_create");
    *(void **)&destroy = dlsym(library, "framelock_session_destroy");
    EXPECT_OK(create(&config, &session));
    destroy(session);
    return NULL;
}

static void the_library_can_be_loaded_again_and_again(const char *path) {
    for (int load = 0; load < LOADS; load++) {
        void *library = dlopen(path, RTLD_NOW);
        pthread_t thread;
        EXPECT(library != NULL);
        EXPECT(pthread_create(&thread, NULL, use, library) == 0);
        EXPECT(pthread_join(thread, NULL) == 0 && dlclose(library) == 0);
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    /* A match that hangs fails. */
    alarm(120);
    a_child_that_destroys_a_session_leaves_the_match_alone(argv[2]);
    the_library_can_be_loaded_again_and_again(argv[1]);
    return 0;
}
