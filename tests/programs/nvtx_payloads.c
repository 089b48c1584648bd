/* Categories, colours and payloads through NVIDIA's headers: one scene a run.
 * tests/recording/test_payloads.py has what each must give. */
#include <nvtx3/nvToolsExtPayload.h>

#include <locale.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <uchar.h>
#include <unistd.h>
#include <wchar.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define HAS(name) NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_##name
#define FIXED FLAG(ARRAY_FIXED_SIZE)
#define HANDLE TYPE(NVTX_REGISTERED_STRING_HANDLE)
#define OWN_ID NVTX_PAYLOAD_SCHEMA_ID_STATIC_START

/* The arguments are those of the entries; `more` sets further attributes. */
#define SCHEMA_WITH(more, ...)                                                                     \
    register_schema(more, (entry[]){__VA_ARGS__}, COUNT(((entry[]){__VA_ARGS__})))
#define SCHEMA(...) SCHEMA_WITH((schema_attributes){0}, __VA_ARGS__)
#define E(bits, kind, ...)                                                                         \
    {                                                                                              \
        bits, kind, .name = __VA_ARGS__                                                            \
    }
#define ONE(kind, label) E(0, TYPE(kind), #label)
#define LENGTH(length) .arrayOrUnionDetail = (length)

typedef nvtxPayloadSchemaEntry_t entry;
typedef nvtxPayloadSchemaAttr_t schema_attributes;

static nvtxDomainHandle_t domain;

static uint64_t register_schema(schema_attributes schema, const entry *entries, size_t count)
{
    schema.fieldMask = HAS(TYPE) | HAS(ENTRIES) | HAS(NUM_ENTRIES) |
                       (schema.payloadStaticSize ? HAS(STATIC_SIZE) : 0) |
                       (schema.packAlign ? HAS(ALIGNMENT) : 0) |
                       (schema.schemaId ? HAS(SCHEMA_ID) : 0);
    schema.type = schema.type ? schema.type : NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
    schema.entries = entries;
    schema.numEntries = count;
    return nvtxPayloadSchemaRegister(domain, &schema);
}

static uint64_t register_enum(const nvtxPayloadEnum_t *entries, size_t count, size_t size)
{
    nvtxPayloadEnumAttr_t attributes = {NVTX_PAYLOAD_ENUM_ATTR_FIELD_ENTRIES |
                                            NVTX_PAYLOAD_ENUM_ATTR_FIELD_NUM_ENTRIES |
                                            NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE,
                                        .entries = entries, count, size};
    return nvtxPayloadEnumRegister(domain, &attributes);
}

static nvtxEventAttributes_t named(const char *name)
{
    return (nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name};
}

static nvtxEventAttributes_t carrying(const char *name, const nvtxPayloadData_t *data, int count)
{
    nvtxEventAttributes_t event = named(name);
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = count;
    event.payload.ullValue = (uintptr_t)data;
    return event;
}

static void mark_all(const char *name, const nvtxPayloadData_t *data, int count)
{
    nvtxEventAttributes_t event = carrying(name, data, count);
    nvtxDomainMarkEx(domain, &event);
}

/* The payload ends where memory ends, so that reading one byte too many kills the program. */
static void mark(const char *name, uint64_t type, const void *bytes, size_t size)
{
    size_t page = (size_t)getpagesize(), room = (size / page + 1) * page;
    char *pages =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + room, page, PROT_NONE) != 0)
        abort();
    mark_all(name, &(nvtxPayloadData_t){type, size, memcpy(pages + room - size, bytes, size)}, 1);
    munmap(pages, room + page);
}

static void mark_category(nvtxDomainHandle_t in, const char *name, uint32_t category)
{
    nvtxEventAttributes_t event = named(name);
    event.category = category;
    nvtxDomainMarkEx(in, &event);
}

#define PLAIN(type, member, value)                                                                 \
    event = named(#type);                                                                          \
    event.payloadType = NVTX_PAYLOAD_TYPE_##type;                                                  \
    event.payload.ullValue = UINT64_MAX;                                                           \
    event.payload.member = value;                                                                  \
    nvtxMarkEx(&event)

static void attributes(void)
{
    nvtxEventAttributes_t event;
    PLAIN(UNSIGNED_INT64, ullValue, UINT64_MAX - 1);
    PLAIN(INT64, llValue, INT64_MIN);
    PLAIN(DOUBLE, dValue, 0.1);
    PLAIN(UNSIGNED_INT32, uiValue, 4000000000);
    PLAIN(INT32, iValue, -7);
    PLAIN(FLOAT, fValue, 0.25F);

    nvtxNameCategoryA(1, "first name");
    nvtxNameCategoryW(2, L"größe");
    nvtxDomainNameCategoryA(domain, 1, "own");
    for (uint32_t category = 1; category <= 3; category++) {
        mark_category(NULL, "default", category);
        mark_category(domain, "in domain", category);
    }
    nvtxNameCategoryA(1, "renamed");
    nvtxDomainNameCategoryW(domain, 2, L"späť");

    event = named("no colour");
    event.color = 0xff112233;
    nvtxRangeEnd(nvtxRangeStartEx(&event));
    event.colorType = NVTX_COLOR_ARGB;
    event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
    event.message.unicode = L"rosé";
    nvtxRangePushEx(&event);
    nvtxRangePop();

    static wchar_t wide[20000];
    nvtxMarkW(wmemset(wide, L'é', 5000));
    nvtxMarkW(wmemset(wide, L'é', COUNT(wide) - 1));
}

static void scalars(void)
{
    struct {
        int8_t i8;
        uint64_t u64;
        int16_t i16;
        double f64;
        uint8_t u8;
        float f32;
        uint16_t half, tiny, brain;
        long double extended;
        int32_t i32;
        __int128_t small, large;
        __uint128_t quad;
        size_t size;
        float infinite;
    } all = {-8,
             UINT64_MAX,
             -16,
             1e300,
             200,
             -1.5F,
             0xc248,
             1,
             0x4049,
             2.5L,
             INT32_MIN,
             -5,
             -((__int128_t)1 << 100),
             (__uint128_t)0x40008 << 108,
             4096,
             INFINITY};
    mark("scalars",
         SCHEMA(ONE(INT8, i8), ONE(UINT64, u64), ONE(SHORT, i16), ONE(DOUBLE, f64), ONE(UCHAR, u8),
                ONE(FLOAT, f32), ONE(FLOAT16, half), ONE(FLOAT16, tiny), ONE(BF16, brain),
                ONE(LONGDOUBLE, extended), ONE(INT, i32), ONE(INT128, small), ONE(INT128, large),
                ONE(FLOAT128, quad), ONE(SIZE, size), ONE(FLOAT32, infinite)),
         &all, sizeof all);
    mark("bare", TYPE(INT16), &all.i16, sizeof all.i16);
    mark("bare array", TYPE(INT), (int[]){4, 5}, 2 * sizeof(int));
    mark("raw", NVTX_TYPE_PAYLOAD_SCHEMA_RAW, "\x01\xfe", 2);
}

static void layouts(void)
{
    struct __attribute__((packed)) {
        int8_t a;
        int64_t b;
    } packed = {1, 2};
    mark("packed", SCHEMA_WITH((schema_attributes){.packAlign = 1}, ONE(INT8, a), ONE(INT64, b)),
         &packed, sizeof packed);
    int numbers[40];
    for (int i = 0; i < 40; i++)
        numbers[i] = 10 * i;
    mark("offsets",
         SCHEMA(ONE(INT, a), E(0, TYPE(INT), "d", .offset = 12), ONE(INT, e),
                E(FLAG(HIDE), TYPE(INT), "f"), ONE(INT, g), E(0, TYPE(INT), "b", .offset = 4)),
         numbers, 28);
    mark("long array", SCHEMA(E(FIXED, TYPE(INT), "v", LENGTH(39)), ONE(INT, last)), numbers,
         sizeof numbers);
    struct {
        char first;
        struct {
            double x;
            char y;
        } points[2];
        char last;
    } nested = {1, {{0.5, 2}, {1.5, 3}}, 4};
    uint64_t point = SCHEMA(ONE(DOUBLE, x), ONE(CHAR, y));
    mark("nested", SCHEMA(ONE(CHAR, first), E(FIXED, point, "at", LENGTH(2)), ONE(CHAR, last)),
         &nested, sizeof nested);
    struct {
        char word[4];
        uint32_t count;
        int16_t values[2];
        int last;
    } varying = {"abc", 2, {-1, -2}, 9};
    mark("dynamic",
         SCHEMA_WITH((schema_attributes){.type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC},
                     E(FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "word"), ONE(UINT32, count),
                     E(FLAG(ARRAY_LENGTH_INDEX), TYPE(INT16), "v", LENGTH(1)), ONE(INT, last)),
         &varying, sizeof varying);
    struct {
        int *values;
        char between;
        size_t count;
    } span = {numbers + 1, 5, 2};
    mark("length last",
         SCHEMA(E(FLAG(POINTER) | FLAG(DEEP_COPY) | FLAG(ARRAY_LENGTH_INDEX), TYPE(INT), "v",
                  LENGTH(2)),
                ONE(CHAR, between), ONE(SIZE, count)),
         &span, sizeof span);
}

static void texts(void)
{
    const char *beside = "beside";
    struct {
        char full[3], part[6];
        char16_t utf16[4];
        char32_t utf32[2];
        nvtxStringHandle_t handle;
        const char *deep, *shared;
        uint8_t bytes[2];
    } all = {
        {'a', 'b', 'c'}, "\"q\"",    u"é😀",    U"波", nvtxDomainRegisterStringA(domain, "kept"),
        "copied",        beside + 2, {0xab, 0}};
    uint64_t schema = SCHEMA(
        E(0, TYPE(CSTRING), "full", LENGTH(3)), E(FIXED, TYPE(CSTRING_UTF8), "part", LENGTH(6)),
        E(0, TYPE(CSTRING_UTF16), "utf16", LENGTH(4)),
        E(0, TYPE(CSTRING_UTF32), "utf32", LENGTH(2)), E(0, HANDLE, "handle"),
        E(FLAG(POINTER) | FLAG(DEEP_COPY), TYPE(CSTRING), "deep"),
        E(FLAG(POINTER) | FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "shared"),
        E(FIXED, TYPE(BYTE), "bytes", LENGTH(2)));
    mark_all("texts",
             (nvtxPayloadData_t[]){{schema, sizeof all, &all},
                                   {NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED, 7, beside},
                                   {TYPE(CSTRING), SIZE_MAX, "unsized"}},
             3);

    uint64_t op =
        register_enum((nvtxPayloadEnum_t[]){{"sum", 0, 0}, {"none", UINT64_MAX, 0}}, 2, 4);
    uint64_t mode = register_enum((nvtxPayloadEnum_t[]){{"read", 1, 1}, {"write", 2, 1}}, 2, 1);
    struct {
        int ops[3];
        uint8_t modes[2];
    } enums = {{0, -1, 7}, {3, 5}};
    mark("enums", SCHEMA(E(FIXED, op, "op", LENGTH(3)), E(FIXED, mode, "mode", LENGTH(2))), &enums,
         sizeof enums);
}

static void types(void)
{
    scalars();
    layouts();
    texts();
}

typedef struct {
    char name[8];
    uint32_t category, colour;
    int value;
} titled;

static uint64_t titled_schema(void)
{
    return SCHEMA(E(FLAG(EVENT_MESSAGE), TYPE(CSTRING), "name", LENGTH(8)), ONE(CATEGORY, category),
                  ONE(COLOR_ARGB, colour), ONE(INT, value));
}

#define DATA(schema, ...) &(nvtxPayloadData_t){schema, sizeof(titled), &(titled){__VA_ARGS__}}, 1
#define NUMBER(value) &(nvtxPayloadData_t){TYPE(INT), sizeof(int), &(int){value}}, 1

static void *end_elsewhere(void *id)
{
    nvtxRangeEndPayload(domain, *(nvtxRangeId_t *)id, NUMBER(6));
    return NULL;
}

static void calls(void)
{
    uint64_t schema = titled_schema();
    nvtxDomainNameCategoryA(domain, 4, "four");
    nvtxMarkPayload(domain, DATA(schema, "mark", 4, 0xff0000ff, 1));
    printf("%d ", nvtxRangePushPayload(domain, DATA(schema, "outer", 0, 0, 2)));
    nvtxEventAttributes_t event = named("replaced");
    printf("%d ", nvtxDomainRangePushEx(domain, &event));
    printf("%d ", nvtxRangePopPayload(domain, DATA(schema, "inner", 4, 0xff00ff00, 3)));
    printf("%d ", nvtxRangePopPayload(domain, NUMBER(4)));
    printf("%d\n", nvtxRangePopPayload(domain, NUMBER(99)));
    nvtxRangeId_t id = nvtxRangeStartPayload(domain, DATA(schema, "handed", 0, 0, 5));
    pthread_t thread;
    pthread_create(&thread, NULL, end_elsewhere, &id);
    pthread_join(thread, NULL);
}

static void misuse(void)
{
    int numbers[] = {1, 2, 3, 4};
    uint64_t three = SCHEMA(ONE(INT, a), ONE(INT, b), ONE(INT, c));
    mark("short", three, numbers, 7);
    mark("empty", three, numbers, 0);
    mark("unregistered", OWN_ID + 77, numbers, sizeof numbers);
    mark_all("no bytes", &(nvtxPayloadData_t){three, 12, NULL}, 1);
    mark_all("no list", NULL, 1);
    mark_all("negative count", &(nvtxPayloadData_t){three, 12, numbers}, -1);
    mark("unknown type",
         SCHEMA(ONE(INT, a), E(0, 999, "b"), ONE(INT, c), E(0, TYPE(INT), "d", .offset = 12)),
         numbers, sizeof numbers);
    mark("far",
         SCHEMA(ONE(INT, a), E(FIXED, TYPE(INT), "huge", LENGTH(UINT64_MAX / 2)),
                E(0, TYPE(INT), "beyond", .offset = UINT64_MAX - 1)),
         numbers, sizeof numbers);
    mark("wild", SCHEMA(E(0, HANDLE, "handle"), ONE(CSTRING, pointer), ONE(INT64, after)),
         (int64_t[]){8, 16, 5}, 24);
    mark("endless", SCHEMA(E(FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "word")), "abcd", 4);
    mark("lying length",
         SCHEMA(ONE(INT, count), E(FLAG(ARRAY_LENGTH_INDEX), TYPE(INT), "v", LENGTH(0))),
         (int[]){2, 1}, 8);
    mark("length behind its array",
         SCHEMA(ONE(INT, a), E(FLAG(ARRAY_LENGTH_INDEX), TYPE(INT), "v", LENGTH(2)),
                ONE(INT, count)),
         (int[]){1, 1, 1}, 12);
    mark("union",
         SCHEMA_WITH((schema_attributes){.type = NVTX_PAYLOAD_SCHEMA_TYPE_UNION}, ONE(INT, a)),
         numbers, 4);
    uint64_t deep = TYPE(INT8);
    for (int depth = 0; depth < 4; depth++)
        deep = SCHEMA(E(FIXED, deep, "v", LENGTH(16)));
    static char zeros[1 << 16], name[20000];
    mark("too deep", SCHEMA(E(0, deep, "v")), zeros, sizeof zeros);
    mark(memset(name, 'n', sizeof name - 1), deep, zeros, sizeof zeros);
}

/* An id of the program's own means one thing in each domain. */
static void own_ids(void)
{
    nvtxDomainHandle_t domains[] = {domain, nvtxDomainCreateA("other")};
    for (int i = 0; i < 2; i++) {
        domain = domains[i];
        SCHEMA_WITH((schema_attributes){.schemaId = OWN_ID}, E(0, TYPE(INT), i ? "b" : "a"));
    }
    for (int i = 0; i < 2; i++) {
        domain = domains[i];
        mark("own", OWN_ID, &i, sizeof i);
    }
}

/* For --nvtx-capture wanted@lib. */
static void captured(void)
{
    uint64_t schema = titled_schema();
    nvtxRangePushPayload(domain, DATA(schema, "before", 0, 0, 1));
    nvtxRangePopPayload(domain, NUMBER(2));
    nvtxRangePushPayload(domain, DATA(schema, "around", 0, 0, 3));
    nvtxMarkPayload(domain, DATA(schema, "early", 0, 0, 4));
    nvtxRangePushPayload(domain, DATA(schema, "wanted", 0, 0, 5));
    nvtxRangePopPayload(domain, NUMBER(6));
    nvtxRangePopPayload(domain, NUMBER(7));
}

/* The child has only what its parent registered, and becomes a rank with a trace of its own. */
static void forks(void)
{
    uint64_t schema = titled_schema();
    nvtxDomainNameCategoryA(domain, 4, "four");
    nvtxMarkPayload(domain, DATA(schema, "parent", 4, 0, 1));
    for (int value = 2; value <= 3; value++) {
        if (fork() == 0) {
            MPI_Init(NULL, NULL);
            nvtxMarkPayload(domain, DATA(schema, "child", 4, 0, value));
            MPI_Finalize();
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"attributes", attributes}, {"types", types},       {"calls", calls}, {"misuse", misuse},
        {"own_ids", own_ids},       {"captured", captured}, {"forks", forks}};
    setlocale(LC_NUMERIC, "");
    domain = nvtxDomainCreateA("lib");
    for (size_t i = 0; argc == 2 && i < COUNT(scenes); i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
