#include "wrap/writer/kernel_name.h"

#include "util/memory.h"
#include "wrap/writer/demangle.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Three references to earlier parts can make a name three times as long, and a demangler cannot be
 * interrupted. The few names with more than this are left to a child, until some have killed it. */
enum { MOST_REFERENCES = 24, MOST_FAILURES = 4 };
enum { LONGEST_NAME = 1 << 20, MOST_CPU_US = 100000, MOST_SECONDS = 5 };

/* They look like S_, S1A_ and T0_. So may a piece of an identifier, which does no harm. */
static size_t count_references(const char *symbol)
{
    size_t count = 0;
    for (const char *at = symbol; (at = strpbrk(at, "ST"));) {
        at += 1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        count += *at == '_';
    }
    return count;
}

static _Noreturn void be_child(const char *symbol, char *answer)
{
    sigset_t timers;
    sigemptyset(&timers);
    sigaddset(&timers, SIGPROF);
    sigaddset(&timers, SIGALRM);
    signal(SIGPROF, SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &timers, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = MOST_CPU_US}, NULL);
    alarm(MOST_SECONDS);
    char *name = gt_demangle(symbol);
    if (name && strlen(name) < LONGEST_NAME)
        memcpy(answer, name, strlen(name) + 1);
    _exit(GT_EXIT_OK);
}

char *gt_kernel_name(const char *symbol)
{
    static int failures;
    if (strncmp(symbol, "_Z", 2) != 0 || count_references(symbol) <= MOST_REFERENCES)
        return gt_demangle(symbol);
    if (failures == MOST_FAILURES)
        return NULL;
    free(gt_demangle("_Z")); /* so that no child has to load the demangler */
    char *answer =
        mmap(NULL, LONGEST_NAME, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        be_child(symbol, answer);
    int status = -1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    failures += status != 0;
    char *name = !status && *answer ? gt_strdup(answer) : NULL;
    munmap(answer, LONGEST_NAME);
    return name;
}
