#include "analysis/gtexport/export.h"

#include <unistd.h>

gt_outfile gt_open_binary(const gt_export *export)
{
    gt_outfile file = gt_outfile_open(export->path);
    if (isatty(fileno(file.stream)))
        gt_usage_error("this format is binary and the output is a terminal; name a file with -o");
    return file;
}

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
