#include "tests/unit/unit.h"

#include "wrap/collect/cuda_calls.h"

/* The names on the left are spelt as in CUPTI's lists of callback ids. */
static const struct {
    const char *cupti_name, *name;
    gt_cuda_kind kind;
    gt_cuda_role role;
} cases[] = {
    {"cudaLaunchKernel_v7000", "cudaLaunchKernel", GT_CUDA_LAUNCH, GT_CUDA_SUBMITS},
    {"__cudaLaunchKernel_v13000", "cudaLaunchKernel", GT_CUDA_LAUNCH, GT_CUDA_SUBMITS},
    {"cuLaunchKernelEx", "cuLaunchKernelEx", GT_CUDA_LAUNCH, GT_CUDA_SUBMITS},
    {"cudaGraphLaunch_ptsz_v10000", "cudaGraphLaunch_ptsz", GT_CUDA_LAUNCH, GT_CUDA_SUBMITS},
    {"cudaLaunchHostFunc_v10000", "cudaLaunchHostFunc", GT_CUDA_LAUNCH, GT_CUDA_PLAIN},
    {"cuMemcpyHtoD_v2", "cuMemcpyHtoD_v2", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cudaMemsetAsync_v3020", "cudaMemsetAsync", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cuCtxSynchronize_v2", "cuCtxSynchronize_v2", GT_CUDA_SYNC, GT_CUDA_PLAIN},
    {"cudaFreeAsync_v11020", "cudaFreeAsync", GT_CUDA_ALLOC, GT_CUDA_PLAIN},
    {"cudaStreamBeginCapture_v10000", "cudaStreamBeginCapture", GT_CUDA_OTHER,
     GT_CUDA_BEGINS_CAPTURE},
    {"cudaGetDevice_v3020", "cudaGetDevice", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cudaGraphAddMemcpyNode_v10000", "cudaGraphAddMemcpyNode", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cuMemGetInfo_v2", "cuMemGetInfo_v2", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
};

TEST(calls_are_told_by_name)
{
    for (size_t i = 0; i < GT_COUNT(cases); i++) {
        char name[64];
        gt_cuda_class class = gt_cuda_classify(cases[i].cupti_name, name, sizeof name);
        assert_string_equal(name, cases[i].name);
        assert_int_equal(class.kind, cases[i].kind);
        assert_int_equal(class.role, cases[i].role);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(calls_are_told_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
