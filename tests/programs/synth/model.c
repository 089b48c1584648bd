#include "tests/programs/synth/model.h"

#include <stdbool.h>

enum { STEP_EVENTS = 18, FRAME_EVENTS = 5 }; /* besides a receive and a send for each face */

enum {
    INIT_NS = 20 * GT_MS,
    STENCIL_NS = 600 * GT_US,
    SMALL_WORK_NS = 12 * GT_US,
    CUDA_CALL_NS = 3 * GT_US,
    GPU_LATENCY_NS = 2 * GT_US,
    POST_NS = 200,
    HOST_LATENCY_NS = 1 * GT_US,
    NETWORK_LATENCY_NS = 3 * GT_US,
    ALLREDUCE_NS = 8 * GT_US,
    PAUSE_NS = 40,
    LEAVING_NS = 2 * PAUSE_NS /* from the Allreduce to the end of the step */
};

typedef enum { FOR_CLOCK, FOR_FRAME, FOR_RELEASE, FOR_STEP } purpose;

/* A rank's thread and GPU as they go through a step, with their own series of random numbers. */
typedef struct {
    uint64_t dice;
    int64_t now_ns, gpu_free_ns;
} actor;

static actor cast(const gt_synth_job *job, purpose use, int who, int64_t step)
{
    return (actor){.dice = gt_mix(gt_mix(gt_mix(job->seed, use), (uint64_t)who), (uint64_t)step)};
}

static int64_t draw(actor *self, int64_t low, int64_t high)
{
    self->dice = gt_mix(self->dice, 0);
    uint64_t choices = (uint64_t)(high - low + 1);
    return low + (int64_t)(__extension__(unsigned __int128) self->dice * choices >> 64);
}

static int64_t about(actor *self, int64_t least_ns)
{
    return draw(self, least_ns, least_ns + least_ns / 2);
}

/* The program's own few instructions between two things that are recorded. */
static int64_t move_on(actor *self)
{
    return self->now_ns += about(self, PAUSE_NS);
}

static gt_interval spend(actor *self, int64_t ns)
{
    int64_t from_ns = move_on(self);
    return (gt_interval){from_ns, self->now_ns += ns};
}

static gt_interval block(actor *self, int64_t until_ns, int64_t least_ns)
{
    int64_t from_ns = move_on(self);
    self->now_ns = gt_max(from_ns, until_ns) + about(self, least_ns);
    return (gt_interval){from_ns, self->now_ns};
}

static gt_synth_operation submit(actor *self, int64_t least_ns)
{
    gt_interval call = spend(self, about(self, CUDA_CALL_NS));
    int64_t start_ns = gt_max(call.to_ns, self->gpu_free_ns) + about(self, GPU_LATENCY_NS);
    self->gpu_free_ns = start_ns + draw(self, least_ns, least_ns + least_ns / 32);
    return (gt_synth_operation){call, {start_ns, self->gpu_free_ns}};
}

static gt_interval synchronise(actor *self)
{
    return block(self, self->gpu_free_ns, GPU_LATENCY_NS);
}

/* When the rank leaves the Allreduce, or MPI_Init, that comes before the step. */
static int64_t release(const gt_synth_job *job, int rank, int64_t step, int64_t origin_ns)
{
    actor self = cast(job, FOR_RELEASE, rank, step);
    return origin_ns + about(&self, ALLREDUCE_NS);
}

/* Up to the entry to MPI_Waitall, which depends on no other rank. */
static actor begin_step(const gt_synth_job *job, int rank, int64_t step, int64_t origin_ns,
                        gt_synth_step *times)
{
    actor self = cast(job, FOR_STEP, rank, step);
    self.now_ns = release(job, rank, step, origin_ns) + LEAVING_NS;
    times->whole.from_ns = move_on(&self);
    times->solve.from_ns = move_on(&self);
    times->stencil = submit(&self, STENCIL_NS);
    times->pack = submit(&self, SMALL_WORK_NS);
    times->download = submit(&self, SMALL_WORK_NS);
    times->solve_sync = synchronise(&self);
    times->solve.to_ns = move_on(&self);
    times->slow = rank == job->straggler ? spend(&self, job->delay_ns) : (gt_interval){0};
    times->halo.from_ns = move_on(&self);
    for (int face = 0; face < job->faces; face++)
        times->receives[face] = spend(&self, about(&self, POST_NS));
    for (int face = 0; face < job->faces; face++)
        times->sends[face] = spend(&self, about(&self, POST_NS));
    times->waitall.from_ns = move_on(&self);
    return self;
}

/* The halos are too large to move before both sides are in MPI_Waitall. */
static void exchange(const gt_synth_job *job, int rank, int64_t step, int64_t origin_ns,
                     actor *self, gt_synth_step *times)
{
    int64_t last_ns = self->now_ns, done_ns = self->now_ns;
    for (int face = 0; face < job->faces; face++) {
        int peer = gt_synth_neighbour(job, rank, face);
        gt_synth_step theirs;
        int64_t met_ns =
            gt_max(begin_step(job, peer, step, origin_ns, &theirs).now_ns, self->now_ns);
        bool is_near = peer / job->per_host == rank / job->per_host;
        last_ns = gt_max(last_ns, met_ns);
        done_ns =
            gt_max(done_ns, met_ns + about(self, is_near ? HOST_LATENCY_NS : NETWORK_LATENCY_NS));
    }
    times->wait_ns = last_ns - self->now_ns;
    times->waitall.to_ns = self->now_ns = done_ns;
}

/* Up to the entry to MPI_Allreduce. */
static gt_synth_step reach_allreduce(const gt_synth_job *job, int rank, int64_t step,
                                     int64_t origin_ns)
{
    gt_synth_step times = {0};
    actor self = begin_step(job, rank, step, origin_ns, &times);
    exchange(job, rank, step, origin_ns, &self, &times);
    times.halo.to_ns = move_on(&self);
    times.residual.from_ns = move_on(&self);
    times.upload = submit(&self, SMALL_WORK_NS);
    times.norm = submit(&self, SMALL_WORK_NS);
    times.norm_sync = synchronise(&self);
    times.allreduce.from_ns = move_on(&self);
    return times;
}

int64_t gt_synth_step_length(const gt_synth_job *job, int64_t step)
{
    int64_t last_ns = 0;
    for (int rank = 0; rank < job->ranks; rank++)
        last_ns = gt_max(last_ns, reach_allreduce(job, rank, step, 0).allreduce.from_ns);
    return last_ns;
}

void gt_synth_add_up_origins(gt_synth_job *job)
{
    job->origins[0] = INIT_NS;
    for (int64_t step = 0; step < job->steps; step++)
        job->origins[step + 1] += job->origins[step];
}

gt_synth_step gt_synth_step_of(const gt_synth_job *job, int rank, int64_t step)
{
    gt_synth_step times = reach_allreduce(job, rank, step, job->origins[step]);
    times.wait_ns += job->origins[step + 1] - times.allreduce.from_ns;
    times.allreduce.to_ns = release(job, rank, step + 1, job->origins[step + 1]);
    times.residual.to_ns = times.allreduce.to_ns + PAUSE_NS;
    times.whole.to_ns = times.allreduce.to_ns + LEAVING_NS;
    return times;
}

gt_synth_frame gt_synth_frame_of(const gt_synth_job *job, int rank)
{
    gt_synth_frame frame;
    actor self = cast(job, FOR_FRAME, rank, 0);
    frame.recorded.from_ns = rank ? draw(&self, 0, GT_MS) : 0;
    frame.init = (gt_interval){frame.recorded.from_ns + about(&self, GT_MS),
                               release(job, rank, 0, job->origins[0])};
    int64_t origin_ns = job->origins[job->steps];
    self.now_ns = release(job, rank, job->steps, origin_ns) + LEAVING_NS;
    frame.result = submit(&self, SMALL_WORK_NS);
    frame.sync = synchronise(&self);
    frame.finalize.from_ns = origin_ns + about(&self, GT_MS);
    frame.finalize.to_ns = origin_ns + about(&self, 2 * GT_MS);
    frame.recorded.to_ns = frame.finalize.to_ns + about(&self, GT_MS);
    return frame;
}

gt_synth_clock gt_synth_clock_of(const gt_synth_job *job, int host)
{
    enum { MOST_PPB = 50000, MOST_OFFSET_S = 10 * 3600 };
    actor self = cast(job, FOR_CLOCK, host, 0);
    gt_synth_clock clock = {.realtime_error_ns = draw(&self, -5 * GT_MS, 5 * GT_MS)};
    if (host) {
        clock.offset_ns = draw(&self, -MOST_OFFSET_S * GT_SECOND, MOST_OFFSET_S * GT_SECOND);
        clock.drift_ppb = draw(&self, -MOST_PPB, MOST_PPB);
    }
    return clock;
}

int gt_synth_neighbour(const gt_synth_job *job, int rank, int face)
{
    int stride = 1, length = job->grid[face / 2];
    for (int axis = 0; axis < face / 2; axis++)
        stride *= job->grid[axis];
    int place = rank / stride % length;
    return rank + ((place + (face % 2 ? 1 : length - 1)) % length - place) * stride;
}

/* As near a cube as the number allows, with the longest axis first. */
static void choose_grid(gt_synth_job *job)
{
    int64_t least = INT64_MAX;
    for (int z = 1; z * z * z <= job->ranks; z++)
        for (int y = z; y * y * z <= job->ranks; y++) {
            int x = job->ranks / (y * z);
            if (x * y * z != job->ranks || x + y + z >= least)
                continue;
            least = x + y + z;
            job->grid[0] = x;
            job->grid[1] = y;
            job->grid[2] = z;
            job->faces = 2 * (1 + (y > 1) + (z > 1));
        }
}

static int64_t events_in_step(const gt_synth_job *job)
{
    return (int64_t)job->ranks * (STEP_EVENTS + 2 * job->faces) + 1;
}

void gt_synth_shape(gt_synth_job *job, int64_t events)
{
    choose_grid(job);
    int64_t in_steps = events - (int64_t)job->ranks * FRAME_EVENTS, each = events_in_step(job);
    job->steps = gt_max((in_steps + each / 2) / each, 1);
}

int64_t gt_synth_events(const gt_synth_job *job)
{
    return job->steps * events_in_step(job) + (int64_t)job->ranks * FRAME_EVENTS;
}
