#include "wrap/writer/samples/sample.h"

#include "wrap/writer/thread_rows.h"

#include <string.h>

void gt_sample_add(gt_process *process, int32_t tid, int64_t period_ns, gt_thread_state *state)
{
    gt_recording *recording = process->recording;
    process->sampled_ns += gt_min(period_ns, 2 * GT_SECOND);
    if (recording->sink && gt_capture_touches(&recording->capture, state->time_ns, state->time_ns))
        gt_sink_add(recording->sink, GT_SAMPLES,
                    &(gt_sample_row){state->time_ns, period_ns, gt_thread_row_of(process, tid),
                                     gt_unwind(&process->code, state)});
}

/* False if no timer's handler has left this. The stack may hold anything. */
static bool take_snapshot(gt_process *process, const gt_snapshot *shared)
{
    static gt_snapshot snapshot;
    const gt_run *run = process->recording->run;
    gt_copy_shared(&snapshot, shared, offsetof(gt_snapshot, stack));
    if (snapshot.size > GT_STACK_COPY || snapshot.tid <= 0 || snapshot.period_ns <= 0 ||
        snapshot.period_ns > run->plan.sample_period_ns + GT_SECOND)
        return false;
    gt_thread_state state = {.time_ns = snapshot.time_ns, .size = snapshot.size};
    memcpy(state.registers, snapshot.registers, sizeof snapshot.registers);
    state.stack = run->plan.has_backtraces ? (const char *)shared->stack : NULL;
    if (snapshot.time_ns < run->start_ns || snapshot.time_ns > gt_now(CLOCK_MONOTONIC_RAW))
        process->recording->sampling.lost++;
    else
        gt_sample_add(process, snapshot.tid, snapshot.period_ns, &state);
    return true;
}

void gt_snapshots_take(gt_process *process)
{
    gt_segment *segment = process->segment;
    for (size_t i = 0; i < GT_SNAPSHOT_COUNT; i++) {
        uint8_t state = segment->snapshot_states[i];
        if (state < GT_SNAPSHOT_FULL)
            continue;
        if (state > GT_SNAPSHOT_FULL || !take_snapshot(process, &segment->snapshots[i])) {
            gt_process_damaged(process, "a sample");
            return;
        }
        segment->snapshot_states[i] = GT_SNAPSHOT_FREE;
    }
    uint32_t unloads = segment->unloads;
    if (process->unloads != unloads)
        gt_mappings_drop_unloaded(&process->code.mappings);
    process->unloads = unloads;
    uint64_t lost = segment->snapshots_lost ? atomic_exchange(&segment->snapshots_lost, 0) : 0;
    if (lost > GT_MOST_COUNTED)
        gt_process_damaged(process, "the count of lost samples");
    else
        process->recording->sampling.lost += lost;
}
