#include "analysis/parts.h"

#include "util/streams.h"

#include <string.h>
#include <unistd.h>

/* Told apart by shape as well as colour. */
static const struct {
    const char *plain, *block, *colour;
    const char *with_gpu, *without_gpu;
} parts[GT_PARTS] = {
    {"#", "\u2588", "\033[34m", "GPU busy", "outside MPI"},
    {"+", "\u2593", "\033[31m", "NCCL wait", ""},
    {"=", "\u2592", "\033[33m", "idle in MPI wait", "MPI wait"},
    {".", "\u00b7", "\033[2m", "other idle", "MPI transfer"},
    {"?", "?", "\033[35m", "unknown", "unmatched or lost"},
};

gt_split gt_split_mpi(const gt_mpi_time *mpi, int64_t window_ns)
{
    return (gt_split){{[GT_PART_BUSY] = window_ns - mpi->total_ns - mpi->unrecorded_ns,
                       [GT_PART_MPI_WAIT] = mpi->wait_ns,
                       [GT_PART_REST] = mpi->total_ns - mpi->wait_ns - mpi->unmatched_ns,
                       [GT_PART_UNKNOWN] = mpi->unmatched_ns + mpi->unrecorded_ns}};
}

gt_split gt_split_line(const gt_line *line, bool on_gpu)
{
    const gt_gpu_time *gpu = &line->gpu_time;
    if (!on_gpu && line->rank->mpi_state != GT_MPI_NOT_RECORDED)
        return gt_split_mpi(&line->mpi_time, line->window_ns);
    return (gt_split){{[GT_PART_BUSY] = gpu->busy_ns - gpu->comm_wait_ns,
                       [GT_PART_COMM_WAIT] = gpu->comm_wait_ns,
                       [GT_PART_MPI_WAIT] = gpu->idle_in_wait_ns,
                       [GT_PART_REST] = gpu->idle_ns - gpu->idle_in_wait_ns,
                       [GT_PART_UNKNOWN] = gpu->unknown_ns}};
}

const char *gt_part_name(gt_part part, bool on_gpu)
{
    return on_gpu ? parts[part].with_gpu : parts[part].without_gpu;
}

static bool wants_colour(void)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void gt_print_part(gt_part part, int64_t cells)
{
    bool in_colour = cells && wants_colour();
    const char *cell = gt_locale_is_utf8() ? parts[part].block : parts[part].plain;
    fputs(in_colour ? parts[part].colour : "", stdout);
    for (int64_t i = 0; i < cells; i++)
        fputs(cell, stdout);
    fputs(in_colour ? "\033[0m" : "", stdout);
}

void gt_print_key(gt_part part, bool on_gpu)
{
    fputs("  ", stdout);
    gt_print_part(part, 1);
    printf(" %s", gt_part_name(part, on_gpu));
}
