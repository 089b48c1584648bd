/* Uses CPU time in known functions, reached in ways that are hard to follow. The tests build it
 * with optimisation and without frame pointers, and find lines by the comments at their ends. */
#include "burn.h"

#include <alloca.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

/* It varies, so as not to keep step with the kernel's tick. */
static int unit_ms = 10;

KEPT static void heavy(void)
{
    BURN(3LL * unit_ms); /* heavy */
}

KEPT static void light(void)
{
    BURN(unit_ms); /* light */
}

static inline __attribute__((always_inline)) void inlined(void)
{
    BURN(60); /* inlined */
}

KEPT static void ratio(void)
{
    for (int round = 0; round < 14; round++) {
        unit_ms = 22 + round * 3 % 7;
        heavy(); /* calls heavy */
        light();
    }
}

/* With both, the compiler keeps the caller's stack pointer in the frame. */
KEPT static void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *more = alloca(size);
    aligned[0] = more[0] = 1;
    inlined(); /* calls inlined */
    CHECK(aligned[0] == more[0]);
}

KEPT static int compare(const void *a, const void *b)
{
    BURN(60);
    return *(const int *)a - *(const int *)b;
}

KEPT static void handle(int number)
{
    BURN(60 + 0 * number);
}

KEPT static void interrupted(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    STAY();
}

KEPT static void beyond_the_copy(void)
{
    BURN(60);
}

KEPT static void large_frame(void)
{
    volatile char large[100000];
    large[0] = 1;
    beyond_the_copy();
    CHECK(large[0]);
}

KEPT static void shapes(void)
{
    realigned((size_t)getpid() % 64 + 1);
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
    interrupted();
    large_frame();
    STAY();
}

KEPT static void *in_thread(void *unused)
{
    BURN(200);
    return unused;
}

KEPT static void in_child(void)
{
    BURN(200);
}

KEPT static void after_exec(void)
{
    BURN(200);
}

static void family(char *program)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    execl(program, program, "after_exec", NULL);
    CHECK(!"exec");
}

/* Time in the kernel, with sleeps that any signal would end. */
static void sleep_often(void)
{
    sigset_t all, none;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigemptyset(&none);
    for (long long until = cpu_ns() + 150000000; cpu_ns() < until;) {
        CHECK(nanosleep(&(struct timespec){.tv_nsec = 1}, NULL) == 0);
        CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1}, NULL) == 0);
    }
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    heavy();
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, &none) == 0);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    in_child();
}

static volatile sig_atomic_t urgent_signals;

static void count_signal(int number)
{
    urgent_signals += number == SIGURG;
}

static void use_sigurg(void)
{
    heavy();
    CHECK(signal(SIGURG, count_signal) == SIG_DFL);
    for (int i = 0; i < 3; i++)
        in_child();
    raise(SIGURG);
    CHECK(urgent_signals == 1);
}

static void block_and_restore(int number)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (number == SIGUSR1)
        sigprocmask(SIG_SETMASK, &before, NULL);
}

/* The second handler leaves the mask to be restored by its return, which no library sees. */
static void mask_in_handlers(void)
{
    struct sigaction action = {.sa_handler = block_and_restore};
    sigaction(SIGUSR2, &action, NULL);
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    in_child();
    raise(SIGUSR2);
    for (int i = 0; i < 4; i++)
        after_exec();
}

KEPT static void in_coroutine(void)
{
    for (long i = 0; i < 200000000; i++)
        STAY();
}

static void use_small_stack(void)
{
    enum { SIZE = 2048 };
    static ucontext_t outer, inner;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, page, PROT_NONE) == 0 && getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);
}

static void *rest(void *unused)
{
    usleep(300000);
    return unused;
}

static void use_many_threads(void)
{
    pthread_t threads[80];
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        CHECK(pthread_create(&threads[i], NULL, rest, NULL) == 0);
    usleep(100000);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    after_exec();
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (is_word(argv[1], "ratio"))
        ratio();
    if (is_word(argv[1], "shapes"))
        shapes();
    if (is_word(argv[1], "family"))
        family(argv[0]);
    if (is_word(argv[1], "after_exec"))
        after_exec();
    if (is_word(argv[1], "sleep_often"))
        sleep_often();
    if (is_word(argv[1], "use_sigurg"))
        use_sigurg();
    if (is_word(argv[1], "mask_in_handlers"))
        mask_in_handlers();
    if (is_word(argv[1], "small_stack"))
        use_small_stack();
    if (is_word(argv[1], "many_threads"))
        use_many_threads();
    if (is_word(argv[1], "sleep"))
        CHECK(usleep(300000) == 0);
    if (is_word(argv[1], "wait_first")) {
        reach("started", 0);
        await_file("go");
        after_exec();
    }
    return puts("done") < 0;
}
