#include "analysis/gtstats/cuda/blocking_copies.h"

#include "analysis/gtstats/gather.h"

#include <string.h>

enum { CALL_TIME, BYTES };       /* series */
enum { WAITING, COPYING };       /* sums */
enum { NOTABLE_SHARE = 20 };     /* a twentieth */
enum { RECENT_OPERATIONS = 32 }; /* enough for the streams that run at once */

typedef struct {
    int64_t end_ns;
    uint32_t gpu;
} ending;

static bool blocks_its_call(const gt_work_row *work)
{
    return work->kind == GT_GPU_COPY && work->call_duration_ns >= 0 && work->call_start_ns >= 0 &&
           work->start_ns >= work->call_start_ns &&
           gt_work_end(work) - work->call_start_ns <= work->call_duration_ns;
}

/* Work that went on beside the copy cannot have held it up. */
static int64_t time_behind_work(const gt_work_row *copy, const ending *recent)
{
    int64_t free_ns = copy->call_start_ns;
    for (size_t i = 0; i < RECENT_OPERATIONS; i++)
        if (recent[i].gpu == copy->gpu && recent[i].end_ns <= copy->start_ns)
            free_ns = gt_max(free_ns, recent[i].end_ns);
    return free_ns - copy->call_start_ns;
}

static void tally_rank(gt_batch *to)
{
    const gt_query *query = to->query;
    const gt_rank_row *rank = to->rank;
    gt_tally *tally = &to->tally;
    ending recent[RECENT_OPERATIONS] = {0};
    size_t seen = 0;
    uint64_t last_call = 0; /* one call may make several copies, and counts once */
    gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_scan_next(&scan));) {
        if (blocks_its_call(work)) {
            gt_key key = {
                .texts = {gt_query_string(query, work->call), gt_query_string(query, work->name)}};
            gt_group *group = gt_tally_group(tally, key);
            if (work->correlation != last_call) {
                gt_tally_add(tally, group, CALL_TIME, work->call_duration_ns);
                group->sums[WAITING] =
                    gt_add_bytes(group->sums[WAITING], time_behind_work(work, recent));
            }
            gt_tally_add(tally, group, BYTES, (int64_t)work->bytes);
            group->sums[COPYING] = gt_add_bytes(group->sums[COPYING], work->duration_ns);
            last_call = work->correlation;
        }
        recent[seen++ % RECENT_OPERATIONS] = (ending){gt_work_end(work), work->gpu};
    }
}

static void describe(const gt_request *request, const gt_group *group, int64_t calls_ns)
{
    const gt_figures *time = &group->series[CALL_TIME], *bytes = &group->series[BYTES];
    const char *copy = group->key.texts[1];
    bool is_mostly_waiting =
        group->sums[WAITING] > time->total / 2 && group->sums[COPYING] < time->total / 10;
    gt_add_finding(
        request,
        "The host blocks in %s for %s, %s of its time in CUDA calls, on %lld %s of %s%s%s. %s "
        "of that time is waiting for earlier GPU work to end; moving the bytes is %s.%s",
        group->key.texts[0], gt_label_time(time->total).text,
        gt_label_percent(time->total, calls_ns).text, (long long)bytes->count,
        bytes->count == 1 ? "copy" : "copies",
        bytes->spread.min == bytes->spread.max ? "" : "typically ",
        gt_label_bytes(gt_cell_whole(gt_median(bytes))).text,
        strstr(copy, "-to-Host")   ? " to the host"
        : strstr(copy, "Host-to-") ? " from the host"
                                   : "",
        gt_label_percent(group->sums[WAITING], time->total).text,
        gt_label_percent(group->sums[COPYING], time->total).text,
        is_mostly_waiting ? " So a faster copy would not help; gtgaps shows what these stops cost "
                            "the GPU."
                          : "");
}

void gt_find_blocking_copies(const gt_request *request, int64_t calls_ns)
{
    gt_tally tally = {0};
    gt_gather(request->query, &(gt_order){&(gt_gatherer){.rank = tally_rank}, request, &tally}, 1);
    gt_tally_finish(&tally, gt_by_total);
    const gt_group *first = tally.groups.count ? tally.groups.items[0] : NULL;
    if (first && first->series->total > calls_ns / NOTABLE_SHARE &&
        first->series->total <= calls_ns)
        describe(request, first, calls_ns);
    gt_tally_free(&tally);
}
