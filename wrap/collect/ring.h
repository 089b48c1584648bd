/* What ring.c offers the rest of libgtwrap.so beyond collect.h. */
#ifndef GT_COLLECT_RING_H
#define GT_COLLECT_RING_H

/* How long the program waits for the writer, and in what steps. */
#define GT_PATIENCE GT_SECOND
#define GT_NAP (100 * GT_US)

/* In the child of a fork: the rings are the parent's. */
void gt_rings_forget(void);

#endif
