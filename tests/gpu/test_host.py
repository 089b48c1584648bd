"""The host's collectors beside a real GPU, whose driver has threads, locks and files of its own."""
import importlib.util
import sys
from pathlib import Path

import pytest

from jacobi import check_planted_delay, own_timers
from needs import needs_libdw
from tools import EXAMPLES, MPIRUN, PROGRAMS, gaps, run, stats
from traces import File

pytestmark = pytest.mark.gpu
EVERYTHING = ("-t", "cuda,nvtx,mpi,osrt,openmp", "-s", "process-tree", "--cudabacktrace", "all",
              "--gpu-metrics-devices", "all")
JACOBI = (EXAMPLES / "jacobi", "--size", 4096, "--steps", 30, "--slow-rank", 1, "--delay-ms", 30)
OS = 15  # as calls/cause


@needs_libdw
@pytest.mark.parametrize("prefix", [(), (PROGRAMS / "without_perf",)], ids=["perf", "timer"])
def test_the_function_behind_the_idle_time(prefix):
    bare = run(MPIRUN, "-n", 2, *JACOBI)
    done = run(MPIRUN, "-n", 2, *prefix, "gtwrap", "-o", "run/%r", *EVERYTHING, *JACOBI)
    assert done.stdout.splitlines()[0] == bare.stdout.splitlines()[0]
    run("gtmerge", "run", "-o", "job.h5")
    check_planted_delay("job.h5", done.stdout, slow_rank=1)
    delay = own_timers(done.stdout)[1]["delay"]
    named = sum(row["gpu_idle_ns"] for row in gaps("job.h5", "--by", "blame", "--ranks", 0)
                if row["detail"] in ("pretend_to_checkpoint", "now_ns"))
    assert named == pytest.approx(delay, rel=0.1)
    idle = stats("job.h5", "cpu_idle_stacks", "--ranks", 1, "--range", "iterate")
    assert sum(row["samples"] for row in idle if "pretend_to_checkpoint" in row["stack"]) > (
        0.8 * sum(row["samples"] for row in idle))

    calls = File("job.h5").own_rows("calls", 0)
    outer = [call for call in calls if call.cause < 8 and not call.is_fold]
    assert any(call.cause == OS for call in calls)
    assert not [call.name for call in calls if call.cause == OS and any(
        other.thread == call.thread and other.start_ns < call.start_ns and
        call.start_ns + call.duration_ns < other.start_ns + other.duration_ns for other in outer)]


@needs_libdw
@pytest.mark.skipif(not importlib.util.find_spec("torch") or sys.version_info < (3, 12),
                    reason="needs PyTorch and Python 3.12")
def test_pytorch():
    Path("script.py").write_text("""
import time, torch
x = torch.ones(1 << 20, device="cuda", requires_grad=True)
def prepare_batch():
    until = time.thread_time() + 0.03
    while time.thread_time() < until:
        sum(range(10000))
for step in range(20):
    with torch.cuda.nvtx.range("step"):
        prepare_batch()
        time.sleep(0.01)
        (x * 2).sum().backward()
print(x.grad[0].item())""")
    done = run("gtwrap", "-o", "run/0", *EVERYTHING, "--python-sampling", sys.executable,
               "script.py")
    assert done.stdout == "40.0\n"
    causes = {row["cause"]: row for row in gaps("run", "--by", "cause") if row["range"] == "step"}
    assert causes["host"]["detail"] == "prepare_batch"
    assert causes["host"]["detail_ns"] == pytest.approx(19 * 30e6, rel=0.15)
    assert causes["os"]["detail"] == "clock_nanosleep"
    assert causes["os"]["detail_ns"] == pytest.approx(19 * 10e6, rel=0.15)
