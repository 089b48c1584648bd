#include "analysis/spool.h"

#include "util/file.h"

#include <unistd.h>

gt_extent gt_spool_add(gt_spool *spool, const void *data, size_t size)
{
    if (!spool->size)
        spool->fd = gt_temp_file();
    if (spool->fd < 0 || !gt_write_at(spool->fd, data, size, spool->size))
        gt_temp_file_failed();
    spool->size += size;
    return (gt_extent){spool->size - size, size};
}

void gt_spool_read(const gt_spool *spool, gt_extent where, void *data)
{
    if (!gt_read_at(spool->fd, data, where.count, where.first))
        gt_temp_file_failed();
}

void gt_spool_free(gt_spool *spool)
{
    if (spool->size)
        close(spool->fd);
    *spool = (gt_spool){0};
}
