/* mpi_loop ROUNDS [floor|pauses]: Irecv, Isend and Waitall from a rank to itself. Its figure is the
 * nanoseconds for a call.
 *
 *   floor   with the two clock readings that any tracer needs around each call
 *   pauses  with work between the rounds; it lists the nanoseconds of each interruption
 */
#include "tests/bench/turn.h"

#include <mpi.h>

enum { CALLS_PER_ROUND = 3, WORK_NS = 3000, SHORTEST_PAUSE_NS = 10000, MOST_PAUSES = 1 << 20 };

static volatile unsigned long long ticks;

static inline void read_clock(bool is_wanted)
{
    if (!is_wanted)
        return;
#ifdef __x86_64__
    ticks = __builtin_ia32_rdtsc();
#else
    ticks = (unsigned long long)now_ns();
#endif
}

__attribute__((always_inline)) static inline void exchange(long rounds, bool reads_clock)
{
    for (long sent = 0, received = 0; sent < rounds; sent++) {
        MPI_Request requests[2];
        read_clock(reads_clock);
        MPI_Irecv(&received, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[0]);
        read_clock(reads_clock);
        read_clock(reads_clock);
        MPI_Isend(&sent, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[1]);
        read_clock(reads_clock);
        read_clock(reads_clock);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        read_clock(reads_clock);
    }
}

static void exchange_bare(long rounds)
{
    exchange(rounds, false);
}

static void exchange_with_clock(long rounds)
{
    exchange(rounds, true);
}

static long long *pauses;
static size_t pause_count;

static void exchange_and_work(long rounds)
{
    pause_count = 0;
    long long before = now_ns();
    for (long round = 0; round < rounds; round++) {
        exchange_bare(1);
        for (long long until = before + WORK_NS; before < until;) {
            long long took = now_ns() - before;
            if (took >= SHORTEST_PAUSE_NS && pause_count < MOST_PAUSES)
                pauses[pause_count++] = took;
            before += took;
        }
    }
}

int main(int argc, char **argv)
{
    long rounds = parse_count(argv[1]);
    void (*repeat)(long) = is_word(argv[2], "floor")    ? exchange_with_clock
                           : is_word(argv[2], "pauses") ? exchange_and_work
                                                        : exchange_bare;
    pauses = calloc(MOST_PAUSES, sizeof *pauses);
    CHECK(pauses != NULL);
    MPI_Init(&argc, &argv);
    printf("figure %f\n", time_each(repeat, rounds) / CALLS_PER_ROUND);
    for (size_t i = 0; i < pause_count; i++)
        printf("pause %lld\n", pauses[i]);
    MPI_Finalize();
    free(pauses);
    return 0;
}
