/* A Jacobi solver with a halo exchange, and a switch that makes one rank late.
 *
 *     mpirun -n 4 jacobi --slow-rank 2 --delay-ms 10
 *
 * Rank 2 then spends 10 ms of every step in host code. Its neighbours wait for it in MPI_Waitall,
 * the other ranks in MPI_Allreduce, and every GPU sits idle. The program times itself, so that a
 * profiler's figures can be checked against its own.
 *
 *     mpirun -n 4 jacobi --save-every 50
 *
 * has a fault of a real kind instead: one rank writes the output of all. `--writers all` mends it.
 */
#include "ranges.h"
#include "snapshot.h"
#include "solver.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "usage: jacobi [--size N] [--steps N] [--slow-rank R [--delay-ms MS]]\n"
    "              [--save-every N [--writers one|all]]\n"
    "  --size N        solve on an N x N grid (default 2048)\n"
    "  --steps N       number of steps (default 200)\n"
    "  --slow-rank R   rank R is late on every step (default: none is)\n"
    "  --delay-ms MS   by this many milliseconds (default 10)\n"
    "  --save-every N  write every 16th row and column to snapshot-STEP.txt every N steps\n"
    "  --writers all   each rank writes its own rows, to snapshot-STEP.RANK.txt (default: one)\n";

enum { EXIT_USAGE = 2, MAX_SIZE = 1 << 20, UNSET = -1 };
enum { TAG_UP, TAG_DOWN };

struct options {
    int size, steps, slow_rank, delay_ms, save_every;
    enum writers writers;
};

struct timers {
    int64_t loop_ns, mpi_ns, delay_ns;
};

static int rank, ranks;

void fail(const char *what, const char *why)
{
    fprintf(stderr, "jacobi: rank %d: %s: %s\n", rank, what, why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

/* Every rank finds the same mistake, so one reports it and all leave in good order. */
__attribute__((noreturn, format(printf, 1, 2))) static void bad_usage(const char *format, ...)
{
    if (rank == 0) {
        char message[256];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        fprintf(stderr, "jacobi: %s (see --help)\n", message);
    }
    MPI_Finalize();
    exit(EXIT_USAGE);
}

static int parse_number(const char *option, const char *text, int min, int max)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end || value < min || value > max)
        bad_usage("%s takes a whole number from %d to %d, not '%s'", option, min, max, text);
    return (int)value;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"size", required_argument, NULL, 'n'},
        {"steps", required_argument, NULL, 's'},
        {"slow-rank", required_argument, NULL, 'r'},
        {"delay-ms", required_argument, NULL, 'd'},
        {"save-every", required_argument, NULL, 'e'},
        {"writers", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    struct options options = {.size = 2048, .steps = 200, .slow_rank = UNSET, .delay_ms = UNSET};

    for (;;) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, "+:h", known, NULL);
        if (option == -1)
            break;
        switch (option) {
        case 'n':
            options.size = parse_number("--size", optarg, 1, MAX_SIZE);
            break;
        case 's':
            options.steps = parse_number("--steps", optarg, 1, INT_MAX);
            break;
        case 'r':
            options.slow_rank = parse_number("--slow-rank", optarg, 0, ranks - 1);
            break;
        case 'd':
            options.delay_ms = parse_number("--delay-ms", optarg, 0, INT_MAX);
            break;
        case 'e':
            options.save_every = parse_number("--save-every", optarg, 1, INT_MAX);
            break;
        case 'w':
            if (strcmp(optarg, "one") != 0 && strcmp(optarg, "all") != 0)
                bad_usage("--writers takes one or all, not '%s'", optarg);
            options.writers = strcmp(optarg, "all") == 0 ? ALL_WRITERS : ONE_WRITER;
            break;
        case 'h':
            if (rank == 0)
                fputs(usage, stdout);
            MPI_Finalize();
            exit(EXIT_SUCCESS);
        case ':':
            bad_usage("%s needs a value", word);
        default:
            bad_usage("unknown option '%s'", word);
        }
    }
    if (optind < argc)
        bad_usage("unexpected argument '%s'", argv[optind]);
    if (options.size < ranks)
        bad_usage("--size %d is less than a row for each of %d ranks", options.size, ranks);
    if (options.delay_ms == UNSET)
        options.delay_ms = 10;
    else if (options.slow_rank == UNSET)
        bad_usage("--delay-ms needs --slow-rank");
    if (options.writers == ALL_WRITERS && !options.save_every)
        bad_usage("--writers needs --save-every");
    return options;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static struct slab my_slab(int size)
{
    int first = (int)((int64_t)size * rank / ranks);
    int end = (int)((int64_t)size * (rank + 1) / ranks);
    return (struct slab){
        .columns = size, .rows = end - first, .first_row = first, .spacing = 1.0 / (size + 1)};
}

static int rank_on_this_host(void)
{
    MPI_Comm host;
    int local_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);
    return local_rank;
}

/* The planted imbalance. It spins, because it stands for work: a sleep would be an OS call. */
static void pretend_to_checkpoint(int delay_ms)
{
    int64_t end = now_ns() + delay_ms * INT64_C(1000000);
    while (now_ns() < end)
        continue;
}

/* The outermost ranks receive nothing from one side. That halo row stays zero: it is the border. */
static void exchange_halo(const struct halo *halo, int columns)
{
    int up = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int down = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    MPI_Irecv(halo->recv_up, columns, MPI_DOUBLE, up, TAG_DOWN, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(halo->recv_down, columns, MPI_DOUBLE, down, TAG_UP, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(halo->send_up, columns, MPI_DOUBLE, up, TAG_UP, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(halo->send_down, columns, MPI_DOUBLE, down, TAG_DOWN, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* A sweep changes each cell by a quarter of its residual. */
static double global_residual(double squared_changes)
{
    double total;
    MPI_Allreduce(&squared_changes, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 4 * sqrt(total);
}

static void step(struct solver *solver, const struct halo *halo, const struct options *options,
                 struct timers *timers)
{
    nvtxRangePushA("solve");
    double squared_changes = solver_sweep(solver);
    nvtxRangePop();

    if (rank == options->slow_rank) {
        nvtxRangePushA("checkpoint");
        int64_t delay_start = now_ns();
        pretend_to_checkpoint(options->delay_ms);
        timers->delay_ns += now_ns() - delay_start;
        nvtxRangePop();
    }

    nvtxRangePushA("halo");
    int64_t start = now_ns();
    exchange_halo(halo, options->size);
    timers->mpi_ns += now_ns() - start;
    nvtxRangePop();

    /* A real solver would stop once this is small. A fixed step count keeps runs comparable. */
    nvtxRangePushA("residual");
    start = now_ns();
    global_residual(squared_changes);
    timers->mpi_ns += now_ns() - start;
    nvtxRangePop();
}

static void report(double residual, struct timers mine)
{
    int64_t times[3] = {mine.loop_ns, mine.mpi_ns, mine.delay_ns};
    int64_t(*all)[3] = calloc(ranks, sizeof *all);
    if (!all)
        fail("cannot gather the timers", "out of memory");
    MPI_Gather(times, 3, MPI_INT64_T, all, 3, MPI_INT64_T, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("residual: %.9e\n", residual);
        for (int r = 0; r < ranks; r++)
            printf("rank %d: loop_ns=%" PRId64 " mpi_ns=%" PRId64 " delay_ns=%" PRId64 "\n", r,
                   all[r][0], all[r][1], all[r][2]);
    }
    free(all);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct options options = parse_options(argc, argv);

    struct halo halo;
    struct slab slab = my_slab(options.size);
    struct solver *solver = solver_create(slab, rank_on_this_host(), &halo);

    /* The first launch loads the kernel and the first message connects the ranks. Neither cost
     * belongs in the timed loop. */
    nvtxRangePushA("warmup");
    solver_sweep(solver);
    exchange_halo(&halo, options.size);
    nvtxRangePop();

    struct timers timers = {0};
    MPI_Barrier(MPI_COMM_WORLD);
    nvtxRangePushA("iterate");
    int64_t start = now_ns();
    for (int i = 0; i < options.steps; i++) {
        nvtxRangePushA("step");
        step(solver, &halo, &options, &timers);
        if (options.save_every && (i + 1) % options.save_every == 0)
            save_snapshot(solver, slab, i + 1, options.writers);
        nvtxRangePop();
    }
    timers.loop_ns = now_ns() - start;
    nvtxRangePop();

    /* A sweep measures the grid that it starts from, so the last one's residual takes another.
     * With the warm-up, this also puts `iterate` between the first and last GPU operations. */
    nvtxRangePushA("finish");
    report(global_residual(solver_sweep(solver)), timers);
    nvtxRangePop();

    solver_destroy(solver);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
