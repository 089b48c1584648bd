/* The NVTX ranges of NCCL, with no NCCL and no GPU. Rank 1 of 4 makes a communicator and splits it,
 * then takes the steps of each argument in turn: those of every second one in the range `wanted`.
 */
#include <nvtx3/nvToolsExtPayload.h>

#include <pthread.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CALL(name, ...) call(name, (field[]){__VA_ARGS__}, COUNT(((field[]){__VA_ARGS__})))
#define COMM "NCCL communicator ID"
#define BYTES "Message size [bytes]"

enum { WORLD = 77, HALF = 78, MOST_FIELDS = 5 };

typedef struct {
    const char *name;
    int64_t value;
} field;

static nvtxDomainHandle_t domain;

/* Like NCCL when it makes a communicator, it says all only as the range ends. */
static void call(const char *name, const field *fields, size_t count)
{
    nvtxPayloadSchemaEntry_t entries[MOST_FIELDS] = {0};
    int64_t values[MOST_FIELDS];
    for (size_t i = 0; i < count; i++) {
        entries[i].type = NVTX_PAYLOAD_ENTRY_TYPE_INT64;
        entries[i].name = fields[i].name;
        values[i] = fields[i].value;
    }
    nvtxPayloadSchemaAttr_t schema = {
        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
            NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = entries, .numEntries = count};
    nvtxPayloadData_t data = {nvtxPayloadSchemaRegister(domain, &schema), count * sizeof *values,
                              values};
    nvtxDomainRangePushEx(domain,
                          &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                   .message.ascii = name});
    nvtxRangePopPayload(domain, &data, 1);
}

static void *take_steps(void *argument)
{
    for (long steps = strtol(argument, NULL, 10); steps > 0; steps--) {
        CALL("ncclAllReduce", {COMM, WORLD}, {BYTES, 8});
        CALL("ncclAllReduce", {COMM, WORLD}, {BYTES, 0});
        CALL("ncclBroadcast", {COMM, WORLD}, {BYTES, 8}, {"Root", steps % 4});
        CALL("ncclSend", {COMM, HALF}, {BYTES, 0}, {"Peer rank", 1});
        CALL("ncclRecv", {COMM, HALF}, {BYTES, 8}, {"Peer rank", 0});
    }
    return NULL;
}

int main(int argc, char **argv)
{
    domain = nvtxDomainCreateA("NCCL");
    CALL("ncclCommInitRankConfig", {COMM, WORLD}, {"No. of ranks", 4}, {"Rank", 1});
    CALL("ncclCommSplit", {COMM, HALF}, {"Parent " COMM, WORLD}, {"No. of ranks", 4}, {"Rank", 1},
         {"Key", -3});
    for (int i = 1; i < argc; i++) {
        if (i % 2 == 0)
            nvtxRangePushA("wanted");
        /* The writer then meets the calls out of their order. */
        pthread_t thread;
        if (i == 1 && pthread_create(&thread, NULL, take_steps, argv[i]) == 0)
            pthread_join(thread, NULL);
        else
            take_steps(argv[i]);
        if (i % 2 == 0)
            nvtxRangePop();
    }
    return 0;
}
