/* The file that a command writes. It gets its name only once it is whole, and replaces an earlier
 * one then. A link is followed and stays; stdout ("-"), a pipe or a device is written as it is.
 * Any failure ends the command with one line, and leaves nothing behind. One at a time. */
#ifndef GT_UTIL_OUTFILE_H
#define GT_UTIL_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *path;
    FILE *stream;
    int fd;        /* behind the stream */
    char *target;  /* the file that `path` leads to; NULL for a stream */
    char *draft;   /* where the bytes go until it is whole; NULL for a stream */
    char *scratch; /* see gt_outfile_stage */
} gt_outfile;

/* Whether `path` is "-", a pipe, a device, or an open descriptor such as /dev/stdout. */
bool gt_is_stream(const char *path);

/* Ends the command unless `path` could be written. Makes the folders that lead to it. */
void gt_outfile_prepare(const char *path);

/* `path` must last. */
gt_outfile gt_outfile_open(const char *path);

/* The same for what would garble a terminal, which is refused. */
gt_outfile gt_outfile_open_binary(const char *path);

/* For a library that seeks, and opens the file itself: the name to give it. That is the draft, or
 * for a stream the scratch file in $TMPDIR, which is copied at the finish. */
const char *gt_outfile_stage(gt_outfile *file);

/* Ends the command if a write has failed, so that a full disk is noticed early. */
void gt_outfile_check(const gt_outfile *file);

void gt_outfile_finish(gt_outfile *file);

/* Instead, after a failure of the caller's own. */
void gt_outfile_abandon(gt_outfile *file);

#endif
