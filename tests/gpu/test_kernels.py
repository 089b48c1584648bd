"""Occupancy and counters against Nsight Compute, replays that must do no harm, and call sites.
GT_KEEP_KERNELS names a folder that gets the files for tests/data/kernels-h200.tar.xz."""
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

import kernels
from needs import needs_libdw
from tools import MPIRUN, MS, PROGRAMS, ROOT, gaps, run, stats
from traces import File

pytestmark = pytest.mark.gpu
PROGRAM = PROGRAMS / "kernel_cases"
needs_ncu = pytest.mark.skipif(not shutil.which("ncu"), reason="ncu is not on PATH")


def keep(*paths):
    for path in paths if "GT_KEEP_KERNELS" in os.environ else ():
        shutil.copy(path, os.environ["GT_KEEP_KERNELS"])


def record(case, *flags, name=None, **options):
    done = run("gtwrap", "-o", name or case, *flags, PROGRAM, case, **options)
    if any(why in done.stderr for why in ("ERR_NVGPUCTRPERM", "no range profiler", "too old")):
        pytest.skip(done.stderr)
    keep(f"{name or case}.h5")
    return done


def replay(case, *flags, **options):
    return record(case, "--kernel-metrics", *flags, **options)


def ncu(case, *flags):
    done = run("ncu", "--clock-control", "none", "--csv", "--page", "raw", "--print-units", "base",
               "--section", "Occupancy", *flags, PROGRAM, case)
    Path(f"{case}.csv").write_text(done.stdout)
    keep(f"{case}.csv")
    return f"{case}.csv"


def launches(path, report="kernel_launch_sum"):
    return Counter(row["kernel"] for row in stats(path, f"{report}:base")
                   for _ in range(row["launches"]))


def replays(path):
    return launches(path, "kernel_metrics_sum")


@needs_ncu
def test_theoretical_occupancy_is_ncus():
    record("occupancy")
    kernels.check_occupancy("occupancy.h5", ncu("occupancy", "--section", "LaunchStats"))


def test_waves_in_a_green_context():
    done = replay("green")
    if not done.stdout:
        pytest.skip("this toolkit has no streams of green contexts")
    assert "another context" in done.stderr
    row, = stats("green.h5", "kernel_launch_sum")
    assert row["waves"] == pytest.approx(1000 / int(done.stdout) / row["blocks_per_sm"], abs=1e-3)


@needs_ncu
def test_counters_are_ncus():
    choice = "--launch-skip", 3, "--launch-count", 3
    assert replay("bounds", *choice).stderr == ""
    kernels.check_metrics("bounds.h5", ncu("bounds", "--section", "SpeedOfLight", *choice))


def test_replay_is_the_profilers_time():
    replay("in_place", "--kernel-name", "spin", "--launch-skip", 2, "--launch-count", 2)
    kernels.check_replay_is_the_profilers("in_place.h5")


@pytest.mark.parametrize("case, count", [("in_place", 8), ("managed", 3), ("by_driver", 3)])
def test_a_kernel_that_updates_in_place_does_so_once(case, count):
    done = replay(case, "--kernel-name", "regex:^add", "--launch-count", 2, name="trace")
    assert (done.stdout, done.stderr) == (f"{count}\n", "")
    assert replays("trace.h5") == {"add_one": 2} and launches("trace.h5")["add_one"] == count
    trace = File("trace.h5")
    assert trace.attrs["gpu_complete"] == 1
    assert not [row.name for row in trace.rows("cuda_calls") if "Event" in row.name]
    assert len({(row.device, row.context, row.stream, row.grid_x, row.block_x, row.static_shared)
                for row in trace.rows("gpu") if "add_one" in row.name}) == 1
    assert max(row["Max (ns)"] for row in stats("trace.h5", "cuda_api_sum")
               if "LaunchKernel" in row["Name"]) < 20 * MS


def test_other_threads_wait_and_lose_nothing():
    assert replay("threads", "--kernel-name", "chase").stdout == "200\n"
    assert replays("threads.h5") == {"chase": 3}
    assert launches("threads.h5") == {"chase": 3, "add_one": 200}
    assert max(row["Max (ns)"] for row in stats("threads.h5", "cuda_api_sum")
               if "LaunchKernel" in row["Name"]) < 20 * MS


def test_tracing_goes_on_around_a_replay_and_up_to_a_kill():
    replay("around", "--kernel-name", "add_one", status=-signal.SIGKILL)
    assert replays("around.h5") == {"add_one": 1}
    spins = [row for row in File("around.h5").rows("gpu") if "spin" in row.name]
    assert Counter(row.graph > 0 for row in spins) == {True: 2, False: 1}


def test_kernels_that_wait_for_others_are_passed_over():
    done = replay("partners")
    assert done.stdout == "1\n"
    assert "NCCL" in done.stderr and "earlier work did not end" in done.stderr
    assert replays("partners.h5") == {"add_one": 1}
    assert launches("partners.h5") == {"ncclDevKernel_Planted": 1, "release": 1, "add_one": 1}


def test_graphs_are_passed_over():
    done = replay("graph")
    assert done.stdout == "1\n" and "captured into a graph" in done.stderr
    assert replays("graph.h5") == {} and launches("graph.h5") == {"add_one": 1}


@pytest.mark.parametrize("flags, why", [
    (("--kernel-name", "add"), "no launch matched --kernel-name add"),
    (("--kernel-name", "add_one", "--launch-skip", 8), "leaves none of the 8")])
def test_no_match_is_said(flags, why):
    assert why in replay("in_place", *flags, name="trace").stderr
    assert why in run("gtstats", "trace.h5", "-r", "kernel_metrics_sum").stdout.replace("\n", " ")


def test_ranks_that_share_a_gpu_compete_for_the_counters():
    done = run(MPIRUN, "-n", 2, "gtwrap", "-o", "rivals%r", "--kernel-metrics", "--launch-count", 4,
               PROGRAM, "in_place")
    assert done.stdout == "8\n8\n"
    keep("rivals0.h5", "rivals1.h5")
    counts = []
    for trace in "rivals0.h5", "rivals1.h5":
        counts.append(sum(row["launches"] for row in stats(trace, "kernel_metrics_sum")))
        assert counts[-1] == 4 or "another rank" in File(trace).attrs["kernel-metrics_note"]
        assert sum(row["launches"] for row in stats(trace, "kernel_launch_sum")) == 16
        assert gaps(trace)[0]["gpu_unknown_ns"] == 0
    assert max(counts) == 4


@needs_ncu
def test_the_advised_command_profiles_one_launch_on_one_rank():
    run(MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", PROGRAM, "in_place")
    line = kernels.ncu_advice("run", "--ranks", 1)
    skip = int(line.split("--launch-skip ")[1].split()[0])
    output = run("sh", "-c", f"{MPIRUN} -n 2 {line}").stdout
    assert output.count("Connected to process") == 1 and output.splitlines().count("8") == 2
    assert output.count("GPU Speed Of Light Throughput") == 1
    assert f"spin<float>(long long) ({skip + 1}, 1, 1)x(1, 1, 1)" in output


def with_stacks(path):
    return Counter(row.name for row in File(path).rows("cuda_calls") if row.stack)


def test_backtraces_go_by_class_and_threshold():
    record("in_place", "--cudabacktrace", "sync:1000000,kernel:1000000000", name="trace")
    assert with_stacks("trace.h5") == {"cudaDeviceSynchronize": 1}
    record("by_driver", "--cudabacktrace", "kernel:0,memory:0")
    assert with_stacks("by_driver.h5") == {
        "cudaMalloc": 1, "cudaMemset": 1, "cuLaunchKernel": 3, "cudaMemcpy": 1}
    assert not [row.module for row in File("by_driver.h5").rows("locations")
                if "cupti" in row.module]


def test_a_replayed_launch_has_its_backtrace():
    replay("by_driver", "--launch-count", 1, "--cudabacktrace", "kernel:0", "--cuda-trace-all-apis",
           "-t", "cuda,osrt", name="trace")
    assert with_stacks("trace.h5") == {"cuLaunchKernel": 3}
    calls = Counter(row.correlation for row in File("trace.h5").rows("cuda_calls"))
    assert {calls[row.correlation] for row in File("trace.h5").rows("gpu")} == {1}
    assert max(gaps("trace.h5", "--by", "cause"), key=lambda row: row["idle_ns"])["cause"] == (
        "profiler")


@needs_libdw
def test_call_sites_are_the_programs_lines():
    record("in_place", "--cudabacktrace", "kernel:0,sync", name="sites")
    source = (ROOT / "tests/gpu/kernel_cases.cu").read_text().splitlines()
    assert kernels.check_call_sites("sites.h5") == [
        number for number, line in enumerate(source, 1) if "/* site */" in line]
