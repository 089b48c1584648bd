/* The page: the viewer from web/, and then the packets that it reads. They are a private matter
 * between the two, since every page carries its own viewer. */
#include "analysis/gtview/outputs.h"
#include "analysis/gtview/page/detail.h"
#include "analysis/gtview/page/meters.h"
#include "analysis/gtview/page/overview.h"
#include "analysis/gtview/page/traffic.h"

__asm__(".pushsection .rodata\n"
        "gt_viewer: .incbin \"" GT_VIEWER "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char gt_viewer[] __attribute__((visibility("hidden")));

/* NULL if there is no path. */
static gt_path_search *look_for_path(const gt_request *request)
{
    gt_interval span = gt_replay_span(&request->query, request->window);
    return gt_has_dependencies(&request->query) && gt_length(span) > 0
               ? gt_path_search_begin(&request->query, span)
               : NULL;
}

bool gt_write_page(FILE *out, const gt_request *request, const gt_page_wishes *wishes)
{
    fputs(gt_viewer, out);
    gt_page page = {out, strlen(gt_viewer), gt_budget_for(wishes->most_size)};
    gt_path_search *search = look_for_path(request);
    gt_findings findings;
    gt_findings_make(&findings, request);
    gt_foci foci = gt_choose_foci(&request->query, &findings, page.budget.focus_rows, false);
    gt_put_overview(&page, request, &findings, wishes->inputs);
    bool lacks_arrows = gt_put_traffic(&page, &request->query, &foci);
    bool lacks_readings = gt_put_meters(&page, &request->query);
    gt_path path = search ? gt_path_search_end(search) : (gt_path){0};
    bool is_reduced = gt_put_detail(&page, request, &findings, &foci, &path);
    gt_path_free(&path, &request->query);
    gt_findings_free(&findings);
    return is_reduced || lacks_arrows || lacks_readings;
}
