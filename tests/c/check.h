/* Assertions for the C and C++ tests, which stay on in every build. */
#ifndef FRAMELOCK_TESTS_CHECK_H
#define FRAMELOCK_TESTS_CHECK_H

#include <framelock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_at(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what, framelock_last_error());
    exit(1);
}

#define EXPECT(condition) expect_at((condition), #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == FRAMELOCK_OK)
#define EXPECT_ERROR(call, code, words) \
    EXPECT((call) == (code) && strstr(framelock_last_error(), (words)) != NULL)

#endif
