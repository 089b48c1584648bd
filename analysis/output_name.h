/* The names that a report or an export may be written to. */
#ifndef GT_ANALYSIS_OUTPUT_NAME_H
#define GT_ANALYSIS_OUTPUT_NAME_H

#include <stdbool.h>

/* Ends the command if `path` leads to an HDF5 file, which may be the only copy of a run. Every
 * input is one, or is what damage has left of one. */
void gt_refuse_hdf5_as_output(const char *path);

/* What a default name begins with: the input's without `.h5`. For a folder, that puts the file
 * beside it. The caller frees it. */
char *gt_output_base(const char *input);

/* That with an ending. Nobody asked for a file of this name, which may well be the user's own, so
 * unless `replaces` it ends the command if there is one. */
char *gt_default_output(const char *input, const char *ending, bool replaces);

#endif
