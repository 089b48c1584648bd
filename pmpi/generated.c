/* The wrappers that follow from calls.def alone. */
#include "pmpi/comm.h"
#include "pmpi/message.h"
#include "pmpi/request.h"

static int64_t gt_bytes_v(int members, const int *counts, MPI_Datatype type)
{
    int64_t count = 0;
    for (int i = 0; i < members; i++)
        count += counts[i];
    return gt_bytes(count, type);
}

static int64_t gt_bytes_w(int members, const int *counts, const MPI_Datatype *types)
{
    int64_t bytes = 0;
    for (int i = 0; i < members; i++)
        bytes += gt_bytes(counts[i], types[i]);
    return bytes;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own */
#define GT_CALL(name, kind, parameters, arguments, record)                                         \
    int gt_wrap_##name parameters                                                                  \
    {                                                                                              \
        GT_UNWOUND gt_call state;                                                                  \
        gt_call *call = &state;                                                                    \
        bool is_recorded = gt_call_begin(call, GT_ID_##name);                                      \
        int result = GT_NEXT(name) arguments;                                                      \
        if (is_recorded)                                                                           \
            gt_call_end(call, kind, 1);                                                            \
        if (is_recorded && result == MPI_SUCCESS) {                                                \
            record;                                                                                \
        }                                                                                          \
        return result;                                                                             \
    }

#define GT_COLLECTIVE(name, parameters, arguments, op, root, bytes)                                \
    GT_CALL(name, GT_MPI_OTHER, parameters, arguments, {                                           \
        gt_comm *on = gt_comm_find(comm);                                                          \
        __attribute__((unused)) int me = on->rank;                                                 \
        int members = on->peer_count;                                                              \
        gt_comm_collective(call, on, op, root, on->is_inter || !members ? -1 : (bytes));           \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

#define GT_BY_HAND(name, arguments)
#include "pmpi/calls.def"
