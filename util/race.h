/* Says which of a fixed set of runners has the least key; of equal ones, the first. */
#ifndef GT_UTIL_RACE_H
#define GT_UTIL_RACE_H

#include "util/memory.h"

/* The key that all begin with. */
#define GT_RACE_OVER INT64_MAX

typedef struct {
    int64_t key;
    size_t runner;
} gt_race_entry;

/* A tree in which each entry is the winner of the two below it. The owner frees `entries`. */
typedef struct {
    gt_race_entry *entries;
    size_t width;
} gt_race;

static inline gt_race gt_race_create(size_t runners)
{
    gt_race race = {.width = 1};
    while (race.width < runners)
        race.width *= 2;
    race.entries = gt_alloc(2 * race.width, sizeof *race.entries);
    for (size_t i = 0; i < 2 * race.width; i++)
        race.entries[i].key = GT_RACE_OVER;
    return race;
}

/* Who wins is anybody's guess, so this is written to need no branch. */
static inline void gt_race_set(const gt_race *race, size_t runner, int64_t key)
{
    size_t at = race->width + runner;
    for (; at > 1; at /= 2) {
        race->entries[at] = (gt_race_entry){key, runner};
        gt_race_entry other = race->entries[at ^ 1];
        size_t loses = 0 - (size_t)((other.key < key) | ((other.key == key) & (at & 1)));
        runner ^= (runner ^ other.runner) & loses;
        key = other.key < key ? other.key : key;
    }
    race->entries[at] = (gt_race_entry){key, runner};
}

static inline gt_race_entry gt_race_leader(const gt_race *race)
{
    return race->entries[1];
}

#endif
