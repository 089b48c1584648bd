/* The files of an OTF2 archive: NAME.otf2, NAME.def and the folder NAME. They are made in a hidden
 * folder, and get their names once all are whole. Any error in the library ends the command. */
#ifndef GT_GTEXPORT_OTF2_ARCHIVE_H
#define GT_GTEXPORT_OTF2_ARCHIVE_H

#include <otf2/otf2.h>

typedef struct {
    OTF2_Archive *handle; /* with its event files open */
    char *stem;           /* the path without .otf2 */
    char *draft;
} gt_archive;

/* One at a time; `path` must last. Replaces an earlier archive, and nothing else. */
gt_archive gt_archive_open(const char *path);
void gt_archive_finish(gt_archive *archive);

/* For what the library returns. */
void gt_otf2_check(OTF2_ErrorCode status);

#endif
