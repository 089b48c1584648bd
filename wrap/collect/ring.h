/* What ring.c offers the rest of libgtwrap.so beyond collect.h. */
#ifndef GT_COLLECT_RING_H
#define GT_COLLECT_RING_H

/* In the child of a fork: the rings are the parent's. */
void gt_rings_forget(void);

#endif
