/* The handlers by which the program names threads, categories and domains, and registers strings
 * and schemas. */
#include "wrap/collect/nvtx_handlers.h"
#include "wrap/collect/nvtx_record.h"
#include "wrap/collect/nvtx_registry.h"
#include "wrap/collect/nvtx_schema.h"
#include "wrap/collect/nvtx_text.h"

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

static void domain_category_a(const char *domain, uint32_t category, const char *name)
{
    const char *kept = gt_nvtx_keep(name);
    if (!kept || gt_nvtx_look_up(GT_NVTX_CATEGORIES, domain, category) == kept)
        return;
    gt_nvtx_enter(GT_NVTX_CATEGORIES, domain, category, kept);
    gt_nvtx_put_category(domain, category, kept);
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

const gt_nvtx_handlers gt_nvtx_names = {
    .core = {GT_NVTX_HANDLER(NAME_CATEGORY_A, category_a),
             GT_NVTX_HANDLER(NAME_CATEGORY_W, category_w),
             GT_NVTX_HANDLER(NAME_THREAD_A, name_thread_a),
             GT_NVTX_HANDLER(NAME_THREAD_W, name_thread_w)},
    .core2 = {GT_NVTX_HANDLER(REGISTER_A, register_a), GT_NVTX_HANDLER(REGISTER_W, register_w),
              GT_NVTX_HANDLER(CREATE_DOMAIN_A, gt_nvtx_keep),
              GT_NVTX_HANDLER(CREATE_DOMAIN_W, keep_wide),
              GT_NVTX_HANDLER(DOMAIN_CATEGORY_A, domain_category_a),
              GT_NVTX_HANDLER(DOMAIN_CATEGORY_W, domain_category_w)},
    .payloads = {GT_NVTX_HANDLER(REGISTER_SCHEMA, gt_nvtx_register_schema),
                 GT_NVTX_HANDLER(REGISTER_ENUM, gt_nvtx_register_enum)},
};
