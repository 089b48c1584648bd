#include "wrap/cuda_options.h"

#include "util/memory.h"
#include "util/text.h"

#include <string.h>

static const char *graphs, *memory_usage, *cpu_faults, *gpu_faults, *all_calls, *flush_interval;

const gt_option gt_cuda_options[] = {
    {"cuda-graph-trace", 0, "WHAT",
     "node (the default) for the work in a CUDA graph, or graph for "
     "each launch as a whole",
     .value = &graphs, .offers = GT_WORD_LIST("node", "graph")},
    {"cuda-memory-usage", 0, NULL, "record what CUDA allocates and frees", .value = &memory_usage},
    {"cuda-um-cpu-page-faults", 0, NULL, "record the host's faults on unified memory",
     .value = &cpu_faults},
    {"cuda-um-gpu-page-faults", 0, NULL, "record the GPU's faults on unified memory",
     .value = &gpu_faults},
    {"cuda-trace-all-apis", 0, NULL, "also record getters such as cudaGetDevice, at a high cost",
     .value = &all_calls},
    {"cuda-flush-interval", 0, "MS", "collect CUDA's records this often (default 250)",
     .value = &flush_interval},
    {0}};

static bool wants_whole_graphs(void)
{
    static const char *const words[] = {
        "node", "graph", "node:host-only", "graph:host-only", "graph:host-and-device", NULL};
    return graphs && *words[gt_option_choice("--cuda-graph-trace", graphs, words)] == 'g';
}

void gt_cuda_options_check(gt_plan *plan)
{
    plan->cuda_extras =
        (wants_whole_graphs() ? GT_CUDA_WHOLE_GRAPHS : 0) |
        (gt_option_is_among(graphs, "graph:host-and-device") ? GT_CUDA_DEVICE_GRAPHS : 0) |
        (gt_option_is_on(memory_usage) ? GT_CUDA_ALLOCATIONS : 0) |
        (gt_option_is_on(cpu_faults) ? GT_CUDA_CPU_FAULTS : 0) |
        (gt_option_is_on(gpu_faults) ? GT_CUDA_GPU_FAULTS : 0) |
        (gt_option_is_on(all_calls) ? GT_CUDA_ALL_CALLS : 0);
    plan->flush_ns = 0;
    if (flush_interval && (!gt_parse_time_in(flush_interval, GT_MS, &plan->flush_ns) ||
                           plan->flush_ns % GT_MS || plan->flush_ns > GT_NEVER / 4))
        gt_usage_error(
            "--cuda-flush-interval takes whole milliseconds, such as 100 or 2s, not '%s'",
            flush_interval);
}

enum { UNNAMED, USUAL, VERBOSE };

/* In the order of GT_LIBRARY_NAMES. */
static struct {
    const char *domain;
    const char *variables[2], *values[3]; /* by how it was named */
    int naming;
} libraries[] = {
    {"cuBLAS", {"CUBLAS_NVTX_LEVEL", "CUBLASLT_NVTX_LEVEL"}, {NULL, "1", "2"}, UNNAMED},
    {"cuDNN", {"CUDNN_NVTX_LEVEL"}, {NULL, "1", "2"}, UNNAMED},
    {"cusolverDn", {"CUSOLVERDN_NVTX_LEVEL"}, {NULL, "1", "2"}, UNNAMED},
    {"CUSPARSE", {"CUSPARSE_NVTX_LEVEL"}, {NULL, "1", "2"}, UNNAMED},
    {"NCCL", {NULL}, {NULL}, UNNAMED},
    {"NVSHMEM", {"NVSHMEM_NVTX"}, {NULL, "common", "all"}, UNNAMED},
};

bool gt_library_take(const char *word)
{
    static const char *const names[] = {GT_LIBRARY_NAMES};
    _Static_assert(GT_COUNT(names) == GT_COUNT(libraries), "each library has a name");
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(word, names[i], length) == 0 &&
            (!word[length] || strcmp(word + length, "-verbose") == 0)) {
            libraries[i].naming = (int)gt_max(libraries[i].naming, word[length] ? VERBOSE : USUAL);
            return true;
        }
    }
    return false;
}

const char *gt_library_domains(void)
{
    static char list[128];
    for (size_t i = 0, used = 0; i < GT_COUNT(libraries); i++)
        if (libraries[i].naming)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s\n", libraries[i].domain);
    return list;
}

void gt_libraries_export(unsigned collectors)
{
    for (size_t i = 0; i < GT_COUNT(libraries) && collectors & GT_COLLECT_NVTX; i++) {
        const char *value = libraries[i].values[libraries[i].naming];
        for (size_t v = 0; value && v < GT_COUNT(libraries[i].variables); v++)
            if (libraries[i].variables[v])
                setenv(libraries[i].variables[v], value, 0);
    }
}
