#include "analysis/gtstats/report.h"
#include "analysis/placement.h"
#include "util/cpus.h"
#include "util/rank_words.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"host", GT_WORDS, false},
    {"cpus", GT_WORDS, false},       {"cores", GT_NUMBER, false},
    {"numa_nodes", GT_WORDS, false}, {"gpu", GT_NUMBER, false},
    {"gpu_cpus", GT_WORDS, false},   {"gpu_numa_node", GT_WORDS, false},
    {"preempted_ns", GT_TIME, true}, {"fault", GT_WORDS, false}};

static void add_rows(const gt_request *request, const gt_place *place, int threads)
{
    static const char *const faults[3][2] = {
        {"", "far"}, {"threads", "threads, far"}, {"crowded", "crowded, far"}};
    const gt_query *query = request->query;
    gt_cpus cores = gt_cpus_parse(gt_query_string(query, place->cores));
    int64_t preempted_ns = gt_measure_preemption(query, place->rank, GT_WHOLE_RUN).ns;
    for (size_t i = 0; i < place->gpus.count || !i; i++) {
        gt_gpu_place gpu = place->gpus.count ? place->gpus.items[i] : (gt_gpu_place){.ordinal = -1};
        gt_add_row(
            request,
            (gt_cell[]){
                gt_number(place->rank->rank), gt_words(gt_query_string(query, place->rank->host)),
                gt_words(gt_query_string(query, place->cpus)),
                gt_number_if(place->cores, gt_cpus_count(&cores)),
                gt_words(gt_query_string(query, place->nodes)), gt_unless_negative(gpu.ordinal),
                gt_words(gt_query_string(query, gpu.cpus)),
                gt_words(gt_query_string(query, gpu.nodes)), gt_unless_negative(preempted_ns),
                gt_words(faults[place->crowd ? 2 : threads > 0][gpu.is_far])});
    }
}

static void mention_absent(const gt_request *request, const gt_places *places)
{
    gt_rank_list list = {0};
    size_t next = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(request->query, rank));) {
        if (next < places->count && places->items[next].rank == rank)
            next++;
        else
            gt_rank_list_add(&list, rank->rank, rank->rank);
    }
    char *ranks = gt_rank_list_name(&list, 80);
    if (ranks)
        gt_add_caveat(request,
                      "the placement of %s is not in the trace, as when a rank ends at once or "
                      "records nothing",
                      ranks);
    free(ranks);
}

static void run(const gt_request *request)
{
    gt_places places = gt_find_places(request->query);
    char *on_threads = NULL;
    for (const gt_place *one = places.items; one < places.items + places.count; one++) {
        int threads = gt_count_crowded_threads(request->query, one, GT_WHOLE_RUN);
        add_rows(request, one, threads);
        if (threads && !on_threads)
            on_threads = gt_thread_crowding_words(request->query, one, threads);
    }
    char *findings[] = {gt_crowding_words(request->query, &places), on_threads,
                        gt_distance_words(request->query, &places)};
    for (size_t i = 0; i < GT_COUNT(findings); i++) {
        if (findings[i])
            gt_add_finding(request, "%s", findings[i]);
        free(findings[i]);
    }
    mention_absent(request, &places);
    gt_places_free(&places);
}

const gt_report gt_placement_sum = {
    .name = "placement_sum",
    .title = "the CPUs of each rank, and those near its GPU",
    .help =
        "A row for each rank and GPU that it used. `cpus` are those that its working threads were\n"
        "last allowed to run on. `fault` is crowded where more ranks are confined to some cores\n"
        "than those are, threads where its own busy threads outnumber its CPUs, and far where "
        "none\n"
        "of its CPUs is local to the GPU. threads, and `preempted_ns` for which its main thread\n"
        "waited for a core, take gtwrap --cpuctxsw, and alone follow the window flags.\n",
    .ranks = GT_PER_RANK,
    .subject = "placement",
    GT_HEADINGS(headings),
    .spare = "gpu_numa_node|numa_nodes",
    .run = run};
