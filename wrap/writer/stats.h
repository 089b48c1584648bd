/* --stats: the reports on a finished trace. */
#ifndef GT_WRITER_STATS_H
#define GT_WRITER_STATS_H

/* Runs the gtstats that was installed with us, until it ends or gtwrap is sent a SIGTERM. */
void gt_print_stats(const char *path);

#endif
