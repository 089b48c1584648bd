#include "analysis/gtanalyze/request.h"

#include "analysis/caveats.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/time/phase.h"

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
    if (query->style != GT_AS_COLUMN || query->is_narrowed || gt_captures_differ(query, window))
        return;
    gt_interval phase = gt_repeating_phase(query, window, GT_LARGE_SHARE);
    if (gt_length(phase) >= gt_length(window))
        return;
    char *flags = gt_stretch_flags(phase);
    gt_tell_caveat(query, "%s of this is start-up and shutdown; the repeating phase (%s) is %s",
                   gt_label_percent(gt_length(window) - gt_length(phase), gt_length(window)).text,
                   gt_label_time(gt_length(phase)).text, flags);
    free(flags);
}
