/* The part of NVTX's injection interface that we implement, declared here so that NVTX is recorded
 * by builds without the CUDA toolkit. The unit tests compare it with NVIDIA's header. */
#ifndef GT_COLLECT_NVTX_ABI_H
#define GT_COLLECT_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { GT_NVTX_CALLBACKS = 1 };               /* an export table */
enum { GT_NVTX_CORE = 1, GT_NVTX_CORE2 = 5 }; /* modules */
enum { GT_NVTX_ASCII = 1, GT_NVTX_WIDE = 2, GT_NVTX_REGISTERED = 3 };
enum { GT_NVTX_ARGB = 1 };

/* What the payload in an event's attributes is. */
enum {
    GT_NVTX_PLAIN_UINT64 = 1,
    GT_NVTX_PLAIN_INT64,
    GT_NVTX_PLAIN_DOUBLE,
    GT_NVTX_PLAIN_UINT32,
    GT_NVTX_PLAIN_INT32,
    GT_NVTX_PLAIN_FLOAT,
    GT_NVTX_EXTENDED = (int32_t)0xdfbd0009
};

/* Slots of the CORE module. */
enum {
    GT_NVTX_MARK_EX = 1,
    GT_NVTX_MARK_A,
    GT_NVTX_MARK_W,
    GT_NVTX_START_EX,
    GT_NVTX_START_A,
    GT_NVTX_START_W,
    GT_NVTX_RANGE_END,
    GT_NVTX_PUSH_EX,
    GT_NVTX_PUSH_A,
    GT_NVTX_PUSH_W,
    GT_NVTX_RANGE_POP,
    GT_NVTX_NAME_CATEGORY_A,
    GT_NVTX_NAME_CATEGORY_W,
    GT_NVTX_NAME_THREAD_A,
    GT_NVTX_NAME_THREAD_W
};

/* Slots of the CORE2 module. */
enum {
    GT_NVTX_DOMAIN_MARK = 1,
    GT_NVTX_DOMAIN_START,
    GT_NVTX_DOMAIN_END,
    GT_NVTX_DOMAIN_PUSH,
    GT_NVTX_DOMAIN_POP,
    GT_NVTX_DOMAIN_CATEGORY_A = 8,
    GT_NVTX_DOMAIN_CATEGORY_W,
    GT_NVTX_REGISTER_A,
    GT_NVTX_REGISTER_W,
    GT_NVTX_CREATE_DOMAIN_A,
    GT_NVTX_CREATE_DOMAIN_W
};

typedef void (*gt_nvtx_function)(void);

typedef struct {
    size_t size;
    /* slots[i] points to the place from which NVTX calls function i. */
    int (*get_module)(int module, gt_nvtx_function ***slots, unsigned *count);
} gt_nvtx_callbacks;

typedef struct {
    uint64_t type; /* one of NVTX's own, or a registered schema or enum */
    size_t size;   /* SIZE_MAX leaves it to us */
    const void *bytes;
} gt_nvtx_payload;

typedef struct {
    uint16_t version, size;
    uint32_t category;
    int32_t colour_type;
    uint32_t colour;
    int32_t payload_type, payload_count;
    union {
        uint64_t plain;
        const gt_nvtx_payload *extended;
    } payload;
    int32_t message_type;
    const void *message;
} gt_nvtx_attributes;

/* The payload extension. What follows is the same in its versions 1.3, which NCCL has carried since
 * 2.16, and 1.4; the earliest copies have only the first two slots. */
enum {
    GT_NVTX_PAYLOAD_MODULE = 2,
    GT_NVTX_OLDEST_PAYLOADS = 0x103,
    GT_NVTX_NEWEST_PAYLOADS = 0x1ff
};

enum {
    GT_NVTX_REGISTER_SCHEMA,
    GT_NVTX_REGISTER_ENUM,
    GT_NVTX_MARK_PAYLOAD,
    GT_NVTX_PUSH_PAYLOAD,
    GT_NVTX_POP_PAYLOAD,
    GT_NVTX_START_PAYLOAD,
    GT_NVTX_END_PAYLOAD
};

typedef struct {
    size_t id, count;
    intptr_t *slots;
} gt_nvtx_segment;

typedef struct {
    uint16_t nvtx_version, size, module, version;
    size_t segment_count;
    gt_nvtx_segment *segments;
} gt_nvtx_extension;

/* The flags of an entry. */
enum {
    GT_NVTX_POINTER = 1 << 1,
    GT_NVTX_FROM_BASE = 1 << 2,
    GT_NVTX_FROM_HERE = 1 << 3,
    GT_NVTX_FIXED_ARRAY = 1 << 4,
    GT_NVTX_ENDS_IN_ZERO = 2 << 4,
    GT_NVTX_LENGTH_IN_ENTRY = 3 << 4,
    GT_NVTX_ANY_ARRAY = 7 << 4,
    GT_NVTX_DEEP_COPY = 1 << 8,
    GT_NVTX_HIDE = 1 << 9,
    GT_NVTX_IS_MESSAGE = 1 << 10
};

typedef struct {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length; /* of an array or string, or the index of the entry that has it */
    uint64_t offset; /* 0 for the next aligned one */
    const void *semantics, *reserved;
} gt_nvtx_entry_spec;

enum { GT_NVTX_STATIC_SCHEMA = 1, GT_NVTX_DYNAMIC_SCHEMA = 2 };

/* Which members of a schema's or enum's description are valid. */
enum {
    GT_NVTX_SCHEMA_HAS_ENTRIES = 3 << 4,
    GT_NVTX_SCHEMA_HAS_SIZE = 1 << 6,
    GT_NVTX_SCHEMA_HAS_PACKING = 1 << 7,
    GT_NVTX_SCHEMA_HAS_ID = 1 << 8,
    GT_NVTX_ENUM_HAS_ENTRIES = 3 << 2,
    GT_NVTX_ENUM_HAS_SIZE = 1 << 4,
    GT_NVTX_ENUM_HAS_ID = 1 << 5
};

/* The program chooses ids from the first, and we from the second. */
#define GT_NVTX_FIRST_STATIC_ID (UINT64_C(1) << 24)
#define GT_NVTX_FIRST_DYNAMIC_ID (UINT64_C(1) << 32)

typedef struct {
    uint64_t valid;
    const char *name;
    uint64_t type, flags;
    const gt_nvtx_entry_spec *entries;
    size_t count, size, packing;
    uint64_t id;
} gt_nvtx_schema_spec;

typedef struct {
    const char *name;
    uint64_t value;
    int8_t is_flag;
} gt_nvtx_enumerator;

typedef struct {
    uint64_t valid;
    const char *name;
    const gt_nvtx_enumerator *entries;
    size_t count, size;
    uint64_t id;
} gt_nvtx_enum_spec;

/* NVTX's own types: its name and number, our gt_nvtx_form, and a C type of the same layout. */
#define GT_NVTX_TYPES(X)                                                                           \
    X(CHAR, 1, CHAR, char)                                                                         \
    X(UCHAR, 2, UNSIGNED, char)                                                                    \
    X(SHORT, 3, SIGNED, short)                                                                     \
    X(USHORT, 4, UNSIGNED, short)                                                                  \
    X(INT, 5, SIGNED, int)                                                                         \
    X(UINT, 6, UNSIGNED, int)                                                                      \
    X(LONG, 7, SIGNED, long)                                                                       \
    X(ULONG, 8, UNSIGNED, long)                                                                    \
    X(LONGLONG, 9, SIGNED, long long)                                                              \
    X(ULONGLONG, 10, UNSIGNED, long long)                                                          \
    X(INT8, 11, SIGNED, int8_t)                                                                    \
    X(UINT8, 12, UNSIGNED, uint8_t)                                                                \
    X(INT16, 13, SIGNED, int16_t)                                                                  \
    X(UINT16, 14, UNSIGNED, uint16_t)                                                              \
    X(INT32, 15, SIGNED, int32_t)                                                                  \
    X(UINT32, 16, UNSIGNED, uint32_t)                                                              \
    X(INT64, 17, SIGNED, int64_t)                                                                  \
    X(UINT64, 18, UNSIGNED, uint64_t)                                                              \
    X(FLOAT, 19, FLOAT, float)                                                                     \
    X(DOUBLE, 20, FLOAT, double)                                                                   \
    X(LONGDOUBLE, 21, LONG_DOUBLE, long double)                                                    \
    X(SIZE, 22, UNSIGNED, size_t)                                                                  \
    X(ADDRESS, 23, UNSIGNED, void *)                                                               \
    X(WCHAR, 24, UNSIGNED, wchar_t)                                                                \
    X(CHAR8, 25, UNSIGNED, uint8_t)                                                                \
    X(CHAR16, 26, UNSIGNED, uint16_t)                                                              \
    X(CHAR32, 27, UNSIGNED, uint32_t)                                                              \
    X(BYTE, 32, BYTES, uint8_t)                                                                    \
    X(INT128, 33, SIGNED, __int128_t)                                                              \
    X(UINT128, 34, UNSIGNED, __uint128_t)                                                          \
    X(FLOAT16, 42, FLOAT, uint16_t)                                                                \
    X(FLOAT32, 43, FLOAT, float)                                                                   \
    X(FLOAT64, 44, FLOAT, double)                                                                  \
    X(FLOAT128, 45, FLOAT, __uint128_t)                                                            \
    X(BF16, 50, BFLOAT, uint16_t)                                                                  \
    X(TF32, 52, FLOAT, float)                                                                      \
    X(CATEGORY, 68, CATEGORY, uint32_t)                                                            \
    X(COLOR_ARGB, 69, COLOUR, uint32_t)                                                            \
    X(SCOPE_ID, 70, UNSIGNED, uint64_t)                                                            \
    X(PID_UINT32, 71, UNSIGNED, uint32_t)                                                          \
    X(PID_UINT64, 72, UNSIGNED, uint64_t)                                                          \
    X(TID_UINT32, 73, UNSIGNED, uint32_t)                                                          \
    X(TID_UINT64, 74, UNSIGNED, uint64_t)                                                          \
    X(CSTRING, 75, TEXT, char)                                                                     \
    X(CSTRING_UTF8, 76, TEXT, char)                                                                \
    X(CSTRING_UTF16, 77, TEXT, uint16_t)                                                           \
    X(CSTRING_UTF32, 78, TEXT, uint32_t)                                                           \
    X(NVTX_REGISTERED_STRING_HANDLE, 80, HANDLE, void *)

enum { GT_NVTX_RAW_BYTES = 1023 }; /* only as the type of a whole payload */

#endif
