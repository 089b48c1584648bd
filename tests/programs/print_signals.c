/* Prints the number and value of each signal that arrives, and ends on the last real-time one. */
#include "support.h"

#include <signal.h>

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    reach("ready", 0);
    for (siginfo_t info = {0}; sigwaitinfo(&all, &info) != SIGRTMAX; info.si_signo = 0)
        if (info.si_signo)
            printf("%d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_int : 0);
    return 0;
}
