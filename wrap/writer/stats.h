/* --stats: the reports on a finished trace. */
#ifndef GT_WRITER_STATS_H
#define GT_WRITER_STATS_H

/* Runs the gtstats that was installed with us, and calls `progress` while it takes its time. */
void gt_print_stats(const char *path, void (*progress)(void));

#endif
