#include "analysis/gtstats/gather.h"
#include "analysis/gtstats/mpi/calls.h"

#include <string.h>

static const gt_heading headings[] = {{"Total Message Volume", GT_BYTES, true},
                                      {"Instances", GT_NUMBER, false},
                                      GT_SPREAD_HEADINGS("", GT_BYTES),
                                      {"Source", GT_WORDS, false},
                                      {"Name", GT_WORDS, false}};

/* A size that is not known is left out, so that one cancelled receive does not empty a row. */
static void add_size(gt_batch *to, const char *source, const gt_call_row *call, int64_t bytes)
{
    gt_key key = {.texts = {source, gt_query_string(to->query, call->name)}};
    gt_group *group = gt_tally_group(&to->tally, key);
    if (bytes >= 0)
        gt_tally_add(&to->tally, group, 0, bytes);
    else
        group->sums[0]++;
}

static void add_call(gt_batch *to, const gt_call_row *call)
{
    if (!gt_is_mpi_call(to->request, call))
        return;
    if (call->role == GT_ROLE_COLLECTIVE && call->send_bytes)
        add_size(to, "coll_send", call, call->send_bytes);
    if (call->role == GT_ROLE_COLLECTIVE && call->recv_bytes)
        add_size(to, "coll_recv", call, call->recv_bytes);
    if (call->role != GT_ROLE_MESSAGE)
        return;
    gt_call_message messages[2];
    size_t count = gt_messages_of(call, messages);
    for (size_t i = 0; i < count; i++)
        add_size(to, "p2p", call, messages[i].bytes);
    if (!count)
        add_size(to, "p2p", call, GT_UNKNOWN);
}

static int by_count(const gt_group *a, const gt_group *b)
{
    return GT_ORDER(b->series->count, a->series->count);
}

static void mention_unknown(const gt_request *request, const gt_tally *tally)
{
    char *names = gt_strdup("");
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        char *name = gt_format(" %s,", group->key.texts[1]);
        if (group->sums[0] && !strstr(names, name))
            gt_append(&names, "%s", name);
        free(name);
    }
    if (*names)
        gt_add_caveat(request, "mpi_msg_size_sum leaves out sizes that were not recorded, of%.*s",
                      (int)strlen(names) - 1, names);
    free(names);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, by_count);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        /* Where no size is known there is no figure, not even a deviation of 0. */
        const gt_figures none = {.count = 1, .total = GT_UNKNOWN};
        int64_t count = group->series->count;
        const gt_figures *sizes = count ? group->series : &none;
        gt_add_row(request,
                   (gt_cell[]){gt_total(sizes), gt_number_if(count, count), GT_SPREAD_CELLS(sizes),
                               gt_words(group->key.texts[0]), gt_words(group->key.texts[1])});
    }
    mention_unknown(request, tally);
}

const gt_report gt_mpi_msg_size_sum = {
    .name = "mpi_msg_size_sum",
    .title = "bytes of each MPI call",
    .help =
        "A row for each call and Source (p2p, coll_send or coll_recv), the most frequent first.\n"
        "A receive counts what arrived, and an exchange both of its messages. A collective counts\n"
        "each block once for every member that needs it. A persistent request counts once, where\n"
        "it is made; mpi_call_sum counts its every start. Sizes that are not known, such as that\n"
        "of a cancelled receive, are left out, and a line on stderr names the call.\n",
    .is_default = true,
    .subject = "MPI message or collective with data",
    .collectors = GT_COLLECT_MPI,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.call = add_call},
    .run = run};
