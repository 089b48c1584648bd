/* Deeds and causes as people read them. */
#include "analysis/time/deeds.h"
#include "util/base_name.h"

enum { NAME_WIDTH = 40, FUNCTION_WIDTH = 60 };

char *gt_copy_base_name(const char *name)
{
    gt_text_part base = gt_base_name(name);
    return gt_format("%.*s", (int)(base.end - base.start), name + base.start);
}

char *gt_short_name(const gt_query *query, uint32_t number)
{
    char *part = gt_copy_base_name(gt_query_string(query, number));
    char *text = gt_printable(part, NAME_WIDTH);
    free(part);
    return text;
}

char *gt_detail_text(const gt_query *query, uint32_t detail, gt_site site)
{
    return detail && !site.is_awaited ? gt_strdup(gt_query_string(query, detail))
                                      : gt_site_name(query, site);
}

/* Where the brackets that end at `end` begin, or 0. */
static size_t before_brackets(const char *name, size_t end)
{
    for (size_t depth = 0; end-- > 0;) {
        depth += strchr(">)}", name[end]) != NULL;
        if (strchr("<({", name[end]) && --depth == 0)
            return end;
    }
    return 0;
}

/* The name of the class, namespace or function that ends before the "::" at `at`; empty if there
 * is none. A lambda's is its braces. */
static gt_text_part scope_before(const char *name, size_t at)
{
    if (at < 3 || strncmp(name + at - 2, "::", 2) != 0)
        return (gt_text_part){0};
    size_t end = at - 2;
    if (name[end - 1] == '}')
        return (gt_text_part){before_brackets(name, end), end};
    if (end > strlen(" const") && strncmp(name + end - strlen(" const"), " const", 6) == 0)
        end -= strlen(" const");
    while (end && strchr(">)", name[end - 1]))
        end = before_brackets(name, end);
    size_t start = end;
    while (start && !strchr(": *&<>()[]{}", name[start - 1]))
        start--;
    return (gt_text_part){start, end};
}

/* As "PairLJCut::compute", or "a lambda of forces". Debugging data leaves out the parameters. */
static char *function_name(const char *full)
{
    const char *call = strstr(full, "operator()");
    while (call && strstr(call + 1, "operator()"))
        call = strstr(call + 1, "operator()");
    bool is_bare = call ? !strchr(call + strlen("operator()"), '(') && !strstr(call, "::")
                        : !strchr(full, '(') && strstr(full, "::");
    char *name = gt_format("%s%s", full, is_bare ? "()" : "");
    gt_text_part base = gt_base_name(name), scope = scope_before(name, base.start);
    base.end = (size_t)gt_min((int64_t)base.end, (int64_t)strlen(full));
    bool is_lambda = gt_begins_with(name + scope.start, "{lambda") &&
                     gt_begins_with(name + base.start, "operator");
    while (scope.end && name[scope.start] == '{')
        scope = scope_before(name, scope.start);
    int scope_length = (int)(scope.end - scope.start), length = (int)(base.end - base.start);
    char *whole = is_lambda ? gt_format("a lambda%s%.*s", scope_length ? " of " : "", scope_length,
                                        name + scope.start)
                            : gt_format("%.*s%s%.*s", scope_length, name + scope.start,
                                        scope_length ? "::" : "", length, name + base.start);
    char *text = gt_printable(whole, FUNCTION_WIDTH);
    free(whole);
    free(name);
    return text;
}

static char *describe_site(const gt_query *query, gt_site site)
{
    if (site.kind == GT_SITE_PREEMPTED || site.kind == GT_SITE_BLOCKED)
        return gt_strdup(site.kind == GT_SITE_BLOCKED ? "blocked or asleep" : "preempted");
    char *name = gt_site_name(query, site);
    char *text = site.kind == GT_SITE_NATIVE   ? function_name(name)
                 : site.kind == GT_SITE_OPENMP ? gt_strdup("an OpenMP barrier or other wait")
                                               : gt_printable(name, NAME_WIDTH);
    char *file = gt_printable(basename(gt_query_string(query, site.file)), NAME_WIDTH);
    if (site.file)
        gt_append(&text, " at %s", file);
    if (site.file && site.line > 0)
        gt_append(&text, ":%d", site.line);
    free(file);
    free(name);
    return text;
}

char *gt_describe_detail(const gt_query *query, uint32_t detail, gt_site site)
{
    char *text = gt_short_name(query, detail), *place = describe_site(query, site);
    gt_append(&text, "%s%s",
              !detail || !*place ? ""
              : site.is_awaited  ? " for a thread in "
                                 : " from ",
              place);
    if (site.is_awaited && !detail)
        gt_append(&text, " on another thread");
    free(place);
    return text;
}

char *gt_describe_deed(const gt_query *query, gt_deed deed)
{
    static const char *const phrases[GT_STATE_COUNT] = {
        [GT_CAUSE_MPI_WAIT] = "MPI wait",
        [GT_CAUSE_MPI_TRANSFER] = "MPI transfer",
        [GT_CAUSE_MPI_UNMATCHED] = "unmatched MPI calls",
        [GT_CAUSE_CUDA_LAUNCH] = "kernel launch calls",
        [GT_CAUSE_CUDA_SYNC] = "CUDA synchronisation",
        [GT_CAUSE_CUDA_COPY] = "CUDA copy calls",
        [GT_CAUSE_CUDA_ALLOC] = "CUDA allocation",
        [GT_CAUSE_CUDA_OTHER] = "other CUDA calls",
        [GT_CAUSE_PROFILER] = "the profiler",
        [GT_CAUSE_HOST] = "host code",
        [GT_CAUSE_QUEUED] = "queued work that had not started",
        [GT_CAUSE_GPU_SHARED] = "another rank's turn on the GPU",
        [GT_CAUSE_MPI_IO] = "MPI file I/O",
        [GT_CAUSE_MODULE_LOAD] = "loading and compiling kernels",
        [GT_CAUSE_PAGE_FAULT] = "page faults on unified memory",
        [GT_CAUSE_OS] = "system calls",
        [GT_STATE_GPU_BUSY] = "GPU work",
        [GT_STATE_GPU_COMM] = "communication on the GPU",
        [GT_STATE_GPU_COMM_WAIT] = "waiting on the GPU",
        [GT_STATE_UNKNOWN] = "unrecorded time",
        [GT_STATE_UNEXPLAINED] = "nothing that was recorded",
        [GT_STATE_SCATTERED] = "many small things"};
    char *detail = gt_describe_detail(query, deed.detail, deed.site);
    char *range = gt_printable(gt_query_string(query, deed.range), NAME_WIDTH);
    bool is_function = deed.state == GT_CAUSE_HOST &&
                       (deed.site.kind == GT_SITE_NATIVE || deed.site.kind == GT_SITE_SCRIPT ||
                        deed.site.kind == GT_SITE_OPENMP);
    bool is_part = deed.site.percent && deed.site.percent < GT_NEARLY_ALL;
    char *text = gt_strdup(is_function && !is_part ? detail : phrases[deed.state]);
    if (is_part)
        gt_append(&text, " (%d%% of it %s%s)", deed.site.percent,
                  gt_is_code(deed.site) || is_function ? "in " : "", detail);
    else if (*detail && !is_function)
        gt_append(&text, " (%s)", detail);
    if (deed.range)
        gt_append(&text, " in range '%s'", range);
    free(range);
    free(detail);
    return text;
}

char *gt_describe_cause(const gt_query *query, const gt_cause_total *cause)
{
    gt_lead lead = gt_has_sites(gt_shown_cause(cause->cause)) ? cause->lead : (gt_lead){0};
    return gt_describe_deed(query, (gt_deed){cause->range, cause->cause, lead.detail, lead.site});
}
