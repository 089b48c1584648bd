#include "analysis/placement.h"

#include "analysis/time/idle.h"
#include "util/cpus.h"
#include "util/rank_words.h"

static gt_cpus set_of(const gt_query *query, uint32_t text)
{
    return gt_cpus_parse(gt_query_string(query, text));
}

static void add_gpus(const gt_query *query, gt_place *place, const gt_placement_row *rows,
                     size_t count)
{
    gt_cpus own = set_of(query, place->cpus);
    gt_gpus used = gt_rank_gpus(query, place->rank);
    for (size_t g = 0; g < used.count; g++) {
        gt_gpu_place gpu = {.ordinal = used.items[g].ordinal};
        for (size_t i = 0; i < count; i++) {
            if (!rows[i].gpu || rows[i].gpu != used.items[g].device.uuid)
                continue;
            gt_cpus local = set_of(query, rows[i].cpus);
            gpu = (gt_gpu_place){gpu.ordinal, rows[i].cpus, rows[i].nodes,
                                 gt_cpus_count(&local) && gt_cpus_count(&own) &&
                                     !gt_cpus_shared(&local, &own)};
        }
        gt_push(&place->gpus, gpu);
    }
    free(used.items);
}

static gt_places read_places(const gt_query *query)
{
    gt_places places = {0};
    size_t count = 0;
    gt_placement_row *rows = gt_source_load(query->timeline, GT_PLACEMENTS, &count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        gt_place place = {.rank = gt_query_find_rank(query, rows[first].rank)};
        for (; end < count && rows[end].rank == rows[first].rank; end++)
            if (!rows[end].gpu)
                place = (gt_place){place.rank, rows[end].cpus, rows[end].cores,
                                   .nodes = rows[end].nodes};
        if (!place.rank || !place.cpus)
            continue;
        add_gpus(query, &place, rows + first, end - first);
        gt_push(&places, place);
    }
    free(rows);
    return places;
}

/* Without the cores, each CPU counts as one. */
static uint32_t room_of(const gt_place *place)
{
    return place->cores ? place->cores : place->cpus;
}

static int by_host_and_room(const void *left, const void *right)
{
    const gt_place *a = left, *b = right;
    return a->rank->host != b->rank->host ? GT_ORDER(a->rank->host, b->rank->host)
                                          : GT_ORDER(room_of(a), room_of(b));
}

static int by_rank(const void *a, const void *b)
{
    return GT_ORDER(((const gt_place *)a)->rank->rank, ((const gt_place *)b)->rank->rank);
}

typedef struct {
    gt_cpus cores;
    int count;
} room;

static bool lies_within(const room *inner, const room *outer)
{
    return inner->count && inner->count <= outer->count &&
           gt_cpus_shared(&inner->cores, &outer->cores) == inner->count;
}

/* Each rank's set of cores is tried for whether more ranks lie within it than it has cores. A rank
 * in several crowds is given the densest. */
static void find_crowds(const gt_query *query, gt_place *places, size_t count)
{
    room *rooms = gt_alloc(count, sizeof *rooms);
    for (size_t i = 0; i < count; i++) {
        rooms[i].cores = set_of(query, room_of(&places[i]));
        rooms[i].count = gt_cpus_count(&rooms[i].cores);
    }
    for (size_t r = 0; r < count; r++) {
        if (r && room_of(&places[r]) == room_of(&places[r - 1]))
            continue;
        int crowd = 0, cores = rooms[r].count;
        for (size_t i = 0; i < count; i++)
            crowd += lies_within(&rooms[i], &rooms[r]);
        for (size_t i = 0; i < count && crowd > cores; i++) {
            gt_place *one = &places[i];
            if (lies_within(&rooms[i], &rooms[r]) &&
                (int64_t)crowd * one->crowd_cores >= (int64_t)one->crowd * cores) {
                one->crowd = crowd;
                one->crowd_cores = cores;
            }
        }
    }
    free(rooms);
}

gt_places gt_find_places(const gt_query *query)
{
    gt_places places = read_places(query);
    gt_sort(&places, by_host_and_room);
    for (size_t first = 0, end = 0; first < places.count; first = end) {
        while (end < places.count && places.items[end].rank->host == places.items[first].rank->host)
            end++;
        find_crowds(query, places.items + first, end - first);
    }
    gt_sort(&places, by_rank);
    size_t kept = 0;
    for (size_t i = 0; i < places.count; i++) {
        if (gt_query_has_rank(query, places.items[i].rank->rank))
            places.items[kept++] = places.items[i];
        else
            free(places.items[i].gpus.items);
    }
    places.count = kept;
    return places;
}

void gt_places_free(gt_places *places)
{
    for (size_t i = 0; i < places->count; i++)
        free(places->items[i].gpus.items);
    free(places->items);
}

char *gt_crowding_words(const gt_query *query, const gt_places *places)
{
    gt_rank_list list = {0};
    size_t count = 0;
    const gt_place *worst = NULL;
    for (size_t i = 0; i < places->count; i++) {
        const gt_place *one = &places->items[i];
        if (!one->crowd)
            continue;
        gt_rank_list_add(&list, one->rank->rank, one->rank->rank);
        if (!count++ ||
            (int64_t)one->crowd * worst->crowd_cores > (int64_t)worst->crowd * one->crowd_cores)
            worst = one;
    }
    if (!worst)
        return NULL;
    char *text = gt_rank_list_name(&list, 40);
    *text = 'R';
    char *host = gt_printable(gt_query_string(query, worst->rank->host), 40);
    gt_append(&text, " had too few cores: on %s, %d ranks were confined to %d.", host, worst->crowd,
              worst->crowd_cores);
    free(host);
    return text;
}

static const gt_gpu_place *far_gpu(const gt_place *place)
{
    for (size_t i = 0; i < place->gpus.count; i++)
        if (place->gpus.items[i].is_far)
            return &place->gpus.items[i];
    return NULL;
}

char *gt_distance_words(const gt_query *query, const gt_places *places)
{
    gt_rank_list list = {0};
    size_t count = 0;
    const gt_place *first = NULL;
    for (size_t i = 0; i < places->count; i++) {
        if (!far_gpu(&places->items[i]))
            continue;
        gt_rank_list_add(&list, places->items[i].rank->rank, places->items[i].rank->rank);
        first = count++ ? first : &places->items[i];
    }
    if (!first)
        return NULL;
    char *text = gt_rank_list_name(&list, 40);
    *text = 'R';
    char *own = gt_printable(gt_query_string(query, first->cpus), 30);
    char *local = gt_printable(gt_query_string(query, far_gpu(first)->cpus), 30);
    gt_append(&text,
              " ran far from %s: rank %d on CPUs %s, while those local to its GPU %d are %s.",
              count > 1 ? "their GPUs" : "its GPU", first->rank->rank, own, far_gpu(first)->ordinal,
              local);
    free(local);
    free(own);
    return text;
}
