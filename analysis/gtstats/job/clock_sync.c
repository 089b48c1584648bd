#include "analysis/gtstats/report.h"
#include "util/text.h"

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},    {"host", GT_WORDS, false},
                                      {"offset_ns", GT_TIME, false}, {"drift_ppm", GT_PPM, false},
                                      {"error_ns", GT_TIME, true},   {"method", GT_WORDS, false}};

static const char *const methods[] = {"same_host", "messages", "realtime"};

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    int64_t worst_ns = 0, unbounded = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (!(rank->drift_ppm > -1e15 && rank->drift_ppm < 1e15))
            gt_source_reject(query->timeline, "a rank's clock makes no sense");
        worst_ns = gt_max(worst_ns, rank->error_ns);
        unbounded += rank->error_ns < 0;
        gt_add_row(request, (gt_cell[]){gt_number(rank->rank),
                                        gt_words(gt_query_string(query, rank->host)),
                                        gt_number(rank->offset_ns),
                                        {.is_known = true, .real = rank->drift_ppm},
                                        gt_number_if(rank->error_ns >= 0, rank->error_ns),
                                        gt_words(methods[rank->sync_method])});
    }
    if (unbounded)
        gt_add_finding(request,
                       "The traffic does not bound the clock of %lld of these ranks, so its "
                       "error is unknown.",
                       (long long)unbounded);
    else if (worst_ns)
        gt_add_finding(request, "Once corrected, every clock is within %s of rank %d's.",
                       gt_label_time(worst_ns).text, query->ranks[0].rank);
    else
        gt_add_finding(request, "These ranks share one clock.");
}

const gt_report gt_clock_sync = {.name = "clock_sync",
                                 .title = "each rank's clock offset, drift and error",
                                 .help = "A rank's clock against that of the lowest recorded rank. "
                                         "`error_ns` is empty where the traffic\n"
                                         "does not bound it. The window flags do not apply.\n",
                                 .is_default = true,
                                 .ranks = GT_PER_RANK,
                                 .subject = "rank",
                                 GT_HEADINGS(headings),
                                 .run = run};
