#include "analysis/gtanalyze/request.h"

#include "analysis/gtanalyze/replay/replay.h"

int64_t gt_run_time(const gt_request *request)
{
    const gt_query *query = &request->query;
    int64_t longest_ns = 0;
    for (size_t i = 0; i < query->rank_count; i++) {
        gt_window own = gt_rank_window(query, &query->ranks[i], request->window);
        longest_ns = gt_max(longest_ns, gt_window_length(&own));
        free(own.items);
    }
    return longest_ns;
}

void gt_need_dependencies(const gt_request *request)
{
    if (!gt_has_dependencies(&request->query))
        gt_die("this timeline lacks the dependencies that a replay needs; merge its traces again");
}
