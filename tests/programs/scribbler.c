/* scribbler SCENE [SEED]: a program with a stray pointer into gtwrap's shared memory.
 *
 * It does ROUNDS rounds of a range with an exchange and a barrier. Half-way, rank 0 does the harm.
 * The test stops the writer beforehand, so that its records are still unread. */
#include "tests/programs/support.h"
#include "trace/ring.h"
#include "wrap/collect/socket.h"

#include <fcntl.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/mman.h>

enum { ROUNDS = 200 };

static gt_segment *segment;
static uint64_t seed;
static int copy = -1;

static uint64_t draw(uint64_t bound)
{
    seed = gt_mix(seed, 1);
    return seed % bound;
}

static void find_segment(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    for (char line[4096]; !segment && fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:gtwrap")) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            segment = (gt_segment *)strtoull(line, NULL, 16);
    fclose(maps);
    CHECK(segment != NULL);
}

static char *ring_data(size_t index)
{
    return (char *)segment + gt_ring_offset(index);
}

/* The main thread's first unread record of that type. */
static void *unread(gt_record_type type)
{
    char *at = ring_data(1) + segment->rings[1].tail;
    while (((gt_record *)at)->type != type)
        at += ((gt_record *)at)->size;
    return at;
}

/* Noise, zeros, ones or a small number, anywhere that is in use. */
static void scribble_once(void)
{
    struct {
        void *start;
        size_t size;
    } places[] = {{segment, offsetof(gt_segment, rings)},
                  {&segment->rings[0], sizeof(gt_ring)},
                  {&segment->rings[1], offsetof(gt_ring, awaiting.items[4])},
                  {ring_data(0), 32 << 10},
                  {ring_data(1), 64 << 10},
                  {ring_data(1), 64 << 10}},
      place = places[draw(sizeof places / sizeof *places)];
    const uint64_t values[] = {gt_mix(seed, 2), 0, UINT64_MAX, draw(300)};
    size_t width = (size_t)1 << draw(4);
    memcpy((char *)place.start + draw(place.size / width) * width, &values[draw(4)], width);
}

static void *scribble_on(void *unused)
{
    for (;; usleep(500))
        scribble_once();
    return unused;
}

/* Only a process that may checkpoint others can get at the file again. */
static void shrink(void)
{
    char path[80];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    snprintf(path, sizeof path, "/proc/self/map_files/%zx-%zx", (size_t)segment,
             (size_t)segment + (GT_SEGMENT_SIZE + page - 1) / page * page);
    int fd = open(path, O_RDWR);
    puts(fd < 0 ? "no file" : ftruncate(fd, 0) == 0 ? "shrunk" : "refused");
}

/* A true one, but for its seal. */
static void send_copy(void)
{
    copy = memfd_create("copy", 0);
    CHECK(ftruncate(copy, (off_t)GT_SEGMENT_SIZE) == 0);
    CHECK(write(copy, &segment->origin, sizeof segment->origin) > 0);
    const char *name = getenv(GT_ENV_SOCKET);
    struct sockaddr_un address;
    gt_fd_message message;
    gt_fd_message_init(&message, copy);
    int link = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(name && connect(link, (void *)&address, gt_socket_address(&address, name)) == 0);
    CHECK(sendmsg(link, &message.header, 0) == 1);
    close(link);
}

static void define_rank_again(void)
{
    gt_definition_record rank = {{sizeof rank + 8, GT_RECORD_RANK, 0, 0}, {1, 2}};
    for (int i = 0; i < 1000; i++) {
        memcpy(ring_data(0) + segment->rings[0].head, &rank, sizeof rank);
        segment->rings[0].head += rank.head.size;
    }
}

static void harm(const char *scene)
{
    gt_ring *ring = &segment->rings[1];
    if (is_word(scene, "everything"))
        memset(segment, 0x5a, gt_ring_offset(2));
    else if (is_word(scene, "zeros"))
        CHECK(madvise(segment, GT_SEGMENT_SIZE, MADV_REMOVE) == 0);
    else if (is_word(scene, "tail"))
        ring->tail += 64;
    else if (is_word(scene, "capture"))
        segment->capture.word = GT_OFF_PAUSED;
    else if (is_word(scene, "loss"))
        segment->lost_ticks.count = UINT64_MAX;
    else if (is_word(scene, "time"))
        ((gt_call_record *)unread(GT_RECORD_MPI_CALL))->end = INT64_MAX;
    else if (is_word(scene, "comm"))
        ((gt_record *)unread(GT_RECORD_MPI_OP))->name = 1000;
    else if (is_word(scene, "size"))
        ((gt_record *)unread(GT_RECORD_NVTX))->size += sizeof(gt_call_record);
    else if (is_word(scene, "ranks"))
        define_rank_again();
    else if (is_word(scene, "shrink"))
        shrink();
    else if (is_word(scene, "copy"))
        send_copy();
    else if (is_word(scene, "noise"))
        CHECK(pthread_create(&(pthread_t){0}, NULL, scribble_on, NULL) == 0);
}

static long play(int rank, int size, int first, int end)
{
    long sum = 0;
    for (int round = first, got = 0; round < end; round++, sum += got) {
        nvtxRangePushA("round");
        MPI_Sendrecv(&round, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        nvtxRangePop();
    }
    return sum;
}

int main(int argc, char **argv)
{
    int rank = 0, size = 0;
    CHECK(argc > 1);
    seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    find_segment();
    while (segment->rings[1].tail != segment->rings[1].head)
        usleep(1000);
    reach("drained", rank);
    await_file("play");
    long sum = play(rank, size, 0, ROUNDS / 2);
    if (rank == 0)
        harm(argv[1]);
    reach("harmed", rank);
    await_file("go_on");
    if (copy >= 0)
        CHECK(ftruncate(copy, 0) == 0);
    sum += play(rank, size, ROUNDS / 2, ROUNDS);
    MPI_Finalize();
    if (rank == 0)
        printf("sum %ld\n", sum);
    return 0;
}
