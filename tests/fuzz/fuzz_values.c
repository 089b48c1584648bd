/* Times, sizes, lists of ranks and GPUs, and "did you mean", each against another way to get it. */
#include "tests/fuzz/harness.h"

#include "util/number.h"
#include "util/ranks.h"
#include "util/suggest.h"
#include "util/text.h"
#include "wrap/writer/meters/gpu_choice.h"

#include <math.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* The parser must have multiplied the number by what it makes of 1 with the same unit. */
static void check_amount(const char *text, bool (*parse)(const char *, int64_t *))
{
    int64_t amount = 0, unit = 0;
    if (!parse(text, &amount))
        return;
    size_t length = strspn(text, "0123456789.");
    char *number = gt_format("%.*s", (int)length, text), *one = gt_format("1%s", text + length);
    require(parse(one, &unit) && amount >= 0 && amount <= GT_NEVER + 9);
    require(fabsl(strtold(number, NULL) * (long double)unit - (long double)amount) < 2);
    free(number);
    free(one);
}

static void check_ranks(const char *list)
{
    if (!gt_ranks_are_valid(list))
        return;
    int lowest = gt_ranks_lowest(list);
    require(gt_ranks_include(list, lowest, lowest));
    require(!lowest || !gt_ranks_include(list, lowest - 1, lowest - 1));
}

static void check_gpus(const char *which)
{
    gt_gpu_offer three[] = {{.uuid = "GPU-0a"}, {.uuid = "GPU-1b"}, {.uuid = "GPU-2c"}};
    gt_gpu_offers gpus = {three, GT_COUNT(three), GT_COUNT(three)};
    bool is_list = gt_ranks_are_valid(which) && !gt_ranks_are_local(which);
    free(gt_choose_gpus(&gpus, which));
    for (int i = 0; is_list && i < (int)gpus.count; i++)
        require(three[i].is_chosen == gt_ranks_include(which, i, i));
    setenv("CUDA_VISIBLE_DEVICES", which, 1);
    free(gt_choose_gpus(&gpus, "cuda-visible"));
}

/* A name with one letter dropped always leads back to it. */
static void check_suggestion(const char *name)
{
    size_t length = strlen(name);
    if (length < 4 || length > GT_LONGEST_SUGGESTED || *name == '-' || name[1] == '-')
        return;
    size_t at = (unsigned char)*name % length;
    char *typed = gt_format("%.*s%s", (int)at, name, name + at + 1);
    require(strstr(gt_did_you_mean(typed, (const char *[]){"", name, NULL}).text, name));
    gt_did_you_mean(name, (const char *[]){typed + at, name + length / 2, NULL});
    free(typed);
}

void fuzz_one(char *data, size_t size)
{
    (void)size;
    check_amount(data, gt_parse_time);
    check_amount(data, gt_parse_size);
    check_amount(data, gt_parse_count);
    check_ranks(data);
    check_gpus(data);
    check_suggestion(data);
}
