/* The writer's end of GT_FD_CONTROL; see wrap/protocol.h. The writer's main thread only. */
#ifndef GT_WRITER_CONTROL_H
#define GT_WRITER_CONTROL_H

#include <stdbool.h>

/* What the supervisor has said so far. */
typedef struct {
    int sigterms;
    bool is_over;   /* the program has ended, or the supervisor has died */
    char ended[32]; /* as the trace has it; empty if that is not known */
} gt_control;

/* Takes what has come meanwhile, without waiting. */
const gt_control *gt_control_listen(void);

/* Tells the supervisor that finishing is getting on. */
void gt_control_show_progress(void);

#endif
