#include "wrap/collect/cupti_calls.h"

#include "trace/ring_cuda.h"
#include "util/map.h"
#include "wrap/collect/collect.h"
#include "wrap/collect/cupti_backtraces.h"
#include "wrap/collect/cupti_replayed.h"

_Static_assert(GT_NAMES_CUDA + 2 * GT_CUPTI_IDS <= GT_NAMES_END, "every call needs a number");
_Static_assert((int)cudaErrorNotReady == (int)CUDA_ERROR_NOT_READY, "queries fail alike");

enum { MOST_FOLDS = 32 };

static gt_cuda_class classes[2][GT_CUPTI_IDS];
static gt_map capturing = GT_MAP_OF(int); /* by thread: the stream captures that it has open */
static _Atomic uint32_t ignored_tid;
static __thread bool calls_are_ours;

/* One for each thread and name, so that counts by name stay exact. */
static gt_cuda_record folds[MOST_FOLDS];
static size_t fold_count;
static atomic_size_t poll_count;

static uint32_t name_of(bool is_driver, uint32_t id)
{
    return GT_NAMES_CUDA + (is_driver ? GT_CUPTI_IDS : 0) + id;
}

bool gt_calls_is_traced(bool is_driver, uint32_t id)
{
    return id < GT_CUPTI_IDS && classes[is_driver][id].role != GT_CUDA_UNTRACED;
}

gt_cuda_class gt_calls_class(bool is_driver, uint32_t id)
{
    return id < GT_CUPTI_IDS ? classes[is_driver][id] : (gt_cuda_class){0};
}

size_t gt_calls_take_poll_count(void)
{
    return atomic_exchange(&poll_count, 0);
}

bool gt_calls_learn(bool is_driver, uint32_t id, const char *cupti_name)
{
    char name[128];
    gt_cuda_class *class = &classes[is_driver][id];
    *class = gt_cuda_classify(cupti_name, name, sizeof name);
    if (class->role == GT_CUDA_UNTRACED && gt_config.plan.cuda_extras & GT_CUDA_ALL_CALLS)
        class->role = GT_CUDA_PLAIN;
    return gt_calls_is_traced(is_driver, id) &&
           gt_define(GT_RECORD_NAME, name_of(is_driver, id), (int64_t[3]){0}, name);
}

void gt_calls_ignore_thread(uint32_t tid)
{
    ignored_tid = tid;
    gt_self.is_ours = true;
}

/* A record has no room for a mark of ours but its times, which the calling thread takes itself.
 * Those of our own calls are odd. */
uint64_t CUPTIAPI gt_calls_timestamp(void)
{
    return ((uint64_t)gt_now(CLOCK_MONOTONIC_RAW) & ~UINT64_C(1)) | calls_are_ours;
}

void gt_calls_are_ours(bool are_ours)
{
    calls_are_ours = are_ours;
}

/* Around a replay, CUPTI may make any call on our behalf. */
static bool is_ours(const CUpti_ActivityAPI *call)
{
    return call->kind == CUPTI_ACTIVITY_KIND_DRIVER && call->start & 1 &&
           (gt_config.collectors & GT_COLLECT_KERNEL_METRICS ||
            call->cbid == CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion ||
            call->cbid == CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount ||
            call->cbid == CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttributes);
}

static void put(gt_cuda_record record, const char *text)
{
    if (!gt_ring_put(&record, sizeof record, text))
        gt_lose_ns(record.start_ns, record.end_ns);
}

static void close_fold(size_t index)
{
    gt_cuda_record fold = folds[index];
    folds[index] = folds[--fold_count];
    fold.polls = fold.polls == 1 ? 0 : fold.polls;
    put(fold, NULL);
}

void gt_calls_close_folds(void)
{
    while (fold_count)
        close_fold(0);
}

static void close_folds_of(uint32_t tid)
{
    for (size_t i = fold_count; i-- > 0;)
        if (folds[i].tid == tid)
            close_fold(i);
}

/* Time that the thread spent in its other folds is a pause of this one. */
static void add_to_fold(gt_cuda_record poll)
{
    gt_cuda_record *own = NULL;
    int64_t last_ns = 0;
    for (gt_cuda_record *fold = folds; fold < folds + fold_count; fold++) {
        last_ns = fold->tid == poll.tid ? gt_max(last_ns, fold->end_ns) : last_ns;
        own = fold->tid == poll.tid && fold->head.name == poll.head.name ? fold : own;
    }
    if (own) {
        int64_t pause_ns = poll.start_ns - last_ns;
        own->pause_ns += last_ns - own->end_ns + (pause_ns < GT_PAUSE_US * GT_US ? 0 : pause_ns);
        own->end_ns = poll.end_ns;
        own->polls++;
        return;
    }
    if (fold_count == MOST_FOLDS)
        gt_calls_close_folds();
    poll.polls = 1;
    folds[fold_count++] = poll;
}

/* Whether the call, by its role and the captures that its thread has open, makes GPU work. */
static bool submits_work(const CUpti_ActivityAPI *call, gt_cuda_role role)
{
    int *open = gt_map_get(&capturing, call->threadId);
    if (role == GT_CUDA_ENDS_CAPTURE && open && --*open == 0)
        gt_map_remove(&capturing, call->threadId);
    if (call->returnValue != 0)
        return false;
    if (role == GT_CUDA_BEGINS_CAPTURE && (open = gt_map_try_put(&capturing, call->threadId)))
        ++*open;
    return role == GT_CUDA_SUBMITS && !open;
}

void gt_calls_translate(const CUpti_ActivityAPI *call)
{
    bool is_driver = call->kind == CUPTI_ACTIVITY_KIND_DRIVER;
    if (!gt_calls_is_traced(is_driver, call->cbid) || is_ours(call))
        return;
    gt_cuda_class class = classes[is_driver][call->cbid];
    gt_cuda_record record = {
        .head = {0, GT_RECORD_CUDA_CALL, class.kind, name_of(is_driver, call->cbid)},
        .start_ns = (int64_t)call->start,
        .end_ns = (int64_t)call->end,
        .correlation = call->correlationId,
        .tid = call->threadId,
        .result = (int32_t)call->returnValue,
        .submits = submits_work(call, class.role)};
    if (!gt_has_times(record.start_ns, record.end_ns)) {
        gt_segment_get()->gpu_unplaced++;
    } else if (class.role == GT_CUDA_POLLS && record.result == CUDA_ERROR_NOT_READY) {
        poll_count++;
        add_to_fold(record);
    } else {
        close_folds_of(record.tid);
        gt_replayed_shorten(&record);
        gt_backtraces_await(record.correlation);
        put(record, NULL);
    }
}

/* A full command buffer also comes as overhead, but is just part of the launch. */
void gt_calls_translate_overhead(const CUpti_ActivityOverhead *overhead)
{
    static const struct {
        uint32_t overhead;
        gt_stall_kind kind;
        const char *name;
    } stalls[] = {
        {CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH, GT_STALL_PROFILER, "CUPTI overhead"},
        {CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION, GT_STALL_PROFILER, "CUPTI overhead"},
        {CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE, GT_STALL_PROFILER, "CUPTI overhead"},
        {GT_OVERHEAD_BUFFER_REQUEST, GT_STALL_PROFILER, "CUPTI overhead"},
        {GT_OVERHEAD_PAGING_SET_UP, GT_STALL_PROFILER, "CUPTI overhead"},
        {CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER, GT_STALL_MODULE, "JIT compilation"},
        {GT_OVERHEAD_MODULE_LOADING, GT_STALL_MODULE, "module loading"},
        {GT_OVERHEAD_FUNCTION_LOADING, GT_STALL_MODULE, "function loading"}};
    gt_cuda_record record = {.head = {.type = GT_RECORD_CUPTI_STALL},
                             .start_ns = (int64_t)overhead->start,
                             .end_ns = (int64_t)overhead->end,
                             .tid = overhead->objectId.pt.threadId};
    if (overhead->objectKind != CUPTI_ACTIVITY_OBJECT_THREAD || record.tid == ignored_tid ||
        !gt_has_times(record.start_ns, record.end_ns))
        return;
    for (size_t i = 0; i < sizeof stalls / sizeof *stalls; i++)
        if (stalls[i].overhead == (uint32_t)overhead->overheadKind) {
            record.head.kind = stalls[i].kind;
            put(record, stalls[i].name);
        }
}
