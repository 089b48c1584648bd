#include "wrap/collect/nvtx_record.h"

#include "wrap/collect/nvtx_registry.h"

static char *append(char *to, const char *text, size_t length)
{
    if (length)
        gt_copy_text(to, text, length);
    return to + length;
}

void gt_nvtx_put_detailed(gt_nvtx_action action, uint64_t serial, const char *domain,
                          const char *name, const gt_nvtx_details *details)
{
    if (serial & GT_NVTX_HIDDEN)
        return;
    int64_t now = gt_clock();
    if (gt_self.folding)
        gt_fold_close();
    const char *category =
        details->category ? gt_nvtx_look_up(GT_NVTX_CATEGORIES, domain, details->category) : NULL;
    gt_nvtx_lengths lengths = {domain ? (uint16_t)strnlen(domain, GT_DOMAIN_LIMIT) : 0,
                               name ? (uint16_t)strnlen(name, GT_TEXT_LIMIT - details->size) : 0,
                               category ? (uint16_t)strnlen(category, GT_CATEGORY_LIMIT) : 0,
                               (uint16_t)details->size};
    size_t size = gt_record_size(sizeof(gt_nvtx_detailed_record), gt_nvtx_size(lengths));
    gt_nvtx_detailed_record *event = gt_ring_reserve(size);
    if (!event) {
        gt_lose(now, now);
        return;
    }
    *event = (gt_nvtx_detailed_record){{(uint16_t)size, GT_RECORD_NVTX_DETAILED, action, 0},
                                       now,
                                       serial & ~GT_NVTX_STEERS,
                                       details->category,
                                       details->colour,
                                       lengths};
    char *at = append(event->parts, domain, lengths.domain);
    at = append(at, name, lengths.name);
    memcpy(append(at, category, lengths.category_name), details->fields, details->size);
    gt_ring_publish(size);
}

void gt_nvtx_put_category(const char *domain, uint32_t category, const char *name)
{
    char text[GT_DOMAIN_LIMIT + GT_CATEGORY_LIMIT + 1] = "";
    size_t length = domain ? strnlen(domain, GT_DOMAIN_LIMIT) : 0;
    append(append(text, domain, length), name, strnlen(name, GT_CATEGORY_LIMIT));
    gt_define(GT_RECORD_CATEGORY, category, (int64_t[3]){(int64_t)length}, text);
}
