#include "wrap/collect/nvtx_choice.h"

#include "wrap/collect/capture.h"

#include <string.h>

bool gt_nvtx_is_choosy;

static const char *range_name, *range_domain, *domains;

/* The program may change its environment later. */
static const char *copy_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? strdup(value) : NULL;
}

void gt_nvtx_choices_read(void)
{
    range_name = copy_variable(GT_ENV_RANGE);
    range_domain = copy_variable(GT_ENV_RANGE_DOMAIN);
    domains = copy_variable(GT_ENV_DOMAINS);
    gt_nvtx_is_choosy = range_name || domains;
}

static bool is_listed(const char *domain)
{
    size_t length = strlen(domain);
    for (const char *at = domains + 1, *end; (end = strchr(at, '\n')); at = end + 1)
        if ((size_t)(end - at) == length && memcmp(at, domain, length) == 0)
            return true;
    return false;
}

uint64_t gt_nvtx_choose_domain(const char *domain)
{
    bool has_list = domains && *domains;
    return has_list && is_listed(domain ? domain : "") != (*domains == '+') ? GT_NVTX_HIDDEN : 0;
}

uint64_t gt_nvtx_choose_range(const char *domain, const char *name)
{
    bool is_named = range_name && name && strcmp(name, range_name) == 0 &&
                    (!range_domain || strcmp(domain ? domain : "", range_domain) == 0);
    return gt_nvtx_choose_domain(domain) |
           (is_named && gt_capture_begin_range() ? GT_NVTX_STEERS : 0);
}
