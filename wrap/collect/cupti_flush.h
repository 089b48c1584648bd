/* When CUPTI is made to give up its records: at intervals, and for the last time at exit, after
 * the capture, or when the program's own client takes over. */
#ifndef GT_COLLECT_CUPTI_FLUSH_H
#define GT_COLLECT_CUPTI_FLUSH_H

/* Once CUPTI records. The caller has blocked all signals, as this starts a thread. */
void gt_flush_start(void);

#endif
