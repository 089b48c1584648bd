#include "analysis/gtview/page/detail.h"

#include "analysis/each_rank.h"
#include "analysis/gtview/page/encode.h"
#include "analysis/gtview/page/events.h"
#include "analysis/gtview/page/samples.h"
#include "analysis/scan.h"
#include "util/parallel.h"

enum {
    PACKET_SIZE = 100000, /* ranks share one until it has this much */
    LANE_SIZE = 24,       /* in the list of ranks, packed */
    RANK_SIZE = 48,
    SMALLEST_ITEM = 6,
    MOST_ITEMS = 600000, /* of one rank: they are all held, and all read by the browser at once */
    MOST_HOST_ITEMS = 200000,
    DRAFT_MEMORY = 600 << 20, /* for all threads */
    HOST_PART = 3 /* where both kinds of lane need more room, those of the host get a third */
};

typedef struct {
    gt_page *page;
    const gt_request *request;
    const gt_foci *foci;
    const gt_blame *blame;
    const gt_path *path;
    gt_foci host_foci;
    gt_page_names names;
    gt_page_frames frames;
    FILE *list;
    gt_bytes packet;
    size_t packet_number;
    int64_t room, weight; /* left for the ranks to come. Room is before packing, to be certain. */
    int64_t focus_room;
    bool is_reduced;
    const char *lead;                         /* of the next rank in the list */
    _Atomic int64_t known_room, known_weight; /* those two, for the threads that work ahead */
    int64_t weight_at_work; /* of as many ranks as can be at work; 0 on one thread */
} writer;

/* A rank's share depends on what those before it have left. So a thread drafts its lanes for a
 * generous guess, and they are reduced further once the share is known. */
typedef struct {
    int64_t share;
    gt_window focus, host_focus;
    gt_keyed_stacks stacks;
    gt_lanes lanes, host;
    gt_roots roots;
} draft;

static int by_arrival(const void *left, const void *right)
{
    return GT_ORDER((*(gt_item *const *)left)->link_ns, (*(gt_item *const *)right)->link_ns);
}

typedef struct {
    GT_VECTOR(gt_item *) waiting; /* by arrival */
    size_t first;
    gt_roots roots;
} root_search;

static void take_wait(void *context, const gt_traced_wait *wait)
{
    root_search *all = context;
    gt_item **items = all->waiting.items;
    while (all->first < all->waiting.count && items[all->first]->link_ns < wait->arrival_ns)
        all->first++;
    for (size_t i = all->first; i < all->waiting.count && items[i]->link_ns == wait->arrival_ns;
         i++)
        if (items[i]->late_rank == wait->late_rank && !items[i]->root) {
            gt_push(&all->roots, wait->root);
            items[i]->root = (uint32_t)all->roots.count;
        }
}

static gt_roots find_roots(const writer *to, const gt_rank_row *rank, gt_lanes *lanes)
{
    root_search all = {0};
    for (gt_lane *lane = lanes->lanes.items; lane < lanes->lanes.items + lanes->lanes.count; lane++)
        for (size_t i = 0; i < lane->items.count; i++)
            if (lane->items.items[i].late_rank >= 0)
                gt_push(&all.waiting, &lane->items.items[i]);
    gt_sort(&all.waiting, by_arrival);
    if (all.waiting.count)
        gt_blame_visit_waits(to->blame, to->request->window, rank, take_wait, &all);
    free(all.waiting.items);
    return all.roots;
}

static int64_t size_of(const gt_query *query, const gt_lanes *lanes)
{
    size_t size = 0;
    for (size_t i = 0; i < lanes->lanes.count; i++)
        if (lanes->lanes.items[i].items.count)
            size += LANE_SIZE + gt_lane_size(query, &lanes->lanes.items[i]);
    return (int64_t)size;
}

static void end_packet(writer *to)
{
    char *id = gt_format("lanes-%zu", to->packet_number++);
    gt_put_packet(to->page, id, to->packet.items, to->packet.count);
    to->packet.count = 0;
    free(id);
}

static void list_threads(writer *to, const gt_rank_row *rank)
{
    gt_rank_parts parts = gt_rank_parts_load(&to->request->query, rank);
    fputs(",\"threads\":[", to->list);
    for (size_t i = 0; i < parts.threads.count; i++) {
        const gt_rank_thread_row *thread = &parts.threads.items[i];
        fprintf(to->list, "%s[%d,%u]", i ? "," : "", thread->tid,
                gt_name_of(&to->names, thread->name, GT_NAME_PLAIN));
    }
    fputc(']', to->list);
    gt_rank_parts_free(&parts);
}

/* Each as its kind, owner, stream, level, first byte and number of items. */
static void put_lanes(writer *to, draft *from)
{
    const gt_lanes *lanes = &from->lanes;
    const char *comma = "";
    fputs(",\"lanes\":[", to->list);
    for (const gt_lane *lane = lanes->lanes.items; lane < lanes->lanes.items + lanes->lanes.count;
         lane++) {
        if (!lane->items.count)
            continue;
        fprintf(to->list, "%s[%d,%u,%u,%u,%zu,%zu]", comma, (int)lane->key.kind, lane->key.owner,
                lane->key.stream, lane->key.level, to->packet.count, lane->items.count);
        gt_encode_lane(&to->packet, lane, &from->roots, &from->stacks, &to->frames);
        comma = ",";
    }
    fputc(']', to->list);
}

static void list_reduction(writer *to, const gt_lanes *lanes)
{
    fputs("\"full\":[", to->list);
    for (size_t i = 0; i < lanes->focus->count && lanes->is_reduced; i++)
        fprintf(to->list, "%s[%lld,%lld]", i ? "," : "", (long long)lanes->focus->items[i].from_ns,
                (long long)lanes->focus->items[i].to_ns);
    fputc(']', to->list);
    gt_json_number(to->list, "grain",
                   !lanes->is_reduced            ? 0
                   : lanes->grain_ns == GT_NEVER ? -1
                                                 : lanes->grain_ns);
}

static void list_rank(writer *to, const gt_rank_row *rank, const gt_lanes *lanes,
                      const gt_lanes *host)
{
    fputc('{', to->list);
    list_reduction(to, lanes);
    fprintf(to->list, ",\"rank\":%d,\"packet\":%zu", rank->rank, to->packet_number);
    gt_json_number(to->list, "host", gt_name_of(&to->names, rank->host, GT_NAME_PLAIN));
    gt_json_number(to->list, "from", rank->start_ns);
    gt_json_number(to->list, "to", rank->end_ns);
    if (host->is_reduced) {
        fputs(",\"hostLanes\":{", to->list);
        list_reduction(to, host);
        fputc('}', to->list);
    }
}

/* A rank that is sampled does not take much of the room of those that are not. */
static int64_t weight_of(const gt_rank_row *rank)
{
    enum { FEW_ROWS = 10000 };
    int64_t rows = (int64_t)(rank->calls.count + rank->ranges.count + 2 * rank->work.count) + 100;
    return rows + gt_min(gt_host_rows(rank), rows / 2 + FEW_ROWS);
}

/* Returns their size. */
static int64_t make_fit(const gt_query *query, gt_lanes *lanes, int64_t room)
{
    int64_t size = size_of(query, lanes);
    while (size > room && gt_lanes_coarsen(lanes))
        size = size_of(query, lanes);
    return size;
}

static size_t items_for(int64_t room, int64_t most_items)
{
    return (size_t)gt_min(room / SMALLEST_ITEM, most_items);
}

static int64_t share_of(const gt_rank_row *rank, int64_t room, int64_t weight)
{
    return gt_scale(gt_max(room, 0), weight_of(rank), gt_max(weight, 1));
}

static void make_draft(const writer *to, const gt_rank_row *rank, int64_t share, draft *own)
{
    const gt_query *query = &to->request->query;
    *own = (draft){share,
                   gt_focus_window(to->foci, rank->rank),
                   gt_focus_window(&to->host_foci, rank->rank),
                   gt_keyed_stacks_load(query, rank),
                   .lanes = {&own->focus, .most_items = items_for(share, MOST_ITEMS)},
                   .host = {&own->host_focus, .most_items = items_for(share, MOST_HOST_ITEMS)}};
    gt_fill_lanes(&own->lanes, &own->stacks, rank, to->path);
    gt_fill_host_lanes(&own->host, &own->stacks, rank);
    make_fit(query, &own->lanes, share);
    own->roots = find_roots(to, rank, &own->lanes);
}

static void free_draft(draft *own)
{
    gt_lanes_free(&own->lanes);
    gt_keyed_stacks_free(&own->stacks);
    free(own->roots.items);
    free(own->host_focus.items);
    free(own->focus.items);
}

/* Shares grow fastest among the last ranks. */
static int64_t guess_share(const writer *to, const gt_rank_row *rank)
{
    int64_t room = gt_max(to->known_room, 0), weight = to->known_weight;
    int64_t share = share_of(rank, room, weight);
    return !to->weight_at_work
               ? share
               : gt_min(weight > 2 * to->weight_at_work ? share + share / 2 : 4 * share, room);
}

static void draft_rank(void *context, const gt_rank_row *rank, void *result)
{
    make_draft(context, rank, guess_share(context, rank), result);
}

/* Returns the size of all that is not in focus. */
static int64_t finish_draft(const writer *to, const gt_rank_row *rank, draft *own)
{
    const gt_query *query = &to->request->query;
    int64_t share = share_of(rank, to->room, to->weight);
    if (share > own->share && (own->lanes.grain_ns || own->host.grain_ns)) {
        gt_lanes_free(&own->host);
        free_draft(own);
        make_draft(to, rank, share, own);
    }
    gt_lanes_limit(&own->lanes, items_for(share, MOST_ITEMS));
    gt_lanes_limit(&own->host, items_for(share, MOST_HOST_ITEMS));
    int64_t size =
        make_fit(query, &own->lanes, share - gt_min(size_of(query, &own->host), share / HOST_PART));
    size += make_fit(query, &own->host, gt_max(share - size, 0));
    gt_name_sample_runs(&own->host, &own->stacks, rank);
    return size;
}

static void put_rank(void *context, const gt_rank_row *rank, void *result)
{
    writer *to = context;
    draft *own = result;
    int64_t size = finish_draft(to, rank, own);
    to->room -= size;
    to->weight -= weight_of(rank);
    to->is_reduced = to->is_reduced || own->lanes.is_reduced || own->host.is_reduced;

    int64_t first_byte = (int64_t)to->packet.count;
    fputs(to->lead, to->list);
    to->lead = ",";
    list_rank(to, rank, &own->lanes, &own->host);
    list_threads(to, rank);
    gt_lanes_absorb(&own->lanes, &own->host);
    gt_lanes_sort(&own->lanes);
    put_lanes(to, own);
    fputc('}', to->list);
    to->focus_room -= gt_max((int64_t)to->packet.count - first_byte - size, 0);
    to->room += gt_min(to->focus_room, 0);
    to->focus_room = gt_max(to->focus_room, 0);
    to->known_weight = to->weight;
    to->known_room = to->room;
    if (to->packet.count >= PACKET_SIZE)
        end_packet(to);
    free_draft(own);
}

static void put_ranks(writer *to)
{
    const gt_query *query = &to->request->query;
    int64_t heaviest = 0, largest = 1;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        int64_t share = 4 * share_of(rank, to->room, to->weight);
        size_t items = items_for(share, gt_min(2 * weight_of(rank), MOST_ITEMS)) +
                       items_for(share, gt_min(gt_host_rows(rank), MOST_HOST_ITEMS));
        largest = gt_max(largest, (int64_t)(2 * items * sizeof(gt_item)));
        heaviest = gt_max(heaviest, weight_of(rank));
    }
    int64_t workers = gt_clamp(DRAFT_MEMORY / largest, 1, (int64_t)gt_parallel_workers());
    to->weight_at_work = workers > 1 ? 2 * workers * heaviest : 0;
    to->known_room = to->room;
    to->known_weight = to->weight;
    gt_each_rank(query, &(gt_rank_job){"drawing the ranks", draft_rank, put_rank, to, sizeof(draft),
                                       .most_workers = (size_t)workers});
}

/* For the list of ranks, and for what only some jobs have. */
static void hold_room_back(writer *to, const gt_findings *findings)
{
    const gt_query *query = &to->request->query;
    const gt_budget *budget = &to->page->budget;
    bool has_stacks = false, has_host_rows = false;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        to->weight += weight_of(rank);
        to->room -= RANK_SIZE + 4 * (int64_t)rank->threads.count;
        has_stacks = has_stacks || rank->stacks.count;
        has_host_rows = has_host_rows || gt_host_rows(rank);
    }
    to->frames = (gt_page_frames){&to->names, .room = has_stacks ? budget->frames_size : 0};
    to->room -= to->frames.room;
    if (has_host_rows) {
        to->host_foci = gt_choose_foci(query, findings, budget->focus_rows, true);
        to->focus_room += budget->host_focus_size;
        to->room -= budget->host_focus_size;
    }
}

bool gt_put_detail(gt_page *page, const gt_request *request, const gt_findings *findings,
                   const gt_foci *foci, const gt_path *path)
{
    const gt_query *query = &request->query;
    const gt_budget *budget = &page->budget;
    gt_json json;
    writer to = {page,
                 request,
                 foci,
                 findings->diagnosis.blame,
                 path,
                 .list = gt_json_begin(&json),
                 .room = (budget->size - (int64_t)page->size - budget->names_size) / 4 * 3 -
                         budget->focus_size,
                 .focus_room = budget->focus_size,
                 .lead = "{\"ranks\":["};
    hold_room_back(&to, findings);
    put_ranks(&to);
    end_packet(&to);
    fputc(']', to.list);
    gt_json_number(to.list, "frames", (int64_t)gt_put_frames(page, &to.frames));
    fflush(to.list);
    int64_t left = budget->size - (int64_t)(page->size + gt_packet_size(json.text, json.size));
    int64_t cut_to = gt_put_names(page, query, &to.names, gt_max(left, budget->names_size));
    gt_json_number(to.list, "namesCutTo", cut_to);
    fputc('}', to.list);
    gt_json_end(&json, page, "ranks");
    free(to.packet.items);
    return to.is_reduced || cut_to >= 0;
}
