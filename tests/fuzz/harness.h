/* What every fuzzer shares. Where the code under test would end the process, by exit or gt_die, the
 * run ends instead, and what it had allocated is lost. Only the thread that runs fuzz_one may. */
#ifndef GT_TESTS_FUZZ_HARNESS_H
#define GT_TESTS_FUZZ_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each fuzzer defines this. A NUL follows the bytes, which it may change. */
void fuzz_one(char *data, size_t size);

/* False if `step` would have ended the process; for a fuzzer that must then clean up. */
bool fuzz_try(void (*step)(void *context), void *context);

/* The path of a file that holds these bytes until the next call. */
const char *fuzz_file(const void *data, size_t size);

#endif
