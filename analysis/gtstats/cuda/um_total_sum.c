#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/report.h"

/* PageFaults is one word in the header of Nsight Systems, which scripts look up. */
static const gt_heading headings[] = {{"Total HtoD Migration Size", GT_NSYS_BYTES, false},
                                      {"Total DtoH Migration Size", GT_NSYS_BYTES, false},
                                      {"Total CPU Page Faults", GT_NUMBER, false},
                                      {"Total GPU PageFaults", GT_NUMBER, false},
                                      {"Minimum Virtual Address", GT_ADDRESS, false},
                                      {"Maximum Virtual Address", GT_ADDRESS, false}};

typedef struct {
    int64_t amounts[GT_PAGING_KINDS];
    uint64_t lowest, highest;
    unsigned extras; /* that every rank with an event has recorded */
} totals;

static void add_rank(const gt_query *query, const gt_rank_row *rank, totals *sum)
{
    gt_scan scan = gt_scan_begin(query, rank, GT_PAGING, rank->paging);
    for (const gt_paging_row *row; (row = gt_scan_next(&scan));) {
        if (row->kind >= GT_PAGING_KINDS || row->kind == GT_PAGING_BETWEEN_DEVICES)
            continue;
        sum->amounts[row->kind] = gt_add_bytes(sum->amounts[row->kind], (int64_t)row->amount);
        sum->lowest = row->address < sum->lowest ? row->address : sum->lowest;
        sum->highest = row->address > sum->highest ? row->address : sum->highest;
        sum->extras &= (unsigned)rank->cuda_extras;
    }
}

static gt_cell amount(const totals *sum, gt_paging_kind kind, unsigned extra)
{
    return gt_number_if(sum->extras & extra && sum->amounts[kind] >= 0, sum->amounts[kind]);
}

static void run(const gt_request *request)
{
    totals sum = {.lowest = UINT64_MAX, .extras = ~0U};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(request->query, rank));)
        add_rank(request->query, rank, &sum);
    if (sum.lowest <= sum.highest)
        gt_add_row(request,
                   (gt_cell[]){amount(&sum, GT_PAGING_TO_DEVICE, GT_CUDA_MIGRATIONS),
                               amount(&sum, GT_PAGING_TO_HOST, GT_CUDA_MIGRATIONS),
                               amount(&sum, GT_PAGING_CPU_FAULT, GT_CUDA_CPU_FAULTS),
                               amount(&sum, GT_PAGING_GPU_FAULT, GT_CUDA_GPU_FAULTS),
                               gt_number((int64_t)sum.lowest), gt_number((int64_t)sum.highest)});
}

const gt_report gt_um_total_sum = {
    .name = "um_total_sum",
    .older_name = "unifiedmemorytotals",
    .title = "all migrations and page faults",
    .help = "One row for all unified memory: the bytes that migrated to a GPU and back, the page\n"
            "faults, and the lowest and highest address at which any of them began. Faults are\n"
            "empty unless gtwrap was told to record them.\n",
    .subject = "migration or page fault of unified memory",
    .collectors = GT_COLLECT_CUDA,
    .extras = GT_CUDA_MIGRATIONS | GT_CUDA_CPU_FAULTS | GT_CUDA_GPU_FAULTS,
    GT_HEADINGS(headings),
    .spare = "Maximum Virtual Address|Minimum Virtual Address",
    .run = run};
