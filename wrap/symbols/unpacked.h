/* A file with compressed debugging information, as if that were plain, in little memory.
 *
 * libdw would unpack every section whole, on every rank, to read a few units. Here the sections get
 * address space alone. A handler of SIGSEGV unpacks the piece that is touched, and drops the
 * oldest. One thread only. */
#ifndef GT_SYMBOLS_UNPACKED_H
#define GT_SYMBOLS_UNPACKED_H

#include <libelf.h>

/* Takes over `fd`, which may be -1. NULL if the file has too little that zlib compressed to be
 * worth it. The result lasts for good. */
Elf *gt_unpacked_open(int fd);

#endif
