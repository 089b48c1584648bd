/* The MPI functions that the program sees. They know no MPI types and link to no MPI. */
#include "pmpi/bind.h"
#include "wrap/collect/collect.h"

/* Every argument of an MPI call is an integer or a pointer, which the ABIs of x86-64 and AArch64
 * pass in one word each. So a stub only needs to know how many there are. */
#define WORDS_0() void
#define WORDS_1(a) intptr_t a
#define WORDS_2(a, ...) intptr_t a, WORDS_1(__VA_ARGS__)
#define WORDS_3(a, ...) intptr_t a, WORDS_2(__VA_ARGS__)
#define WORDS_4(a, ...) intptr_t a, WORDS_3(__VA_ARGS__)
#define WORDS_5(a, ...) intptr_t a, WORDS_4(__VA_ARGS__)
#define WORDS_6(a, ...) intptr_t a, WORDS_5(__VA_ARGS__)
#define WORDS_7(a, ...) intptr_t a, WORDS_6(__VA_ARGS__)
#define WORDS_8(a, ...) intptr_t a, WORDS_7(__VA_ARGS__)
#define WORDS_9(a, ...) intptr_t a, WORDS_8(__VA_ARGS__)
#define WORDS_10(a, ...) intptr_t a, WORDS_9(__VA_ARGS__)
#define WORDS_11(a, ...) intptr_t a, WORDS_10(__VA_ARGS__)
#define WORDS_12(a, ...) intptr_t a, WORDS_11(__VA_ARGS__)
#define PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) WORDS_##n
#define WORDS(...)                                                                                 \
    PICK(_ __VA_OPT__(, ) __VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define GT_BY_HAND(name, arguments)                                                                \
    GT_EXPORT int MPI_##name(WORDS arguments)                                                      \
    {                                                                                              \
        gt_function target = atomic_load_explicit(&gt_bound[GT_ID_##name], memory_order_acquire);  \
        if (GT_UNLIKELY(!target))                                                                  \
            target = gt_resolve(GT_ID_##name, __builtin_return_address(0));                        \
        return ((int (*)(WORDS arguments))target)arguments;                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define GT_CALL(name, kind, parameters, arguments, record) GT_BY_HAND(name, arguments)
#define GT_COLLECTIVE(name, parameters, arguments, ...) GT_BY_HAND(name, arguments)
#include "pmpi/calls.def"
