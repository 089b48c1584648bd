#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/gather.h"

static const gt_heading headings[] = {{"PID", GT_NUMBER, false},
                                      {"TID", GT_NUMBER, false},
                                      {"DevId", GT_NUMBER, false},
                                      {"Count", GT_NUMBER, true},
                                      {"QCount", GT_NUMBER, false},
                                      GT_SPREAD_HEADINGS("T", GT_NSYS_TIME),
                                      GT_SPREAD_HEADINGS("A", GT_NSYS_TIME),
                                      GT_SPREAD_HEADINGS("Q", GT_NSYS_TIME),
                                      GT_SPREAD_HEADINGS("K", GT_NSYS_TIME),
                                      {"API Name", GT_WORDS, false},
                                      {"Kernel Name", GT_WORDS, false}};

enum { TOTAL, CALL, QUEUE, KERNEL };

static void add_launch(void *context, const gt_operation *kernel)
{
    gt_batch *all = context;
    gt_tally *tally = &all->tally;
    gt_launch_times times;
    if (!gt_time_launch(all->request, &kernel->work, &times))
        return;
    /* Ranks on two hosts may have the same process id. */
    gt_key key = {{gt_query_string(all->request->query, kernel->work.call), kernel->name},
                  {kernel->pid, kernel->tid, kernel->ordinal, kernel->rank}};
    gt_group *group = gt_tally_group(tally, key);
    gt_tally_add(tally, group, TOTAL, times.total_ns);
    gt_tally_add(tally, group, CALL, times.call_ns);
    gt_tally_add(tally, group, KERNEL, times.kernel_ns);
    if (times.queue_ns >= 0)
        gt_tally_add(tally, group, QUEUE, times.queue_ns);
}

static int by_average(const gt_group *a, const gt_group *b)
{
    double left = gt_tenths(gt_average(a->series).real),
           right = gt_tenths(gt_average(b->series).real);
    return GT_ORDER(right, left);
}

static void find_averages(const gt_request *request, const gt_tally *tally)
{
    int64_t count = 0, totals[GT_SERIES] = {0};
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_figures *series = tally->groups.items[i]->series;
        count += series->count;
        for (size_t s = 0; s < GT_SERIES; s++)
            totals[s] = gt_add_bytes(totals[s], series[s].total);
    }
    if (count && totals[CALL] >= 0 && totals[QUEUE] >= 0 && totals[KERNEL] >= 0)
        gt_add_finding(request,
                       "On average a launch spends %s in its call (A), %s in the queue (Q) and %s "
                       "in its kernel (K).",
                       gt_label_time(totals[CALL] / count).text,
                       gt_label_time(totals[QUEUE] / count).text,
                       gt_label_time(totals[KERNEL] / count).text);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, by_average);
    for (size_t i = 0; i < tally->groups.count; i++) {
        const gt_key *key = &tally->groups.items[i]->key;
        const gt_figures *series = tally->groups.items[i]->series;
        gt_add_row(request,
                   (gt_cell[]){gt_number(key->numbers[0]), gt_number(key->numbers[1]),
                               gt_number(key->numbers[2]), gt_number(series[TOTAL].count),
                               gt_number(series[QUEUE].count), GT_SPREAD_CELLS(&series[TOTAL]),
                               GT_SPREAD_CELLS(&series[CALL]), GT_SPREAD_CELLS(&series[QUEUE]),
                               GT_SPREAD_CELLS(&series[KERNEL]), gt_words(key->texts[0]),
                               gt_words(key->texts[1])});
    }
    find_averages(request, tally);
}

const gt_report gt_cuda_kern_exec_sum = {
    .name = "cuda_kern_exec_sum",
    .older_name = "kernexecsum",
    .title = "API, queue and kernel time of launches",
    .help = "Splits launches, by thread, GPU, call and kernel, into the time of the call (A),\n"
            "that from its return to the kernel's start (Q), and that of the kernel (K). T runs\n"
            "from the call's start until both have ended. A kernel that began before its call\n"
            "returned has no queue time; QCount counts the others. The longest TAvg comes\n"
            "first.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "CUDA kernel",
    .collectors = GT_COLLECT_CUDA,
    .spare = "TStdDev|AStdDev|QStdDev|KStdDev|TMin|AMin|QMin|KMin|TMed|AMed|QMed|KMed|"
             "TMax|AMax|QMax|KMax|PID|API Name|DevId",
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = add_launch, .kinds = GT_KERNELS},
    .run = run};
