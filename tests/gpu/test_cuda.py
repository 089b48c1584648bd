"""The CUPTI collector, on programs with a planted truth."""
import ctypes.util
import signal
import sys
from collections import Counter

import h5py
import pytest

from tools import MS, OTHER_CUPTIS, PROGRAMS, gaps, run, stats
from traces import File, read_table

pytestmark = pytest.mark.gpu
SPIN = "void planted::spin<float>(long long)"


def record(case, *flags, status=0):
    return run("gtwrap", "-o", "trace", *flags, PROGRAMS / "cuda_cases", case, status=status)


def largest_cause():
    row = gaps("trace.h5", "--by", "cause")[0]
    return row["cause"], row["range"], row["idle_ns"]


def launches():
    """Each GPU operation, with the name of the call that it is tied to."""
    calls = {row["correlation"]: row["name"] for row in read_table("trace.h5", "cuda_calls")}
    return [(calls.get(row["correlation"]), row) for row in read_table("trace.h5", "gpu")]


def is_complete():
    with h5py.File("trace.h5", "r") as trace:
        return trace.attrs["gpu_complete"] == 1


def about(ns):
    return pytest.approx(ns, rel=0.05)


def test_gap_and_overlapping_streams():
    assert record("gap").stderr == ""
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] == about(200 * MS)
    assert row["gpu_unknown_ns"] == 0 and is_complete()
    assert largest_cause() == ("host", "think", about(200 * MS))
    gap = gaps("trace.h5", "--by", "gap")[0]
    assert gap["before"] == gap["after"] == SPIN
    assert len({work["stream"] for _, work in launches()}) == 3


def test_gpu_and_host_are_on_one_clock():
    record("gap")
    calls = sorted(read_table("trace.h5", "cuda_calls"), key=lambda call: call["start_ns"])
    sync = next(call for call in calls if call["name"] == "cudaDeviceSynchronize")
    first = min(read_table("trace.h5", "gpu"), key=lambda work: work["start_ns"])
    think = read_table("trace.h5", "nvtx")[0]
    returned = sync["start_ns"] + sync["duration_ns"]
    assert abs(returned - first["start_ns"] - first["duration_ns"]) < MS
    assert 0 <= think["time_ns"] - returned < 20 * MS


def test_submitted_work_is_queued():
    record("queued")
    assert largest_cause() == ("queued", None, about(200 * MS))


def test_main_thread_counts_while_the_worker_is_parked():
    record("worker")
    assert largest_cause() == ("host", "load", about(200 * MS))


def test_copies_are_tied_to_their_calls_and_getters_are_left_out():
    record("copies")
    assert sorted((work["bytes"], work["name"], call) for call, work in launches()) == [
        (1000, "[CUDA memset]", "cudaMemset"),
        (2000, "[CUDA memcpy Host-to-Device]", "cudaMemcpy"),
        (3000, "[CUDA memcpy Device-to-Device]", "cudaMemcpy"),
        (4000, "[CUDA memcpy Device-to-Host]", "cudaMemcpyAsync")]
    calls = Counter(call["name"] for call in read_table("trace.h5", "cuda_calls"))
    assert (calls["cudaMalloc"], calls["cudaFree"], calls["cudaStreamSynchronize"]) == (2, 2, 1)
    assert "cudaGetDevice" not in calls


def test_driver_calls():
    record("driver")
    assert Counter((call, work["name"]) for call, work in launches()) == {
        ("cuMemsetD8_v2", "[CUDA memset]"): 1,
        ("cuLaunchKernel", "void planted::spin<int>(long long)"): 3}
    calls = {call["name"] for call in read_table("trace.h5", "cuda_calls")}
    assert {"cuMemAlloc_v2", "cuStreamSynchronize"} <= calls


def test_kernels_of_a_graph_are_tied_to_its_launch():
    record("graph")
    assert Counter(call for call, _ in launches()) == {"cudaGraphLaunch_v10000": 15}
    submitting = [call["name"] for call in read_table("trace.h5", "cuda_calls") if call["submits"]]
    assert submitting == ["cudaGraphLaunch_v10000"] * 5


def test_many_launches_are_all_kept():
    record("many")
    assert Counter((call, work["name"]) for call, work in launches()) == {
        ("cudaLaunchKernel", SPIN): 200000}
    assert stats("trace.h5", "capture_sum")[0]["lost"] == 0


def test_kernels_before_a_kill_are_kept():
    record("killed", status=-signal.SIGKILL)
    assert len(launches()) == 10
    assert stats("trace.h5", "capture_sum")[0]["ended"] == "signal 9"


def test_kill_of_a_busy_gpu_loses_at_most_a_second():
    record("killed_while_busy", status=-signal.SIGKILL)
    assert 200 <= len(launches()) <= 301


def test_records_held_back_at_a_kill_are_not_idle_time():
    record("killed_behind_kernel", status=-signal.SIGKILL)
    row, = gaps("trace.h5")
    assert row["gpu_idle_ns"] is None or row["gpu_idle_ns"] < 20 * MS
    assert "signal 9" in row["note"]


def test_kernels_before_one_that_never_ends_are_kept():
    record("hung", status=-signal.SIGKILL)
    row, = gaps("trace.h5")
    assert len(launches()) == 12 and "records stop" in row["note"]
    assert row["gpu_idle_ns"] < 20 * MS and row["gpu_unknown_ns"] > 550 * MS


def test_crash_with_kernels_in_flight():
    record("crash_in_flight", status=-signal.SIGSEGV)
    row, = gaps("trace.h5")
    print(len(launches()), "kernels of the 200 that had run")
    assert 100 <= len(launches()) <= 201 and all(call for call, _ in launches())
    assert row["gpu_busy_ns"] == about(len(launches()) * 10 * MS) and row["gpu_idle_ns"] < 20 * MS
    assert "signal 11" in row["note"] and "records stop" in row["note"]


def test_memory_is_bounded_behind_a_kernel_that_never_ends():
    gained_kb = int(record("pile", status=-signal.SIGKILL).stdout)
    kernels = len(File("trace.h5").tables["gpu"]["start_ns"])
    print(kernels, "kernels of 1000001;", gained_kb, "kB")
    assert gained_kb < 200000 and kernels > 990000  # unbounded, it takes over 250 MB
    assert gaps("trace.h5")[0]["gpu_idle_ns"] < 20 * MS


@pytest.mark.parametrize("own_cupti", ["", *OTHER_CUPTIS[-1:]])
def test_after_the_capture_cupti_stays_on_only_for_a_program_that_has_it(own_cupti):
    done = record("pile_after_capture", "-c", "cudaProfilerApi", "-e", f"LD_PRELOAD={own_cupti}",
                  status=-signal.SIGKILL)
    print(done.stdout.strip(), "kB")
    least_kb, most_kb = (40000, 200000) if own_cupti else (0, 20000)
    assert least_kb <= int(done.stdout) < most_kb
    assert len(launches()) == 1 and is_complete()


@pytest.mark.parametrize("trigger", ["-c cudaProfilerApi", "-c nvtx -p step"])
@pytest.mark.parametrize("end, count", [("stop", 1), ("repeat:2", 2), ("repeat", 3)])
def test_capture_ranges(trigger, end, count):
    assert record("ranges", *trigger.split(), "--capture-range-end", end).stderr == ""
    lengths = Counter((call, round(work["duration_ns"] / MS)) for call, work in launches())
    assert lengths == {("cudaLaunchKernel", ms): n * count
                       for ms, n in [(100, 1), (5, 10), (20, 1)]}
    row, = gaps("trace.h5")
    assert largest_cause() == ("host", "think", about(count * 50 * MS))
    assert row["gpu_idle_ns"] == pytest.approx(count * 50 * MS, rel=0.1)
    assert row["gpu_unknown_ns"] == about((count - 1) * 100 * MS)
    assert row["gpu_busy_ns"] == about(count * 150 * MS + (count - 1) * 20 * MS)
    assert is_complete() and "records stop" not in (row["note"] or "")


@pytest.mark.parametrize("kill, status", [("none", 0), ("sigkill", -signal.SIGKILL)])
def test_capture_is_complete_long_before_the_end(kill, status):
    done = record("long_after", "-c", "cudaProfilerApi", "--kill", kill, status=status)
    assert (done.stdout, done.stderr) == ("" if status else "done\n", "")
    assert len(launches()) == 10 and is_complete()
    assert stats("trace.h5", "capture_sum")[0]["lost"] == 0


def test_delay_and_duration_amid_kernels():
    record("killed_while_busy", "-y", "1.5", "-d", "1", status=-signal.SIGKILL)
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] == about(1000 * MS) and row["gpu_idle_ns"] < 20 * MS
    assert len(launches()) == pytest.approx(102, abs=3)


def test_device_reset():
    assert record("reset").stderr == ""
    assert len(launches()) == 2 and is_complete()


def test_kernel_that_outlasts_the_program_is_not_idle_time():
    record("unfinished")
    assert all(work["start_ns"] > 0 for _, work in launches())
    row, = gaps("trace.h5")
    assert row["gpu_idle_ns"] < 20 * MS
    assert len(launches()) + stats("trace.h5", "capture_sum")[0]["lost"] == 2


def test_each_gpu_gets_a_row():
    count = int(record("devices").stdout)
    assert [row["gpu"] for row in gaps("trace.h5")] == list(range(count))


def test_cuda_can_be_left_out():
    record("gap", "-t", "nvtx")
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] is None and "--trace" in row["note"]


def test_listing_devices_through_opencl_does_not_start_cupti():
    opencl = ctypes.util.find_library("OpenCL")
    if not opencl:
        pytest.skip("there is no OpenCL library")
    script = ("import ctypes, sys; count = ctypes.c_uint();"
              "ctypes.CDLL(sys.argv[1]).clGetPlatformIDs(0, None, ctypes.byref(count));"
              "print('libnvidia-opencl' in open('/proc/self/maps').read())")
    done = run("gtwrap", "-o", "trace", sys.executable, "-c", script, opencl)
    if done.stdout != "True\n":
        pytest.skip("NVIDIA's OpenCL is not installed")
    assert "the program did not start CUDA" in gaps("trace.h5")[0]["note"]
