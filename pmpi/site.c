#include "pmpi/site.h"

#include "pmpi/call.h"
#include "util/text.h"
#include "wrap/collect/loaded.h"
#include "wrap/collect/sites.h"

#include <unwind.h>

/* A guess at a larger frame, were it wrong, might read beyond the stack. */
enum { MOST_WORDS = 512, VARIES = UINT16_MAX };
enum { MOST_PROBES = 16, MOST_FRAMES = 8, CLAIMED = 1, NOTABLE_US = 20 };

gt_site gt_sites[1 << GT_SITE_BITS];

static bool holds(const gt_site *place, uintptr_t address)
{
    return place && gt_site_address(place->site) == address;
}

static void forget_all(void)
{
    for (size_t i = 0; i < sizeof gt_sites / sizeof *gt_sites; i++)
        if (gt_sites[i].site)
            gt_sites[i].site = 0;
}

/* The address's place, or else a free one or NULL. */
static gt_site *place_of(uintptr_t address)
{
    for (size_t i = 0; i < MOST_PROBES; i++) {
        gt_site *site = &gt_sites[(gt_site_home(address) + i) % (1 << GT_SITE_BITS)];
        if (holds(site, address) || !site->site)
            return site;
    }
    return NULL;
}

static void learn(uint64_t announced, uint16_t frame_words, uint16_t return_word)
{
    gt_on_stale_sites = forget_all;
    gt_site *site = place_of(gt_site_address(announced));
    uint64_t found = 0;
    if (site && atomic_compare_exchange_strong(&site->site, &found, CLAIMED)) {
        site->frame_words = frame_words;
        site->return_word = return_word;
        site->site = announced;
    } else if (site && found == announced && site->frame_words != frame_words) {
        site->frame_words = VARIES;
    }
}

/* Gives 1 in a library of MPI's or of another tool's, and -1 in any other. */
static int judge_object(struct dl_phdr_info *object, size_t size, void *address)
{
    static const char *const beginnings[] = {"libmpi.",   "libmpi_",   "libmpich",  "libmpifort",
                                             "libmpicxx", "libfmpich", "libdarshan"};
    (void)size;
    if (!gt_loaded_part(object, PT_LOAD, *(uintptr_t *)address))
        return 0;
    const char *slash = strrchr(object->dlpi_name, '/'); /* `basename` may be the program's */
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++)
        if (gt_begins_with(slash ? slash + 1 : object->dlpi_name, beginnings[i]))
            return 1;
    return -1;
}

static bool is_in_binding(uintptr_t address)
{
    const gt_site *site = place_of(address);
    return holds(site, address) ? site->frame_words > 0
                                : dl_iterate_phdr(judge_object, &address) > 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): the stack's addresses are the unwinder's numbers */
__attribute__((no_sanitize_address)) static uintptr_t word_at(uintptr_t frame, size_t index)
{
    /* AArch64 may keep a signature above the bits of a return address. */
    return gt_site_address(((const uintptr_t *)frame)[index]);
}
/* NOLINTEND(performance-no-int-to-ptr) */

typedef struct {
    uintptr_t address, frame; /* of the latest frame from the stub's caller on */
    size_t count;
    bool is_done;
} walk;

static void learn_binding(const walk *inner, uintptr_t address, uintptr_t frame)
{
    size_t words = (frame - inner->frame) / sizeof(uintptr_t), at = words <= MOST_WORDS ? words : 0;
    while (at && word_at(inner->frame, at - 1) != address)
        at--;
    learn(inner->address, at ? (uint16_t)words : VARIES, (uint16_t)(at - 1));
}

/* The "CFA" of a context is that frame's stack pointer. */
static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
    walk *state = argument;
    uintptr_t address = _Unwind_GetIP(context), frame = _Unwind_GetCFA(context);
    if (!state->count) {
        state->count = address == state->address && frame == state->frame;
        return _URC_NO_REASON;
    }
    learn_binding(state, address, frame);
    *state = (walk){address, frame, state->count + 1, !is_in_binding(address)};
    return state->is_done || state->count == MOST_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Each step must lead to an address that is known, which shows a frame whose size has changed. */
static uintptr_t follow_known(uintptr_t address, uintptr_t frame)
{
    for (int hops = 0; hops < MOST_FRAMES; hops++) {
        const gt_site *site = place_of(address);
        uint16_t words = holds(site, address) ? site->frame_words : VARIES;
        if (!words || words == VARIES)
            return words ? 0 : site->site;
        address = word_at(frame, site->return_word);
        frame += words * sizeof(uintptr_t);
    }
    return 0;
}

/* The first in a library reads the list of the process's mappings, and gets a higher number. Any
 * other that takes long was merely interrupted. */
static uint64_t announce(uintptr_t address)
{
    gt_span_record stall = {{0, GT_RECORD_STALL, GT_STALLED_BY_SITE, 0}, gt_clock(), 0};
    uint64_t site = gt_site_announce(address);
    stall.end = gt_clock();
    static _Atomic uint64_t highest;
    if (site >> GT_ADDRESS_BITS <= highest)
        return site;
    highest = site >> GT_ADDRESS_BITS;
    if (gt_mpi_started && stall.end - stall.start > NOTABLE_US * gt_config.ticks_per_us)
        gt_ring_put(&stall, sizeof stall, NULL);
    return site;
}

uintptr_t gt_site_find_slowly(void)
{
    walk state = {gt_self.caller, gt_self.caller_frame, 0, false};
    uintptr_t known = follow_known(state.address, state.frame);
    if (known)
        return known;
    if (is_in_binding(state.address)) {
        _Unwind_Backtrace(visit, &state);
        if (!state.is_done)
            return 0;
    }
    uint64_t site = announce(state.address);
    if (site)
        learn(site, 0, 0);
    return site;
}
