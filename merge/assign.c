#include "merge/assign.h"

#include <string.h>

/* Opening a trace takes as long as reading this many bytes of it. */
enum { BYTES_OF_AN_OPENING = 32 << 10 };

/* Of long traces, some passes can be split further than by trace. */
enum { BYTES_FOR_A_WORKER = 8 << 20 };

size_t gt_job_put(gt_parcel *order, const gt_job *job)
{
    gt_parcel_put_text(order, job->id);
    gt_parcel_put_number(order, (int64_t)job->left_out.count);
    for (size_t i = 0; i < job->left_out.count; i++)
        gt_parcel_put_text(order, job->left_out.items[i]);
    int64_t bytes = 0;
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input_put(order, &job->inputs.items[i]);
        bytes += job->inputs.items[i].bytes;
    }
    return (size_t)gt_max((int64_t)job->inputs.count, bytes / BYTES_FOR_A_WORKER);
}

static void take_job(gt_job *job, gt_parcel *order)
{
    const char *id = gt_parcel_take_text(order);
    job->id = id ? gt_strdup(id) : NULL;
    for (int64_t count = gt_parcel_take_number(order); count > 0; count--)
        gt_push(&job->left_out, gt_strdup(gt_parcel_take_text(order)));
    while (gt_parcel_has_more(order))
        gt_push(&job->inputs, gt_input_take(order));
    gt_parcel_clear(order);
}

static double weight_of(const gt_input *input)
{
    return (double)input->bytes + BYTES_OF_AN_OPENING;
}

static void put_outline(gt_parcel *outline, const gt_job *job)
{
    double total = 0, passed = 0;
    for (size_t i = 0; i < job->inputs.count; i++)
        total += weight_of(&job->inputs.items[i]);
    gt_parcel_put_vector(outline, &job->clocks);
    for (size_t i = 0; i < job->inputs.count; i++) {
        const gt_input *input = &job->inputs.items[i];
        size_t turn = gt_team_turn(job->team, (passed + weight_of(input) / 2) / total);
        passed += weight_of(input);
        gt_parcel_put_number(outline, (int64_t)turn);
        gt_parcel_put_number(outline, input->rank);
        gt_parcel_put_number(outline, (int64_t)input->clock);
    }
}

static void take_outline(gt_job *job, gt_parcel *outline)
{
    gt_team *team = job->team;
    job->clocks.count = 0;
    gt_parcel_take_vector(outline, &job->clocks);
    job->first_inputs = gt_alloc(team->size + 1, sizeof *job->first_inputs);
    job->first_senders = gt_alloc(team->size, sizeof *job->first_senders);
    size_t worker = 0, input = 0;
    for (; gt_parcel_has_more(outline); input++) {
        size_t turn = (size_t)gt_parcel_take_number(outline);
        int64_t rank = gt_parcel_take_number(outline), clock = gt_parcel_take_number(outline);
        if (!gt_is_chief(team))
            gt_push(&job->inputs, (gt_input){.rank = (int)rank, .clock = (size_t)clock});
        for (; worker <= turn; worker++) {
            job->first_inputs[worker] = (int64_t)input;
            job->first_senders[worker] = rank << 32;
        }
    }
    for (; worker < team->size; worker++) {
        job->first_inputs[worker] = (int64_t)input;
        job->first_senders[worker] = INT64_MAX;
    }
    job->first_inputs[team->size] = (int64_t)input;
    job->first_own = (size_t)job->first_inputs[team->me];
    job->end_own = (size_t)job->first_inputs[team->me + 1];
}

static void hand_out(const gt_job *job)
{
    gt_parcel parcel = {0};
    for (size_t to = 1; to < job->team->size; to++) {
        for (int64_t i = job->first_inputs[to]; i < job->first_inputs[to + 1]; i++)
            gt_input_put(&parcel, &job->inputs.items[i]);
        gt_team_send(job->team, to, &parcel);
    }
    gt_parcel_clear(&parcel);
}

void gt_job_assign(gt_job *job, gt_team *team, gt_parcel *order)
{
    job->team = team;
    gt_parcel parcel = {0};
    if (gt_is_chief(team)) {
        take_job(job, order);
        gt_job_assign_clocks(job);
        put_outline(&parcel, job);
    }
    gt_team_broadcast(team, &parcel);
    take_outline(job, &parcel);
    gt_parcel_clear(&parcel);
    if (gt_is_chief(team)) {
        hand_out(job);
        return;
    }
    parcel = gt_team_receive(team, GT_CHIEF);
    for (size_t i = job->first_own; i < job->end_own; i++)
        job->inputs.items[i] = gt_input_take(&parcel);
    gt_parcel_clear(&parcel);
}

static void take_realtimes(void *context, size_t from, gt_parcel *parcel)
{
    gt_job *job = context;
    while (from != GT_CHIEF && gt_parcel_has_more(parcel)) {
        gt_clock *clock = &job->clocks.items[gt_parcel_take_number(parcel)];
        *clock = *(const gt_clock *)gt_parcel_take(parcel, sizeof *clock);
        clock->realtime.curve = (gt_curve){0};
        gt_parcel_take_vector(parcel, &clock->realtime.curve);
    }
}

static void gather_realtimes(gt_job *job)
{
    gt_parcel parcel = {0};
    for (size_t c = 0; c < job->clocks.count; c++) {
        const gt_clock *clock = &job->clocks.items[c];
        if (!clock->realtime.curve.count)
            continue;
        gt_parcel_put_number(&parcel, (int64_t)c);
        gt_parcel_put(&parcel, clock, sizeof *clock);
        gt_parcel_put_vector(&parcel, &clock->realtime.curve);
    }
    gt_team_gather(job->team, &parcel, take_realtimes, job);
}

void gt_job_pool_findings(gt_job *job)
{
    gt_parcel parcel = {0};
    for (size_t i = job->first_own; i < job->end_own; i++) {
        gt_input *input = &job->inputs.items[i];
        gt_parcel_put_number(&parcel, input->has_mpi_threads);
        gt_parcel_put_vector(&parcel, &input->wildcards);
        gt_parcel_put_vector(&parcel, &input->neighbours);
        input->wildcards.count = input->neighbours.count = 0;
    }
    gt_team_join(job->team, &parcel);
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input *input = &job->inputs.items[i];
        input->has_mpi_threads = gt_parcel_take_number(&parcel);
        gt_parcel_take_vector(&parcel, &input->wildcards);
        gt_parcel_take_vector(&parcel, &input->neighbours);
    }
    gt_parcel_clear(&parcel);
    gather_realtimes(job);
}

enum { MET = 1, MISSED = 2 };

static void put_partners(gt_parcel *parcel, const gt_job *job)
{
    uint8_t *flags = gt_alloc(job->inputs.count, 1);
    for (size_t i = 0; i < job->inputs.count; i++)
        flags[i] =
            job->inputs.items[i].met_partner * MET | job->inputs.items[i].missed_partner * MISSED;
    gt_parcel_put(parcel, flags, job->inputs.count);
    free(flags);
}

static void take_partners(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    gt_job *job = context;
    const uint8_t *flags = gt_parcel_take(parcel, job->inputs.count);
    for (size_t i = 0; i < job->inputs.count; i++) {
        job->inputs.items[i].met_partner |= (flags[i] & MET) != 0;
        job->inputs.items[i].missed_partner |= (flags[i] & MISSED) != 0;
    }
}

void gt_job_pool_partners(gt_job *job)
{
    gt_parcel parcel = {0};
    put_partners(&parcel, job);
    gt_team_gather(job->team, &parcel, take_partners, job);
    put_partners(&parcel, job);
    gt_team_broadcast(job->team, &parcel);
    take_partners(job, GT_CHIEF, &parcel);
    gt_parcel_clear(&parcel);
}
