"""What the CUDA flags hand to the program, and which CUPTI it gets. Needs no GPU."""
from pathlib import Path

import pytest

from cuda_stand_ins import cuptis_in, host, needs_collector, program, skip_if_installed
from recorded import files, one_line
from tools import MS, run
from traces import File

# The bits of the attribute cuda_extras, in docs/format.md.
ALL_CALLS, WHOLE_GRAPHS, ALLOCATIONS, CPU_FAULTS, GPU_FAULTS, DEVICE_GRAPHS = 1, 2, 4, 16, 32, 64
LEVELS = ("CUBLAS_NVTX_LEVEL", "CUBLASLT_NVTX_LEVEL", "CUDNN_NVTX_LEVEL", "CUSOLVERDN_NVTX_LEVEL",
          "CUSPARSE_NVTX_LEVEL", "NVSHMEM_NVTX")


def environment(flags, *before):
    unset = [f"--unset={name}" for name in LEVELS]
    done = run("env", *unset, *before, "gtwrap", "-o", "t", *flags.split(), "env", "-0")
    assert "Nsight" not in done.stderr
    return dict(item.split("=", 1) for item in done.stdout.split("\0")[:-1])


@pytest.mark.parametrize("flags, extras, flush_ns", [
    ("", 0, 0),
    ("--cuda-graph-trace node --cuda-memory-usage false --cuda-trace-all-apis=false", 0, 0),
    ("--cuda-graph-trace=node:host-only --cuda-flush-interval=0", 0, 0),
    ("--cuda-graph-trace graph --cuda-flush-interval 100", WHOLE_GRAPHS, 100 * MS),
    ("--cuda-graph-trace=graph:host-only --cuda-trace-all-apis", WHOLE_GRAPHS + ALL_CALLS, 0),
    ("--cuda-graph-trace=graph:host-and-device", WHOLE_GRAPHS + DEVICE_GRAPHS, 0),
    ("--cuda-memory-usage true --cuda-flush-interval=10000", ALLOCATIONS, 10000 * MS),
    ("--cuda-flush-interval=1.5s", 0, 1500 * MS),
    ("--cuda-um-cpu-page-faults=true --cuda-um-gpu-page-faults=false", CPU_FAULTS, 0),
    ("--cuda-um-gpu-page-faults", GPU_FAULTS, 0)])
def test_flags_reach_the_collector(flags, extras, flush_ns):
    assert environment(flags)["GTWRAP_PLAN"].split()[9:11] == [str(extras), str(flush_ns)]


@pytest.mark.parametrize("flag, says", [
    ("--cuda-graph-trace=nodes", "node, graph"),
    ("--cuda-graph-trace=node:host-and-device", "graph:host-and-device"),
    ("--cuda-memory-usage=yes", "true"),
    ("--cuda-flush-interval=1us", "milliseconds"),
    ("--cuda-flush-interval=-1", "milliseconds"),
    ("--cuda-flush-interval=", "milliseconds"),
    ("--cuda-flush-interval=9223372036855", "milliseconds"),
    ("--trace=cublass", "cublas, cudnn"),
    ("--trace=cudnn-loud", "cublas, cudnn")])
def test_bad_value(flag, says):
    one_line(run("gtwrap", flag, "touch", "ran", status=2).stderr, flag.split("=")[0], says)
    assert files() == []


@pytest.mark.parametrize("flags, levels, domains", [
    ("-t cuda,nvtx", {}, None),
    ("-t cublas,cudnn", dict(CUBLAS_NVTX_LEVEL="1", CUBLASLT_NVTX_LEVEL="1", CUDNN_NVTX_LEVEL="1"),
     "+cuBLAS\ncuDNN\n"),
    ("-t nvtx,cuDNN-verbose,cudnn,nvshmem", dict(CUDNN_NVTX_LEVEL="2", NVSHMEM_NVTX="common"),
     None),
    ("-t cusolver,cusparse-verbose", dict(CUSOLVERDN_NVTX_LEVEL="1", CUSPARSE_NVTX_LEVEL="2"),
     "+cusolverDn\nCUSPARSE\n"),
    ("-t nvtx,nccl --nvtx-domain-include solver", {}, "+NCCL\nsolver\n")])
def test_libraries_are_asked_for_their_ranges(flags, levels, domains):
    """Without nvtx, or with a list of domains, only the named libraries' ranges are added."""
    found = environment(flags)
    assert {name: found[name] for name in LEVELS if name in found} == levels
    assert found.get("GTWRAP_DOMAINS") == domains
    assert "NVTX_INJECTION64_PATH" in found and File("t.h5").attrs["requested"] == "cuda,nvtx"


def test_levels_that_the_user_set_stay():
    found = environment("-t cudnn,nvshmem -e CUDNN_NVTX_LEVEL=0", "NVSHMEM_NVTX=coll")
    assert (found["CUDNN_NVTX_LEVEL"], found["NVSHMEM_NVTX"]) == ("0", "coll")


BOTH = ("path/libcupti.so.12", "path/libcupti.so.13")
PIP = ("nvidia/cuda_runtime/lib/libcudart.so.12", "nvidia/cuda_cupti/lib/libcupti.so.12")
KIT = ("kit/lib64/libcudart.so.12", "kit/extras/CUPTI/lib64/libcupti.so.12")
HOME = "home/lib64/libcupti.so.12"


@needs_collector
@pytest.mark.parametrize("driver, planted, linked, chosen", [
    (12000, BOTH, (), BOTH[0]),
    (13000, BOTH, (), BOTH[1]),
    (14000, BOTH, (), BOTH[1]),
    (13000, BOTH[:1], (), BOTH[0]),
    (13000, BOTH, ("own/libcupti.so.12",), "own/libcupti.so.12"),
    (12080, BOTH + KIT, KIT[:1], BOTH[0]),
    (12080, KIT, KIT[:1], KIT[1]),
    (13000, KIT, KIT[:1], KIT[1]),
    (12080, PIP, PIP[:1], PIP[1]),
    (12080, BOTH[1:], (), HOME)])
def test_cupti_is_chosen_to_suit_the_driver(driver, planted, linked, chosen):
    env = dict(host(driver, HOME, *planted, *linked), CUDA_HOME=str(Path("home").resolve()))
    done = run("gtwrap", "-t", "cuda", program(*linked), env=env)
    assert cuptis_in(done.stdout) == [chosen]
    one_line(done.stderr, "CUDA is not recorded", f"{Path(chosen).name} lacks cupti")


@needs_collector
@pytest.mark.parametrize("driver, planted, says", [
    (11080, BOTH, "the driver is for CUDA 11; gtwrap needs 12 or newer"),
    (12080, BOTH[1:], "cannot load libcupti.so.12; add its folder to LD_LIBRARY_PATH")])
def test_program_runs_on_when_no_cupti_suits(driver, planted, says):
    skip_if_installed(f"libcupti.so.{driver // 1000}")
    env = host(driver, *planted)
    done = run("gtwrap", "-t", "cuda", "-o", "t", program(), env=env)
    one_line(done.stderr, "CUDA is not recorded", says)
    assert "libcuda.so.1" in done.stdout and cuptis_in(done.stdout) == []
    assert says in File("t.h5").attrs["cuda_note"]
