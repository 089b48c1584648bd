#include "trace/facts.h"

#include <string.h>

static gt_fact *find(const gt_facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].name, name) == 0)
            return &facts->items[i];
    return NULL;
}

void gt_facts_set(gt_facts *facts, const char *name, const char *text, int64_t number)
{
    gt_fact *fact = find(facts, name);
    if (!fact) {
        gt_push(facts, (gt_fact){.name = gt_strdup(name)});
        fact = &facts->items[facts->count - 1];
    }
    char *copy = text ? gt_strdup(text) : NULL;
    free(fact->text);
    fact->text = copy;
    fact->number = number;
}

const char *gt_facts_text(const gt_facts *facts, const char *name)
{
    const gt_fact *fact = find(facts, name);
    return fact && fact->text ? fact->text : "";
}

int64_t gt_facts_number(const gt_facts *facts, const char *name, int64_t if_absent)
{
    const gt_fact *fact = find(facts, name);
    return fact && !fact->text ? fact->number : if_absent;
}

void gt_facts_clear(gt_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++) {
        free(facts->items[i].name);
        free(facts->items[i].text);
    }
    free(facts->items);
    *facts = (gt_facts){0};
}
