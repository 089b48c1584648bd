/* What the decoders of ring records share. The writer's main thread only. */
#ifndef GT_WRITER_DECODE_INPUT_H
#define GT_WRITER_DECODE_INPUT_H

#include "wrap/writer/process.h"

/* A record, and where it came from. */
typedef struct {
    gt_process *process;
    gt_ring_reader *reader;
    gt_sink *sink;
    gt_record head;
    const void *record;
    const char *text; /* what follows its fixed part */
    size_t length;
} gt_ring_input;

static inline int64_t gt_input_ns(const gt_ring_input *in, int64_t ticks)
{
    return gt_ticks_to_ns(in->process->ticks, ticks);
}

/* Each process counts from the same start, so its number goes into the upper bits. */
static inline uint64_t gt_input_unique(const gt_ring_input *in, uint64_t serial)
{
    return serial ? in->process->serial << 48 | serial : 0;
}

/* Of a definition. */
static inline int64_t gt_input_value(const gt_ring_input *in, size_t index)
{
    return ((const gt_definition_record *)in->record)->values[index];
}

static inline int64_t gt_duration(int64_t start_ns, int64_t end_ns)
{
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

static inline int64_t gt_plausible(int64_t ns)
{
    return gt_clamp(ns, 0, GT_NEVER / 8);
}

/* Our own copy, which has its NUL whatever the program does meanwhile. Lasts until the next. */
const char *gt_input_text(const gt_ring_input *in);

#endif
