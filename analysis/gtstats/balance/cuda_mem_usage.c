#include "analysis/gtstats/coverage.h"
#include "analysis/terms.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},     {"gpu", GT_NUMBER, false},
    {"memory", GT_WORDS, false},    {"allocations", GT_NUMBER, false},
    {"frees", GT_NUMBER, false},    {"allocated_bytes", GT_BYTES, false},
    {"peak_bytes", GT_BYTES, true}, {"peak_at_ns", GT_TIME, false},
    {"end_bytes", GT_BYTES, false}, {"note", GT_WORDS, false}};

extern const gt_report gt_cuda_mem_usage;

/* One kind of memory on one GPU of a rank. */
typedef struct {
    int64_t gpu; /* -1 for memory of the host */
    uint8_t space;
    int32_t pid;
    bool has_processes, is_unpaired;
    int64_t allocations, frees, allocated, in_use, peak, peak_ns;
} usage;

typedef struct {
    size_t usage;
    int64_t bytes;
} block;

typedef struct {
    const gt_query *query;
    GT_VECTOR(usage) usages;
    gt_map blocks; /* that are in use */
} ledger;

/* The largest that is known, for the finding. */
typedef struct {
    usage of;
    int32_t rank;
    bool has_rows, has_doubts;
} record;

static size_t find_usage(ledger *book, const gt_allocation_row *row)
{
    int64_t gpu = gt_space_is_on_host(row->space) ? -1 : (int64_t)row->device;
    size_t at = 0;
    while (at < book->usages.count &&
           (book->usages.items[at].gpu != gpu || book->usages.items[at].space != row->space))
        at++;
    if (at == book->usages.count)
        gt_push(&book->usages, (usage){.gpu = gpu, .space = row->space, .pid = row->pid});
    return at;
}

static void note_peak(usage *of, int64_t time_ns)
{
    if (of->in_use > of->peak) {
        of->peak = of->in_use;
        of->peak_ns = time_ns;
    }
}

/* A free goes to the GPU that made the block, whichever was current. A free of nothing, or a second
 * block at one address, shows that a record is missing. */
static void enter(ledger *book, const gt_allocation_row *row, bool is_in_window)
{
    uint64_t key = gt_allocation_key(row);
    const block *known = gt_map_get(&book->blocks, key);
    size_t at = known && row->is_free ? known->usage : find_usage(book, row);
    usage *of = &book->usages.items[at];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a known block has its usage
    of->has_processes = of->has_processes || of->pid != row->pid;
    of->is_unpaired = of->is_unpaired || (row->is_free ? !known : known != NULL);
    if (known) {
        book->usages.items[known->usage].in_use -= known->bytes;
        book->usages.items[known->usage].is_unpaired |= !row->is_free;
        gt_map_remove(&book->blocks, key);
    }
    if (row->is_free) {
        of->frees += is_in_window;
        return;
    }
    block made = {at, (int64_t)row->bytes};
    *(block *)gt_map_put(&book->blocks, key) = made;
    if (__builtin_add_overflow(of->in_use, made.bytes, &of->in_use))
        gt_source_reject(book->query->timeline, "its allocations add up to more than can exist");
    if (is_in_window) {
        of->allocations++;
        of->allocated = gt_add_bytes(of->allocated, made.bytes);
        note_peak(of, row->time_ns);
    }
}

/* Allocations are recorded while capture is off too, so without flags the window has no ends. */
static void read_rank(ledger *book, const gt_rank_row *rank)
{
    gt_window window = {0};
    if (book->query->is_narrowed)
        window = gt_rank_window(book->query, rank, GT_WHOLE_RUN);
    else
        gt_window_add(&window, -GT_NEVER, GT_NEVER);
    gt_cursor rows = gt_cursor_over(book->query->timeline, GT_ALLOCATIONS, rank->allocations);
    const gt_allocation_row *row = gt_cursor_next(&rows);
    for (size_t i = 0; i < window.count; i++) {
        gt_interval part = window.items[i];
        for (; row && row->time_ns < part.from_ns; row = gt_cursor_next(&rows))
            enter(book, row, false);
        for (size_t u = 0; u < book->usages.count; u++)
            note_peak(&book->usages.items[u], part.from_ns);
        for (; row && row->time_ns < part.to_ns; row = gt_cursor_next(&rows))
            enter(book, row, true);
    }
    gt_cursor_close(&rows);
    free(window.items);
}

/* What went missing before the window matters as much as what did within it, and some losses have
 * no time. */
static const char *why_in_doubt(const gt_query *query, const gt_rank_row *rank)
{
    if (rank->lost)
        return "records were lost";
    gt_query so_far = *query;
    so_far.only = rank;
    so_far.limits.from_ns = 0;
    so_far.range = 0;
    char *missing = gt_missing_records(&so_far, &gt_cuda_mem_usage, false);
    bool is_complete = !missing;
    free(missing);
    return is_complete ? NULL : "the last records may be missing";
}

static int by_place(const void *left, const void *right)
{
    const usage *a = left, *b = right;
    return a->gpu != b->gpu ? GT_ORDER((uint64_t)a->gpu, (uint64_t)b->gpu)
                            : GT_ORDER(a->space, b->space);
}

static void add_usage(const gt_request *request, int32_t rank, const usage *of, const char *doubt,
                      record *largest)
{
    doubt = doubt ? doubt : of->is_unpaired ? "allocations and frees do not pair up" : NULL;
    char *note =
        doubt ? gt_format("%s; the recorded peak is %s", doubt, gt_label_bytes(of->peak).text)
        : of->has_processes ? gt_strdup("several processes; what one never freed counts to the end")
                            : NULL;
    gt_add_row(request,
               (gt_cell[]){gt_number(rank), gt_number_if(of->gpu >= 0, of->gpu),
                           gt_words(gt_space_names[of->space]), gt_number(of->allocations),
                           gt_number(of->frees), gt_number_if(of->allocated >= 0, of->allocated),
                           gt_number_if(!doubt, of->peak),
                           gt_number_if(!doubt && of->peak, of->peak_ns),
                           gt_number_if(!doubt, of->in_use), gt_words(note)});
    free(note);
    largest->has_rows = true;
    largest->has_doubts = largest->has_doubts || doubt;
    if (!doubt && of->gpu >= 0 && of->peak > largest->of.peak) {
        largest->of = *of;
        largest->rank = rank;
    }
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    record largest = {0};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (!rank->allocations.count)
            continue;
        ledger book = {.query = query, .blocks = GT_MAP_OF(block)};
        read_rank(&book, rank);
        gt_sort(&book.usages, by_place);
        const char *doubt = why_in_doubt(query, rank);
        for (size_t i = 0; i < book.usages.count; i++) {
            const usage *of = &book.usages.items[i];
            if (of->allocations || of->frees || of->peak)
                add_usage(request, rank->rank, of, doubt, &largest);
        }
        gt_map_clear(&book.blocks);
        free(book.usages.items);
    }
    if (largest.has_rows)
        gt_mention_missing_records(request);
    const usage *of = &largest.of;
    if (of->peak)
        gt_add_finding(request,
                       "The highest %speak is %s of %s memory, on GPU %lld of rank %d at %s, with "
                       "%s still in use at the end.",
                       largest.has_doubts ? "known " : "", gt_label_bytes(of->peak).text,
                       *gt_space_names[of->space] ? gt_space_names[of->space] : "some",
                       (long long)of->gpu, largest.rank, gt_label_time(of->peak_ns).text,
                       gt_label_bytes(of->in_use).text);
    if (largest.has_doubts)
        gt_add_finding(request, "Where records are missing, the peak is unknown; see the note.");
}

const gt_report gt_cuda_mem_usage = {
    .name = "cuda_mem_usage",
    .title = "CUDA allocations and their peak",
    .help =
        "For each rank, GPU and kind of memory: allocations, frees, the most bytes in use and "
        "when\n"
        "that was first so, and the bytes in use at the end. It takes gtwrap --cuda-memory-usage.\n"
        "With a window, what was allocated before it counts as in use. Where records may be\n"
        "missing, the peak and the end are empty, and the note says why.\n",
    .is_default = true,
    .ranks = GT_PER_RANK,
    .subject = "CUDA allocation",
    .collectors = GT_COLLECT_CUDA,
    .extras = GT_CUDA_ALLOCATIONS,
    GT_HEADINGS(headings),
    .spare = "frees|allocated_bytes|allocations",
    .run = run};
