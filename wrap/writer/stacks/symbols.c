#include "wrap/writer/stacks/symbols.h"

#include "util/ranks.h"
#include "wrap/writer/control.h"
#include "wrap/writer/helper.h"
#include "wrap/writer/sysfs.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* At the end, for one answer: while it works, while it does not, and once the job has been told to
 * stop. */
#define PATIENCE (60 * GT_SECOND)
#define IDLE_PATIENCE (3 * GT_SECOND)
#define HASTE GT_SECOND

/* How long it is watched for a verdict on its share of a core: at the end, and before. */
#define GLANCE (50 * GT_MS)
#define LONG_GLANCE GT_SECOND

/* It begins at a low priority, since it may share the rank's core. One that holds more memory than
 * this is ended when idle, and the next begins after this many times the CPU time that it used. */
enum { NICENESS = 19, MOST_IDLE_BYTES = 32 << 20, REST_FACTOR = 100, MOST_FAILURES = 4 };

enum { MOST_QUESTIONS = 1 << 20 };

typedef struct {
    gt_recording *recording;
    gt_module *module;
    uint64_t offset;
    uint32_t location;
} question;

static GT_VECTOR(question) queue;
static size_t answered, sent;
static int link_fd = -1, failures;
static pid_t helper;
static bool may_be_nice = true, is_helper_nice;
static int64_t glanced_ns, used_ns; /* when its CPU time was last read, and what that was */
static int64_t rests_until_ns;

static void stop(void)
{
    if (link_fd < 0)
        return;
    close(link_fd);
    link_fd = -1;
    kill(helper, SIGKILL);
    /* It may be kept from the cores, or stuck on a file system. */
    for (int ms = 0; ms < 10 && waitpid(helper, NULL, WNOHANG) == 0; ms++)
        usleep(1000);
    sent = answered;
}

/* It inherits our blocked signals. */
static bool start(void)
{
    int ends[2];
    if (helper)
        waitpid(helper, NULL, WNOHANG); /* the last one may have been slow to die */
    if (failures == MOST_FAILURES ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    glanced_ns = gt_now(CLOCK_MONOTONIC);
    used_ns = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    for (int fd = STDOUT_FILENO; fd < GT_FD_END; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
    char *path = gt_helper_path(GT_SYMBOLS);
    if (posix_spawn(&helper, path, &actions, NULL, (char *[]){GT_SYMBOLS, NULL}, environ) == 0)
        link_fd = ends[0];
    else
        close(ends[0]);
    is_helper_nice =
        link_fd >= 0 && may_be_nice && setpriority(PRIO_PROCESS, (id_t)helper, NICENESS) == 0;
    close(ends[1]);
    free(path);
    posix_spawn_file_actions_destroy(&actions);
    return link_fd >= 0;
}

static void note(const question *unanswered, const char *why)
{
    if (unanswered->recording->sink)
        gt_sink_set_text(unanswered->recording->sink, "symbols_note", why);
}

static void give_up(const char *why)
{
    for (size_t i = answered; i < queue.count; i++)
        if (i == answered || queue.items[i].recording != queue.items[i - 1].recording)
            note(&queue.items[i], why);
    queue.count = answered = sent = 0;
}

void gt_symbols_ask(gt_recording *recording, uint32_t location, gt_module *module, uint64_t offset)
{
    question asked = {recording, module, offset, location};
    if (!module->stamp.inode || module->defeats_symbols || queue.count > MOST_QUESTIONS)
        return;
    gt_push(&queue, asked);
    if (queue.count > MOST_QUESTIONS)
        note(&asked, "new addresses came faster than they could be looked up");
}

static void add_frames(const question *asked, const char *answer, size_t size)
{
    gt_sink *sink = asked->recording->sink;
    for (const char *at = answer; sink && at + 1 < answer + size;) {
        const char *file = at + strlen(at) + 1, *line = file + strlen(file) + 1;
        gt_sink_add(sink, GT_TRACE_FRAMES,
                    &(gt_frame_row){asked->location, gt_sink_string(sink, at),
                                    gt_sink_string(sink, file), (int32_t)strtol(line, NULL, 10)});
        at = line + strlen(line) + 1;
    }
}

/* It has died, most likely of the file that it was reading. */
static void leave_out_culprit(void)
{
    stop();
    failures++;
    if (answered == queue.count)
        return;
    question last = queue.items[answered];
    last.module->defeats_symbols = true;
    char *why = gt_format(GT_SYMBOLS " failed on %s; it needs libdw.so.1", last.module->path);
    note(&last, why);
    free(why);
    size_t kept = answered;
    for (size_t i = answered; i < queue.count; i++)
        if (queue.items[i].module != last.module)
            queue.items[kept++] = queue.items[i];
    queue.count = kept;
}

static bool take_answers(void)
{
    static char answer[GT_LONGEST_ANSWER + 3];
    size_t before = answered;
    for (ssize_t size; answered < sent; answered++) {
        size = recv(link_fd, answer, GT_LONGEST_ANSWER, MSG_DONTWAIT);
        if (size <= 0 && (!size || errno != EAGAIN))
            leave_out_culprit();
        if (size <= 0)
            break;
        memset(answer + size, 0, 3);
        add_frames(&queue.items[answered], answer, (size_t)size);
    }
    bool has_any = answered > before;
    if (answered == queue.count)
        queue.count = answered = sent = 0;
    return has_any;
}

static void send_questions(void)
{
    static gt_question message;
    if (sent < queue.count && link_fd < 0 && !start())
        give_up("gtwrap was built without libdw, or cannot run " GT_SYMBOLS);
    for (; sent < queue.count; sent++) {
        const question *next = &queue.items[sent];
        message.offset = next->offset;
        message.stamp = next->module->stamp;
        snprintf(message.path, sizeof message.path - 1, "%s", next->module->path);
        size_t size = offsetof(gt_question, path) + strlen(message.path) + 1;
        if (send(link_fd, &message, size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
            continue;
        if (errno != EAGAIN && answered == sent)
            leave_out_culprit();
        break;
    }
}

static int64_t helper_cpu_ns(void)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    if (link_fd >= 0 && clock_getcpuclockid(helper, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * GT_SECOND + used.tv_nsec;
}

static int64_t helper_private_bytes(void)
{
    gt_sysfs_text sizes = gt_sysfs_read("/proc/%d/statm", helper);
    char *rest = sizes.text;
    int64_t pages[3];
    for (size_t i = 0; i < GT_COUNT(pages); i++)
        pages[i] = strtoll(rest, &rest, 10);
    return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

/* A priority cannot be raised again, so one that others keep from the cores is started anew. */
static void look_after_helper(int64_t glance_ns)
{
    static bool was_behind;
    int64_t now_ns = gt_now(CLOCK_MONOTONIC);
    was_behind = was_behind && queue.count;
    if (link_fd < 0 || now_ns - glanced_ns < glance_ns)
        return;
    int64_t cpu_ns = helper_cpu_ns();
    if (was_behind && is_helper_nice && cpu_ns - used_ns < (now_ns - glanced_ns) / 4) {
        may_be_nice = false;
        stop();
    } else if (!queue.count && helper_private_bytes() > MOST_IDLE_BYTES) {
        rests_until_ns = now_ns + REST_FACTOR * cpu_ns;
        stop();
    }
    was_behind = queue.count > 0;
    glanced_ns = now_ns;
    used_ns = cpu_ns;
}

void gt_symbols_exchange(void)
{
    take_answers();
    look_after_helper(LONG_GLANCE);
    if (queue.count && gt_now(CLOCK_MONOTONIC) >= rests_until_ns)
        send_questions();
}

static void stop_waiting(void)
{
    char *why = gt_format("the job ended before the debugging information of %s had been read",
                          queue.items[answered].module->path);
    if (getenv(GT_ENV_FIRST))
        gt_say("some functions have no names: %s", why);
    give_up(why);
    free(why);
}

void gt_symbols_finish(const gt_recordings *recordings)
{
    bool had_any = queue.count > 0;
    may_be_nice = false;
    int64_t heard_ns = gt_now(CLOCK_MONOTONIC), worked_ns = heard_ns;
    while (queue.count) {
        look_after_helper(GLANCE);
        send_questions();
        int64_t before_ns = helper_cpu_ns();
        poll(&(struct pollfd){link_fd, POLLIN, 0}, 1, answered < sent ? GLANCE / GT_MS : 0);
        gt_control_show_progress();
        int64_t now_ns = gt_now(CLOCK_MONOTONIC);
        worked_ns = helper_cpu_ns() > before_ns ? now_ns : worked_ns;
        if (take_answers())
            heard_ns = worked_ns = now_ns;
        else if (queue.count &&
                 (now_ns - worked_ns > IDLE_PATIENCE ||
                  now_ns - heard_ns > (gt_control_listen()->sigterms ? HASTE : PATIENCE)))
            stop_waiting();
    }
    stop();
    for (size_t i = 0; had_any && i < recordings->count; i++)
        if (recordings->items[i]->sink)
            gt_sink_commit(recordings->items[i]->sink);
}
