/* The passes of a merge, in order, as each worker goes through them. See docs/merging.md. */
#include "merge/passes.h"

#include "merge/absent.h"
#include "merge/assign.h"
#include "merge/rank.h"
#include "merge/runs.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

static uint64_t own_bytes(const gt_job *job)
{
    uint64_t bytes = 0;
    for (size_t i = job->first_own; i < job->end_own; i++)
        bytes += (uint64_t)job->inputs.items[i].bytes;
    return bytes;
}

/* Clocks are numbered in order of their first ranks. */
static void read_traces(gt_job *job, gt_traffic *traffic, gt_nccl *nccl)
{
    for (size_t i = 0, clocks_seen = 0; i < job->end_own; i++) {
        const gt_input *input = &job->inputs.items[i];
        bool is_first = input->clock == clocks_seen;
        clocks_seen += is_first;
        if (i < job->first_own)
            continue;
        gt_source *source = gt_input_open(input);
        gt_extract(job, i, source, traffic);
        gt_nccl_extract(nccl, job, i, source);
        if (is_first) {
            size_t count = 0;
            gt_clock_row *readings = gt_source_load(source, GT_TRACE_CLOCK, &count);
            gt_clock_set_realtime(&job->clocks.items[input->clock], readings, count);
            free(readings);
        }
        gt_source_close(source);
    }
}

static void read_traffic(gt_job *job, gt_traffic *traffic, gt_nccl *nccl)
{
    gt_team *team = job->team;
    gt_team_begin_step(team, "reading traces", own_bytes(job));
    traffic->sends = gt_sorter_create(sizeof(gt_end), GT_END_KEY, GT_SORTER_MEMORY);
    traffic->visits = gt_visits_create();
    traffic->post.receives =
        gt_post_by_word(team, sizeof(gt_end), GT_END_KEY, offsetof(gt_end, ranks) / sizeof(int64_t),
                        job->first_senders);
    traffic->post.entries = gt_post_evenly(team, sizeof(gt_entry), GT_ENTRY_KEY, GT_MEETING_KEY);
    traffic->post.arrivals = gt_post_to_inputs(job, sizeof(gt_arrival), GT_ARRIVAL_KEY);
    traffic->hang = gt_hang_create(job);
    read_traces(job, traffic, nccl);

    gt_team_begin_step(team, "sorting messages", 0);
    gt_job_pool_findings(job);
    traffic->receives = gt_post_deliver(traffic->post.receives);
    traffic->entries = gt_post_deliver(traffic->post.entries);
    gt_nccl_gather(nccl, job);
}

static void begin_matching(const gt_job *job, const gt_traffic *traffic, const char *what)
{
    gt_team_begin_step(job->team, what,
                       gt_sorter_count(traffic->sends) + gt_sorter_count(traffic->receives) +
                           gt_sorter_count(traffic->entries));
}

static bool fit_clocks(gt_job *job, gt_traffic *traffic, gt_nccl *nccl, int64_t gpu_slack_ns)
{
    begin_matching(job, traffic, "bounding clocks");
    traffic->precedences = gt_sorter_create(sizeof(gt_precedence), 0, GT_SORTER_MEMORY / 2);
    gt_messages_bound_clocks(job, traffic);
    gt_collectives_bound_clocks(job, traffic);
    gt_nccl_bound_clocks(nccl, job, gpu_slack_ns, traffic->precedences);
    gt_team_begin_step(job->team, "fitting clocks", 0);
    bool is_steady = gt_clocks_solve(&job->clocks, traffic->precedences, job->team);
    gt_sorter_free(traffic->precedences);
    return is_steady;
}

/* False if the traffic contradicts itself by more than GPU times can be blamed for. */
static bool solve_clocks(gt_job *job, gt_traffic *traffic, gt_nccl *nccl)
{
    bool is_steady = job->clocks.count < 2 || fit_clocks(job, traffic, nccl, 0) ||
                     (nccl->parts && fit_clocks(job, traffic, nccl, GT_GPU_CLOCK_SLACK_NS));
    job->start_ns = GT_NEVER;
    for (size_t c = 0; c < job->clocks.count; c++) {
        const gt_clock *clock = &job->clocks.items[c];
        job->start_ns = gt_min(job->start_ns, gt_clocks_apply(&job->clocks, c, clock->first_ns));
    }
    return is_steady;
}

/* Returns the arrivals of the worker's own inputs. */
static gt_sorter *find_waits(gt_job *job, gt_traffic *traffic)
{
    gt_hang_write(traffic);
    begin_matching(job, traffic, "finding waits");
    traffic->post.queries = gt_post_to_inputs(job, sizeof(gt_progress_query), GT_QUERY_KEY);
    gt_collectives_find_waits(job, traffic);
    gt_sorter_free(traffic->entries);
    gt_messages_find_waits(job, traffic);
    gt_sorter_free(traffic->sends);
    gt_sorter_free(traffic->receives);
    gt_messages_write(job, traffic);
    gt_share_write(traffic->share, GT_TIMELINE_COLLECTIVES);
    gt_visits_find_waits(job, traffic);
    gt_job_pool_partners(job);
    return gt_post_deliver(traffic->post.arrivals);
}

static bool write_timeline(gt_job *job, gt_share *share)
{
    gt_traffic traffic = {.share = share};
    gt_nccl nccl = {0};
    read_traffic(job, &traffic, &nccl);
    bool is_steady = solve_clocks(job, &traffic, &nccl);
    gt_sorter *arrivals = find_waits(job, &traffic);
    gt_nccl_find_blocked(&nccl, job, share);
    gt_nccl_find_waits(&nccl, job, share);

    gt_team_begin_step(job->team, "merging ranks", own_bytes(job));
    gt_devices devices = {.busy = gt_busy_create(), .counters = gt_job_meters_create()};
    gt_sorter_rewind(arrivals);
    for (size_t i = job->first_own; i < job->end_own; i++)
        gt_rank_write(job, i, arrivals, &nccl, &devices, share);
    gt_sorter_free(arrivals);
    gt_nccl_free(&nccl);
    gt_job_meters_write(devices.counters, job->team, share);
    gt_numbering numbering = gt_devices_write(&devices, job->team, share);
    gt_share_finish(share, numbering.numbers);
    gt_numbering_free(&numbering);
    return is_steady;
}

static _Noreturn void fail_to_write(const char *name)
{
    gt_die("cannot write %s: %s", name, strerror(errno));
}

void gt_merge_task(gt_team *team, gt_parcel *order, gt_parcel *answer)
{
    gt_parcel settings = {0};
    gt_sink *sink = NULL;
    char *name = NULL;
    if (gt_is_chief(team)) {
        const char *draft = gt_parcel_take_text(order);
        name = gt_strdup(gt_parcel_take_text(order));
        bool is_compressed = gt_parcel_take_number(order);
        gt_parcel_put_number(&settings, is_compressed);
        gt_worker_guard(draft);
        sink = gt_sink_create_timeline(draft, is_compressed);
        if (!sink)
            fail_to_write(name);
    }
    gt_team_broadcast(team, &settings);
    gt_job job = {0};
    gt_job_assign(&job, team, order);
    bool is_steady =
        write_timeline(&job, gt_share_create(team, sink, gt_parcel_take_number(&settings)));
    if (sink) {
        gt_sink_set_number(sink, "dependencies", 1);
        gt_run_describe(&job, sink);
        gt_absent_describe(&job, sink);
        if (!gt_sink_close(sink))
            fail_to_write(name);
    }
    gt_parcel_put_number(answer, is_steady);
    gt_parcel_clear(&settings);
    gt_job_free(&job);
    free(name);
}
