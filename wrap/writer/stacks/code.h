/* Turns one process's addresses into its recording's locations and stacks. The writer's main
 * thread only, and only while the recording has a sink. */
#ifndef GT_WRITER_STACKS_CODE_H
#define GT_WRITER_STACKS_CODE_H

#include "wrap/writer/recording.h"
#include "wrap/writer/stacks/cfi.h"
#include "wrap/writer/stacks/mappings.h"
#include "wrap/writer/stacks/python_map.h"

typedef struct {
    uint64_t site;
    uint32_t stack;
} gt_recent_site;

enum { GT_RECENT_SITE_BITS = 8 };

typedef struct {
    gt_recording *recording;
    gt_mappings mappings;
    GT_VECTOR(gt_mapping) announced; /* by their numbers */
    gt_python_map python;
    gt_map places;     /* of gt_place, by address */
    gt_map sites;      /* stacks, by site */
    gt_map backtraces; /* stacks, by the correlation of a CUDA call that is yet to come */
    bool has_run_interpreter, has_run_python;
    gt_recent_site recent[1 << GT_RECENT_SITE_BITS]; /* a shortcut to `sites` */
} gt_code;

typedef enum {
    GT_CODE_NONE, /* nothing that can run is known to lie there */
    GT_CODE_PLAIN,
    GT_CODE_OURS,
    GT_CODE_INTERPRETER,
    GT_CODE_PYTHON
} gt_code_kind;

typedef struct {
    uint32_t location;
    uint8_t kind;
    bool has_sought_rule;
    const gt_unwind_rule *rule; /* or NULL */
} gt_place;

enum { GT_DEEPEST_STACK = 512 };

gt_code gt_code_begin(pid_t pid, const gt_origin *origin);
void gt_code_join(gt_code *code, gt_recording *recording);
void gt_code_free(gt_code *code);

/* The thread was there at `seen_ns`, or may have been if that is 0. */
gt_place gt_code_place(gt_code *code, uint64_t address, int64_t seen_ns, bool needs_rule);

/* `places` has the innermost first. */
uint32_t gt_code_stack(gt_code *code, const gt_place *places, size_t count, bool is_whole);

/* As GT_RECORD_MAPPING has it, with a number from 1 to GT_MOST_MAPPINGS. */
void gt_code_announce(gt_code *code, uint32_t number, const char *line);

static inline gt_recent_site *gt_code_recent(gt_code *code, uint64_t site)
{
    return &code->recent[site * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GT_RECENT_SITE_BITS)];
}

uint32_t gt_code_site_slowly(gt_code *code, uint64_t site, int64_t seen_ns);

/* The stack of one site, or 0 for 0. */
static inline uint32_t gt_code_site(gt_code *code, uint64_t site, int64_t seen_ns)
{
    const gt_recent_site *recent = gt_code_recent(code, site);
    return recent->site == site && !code->mappings.has_changed
               ? recent->stack
               : gt_code_site_slowly(code, site, seen_ns);
}

/* `sites` is as GT_RECORD_BACKTRACE has them. Taking gives 0 for a call that has none. */
void gt_code_keep_backtrace(gt_code *code, uint32_t correlation, const char *sites);
uint32_t gt_code_take_backtrace(gt_code *code, uint32_t correlation);

#endif
