/* How gtctl steers a job: through two hidden files beside each gtwrap's trace, which the writer
 * makes and removes. Each has one author and is rewritten in place, so that a network file system
 * shows the change at the next open.
 *
 * .gtctl-ID.order is gtctl's: "start TOKEN" or "stop TOKEN". A new token asks for an answer. It is
 * the time, so that the answer to a later order can be told.
 *
 * .gtctl-ID.state is the writer's, which keeps it locked. Its lines are the last token obeyed, the
 * job, the launch, the boot id, "RANK SIZE REASONS" for each rank, and "end". SIZE is -1 unless all
 * ranks are to be expected. */
#ifndef GT_CTL_PROTOCOL_H
#define GT_CTL_PROTOCOL_H

#include "util/number.h"

#include <stdbool.h>

#define GT_CTL_PREFIX ".gtctl-"
#define GT_CTL_ORDER ".order"
#define GT_CTL_STATE ".state"
#define GT_CTL_END "end\n"

/* The longest that a writer takes to look for an order. */
#define GT_CTL_SLOWEST_POLL (5 * GT_SECOND)

typedef struct {
    bool starts;
    uint64_t token;
} gt_order;

/* These fail with the cause in errno. Writing never creates the file. */
bool gt_order_read(const char *path, gt_order *order);
bool gt_order_write(const char *path, gt_order order);

/* Changes the token alone, and so cannot undo an order that is given meanwhile. */
bool gt_order_repeat(const char *path, uint64_t token);

#endif
