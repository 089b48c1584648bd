#include "analysis/time/leaders.h"

enum { LEAST_SHARE = 10 };

/* Of a group, a function or a line, with the largest part of it. */
typedef struct {
    int64_t round, ns;
    gt_lead best;
    double variance; /* a group's is that of its best */
} sum;

/* As gt_function_hash and gt_line_hash tell sites apart, but with products that need not wait for
 * each other: this runs for every piece of idle time. */
static uint64_t function_key(gt_site site)
{
    return site.name * UINT64_C(0x9e3779b97f4a7c15) + site.kind * UINT64_C(0xd6e8feb86659fd93) +
           site.module * UINT64_C(0xbf58476d1ce4e5b9) +
           (gt_is_code(site) ? site.file : 0) * UINT64_C(0x94d049bb133111eb);
}

static uint64_t line_key(gt_site site)
{
    return function_key(site) * UINT64_C(0xff51afd7ed558ccd) +
           site.file * UINT64_C(0xc4ceb9fe1a85ec53) +
           (uint32_t)site.line * UINT64_C(0x2545f4914f6cdd1d) +
           (site.is_awaited + 1U) * UINT64_C(0xda942042e4dd58b5);
}

static inline sum *add_to(gt_leaders *leaders, uint64_t key, int64_t ns)
{
    sum *found = gt_map_put(&leaders->sums, key);
    if (found->round != leaders->round)
        *found = (sum){.round = leaders->round};
    found->ns += ns;
    return found;
}

void gt_leaders_add(gt_leaders *leaders, uint64_t group, uint32_t detail, gt_sighting sighting)
{
    leaders->sums.value_size = sizeof(sum);
    gt_lead lead = {detail, sighting.site, 0};
    uint64_t key = gt_mix(1, group) +
                   (detail ? detail * UINT64_C(0xa0761d6478bd642f) : function_key(sighting.site));
    lead.ns = add_to(leaders, key + line_key(sighting.site), sighting.ns)->ns;
    sum *function = add_to(leaders, key, sighting.ns);
    function->variance += sighting.variance;
    function->best = lead.ns >= function->best.ns ? lead : function->best;
    lead = (gt_lead){detail, function->best.site, function->ns};
    double variance = function->variance;
    sum *all = add_to(leaders, group, sighting.ns);
    if (lead.ns >= all->best.ns) {
        all->best = lead;
        all->variance = variance;
    }
}

gt_lead gt_best_lead(const gt_leaders *leaders, uint64_t group, int64_t whole_ns)
{
    const sum *all = gt_map_get(&leaders->sums, group);
    gt_lead lead = all && all->round == leaders->round ? all->best : (gt_lead){0};
    if (lead.ns <= 0 || whole_ns <= 0 || lead.ns < whole_ns / LEAST_SHARE)
        return (gt_lead){0};
    lead.ns = gt_min(lead.ns, whole_ns);
    lead.site.percent = (uint8_t)((gt_scale(lead.ns, 200, whole_ns) + 1) / 2);
    return lead;
}

gt_lead gt_leader(const gt_leaders *leaders, uint64_t group, int64_t whole_ns)
{
    const sum *all = gt_map_get(&leaders->sums, group);
    if (!all || all->best.ns < (whole_ns - all->ns) / 2 ||
        !gt_stands_clear((double)all->best.ns, all->variance))
        return (gt_lead){0};
    return gt_best_lead(leaders, group, whole_ns);
}
