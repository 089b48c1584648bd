/* The file that a command writes. It gets its name only once it is whole, and replaces an earlier
 * one then. Any failure ends the command with one line, and leaves nothing behind. One at a time.
 */
#ifndef GT_ANALYSIS_OUTFILE_H
#define GT_ANALYSIS_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *path;
    char *draft; /* where the bytes go until then; NULL for stdout ("-"), a pipe or a device */
    FILE *stream;
    char *target; /* what the draft replaces: `path`, or the file that it is a link to */
} gt_outfile;

/* `path` must last. Refuses to replace an HDF5 file, which may be the only copy of a run. */
gt_outfile gt_outfile_open(const char *path);

/* Ends the command if a write has failed, so that a full disk is noticed early. */
void gt_outfile_check(const gt_outfile *file);

void gt_outfile_finish(gt_outfile *file);

/* What a default name begins with: the input's without `.h5`. For a folder, that puts the file
 * beside it. The caller frees it. */
char *gt_output_base(const char *input);

/* That with an ending. Nobody asked for a file of this name, which may well be the user's own, so
 * unless `replaces` it ends the command if there is one. */
char *gt_default_output(const char *input, const char *ending, bool replaces);

#endif
