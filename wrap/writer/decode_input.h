/* What the decoders of ring records share. The writer's main thread only. */
#ifndef GT_WRITER_DECODE_INPUT_H
#define GT_WRITER_DECODE_INPUT_H

#include "wrap/writer/process.h"

/* Our own copy of a record, and where it came from. */
typedef struct {
    gt_process *process;
    gt_ring_holder *holder;
    gt_sink *sink;
    gt_record head;
    const void *record;
    const char *text; /* what follows its fixed part, with a NUL after `length` bytes */
    size_t length;
} gt_ring_input;

/* False, with nothing added, if no collector could have written the record. That ends the process's
 * recording, so a value that a collector only passes on is mended or counted as lost instead. */
typedef bool gt_decoder(const gt_ring_input *in);

/* More than any memory or file holds. */
#define GT_MOST_BYTES (UINT64_C(1) << 50)

static inline int64_t gt_input_ns(const gt_ring_input *in, int64_t ticks)
{
    return gt_ticks_to_ns(in->process->ticks, ticks);
}

/* Each process counts from the same start, so its number goes into the upper bits. */
static inline uint64_t gt_input_unique(const gt_ring_input *in, uint64_t serial)
{
    return serial ? in->process->serial << GT_PROCESS_SHIFT ^ serial : 0;
}

/* Of a definition. */
static inline int64_t gt_input_value(const gt_ring_input *in, size_t index)
{
    return ((const gt_definition_record *)in->record)->values[index];
}

static inline int64_t gt_duration(int64_t start, int64_t end)
{
    return end > start ? end - start : 0;
}

/* Of polls with possible times, which lasted that long. */
static inline int64_t gt_pause_ns(const gt_polls *polls, int64_t duration_ns)
{
    int64_t ticks = gt_duration(polls->start, polls->end);
    return ticks ? gt_scale(gt_clamp(polls->pause, 0, ticks), duration_ns, ticks) : 0;
}

#endif
