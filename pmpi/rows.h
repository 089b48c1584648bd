/* Takes the rows of calls.def apart. Needs no mpi.h. */
#ifndef GT_PMPI_ROWS_H
#define GT_PMPI_ROWS_H

/* These expand their arguments first, as a row's name may be SIZED. */
#define GT_JOIN(a, b) GT_JOIN_NOW(a, b)
#define GT_JOIN_NOW(a, b) a##b
#define GT_QUOTE(name) GT_QUOTE_NOW(name)
#define GT_QUOTE_NOW(name) #name

#define GT_FOURTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) n
#define GT_ARITY(...) GT_FOURTEENTH(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): a pair brings its own, and a type must have none */
#define GT_EACH_1(f, first) f first
#define GT_EACH_2(f, first, ...) f first, GT_EACH_1(f, __VA_ARGS__)
#define GT_EACH_3(f, first, ...) f first, GT_EACH_2(f, __VA_ARGS__)
#define GT_EACH_4(f, first, ...) f first, GT_EACH_3(f, __VA_ARGS__)
#define GT_EACH_5(f, first, ...) f first, GT_EACH_4(f, __VA_ARGS__)
#define GT_EACH_6(f, first, ...) f first, GT_EACH_5(f, __VA_ARGS__)
#define GT_EACH_7(f, first, ...) f first, GT_EACH_6(f, __VA_ARGS__)
#define GT_EACH_8(f, first, ...) f first, GT_EACH_7(f, __VA_ARGS__)
#define GT_EACH_9(f, first, ...) f first, GT_EACH_8(f, __VA_ARGS__)
#define GT_EACH_10(f, first, ...) f first, GT_EACH_9(f, __VA_ARGS__)
#define GT_EACH_11(f, first, ...) f first, GT_EACH_10(f, __VA_ARGS__)
#define GT_EACH_12(f, first, ...) f first, GT_EACH_11(f, __VA_ARGS__)
#define GT_EACH_13(f, first, ...) f first, GT_EACH_12(f, __VA_ARGS__)
#define GT_DECLARED(type, name) type name
#define GT_PASSED(type, name) name
/* NOLINTEND(bugprone-macro-parentheses) */

/* From a row's pairs, as in `int f(GT_PARAMETERS pairs) { return g(GT_ARGUMENTS pairs); }`. */
#define GT_PARAMETERS(...) GT_JOIN(GT_EACH_, GT_ARITY(__VA_ARGS__))(GT_DECLARED, __VA_ARGS__)
#define GT_ARGUMENTS(...) GT_JOIN(GT_EACH_, GT_ARITY(__VA_ARGS__))(GT_PASSED, __VA_ARGS__)

#endif
