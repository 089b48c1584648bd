/* The NVTX handlers. NVTX finds them through NVTX_INJECTION64_PATH, so they need no GPU.
 *
 * Names travel as text in each record: copying a few bytes costs the program less than looking
 * them up would. A domain or registered string is simply a pointer to our copy of its text. */
#include "util/map.h"
#include "wrap/collect/capture.h"
#include "wrap/collect/nvtx_abi.h"
#include "wrap/collect/nvtx_choice.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { WIDE_LIMIT = 4096 };

/* Each domain has a stack of its own; a thread keeps them interleaved in one array. */
typedef struct {
    const char *domain;
    uint64_t serial;
    int depth;
} open_range;

typedef struct {
    size_t count, capacity;
    open_range ranges[];
} range_stack;

static GT_THREAD_LOCAL range_stack *stack;
static pthread_key_t stack_key;
static bool has_stack_key;

static gt_map kept_texts = GT_MAP_OF(char *);
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

static void record(gt_nvtx_action action, uint64_t serial, const char *domain, const char *name)
{
    if (GT_UNLIKELY(serial & GT_NVTX_HIDDEN))
        return;
    int64_t now = gt_clock();
    if (GT_UNLIKELY(gt_self.folding))
        gt_fold_close();
    size_t domain_length = domain ? strnlen(domain, GT_DOMAIN_LIMIT) : 0;
    size_t name_length = name ? strnlen(name, GT_TEXT_LIMIT) : 0;
    size_t size = gt_record_size(sizeof(gt_nvtx_record), domain_length + name_length);
    gt_nvtx_record *event = gt_ring_reserve(size);
    if (!event) {
        gt_lose(now, now);
        return;
    }
    event->head = (gt_record){(uint16_t)size, GT_RECORD_NVTX, action, (uint32_t)domain_length};
    event->time = now;
    event->serial = serial & ~GT_NVTX_STEERS;
    if (domain)
        gt_copy_text(event->text, domain, domain_length);
    gt_copy_text(event->text + domain_length, name ? name : "", name_length);
    gt_ring_publish(size);
}

static uint64_t hidden_if_over(void)
{
    return gt_capture_is_over() ? GT_NVTX_HIDDEN : 0;
}

static uint64_t begin_range(gt_nvtx_action action, const char *domain, const char *name)
{
    uint64_t serial = gt_next_serial() | hidden_if_over();
    if (GT_UNLIKELY(gt_nvtx_is_choosy))
        serial |= gt_nvtx_choose_range(domain, name);
    record(action, serial, domain, name);
    return serial;
}

static void end_range(gt_nvtx_action action, uint64_t serial)
{
    record(action, serial, NULL, NULL);
    if (GT_UNLIKELY(serial & GT_NVTX_STEERS))
        gt_capture_end_range();
}

static void mark(const char *domain, const char *name)
{
    record(GT_NVTX_MARK, gt_nvtx_choose_domain(domain) | hidden_if_over(), domain, name);
}

/* UTF-8, whatever the program's locale. */
static const char *narrow(const wchar_t *wide, char text[WIDE_LIMIT])
{
    size_t used = 0;
    for (; wide && *wide && used + 8 < WIDE_LIMIT; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text[used++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more-- > 0)
            text[used++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    bool cut = wide && *wide;
    memcpy(text + used, cut ? "..." : "", cut ? 4 : 1);
    return text;
}

static const char *message_of(const gt_nvtx_attributes *attributes, char text[WIDE_LIMIT])
{
    if (!attributes || attributes->size < sizeof *attributes)
        return NULL;
    if (attributes->message_type == GT_NVTX_WIDE)
        return narrow(attributes->message, text);
    bool is_text =
        attributes->message_type == GT_NVTX_ASCII || attributes->message_type == GT_NVTX_REGISTERED;
    return is_text ? attributes->message : NULL;
}

/* The same pointer for the same text, for good: libraries that name one domain share it. */
static const char *keep(const char *text)
{
    if (!text)
        return NULL;
    uint64_t key = 0;
    for (const char *c = text; *c; c++)
        key = gt_mix(key, (unsigned char)*c);
    pthread_mutex_lock(&kept_lock);
    char **slot = NULL;
    while ((slot = gt_map_try_put(&kept_texts, key)) && *slot && strcmp(*slot, text) != 0)
        key++;
    if (slot && !*slot)
        *slot = strdup(text);
    const char *kept = slot ? *slot : NULL;
    pthread_mutex_unlock(&kept_lock);
    return kept;
}

static void free_stack(void *unused)
{
    (void)unused;
    free(stack);
    stack = NULL;
}

static bool grow_stack(void)
{
    size_t count = stack ? stack->count : 0, capacity = 2 * count + 32;
    range_stack *larger = realloc(stack, sizeof *stack + capacity * sizeof(open_range));
    if (!larger)
        return false;
    stack = larger;
    stack->count = count;
    stack->capacity = capacity;
    if (has_stack_key)
        pthread_setspecific(stack_key, stack);
    return true;
}

static open_range *innermost(const char *domain)
{
    for (size_t i = stack ? stack->count : 0; i-- > 0;)
        if (stack->ranges[i].domain == domain)
            return &stack->ranges[i];
    return NULL;
}

/* Push and pop return the range's depth from 0, or a negative number for an error. */
static int push(const char *domain, const char *name)
{
    if (GT_UNLIKELY(!stack || stack->count == stack->capacity) && !grow_stack())
        return -1;
    const open_range *outer = innermost(domain);
    open_range range = {domain, begin_range(GT_NVTX_PUSH, domain, name),
                        outer ? outer->depth + 1 : 0};
    stack->ranges[stack->count++] = range;
    return range.depth;
}

static int domain_pop(const char *domain)
{
    open_range *found = innermost(domain);
    if (!found)
        return -1;
    open_range range = *found;
    for (const open_range *last = &stack->ranges[--stack->count]; found < last; found++)
        found[0] = found[1];
    end_range(GT_NVTX_POP, range.serial);
    return range.depth;
}

static uint64_t start(const char *domain, const char *name)
{
    return begin_range(GT_NVTX_START, domain, name);
}

static void end(uint64_t serial)
{
    end_range(GT_NVTX_END, serial);
}

static void domain_end(const char *domain, uint64_t serial)
{
    (void)domain;
    end(serial);
}

static int domain_push(const char *domain, const gt_nvtx_attributes *attributes)
{
    char text[WIDE_LIMIT];
    return push(domain, message_of(attributes, text));
}

static uint64_t domain_start(const char *domain, const gt_nvtx_attributes *attributes)
{
    char text[WIDE_LIMIT];
    return start(domain, message_of(attributes, text));
}

static void domain_mark(const char *domain, const gt_nvtx_attributes *attributes)
{
    char text[WIDE_LIMIT];
    mark(domain, message_of(attributes, text));
}

static void mark_ex(const gt_nvtx_attributes *attributes)
{
    domain_mark(NULL, attributes);
}

static void mark_a(const char *name)
{
    mark(NULL, name);
}

static void mark_w(const wchar_t *name)
{
    char text[WIDE_LIMIT];
    mark_a(narrow(name, text));
}

static uint64_t start_ex(const gt_nvtx_attributes *attributes)
{
    return domain_start(NULL, attributes);
}

static uint64_t start_a(const char *name)
{
    return start(NULL, name);
}

static uint64_t start_w(const wchar_t *name)
{
    char text[WIDE_LIMIT];
    return start(NULL, narrow(name, text));
}

static int push_ex(const gt_nvtx_attributes *attributes)
{
    return domain_push(NULL, attributes);
}

static int push_a(const char *name)
{
    return push(NULL, name);
}

static int push_w(const wchar_t *name)
{
    char text[WIDE_LIMIT];
    return push(NULL, narrow(name, text));
}

static int pop(void)
{
    return domain_pop(NULL);
}

static void name_thread_a(uint32_t tid, const char *name)
{
    gt_define(GT_RECORD_THREAD_NAME, 0, (int64_t[3]){tid}, name);
}

static void name_thread_w(uint32_t tid, const wchar_t *name)
{
    char text[WIDE_LIMIT];
    name_thread_a(tid, narrow(name, text));
}

static const char *keep_wide(const wchar_t *name)
{
    char text[WIDE_LIMIT];
    return keep(narrow(name, text));
}

static const char *register_a(const char *domain, const char *text)
{
    (void)domain;
    return keep(text);
}

static const char *register_w(const char *domain, const wchar_t *text)
{
    (void)domain;
    return keep_wide(text);
}

#define HANDLER(slot, function) [GT_NVTX_##slot] = (gt_nvtx_function)(function)

static const gt_nvtx_function core[] = {
    HANDLER(MARK_EX, mark_ex),
    HANDLER(MARK_A, mark_a),
    HANDLER(MARK_W, mark_w),
    HANDLER(START_EX, start_ex),
    HANDLER(START_A, start_a),
    HANDLER(START_W, start_w),
    HANDLER(PUSH_EX, push_ex),
    HANDLER(PUSH_A, push_a),
    HANDLER(PUSH_W, push_w),
    HANDLER(RANGE_END, end),
    HANDLER(RANGE_POP, pop),
    HANDLER(NAME_THREAD_A, name_thread_a),
    HANDLER(NAME_THREAD_W, name_thread_w),
};

static const gt_nvtx_function core2[] = {
    HANDLER(DOMAIN_MARK, domain_mark),   HANDLER(DOMAIN_START, domain_start),
    HANDLER(DOMAIN_END, domain_end),     HANDLER(DOMAIN_PUSH, domain_push),
    HANDLER(DOMAIN_POP, domain_pop),     HANDLER(REGISTER_A, register_a),
    HANDLER(REGISTER_W, register_w),     HANDLER(CREATE_DOMAIN_A, keep),
    HANDLER(CREATE_DOMAIN_W, keep_wide),
};

/* NVTX turns the slots that we leave alone into no-ops. */
static void install(const gt_nvtx_callbacks *callbacks, int module,
                    const gt_nvtx_function *handlers, size_t count)
{
    gt_nvtx_function **slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_module(module, &slots, &slot_count) || !slots)
        return;
    for (size_t i = 0; i < count && i < slot_count; i++)
        if (handlers[i] && slots[i])
            *slots[i] = handlers[i];
}

static void lock_kept(void)
{
    pthread_mutex_lock(&kept_lock);
}

static void unlock_kept(void)
{
    pthread_mutex_unlock(&kept_lock);
}

static void set_up(void)
{
    has_stack_key = pthread_key_create(&stack_key, free_stack) == 0;
    pthread_atfork(lock_kept, unlock_kept, unlock_kept);
    gt_nvtx_choices_read();
    gt_collector_running(GT_COLLECT_NVTX);
}

/* Called once by each library or program that has NVTX compiled in. */
GT_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const gt_nvtx_callbacks *callbacks = get_export_table(GT_NVTX_CALLBACKS);
    if (!callbacks || callbacks->size < sizeof *callbacks || !gt_collector_start(GT_COLLECT_NVTX))
        return 0;
    pthread_once(&once, set_up);
    install(callbacks, GT_NVTX_CORE, core, sizeof core / sizeof *core);
    install(callbacks, GT_NVTX_CORE2, core2, sizeof core2 / sizeof *core2);
    return 1;
}
