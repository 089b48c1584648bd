#include "tests/programs/synth/record.h"

#include "trace/sink.h"
#include "trace/source.h"
#include "trace/synthetic.h"
#include "util/memory.h"

#include <string.h>

#define FIRST_CLOCK_NS (GT_SECOND * 24 * 3600) /* rank 0's, at true time 0 */
#define FIRST_REALTIME_NS (1700000000 * GT_SECOND)
#define COMMIT_PERIOD_NS (500 * GT_MS)

enum { WORLD = 1, FIRST_PID = 1000, STREAM = 7, HALO_BYTES = 128 << 10 };

/* The MPI calls come first: the nth is called from the nth location. */
typedef enum {
    INIT,
    IRECV,
    ISEND,
    WAITALL,
    ALLREDUCE,
    FINALIZE,
    LAUNCH,
    COPY,
    SYNC,
    TO_HOST,
    TO_DEVICE,
    STENCIL,
    STENCIL_SYMBOL,
    PACK,
    PACK_SYMBOL,
    NORM,
    NORM_SYMBOL,
    STEP,
    SOLVE,
    SLOW,
    HALO,
    RESIDUAL,
    WORDS
} word;

static const char *const texts[WORDS] = {"MPI_Init",
                                         "MPI_Irecv",
                                         "MPI_Isend",
                                         "MPI_Waitall",
                                         "MPI_Allreduce",
                                         "MPI_Finalize",
                                         "cudaLaunchKernel",
                                         "cudaMemcpyAsync",
                                         "cudaStreamSynchronize",
                                         "[CUDA memcpy Device-to-Host]",
                                         "[CUDA memcpy Host-to-Device]",
                                         "stencil(double*)",
                                         "_Z7stencilPd",
                                         "pack(double*)",
                                         "_Z4packPd",
                                         "norm(double*)",
                                         "_Z4normPd",
                                         "step",
                                         "solve",
                                         GT_SYNTH_SLOW_RANGE,
                                         "halo",
                                         "residual"};

typedef struct {
    const gt_synth_job *job;
    int rank;
    gt_synth_clock clock;
    gt_sink *sink;
    uint32_t strings[WORDS];
    uint64_t serial, correlation; /* the last that were given out */
    gt_synth_totals *totals;
} recorder;

static int64_t local(const recorder *to, int64_t true_ns)
{
    return FIRST_CLOCK_NS + to->clock.offset_ns + true_ns +
           gt_scale(true_ns, to->clock.drift_ppb, GT_SECOND);
}

static gt_span local_span(const recorder *to, gt_interval time)
{
    int64_t start_ns = local(to, time.from_ns);
    return (gt_span){start_ns, local(to, time.to_ns) - start_ns};
}

static uint64_t add_mpi_call(recorder *to, word name, gt_mpi_kind kind, gt_interval time)
{
    gt_span span = local_span(to, time);
    return gt_sink_add(to->sink, GT_TRACE_MPI_CALLS,
                       &(gt_mpi_call_row){span.start_ns, span.duration_ns,
                                          .name = to->strings[name], .kind = kind,
                                          .stack = name + 1});
}

/* A message's tag is the face that it leaves by. */
static void add_halo_op(recorder *to, uint64_t call, gt_op op, uint64_t serial, int face)
{
    bool is_send = op == GT_OP_SEND_POST || op == GT_OP_SEND_DONE;
    gt_sink_add(to->sink, GT_TRACE_MPI_OPS,
                &(gt_mpi_op_row){call, serial, op == GT_OP_RECV_POST ? 0 : HALO_BYTES, WORLD,
                                 gt_synth_neighbour(to->job, to->rank, face),
                                 is_send ? face : face ^ 1, op, GT_MEMORY_HOST});
}

static void add_exchange(recorder *to, const gt_synth_step *times)
{
    int faces = to->job->faces;
    uint64_t completed = to->serial;
    for (int face = 0; face < faces; face++)
        add_halo_op(to, add_mpi_call(to, IRECV, GT_MPI_POST, times->receives[face]),
                    GT_OP_RECV_POST, ++to->serial, face);
    for (int face = 0; face < faces; face++)
        add_halo_op(to, add_mpi_call(to, ISEND, GT_MPI_POST, times->sends[face]), GT_OP_SEND_POST,
                    ++to->serial, face);
    uint64_t call = add_mpi_call(to, WAITALL, GT_MPI_COMPLETE, times->waitall);
    for (int i = 0; i < 2 * faces; i++)
        add_halo_op(to, call, i < faces ? GT_OP_RECV_DONE : GT_OP_SEND_DONE, ++completed,
                    i % faces);
}

static void add_allreduce(recorder *to, int64_t step, gt_interval time)
{
    uint64_t call = add_mpi_call(to, ALLREDUCE, GT_MPI_OTHER, time);
    gt_sink_add(to->sink, GT_TRACE_MPI_OPS,
                &(gt_mpi_op_row){call, (uint64_t)step, sizeof(double), WORLD, GT_NOBODY, GT_NOBODY,
                                 GT_OP_TO_ALL, GT_MEMORY_HOST});
    gt_sink_add(to->sink, GT_TRACE_MPI_OPS,
                &(gt_mpi_op_row){call, sizeof(double), sizeof(double), WORLD, GT_NOBODY, GT_NOBODY,
                                 GT_OP_SIZES, GT_MEMORY_UNKNOWN});
}

static void add_cuda_call(recorder *to, word name, gt_cuda_kind kind, gt_interval time)
{
    gt_span span = local_span(to, time);
    gt_sink_add(to->sink, GT_TRACE_CUDA_CALLS,
                &(gt_cuda_call_row){span.start_ns, span.duration_ns, ++to->correlation,
                                    .name = to->strings[name], .kind = kind,
                                    .submits = kind != GT_CUDA_SYNC});
}

/* For the call that was added last. */
static void add_work(recorder *to, gt_gpu_row row, gt_interval time)
{
    gt_span span = local_span(to, time);
    row.start_ns = span.start_ns;
    row.duration_ns = span.duration_ns;
    row.correlation = to->correlation;
    row.context = 1;
    row.stream = STREAM;
    gt_sink_add(to->sink, GT_TRACE_GPU, &row);
    to->totals->gpu_busy_ns += time.to_ns - time.from_ns;
}

static void add_kernel(recorder *to, word name, gt_synth_operation times)
{
    add_cuda_call(to, LAUNCH, GT_CUDA_LAUNCH, times.call);
    add_work(to,
             (gt_gpu_row){.name = to->strings[name],
                          .symbol = to->strings[name + 1],
                          .kind = GT_GPU_KERNEL,
                          .detail = {8192, 1, 1, 256, 1, 1, .registers = 32}},
             times.work);
}

static void add_copy(recorder *to, word name, gt_synth_operation times)
{
    add_cuda_call(to, COPY, GT_CUDA_COPY, times.call);
    add_work(
        to,
        (gt_gpu_row){.bytes = (uint64_t)to->job->faces * HALO_BYTES,
                     .name = to->strings[name],
                     .symbol = to->strings[name],
                     .kind = GT_GPU_COPY,
                     .detail = {.source = name == TO_HOST ? GT_SPACE_DEVICE : GT_SPACE_PINNED,
                                .target = name == TO_HOST ? GT_SPACE_PINNED : GT_SPACE_DEVICE}},
        times.work);
}

static uint64_t push(recorder *to, word name, int64_t time_ns)
{
    gt_sink_add(to->sink, GT_TRACE_NVTX,
                &(gt_nvtx_row){local(to, time_ns), ++to->serial, .name = to->strings[name],
                               .action = GT_NVTX_PUSH});
    return to->serial;
}

static void pop(recorder *to, uint64_t serial, int64_t time_ns)
{
    gt_sink_add(to->sink, GT_TRACE_NVTX,
                &(gt_nvtx_row){local(to, time_ns), serial, .action = GT_NVTX_POP});
}

static void add_range(recorder *to, word name, gt_interval time)
{
    pop(to, push(to, name, time.from_ns), time.to_ns);
}

static void add_step(recorder *to, int64_t step, const gt_synth_step *times)
{
    uint64_t whole = push(to, STEP, times->whole.from_ns);
    add_range(to, SOLVE, times->solve);
    add_kernel(to, STENCIL, times->stencil);
    add_kernel(to, PACK, times->pack);
    add_copy(to, TO_HOST, times->download);
    add_cuda_call(to, SYNC, GT_CUDA_SYNC, times->solve_sync);
    if (to->rank == to->job->straggler)
        add_range(to, SLOW, times->slow);
    add_range(to, HALO, times->halo);
    add_exchange(to, times);
    add_range(to, RESIDUAL, times->residual);
    add_copy(to, TO_DEVICE, times->upload);
    add_kernel(to, NORM, times->norm);
    add_cuda_call(to, SYNC, GT_CUDA_SYNC, times->norm_sync);
    add_allreduce(to, step, times->allreduce);
    pop(to, whole, times->whole.to_ns);
    to->totals->mpi_wait_ns += times->wait_ns;
}

static void set_text(recorder *to, const char *name, char *owned)
{
    gt_sink_set_text(to->sink, name, owned);
    free(owned);
}

static void describe_run(recorder *to, int64_t start_ns)
{
    const gt_synth_job *job = to->job;
    unsigned long long seed = job->seed;
    gt_sink_set_number(to->sink, GT_SYNTHETIC, 1);
    gt_sink_set_number(to->sink, "rank", to->rank);
    gt_sink_set_number(to->sink, "size", job->ranks);
    gt_sink_set_number(to->sink, "pid", FIRST_PID + to->rank);
    gt_sink_set_number(to->sink, "start_ns", local(to, start_ns));
    set_text(to, "command",
             gt_format("gtsynth --ranks %d --events %lld --seed %llu", job->ranks,
                       (long long)gt_synth_events(job), seed));
    set_text(to, "host", gt_format("synth%d", to->rank / job->per_host));
    set_text(to, "boot_id", gt_format("synthetic-%d", to->rank / job->per_host));
    set_text(to, "job", gt_format("synthetic-%llu", seed));
    gt_sink_set_text(to->sink, "launch", "0");
    gt_sink_set_text(to->sink, "time_namespace", "");
    gt_sink_set_text(to->sink, "requested", "cuda,nvtx,mpi");
    gt_sink_set_text(to->sink, "collectors", "cuda,nvtx,mpi");
    gt_sink_set_number(to->sink, "cuda_extras", 0);
    gt_sink_set_number(to->sink, "gpu_complete", 1);
}

static void describe_program(recorder *to)
{
    gt_sink *sink = to->sink;
    for (word name = 0; name < WORDS; name++)
        to->strings[name] = gt_sink_string(sink, texts[name]);
    uint32_t program = gt_sink_string(sink, "synthetic");
    for (uint32_t site = INIT; site <= FINALIZE; site++) {
        gt_sink_add(sink, GT_TRACE_LOCATIONS, &(gt_location_row){(site + 1) << 8, program});
        gt_sink_add(sink, GT_TRACE_STACKS, &(gt_raw_stack_row){0, site});
        gt_sink_add(sink, GT_TRACE_FRAMES,
                    &(gt_frame_row){site, gt_sink_string(sink, "main"),
                                    gt_sink_string(sink, "synthetic.c"), 10 * (int32_t)(site + 1)});
    }
    int pid = FIRST_PID + to->rank, ranks = to->job->ranks;
    gt_sink_add(sink, GT_TRACE_THREADS, &(gt_thread_row){pid, pid, program, 20});
    gt_sink_add(sink, GT_TRACE_COMMS, &(gt_comm_row){0});
    gt_sink_add(sink, GT_TRACE_COMMS, &(gt_comm_row){WORLD, ranks, to->rank, GT_COMM_PLAIN});
    gt_sink_add(sink, GT_TRACE_MEMBERS, &(gt_member_row){WORLD, 0, 1, ranks});
    char *uuid = gt_format("GPU-synthetic-%d", to->rank);
    gt_sink_add(sink, GT_TRACE_DEVICES,
                &(gt_device_row){0, to->rank % to->job->per_host, gt_sink_string(sink, uuid),
                                 gt_sink_string(sink, "synthetic GPU")});
    free(uuid);
}

static bool commit(recorder *to, int64_t now_ns)
{
    gt_clock_row reading = {local(to, now_ns),
                            FIRST_REALTIME_NS + to->clock.realtime_error_ns + now_ns};
    gt_sink_add(to->sink, GT_TRACE_CLOCK, &reading);
    gt_sink_set_number(to->sink, "end_ns", reading.time_ns);
    gt_sink_set_number(to->sink, "end_realtime_ns", reading.realtime_ns);
    return gt_sink_commit(to->sink);
}

/* A sink that fails does so for good, so only the last commit needs looking at. */
static bool add_run(recorder *to)
{
    gt_synth_frame frame = gt_synth_frame_of(to->job, to->rank);
    int64_t committed_ns = frame.recorded.from_ns;
    describe_run(to, committed_ns);
    commit(to, committed_ns);
    describe_program(to);
    add_mpi_call(to, INIT, GT_MPI_INIT, frame.init);
    for (int64_t step = 0; step < to->job->steps; step++) {
        gt_synth_step times = gt_synth_step_of(to->job, to->rank, step);
        add_step(to, step, &times);
        if (times.whole.to_ns - committed_ns >= COMMIT_PERIOD_NS)
            commit(to, committed_ns = times.whole.to_ns);
    }
    add_copy(to, TO_HOST, frame.result);
    add_cuda_call(to, SYNC, GT_CUDA_SYNC, frame.sync);
    add_mpi_call(to, FINALIZE, GT_MPI_FINALIZE, frame.finalize);
    gt_sink_set_text(to->sink, "ended", "exit 0");
    return commit(to, frame.recorded.to_ns);
}

bool gt_synth_record(const gt_synth_job *job, int rank, const char *folder, gt_synth_totals *totals)
{
    int host = rank / job->per_host;
    char *path = gt_format("%s/synth%d-%d.h5", folder, host, FIRST_PID + rank);
    recorder to = {job, rank, gt_synth_clock_of(job, host), gt_sink_create_trace(path),
                   .totals = totals};
    bool is_written = to.sink && add_run(&to);
    is_written = to.sink && gt_sink_close(to.sink) && is_written;
    bool is_sealed =
        is_written ? gt_seal(path, NULL) : gt_fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    return is_sealed;
}
