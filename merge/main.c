/* gtmerge: puts a job's traces on one clock, in one timeline. */
#include "merge/command.h"

int main(int argc, char **argv)
{
    return gt_merge_command(
        "gtmerge",
        "Merges the traces of one job into a timeline: one clock, messages matched, waits found.\n"
        "It uses all cores, or $GTWRAP_THREADS. Large jobs need room in $TMPDIR.",
        "gtmerge run -o job.h5\n"
        "gtmerge run --job 8812.1 -o step1.h5\n"
        "gtmerge --seal run\n",
        argc, argv);
}
