/* Compiles only if what gtwrap declares of NVML is as in NVIDIA's header. */
#include "wrap/writer/meters/nvml_abi.h"
#include "trace/metrics.h"

#include <nvml.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_FIELD(our_type, ours, their_type, theirs)                                             \
    SAME(offsetof(our_type, ours), offsetof(their_type, theirs));                                  \
    SAME(sizeof(((our_type *)0)->ours), sizeof(((their_type *)0)->theirs));                        \
    SAME(sizeof(our_type), sizeof(their_type))
#define TAKES(function, ...)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(function), nvmlReturn_t(__VA_ARGS__)),  \
                   #function)

SAME(GT_NVML_SUCCESS, NVML_SUCCESS);
SAME(GT_NVML_SM_CLOCK, NVML_CLOCK_SM);
SAME(GT_NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
SAME(GT_NVML_DIE_SENSOR, NVML_TEMPERATURE_GPU);
SAME(GT_NVML_UNSIGNED, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(GT_NVML_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(GT_NVML_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(GT_NVML_MEMORY_VERSION, nvmlMemory_v2);

SAME(GT_THROTTLE_BY_SETTING, nvmlClocksThrottleReasonApplicationsClocksSetting);
SAME(GT_THROTTLE_POWER_CAP, nvmlClocksThrottleReasonSwPowerCap);
SAME(GT_THROTTLE_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME(GT_THROTTLE_THERMAL, nvmlClocksThrottleReasonSwThermalSlowdown);
SAME(GT_THROTTLE_HARDWARE_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(GT_THROTTLE_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

SAME_FIELD(gt_nvml_utilisation, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(gt_nvml_utilisation, memory, nvmlUtilization_t, memory);
SAME_FIELD(gt_nvml_memory, version, nvmlMemory_v2_t, version);
SAME_FIELD(gt_nvml_memory, used, nvmlMemory_v2_t, used);
SAME_FIELD(gt_nvml_field, id, nvmlFieldValue_t, fieldId);
SAME_FIELD(gt_nvml_field, type, nvmlFieldValue_t, valueType);
SAME_FIELD(gt_nvml_field, result, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(gt_nvml_field, value.small, nvmlFieldValue_t, value.uiVal);

TAKES(nvmlInit_v2, void);
TAKES(nvmlDeviceGetCount_v2, unsigned *);
TAKES(nvmlDeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t *);
TAKES(nvmlDeviceGetUUID, nvmlDevice_t, char *, unsigned);
TAKES(nvmlDeviceGetName, nvmlDevice_t, char *, unsigned);
TAKES(nvmlDeviceGetTotalEnergyConsumption, nvmlDevice_t, unsigned long long *);
TAKES(nvmlDeviceGetPowerUsage, nvmlDevice_t, unsigned *);
TAKES(nvmlDeviceGetFieldValues, nvmlDevice_t, int, nvmlFieldValue_t *);
TAKES(nvmlDeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t *);
TAKES(nvmlDeviceGetClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *);
TAKES(nvmlDeviceGetMaxClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *);
TAKES(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t *);
TAKES(nvmlDeviceGetTemperature, nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *);
TAKES(nvmlDeviceGetCurrentClocksThrottleReasons, nvmlDevice_t, unsigned long long *);

/* The header of CUDA 12.1 has neither. */
#ifdef NVML_FI_DEV_POWER_INSTANT
SAME(GT_NVML_POWER_NOW, NVML_FI_DEV_POWER_INSTANT);
#endif
#ifdef nvmlClocksEventReasonNone
TAKES(nvmlDeviceGetCurrentClocksEventReasons, nvmlDevice_t, unsigned long long *);
#endif
