"""Programs that reach the GPU through a library or a programming model, with planted counts."""
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from needs import needs_module
from tools import MS, PROGRAMS, ROOT, gaps, record, run, stats
from traces import read_table

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent
KERNEL = 0


def record_alone(*program, flags=(), env=None):
    done = run("gtwrap", "-o", "run/%r", *flags, *program, env=env)
    assert "gtwrap" not in done.stderr
    assert {row["lost"] for row in stats("run", "capture_sum")} == {0}
    return done


def record_script(script, *launcher, flags=()):
    Path("script.py").write_text(script)
    return record_alone(sys.executable, "-W", "ignore", *launcher, "script.py", flags=flags)


def before_other_libraries(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))


def launches():
    return {row["Name"]: row["Instances"] for row in stats("run", "cuda_gpu_kern_sum")}


def copies_of(size):
    return Counter(work["name"] for work in read_table("run/0.h5", "gpu") if work["bytes"] == size)


def kernels_by_range():
    """For each range, how often each kernel was launched inside it."""
    found = {}
    for row in stats("run", "nvtx_kern_sum"):
        if row["NVTX Range"]:
            found.setdefault(row["NVTX Range"], Counter())[row["Kernel Name"]] += row["Kern Inst"]
    return found


def instances_by_range():
    return {row["Range"]: row["Instances"] for row in stats("run", "nvtx_sum")}


def nccl_operations():
    """The calls and bytes of each rank and operation, in a job with one communicator."""
    rows = stats("run", "nccl_sum")
    print(*rows, sep="\n")
    rows = [row for row in rows if row["bytes"]]
    assert len({row["comm"] for row in rows}) == 1
    assert all((row["comm_rank"], row["comm_size"]) == (row["rank"], 2) for row in rows)
    return {(row["rank"], row["call"].removeprefix("nccl")): (row["calls"], row["bytes"])
            for row in rows}


def record_straggler():
    """Returns each rank's own timers. See nccl_straggler.c."""
    if not (PROGRAMS / "nccl_straggler").exists():
        pytest.skip("CMake did not find NCCL; NCCL_ROOT names its folder")
    done = record(2, PROGRAMS / "nccl_straggler")
    print(done.stdout, done.stderr)
    lines = [dict(re.findall(r"(\w+) (\d+)", line))
             for line in done.stdout.splitlines() if line.startswith("rank ")]
    return {int(line["rank"]): {name: int(value) for name, value in line.items()} for line in lines}


def test_waiting_for_a_straggler_in_nccl_is_communication():
    timers = record_straggler()
    early, late = gaps("run", "--range", "steps")
    print(early, late, sep="\n")
    delay = timers[1]["delay_ns"]
    assert delay >= 10 * 50 * MS
    assert early["gpu_comm_ns"] == early["gpu_busy_ns"]
    assert early["gpu_comm_ns"] == pytest.approx(
        timers[0]["allreduce_ns"] + timers[0]["exchange_ns"], rel=0.1)
    # Ranks that share a GPU also wait for their turn on it, the late one too.
    assert early["gpu_comm_ns"] - late["gpu_comm_ns"] == pytest.approx(delay, rel=0.15)
    largest = gaps("run", "--range", "steps", "--by", "cause", "--ranks", 1)[0]
    assert (largest["cause"], largest["range"]) == ("host", "straggle")
    assert early["gpu_comm_wait_ns"] == pytest.approx(delay, rel=0.15)
    root = gaps("run", "--range", "steps", "--by", "blame")[0]
    assert (root["rank"], root["root_rank"], root["range"]) == (0, 1, "straggle")


def test_nccl_says_its_calls_and_bytes():
    record_straggler()
    assert nccl_operations() == {
        (rank, operation): (11, 11 * size) for rank in (0, 1)
        for operation, size in (("AllReduce", 16384), ("Send", 4096), ("Recv", 4096))}
    for row in stats("run", "nccl_sum"):
        if row["call"].endswith("AllReduce"):
            kernels = [work["duration_ns"] for work in read_table(f"run/{row['rank']}.h5", "gpu")
                       if work["kind"] == KERNEL and "AllReduce" in work["name"]]
            assert row["kernels"] == len(kernels) == 11
            assert row["kernel_ns"] == sum(kernels)


@needs_module("torch")
def test_nccl_under_torchrun():
    record_script("""
import os, time
rank = int(os.environ["RANK"])
os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
import torch, torch.distributed as group
torch.cuda.set_device(rank % torch.cuda.device_count())
group.init_process_group("nccl")
values = torch.ones(1000, device="cuda")
def add_up():
    group.all_reduce(values)
    torch.cuda.synchronize()
add_up()
with torch.cuda.nvtx.range("steps"):
    for step in range(5):
        time.sleep(0.1 * rank)
        add_up()
assert values[0].item() == 2 ** 6
group.destroy_process_group()""", "-m", "torch.distributed.run", "--nproc-per-node", 2,
                  "--master-addr", "127.0.0.1")
    assert nccl_operations() == {(rank, "AllReduce"): (6, 6 * 4000) for rank in (0, 1)}
    early, late = gaps("run", "--range", "steps")
    assert early["gpu_comm_ns"] - late["gpu_comm_ns"] == pytest.approx(500 * MS, rel=0.15)


# PyTorch takes a product to cuBLAS, one with a bias to cuBLASLt, and a convolution to cuDNN.
PRODUCTS = """
import torch
from torch.nn import functional
matrix, bias = torch.ones(512, 512, device="cuda"), torch.ones(512, device="cuda")
images, weights = torch.ones(16, 16, 32, 32, device="cuda"), torch.ones(16, 16, 3, 3, device="cuda")
for name, count, work, expected in (
        ("product", 3, lambda: matrix @ matrix, 512),
        ("biased", 4, lambda: functional.linear(matrix, matrix, bias), 513),
        ("convolution", 5, lambda: functional.conv2d(images, weights), 144)):
    with torch.cuda.nvtx.range(name):
        for _ in range(count):
            result = work()
    assert abs(result.max().item() - expected) < 0.5
"""
LIBRARY_CALLS = {":product": (r"cublas(Sgemm|GemmEx|LtSSSMatmul)(_v2)?", 3),
                 ":biased": (r"cublasLtMatmul", 4),
                 ":convolution": (r"cudnn(BackendExecute|ConvolutionForward)", 5)}


@needs_module("torch")
def test_the_library_call_that_launched_a_kernel():
    record_script(PRODUCTS, flags=("-t", "cuda,nvtx,cublas,cudnn"))
    kernels, instances = kernels_by_range(), instances_by_range()
    print(instances, *kernels.items(), sep="\n")
    for own, (pattern, count) in LIBRARY_CALLS.items():
        calls = [name for name in kernels if re.fullmatch(f".*:{pattern}", name)]
        assert len(calls) == 1, f"no one range is called {pattern}"
        assert sum(kernels[own].values()) >= count
        assert kernels[calls[0]] == kernels[own]
        assert instances[calls[0]] == count


@needs_module("torch")
def test_library_calls_are_recorded_only_on_request():
    record_script(PRODUCTS)
    assert set(kernels_by_range()) == set(LIBRARY_CALLS)


@needs_module("cupy")
def test_cupy_with_a_kernel_compiled_at_run_time():
    done = record_script('''
import cupy, numpy
values = cupy.asarray(numpy.zeros(65536, numpy.float32))
for _ in range(12):
    cupy.add(values, values.dtype.type(1), out=values)
double = cupy.RawKernel("""extern "C" __global__ void double_each(float *values)
    { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }""", "double_each")
for _ in range(7):
    double((512,), (128,), (values,))
print(values.get()[-1])''')
    assert float(done.stdout) == 12 * 2 ** 7
    assert {name.split("__")[0]: count for name, count in launches().items()} == {
        "cupy_add": 12, "double_each": 7}
    raw, = (row for row in stats("run", "cuda_gpu_kern_gb_sum") if row["Name"] == "double_each")
    assert (raw["GridXYZ"].split(), raw["BlockXYZ"].split()) == (["512", "1", "1"],
                                                                 ["128", "1", "1"])
    assert copies_of(4 * 65536) == {"[CUDA memcpy Host-to-Device]": 1,
                                    "[CUDA memcpy Device-to-Host]": 1}


def nvshmem_library():
    homes = [os.environ.get("NVSHMEM_HOME"), *(f"{path}/nvidia/nvshmem" for path in sys.path)]
    for home in filter(None, homes):
        for library in Path(home).glob("lib/libnvshmem_host.so.3"):
            return library
    pytest.skip("there is no nvidia-nvshmem wheel, and NVSHMEM_HOME does not name NVSHMEM 3")


@needs_module("cupy")
def test_nvshmem_kernels_are_communication_and_its_ranges_are_kept():
    library = nvshmem_library()
    done = record_alone(sys.executable, HERE / "nvshmem_reduce.py", library, env=dict(
        NVSHMEM_NVTX="coll", NVSHMEM_REMOTE_TRANSPORT="none", NVSHMEM_DISABLE_NCCL="1",
        NVSHMEM_SYMMETRIC_SIZE="64M", LD_LIBRARY_PATH=before_other_libraries(library.parent)))
    assert done.stdout.split()[-1] == "0x01010101"
    kernels, instances = kernels_by_range(), instances_by_range()
    print(instances, *kernels.items(), sep="\n")
    assert sorted(kernels[":collectives"].values()) == [5, 7]
    for call, count in ("int_sum_reduce_on_stream", 7), ("barrier_all_on_stream", 5):
        assert instances[f"NVSHMEM:nvshmemx_{call}"] == count
        assert sum(kernels[f"NVSHMEM:nvshmemx_{call}"].values()) == count
    row, = gaps("run", "--range", "collectives")
    assert row["gpu_comm_ns"] == row["gpu_busy_ns"] > 0


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The folder with those programs of models/ that could be built, and libraries they need."""
    if os.environ.get("GT_GPU_MODELS"):
        return ROOT / os.environ["GT_GPU_MODELS"]
    folder = tmp_path_factory.mktemp("models")
    run("cmake", "-S", HERE / "models", "-B", folder)
    run("cmake", "--build", folder, timeout=400)
    return folder


@pytest.mark.parametrize("model, need", [
    ("openacc", "GCC with offloading to nvptx"), ("openmp", "GCC with offloading to nvptx"),
    ("kokkos", "Kokkos with its CUDA back end (Kokkos_ROOT)")])
def test_programming_models(models, model, need):
    if not (models / model).exists():
        pytest.skip(f"this needs {need}, or the program in the folder GT_GPU_MODELS")
    done = record_alone(models / model, env=dict(LD_LIBRARY_PATH=before_other_libraries(models)))
    assert int(done.stdout) == 25 * 1_000_000
    found = launches()
    assert [count for name, count in found.items() if "increment" in name] == [25], found
    assert copies_of(4_000_000) == {"[CUDA memcpy Host-to-Device]": 1,
                                    "[CUDA memcpy Device-to-Host]": 1}
    row, = gaps("run")
    assert row["gpu_unknown_ns"] == 0 < row["gpu_busy_ns"]
