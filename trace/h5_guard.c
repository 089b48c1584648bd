/* HDF5 trusts a file's metadata, which has no checksums once h5repack or h5py has rewritten it.
 * Some damage then crashes the library or sends it round in circles, and that is put down to the
 * file. */
#include "trace/h5.h"

#include "trace/source.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Of the thread's own processor time, which a slow disk does not use up. */
enum { PATIENCE_SECONDS = 10 };

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM};
static struct sigaction earlier[GT_COUNT(signals)];
static _Thread_local const char *volatile own_path;

/* The rest belongs to the thread whose turn it is. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static char spare_stack[256 << 10]; /* for a recursion without end */
static stack_t earlier_stack;
static timer_t timer;
static bool has_timer;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): the process ends either way */
static void on_signal(int signo)
{
    const char *path = own_path;
    own_path = NULL;
    if (path) {
        static char line[PATH_MAX + 64];
        snprintf(line, sizeof line, "%s is damaged: HDF5 %s", path,
                 signo == SIGVTALRM ? "never gets through it" : "crashes on it");
        /* What runs at exit could wait for a lock that HDF5 held. The line is out by then. */
        alarm(PATIENCE_SECONDS);
        gt_source_give_up(path, line);
    }
    for (size_t i = 0; i < GT_COUNT(signals); i++)
        if (signals[i] == signo)
            sigaction(signo, &earlier[i], NULL);
    raise(signo);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

static void install(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < GT_COUNT(signals); i++)
        sigaction(signals[i], &action, &earlier[i]);
}

void gt_h5_enter(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local bool is_silent;
    pthread_mutex_lock(&turn);
    gt_h5_init();
    pthread_once(&once, install);
    /* A thread-safe HDF5 has this setting for each thread. */
    if (!is_silent)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    is_silent = true;
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, &earlier_stack);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0;
    own_path = path;
    gt_h5_progress();
}

void gt_h5_progress(void)
{
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {PATIENCE_SECONDS, 0}}, NULL);
}

void gt_h5_leave(void)
{
    if (has_timer)
        timer_delete(timer);
    own_path = NULL;
    sigaltstack(&earlier_stack, NULL);
    pthread_mutex_unlock(&turn);
}
