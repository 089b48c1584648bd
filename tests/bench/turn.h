/* Lets several programs start and end together, and yet be timed one at a time: each says when it
 * is ready, and then takes a turn for every line of its input. `echo | PROGRAM` takes one. */
#ifndef GT_TESTS_TURN_H
#define GT_TESTS_TURN_H

#include "tests/programs/support.h"

/* Warms up with a tenth as many more, and gives the nanoseconds that one repetition takes. */
static inline double time_each(void (*repeat)(long count), long count)
{
    repeat(count / 10);
    long long start = now_ns();
    repeat(count);
    return (double)(now_ns() - start) / (double)count;
}

static inline void take_turns(void (*repeat)(long count), long count)
{
    alarm(0); /* the end of the input limits its life */
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    while (getchar() != EOF)
        printf("figure %f\n", time_each(repeat, count));
}

static inline long parse_count(const char *word)
{
    long count = word ? strtol(word, NULL, 10) : 0;
    CHECK(count > 0);
    return count;
}

#endif
