#include "wrap/writer/stacks/code.h"

#include "wrap/writer/stacks/symbols.h"

#include <string.h>

/* What is forgotten beyond this is stored again when it comes again. */
enum { MOST_REMEMBERED = 1 << 17 };

static void *remember(gt_map *map, uint64_t key)
{
    if (map->count > MOST_REMEMBERED)
        gt_map_clear(map);
    return gt_map_put(map, key);
}

gt_code gt_code_begin(pid_t pid, const gt_origin *origin)
{
    return (gt_code){.mappings = {.pid = pid},
                     .python = {.pid = origin->pid, .forked_from = origin->forked_from},
                     .places = GT_MAP_OF(gt_place),
                     .sites = GT_MAP_OF(uint32_t),
                     .backtraces = GT_MAP_OF(uint32_t)};
}

static void forget_addresses(gt_code *code)
{
    gt_map_clear(&code->places);
    gt_map_clear(&code->sites);
    memset(code->recent, 0, sizeof code->recent);
    code->mappings.has_changed = false;
}

void gt_code_join(gt_code *code, gt_recording *recording)
{
    forget_addresses(code);
    gt_map_clear(&code->backtraces);
    code->recording = recording;
}

void gt_code_free(gt_code *code)
{
    gt_code_join(code, NULL);
    gt_python_map_free(&code->python);
    free(code->mappings.all.items);
    free(code->announced.items);
}

/* False if the recording had it already. */
static bool add_location(gt_recording *recording, uint64_t key, const char *module, uint64_t offset,
                         uint32_t *location)
{
    uint32_t *known = remember(&recording->locations, key);
    bool is_new = !*known;
    if (is_new)
        *known = 1 + (uint32_t)gt_sink_add(
                         recording->sink, GT_TRACE_LOCATIONS,
                         &(gt_location_row){offset, gt_sink_string(recording->sink, module)});
    *location = *known - 1;
    return is_new;
}

static uint32_t marker(gt_recording *recording, const char *module)
{
    uint32_t location = 0;
    add_location(recording, gt_hash_text(module, strlen(module)), module, 0, &location);
    return location;
}

static gt_place python_place(gt_recording *recording, const char *name)
{
    gt_place place = {.kind = GT_CODE_PYTHON, .has_sought_rule = true};
    gt_sink *sink = recording->sink;
    size_t length = strcspn(name, ":");
    if (add_location(recording, gt_hash_text(name, strlen(name)), GT_MODULE_PYTHON, 0,
                     &place.location))
        gt_sink_add(sink, GT_TRACE_FRAMES,
                    &(gt_frame_row){place.location, gt_sink_bytes(sink, name, length),
                                    gt_sink_string(sink, name + length + (name[length] != 0)), 0});
    return place;
}

static gt_place new_place(gt_code *code, const gt_mapping *mapping, uint64_t address)
{
    gt_module *module = mapping->module;
    if (gt_module_is_anonymous(module)) {
        const char *name = gt_python_map_find(&code->python, address);
        code->has_run_python = code->has_run_python || name;
        return name ? python_place(code->recording, name)
                    : (gt_place){marker(code->recording, GT_MODULE_UNKNOWN), GT_CODE_PLAIN, true,
                                 NULL};
    }
    code->has_run_interpreter = code->has_run_interpreter || module->is_interpreter;
    uint64_t offset = address - mapping->start + mapping->offset;
    gt_place place = {.kind = module->is_ours          ? GT_CODE_OURS
                              : module->is_interpreter ? GT_CODE_INTERPRETER
                                                       : GT_CODE_PLAIN};
    if (add_location(code->recording, gt_mix((uintptr_t)module, offset), module->path, offset,
                     &place.location) &&
        !code->recording->run->plan.skips_symbols)
        gt_symbols_ask(code->recording, place.location, module, offset);
    return place;
}

gt_place gt_code_place(gt_code *code, uint64_t address, int64_t seen_ns, bool needs_rule)
{
    if (code->mappings.has_changed)
        forget_addresses(code);
    const gt_place *known = gt_map_get(&code->places, address);
    if (known && (known->has_sought_rule || !needs_rule))
        return *known;
    const gt_mapping *mapping = gt_mappings_verify(&code->mappings, address, seen_ns);
    if (!mapping)
        return (gt_place){.location = marker(code->recording, GT_MODULE_UNKNOWN)};
    gt_place place = new_place(code, mapping, address);
    if (needs_rule && !place.has_sought_rule) {
        place.rule = gt_cfi_rule(mapping->module, address - mapping->start + mapping->offset);
        /* Where a process begins, the loader has none. */
        static const gt_unwind_rule beginning = {.is_outermost = true};
        place.rule =
            !place.rule && mapping->module->is_loader && !gt_cfi_lack() ? &beginning : place.rule;
        place.has_sought_rule = true;
    }
    return *(gt_place *)remember(&code->places, address) = place;
}

static uint32_t add_frame(gt_recording *recording, uint32_t caller, uint32_t location)
{
    uint32_t *stack = remember(&recording->stacks, (uint64_t)caller << 32 | location);
    if (!*stack)
        *stack = 1 + (uint32_t)gt_sink_add(recording->sink, GT_TRACE_STACKS,
                                           &(gt_raw_stack_row){caller, location});
    return *stack;
}

/* Our wrappers show only while they run themselves, and the interpreter only beneath the last
 * Python function. */
uint32_t gt_code_stack(gt_code *code, const gt_place *places, size_t count, bool is_whole)
{
    gt_recording *recording = code->recording;
    size_t python = 0;
    while (python < count && places[python].kind != GT_CODE_PYTHON)
        python++;
    uint32_t stack = is_whole ? 0 : add_frame(recording, 0, marker(recording, GT_MODULE_TRUNCATED));
    for (size_t i = count; i-- > 0;)
        if (!(places[i].kind == GT_CODE_OURS && i) &&
            !(places[i].kind == GT_CODE_INTERPRETER && i > python))
            stack = add_frame(recording, stack, places[i].location);
    return stack;
}

void gt_code_announce(gt_code *code, uint32_t number, const char *line)
{
    while (code->announced.count <= number)
        gt_push(&code->announced, (gt_mapping){0});
    code->announced.items[number] = gt_mapping_read(&code->mappings, line);
}

/* A return address may belong to the next line already. */
static gt_place place_of_site(gt_code *code, uint64_t site, int64_t seen_ns)
{
    uint64_t address = gt_site_address(site) - 1, number = site >> GT_ADDRESS_BITS;
    const gt_mapping *mapping =
        number < code->announced.count ? &code->announced.items[number] : NULL;
    if (!mapping || !mapping->module || address < mapping->start || address >= mapping->end)
        return gt_code_place(code, address, seen_ns, false);
    const gt_place *known = gt_map_get(&code->places, site);
    if (known)
        return *known;
    gt_place place = new_place(code, mapping, address);
    return *(gt_place *)remember(&code->places, site) = place;
}

uint32_t gt_code_site_slowly(gt_code *code, uint64_t site, int64_t seen_ns)
{
    if (code->mappings.has_changed)
        forget_addresses(code);
    const uint32_t *known = gt_map_get(&code->sites, site);
    if (known)
        *gt_code_recent(code, site) = (gt_recent_site){site, *known};
    if (!site || known)
        return known ? *known : 0;
    gt_place place = place_of_site(code, site, seen_ns);
    uint32_t stack = gt_code_stack(code, &place, 1, true);
    if (place.kind != GT_CODE_NONE)
        *(uint32_t *)remember(&code->sites, site) = stack;
    return stack;
}

void gt_code_keep_backtrace(gt_code *code, uint32_t correlation, const char *sites)
{
    gt_place places[GT_DEEPEST_STACK];
    size_t count = 0;
    char *rest = (char *)sites;
    for (uint64_t site; count < GT_COUNT(places) && (site = strtoull(rest, &rest, 16));)
        places[count++] = place_of_site(code, site, 0);
    uint32_t stack = gt_code_stack(code, places, count, true);
    *(uint32_t *)remember(&code->backtraces, correlation) = stack;
}

uint32_t gt_code_take_backtrace(gt_code *code, uint32_t correlation)
{
    const uint32_t *kept = gt_map_get(&code->backtraces, correlation);
    uint32_t stack = kept ? *kept : 0;
    if (kept)
        gt_map_remove(&code->backtraces, correlation);
    return stack;
}
