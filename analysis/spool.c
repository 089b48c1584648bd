#include "analysis/spool.h"

#include "util/file.h"
#include "util/message.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void fail_on_disk(void)
{
    gt_die("cannot keep temporary data in %s: %s; set TMPDIR to a folder with room",
           gt_temp_folder(), strerror(errno));
}

gt_extent gt_spool_add(gt_spool *spool, const void *data, size_t size)
{
    if (!spool->size)
        spool->fd = gt_temp_file();
    if (spool->fd < 0 || !gt_write_at(spool->fd, data, size, spool->size))
        fail_on_disk();
    spool->size += size;
    return (gt_extent){spool->size - size, size};
}

void gt_spool_read(const gt_spool *spool, gt_extent where, void *data)
{
    if (!gt_read_at(spool->fd, data, where.count, where.first))
        fail_on_disk();
}

void gt_spool_free(gt_spool *spool)
{
    if (spool->size)
        close(spool->fd);
    *spool = (gt_spool){0};
}
