#include "tests/programs/synth/truth.h"

#include "util/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static void print_totals(FILE *out, gt_synth_totals totals)
{
    fprintf(out, "\"mpi_wait_ns\": %" PRId64 ", \"gpu_busy_ns\": %" PRId64, totals.mpi_wait_ns,
            totals.gpu_busy_ns);
}

static void print_truth(FILE *out, const gt_synth_job *job, const gt_synth_totals *totals)
{
    fprintf(out,
            "{\"synthetic\": true, \"seed\": %" PRIu64 ", \"events\": %" PRId64
            ", \"steps\": %" PRId64 ", \"grid\": [%d, %d, %d],\n",
            job->seed, gt_synth_events(job), job->steps, job->grid[0], job->grid[1], job->grid[2]);
    fprintf(out, " \"straggler\": {\"rank\": %d, \"range\": \"%s\", \"delay_ns\": %" PRId64 "},\n",
            job->straggler, GT_SYNTH_SLOW_RANGE, job->delay_ns);
    gt_synth_totals sum = {0};
    fputs(" \"ranks\": [", out);
    for (int rank = 0; rank < job->ranks; rank++) {
        gt_synth_clock clock = gt_synth_clock_of(job, rank / job->per_host);
        fprintf(out, "%s\n  {\"rank\": %d, \"offset_ns\": %" PRId64 ", \"drift_ppm\": %.3f, ",
                rank ? "," : "", rank, clock.offset_ns, (double)clock.drift_ppb / 1000);
        print_totals(out, totals[rank]);
        fputc('}', out);
        sum.mpi_wait_ns += totals[rank].mpi_wait_ns;
        sum.gpu_busy_ns += totals[rank].gpu_busy_ns;
    }
    fputs("],\n ", out);
    print_totals(out, sum);
    fputs("}\n", out);
}

bool gt_synth_write_truth(const gt_synth_job *job, const gt_synth_totals *totals,
                          const char *folder)
{
    char *path = gt_format("%s/truth.json", folder);
    FILE *out = fopen(path, "we");
    if (out)
        print_truth(out, job, totals);
    bool is_written = out && !ferror(out);
    is_written = out && fclose(out) == 0 && is_written;
    if (!is_written)
        gt_say("cannot write %s: %s", path, strerror(errno));
    free(path);
    return is_written;
}
