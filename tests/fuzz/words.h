/* A fuzzer's input as a command line. */
#ifndef GT_TESTS_FUZZ_WORDS_H
#define GT_TESTS_FUZZ_WORDS_H

#include <string.h>

enum { FUZZ_MOST_WORDS = 64 };

/* Adds the words of `line`, which each space ends, to the `count` in `words`, and then NULL.
 * Returns the new count. */
static inline int fuzz_split(char *line, char *words[FUZZ_MOST_WORDS + 1], int count)
{
    while (line && count < FUZZ_MOST_WORDS)
        words[count++] = strsep(&line, " ");
    words[count] = NULL;
    return count;
}

#endif
