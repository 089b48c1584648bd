#include "wrap/check/probe.h"

#include "wrap/meter_options.h"
#include "wrap/writer/meters/source.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const subjects[GT_METER_COUNT] = {[GT_METER_GPU_UTILISATION] = "utilisation",
                                                     [GT_METER_MEMORY_UTILISATION] =
                                                         "memory utilisation",
                                                     [GT_METER_SM_CLOCK] = "clock",
                                                     [GT_METER_MEMORY_CLOCK] = "memory clock",
                                                     [GT_METER_MAX_SM_CLOCK] = "highest clock",
                                                     [GT_METER_POWER] = "power",
                                                     [GT_METER_ENERGY] = "energy",
                                                     [GT_METER_MEMORY_USED] = "memory in use",
                                                     [GT_METER_TEMPERATURE] = "temperature",
                                                     [GT_METER_THROTTLE] = "reasons for throttling",
                                                     [GT_METER_RECEIVED] = "bytes received",
                                                     [GT_METER_SENT] = "bytes sent"};

/* Returns a bit for each meter that it should have and does not tell. */
static unsigned read_once(const gt_meter_source *source, const gt_metered *device)
{
    int64_t values[GT_METER_COUNT];
    for (unsigned meter = 0; meter < GT_METER_COUNT; meter++)
        values[meter] = GT_UNKNOWN;
    source->read(device->handle, values);
    unsigned untold = 0;
    for (unsigned meter = 0; meter < GT_METER_COUNT; meter++)
        if (values[meter] < 0 && gt_meter_is_of_gpu(meter) == (source == &gt_gpu_source))
            untold |= 1U << meter;
    return untold;
}

static void probe(const gt_meter_source *source)
{
    static gt_metered_list devices;
    char *why = source->find(&devices);
    if (why)
        printf("refused: %s\n", why);
    free(why);
    unsigned untold = 0;
    for (size_t i = 0; i < devices.count; i++)
        untold |= read_once(source, &devices.items[i]);
    for (size_t i = 0; i < devices.count; i++)
        printf("%s %s", i ? "," : "reads:", devices.items[i].name);
    for (unsigned meter = 0, said = 0; meter < GT_METER_COUNT; meter++)
        if (untold >> meter & 1)
            printf("%s %s", said++ ? "," : "\nuntold:", subjects[meter]);
    putchar('\n');
}

void gt_probe_gpus(const char *which)
{
    setenv(GT_ENV_METERED_GPUS, which, 1);
    probe(&gt_gpu_source);
}

void gt_probe_ports(void)
{
    probe(&gt_port_source);
}
