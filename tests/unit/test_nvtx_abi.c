#include "tests/unit/unit.h"

#include "wrap/collect/nvtx_abi.h"

#include <nvtx3/nvToolsExt.h>

#define SAME_FIELD(ours, theirs)                                                                   \
    assert_int_equal(offsetof(gt_nvtx_attributes, ours), offsetof(nvtxEventAttributes_t, theirs))
#define CORE(ours, theirs) assert_int_equal(GT_NVTX_##ours, NVTX_CBID_CORE_##theirs)
#define CORE2(ours, theirs) assert_int_equal(GT_NVTX_##ours, NVTX_CBID_CORE2_##theirs)

TEST(layouts_are_nvidias)
{
    assert_int_equal(sizeof(gt_nvtx_attributes), sizeof(nvtxEventAttributes_t));
    SAME_FIELD(size, size);
    SAME_FIELD(payload, payload);
    SAME_FIELD(message_type, messageType);
    SAME_FIELD(message, message);
    assert_int_equal(offsetof(gt_nvtx_callbacks, get_module),
                     offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));
}

TEST(numbers_are_nvidias)
{
    assert_int_equal(GT_NVTX_CALLBACKS, NVTX_ETID_CALLBACKS);
    assert_int_equal(GT_NVTX_CORE, NVTX_CB_MODULE_CORE);
    assert_int_equal(GT_NVTX_CORE2, NVTX_CB_MODULE_CORE2);
    assert_int_equal(GT_NVTX_ASCII, NVTX_MESSAGE_TYPE_ASCII);
    assert_int_equal(GT_NVTX_WIDE, NVTX_MESSAGE_TYPE_UNICODE);
    assert_int_equal(GT_NVTX_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
    CORE(MARK_EX, MarkEx);
    CORE(MARK_A, MarkA);
    CORE(MARK_W, MarkW);
    CORE(START_EX, RangeStartEx);
    CORE(START_A, RangeStartA);
    CORE(START_W, RangeStartW);
    CORE(RANGE_END, RangeEnd);
    CORE(PUSH_EX, RangePushEx);
    CORE(PUSH_A, RangePushA);
    CORE(PUSH_W, RangePushW);
    CORE(RANGE_POP, RangePop);
    CORE(NAME_THREAD_A, NameOsThreadA);
    CORE(NAME_THREAD_W, NameOsThreadW);
    CORE2(DOMAIN_MARK, DomainMarkEx);
    CORE2(DOMAIN_START, DomainRangeStartEx);
    CORE2(DOMAIN_END, DomainRangeEnd);
    CORE2(DOMAIN_PUSH, DomainRangePushEx);
    CORE2(DOMAIN_POP, DomainRangePop);
    CORE2(REGISTER_A, DomainRegisterStringA);
    CORE2(REGISTER_W, DomainRegisterStringW);
    CORE2(CREATE_DOMAIN_A, DomainCreateA);
    CORE2(CREATE_DOMAIN_W, DomainCreateW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(layouts_are_nvidias),
                                       cmocka_unit_test(numbers_are_nvidias)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
