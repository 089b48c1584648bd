/* The handlers of NVTX's marks and ranges. */
#include "wrap/collect/capture.h"
#include "wrap/collect/nvtx_handlers.h"
#include "wrap/collect/nvtx_record.h"
#include "wrap/collect/nvtx_text.h"

#include <pthread.h>
#include <stdlib.h>

/* The serials of a thread's open ranges in one domain. Kept apart, so that a program which forgets
 * to pop in one domain does not have to search through those for another. */
typedef struct {
    const char *domain;
    size_t count, capacity;
    uint64_t *serials;
} range_stack;

/* An empty one may go to another domain, so they are few. */
static GT_THREAD_LOCAL range_stack *stacks;
static GT_THREAD_LOCAL size_t stack_count;
static pthread_key_t stack_key;
static bool has_stack_key;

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
        gt_nvtx_put_detailed(action, serial, domain, name, details);
    else
        gt_nvtx_put(action, serial, domain, name);
    return serial;
}

static inline void end_range(gt_nvtx_action action, uint64_t serial, const char *domain,
                             const gt_nvtx_details *details)
{
    if (GT_UNLIKELY(details))
        gt_nvtx_put_detailed(action, serial, domain, details->message, details);
    else
        gt_nvtx_put(action, serial, NULL, NULL);
    if (GT_UNLIKELY(serial & GT_NVTX_STEERS))
        gt_capture_end_range();
}

/* A mark needs a serial only to tie its fields to it. */
static void mark(const char *domain, const char *name, const gt_nvtx_details *details)
{
    uint64_t hidden = gt_nvtx_choose_domain(domain) | hidden_if_over();
    if (details)
        gt_nvtx_put_detailed(GT_NVTX_MARK, hidden | gt_next_serial(), domain, name, details);
    else
        gt_nvtx_put(GT_NVTX_MARK, hidden, domain, name);
}

static void free_stacks(void *unused)
{
    (void)unused;
    while (stack_count)
        free(stacks[--stack_count].serials);
    free(stacks);
    stacks = NULL;
}

void gt_nvtx_events_start(void)
{
    has_stack_key = pthread_key_create(&stack_key, free_stacks) == 0;
}

static inline range_stack *stack_of(const char *domain)
{
    for (size_t i = 0; i < stack_count; i++)
        if (stacks[i].domain == domain)
            return &stacks[i];
    return NULL;
}

/* Here and below, NULL if memory has run out. */
static range_stack *take_stack(const char *domain)
{
    size_t at = 0;
    while (at < stack_count && stacks[at].count)
        at++;
    if (at == stack_count) {
        range_stack *more = realloc(stacks, (at + 1) * sizeof *stacks);
        if (!more)
            return NULL;
        stacks = more;
        stacks[stack_count++] = (range_stack){0};
        if (has_stack_key)
            pthread_setspecific(stack_key, stacks);
    }
    stacks[at].domain = domain;
    return &stacks[at];
}

static range_stack *make_room(range_stack *stack, const char *domain)
{
    stack = stack ? stack : take_stack(domain);
    if (!stack || stack->count < stack->capacity)
        return stack;
    size_t capacity = 2 * stack->count + 32;
    uint64_t *larger = realloc(stack->serials, capacity * sizeof *larger);
    if (!larger)
        return NULL;
    stack->serials = larger;
    stack->capacity = capacity;
    return stack;
}

/* Push and pop return the range's depth from 0, or a negative number for an error. */
static inline int push(const char *domain, const char *name, const gt_nvtx_details *details)
{
    range_stack *stack = stack_of(domain);
    if (GT_UNLIKELY(!stack || stack->count == stack->capacity) &&
        !(stack = make_room(stack, domain))) {
        gt_lose(gt_clock(), gt_clock());
        return -1;
    }
    uint64_t serial = begin_range(GT_NVTX_PUSH, domain, name, details);
    stack->serials[stack->count] = serial;
    return (int)stack->count++;
}

static inline int pop_with(const char *domain, const gt_nvtx_details *details)
{
    range_stack *stack = stack_of(domain);
    if (!stack || !stack->count)
        return -1;
    size_t depth = --stack->count;
    end_range(GT_NVTX_POP, stack->serials[depth], domain, details);
    return (int)depth;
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
    /* Programs leave the size at 0, and Nsight Systems lets them. */
    if (!attributes || (attributes->size && attributes->size < sizeof *attributes))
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

const gt_nvtx_handlers gt_nvtx_events = {
    .core = {GT_NVTX_HANDLER(MARK_EX, mark_ex), GT_NVTX_HANDLER(MARK_A, mark_a),
             GT_NVTX_HANDLER(MARK_W, mark_w), GT_NVTX_HANDLER(START_EX, start_ex),
             GT_NVTX_HANDLER(START_A, start_a), GT_NVTX_HANDLER(START_W, start_w),
             GT_NVTX_HANDLER(PUSH_EX, push_ex), GT_NVTX_HANDLER(PUSH_A, push_a),
             GT_NVTX_HANDLER(PUSH_W, push_w), GT_NVTX_HANDLER(RANGE_END, end),
             GT_NVTX_HANDLER(RANGE_POP, pop)},
    .core2 = {GT_NVTX_HANDLER(DOMAIN_MARK, domain_mark),
              GT_NVTX_HANDLER(DOMAIN_START, domain_start), GT_NVTX_HANDLER(DOMAIN_END, domain_end),
              GT_NVTX_HANDLER(DOMAIN_PUSH, domain_push), GT_NVTX_HANDLER(DOMAIN_POP, domain_pop)},
    .payloads = {GT_NVTX_HANDLER(MARK_PAYLOAD, mark_payload),
                 GT_NVTX_HANDLER(PUSH_PAYLOAD, push_payload),
                 GT_NVTX_HANDLER(POP_PAYLOAD, pop_payload),
                 GT_NVTX_HANDLER(START_PAYLOAD, start_payload),
                 GT_NVTX_HANDLER(END_PAYLOAD, end_payload)},
};
