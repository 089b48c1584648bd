#include "merge/rank/arguments.h"

#include "util/memory.h"

#include <string.h>
#include <strings.h>

/* Ops do not tell MPI_Isend from MPI_Start, nor MPI_Alltoallv from MPI_Comm_split, so names do. */
enum { UNSEEN, OTHER, MESSAGE, PERSISTENT, MATCHED, PROBE, BARRIER, COLLECTIVE, REQUEST };

/* Each also stands for its forms with an I or Neighbor_ before it, or _init after it. */
static const struct {
    uint8_t family;
    const char *names;
} families[] = {
    {MESSAGE, " send bsend ssend rsend psend recv precv mrecv sendrecv sendrecv_replace "},
    {PROBE, " probe mprobe "},
    {BARRIER, " barrier "},
    {COLLECTIVE, " bcast scatter scatterv gather gatherv reduce allgather allgatherv allreduce scan"
                 " exscan alltoall alltoallv alltoallw reduce_scatter reduce_scatter_block "},
    {REQUEST, " start startall wait waitall waitany waitsome test testall testany testsome pready"
              " pready_range pready_list parrived request_get_status request_get_status_all"
              " request_get_status_any request_get_status_some "},
};

/* Threads reach the trace out of turn, so a receive's end may come before its posting. */
typedef struct {
    gt_call_row row;
    gt_mpi_op_row done;
    bool has_post, wants_row, has_row, has_done;
} receive;

struct gt_arguments {
    gt_source *source;
    gt_sorter *sorted;
    uint8_t *families; /* by the number of the name */
    gt_map receives;   /* by serial */
};

static const char *after(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

static uint8_t family_of(const char *name)
{
    if (strcmp(name, "MPI_Imrecv") == 0)
        return MATCHED; /* it has no op: the probe before it has posted the receive */
    const char *stem = after(after(after(after(name, "MPI_"), "MPIX_"), "I"), "Neighbor_");
    const char *suffix = strstr(stem, "_init");
    char *word = gt_format(" %.*s ", (int)(suffix ? (size_t)(suffix - stem) : strlen(stem)), stem);
    uint8_t family = OTHER;
    for (size_t i = 0; i < GT_COUNT(families); i++)
        if (strcasestr(families[i].names, word))
            family = families[i].family;
    free(word);
    return family == MESSAGE && suffix ? PERSISTENT : family;
}

gt_arguments *gt_arguments_create(gt_source *source, gt_sorter *sorted)
{
    gt_arguments *arguments = gt_alloc(1, sizeof *arguments);
    *arguments = (gt_arguments){source, sorted, gt_alloc(gt_source_rows(source, GT_STRINGS), 1),
                                GT_MAP_OF(receive)};
    return arguments;
}

/* A send or receive is point to point once it shows a message, which MPI_PROC_NULL never does. */
gt_call_reading gt_arguments_begin(gt_arguments *arguments, gt_call_row *row, uint32_t name)
{
    static const uint8_t roles[] = {
        [OTHER] = GT_ROLE_OTHER,           [MESSAGE] = GT_ROLE_OTHER,
        [PERSISTENT] = GT_ROLE_MESSAGE,    [MATCHED] = GT_ROLE_MESSAGE,
        [PROBE] = GT_ROLE_OTHER,           [BARRIER] = GT_ROLE_COLLECTIVE,
        [COLLECTIVE] = GT_ROLE_COLLECTIVE, [REQUEST] = GT_ROLE_REQUEST};
    uint8_t *family = &arguments->families[name];
    if (*family == UNSEEN)
        *family = family_of(gt_source_string(arguments->source, name));
    row->role = roles[*family];
    if (*family == BARRIER)
        row->send_bytes = row->recv_bytes = 0;
    return (gt_call_reading){*family, 0};
}

static void set_sent(gt_call_row *row, const gt_mpi_op_row *op, int64_t bytes)
{
    row->send_peer = op->peer;
    row->send_tag = op->tag;
    row->send_bytes = bytes < 0 ? GT_UNKNOWN : bytes;
}

static void set_received(gt_call_row *row, const gt_mpi_op_row *op, int64_t bytes)
{
    row->recv_peer = op->peer;
    row->recv_tag = op->tag;
    row->recv_bytes = bytes < 0 ? GT_UNKNOWN : bytes;
}

static void read_message(gt_call_row *row, const gt_mpi_op_row *op)
{
    if (op->op == GT_OP_SEND || op->op == GT_OP_SEND_POST)
        set_sent(row, op, op->bytes);
    else if (op->op == GT_OP_RECV || op->op == GT_OP_RECV_DONE || op->op == GT_OP_PROBE)
        set_received(row, op, op->bytes);
    else if (op->op == GT_OP_RECV_POST)
        set_received(row, op, GT_UNKNOWN);
}

static void read_persistent(gt_call_row *row, const gt_mpi_op_row *op)
{
    if (op->bytes >= 0)
        set_sent(row, op, op->bytes);
    else if ((int64_t)op->serial >= 0)
        set_received(row, op, (int64_t)op->serial);
    else
        row->role = GT_ROLE_OTHER;
}

/* An older trace has the root, but no sizes. */
static void read_collective(gt_call_row *row, const gt_mpi_op_row *op)
{
    if (gt_op_is_collective(op->op) || op->op == GT_OP_SIZES)
        row->send_peer = op->peer;
    if (op->op == GT_OP_SIZES) {
        row->send_bytes = op->bytes < 0 ? GT_UNKNOWN : op->bytes;
        row->recv_bytes = (int64_t)op->serial < 0 ? GT_UNKNOWN : (int64_t)op->serial;
    }
}

static void add_row(const gt_arguments *arguments, receive *request)
{
    if (request->has_done && request->done.op == GT_OP_RECV_DONE)
        set_received(&request->row, &request->done, request->done.bytes);
    if (request->has_row)
        gt_sorter_add(arguments->sorted, &request->row);
}

static void settle(gt_arguments *arguments, receive *request, uint64_t serial)
{
    if (!request->has_post || !request->has_done || request->wants_row)
        return;
    add_row(arguments, request);
    gt_map_remove(&arguments->receives, serial);
}

/* Those of MPI_Start are followed too, or their ends would be kept for a posting to come. What was
 * cancelled or freed may be a send. */
static void follow_receive(gt_arguments *arguments, gt_call_reading *call, const gt_mpi_op_row *op)
{
    receive *request = NULL;
    if (op->op == GT_OP_RECV_POST || op->op == GT_OP_RECV_DONE)
        request = gt_map_put(&arguments->receives, op->serial);
    else if (op->op == GT_OP_CANCELLED || op->op == GT_OP_FREED)
        request = gt_map_get(&arguments->receives, op->serial);
    if (!request)
        return;
    if (op->op != GT_OP_RECV_POST) {
        request->done = *op;
        request->has_done = true;
    } else if (!request->has_post) {
        request->has_post = true;
        request->wants_row = call->family == MESSAGE && op->serial;
        call->receive = request->wants_row ? op->serial : 0;
    }
    settle(arguments, request, op->serial);
}

void gt_arguments_add_op(gt_arguments *arguments, gt_call_reading *call, gt_call_row *row,
                         const gt_mpi_op_row *op)
{
    follow_receive(arguments, call, op);
    if (call->family == MESSAGE)
        row->role = GT_ROLE_MESSAGE;
    if (call->family == MESSAGE || call->family == PROBE)
        read_message(row, op);
    else if (call->family == PERSISTENT && op->op == GT_OP_SIZES)
        read_persistent(row, op);
    else if (call->family == COLLECTIVE)
        read_collective(row, op);
}

void gt_arguments_end(gt_arguments *arguments, const gt_call_reading *call, const gt_call_row *row)
{
    if (!call->receive) {
        gt_sorter_add(arguments->sorted, row);
        return;
    }
    receive *request = gt_map_put(&arguments->receives, call->receive);
    request->row = *row;
    request->has_row = true;
    request->wants_row = false;
    settle(arguments, request, call->receive);
}

void gt_arguments_finish(gt_arguments *arguments)
{
    size_t position = 0;
    for (receive *request; (request = gt_map_next(&arguments->receives, &position));)
        add_row(arguments, request);
    gt_map_clear(&arguments->receives);
    free(arguments->families);
    free(arguments);
}
