/* Starts, flushes and stops CUPTI. The CUDA driver loads this library through
 * CUDA_INJECTION64_PATH when the program first uses CUDA; CUPTI itself is opened only then. */
#include "wrap/collect/collect.h"
#include "wrap/collect/cupti_records.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER_SIZE = 512 << 10 };
#define FLUSH_PERIOD (250 * GT_MS)

#define REQUIRED_FUNCTIONS(X)                                                                      \
    X(cuptiGetResultString)                                                                        \
    X(cuptiGetCallbackName)                                                                        \
    X(cuptiSetThreadIdType)                                                                        \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)                                                           \
    X(cuptiActivityFlushAll)

typedef CUptiResult (*enable_call_function)(CUpti_CallbackId id, uint8_t enable);

static struct {
#define POINTER(name) __typeof__(name) *(name);
    REQUIRED_FUNCTIONS(POINTER)
    enable_call_function enable_call[2]; /* runtime, driver; NULL in an older CUPTI */
} cupti;

static pthread_mutex_t translate_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static bool stopped; /* under flush_lock */
static pid_t owner;

enum { PROBE_CALL = CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion };
static _Atomic uint64_t probe_since_ns = UINT64_MAX;
static atomic_bool probe_came;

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
    cupti.name = (__typeof__(name) *)dlsym(library, #name);                                        \
    missing = cupti.name ? missing : #name;
    REQUIRED_FUNCTIONS(LOAD)
    cupti.enable_call[0] = (enable_call_function)dlsym(library, "cuptiActivityEnableRuntimeApi");
    cupti.enable_call[1] = (enable_call_function)dlsym(library, "cuptiActivityEnableDriverApi");
    if (missing)
        gt_collector_failed(GT_COLLECT_CUDA, "%s lacks %s", GT_CUPTI_SONAME, missing);
    return !missing;
}

static bool succeeded(CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *reason = "an unknown error";
    cupti.cuptiGetResultString(result, &reason);
    gt_collector_failed(GT_COLLECT_CUDA, "CUPTI (%s) reports %s", GT_CUPTI_SONAME, reason);
    return false;
}

static uint64_t CUPTIAPI timestamp(void)
{
    return (uint64_t)gt_now(CLOCK_MONOTONIC_RAW);
}

/* Without a buffer CUPTI drops records, and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *max_records = 0;
}

static void count_dropped(void)
{
    size_t dropped = 0;
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        gt_segment_get()->gpu_unplaced += dropped;
}

static void take_record(const CUpti_Activity *activity)
{
    const CUpti_ActivityAPI *call = (const void *)activity;
    if (activity->kind != CUPTI_ACTIVITY_KIND_DRIVER || call->cbid != PROBE_CALL)
        gt_cupti_translate(activity);
    else if (call->end >= probe_since_ns)
        probe_came = true;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context, (void)stream, (void)size;
    if (getpid() == owner) {
        pthread_mutex_lock(&translate_lock);
        CUpti_Activity *activity = NULL;
        CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
        while (used && (result = cupti.cuptiActivityGetNextRecord(buffer, used, &activity)) ==
                           CUPTI_SUCCESS)
            take_record(activity);
        /* Anything but the end of the buffer means that the rest of it is unreadable. */
        if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
            gt_segment_get()->gpu_unplaced++;
        count_dropped();
        pthread_mutex_unlock(&translate_lock);
    }
    free(buffer);
}

static bool enable_calls(bool is_driver)
{
    CUpti_CallbackDomain domain =
        is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
    enable_call_function enable = cupti.enable_call[is_driver];
    for (uint32_t id = 1; id < GT_CUPTI_IDS; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name &&
            gt_cupti_learn_call(is_driver, id, name) && enable && !succeeded(enable(id, 1)))
            return false;
    }
    if (enable && is_driver)
        return succeeded(enable(PROBE_CALL, 1));
    return enable || succeeded(cupti.cuptiActivityEnable(is_driver ? CUPTI_ACTIVITY_KIND_DRIVER
                                                                   : CUPTI_ACTIVITY_KIND_RUNTIME));
}

static bool enable_activities(void)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};
    if (!succeeded(cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM)) ||
        !succeeded(cupti.cuptiActivityRegisterTimestampCallback(timestamp)) ||
        !succeeded(cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer)))
        return false;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!succeeded(cupti.cuptiActivityEnable(kinds[i])))
            return false;
    return enable_calls(false) && enable_calls(true);
}

/* CUPTI's own periodic flush hands over full buffers only, so a crash could lose minutes. */
static void *flush_periodically(void *unused)
{
    gt_cupti_ignore_thread((uint32_t)syscall(SYS_gettid));
    for (bool done = false; !done;) {
        nanosleep(&(struct timespec){.tv_nsec = FLUSH_PERIOD}, NULL);
        pthread_mutex_lock(&flush_lock);
        done = stopped;
        if (!done)
            cupti.cuptiActivityFlushAll(0);
        pthread_mutex_unlock(&flush_lock);
    }
    return unused;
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
static bool make_probe_call(void)
{
    typedef CUresult getter(int *value);
    getter *get_count = (getter *)driver_function("cuDeviceGetCount");
    getter *get_version = (getter *)driver_function("cuDriverGetVersion");
    int value = 0;
    CUresult state = get_count && get_version ? get_count(&value) : CUDA_ERROR_NOT_INITIALIZED;
    if (state == CUDA_ERROR_NOT_INITIALIZED || state == CUDA_ERROR_DEINITIALIZED)
        return false;
    probe_since_ns = timestamp();
    get_version(&value);
    return true;
}

static void flush_at_exit(void)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&flush_lock);
    stopped = true;
    gt_config.locate = NULL;
    bool probed = make_probe_call();
    if (cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS) {
        count_dropped();
        gt_segment_get()->gpu_flushed = probe_came || !probed;
    }
    if (probed && !probe_came)
        gt_collector_failed(GT_COLLECT_CUDA,
                            "another CUPTI client in the program, such as "
                            "torch.profiler, took over; the rest of the run is unknown");
    pthread_mutex_unlock(&flush_lock);
}

static void start(void)
{
    owner = getpid();
    if (!gt_collector_start(GT_COLLECT_CUDA) || !load_cupti() || !enable_activities())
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
