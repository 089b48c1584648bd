/* The NVTX handlers. NVTX finds them through NVTX_INJECTION64_PATH, so they need no GPU.
 *
 * Names travel as text in each record: copying a few bytes costs the program less than looking
 * them up would. A domain or registered string is simply a pointer to our copy of its text. */
#include "wrap/collect/capture.h"
#include "wrap/collect/nvtx_choice.h"
#include "wrap/collect/nvtx_payload.h"
#include "wrap/collect/nvtx_registry.h"
#include "wrap/collect/nvtx_schema.h"
#include "wrap/collect/nvtx_text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { CATEGORY_LIMIT = 256 };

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

/* Inlined, since most callers have no domain and half of them no name. */
__attribute__((always_inline)) static inline void record(gt_nvtx_action action, uint64_t serial,
                                                         const char *domain, const char *name)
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

static char *append(char *to, const char *text, size_t length)
{
    if (length)
        gt_copy_text(to, text, length);
    return to + length;
}

static void record_detailed(gt_nvtx_action action, uint64_t serial, const char *domain,
                            const char *name, const gt_nvtx_details *details)
{
    if (serial & GT_NVTX_HIDDEN)
        return;
    int64_t now = gt_clock();
    if (gt_self.folding)
        gt_fold_close();
    const char *category =
        details->category ? gt_nvtx_look_up(GT_NVTX_CATEGORIES, domain, details->category) : NULL;
    gt_nvtx_lengths lengths = {domain ? (uint16_t)strnlen(domain, GT_DOMAIN_LIMIT) : 0,
                               name ? (uint16_t)strnlen(name, GT_TEXT_LIMIT - details->size) : 0,
                               category ? (uint16_t)strnlen(category, CATEGORY_LIMIT) : 0,
                               (uint16_t)details->size};
    size_t size = gt_record_size(sizeof(gt_nvtx_detailed_record), gt_nvtx_size(lengths));
    gt_nvtx_detailed_record *event = gt_ring_reserve(size);
    if (!event) {
        gt_lose(now, now);
        return;
    }
    *event = (gt_nvtx_detailed_record){{(uint16_t)size, GT_RECORD_NVTX_DETAILED, action, 0},
                                       now,
                                       serial & ~GT_NVTX_STEERS,
                                       details->category,
                                       details->colour,
                                       lengths};
    char *at = append(event->parts, domain, lengths.domain);
    at = append(at, name, lengths.name);
    memcpy(append(at, category, lengths.category_name), details->fields, details->size);
    gt_ring_publish(size);
}

static uint64_t hidden_if_over(void)
{
    return gt_capture_is_over() ? GT_NVTX_HIDDEN : 0;
}

/* Here and below, `details` is NULL for an event that has only a name. */
static inline uint64_t begin_range(gt_nvtx_action action, const char *domain, const char *name,
                                   const gt_nvtx_details *details)
{
    uint64_t serial = gt_next_serial() | hidden_if_over();
    if (GT_UNLIKELY(gt_nvtx_is_choosy))
        serial |= gt_nvtx_choose_range(domain, name);
    if (GT_UNLIKELY(details))
        record_detailed(action, serial, domain, name, details);
    else
        record(action, serial, domain, name);
    return serial;
}

static inline void end_range(gt_nvtx_action action, uint64_t serial, const char *domain,
                             const gt_nvtx_details *details)
{
    if (GT_UNLIKELY(details))
        record_detailed(action, serial, domain, details->message, details);
    else
        record(action, serial, NULL, NULL);
    if (GT_UNLIKELY(serial & GT_NVTX_STEERS))
        gt_capture_end_range();
}

/* A mark needs a serial only to tie its fields to it. */
static void mark(const char *domain, const char *name, const gt_nvtx_details *details)
{
    uint64_t hidden = gt_nvtx_choose_domain(domain) | hidden_if_over();
    if (details)
        record_detailed(GT_NVTX_MARK, hidden | gt_next_serial(), domain, name, details);
    else
        record(GT_NVTX_MARK, hidden, domain, name);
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
static inline int push(const char *domain, const char *name, const gt_nvtx_details *details)
{
    if (GT_UNLIKELY(!stack || stack->count == stack->capacity) && !grow_stack())
        return -1;
    const open_range *outer = innermost(domain);
    open_range range = {domain, begin_range(GT_NVTX_PUSH, domain, name, details),
                        outer ? outer->depth + 1 : 0};
    stack->ranges[stack->count++] = range;
    return range.depth;
}

static inline int pop_with(const char *domain, const gt_nvtx_details *details)
{
    open_range *found = innermost(domain);
    if (!found)
        return -1;
    open_range range = *found;
    for (const open_range *last = &stack->ranges[--stack->count]; found < last; found++)
        found[0] = found[1];
    end_range(GT_NVTX_POP, range.serial, domain, details);
    return range.depth;
}

/* Any event but an end. Returns a start's serial or a push's depth. */
static inline int64_t begin(gt_nvtx_action action, const char *domain, const char *name,
                            const gt_nvtx_details *details)
{
    if (action == GT_NVTX_PUSH)
        return push(domain, name, details);
    if (action == GT_NVTX_START)
        return (int64_t)begin_range(action, domain, name, details);
    mark(domain, name, details);
    return 0;
}

static int64_t begin_wide(gt_nvtx_action action, const char *domain, const wchar_t *name,
                          const gt_nvtx_details *details)
{
    char text[gt_nvtx_room_for(name)];
    return begin(action, domain, gt_nvtx_narrow(name, text, sizeof text), details);
}

static inline int64_t begin_named(gt_nvtx_action action, const char *domain,
                                  const gt_nvtx_attributes *attributes,
                                  const gt_nvtx_details *details)
{
    if (attributes->message_type == GT_NVTX_WIDE)
        return begin_wide(action, domain, attributes->message, details);
    bool is_text =
        attributes->message_type == GT_NVTX_ASCII || attributes->message_type == GT_NVTX_REGISTERED;
    return begin(action, domain, is_text ? attributes->message : NULL, details);
}

/* Apart, so that other events do not need this much stack. */
__attribute__((noinline)) static int64_t begin_detailed(gt_nvtx_action action, const char *domain,
                                                        const gt_nvtx_attributes *attributes)
{
    gt_nvtx_details details;
    gt_nvtx_read_attributes(&details, domain, attributes);
    return details.message ? begin(action, domain, details.message, &details)
                           : begin_named(action, domain, attributes, &details);
}

static inline int64_t begin_ex(gt_nvtx_action action, const char *domain,
                               const gt_nvtx_attributes *attributes)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return begin(action, domain, NULL, NULL);
    return attributes->category || attributes->colour_type || attributes->payload_type
               ? begin_detailed(action, domain, attributes)
               : begin_named(action, domain, attributes, NULL);
}

static int64_t begin_payload(gt_nvtx_action action, const char *domain,
                             const gt_nvtx_payload *payloads, size_t count)
{
    gt_nvtx_details details;
    gt_nvtx_read_payloads(&details, domain, payloads, count);
    return begin(action, domain, details.message, &details);
}

static void mark_payload(const char *domain, const gt_nvtx_payload *payloads, size_t count)
{
    begin_payload(GT_NVTX_MARK, domain, payloads, count);
}

static int push_payload(const char *domain, const gt_nvtx_payload *payloads, size_t count)
{
    return (int)begin_payload(GT_NVTX_PUSH, domain, payloads, count);
}

static uint64_t start_payload(const char *domain, const gt_nvtx_payload *payloads, size_t count)
{
    return (uint64_t)begin_payload(GT_NVTX_START, domain, payloads, count);
}

static int pop_payload(const char *domain, const gt_nvtx_payload *payloads, size_t count)
{
    gt_nvtx_details details;
    gt_nvtx_read_payloads(&details, domain, payloads, count);
    return pop_with(domain, &details);
}

static void end_payload(const char *domain, uint64_t serial, const gt_nvtx_payload *payloads,
                        size_t count)
{
    gt_nvtx_details details;
    gt_nvtx_read_payloads(&details, domain, payloads, count);
    end_range(GT_NVTX_END, serial, domain, &details);
}

static int domain_pop(const char *domain)
{
    return pop_with(domain, NULL);
}

static void end(uint64_t serial)
{
    end_range(GT_NVTX_END, serial, NULL, NULL);
}

static void domain_end(const char *domain, uint64_t serial)
{
    (void)domain;
    end(serial);
}

static int domain_push(const char *domain, const gt_nvtx_attributes *attributes)
{
    return (int)begin_ex(GT_NVTX_PUSH, domain, attributes);
}

static uint64_t domain_start(const char *domain, const gt_nvtx_attributes *attributes)
{
    return (uint64_t)begin_ex(GT_NVTX_START, domain, attributes);
}

static void domain_mark(const char *domain, const gt_nvtx_attributes *attributes)
{
    begin_ex(GT_NVTX_MARK, domain, attributes);
}

static void mark_ex(const gt_nvtx_attributes *attributes)
{
    domain_mark(NULL, attributes);
}

static void mark_a(const char *name)
{
    mark(NULL, name, NULL);
}

static void mark_w(const wchar_t *name)
{
    begin_wide(GT_NVTX_MARK, NULL, name, NULL);
}

static uint64_t start_ex(const gt_nvtx_attributes *attributes)
{
    return domain_start(NULL, attributes);
}

static uint64_t start_a(const char *name)
{
    return begin_range(GT_NVTX_START, NULL, name, NULL);
}

static uint64_t start_w(const wchar_t *name)
{
    return (uint64_t)begin_wide(GT_NVTX_START, NULL, name, NULL);
}

static int push_ex(const gt_nvtx_attributes *attributes)
{
    return domain_push(NULL, attributes);
}

static int push_a(const char *name)
{
    return push(NULL, name, NULL);
}

static int push_w(const wchar_t *name)
{
    return (int)begin_wide(GT_NVTX_PUSH, NULL, name, NULL);
}

static int pop(void)
{
    return domain_pop(NULL);
}

static void name_thread_a(uint32_t tid, const char *name)
{
    gt_define(GT_RECORD_THREAD_NAME, 0, (int64_t[3]){tid}, name);
}

static const char *keep_wide(const wchar_t *name)
{
    char text[gt_nvtx_room_for(name)];
    return gt_nvtx_keep(gt_nvtx_narrow(name, text, sizeof text));
}

static void name_thread_w(uint32_t tid, const wchar_t *name)
{
    name_thread_a(tid, keep_wide(name));
}

/* Later events carry the name themselves; the definition is for the earlier ones. */
static void domain_category_a(const char *domain, uint32_t category, const char *name)
{
    const char *kept = gt_nvtx_keep(name);
    if (!kept || gt_nvtx_look_up(GT_NVTX_CATEGORIES, domain, category) == kept)
        return;
    gt_nvtx_enter(GT_NVTX_CATEGORIES, domain, category, kept);
    char text[GT_DOMAIN_LIMIT + CATEGORY_LIMIT + 1] = "";
    size_t length = domain ? strnlen(domain, GT_DOMAIN_LIMIT) : 0;
    append(append(text, domain, length), kept, strnlen(kept, CATEGORY_LIMIT));
    gt_define(GT_RECORD_CATEGORY, category, (int64_t[3]){(int64_t)length}, text);
}

static void domain_category_w(const char *domain, uint32_t category, const wchar_t *name)
{
    domain_category_a(domain, category, keep_wide(name));
}

static void category_a(uint32_t category, const char *name)
{
    domain_category_a(NULL, category, name);
}

static void category_w(uint32_t category, const wchar_t *name)
{
    domain_category_w(NULL, category, name);
}

static const char *register_a(const char *domain, const char *text)
{
    (void)domain;
    return gt_nvtx_keep(text);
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
    HANDLER(NAME_CATEGORY_A, category_a),
    HANDLER(NAME_CATEGORY_W, category_w),
    HANDLER(NAME_THREAD_A, name_thread_a),
    HANDLER(NAME_THREAD_W, name_thread_w),
};

static const gt_nvtx_function core2[] = {
    HANDLER(DOMAIN_MARK, domain_mark),
    HANDLER(DOMAIN_START, domain_start),
    HANDLER(DOMAIN_END, domain_end),
    HANDLER(DOMAIN_PUSH, domain_push),
    HANDLER(DOMAIN_POP, domain_pop),
    HANDLER(REGISTER_A, register_a),
    HANDLER(REGISTER_W, register_w),
    HANDLER(CREATE_DOMAIN_A, gt_nvtx_keep),
    HANDLER(CREATE_DOMAIN_W, keep_wide),
    HANDLER(DOMAIN_CATEGORY_A, domain_category_a),
    HANDLER(DOMAIN_CATEGORY_W, domain_category_w),
};

static const gt_nvtx_function payload_handlers[] = {
    HANDLER(REGISTER_SCHEMA, gt_nvtx_register_schema),
    HANDLER(REGISTER_ENUM, gt_nvtx_register_enum),
    HANDLER(MARK_PAYLOAD, mark_payload),
    HANDLER(PUSH_PAYLOAD, push_payload),
    HANDLER(POP_PAYLOAD, pop_payload),
    HANDLER(START_PAYLOAD, start_payload),
    HANDLER(END_PAYLOAD, end_payload),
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

static void set_up(void)
{
    has_stack_key = pthread_key_create(&stack_key, free_stack) == 0;
    gt_nvtx_registry_start();
    gt_nvtx_choices_read();
    gt_collector_running(GT_COLLECT_NVTX);
}

static bool start_collector(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return gt_collector_start(GT_COLLECT_NVTX) && pthread_once(&once, set_up) == 0;
}

/* Called once by each library or program that has NVTX compiled in. */
GT_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    const gt_nvtx_callbacks *callbacks = get_export_table(GT_NVTX_CALLBACKS);
    if (!callbacks || callbacks->size < sizeof *callbacks || !start_collector())
        return 0;
    install(callbacks, GT_NVTX_CORE, core, sizeof core / sizeof *core);
    install(callbacks, GT_NVTX_CORE2, core2, sizeof core2 / sizeof *core2);
    return 1;
}

/* The same for each extension that it uses. Those that we refuse do nothing. */
GT_EXPORT int InitializeInjectionNvtxExtension(const gt_nvtx_extension *extension)
{
    if (!extension || extension->size < sizeof *extension ||
        extension->module != GT_NVTX_PAYLOAD_MODULE ||
        extension->version < GT_NVTX_OLDEST_PAYLOADS ||
        extension->version > GT_NVTX_NEWEST_PAYLOADS || !extension->segment_count ||
        !start_collector())
        return 0;
    const gt_nvtx_segment *segment = extension->segments;
    for (size_t i = 0; i < segment->count && i < sizeof payload_handlers / sizeof *payload_handlers;
         i++)
        segment->slots[i] = (intptr_t)payload_handlers[i];
    return 1;
}
