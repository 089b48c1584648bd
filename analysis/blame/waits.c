#include "analysis/blame/waits.h"

#include "analysis/time/mpi_time.h"
#include "analysis/time/threads.h"
#include "util/sorter.h"

enum { SORTER_MEMORY = 8 << 20 };

/* Those that follow each other with the same time, lane and late rank add up. */
typedef struct {
    int64_t time_ns, lane, sweep; /* the key; the calls' own parts are of sweep 0 */
    int64_t start_ns, wait_ns;
    gt_charge charge;
    uint32_t late;
    uint8_t origin;
    bool is_collective;
} part;

typedef struct {
    uint32_t number, sort;
} known_name;

struct gt_wait_reader {
    const gt_blame_scope *scope;
    const gt_query *query;
    const gt_rank_row *rank;
    gt_sorter *parts;
    part last; /* is held back, as long as the next ones add to it; of lane -1 if none */
    known_name names[64];
};

/* Charges one stretch. These are the sweeps that give the reports' totals, so blame adds up to
 * them. */
typedef struct {
    gt_wait_reader *reader;
    int64_t sweep; /* the stretch plus 1 */
    gt_window window;
    gt_mpi_sweep *mpi;
    bool wants_calls;
} charger;

static bool is_same_wait(const part *one, const part *other)
{
    return one->time_ns == other->time_ns && one->lane == other->lane && one->late == other->late;
}

static void join(part *sum, const part *more)
{
    sum->start_ns = gt_min(sum->start_ns, more->start_ns);
    sum->wait_ns += more->wait_ns;
    sum->is_collective = sum->is_collective || more->is_collective;
}

static void add(gt_wait_reader *from, part one, uint64_t lane, int32_t late_rank)
{
    const gt_rank_row *late = gt_query_find_rank(from->query, late_rank);
    if (!late)
        gt_source_reject(from->query->timeline, "a wait is for a rank that is not there");
    one.lane = (int64_t)lane;
    one.late = (uint32_t)(late - from->query->ranks);
    if (is_same_wait(&from->last, &one) && from->last.sweep == one.sweep) {
        join(&from->last, &one);
        gt_charge_add(&from->last.charge, &one.charge);
        return;
    }
    if (from->last.lane >= 0)
        gt_sorter_add(from->parts, &from->last);
    from->last = one;
}

static void add_for_call(gt_wait_reader *from, const gt_call_row *call, part one)
{
    one.time_ns = gt_arrival_time(call);
    one.start_ns = call->start_ns;
    add(from, one, call->thread, call->late_rank);
}

static void add_for_kernel(gt_wait_reader *from, const gt_work_row *work, part one)
{
    one.time_ns = gt_work_wait_end(work);
    one.start_ns = work->start_ns;
    one.is_collective = true;
    add(from, one, from->rank->threads.count + work->gpu, work->late_rank);
}

void gt_add_gpu_wait(gt_wait_reader *reader, const gt_piece *piece)
{
    add_for_kernel(reader, piece->work,
                   (part){.sweep = GT_MOST_STRETCHES, .wait_ns = piece->to_ns - piece->from_ns});
}

static void charge_call(void *context, const gt_call_row *call, int64_t wait_ns)
{
    const charger *to = context;
    const gt_rank_row *rank = to->reader->rank;
    bool is_alone = !rank->work.count && rank->threads.count < 2;
    add_for_call(
        to->reader, call,
        (part){.charge = {wait_ns, .held_ns = is_alone ? wait_ns : 0}, .sweep = to->sweep});
}

static void charge_pacing(void *context, const gt_call_row *call, int64_t wait_ns)
{
    const charger *to = context;
    add_for_call(to->reader, call, (part){.charge.held_ns = wait_ns, .sweep = to->sweep});
}

static void charge_piece(void *context, const gt_piece *piece)
{
    const charger *to = context;
    int64_t ns = piece->to_ns - piece->from_ns;
    if (piece->state == GT_GPU_AWAITS)
        add_for_kernel(to->reader, piece->work,
                       (part){.charge.comm_wait_ns = ns, .sweep = to->sweep});
    else if (piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_MPI_WAIT && piece->call)
        add_for_call(to->reader, piece->call,
                     (part){.charge = {.idle_in_wait_ns = ns, .held_ns = ns}, .sweep = to->sweep});
}

static void begin_charging(charger *to, gt_wait_reader *from, size_t stretch)
{
    *to = (charger){from, (int64_t)stretch + 1,
                    gt_rank_window(from->query, from->rank, from->scope->stretches[stretch]),
                    .wants_calls = true};
    to->mpi = gt_mpi_sweep_begin(from->query, from->rank, &to->window,
                                 &(gt_mpi_visitor){charge_call, .context = to});
}

static void end_charging(charger *to, bool has_waits)
{
    const gt_query *query = to->reader->query;
    const gt_rank_row *rank = to->reader->rank;
    gt_mpi_sweep_end(to->mpi);
    if (has_waits && !rank->work.count && rank->threads.count > 1)
        gt_measure_mpi_of(query, rank, gt_pacing_thread(query, rank), &to->window,
                          &(gt_mpi_visitor){charge_pacing, .context = to});
    if (has_waits)
        gt_visit_pieces(query, rank, &to->window, charge_piece, to);
    free(to->window.items);
}

/* What a thread has posted since it last waited. */
typedef struct {
    uint64_t sends, receives; /* a bit for each peer, of 64 that take turns */
} postings;

static uint64_t bit_of(int32_t peer)
{
    return peer >= 0 ? UINT64_C(1) << gt_mix(0, (uint64_t)peer) % 64 : 0;
}

enum { IS_KNOWN = 1, STARTS_ALL = 2, IS_IMMEDIATE = 4, WAITS_FOR_ALL = 8 };

static unsigned sort_of(gt_wait_reader *from, uint32_t number)
{
    known_name *known = &from->names[number % GT_COUNT(from->names)];
    if (known->number != number || !known->sort) {
        const char *name = gt_query_string(from->query, number);
        *known = (known_name){number, IS_KNOWN | STARTS_ALL * gt_begins_with(name, "MPI_Startall") |
                                          IS_IMMEDIATE * gt_begins_with(name, "MPI_I") |
                                          WAITS_FOR_ALL * gt_begins_with(name, "MPI_Waitall")};
    }
    return known->sort;
}

/* Persistent requests do not say whom they are for. */
static void note_postings(gt_wait_reader *from, const gt_call_row *call, postings *posted)
{
    unsigned sort = sort_of(from, call->name);
    if (sort & STARTS_ALL)
        *posted = (postings){UINT64_MAX, UINT64_MAX};
    if (call->role == GT_ROLE_MESSAGE && sort & IS_IMMEDIATE) {
        posted->sends |= bit_of(call->send_peer);
        posted->receives |= bit_of(call->recv_peer);
    } else if (call->role == GT_ROLE_COLLECTIVE || sort & WAITS_FOR_ALL) {
        *posted = (postings){0};
    }
}

static gt_origin origin_of(const gt_call_row *call, const postings *posted)
{
    bool sends = call->send_peer >= 0 || posted->sends & bit_of(call->late_rank);
    bool receives = call->recv_peer >= 0 || posted->receives & bit_of(call->late_rank);
    return call->pattern == GT_PATTERN_LATE_PROGRESS                ? GT_ORIGIN_PROGRESS
           : call->pattern == GT_PATTERN_LATE_SENDER && !sends      ? GT_ORIGIN_SENDER
           : call->pattern == GT_PATTERN_LATE_RECEIVER && !receives ? GT_ORIGIN_RECEIVER
                                                                    : GT_ORIGIN_MEETING;
}

static bool read_calls(gt_wait_reader *from, charger *chargers, size_t count,
                       gt_arrival_visitor *arrive, void *context)
{
    const gt_rank_row *rank = from->rank;
    postings *posted = gt_alloc(rank->threads.count + rank->gpus.count, sizeof *posted);
    uint64_t last_thread = UINT64_MAX;
    bool has_waits = false;
    gt_cursor calls = gt_cursor_over(from->query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&calls));) {
        if (!gt_cause_is_mpi(call->cause))
            continue;
        if (call->thread != last_thread)
            arrive(context, false, last_thread = call->thread, call->start_ns);
        if (call->wait_ns > 0) {
            has_waits = true;
            add_for_call(from, call,
                         (part){.wait_ns = gt_time_in_call(call, call->start_ns, gt_wait_end(call)),
                                .origin = origin_of(call, &posted[call->thread]),
                                .is_collective = call->pattern == GT_PATTERN_COLLECTIVE});
        }
        note_postings(from, call, &posted[call->thread]);
        for (charger *to = chargers; to < chargers + count; to++)
            to->wants_calls = to->wants_calls && gt_mpi_sweep_add(to->mpi, call);
    }
    free(posted);
    return has_waits;
}

static bool read_kernels(const gt_wait_reader *from, gt_arrival_visitor *arrive, void *context)
{
    uint64_t last_gpu = UINT64_MAX;
    bool has_waits = false;
    gt_cursor rows = gt_cursor_over(from->query->timeline, GT_TIMELINE_WORK, from->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        if (!work->is_comm)
            continue;
        has_waits = has_waits || work->wait_ns > 0;
        if (work->gpu != last_gpu)
            arrive(context, true, from->rank->threads.count + (last_gpu = work->gpu),
                   work->start_ns);
    }
    return has_waits;
}

gt_wait_reader *gt_wait_reader_open(const gt_blame_scope *scope, const gt_rank_row *rank)
{
    gt_wait_reader *from = gt_alloc(1, sizeof *from);
    *from = (gt_wait_reader){scope, scope->query, rank,
                             gt_sorter_create(sizeof(part), 3, SORTER_MEMORY), .last.lane = -1};
    return from;
}

void gt_read_waits(gt_wait_reader *reader, gt_arrival_visitor *arrive, void *context)
{
    const gt_blame_scope *scope = reader->scope;
    /* Functions are weighed by all ranks' waits, so that the choice of ranks changes no figure. */
    bool counts = scope->has_sites || gt_query_has_rank(scope->query, reader->rank->rank);
    size_t count = counts ? scope->stretch_count : 0;
    charger chargers[GT_MOST_STRETCHES];
    for (size_t i = 0; i < count; i++)
        begin_charging(&chargers[i], reader, i);
    bool on_host = read_calls(reader, chargers, count, arrive, context);
    bool on_gpu = read_kernels(reader, arrive, context);
    for (size_t i = 0; i < count; i++)
        end_charging(&chargers[i], on_host || on_gpu);
}

void gt_put_charge(gt_tape *tape, gt_charge charge)
{
    gt_tape_put(tape, (uint64_t)charge.mpi_wait_ns, (uint64_t)charge.comm_wait_ns);
    gt_tape_put(tape, (uint64_t)charge.idle_in_wait_ns,
                gt_step_to(charge.held_ns, charge.idle_in_wait_ns));
}

gt_charge gt_next_charge(gt_reel *charges)
{
    gt_pair waited = gt_reel_get(charges), idled = gt_reel_get(charges);
    return (gt_charge){(int64_t)waited.a, (int64_t)idled.a, (int64_t)waited.b,
                       gt_step_from((int64_t)idled.a, idled.b)};
}

static void put_wait(gt_wait_tapes *to, const part *wait, const gt_charge *charges, int64_t last_ns)
{
    uint64_t counts_in = 0;
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++) {
        const gt_charge *own = &charges[i];
        if (own->mpi_wait_ns || own->idle_in_wait_ns || own->comm_wait_ns || own->held_ns) {
            counts_in |= 1U << i;
            gt_put_charge(&to->charges[i], *own);
        }
    }
    gt_tape_put(&to->waits, gt_step_to(wait->time_ns, last_ns), wait->late);
    gt_tape_put(&to->waits, (uint64_t)wait->wait_ns,
                gt_step_to(wait->start_ns, wait->time_ns - wait->wait_ns));
    gt_tape_put(&to->waits, (uint64_t)wait->lane,
                counts_in << 3 | (unsigned)wait->origin << 1 | wait->is_collective);
    to->count++;
}

bool gt_next_wait(gt_reel *waits, gt_wait *wait)
{
    if (!gt_reel_has_more(waits))
        return false;
    gt_pair arrival = gt_reel_get(waits), length = gt_reel_get(waits), kind = gt_reel_get(waits);
    wait->time_ns = gt_step_from(wait->time_ns, arrival.a);
    wait->late = (uint32_t)arrival.b;
    wait->wait_ns = (int64_t)length.a;
    wait->start_ns = gt_step_from(wait->time_ns - wait->wait_ns, length.b);
    wait->lane = (uint32_t)kind.a;
    wait->counts_in = (uint8_t)(kind.b >> 3);
    wait->origin = kind.b >> 1 & 3;
    wait->is_collective = kind.b & 1;
    return true;
}

gt_wait_tapes gt_wait_reader_close(gt_wait_reader *reader)
{
    gt_wait_tapes tapes = {.waits = {reader->scope->shelf}};
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++)
        tapes.charges[i] = tapes.waits;
    if (reader->last.lane >= 0)
        gt_sorter_add(reader->parts, &reader->last);
    int64_t last_ns = 0;
    for (const part *next = gt_sorter_first(reader->parts); next;) {
        part wait = *next;
        gt_charge charges[GT_MOST_STRETCHES] = {0};
        for (wait.wait_ns = 0; next && is_same_wait(&wait, next);
             next = gt_sorter_next(reader->parts)) {
            join(&wait, next);
            if (next->sweep)
                gt_charge_add(&charges[next->sweep - 1], &next->charge);
        }
        put_wait(&tapes, &wait, charges, last_ns);
        last_ns = wait.time_ns;
    }
    gt_tape_seal(&tapes.waits);
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++)
        gt_tape_seal(&tapes.charges[i]);
    gt_sorter_free(reader->parts);
    free(reader);
    return tapes;
}

void gt_wait_tapes_free(gt_wait_tapes *tapes)
{
    gt_tape_free(&tapes->waits);
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++)
        gt_tape_free(&tapes->charges[i]);
}
