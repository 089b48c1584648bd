/* Starts, flushes and stops CUPTI. The CUDA driver loads this library through
 * CUDA_INJECTION64_PATH when the program first uses CUDA; CUPTI itself is opened only then. */
#include "wrap/collect/capture.h"
#include "wrap/collect/cupti_buffers.h"
#include "wrap/collect/cupti_records.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FLUSH_PERIOD (250 * GT_MS)

static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};

gt_cupti_api gt_cupti;

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static bool stopped; /* under flush_lock */
static pid_t owner;
static CUpti_SubscriberHandle subscriber;

/* By name first, so that a program which brings its own CUPTI shares it with us. */
static bool load_cupti(void)
{
    void *library = dlopen(GT_CUPTI_SONAME, RTLD_NOW);
    if (!library)
        library = dlopen(GT_CUPTI_FOLDER "/" GT_CUPTI_SONAME, RTLD_NOW);
    if (!library) {
        gt_collector_failed(GT_COLLECT_CUDA, "cannot load %s; add its folder to LD_LIBRARY_PATH",
                            GT_CUPTI_SONAME);
        return false;
    }
    const char *missing = NULL;
#define LOAD(name)                                                                                 \
    gt_cupti.name = (__typeof__(name) *)dlsym(library, #name);                                     \
    missing = gt_cupti.name ? missing : #name;
    GT_CUPTI_FUNCTIONS(LOAD)
    gt_cupti.enable_call[0] =
        (gt_enable_call_function)dlsym(library, "cuptiActivityEnableRuntimeApi");
    gt_cupti.enable_call[1] =
        (gt_enable_call_function)dlsym(library, "cuptiActivityEnableDriverApi");
    if (missing)
        gt_collector_failed(GT_COLLECT_CUDA, "%s lacks %s", GT_CUPTI_SONAME, missing);
    return !missing;
}

static bool succeeded(CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *reason = "an unknown error";
    gt_cupti.cuptiGetResultString(result, &reason);
    gt_collector_failed(GT_COLLECT_CUDA, "CUPTI (%s) reports %s", GT_CUPTI_SONAME, reason);
    return false;
}

static uint64_t CUPTIAPI timestamp(void)
{
    return (uint64_t)gt_now(CLOCK_MONOTONIC_RAW);
}

static bool enable_calls(bool is_driver)
{
    CUpti_CallbackDomain domain =
        is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
    gt_enable_call_function enable = gt_cupti.enable_call[is_driver];
    for (uint32_t id = 1; id < GT_CUPTI_IDS; id++) {
        const char *name = NULL;
        if (gt_cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name &&
            gt_cupti_learn_call(is_driver, id, name) && enable && !succeeded(enable(id, 1)))
            return false;
    }
    if (enable && is_driver)
        return succeeded(enable(GT_PROBE_CALL, 1));
    return enable || succeeded(gt_cupti.cuptiActivityEnable(
                         is_driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME));
}

/* They are on from the first, whenever the capture starts: work that is in flight by then would
 * otherwise pass for idle time. */
static bool enable_activities(void)
{
    if (!succeeded(gt_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM)) ||
        !succeeded(gt_cupti.cuptiActivityRegisterTimestampCallback(timestamp)) ||
        !succeeded(gt_buffers_register()))
        return false;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!succeeded(gt_cupti.cuptiActivityEnable(kinds[i])))
            return false;
    return enable_calls(false) && enable_calls(true);
}

static void disable_activities(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        gt_cupti.cuptiActivityDisable(kinds[i]);
    for (int is_driver = 0; is_driver < 2; is_driver++)
        for (uint32_t id = 1; id < GT_CUPTI_IDS && gt_cupti.enable_call[is_driver]; id++)
            if (gt_cupti_is_traced(is_driver, id))
                gt_cupti.enable_call[is_driver](id, 0);
    gt_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME);
    gt_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DRIVER);
    /* If the trace was cut short, --kill still awaits the end of the range. */
    if (subscriber && !gt_config.plan.kill_signal)
        gt_cupti.cuptiUnsubscribe(subscriber);
}

/* The runtime's cudaProfilerStart and cudaProfilerStop end in these too. */
static void CUPTIAPI follow_profiler_api(void *unused, CUpti_CallbackDomain domain,
                                         CUpti_CallbackId id, const void *data)
{
    (void)unused, (void)domain;
    bool is_entry = ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart && !is_entry)
        gt_capture_begin_range();
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop && is_entry)
        gt_capture_end_range();
}

/* CUPTI has room for one subscriber, so we take that place only when we must. */
static bool watch_profiler_api(void)
{
    return gt_config.plan.trigger != GT_COLLECT_CUDA ||
           (succeeded(gt_cupti.cuptiSubscribe(&subscriber, follow_profiler_api, NULL)) &&
            succeeded(gt_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                                   CUPTI_DRIVER_TRACE_CBID_cuProfilerStart)) &&
            succeeded(gt_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                                   CUPTI_DRIVER_TRACE_CBID_cuProfilerStop)));
}

static void *driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver ? dlsym(driver, name) : NULL;
}

static __typeof__(cuPointerGetAttributes) *get_pointer_attributes;

/* This form needs no context, and takes an address that CUDA does not know for no error. */
static gt_memory locate(const void *address)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    if (get_pointer_attributes(2, wanted, (void *[]){&type, &is_managed}, (CUdeviceptr)address))
        return GT_MEMORY_UNKNOWN;
    return is_managed                     ? GT_MEMORY_MANAGED
           : type == CU_MEMORYTYPE_DEVICE ? GT_MEMORY_DEVICE
                                          : GT_MEMORY_HOST;
}

/* CUPTI serves one client, and does not tell us when the program's own has taken our place. So we
 * make one harmless call and see whether its record comes to us. None would if CUDA failed to
 * start, or has shut down. */
static bool make_probe_call(int64_t stale_ns)
{
    typedef CUresult getter(int *value);
    getter *get_count = (getter *)driver_function("cuDeviceGetCount");
    getter *get_version = (getter *)driver_function("cuDriverGetVersion");
    int value = 0;
    CUresult state = get_count && get_version ? get_count(&value) : CUDA_ERROR_NOT_INITIALIZED;
    if (state == CUDA_ERROR_NOT_INITIALIZED || state == CUDA_ERROR_DEINITIALIZED)
        return false;
    gt_buffers_expect_probe(stale_ns);
    get_version(&value);
    return true;
}

/* Under flush_lock. False if another client has CUPTI now. */
static bool flush_finally(uint32_t flags)
{
    stopped = true;
    gt_config.locate = NULL;
    bool probed = make_probe_call(0);
    bool flushed = gt_cupti.cuptiActivityFlushAll(flags) == CUPTI_SUCCESS;
    bool is_ours = !probed || gt_buffers_probe_came();
    gt_buffers_close();
    gt_segment_get()->gpu_flushed = flushed && is_ours;
    if (!is_ours)
        gt_collector_failed(GT_COLLECT_CUDA,
                            "another CUPTI client in the program, such as "
                            "torch.profiler, took over; the rest of the run is unknown");
    return is_ours;
}

static void flush_at_exit(void)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&flush_lock);
    if (!stopped)
        flush_finally(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&flush_lock);
}

/* Under flush_lock. `last_ns` is when the flush before this one began. */
static void flush(int64_t last_ns)
{
    bool probed = gt_buffers_are_out_since(last_ns) && make_probe_call(last_ns);
    gt_cupti.cuptiActivityFlushAll(0);
    if (probed && gt_buffers_probe_came() && gt_buffers_pile_up())
        gt_cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* CUPTI's own periodic flush hands over full buffers only, so a crash could lose minutes. Once all
 * that a finished capture could have launched has come, the program is rid of CUPTI's cost. */
static void *flush_periodically(void *unused)
{
    gt_cupti_ignore_thread((uint32_t)syscall(SYS_gettid));
    int64_t last_ns = 0, over_ns = GT_NEVER;
    for (bool done = false; !done;) {
        nanosleep(&(struct timespec){.tv_nsec = FLUSH_PERIOD}, NULL);
        int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
        pthread_mutex_lock(&flush_lock);
        if (!stopped)
            flush(last_ns);
        if (!stopped && over_ns < now_ns && !gt_buffers_are_out_since(over_ns) && flush_finally(0))
            disable_activities();
        done = stopped;
        pthread_mutex_unlock(&flush_lock);
        /* A call that spans the end has its record only when it returns. */
        over_ns = gt_capture_is_over() ? gt_min(over_ns, now_ns + FLUSH_PERIOD) : over_ns;
        last_ns = now_ns;
    }
    return unused;
}

static void start(void)
{
    owner = getpid();
    if (!gt_collector_start(GT_COLLECT_CUDA) || !load_cupti() || !watch_profiler_api() ||
        !enable_activities())
        return;
    gt_collector_running(GT_COLLECT_CUDA);
    get_pointer_attributes = driver_function("cuPointerGetAttributes");
    gt_config.locate = get_pointer_attributes ? locate : NULL;
    atexit(flush_at_exit);
    pthread_t flusher;
    if (pthread_create(&flusher, NULL, flush_periodically, NULL) == 0)
        pthread_detach(flusher);
}

/* NVIDIA's OpenCL loads us too, and hwloc lists devices through it in MPI's daemons and ranks. */
static bool is_opencl(const void *caller)
{
    Dl_info info;
    return dladdr(caller, &info) && info.dli_fname && strstr(info.dli_fname, "libnvidia-opencl");
}

GT_EXPORT int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_opencl(__builtin_return_address(0)))
        return 1;
    /* Threads begun here, ours and CUPTI's, must not take the program's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_once(&once, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return 1;
}
