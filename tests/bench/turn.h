/* Lets many programs start and end together, and yet be timed one at a time: each says when it is
 * ready, waits for a line, prints its figure, and waits for the end of its input. */
#ifndef GT_TESTS_TURN_H
#define GT_TESTS_TURN_H

#include "tests/programs/support.h"

static inline void await_turn(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static inline void end_turn(double figure)
{
    printf("figure %f\n", figure);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

/* Warms up with a tenth as many more, and gives the nanoseconds that one repetition takes. */
static inline double time_each(void (*repeat)(long count), long count)
{
    repeat(count / 10);
    long long start = now_ns();
    repeat(count);
    return (double)(now_ns() - start) / (double)count;
}

static inline long parse_count(const char *word)
{
    long count = word ? strtol(word, NULL, 10) : 0;
    CHECK(count > 0);
    return count;
}

#endif
