/* Finds the order of records in memory whose first `key_words` members are int64_t and form the
 * key. Equal keys keep their order. Time is linear, and least if they are nearly in order. */
#ifndef GT_UTIL_ORDER_H
#define GT_UTIL_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* The numbers of the records, least first. The caller frees it. */
uint32_t *gt_order_of(const void *records, size_t stride, size_t count, size_t key_words);

#endif
