"""The CUDA reports against arithmetic, Python's statistics, and Nsight Systems itself."""
import json
import random
import statistics

import pytest

import as_nsys
from cuda_job import cuda_job
from needs import needs_nsys
from planted import BLOCK, Cuda, Extra, Moved, Paging, Space, Thread, job, merged, write
from tools import run, seed_count, stats

SPREAD = ["Avg", "Med", "Min", "Max", "StdDev"]
FLOAT, DOUBLE = "void lib::scale<float>(float*)", "void lib::scale<double>(double*)"
RELAX = "relax(int)"
SYMBOLS = {FLOAT: "_ZN3lib5scaleIfEEvPT_", DOUBLE: "_ZN3lib5scaleIdEEvPT_", RELAX: "_Z5relaxi"}
DOWN, UP = "[CUDA memcpy Device-to-Host]", "[CUDA memcpy Host-to-Device]"
MIGRATION, MEMSET = "[CUDA memcpy Unified Host-to-Device]", "[CUDA memset]"
LAUNCH, GRAPH = "cudaLaunchKernel", "cudaGraphLaunch"
SMALL, LARGE, BLOCK_SIZE = "   8    1    1", "4096    2    3", " 128    4    1"

# The durations in `scene`, largest sum first.
CALLS = {"cudaStreamSynchronize": [400], "cudaMemcpy": [90, 70], LAUNCH: [10, 20, 60, 15],
         GRAPH: [25], "cudaMemsetAsync": [6]}
KERNELS = {FLOAT: [100, 130, 30], RELAX: [50, 75, 40], DOUBLE: [85]}
COPIES = {UP: [62], DOWN: [8, 16], MIGRATION: [20], MEMSET: [5]}


def scene():
    def kernel(rank, start, end, name, launch, grid=(8, 1, 1), **more):
        rank.kernel(start, end, name, launch, symbol=SYMBOLS[name], grid=grid, block=(128, 4, 1),
                    registers=40, shared=(1000, 48_000), **more)

    first, second = ranks = job(2, 3000)
    first.threads[0] = Thread(os_name="app", priority=20)
    first.range(95, 200, "step")
    first.range(115, 150, "solve", domain="lib")
    kernel(first, 140, 240, FLOAT, first.launch(100, 110))
    kernel(first, 240, 370, FLOAT, first.launch(120, 140))
    kernel(first, 410, 440, FLOAT, first.launch(400, 460), (4096, 2, 3))  # within its call
    first.copy(520, 582, "Host-to-Device", 3_100_000, source=Space.PAGEABLE, target=Space.DEVICE,
               launch=first.launch(500, 590, "cudaMemcpy", Cuda.COPY))
    first.cuda(600, 1000, Cuda.SYNC, "cudaStreamSynchronize", result=700)
    first.stall(1000, 1050)

    second.threads[1] = Thread(name="worker", os_name="app", priority=25)
    second.mpi(0, 50, "MPI_Barrier")
    kernel(second, 180, 265, DOUBLE, second.launch(160, 175, thread=1), gpu=1, context=2,
           green_context=5)
    graph = second.launch(1100, 1125, GRAPH)
    kernel(second, 1130, 1180, RELAX, graph, graph=2)
    kernel(second, 1135, 1210, RELAX, graph, graph=2, stream=13)
    second.copy(1220, 1228, "Device-to-Host", 4000, launch=graph, graph=2, source=Space.DEVICE,
                target=Space.PINNED)
    second.copy(1340, 1356, "Device-to-Host", 12_000, source=Space.DEVICE, target=Space.PINNED,
                launch=second.launch(1300, 1370, "cudaMemcpy", Cuda.COPY))
    second.memset(1410, 1415, 2_000_000,
                  launch=second.launch(1400, 1406, "cudaMemsetAsync", Cuda.COPY))
    second.page(1500, 1520, Paging.TO_DEVICE, 0x1000, 64_000, Moved.ON_FAULT)
    kernel(second, 2000, 2040, RELAX, None)
    return ranks


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    return merged(scene(), folder)


def spread(values):
    if not values:
        return None, None, None, None, 0
    return (statistics.mean(values), statistics.median(values), min(values), max(values),
            statistics.stdev(values) if len(values) > 1 else 0)


def headings(prefix="", unit="ns"):
    return ",".join(f"{prefix}{name} ({unit})" for name in SPREAD)


def check(rows, header, expected):
    """Fractions are printed to a tenth."""
    assert ",".join(rows[0]) == header
    assert [tuple(row.values()) for row in rows] == [
        pytest.approx(row, abs=0.0501) for row in expected]


def check_summary(rows, count, keys, groups):
    """`groups` has the durations by the cells that end a row."""
    total = sum(map(sum, groups.values()))
    check(rows, f"Time (%),Total Time (ns),{count},{headings()},{keys}",
          [(100 * sum(times) / total, sum(times), len(times), *spread(times),
            *([key] if isinstance(key, str) else key))
           for key, times in sorted(groups.items(), key=lambda group: -sum(group[1]))])


def within(category, groups):
    return {(category, name): times for name, times in groups.items()}


ON_GPU = within("CUDA_KERNEL", KERNELS) | within("MEMORY_OPER", COPIES)
SUMMARIES = {
    "cuda_api_sum": ("Num Calls", "Name", CALLS),
    "cuda_gpu_kern_sum": ("Instances", "Name", KERNELS),
    "cuda_gpu_mem_time_sum": ("Count", "Operation", COPIES),
    "cuda_gpu_sum": ("Instances", "Category,Operation", ON_GPU),
    "cuda_api_gpu_sum": ("Instances", "Category,Operation", within("CUDA_API", CALLS) | ON_GPU),
    "cuda_gpu_kern_gb_sum": ("Instances", "GridXYZ,BlockXYZ,Name", {
        (SMALL, BLOCK_SIZE, FLOAT): [100, 130], (LARGE, BLOCK_SIZE, FLOAT): [30],
        (SMALL, BLOCK_SIZE, RELAX): KERNELS[RELAX], (SMALL, BLOCK_SIZE, DOUBLE): [85]}),
    "cuda_gpu_kern_sum:base": ("Instances", "Name", {
        "scale": KERNELS[FLOAT] + KERNELS[DOUBLE], "relax": KERNELS[RELAX]}),
    "cuda_gpu_kern_sum:mangled": ("Instances", "Name", {
        SYMBOLS[name]: times for name, times in KERNELS.items()}),
    "cuda_gpu_kern_sum:nvtx-name:base": ("Instances", "Name", {
        "step/scale": [100], "solve/scale": [130], "scale": [30, 85], "relax": KERNELS[RELAX]}),
}


@pytest.mark.parametrize("report", SUMMARIES)
def test_time_summary(path, report):
    check_summary(stats(path, report), *SUMMARIES[report])


def test_sizes(path):
    sizes = {UP: [3_100_000], MEMSET: [2_000_000], MIGRATION: [64_000], DOWN: [4000, 12_000]}
    rows = stats(path, "cuda_gpu_mem_size_sum")
    assert ",".join(rows[0]) == f"Total (MB),Count,{headings(unit='MB')},Operation"
    assert [tuple(row.values()) for row in rows] == [
        (sum(values) / 1e6, len(values), *(round(n / 1e6, 3) for n in spread(values)), name)
        for name, values in sizes.items()]


def test_launches_are_split_into_call_queue_and_kernel(path):
    check(stats(path, "cuda_kern_exec_trace"),
          "API Start (ns),API Dur (ns),Queue Start (ns),Queue Dur (ns),Kernel Start (ns),"
          "Kernel Dur (ns),Total Dur (ns),PID,TID,DevId,API Function,GridXYZ,BlockXYZ,Kernel Name",
          [(100, 10, 110, 30, 140, 100, 140, 1000, 1000, 0, LAUNCH, SMALL, BLOCK_SIZE, FLOAT),
           (120, 20, 140, 100, 240, 130, 250, 1000, 1000, 0, LAUNCH, SMALL, BLOCK_SIZE, FLOAT),
           (160, 15, 175, 5, 180, 85, 105, 1001, 2001, 1, LAUNCH, SMALL, BLOCK_SIZE, DOUBLE),
           (400, 60, None, None, 410, 30, 60, 1000, 1000, 0, LAUNCH, LARGE, BLOCK_SIZE, FLOAT),
           (1100, 25, 1125, 5, 1130, 50, 80, 1001, 1001, 0, GRAPH, SMALL, BLOCK_SIZE, RELAX),
           (1100, 25, 1125, 10, 1135, 75, 110, 1001, 1001, 0, GRAPH, SMALL, BLOCK_SIZE, RELAX)])

    def figures(total, call, queue, kernel):
        return (len(total), len(queue), *spread(total), *spread(call), *spread(queue),
                *spread(kernel))

    header = f"PID,TID,DevId,Count,QCount,{','.join(map(headings, 'TAQK'))},API Name,Kernel Name"
    check(stats(path, "cuda_kern_exec_sum"), header, [
        (1000, 1000, 0, *figures([140, 250, 60], [10, 20, 60], [30, 100], [100, 130, 30]), LAUNCH,
         FLOAT),
        (1001, 2001, 1, *figures([105], [15], [5], [85]), LAUNCH, DOUBLE),
        (1001, 1001, 0, *figures([80, 110], [25, 25], [5, 10], [50, 75]), GRAPH, RELAX)])
    check(stats(path, "cuda_kern_exec_sum", "--from", "400ns", "--to", "500ns"), header,
          [(1000, 1000, 0, *figures([60], [60], [], [30]), LAUNCH, FLOAT)])
    done = run("gtstats", path, "-r", "cuda_kern_exec_sum")
    assert "launch call was not recorded" in done.stderr
    # 155, 150 and 470 ns over six launches.
    assert "25 ns in its call (A), 25 ns in the queue (Q) and 78 ns in its kernel" in " ".join(
        done.stdout.split())


def test_trace_of_calls(path):
    first = 1000, 1000, 20, "app"
    main, worker = (1001, 1001, None, None), (1001, 2001, 25, "worker")
    check(stats(path, "cuda_api_trace"),
          "Start (ns),Duration (ns),Name,Result,CorrID,Pid,Tid,T-Pri,Thread Name",
          [(100, 10, LAUNCH, 0, 1, *first), (120, 20, LAUNCH, 0, 2, *first),
           (160, 15, LAUNCH, 0, 1, *worker), (400, 60, LAUNCH, 0, 3, *first),
           (500, 90, "cudaMemcpy", 0, 4, *first),
           (600, 400, "cudaStreamSynchronize", 700, 9, *first),
           (1100, 25, GRAPH, 0, 2, *main), (1300, 70, "cudaMemcpy", 0, 3, *main),
           (1400, 6, "cudaMemsetAsync", 0, 4, *main)])


def test_trace_of_the_gpu(path):
    def kernel(name, grid=(8, 1, 1), gpu=0, context=(1, None), stream=7):
        return (*grid, 128, 4, 1, 40, 0.001, 0.048, *[None] * 4, f"Planted GPU ({gpu})", *context,
                stream, name)

    def copy(name, megabytes, rate, source, target, place=(1, None, 7)):
        return (*[None] * 9, megabytes, rate, source, target, "Planted GPU (0)", *place, name)

    rows = stats(path, "cuda_gpu_trace")
    assert ",".join(rows[0]) == (
        "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),"
        "DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,GreenCtx,Strm,Name")
    assert [tuple(row.values()) for row in rows] == [pytest.approx(row) for row in [
        (140, 100, 1, *kernel(FLOAT)), (180, 85, 1, *kernel(DOUBLE, gpu=1, context=(2, 5))),
        (240, 130, 2, *kernel(FLOAT)), (410, 30, 3, *kernel(FLOAT, (4096, 2, 3))),
        (520, 62, 4, *copy(UP, 3.1, 3.1 / 62e-9, "Pageable", "Device")),
        (1130, 50, 2, *kernel(RELAX)), (1135, 75, 2, *kernel(RELAX, stream=13)),
        (1220, 8, 2, *copy(DOWN, 0.004, 0.004 / 8e-9, "Device", "Pinned")),
        (1340, 16, 3, *copy(DOWN, 0.012, 0.012 / 16e-9, "Device", "Pinned")),
        (1410, 5, 4, *copy(MEMSET, 2, 2 / 5e-9, "Device", None)),
        (1500, 20, None, *copy(MIGRATION, 0.064, 0.064 / 20e-9, "Unknown", "Unknown", [None] * 3)),
        (2000, 40, 5, *kernel(RELAX))]]


@pytest.mark.parametrize("argument, names", [
    ("base", {"scale", "relax"}), ("mangled", set(SYMBOLS.values())),
    ("nvtx-name", {f"step/{FLOAT}", f"solve/{FLOAT}", *KERNELS})])
def test_every_kernel_report_takes_the_name_arguments(path, argument, names):
    reports = [f"{report}:{argument}" for report in as_nsys.KERNEL_REPORTS if "cuda" in report]
    tables = json.loads(run("gtstats", path, "-r", ",".join(reports), "-f", "json").stdout)
    for report in reports:
        assert {[*row.values()][-1] for row in tables[report]} - {*CALLS, *COPIES} == names, report


def test_base_names():
    names = {
        "plain_c": "plain_c",
        "void (anonymous namespace)::fill<int>(int*)": "fill",
        "void a::run<b::Sum<int>, c::go(int)::{lambda(int)#1}>(b::Sum<int>, void (*)(int))": "run",
        "std::enable_if<(1)<(2), void>::type pick<1>(int)": "pick",
        "void shift<((8)>>(1))>(int)": "shift",
        "tagged[abi:cxx11](int) [clone .cold]": "tagged",
        "_ZN2at6native4hugeILi4EEEvi": "huge"}
    rank, = ranks = job(1, 100)
    for start, name in enumerate(names):
        rank.kernel(start, start + 1, name)
    assert [row["Name"] for row in stats(write(ranks), "cuda_gpu_trace:base")] == [*names.values()]


@pytest.mark.parametrize("flags, kernels, calls", [
    ("--from 240ns --to 410ns", {FLOAT: [130], DOUBLE: [85]}, {LAUNCH: [60]}),
    ("--from 1200ns", {RELAX: [75, 40]}, {"cudaMemcpy": [70], "cudaMemsetAsync": [6]}),
    ("--range lib:solve", {FLOAT: [100]}, {LAUNCH: [20]}),
    ("--ranks 1 --to 1135ns", {DOUBLE: [85], RELAX: [50]}, {LAUNCH: [15], GRAPH: [25]})])
def test_what_touches_the_window_counts_in_full(path, flags, kernels, calls):
    check_summary(stats(path, "cuda_gpu_kern_sum", *flags.split()), "Instances", "Name", kernels)
    check_summary(stats(path, "cuda_api_sum", *flags.split()), "Num Calls", "Name", calls)
    assert sorted(row["Duration (ns)"] for row in stats(
        path, "cuda_gpu_trace:nvtx-name", *flags.split()) if row["GrdX"]) == sorted(
            sum(kernels.values(), []))


def test_median_of_many_is_exact():
    """The two in the middle lie far apart, and each rank's own median is another."""
    chance, ranks = random.Random(0), job(2, 10**7)
    times = [[chance.randrange(low, low + 10**6) for _ in range(BLOCK + 1)]
             for low in (1, 2 * 10**6)]
    for rank, own in zip(ranks, times):
        for start, time in enumerate(own):
            rank.kernel(start, start + time)
    check_summary(stats(write(ranks), "cuda_gpu_kern_sum"), "Instances", "Name",
                  {"kernel": times[0] + times[1]})


def test_what_is_folded_or_traced_whole_is_said():
    rank, = ranks = job(1, 1000)
    rank.attributes["cuda_extras"] = int(Extra.WHOLE_GRAPHS)
    rank.whole_graph(20, 90, 2, launch=rank.launch(0, 10, GRAPH))
    rank.cuda(100, 400, Cuda.SYNC, "cudaEventQuery", polls=9, pause=120, result=600)
    rank.cuda(400, 430, Cuda.SYNC, "cudaEventQuery")
    assert tuple(stats(write(ranks), "cuda_api_sum")[0].values())[1:] == (
        210, 10, 21, None, None, None, None, "cudaEventQuery")
    done = run("gtstats", "run", "-r", "cuda_gpu_kern_sum,cuda_api_trace")
    assert "No CUDA kernel can be listed" in done.stdout
    assert "--cuda-graph-trace node" in done.stderr and "queries is one row" in done.stderr


@needs_nsys
@pytest.mark.parametrize("seed", range(seed_count(1)))
def test_csv_is_that_of_nsys(seed):
    merged(cuda_job(seed))
    reports = [report for report in as_nsys.REPORTS if report.startswith("cuda")]
    reports += [f"{report}:nvtx-name" for report in as_nsys.KERNEL_REPORTS if report in reports]
    for report, text in as_nsys.nsys_csvs(as_nsys.convert("run"), reports).items():
        assert run("gtstats", "job.h5", "-r", report, "-f", "csv").stdout == text, report
