/* Puts NVTX events into the calling thread's ring.
 *
 * Names travel as text in each record: copying a few bytes costs the program less than looking
 * them up would. */
#ifndef GT_COLLECT_NVTX_RECORD_H
#define GT_COLLECT_NVTX_RECORD_H

#include "wrap/collect/collect.h"
#include "wrap/collect/nvtx_choice.h"
#include "wrap/collect/nvtx_payload.h"

/* Of a category's name. */
enum { GT_CATEGORY_LIMIT = 256 };

/* Inlined, since most callers have no domain and half of them no name. */
__attribute__((always_inline)) static inline void
gt_nvtx_put(gt_nvtx_action action, uint64_t serial, const char *domain, const char *name)
{
    if (GT_UNLIKELY(serial & GT_NVTX_HIDDEN))
        return;
    int64_t now = gt_clock();
    if (GT_UNLIKELY(gt_self.folding))
        gt_fold_close();
    size_t domain_length = domain ? strnlen(domain, GT_DOMAIN_LIMIT) : 0;
    size_t name_length = name ? strnlen(name, GT_TEXT_LIMIT) : 0;
    size_t size = gt_record_size(sizeof(gt_nvtx_record), domain_length + name_length);
    gt_nvtx_record *event = gt_ring_reserve(size);
    if (!event) {
        gt_lose(now, now);
        return;
    }
    event->head = (gt_record){(uint16_t)size, GT_RECORD_NVTX, action, (uint32_t)domain_length};
    event->time = now;
    event->serial = serial & ~GT_NVTX_STEERS;
    if (domain)
        gt_copy_text(event->text, domain, domain_length);
    gt_copy_text(event->text + domain_length, name ? name : "", name_length);
    gt_ring_publish(size);
}

void gt_nvtx_put_detailed(gt_nvtx_action action, uint64_t serial, const char *domain,
                          const char *name, const gt_nvtx_details *details);

/* Names the category for the events so far; later ones carry the name themselves. */
void gt_nvtx_put_category(const char *domain, uint32_t category, const char *name);

#endif
