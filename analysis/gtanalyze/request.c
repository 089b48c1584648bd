#include "analysis/gtanalyze/request.h"

#include "analysis/caveats.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/time/phase.h"

/* What the user chose not to capture would drown the findings. */
gt_request gt_request_open(char *const *paths, int count, bool takes_any_time)
{
    gt_request request = {0};
    gt_query_open(&request.query, paths, count);
    request.query.is_captured_only = true;
    request.window =
        takes_any_time ? gt_find_job_window(&request.query) : gt_job_window(&request.query);
    if (gt_limits_miss(&request.query, request.window))
        gt_need_some_time(&request.query);
    request.inputs = gt_query_as_words(paths, count);
    return request;
}

void gt_request_close(gt_request *request)
{
    gt_query_close(&request->query);
    free(request->inputs);
}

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

void gt_tell_phase(const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_interval window = request->window;
    if (query->style != GT_AS_COLUMN)
        return;
    gt_interval phase = gt_main_stretch(query, window, GT_LARGE_SHARE);
    if (gt_length(phase) >= gt_length(window))
        return;
    char *flags = gt_stretch_flags(phase);
    gt_tell_caveat(query, "%s of this is start-up and shutdown; the repeating phase (%s) is %s",
                   gt_label_percent(gt_length(window) - gt_length(phase), gt_length(window)).text,
                   gt_label_time(gt_length(phase)).text, flags);
    free(flags);
}
