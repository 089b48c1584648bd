/* Reads GPUs through NVML. */
#include "util/number.h"
#include "wrap/meter_options.h"
#include "wrap/writer/meters/gpu_choice.h"
#include "wrap/writer/meters/source.h"

#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libnvidia-ml.so.1"

/* Those from `energy` on may be NULL. */
static struct {
    int (*start)(void);
    const char *(*error)(int result);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*model)(void *device, char *text, unsigned size);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*power)(void *device, unsigned *milliwatts);
    int (*fields)(void *device, int count, gt_nvml_field *fields);
    int (*utilisation)(void *device, gt_nvml_utilisation *percent);
    int (*clock)(void *device, int which, unsigned *megahertz);
    int (*max_clock)(void *device, int which, unsigned *megahertz);
    int (*memory)(void *device, gt_nvml_memory *bytes);
    int (*temperature)(void *device, int sensor, unsigned *degrees);
    int (*throttle)(void *device, unsigned long long *reasons);
} nvml;

static bool look_up(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

static char *start_nvml(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library)
        return gt_format("NVML, which comes with NVIDIA's driver, did not load: %s", dlerror());
    if (!look_up(library, "nvmlInit_v2", &nvml.start) ||
        !look_up(library, "nvmlErrorString", &nvml.error) ||
        !look_up(library, "nvmlDeviceGetCount_v2", &nvml.count) ||
        !look_up(library, "nvmlDeviceGetHandleByIndex_v2", &nvml.handle) ||
        !look_up(library, "nvmlDeviceGetUUID", &nvml.uuid) ||
        !look_up(library, "nvmlDeviceGetName", &nvml.model))
        return gt_format("NVML is not usable: %s", dlerror());
    look_up(library, "nvmlDeviceGetTotalEnergyConsumption", &nvml.energy);
    look_up(library, "nvmlDeviceGetPowerUsage", &nvml.power);
    look_up(library, "nvmlDeviceGetFieldValues", &nvml.fields);
    look_up(library, "nvmlDeviceGetUtilizationRates", &nvml.utilisation);
    look_up(library, "nvmlDeviceGetClockInfo", &nvml.clock);
    look_up(library, "nvmlDeviceGetMaxClockInfo", &nvml.max_clock);
    look_up(library, "nvmlDeviceGetMemoryInfo_v2", &nvml.memory);
    look_up(library, "nvmlDeviceGetTemperature", &nvml.temperature);
    if (!look_up(library, "nvmlDeviceGetCurrentClocksEventReasons", &nvml.throttle))
        look_up(library, "nvmlDeviceGetCurrentClocksThrottleReasons", &nvml.throttle);
    int result = nvml.start();
    return result == GT_NVML_SUCCESS ? NULL
                                     : gt_format("NVML did not start: %s", nvml.error(result));
}

static int64_t ask(int (*function)(void *, int, unsigned *), void *device, int which)
{
    unsigned value = 0;
    return function && function(device, which, &value) == GT_NVML_SUCCESS ? (int64_t)value
                                                                          : GT_UNKNOWN;
}

static int64_t ask_large(int (*function)(void *, unsigned long long *), void *device)
{
    unsigned long long value = 0;
    return function && function(device, &value) == GT_NVML_SUCCESS ? (int64_t)value : GT_UNKNOWN;
}

/* Most values are at hand in microseconds. The energy and the highest clock take milliseconds, in
 * which the program's allocations wait, so they are asked for about as often as they change. */
#define ENERGY_PERIOD (80 * GT_MS)

typedef struct {
    void *device;
    int64_t max_mhz, energy_ns;
    bool has_max;
} gpu_state;

static gt_gpu_offer look_at(unsigned index)
{
    gt_gpu_offer gpu = {0};
    int result = nvml.handle(index, &gpu.handle);
    if (result == GT_NVML_SUCCESS)
        result = nvml.uuid(gpu.handle, gpu.uuid, sizeof gpu.uuid);
    if (result == GT_NVML_SUCCESS)
        nvml.model(gpu.handle, gpu.model, sizeof gpu.model);
    else
        gpu.refusal = nvml.error(result);
    return gpu;
}

static char *find(gt_metered_list *devices)
{
    char *why = start_nvml();
    if (why)
        return why;
    unsigned count = 0;
    int result = nvml.count(&count);
    if (result != GT_NVML_SUCCESS)
        return gt_format("NVML cannot count the GPUs: %s", nvml.error(result));
    gt_gpu_offers gpus = {0};
    for (unsigned i = 0; i < count; i++)
        gt_push(&gpus, look_at(i));
    why = gt_choose_gpus(&gpus, getenv(GT_ENV_METERED_GPUS));
    for (size_t i = 0; i < gpus.count; i++) {
        if (!gpus.items[i].is_chosen)
            continue;
        gpu_state *state = gt_alloc(1, sizeof *state);
        state->device = gpus.items[i].handle;
        gt_push(devices, (gt_metered){gt_strdup(gpus.items[i].uuid), state});
    }
    free(gpus.items);
    return why || devices->count ? why : gt_strdup("NVML finds no GPU that it may read");
}

/* On newer GPUs the plain call gives the mean of the last second. */
static int64_t read_power(void *device)
{
    gt_nvml_field field = {.id = GT_NVML_POWER_NOW};
    if (nvml.fields && nvml.fields(device, 1, &field) == GT_NVML_SUCCESS &&
        field.result == GT_NVML_SUCCESS && field.type == GT_NVML_UNSIGNED)
        return field.value.small;
    unsigned milliwatts = 0;
    return nvml.power && nvml.power(device, &milliwatts) == GT_NVML_SUCCESS ? (int64_t)milliwatts
                                                                            : GT_UNKNOWN;
}

/* The time matters most for the energy. */
static int64_t read_gpu(void *handle, int64_t values[GT_METER_COUNT])
{
    gpu_state *state = handle;
    void *device = state->device;
    if (!state->has_max)
        state->max_mhz = ask(nvml.max_clock, device, GT_NVML_SM_CLOCK);
    state->has_max = true;
    if (gt_now(CLOCK_MONOTONIC_RAW) - state->energy_ns >= ENERGY_PERIOD) {
        state->energy_ns = gt_now(CLOCK_MONOTONIC_RAW);
        values[GT_METER_ENERGY] = ask_large(nvml.energy, device);
    }
    int64_t time_ns = gt_now(CLOCK_MONOTONIC_RAW);
    values[GT_METER_POWER] = read_power(device);
    values[GT_METER_THROTTLE] = ask_large(nvml.throttle, device);
    values[GT_METER_SM_CLOCK] = ask(nvml.clock, device, GT_NVML_SM_CLOCK);
    values[GT_METER_MEMORY_CLOCK] = ask(nvml.clock, device, GT_NVML_MEMORY_CLOCK);
    values[GT_METER_MAX_SM_CLOCK] = state->max_mhz;
    values[GT_METER_TEMPERATURE] = ask(nvml.temperature, device, GT_NVML_DIE_SENSOR);
    gt_nvml_utilisation percent;
    if (nvml.utilisation && nvml.utilisation(device, &percent) == GT_NVML_SUCCESS) {
        values[GT_METER_GPU_UTILISATION] = percent.gpu;
        values[GT_METER_MEMORY_UTILISATION] = percent.memory;
    }
    gt_nvml_memory bytes = {.version = GT_NVML_MEMORY_VERSION};
    if (nvml.memory && nvml.memory(device, &bytes) == GT_NVML_SUCCESS)
        values[GT_METER_MEMORY_USED] = (int64_t)bytes.used;
    return time_ns;
}

const gt_meter_source gt_gpu_source = {GT_COLLECT_GPU_METRICS, GT_ENV_GPU_HZ, find, read_gpu};
