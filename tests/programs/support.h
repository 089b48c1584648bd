/* What the test programs share: the clock, and meeting a test or another rank through files. */
#ifndef GT_TESTS_SUPPORT_H
#define GT_TESTS_SUPPORT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, text);
        exit(EXIT_FAILURE);
    }
}

/* So that a test which fails half-way leaves nothing running for long. */
__attribute__((constructor)) static void limit_life(void)
{
    alarm(150);
}

static inline long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Leaves the file STAGE.RANK, which holds our pid. */
static inline void reach(const char *stage, int rank)
{
    char draft[64], name[64];
    snprintf(draft, sizeof draft, ".%s.%d", stage, rank);
    snprintf(name, sizeof name, "%s.%d", stage, rank);
    FILE *file = fopen(draft, "w");
    CHECK(file != NULL);
    fprintf(file, "%d", getpid());
    fclose(file);
    CHECK(rename(draft, name) == 0);
}

static inline void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static inline bool is_word(const char *word, const char *expected)
{
    return word && strcmp(word, expected) == 0;
}

#endif
