#include "analysis/gtstats/host/flaws.h"

enum { NOTABLE_SHARE = 100 };

static void count_flaw(gt_flaws *flaws, gt_flaw flaw, uint32_t module, int64_t count)
{
    flaws->counts[flaw] += count;
    gt_leaders_add(&flaws->modules, flaw, module, (gt_sighting){.ns = count});
}

/* Without backtraces, a sample has one place and what is inlined there. */
static bool lacks_callers(const gt_stacks *stacks, uint32_t stack)
{
    const gt_stack_row *frame = gt_frame_at(stacks, stack);
    bool has_caller = false;
    for (; frame->caller; frame = gt_frame_at(stacks, frame->caller))
        has_caller = has_caller || !frame->is_inlined;
    return !has_caller ||
           strcmp(gt_query_string(stacks->query, frame->module), GT_MODULE_TRUNCATED) == 0;
}

void gt_flaws_add(gt_flaws *flaws, gt_stacks *stacks, uint32_t stack, int64_t count,
                  bool is_call_site)
{
    const gt_query *query = stacks->query;
    const gt_stack_row *own = gt_own_frame(stacks, stack);
    flaws->total += count;
    if (!own) {
        count_flaw(flaws, GT_NO_STACK, 0, count);
        return;
    }
    bool is_in_program = gt_is_program_frame(query, own);
    /* A script's frames never have lines. */
    bool is_script = strcmp(gt_query_string(query, own->module), GT_MODULE_PYTHON) == 0;
    if (is_in_program && !is_script && (!own->function || own->line <= 0))
        count_flaw(flaws, own->function ? GT_NO_LINE : GT_NO_SYMBOL, own->module, count);
    if (is_call_site && !is_in_program)
        count_flaw(flaws, GT_NO_OWN_SITE, own->module, count);
    if (!is_call_site && lacks_callers(stacks, stack))
        count_flaw(flaws, GT_TRUNCATED, 0, count);
}

/* Why gtwrap itself could not name the code, if a trace says so. The caller frees it. */
static char *find_symbols_note(const gt_query *query)
{
    char *note = NULL;
    for (const gt_rank_row *rank = NULL; !note && (rank = gt_query_next_rank(query, rank));)
        note = gt_symbols_note(query, rank);
    return note;
}

void gt_flaws_tell(gt_flaws *flaws, const gt_request *request, const char *things)
{
    static const char *const texts[GT_FLAW_COUNT][2] = {
        [GT_NO_STACK] = {"have no stack", "they count, but with no function"},
        [GT_NO_SYMBOL] = {"are in code that has no symbols",
                          "for its functions, build it with -g, do not strip it, and record again"},
        [GT_NO_LINE] = {"are in code that has no lines",
                        "for them, build it with -g and record again"},
        [GT_TRUNCATED] = {"have a stack that is cut short",
                          "their outer callers are missing. That comes of very deep stacks, of "
                          "code without unwind tables, or of gtwrap --backtrace none"},
        [GT_NO_OWN_SITE] = {"were made in a library or runtime",
                            "a call site is one frame, so that place is all that is known. From "
                            "Python it is mpi4py's, and not the script's line"}};
    for (gt_flaw flaw = 0; flaw < GT_FLAW_COUNT; flaw++) {
        if (flaws->counts[flaw] <= flaws->total / NOTABLE_SHARE)
            continue;
        uint32_t module = gt_best_lead(&flaws->modules, flaw, 1).detail;
        char *name = gt_printable(basename(gt_query_string(request->query, module)), 40);
        char *whose = request->query->only ? gt_format("rank %d's", request->query->only->rank)
                                           : gt_strdup("the");
        char *note = module && flaw != GT_NO_OWN_SITE ? find_symbols_note(request->query) : NULL;
        gt_add_caveat(request, "%s of %s %s %s%s%s; %s",
                      gt_label_percent(flaws->counts[flaw], flaws->total).text, whose, things,
                      texts[flaw][0], module ? ", most of all in " : "", name,
                      note ? note : texts[flaw][1]);
        free(note);
        free(whose);
        free(name);
    }
    gt_map_clear(&flaws->modules.sums);
}
