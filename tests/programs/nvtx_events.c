/* nvtx_events SCENE: NVTX as programs use it, through NVIDIA's own header. */
#include "support.h"

#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* THREADS is more than there are rings, and EARLY more than one ring holds. */
enum { THREADS = 3000, AT_ONCE = 50, EARLY = 150000, LAST = 1000 };

#define ATTRIBUTES(type, field, text)                                                              \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,                                             \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,                               \
                              .messageType = NVTX_MESSAGE_TYPE_##type,                             \
                              .message.field = (text)})
#define ASCII(text) ATTRIBUTES(ASCII, ascii, text)

static void nesting(void)
{
    int depths[7];
    depths[0] = nvtxRangePushA("outer");
    long long start = now_ns();
    depths[1] = nvtxRangePushEx(ASCII("inner"));
    long long pushed = now_ns();
    usleep(20000);
    nvtxMarkA("mark");
    long long slept = now_ns();
    depths[2] = nvtxRangePop();
    long long end = now_ns();
    depths[3] = nvtxRangePop();
    depths[4] = nvtxRangePop();
    depths[5] = nvtxRangePushA("never popped");
    for (int i = 1; i <= 100; i++)
        CHECK(nvtxRangePushA("deep") == i);
    for (int i = 100; i >= 1; i--)
        CHECK((depths[6] = nvtxRangePop()) == i);
    for (int i = 0; i < 7; i++)
        printf("%d ", depths[i]);
    printf("\n%lld %lld %lld %lld\n", start, pushed, slept, end);
}

static void domains(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io"), net = nvtxDomainCreateW(L"n\u00e9t");
    char text[] = "registered";
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(io, text);
    text[0] = 'X';
    CHECK(nvtxDomainRangePushEx(io, ATTRIBUTES(REGISTERED, registered, registered)) == 0);
    CHECK(nvtxDomainRangePushEx(net, ASCII("send")) == 0);
    CHECK(nvtxRangePushA("plain") == 0);
    CHECK(nvtxDomainRangePop(io) == 0);
    CHECK(nvtxDomainRangePop(io) < 0);
    CHECK(nvtxDomainRangePop(NULL) == 0);
    CHECK(nvtxDomainRangePop(net) == 0);
    nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, ASCII("read")));
    registered = nvtxDomainRegisterStringW(net, L"\u6ce2");
    nvtxDomainMarkEx(net, ATTRIBUTES(REGISTERED, registered, registered));
    nvtxDomainDestroy(io);
}

/* The first half of the steps are never popped, and the rest are nested that deeply. */
static void forgets_to_pop(void)
{
    enum { STEPS = 200000 };
    nvtxDomainHandle_t library = nvtxDomainCreateA("library");
    for (int step = 0; step < STEPS; step++) {
        CHECK(nvtxRangePushA("step") == step);
        CHECK(nvtxDomainRangePushEx(library, ASCII("call")) == 0);
        CHECK(nvtxDomainRangePop(library) == 0);
    }
    for (int step = STEPS; step-- > STEPS / 2;)
        CHECK(nvtxRangePop() == step);
    printf("%ld\n", clock() / CLOCKS_PER_SEC);
}

static void names(void)
{
    static char huge[100000];
    nvtxMarkW(L"a\u00e9\u20ac\U0001f600");
    nvtxRangePushW(L"wide push");
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(L"wide start"));
    nvtxMarkEx(ATTRIBUTES(UNICODE, unicode, L"wide \u00df"));
    nvtxMarkA("\"quoted\",\t\n\xff");
    nvtxMarkEx(ATTRIBUTES(ASCII, ascii, NULL));
    nvtxMarkEx(&(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII,
                                        .message.ascii = "no size"});
    memset(huge, 't', 4096);
    nvtxMarkA(huge);
    memset(huge, 'h', sizeof huge - 1);
    nvtxMarkA(huge);
}

static void *end_range(void *range)
{
    nvtxNameOsThreadW((uint32_t)syscall(SYS_gettid), L"h\u00e9lper");
    CHECK(nvtxRangePop() < 0);
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void across_threads(void)
{
    pthread_t thread;
    nvtxNameOsThreadA((uint32_t)getpid(), "first name");
    nvtxNameOsThreadA((uint32_t)getpid(), "main");
    nvtxRangePushA("own");
    nvtxRangeId_t handed = nvtxRangeStartA("handed over"), kept = nvtxRangeStartEx(ASCII("kept"));
    CHECK(pthread_create(&thread, NULL, end_range, &handed) == 0);
    pthread_join(thread, NULL);
    nvtxRangeEnd(kept);
    nvtxRangePop();
}

static void *live_briefly(void *name)
{
    CHECK(nvtxRangePushA(name) == 0);
    nvtxRangePop();
    return NULL;
}

static void many_threads(void)
{
    nvtxMarkA("begin"); /* NVTX itself lets a thread's first call race with its set-up */
    for (int first = 0; first < THREADS; first += AT_ONCE) {
        pthread_t threads[AT_ONCE];
        char numbers[AT_ONCE][16];
        for (int i = 0; i < AT_ONCE; i++) {
            snprintf(numbers[i], sizeof numbers[i], "%d", first + i);
            CHECK(pthread_create(&threads[i], NULL, live_briefly, numbers[i]) == 0);
        }
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
}

static void thread_per_task(void)
{
    nvtxMarkA("begin");
    reach("ready", 0);
    await_file("go");
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, live_briefly, "task") == 0);
        pthread_join(thread, NULL);
    }
}

static void *mark_and_idle(void *barrier)
{
    nvtxMarkA("idle");
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

/* What the main thread records fits only a large ring. */
static void main_thread_last(void)
{
    static pthread_barrier_t marked;
    pthread_barrier_init(&marked, NULL, 2);
    for (int i = 0; i < AT_ONCE; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, mark_and_idle, &marked) == 0);
        pthread_barrier_wait(&marked);
    }
    reach("ready", 0);
    await_file("go");
    for (int i = 0; i < EARLY / 3; i++)
        nvtxMarkA("main");
}

static void before_init(void)
{
    int rank = 0;
    char name[32];
    snprintf(name, sizeof name, "pid %d", getpid());
    for (int i = 0; i < EARLY; i++)
        nvtxMarkA(name);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    reach("pid", rank);
    MPI_Finalize();
}

static void forks(void)
{
    nvtxRangePushA("parent");
    pid_t child = fork();
    if (child == 0) {
        nvtxRangePushA("child");
        nvtxRangePop();
        nvtxRangePop(); /* its copy of the parent's */
        _exit(0);
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    nvtxMarkA("child gone");
    nvtxRangePop();
    printf("%d %d\n", getpid(), child);
}

/* As a PyTorch script that starts its process group by hand, and then its data loader. */
static void sets_rank_and_forks(void)
{
    nvtxMarkA("begin");
    setenv("RANK", "0", 1);
    setenv("WORLD_SIZE", "1", 1);
    forks();
}

/* Without a launcher, MPI_Init leaves a launcher's variables in the environment. */
static void initialises_and_forks(void)
{
    MPI_Init(NULL, NULL);
    nvtxMarkA("begin");
    forks();
    MPI_Finalize();
}

static void killed(void)
{
    MPI_Init(NULL, NULL);
    for (int i = 0; i < LAST; i++) {
        nvtxRangePushA("step");
        MPI_Barrier(MPI_COMM_WORLD);
        nvtxRangePop();
    }
    nvtxRangePushA("last words");
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"nesting", nesting},
                  {"domains", domains},
                  {"forgets_to_pop", forgets_to_pop},
                  {"names", names},
                  {"across_threads", across_threads},
                  {"many_threads", many_threads},
                  {"before_init", before_init},
                  {"forks", forks},
                  {"thread_per_task", thread_per_task},
                  {"main_thread_last", main_thread_last},
                  {"sets_rank_and_forks", sets_rank_and_forks},
                  {"initialises_and_forks", initialises_and_forks},
                  {"killed", killed}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (argc == 2 && is_word(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
