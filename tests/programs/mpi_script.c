/* Does what the file script.RANK says, as written by tests/recording/random_program.py.
 *
 * A step is a word, the number of its arguments, and those. The file log.RANK gets a line for
 * each MPI call but failed polls: its name, +SERIAL for each message that it began to send, and
 * -SERIAL, read from the payload, for each that it finished receiving. */
#include "support.h"

#include <mpi.h>
#include <sched.h>

enum { SLOTS = 256, COMMS = 8, CAPACITY = 100000, ANY = -1 };

#define CALL(name, ...) (MPI_##name(__VA_ARGS__), fprintf(log_file, "\nMPI_" #name))
#define POLL(done, name, ...)                                                                      \
    do {                                                                                           \
        while (MPI_##name(__VA_ARGS__), !(done))                                                   \
            sched_yield();                                                                         \
        fprintf(log_file, "\nMPI_" #name);                                                         \
    } while (0)
#define IS(name) is_word(word, #name)
#define STEP(name, ...) (IS(name) && (CALL(name, __VA_ARGS__), true))

/* One side of one message, or of many if the request is persistent. */
typedef struct {
    int payload[CAPACITY / sizeof(int)];
    bool sends;
    MPI_Request request;
    MPI_Message message;
} Slot;

static Slot slots[SLOTS];
static MPI_Comm comms[COMMS];
static FILE *log_file;
static char word[32];
static int count, args[SLOTS];
static MPI_Status *status, *statuses;

static void began(const Slot *slot)
{
    if (slot->sends)
        fprintf(log_file, " +%d", slot->payload[0]);
}

/* A receive that was cancelled still holds 0. */
static void ended(const Slot *slot)
{
    if (!slot->sends && slot->payload[0])
        fprintf(log_file, " -%d", slot->payload[0]);
}

static int source_of(int arg)
{
    return arg == ANY ? MPI_ANY_SOURCE : arg;
}

static int tag_of(int arg)
{
    return arg == ANY ? MPI_ANY_TAG : arg;
}

static bool housekeeping(void)
{
    if (IS(load)) { /* slot, serial; 0 to receive */
        slots[args[0]].payload[0] = args[1];
        slots[args[0]].sends = args[1] != 0;
        return true;
    }
    if (IS(sleep)) /* microseconds */
        return usleep((useconds_t)args[0]) == 0;
    return STEP(Pcontrol, args[0]) || STEP(Barrier, MPI_COMM_WORLD) ||
           STEP(Comm_dup, comms[args[1]], &comms[args[0]]) ||
           STEP(Comm_split, comms[args[1]], args[2], args[3], &comms[args[0]]) ||
           STEP(Comm_free, &comms[args[0]]) || STEP(Cancel, &slots[args[0]].request) ||
           STEP(Request_free, &slots[args[0]].request);
}

/* slot, communicator, peer, tag, bytes; for Sendrecv also the slot, source and tag to receive */
static bool sending(void)
{
    Slot *slot = &slots[args[0]];
#define MESSAGE slot->payload, args[4], MPI_BYTE, args[2], args[3]
#define SEND(name) STEP(name, MESSAGE, comms[args[1]])
#define POST(name) STEP(name, MESSAGE, comms[args[1]], &slot->request)
    if (POST(Send_init) || POST(Bsend_init) || POST(Ssend_init) || POST(Rsend_init))
        return true;
    if (STEP(Sendrecv, MESSAGE, slots[args[5]].payload, CAPACITY, MPI_BYTE, source_of(args[6]),
             tag_of(args[7]), comms[args[1]], status))
        ended(&slots[args[5]]);
    else if (!(SEND(Send) || SEND(Bsend) || SEND(Ssend) || SEND(Rsend) || POST(Isend) ||
               POST(Ibsend) || POST(Issend) || POST(Irsend)))
        return false;
    began(slot);
    return true;
}

/* slot, communicator, source, tag */
static bool receiving(void)
{
    Slot *slot = &slots[args[0]];
    int found;
#define BUFFER slot->payload, CAPACITY, MPI_BYTE
#define PATTERN source_of(args[2]), tag_of(args[3]), comms[args[1]]
    if (STEP(Recv, BUFFER, PATTERN, status) || STEP(Mrecv, BUFFER, &slot->message, status))
        ended(slot);
    else if (IS(Iprobe))
        POLL(found, Iprobe, PATTERN, &found, status);
    else if (IS(Improbe))
        POLL(found, Improbe, PATTERN, &found, &slot->message, status);
    else
        return STEP(Irecv, BUFFER, PATTERN, &slot->request) ||
               STEP(Recv_init, BUFFER, PATTERN, &slot->request) || STEP(Probe, PATTERN, status) ||
               STEP(Mprobe, PATTERN, &slot->message, status) ||
               STEP(Imrecv, BUFFER, &slot->message, &slot->request);
    return true;
}

/* Makes one call that completes something, and gives how many places it put in `done`. */
static int complete_some(MPI_Request *requests, int *done)
{
    int flag, some = 0;
    if (STEP(Waitany, count, requests, done, status))
        return 1;
    if (STEP(Waitsome, count, requests, &some, done, statuses))
        return some;
    if (IS(Testany)) {
        POLL(flag, Testany, count, requests, done, &flag, status);
        return 1;
    }
    if (IS(Testsome)) {
        POLL(some, Testsome, count, requests, &some, done, statuses);
        return some;
    }
    if (IS(Test))
        POLL(flag, Test, requests, &flag, status);
    else if (IS(Testall))
        POLL(flag, Testall, count, requests, &flag, statuses);
    else
        CHECK(STEP(Wait, requests, status) || STEP(Waitall, count, requests, statuses));
    for (int i = 0; i < count; i++)
        done[i] = i;
    return count;
}

/* The arguments are slots, which are all started or all completed. */
static void start_or_complete(void)
{
    static MPI_Request requests[SLOTS];
    static int done[SLOTS];
    for (int i = 0; i < count; i++)
        requests[i] = slots[args[i]].request;
    if (STEP(Start, requests) || STEP(Startall, count, requests)) {
        for (int i = 0; i < count; i++)
            began(&slots[args[i]]);
    } else {
        for (int left = count; left > 0;) {
            int some = complete_some(requests, done);
            for (int i = 0; i < some; i++)
                ended(&slots[args[done[i]]]);
            left -= some;
        }
    }
    for (int i = 0; i < count; i++)
        slots[args[i]].request = requests[i];
}

static FILE *open_own(const char *stem, const char *mode)
{
    char name[32];
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    FILE *file = fopen(name, mode);
    CHECK(file != NULL);
    return file;
}

int main(int argc, char **argv)
{
    static char attached[SLOTS * (CAPACITY + MPI_BSEND_OVERHEAD)];
    static MPI_Status kept[SLOTS];
    MPI_Init(&argc, &argv);
    MPI_Buffer_attach(attached, sizeof attached);
    comms[0] = MPI_COMM_WORLD;
    FILE *script = open_own("script", "r");
    log_file = open_own("log", "w");
    for (int step = 0; fscanf(script, "%31s %d", word, &count) == 2; step++) {
        CHECK(count <= SLOTS);
        for (int i = 0; i < count; i++)
            CHECK(fscanf(script, "%d", &args[i]) == 1);
        status = step % 2 ? kept : MPI_STATUS_IGNORE;
        statuses = step % 2 ? kept : MPI_STATUSES_IGNORE;
        if (!housekeeping() && !sending() && !receiving())
            start_or_complete();
    }
    fclose(script);
    fclose(log_file);
    MPI_Finalize();
    return 0;
}
