/* What a program's ELF file says about it. Needs libc only; false where the file cannot be read. */
#ifndef GT_UTIL_BINARY_H
#define GT_UTIL_BINARY_H

#include <stdbool.h>

/* Whether it starts without the dynamic loader, and so takes no preloaded library. */
bool gt_binary_is_static(const char *path);

/* Whether Open MPI or an MPICH is linked into it, even if its symbols were stripped. */
bool gt_binary_has_mpi(const char *path);

/* Whether it is a library that exports `symbol`, a name of under 64 characters. */
bool gt_binary_defines(const char *path, const char *symbol);

#define GT_STATIC_MPI "the program has MPI linked in statically; link it to a shared libmpi"

#endif
