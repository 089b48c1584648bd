/* Which NVTX domains are recorded, and which range steers the capture. Any thread may call. */
#ifndef GT_COLLECT_NVTX_CHOICE_H
#define GT_COLLECT_NVTX_CHOICE_H

#include <stdbool.h>
#include <stdint.h>

/* Marks in a range's serial, so that its end is treated like its beginning. */
#define GT_NVTX_HIDDEN (UINT64_C(1) << 62)
#define GT_NVTX_STEERS (UINT64_C(1) << 61)

/* False if every range is simply recorded. */
extern bool gt_nvtx_is_choosy;

/* Reads the environment; once, before the others. */
void gt_nvtx_choices_read(void);

/* GT_NVTX_HIDDEN or 0. The default domain is NULL. */
uint64_t gt_nvtx_choose_domain(const char *domain);

/* The marks for a range that is about to begin. Starts the capture if it is the one. */
uint64_t gt_nvtx_choose_range(const char *domain, const char *name);

#endif
