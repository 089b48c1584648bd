#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/report.h"
#include "util/sorter.h"

/* The space before GPU is in the header of Nsight Systems, which scripts look up. */
static const gt_heading headings[] = {
    {"Virtual Address", GT_ADDRESS, false},        {"HtoD Migration size", GT_NSYS_BYTES, false},
    {"DtoH Migration size", GT_NSYS_BYTES, false}, {"CPU Page Faults", GT_NUMBER, false},
    {" GPU Page Faults", GT_NUMBER, false},        {"Migration Throughput", GT_NSYS_RATE, true}};

typedef struct {
    int64_t address, kind, amount, duration_ns;
} event;

typedef struct {
    int64_t slowness; /* minus the throughput; 1 if there is none */
    int64_t sort; /* among equals, those with CPU faults come first, then those with GPU faults */
    int64_t address;
    int64_t amounts[GT_PAGING_KINDS], moving_ns;
    bool has[GT_PAGING_KINDS];
} page;

static gt_sorter *read_events(const gt_query *query)
{
    gt_sorter *events = gt_sorter_create(sizeof(event), 1, GT_SORTER_MEMORY);
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_scan scan = gt_scan_begin(query, rank, GT_PAGING, rank->paging);
        for (const gt_paging_row *row; (row = gt_scan_next(&scan));) {
            /* A CPU fault has a duration only to show what it held up. */
            if (row->kind < GT_PAGING_KINDS && row->kind != GT_PAGING_BETWEEN_DEVICES)
                gt_sorter_add(events,
                              &(event){(int64_t)row->address, row->kind, (int64_t)row->amount,
                                       row->kind <= GT_PAGING_TO_HOST ? row->duration_ns : 0});
        }
    }
    return events;
}

static gt_cell throughput(const page *sum)
{
    return gt_throughput(
        gt_add_bytes(sum->amounts[GT_PAGING_TO_DEVICE], sum->amounts[GT_PAGING_TO_HOST]),
        sum->moving_ns);
}

static void add_event(page *sum, const event *next)
{
    sum->has[next->kind] = true;
    sum->amounts[next->kind] = gt_add_bytes(sum->amounts[next->kind], next->amount);
    sum->moving_ns = gt_add_bytes(sum->moving_ns, next->duration_ns);
}

static gt_sorter *add_up_pages(gt_sorter *events, page *all)
{
    gt_sorter *pages = gt_sorter_create(sizeof(page), 3, GT_SORTER_MEMORY);
    for (const event *next = gt_sorter_first(events); next;) {
        page sum = {.address = next->address};
        for (; next && next->address == sum.address; next = gt_sorter_next(events)) {
            add_event(&sum, next);
            add_event(all, next);
        }
        gt_cell rate = throughput(&sum);
        sum.slowness = rate.is_known ? -gt_cell_whole(rate) : 1;
        sum.sort = sum.has[GT_PAGING_CPU_FAULT]   ? 0
                   : sum.has[GT_PAGING_GPU_FAULT] ? 1
                   : sum.has[GT_PAGING_TO_HOST]   ? 2
                                                  : 3;
        gt_sorter_add(pages, &sum);
    }
    return pages;
}

static gt_cell amount(const page *sum, gt_paging_kind kind)
{
    return gt_number_if(sum->has[kind] && sum->amounts[kind] >= 0, sum->amounts[kind]);
}

static void run(const gt_request *request)
{
    page all = {0};
    gt_sorter *events = read_events(request->query), *pages = add_up_pages(events, &all);
    int64_t count = 0;
    for (const page *sum = gt_sorter_first(pages); sum; sum = gt_sorter_next(pages))
        if (count++ < request->rows)
            gt_add_row(request,
                       (gt_cell[]){gt_number(sum->address), amount(sum, GT_PAGING_TO_DEVICE),
                                   amount(sum, GT_PAGING_TO_HOST), amount(sum, GT_PAGING_CPU_FAULT),
                                   amount(sum, GT_PAGING_GPU_FAULT), throughput(sum)});
    if (throughput(&all).is_known)
        gt_add_finding(request, "%s migrated to GPUs and %s back, in %s.%s",
                       gt_label_bytes(all.amounts[GT_PAGING_TO_DEVICE]).text,
                       gt_label_bytes(all.amounts[GT_PAGING_TO_HOST]).text,
                       gt_label_time(all.moving_ns).text,
                       count > request->rows ? " um_sum:rows=-1 lists all addresses." : "");
    gt_sorter_free(events);
    gt_sorter_free(pages);
}

const gt_report gt_um_sum = {
    .name = "um_sum",
    .older_name = "unifiedmemory",
    .title = "migrations and page faults by address",
    .help = "For each address of unified memory: the bytes that migrated to a GPU and back, the\n"
            "page faults, and the throughput of the migrations, the highest first. Without\n"
            ":rows it lists 10. The same address in two processes is one row, unless --by-rank\n"
            "tells them apart.\n",
    .arguments = GT_ARG_ROWS,
    .default_rows = 10,
    .is_default = true,
    .subject = "migration or page fault of unified memory",
    .collectors = GT_COLLECT_CUDA,
    .extras = GT_CUDA_MIGRATIONS | GT_CUDA_CPU_FAULTS | GT_CUDA_GPU_FAULTS,
    GT_HEADINGS(headings),
    .spare = " GPU Page Faults",
    .run = run};
