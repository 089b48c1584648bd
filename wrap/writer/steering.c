#include "wrap/writer/steering.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

struct gt_steering {
    char *order_path, *state_path;
    int state;
    uint64_t token;
    int64_t period_ns, polled_ns;
};

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

gt_steering *gt_steering_open(const gt_recording *recording)
{
    const char *slash = strrchr(recording->stem, '/');
    int folder_length = slash ? (int)(slash - recording->stem) + 1 : 0;
    char *stem = gt_format(
        "%.*s" GT_CTL_PREFIX "%016llx", folder_length, recording->stem,
        (unsigned long long)gt_mix((uint64_t)getpid(), (uint64_t)recording->run->start_ns));
    gt_steering *steering = gt_alloc(1, sizeof *steering);
    /* All ranks together open about a thousand files a second at most. */
    *steering = (gt_steering){
        gt_format("%s" GT_CTL_ORDER, stem), gt_format("%s" GT_CTL_STATE, stem), -1,
        .period_ns = gt_clamp(recording->who.size * GT_MS, 100 * GT_MS, GT_CTL_SLOWEST_POLL)};
    free(stem);
    int order = gt_prepare_folder_of(steering->order_path) ? create(steering->order_path) : -1;
    if (order >= 0 && close(order) == 0 && gt_order_write(steering->order_path, (gt_order){0}))
        steering->state = create(steering->state_path);
    if (steering->state < 0) {
        gt_say("cannot write %s: %s; gtctl cannot start this rank's capture", steering->order_path,
               strerror(errno));
        gt_steering_close(steering);
        return NULL;
    }
    flock(steering->state, LOCK_EX);
    return steering;
}

bool gt_steering_poll(gt_steering *steering, int64_t now_ns, bool *starts)
{
    gt_order order;
    if (now_ns - steering->polled_ns < steering->period_ns)
        return false;
    steering->polled_ns = now_ns;
    if (!gt_order_read(steering->order_path, &order) || order.token == steering->token)
        return false;
    steering->token = order.token;
    *starts = order.starts;
    return true;
}

/* What an earlier, longer answer leaves after the last line is not read. A failure shows as a rank
 * that does not answer. */
void gt_steering_answer(gt_steering *steering, const gt_recordings *recordings)
{
    char *text = gt_format("%016llx\n%s\n%s\n%s\n", (unsigned long long)steering->token,
                           gt_launcher_job(), gt_launcher_launch(), gt_host_boot_id());
    for (size_t i = 0; i < recordings->count; i++) {
        const gt_recording *one = recordings->items[i];
        gt_append(&text, "%d %d %u\n", one->who.rank, getenv(GT_ENV_SUBSET) ? -1 : one->who.size,
                  one->capture.reasons);
    }
    gt_append(&text, GT_CTL_END);
    if (gt_write_at(steering->state, text, strlen(text), 0))
        fdatasync(steering->state);
    free(text);
}

void gt_steering_close(gt_steering *steering)
{
    if (steering->state >= 0) {
        close(steering->state);
        unlink(steering->state_path);
    }
    unlink(steering->order_path);
    free(steering->order_path);
    free(steering->state_path);
    free(steering);
}
