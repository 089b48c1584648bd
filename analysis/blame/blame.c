#include "analysis/blame/clues.h"
#include "analysis/blame/sweep.h"
#include "analysis/each_rank.h"

enum { MOST_HELD_ROWS = 1 << 16 };

struct gt_blame_sums {
    const gt_blame *blame;
    size_t stretch;
    gt_tape *rows; /* by rank: the late rank and a part's number, and then the charge */
};

struct gt_blame {
    gt_query query;
    gt_events events;
    gt_splits splits;
    gt_blame_sums sums[GT_MOST_STRETCHES];
};

gt_blame *gt_blame_open(const gt_query *query, const gt_interval *stretches, size_t count,
                        bool wants_sites)
{
    gt_blame *blame = gt_alloc(1, sizeof *blame);
    blame->query = *query;
    blame->events = gt_events_read(&blame->query, stretches, count, wants_sites);
    blame->splits = gt_sweep(&blame->events);
    gt_events_drop_turns(&blame->events);
    return blame;
}

void gt_blame_close(gt_blame *blame)
{
    if (!blame)
        return;
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++)
        gt_tapes_free(blame->sums[i].rows, blame->query.rank_count);
    gt_splits_free(&blame->splits, &blame->query);
    gt_events_free(&blame->events);
    free(blame);
}

static size_t need_stretch(const gt_blame *blame, gt_interval stretch)
{
    size_t at = gt_find_stretch(&blame->events.scope, stretch);
    if (at == blame->events.scope.stretch_count)
        gt_die("blame was not traced for this time; this is a bug");
    return at;
}

/* Walks those of a rank's waits that count in a stretch. The parts of each are read by the caller.
 */
typedef struct {
    size_t stretch;
    gt_reel waits, charges, parts;
    gt_wait wait;
    gt_charge charge;
} wait_walk;

static wait_walk begin_walk(const gt_blame *blame, size_t stretch, const gt_rank_row *rank)
{
    size_t place = (size_t)(rank - blame->query.ranks);
    const gt_wait_tapes *own = &blame->events.ranks[place].waits;
    return (wait_walk){stretch, .waits = {&own->waits}, .charges = {&own->charges[stretch]},
                       .parts = {&blame->splits.parts[place]}};
}

static bool walk_on(wait_walk *walk)
{
    while (gt_next_wait(&walk->waits, &walk->wait)) {
        if (walk->wait.counts_in >> walk->stretch & 1) {
            walk->charge = gt_next_charge(&walk->charges);
            return true;
        }
        while (walk->wait.counts_in && gt_reel_get(&walk->parts).b)
            continue;
    }
    gt_reel_close(&walk->charges);
    gt_reel_close(&walk->parts);
    return false;
}

void gt_blame_visit_waits(const gt_blame *blame, gt_interval stretch, const gt_rank_row *rank,
                          void (*visit)(void *context, const gt_traced_wait *wait), void *context)
{
    for (wait_walk walk = begin_walk(blame, need_stretch(blame, stretch), rank); walk_on(&walk);) {
        gt_pair largest = {0};
        for (gt_pair part; (part = gt_reel_get(&walk.parts)).b;)
            largest = (int64_t)part.b > (int64_t)largest.b ? part : largest;
        if (largest.b)
            visit(context, &(gt_traced_wait){rank->rank, walk.wait.time_ns, walk.wait.start_ns,
                                             walk.charge.held_ns + walk.charge.comm_wait_ns,
                                             blame->splits.roots[largest.a / 2],
                                             blame->query.ranks[walk.wait.late].rank,
                                             walk.charge.idle_in_wait_ns > 0});
    }
}

static int64_t scale(int64_t ns, int64_t part, int64_t whole)
{
    return ns == whole ? part : ns ? gt_scale(ns, part, whole) : 0;
}

static gt_charge scaled(const gt_charge *all, int64_t part, int64_t whole)
{
    int64_t idle_ns = scale(all->idle_in_wait_ns, part, whole);
    return (gt_charge){
        scale(all->mpi_wait_ns, part, whole), idle_ns, scale(all->comm_wait_ns, part, whole),
        all->held_ns == all->idle_in_wait_ns ? idle_ns : scale(all->held_ns, part, whole)};
}

static gt_charge less(gt_charge one, const gt_charge *other)
{
    return (gt_charge){one.mpi_wait_ns - other->mpi_wait_ns,
                       one.idle_in_wait_ns - other->idle_in_wait_ns,
                       one.comm_wait_ns - other->comm_wait_ns, one.held_ns - other->held_ns};
}

typedef struct {
    gt_pair key;
    gt_charge sum;
} held_row;

typedef struct {
    gt_tape *tape;
    gt_map places;
    GT_VECTOR(held_row) rows;
} tally;

static void put_rows(tally *held)
{
    for (const held_row *row = held->rows.items; row < held->rows.items + held->rows.count; row++) {
        gt_tape_put(held->tape, row->key.a, row->key.b);
        gt_put_charge(held->tape, row->sum);
    }
    held->rows.count = 0;
    gt_map_clear(&held->places);
}

static gt_charge *sum_for(tally *held, gt_pair key)
{
    size_t *place = gt_map_put(&held->places, key.a << 33 | key.b);
    if (!*place) {
        gt_push(&held->rows, (held_row){.key = key});
        *place = held->rows.count;
    }
    return &held->rows.items[*place - 1].sum;
}

static void add_up_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)result;
    const gt_blame_sums *sums = context;
    tally held = {&sums->rows[rank - sums->blame->query.ranks], .places = GT_MAP_OF(size_t)};
    held.tape->shelf = sums->blame->events.scope.shelf;
    for (wait_walk walk = begin_walk(sums->blame, sums->stretch, rank); walk_on(&walk);) {
        gt_charge given = {0};
        int64_t sum_ns = 0;
        for (gt_pair part; (part = gt_reel_get(&walk.parts)).b;) {
            sum_ns += (int64_t)part.b;
            gt_charge so_far = scaled(&walk.charge, sum_ns, gt_max(walk.wait.wait_ns, 1));
            gt_charge own = less(so_far, &given);
            gt_charge_add(sum_for(&held, (gt_pair){walk.wait.late, part.a}), &own);
            given = so_far;
        }
        if (held.rows.count > MOST_HELD_ROWS)
            put_rows(&held);
    }
    put_rows(&held);
    gt_tape_seal(held.tape);
    free(held.rows.items);
}

const gt_blame_sums *gt_blame_add_up(gt_blame *blame, gt_interval stretch)
{
    size_t at = need_stretch(blame, stretch);
    gt_blame_sums *sums = &blame->sums[at];
    if (!sums->rows) {
        *sums = (gt_blame_sums){blame, at, gt_alloc(blame->query.rank_count, sizeof *sums->rows)};
        gt_each_rank(&blame->query,
                     &(gt_rank_job){"adding up the blame", add_up_rank, .context = sums});
    }
    return sums;
}

static bool read_row(gt_blame_rows *rows)
{
    const gt_blame *blame = rows->sums->blame;
    while (!rows->rank || !gt_reel_has_more(&rows->reel)) {
        rows->rank = gt_query_next_rank(rows->query, rows->rank);
        if (!rows->rank)
            return false;
        rows->reel = (gt_reel){.tape = &rows->sums->rows[rows->rank - blame->query.ranks]};
    }
    gt_pair key = gt_reel_get(&rows->reel);
    gt_charge sum = gt_next_charge(&rows->reel);
    rows->whole = (gt_blame_row){rows->rank->rank, blame->query.ranks[key.a].rank,
                                 key.b & 1,        blame->splits.roots[key.b / 2],
                                 sum.mpi_wait_ns,  sum.idle_in_wait_ns,
                                 sum.comm_wait_ns, sum.held_ns};
    return true;
}

static const gt_blame_row *next_site(gt_blame_rows *rows)
{
    gt_blame_row *part = &rows->part;
    *part = rows->whole;
    int64_t *times[] = {&part->mpi_wait_ns, &part->idle_in_wait_ns, &part->comm_wait_ns,
                        &part->held_ns};
    for (size_t i = 0; i < GT_COUNT(times); i++)
        *times[i] = scale(*times[i], rows->given + rows->site->ns, rows->total) -
                    scale(*times[i], rows->given, rows->total);
    part->root.deed.site = rows->site->site;
    rows->given += rows->site++->ns;
    return part;
}

const gt_blame_row *gt_blame_next_row(gt_blame_rows *rows)
{
    if (rows->site != rows->end_of_sites)
        return next_site(rows);
    if (!read_row(rows))
        return NULL;
    const gt_site_split *split =
        gt_sites_of(&rows->sums->blame->splits.sites[rows->sums->stretch], &rows->whole.root);
    rows->given = rows->total = 0;
    for (size_t i = 0; split && i < split->count; i++)
        rows->total += split->items[i].ns;
    if (!rows->total)
        return &rows->whole;
    rows->site = split->items;
    rows->end_of_sites = split->items + split->count;
    return next_site(rows);
}
