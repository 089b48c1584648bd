"""PyTorch, which loads CUDA late, brings its own CUPTI client and has its own launcher."""
import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from needs import needs_module
from tools import MS, OTHER_CUPTIS, gaps, run, stats
from traces import read_table

pytestmark = [pytest.mark.gpu, needs_module("torch")]

PRELUDE = """
import os, time, torch
x = torch.ones(1 << 20, device="cuda")
def work(count):
    for _ in range(count):
        x.add_(1)
    torch.cuda.synchronize()
"""
PROFILE_20 = """\
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    work(20)
print(sum(event.count for event in profile.key_averages() if "elementwise" in event.key))"""


def record(script, *launcher, flags=()):
    Path("script.py").write_text(PRELUDE + script)
    return run("gtwrap", "-o", "run/%r", *flags, sys.executable, "-W", "ignore", *launcher,
               "script.py")


def additions(trace):
    return max(Counter(work["name"] for work in read_table(trace, "gpu")).values())


def test_kernels_and_ranges():
    done = record("""
work(100)
with torch.cuda.nvtx.range("think"):
    time.sleep(0.2)
print(x[0].item())""")
    assert (done.stdout, done.stderr) == ("101.0\n", "")
    assert additions("run/0.h5") == 100
    think = next(row for row in gaps("run", "--by", "cause") if row["range"] == "think")
    assert (think["cause"], think["idle_ns"]) == ("host", pytest.approx(200 * MS, rel=0.05))


def test_what_its_own_profiler_takes_is_unknown():
    done = record(f"""
work(100)
time.sleep(1)
{PROFILE_20}""")
    assert done.stdout == "20\n"
    assert done.stderr.count("another CUPTI client") == 1
    assert additions("run/0.h5") == 100
    run("gtmerge", "run", "-o", "job.h5")
    rank, = read_table("job.h5", "ranks")
    unknown, = read_table("job.h5", "unknown")
    assert unknown["start_ns"] <= rank["gpu_end_ns"]
    assert unknown["start_ns"] + unknown["duration_ns"] == rank["end_ns"]


@pytest.mark.parametrize("library", OTHER_CUPTIS[-1:])
def test_its_own_profiler_works_with_the_newest_cupti(library):
    done = record(f"""
{PROFILE_20}""", flags=("-e", f"LD_PRELOAD={library}"))
    assert done.stdout == "20\n"


def test_its_own_profiler_works_while_cupti_holds_a_buffer_of_ours():
    done = record(f"""
work(100)
{PROFILE_20}""", flags=("--cuda-flush-interval", "60000"))
    assert done.stdout == "20\n" and "unknown buffer" not in done.stderr
    assert additions("run/0.h5") == 100


def test_each_worker_of_torchrun_gets_a_trace():
    record("work(10 + int(os.environ['RANK']))", "-m", "torch.distributed.run",
           "--nproc-per-node", 2, "--master-addr", "127.0.0.1")
    assert sorted(path.name for path in Path("run").iterdir()) == ["0.h5", "1.h5"]
    assert [row["rank"] for row in stats("run", "capture_sum")] == [0, 1]
    assert (additions("run/0.h5"), additions("run/1.h5")) == (10, 11)


def test_profiler_api_in_one_worker_of_two():
    record("""
work(50)
torch.cuda.profiler.start()
work(100 + int(os.environ["RANK"]))
torch.cuda.profiler.stop()
work(50)""", "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", "2",
           flags=("--ranks", "1", "-c", "cudaProfilerApi"))
    assert [path.name for path in Path("run").iterdir()] == ["1.h5"]
    assert additions("run/1.h5") == 101


def test_its_own_profiler_works_after_the_capture():
    done = record(f"""
torch.cuda.profiler.start()
work(100)
torch.cuda.profiler.stop()
time.sleep(2)
{PROFILE_20}""", flags=("-c", "cudaProfilerApi"))
    assert done.stdout == "20\n" and "gtwrap" not in done.stderr
    assert additions("run/0.h5") == 100


@pytest.mark.parametrize("step", ["torch.cuda._sleep(10**7); torch.cuda.synchronize()",
                                  "torch.cuda._sleep(10**5)"])
def test_its_own_profiler_pairs_launches_after_a_capture_that_ended_within_a_call(step):
    done = record(f"""
torch.cuda.profiler.start()
work(100)
torch.cuda.profiler.stop()
end = time.time() + 3
while time.time() < end:
    {step}
torch.cuda.synchronize()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    work(20)
profile.export_chrome_trace("own.json")""", flags=("-c", "cudaProfilerApi"))
    events = json.loads(Path("own.json").read_text())["traceEvents"]
    kernels = {event["args"]["correlation"] for event in events if event.get("cat") == "kernel"}
    launches = {event["args"]["correlation"] for event in events if "Launch" in event["name"]}
    assert len(kernels) == 20 and kernels == launches
    assert "unknown buffer" not in done.stderr and additions("run/0.h5") == 100


def test_its_own_profiler_works_if_imported_after_cuda_started():
    """In this order PyTorch's exit handlers can crash, also without gtwrap, so none may run."""
    Path("script.py").write_text(f"""
import ctypes, sys
ctypes.CDLL("libcuda.so.1").cuInit(0)
{PRELUDE}
torch.cuda.profiler.start()
work(100)
torch.cuda.profiler.stop()
end = time.time() + 3
while time.time() < end:
    torch.cuda._sleep(10**5)
{PROFILE_20}
sys.stdout.flush()
os._exit(0)""")
    done = run("gtwrap", "-o", "trace", "-c", "cudaProfilerApi", sys.executable, "-W", "ignore",
               "script.py")
    assert done.stdout == "20\n" and additions("trace.h5") == 100


@pytest.mark.parametrize("first", ["", "torch.cuda.is_available()"])
def test_its_own_profiler_works_from_the_very_start(first):
    Path("script.py").write_text(f"""
import torch
{first}
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    for _ in range(20):
        torch.cuda._sleep(10**7)
    torch.cuda.synchronize()
spin, = [event for event in profile.key_averages() if "spin_kernel" in event.key]
print(spin.count, spin.device_time_total)""")
    bare = run(sys.executable, "-W", "ignore", "script.py").stdout.split()
    done = run("gtwrap", "-o", "trace", sys.executable, "-W", "ignore", "script.py")
    count, total = done.stdout.split()
    assert count == bare[0] == "20" and float(total) == pytest.approx(float(bare[1]), rel=0.2)
    assert done.stderr.count("gtwrap: ") == 1 and "another CUPTI client" in done.stderr
    row, = gaps("trace.h5")
    assert row["gpu_idle_ns"] is None and "another CUPTI client" in row["note"]
