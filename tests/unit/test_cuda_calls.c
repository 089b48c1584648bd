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
    {"cudaGraphLaunch_ptsz_v10000", "cudaGraphLaunch_ptsz_v10000", GT_CUDA_LAUNCH, GT_CUDA_SUBMITS},
    {"cudaLaunchHostFunc_v10000", "cudaLaunchHostFunc_v10000", GT_CUDA_LAUNCH, GT_CUDA_PLAIN},
    {"cuMemcpyHtoD_v2", "cuMemcpyHtoD_v2", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cudaMemsetAsync_v3020", "cudaMemsetAsync", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cuCtxSynchronize_v2", "cuCtxSynchronize_v2", GT_CUDA_SYNC, GT_CUDA_PLAIN},
    {"cudaFreeAsync_v11020", "cudaFreeAsync_v11020", GT_CUDA_ALLOC, GT_CUDA_PLAIN},
    {"cudaStreamBeginCapture_v10000", "cudaStreamBeginCapture_v10000", GT_CUDA_OTHER,
     GT_CUDA_BEGINS_CAPTURE},
    {"cudaStreamEndCapture_ptsz_v10000", "cudaStreamEndCapture_ptsz_v10000", GT_CUDA_OTHER,
     GT_CUDA_ENDS_CAPTURE},
    {"cudaMemcpy_ptds_v7000", "cudaMemcpy_ptds", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cuMemcpyDtoHAsync_v2_ptsz", "cuMemcpyDtoHAsync_v2_ptsz", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cudaMemcpyPeerAsync_v4000", "cudaMemcpyPeerAsync", GT_CUDA_COPY, GT_CUDA_SUBMITS},
    {"cudaLaunchCooperativeKernel_v9000", "cudaLaunchCooperativeKernel", GT_CUDA_LAUNCH,
     GT_CUDA_SUBMITS},
    {"cudaMemPrefetchAsync_v8000", "cudaMemPrefetchAsync", GT_CUDA_COPY, GT_CUDA_PLAIN},
    {"cudaStreamWaitEvent_ptsz_v7000", "cudaStreamWaitEvent_ptsz", GT_CUDA_SYNC, GT_CUDA_PLAIN},
    {"cuStreamWaitValue32_v2", "cuStreamWaitValue32_v2", GT_CUDA_SYNC, GT_CUDA_PLAIN},
    {"cudaEventRecord_v3020", "cudaEventRecord", GT_CUDA_SYNC, GT_CUDA_PLAIN},
    {"cudaDeviceReset_v3020", "cudaDeviceReset", GT_CUDA_OTHER, GT_CUDA_PLAIN},
    {"cudaStreamQuery_ptsz_v7000", "cudaStreamQuery_ptsz", GT_CUDA_SYNC, GT_CUDA_POLLS},
    {"cuEventQuery", "cuEventQuery", GT_CUDA_SYNC, GT_CUDA_POLLS},
    {"cuModuleLoadDataEx", "cuModuleLoadDataEx", GT_CUDA_MODULE, GT_CUDA_PLAIN},
    {"cuLibraryLoadData", "cuLibraryLoadData", GT_CUDA_MODULE, GT_CUDA_PLAIN},
    {"cuLinkAddData_v2", "cuLinkAddData_v2", GT_CUDA_MODULE, GT_CUDA_PLAIN},
    {"cudaExecutionCtxSynchronize_v13010", "cudaExecutionCtxSynchronize_v13010", GT_CUDA_SYNC,
     GT_CUDA_PLAIN},
    {"cuMulticastBindMem_v2", "cuMulticastBindMem_v2", GT_CUDA_ALLOC, GT_CUDA_PLAIN},
    {"cuMulticastGetGranularity", "cuMulticastGetGranularity", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cuMemDiscardBatchAsync", "cuMemDiscardBatchAsync", GT_CUDA_OTHER, GT_CUDA_PLAIN},
    {"cuMemDiscardAndPrefetchBatchAsync", "cuMemDiscardAndPrefetchBatchAsync", GT_CUDA_COPY,
     GT_CUDA_PLAIN},
    {"cuFuncLoad", "cuFuncLoad", GT_CUDA_MODULE, GT_CUDA_PLAIN},
    {"cuModuleGetFunction", "cuModuleGetFunction", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cudaGetLastError_v3020", "cudaGetLastError", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cudaStreamIsCapturing_v10000", "cudaStreamIsCapturing_v10000", GT_CUDA_OTHER,
     GT_CUDA_UNTRACED},
    {"cudaGetDevice_v3020", "cudaGetDevice", GT_CUDA_OTHER, GT_CUDA_UNTRACED},
    {"cudaGraphAddMemcpyNode_v10000", "cudaGraphAddMemcpyNode_v10000", GT_CUDA_OTHER,
     GT_CUDA_UNTRACED},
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
