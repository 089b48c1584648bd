#include "wrap/check/probe.h"

#include "pmpi/preload/objects.h"
#include "util/ranks.h"
#include "wrap/collect/collect.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Its interface is declared here, as gtwrap may have been built without its header. */
#define DRIVER "libcuda.so.1"

static const char *error_name(void *driver, int error)
{
    int (*get_name)(int, const char **) = dlsym(driver, "cuGetErrorName");
    const char *name = NULL;
    return get_name && get_name(error, &name) == 0 && name ? name : "an unknown error";
}

static bool is_running(unsigned collector)
{
    const gt_segment *segment = gt_segment_get();
    return segment && segment->collectors & collector;
}

static bool start_driver(void)
{
    void *driver = dlopen(DRIVER, RTLD_NOW);
    int (*init)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    if (!init) {
        printf("no driver: %s\n", dlerror());
        return false;
    }
    int (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion");
    int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
    int version = 0, count = 0, error = init(0);
    char name[128] = "";
    if (get_version && get_version(&version) == 0)
        printf("driver: %d\n", version);
    if (error)
        printf("no start: %s\n", error_name(driver, error));
    else if (get_count && get_name && get_count(&count) == 0 && get_name(name, sizeof name, 0) == 0)
        printf("gpus: %d x %s\n", count, name);
    return !error;
}

static bool is_cupti(void *handle)
{
    return dlsym(handle, "cuptiGetVersion") != NULL;
}

void gt_probe_cuda(char **libraries)
{
    for (; *libraries; libraries++)
        dlopen(*libraries, RTLD_LAZY);
    /* With no driver to call the collector, we do, to see which CUPTI it finds. */
    const char *collector = start_driver() ? NULL : getenv("CUDA_INJECTION64_PATH");
    void *handle = collector ? dlopen(collector, RTLD_NOW) : NULL;
    int (*inject)(void) = handle ? dlsym(handle, "InitializeInjection") : NULL;
    if (inject)
        inject();
    void *cupti = gt_find_object(is_cupti);
    int (*get_version)(uint32_t *) = cupti ? dlsym(cupti, "cuptiGetVersion") : NULL;
    uint32_t version = 0;
    if (get_version)
        printf("cupti: %s\n", gt_object_path((void *)get_version));
    if (get_version && get_version(&version) == 0)
        printf("interface: %u\n", version);
    if (is_running(GT_COLLECT_CUDA))
        puts("recording: yes");
}

/* On the first GPU. False after saying why not. */
static bool launch_kernel(void *driver)
{
    static const char code[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                               ".visible .entry trial() { ret; }\n";
    int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    int (*enter)(void *) = dlsym(driver, "cuCtxSetCurrent");
    int (*load)(void **, const void *) = dlsym(driver, "cuModuleLoadData");
    int (*find)(void **, void *, const char *) = dlsym(driver, "cuModuleGetFunction");
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **) = dlsym(driver, "cuLaunchKernel");
    if (!retain || !enter || !load || !find || !launch) {
        puts("no launch: the driver lacks a function");
        return false;
    }
    void *context = NULL, *module = NULL, *kernel = NULL;
    int error = retain(&context, 0);
    error = error ? error : enter(context);
    error = error ? error : load(&module, code);
    error = error ? error : find(&kernel, module, "trial");
    error = error ? error : launch(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    if (error)
        printf("no launch: an empty kernel gives %s\n", error_name(driver, error));
    return !error;
}

void gt_probe_counters(char **libraries)
{
    /* Or else only the first rank would be told why not. */
    setenv(GT_ENV_FIRST, "1", 1);
    gt_probe_cuda(libraries);
    void *driver = dlopen(DRIVER, RTLD_NOW);
    if (driver && launch_kernel(driver) && is_running(GT_COLLECT_KERNEL_METRICS))
        puts("replayed: yes");
}
