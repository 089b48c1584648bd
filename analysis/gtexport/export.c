#include "analysis/gtexport/export.h"

#ifndef GT_HAS_SQLITE
void gt_export_sqlite(const gt_export *export)
{
    gt_die("cannot write %s: this gtwrap was built without SQLite; install libsqlite3-dev or "
           "sqlite-devel and build it again",
           export->path);
}
#endif

#ifndef GT_HAS_OTF2
void gt_export_otf2(const gt_export *export)
{
    gt_die("cannot write %s: this gtwrap was built without OTF2; install version 3 or newer "
           "(libotf2-trace-dev, or name its folder with -DOTF2_ROOT=) and build it again",
           export->path);
}
#endif
