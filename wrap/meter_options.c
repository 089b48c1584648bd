#include "wrap/meter_options.h"

#include "trace/model.h"
#include "util/message.h"
#include "util/number.h"
#include "util/ranks.h"
#include "util/text.h"
#include "wrap/variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *devices, *frequency, *ports;
static int64_t gpu_hz, nic_hz; /* 0 for none */

static const char *const device_words[] = {"all", "cuda-visible", "none", "help", NULL};
static const char *const port_words[] = {"true", "false", "lf", "hf", "none", NULL};

const gt_option gt_meter_options[] = {
    {"gpu-metrics-devices", 0, "WHICH",
     "read utilisation, clocks, power, energy, memory and throttling "
     "of these GPUs: all, cuda-visible, numbers as in 0,2, or none "
     "(the default); help lists them",
     .value = &devices, .offers = device_words},
    {"gpu-metrics-frequency", 0, "HZ",
     "read the GPUs this often (default 10); above 100 counts as 100", .value = &frequency},
    {"nic-metrics", 0, "[true|false|lf|hf|none]",
     "read the bytes through the host's network ports: 10 times a "
     "second, or 100 with hf",
     .value = &ports, .offers = port_words},
    {0}};

/* nvidia-smi numbers them as NVML does, which gtwrap itself never loads. */
void gt_meter_options_help(void)
{
    if (!gt_option_is_among(devices, "help"))
        return;
    puts("--gpu-metrics-devices takes all, cuda-visible, none, or some of these numbers:");
    fflush(stdout);
    execlp("nvidia-smi", "nvidia-smi", "-L", (char *)NULL);
    gt_say("cannot list the GPUs: nvidia-smi, which comes with NVIDIA's driver: %s",
           strerror(errno));
    exit(GT_EXIT_FAULT);
}

static int64_t check_gpus(void)
{
    int64_t hz = GT_USUAL_METER_HZ;
    if (frequency && (!gt_parse_count(frequency, &hz) || !hz))
        gt_usage_error("--gpu-metrics-frequency takes whole readings a second, such as 10, not "
                       "'%s'",
                       frequency);
    if (!devices || strcmp(devices, "none") == 0)
        return 0;
    if (!gt_option_is_among(devices, "all|cuda-visible") &&
        (!gt_ranks_are_valid(devices) || gt_ranks_are_local(devices)))
        gt_usage_error("--gpu-metrics-devices takes all, cuda-visible, none, help or numbers such "
                       "as 0,2, not '%s'%s",
                       devices, gt_did_you_mean(devices, device_words).text);
    return gt_min(hz, GT_MOST_METER_HZ);
}

unsigned gt_meter_options_check(void)
{
    static const int rates[] = {GT_USUAL_METER_HZ, 0, GT_USUAL_METER_HZ, GT_MOST_METER_HZ, 0};
    gpu_hz = check_gpus();
    nic_hz = ports ? rates[gt_option_choice("--nic-metrics", ports, port_words)] : 0;
    return (gpu_hz ? GT_COLLECT_GPU_METRICS : 0) | (nic_hz ? GT_COLLECT_NIC_METRICS : 0);
}

static void export_rate(const char *name, int64_t hz)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)hz);
    gt_variable_set_or_clear(name, hz ? text : NULL);
}

void gt_meter_options_export(void)
{
    gt_variable_set_or_clear(GT_ENV_METERED_GPUS, gpu_hz ? devices : NULL);
    export_rate(GT_ENV_GPU_HZ, gpu_hz);
    export_rate(GT_ENV_NIC_HZ, nic_hz);
}
