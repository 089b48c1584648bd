"""Each feature of CUDA, and each flag for it, on programs with a planted truth."""
import signal
from collections import Counter
from pathlib import Path

import pytest

from tools import MS, OTHER_CUPTIS, PROGRAMS, gaps, run, stats
from traces import File, read_table

pytestmark = pytest.mark.gpu
MIB = 1 << 20
PAGEABLE, PINNED, DEVICE, MANAGED = 1, 2, 3, 5
TO_DEVICE, TO_HOST, CPU_FAULT, GPU_FAULT = 0, 1, 3, 4
FAULTS = ("--cuda-um-cpu-page-faults=true", "--cuda-um-gpu-page-faults=true")


def record(case, *flags, program="cuda_features", **options):
    done = run("gtwrap", "-o", "trace", *flags, PROGRAMS / program, case, **options)
    assert done.stderr == ""
    if not options:
        attrs = File("trace.h5").attrs
        assert attrs["gpu_complete"] == 1 and "cuda_note" not in attrs
    return done.stdout


def work():
    """In order of time, each with the `call` that submitted it."""
    calls = {row.correlation: row for row in File("trace.h5").rows("cuda_calls")}
    rows = sorted(File("trace.h5").rows("gpu"), key=lambda row: row.start_ns)
    for row in rows:
        row.call = calls.get(row.correlation)
    return rows


def call_counts():
    counts = Counter()
    for call in read_table("trace.h5", "cuda_calls"):
        counts[call["name"]] += call["polls"] or 1
    return counts


def idle(cause):
    return sum(row["idle_ns"] for row in gaps("trace.h5", "--by", "cause") if row["cause"] == cause)


def about(ns):
    return pytest.approx(ns, rel=0.05)


def test_default_streams_of_several_threads():
    record("threads")
    rows = work()[1:]
    fills = [row for row in rows if row.bytes]
    assert sorted(row.bytes for row in fills) == [1, 2, 3]
    assert {row.call.name for row in fills} == {"cudaMemsetAsync_ptsz"}
    assert Counter((row.call.thread, row.stream) for row in rows) == {
        (fill.call.thread, fill.stream): 1 + fill.bytes for fill in fills}
    assert len({row.stream for row in fills}) == len({row.call.thread for row in fills}) == 3
    assert gaps("trace.h5")[0]["gpu_busy_ns"] == about(300 * MS)


def test_several_contexts_are_one_gpu():
    record("contexts")
    first, second, *copies = work()
    assert first.context != second.context and first.call.thread != second.call.thread
    assert {(row.bytes, row.call.name) for row in copies} == {(3000, "cuMemcpyPeer")}
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] == about(20 * MS)


def test_green_context():
    record("green")
    primary, green = work()
    assert green.context == primary.context and primary.green_context == 0
    assert green.green_context not in (0, primary.context)


def test_peer_copy():
    count = int(record("peers"))
    assert {(row.bytes, row.call.name) for row in work()} == {(5000, "cudaMemcpyPeer")}
    if count == 1:
        assert [row.name for row in work()] == ["[CUDA memcpy Device-to-Device]"]


def test_kinds_of_memory():
    record("spaces")
    assert [(row.bytes, row.source, row.target) for row in work()] == [
        (1000, PAGEABLE, DEVICE), (2000, PINNED, DEVICE), (3000, DEVICE, PINNED),
        (4000, DEVICE, MANAGED), (5000, 0, DEVICE)]


def test_allocations():
    record("allocations", "--cuda-memory-usage=true")
    rows = sorted(File("trace.h5").rows("allocations"), key=lambda row: row.time_ns)
    assert [(row.bytes / MIB, row.space, row.is_free) for row in rows if row.bytes >= MIB] == [
        (1, DEVICE, 0), (2, DEVICE, 0), (1, DEVICE, 1), (4, DEVICE, 0), (4, DEVICE, 1),
        (8, PINNED, 0), (16, MANAGED, 0), (16, MANAGED, 1)]
    assert {"cudaMallocAsync_v11020", "cudaFreeAsync_v11020"} <= set(call_counts())


def test_allocations_are_recorded_only_on_request():
    record("allocations")
    assert read_table("trace.h5", "allocations") == []


def shapes():
    return [(row.call.name, row.grid_x, row.grid_y, row.grid_z, row.block_x, row.block_y,
             row.block_z, row.static_shared, row.dynamic_shared) for row in work()]


SHAPES = [("cudaLaunchKernel", 2, 3, 4, 5, 6, 7, 256, 1000),
          ("cudaLaunchCooperativeKernel", 8, 1, 1, 64, 1, 1, 256, 0),
          ("cudaLaunchKernelExC_v11060", 9, 1, 1, 32, 1, 1, 256, 2000)]


def test_cooperative_and_extended_launches():
    record("launches")
    assert shapes() == SHAPES


def test_waits_are_not_gpu_work():
    record("waits")
    assert len(work()) == 2 and gaps("trace.h5")[0]["gpu_busy_ns"] == about(100 * MS)
    assert (idle("cuda_sync"), idle("queued")) == (about(200 * MS), about(200 * MS))
    assert call_counts()["cudaStreamWaitEvent"] == 1


@pytest.mark.parametrize("ms", [10, 250, 60000])
def test_failed_queries_fold_and_the_awaited_kernel_is_kept(ms):
    count = int(record("polls", "--cuda-flush-interval", ms))
    counts = call_counts()
    assert counts["cudaStreamQuery"] == counts["cudaEventQuery"] == count > 100000
    assert len(read_table("trace.h5", "cuda_calls")) < count / 1000
    assert [row.duration_ns for row in work()] == [about(1500 * MS)]


def test_jit_is_a_cause():
    took_ns = int(record("jit", "-e", "CUDA_CACHE_DISABLE=1"))
    assert took_ns > 20 * MS and idle("module_load") == pytest.approx(took_ns, rel=0.1)


def test_lazy_loading_is_a_cause():
    record("lazy", "-e", "CUDA_MODULE_LOADING=LAZY")
    call = work()[1].call
    assert 0 < idle("module_load") <= call.duration_ns


def test_exit_without_a_last_sync():
    record("no_sync")
    assert [row.duration_ns for row in work()] == [about(20 * MS)] * 10


def test_exit_while_a_library_is_being_loaded():
    Path("quit.c").write_text("void exit(int); __attribute__((constructor)) void f() { exit(3); }")
    run("cc", "-shared", "-fPIC", "quit.c", "-o", "quit.so")
    record("plug_in", status=3, timeout=20)
    assert len(work()) == 1


def paged():
    totals = Counter()
    for row in read_table("trace.h5", "paging"):
        totals[row["kind"]] += row["amount"]
    return totals


def test_page_faults_are_a_cause():
    read_ns = int(record("paging", *FAULTS))
    totals = paged()
    assert (totals[TO_DEVICE], totals[TO_HOST]) == (16 * MIB, 8 * MIB)
    assert totals[CPU_FAULT] > 0 and totals[GPU_FAULT] > 0
    causes = {row["cause"]: row["idle_ns"] for row in gaps("trace.h5", "--by", "cause")
              if row["range"] == "read"}
    print(causes, "of", read_ns)
    assert sum(causes.values()) == pytest.approx(read_ns, rel=0.1)
    assert causes["page_fault"] > read_ns / 2
    run("gtmerge", "trace.h5")
    assert sum(row["bytes"] for row in read_table("job.h5", "work")) == 8 * MIB


def test_migrations_need_no_flag():
    record("paging")
    assert paged() == {TO_DEVICE: 16 * MIB, TO_HOST: 8 * MIB} and idle("page_fault") == 0


@pytest.mark.parametrize("what, rows, busy_ms", [("node", 4, 200), ("graph", 2, 600)])
def test_graph_by_nodes_and_whole(what, rows, busy_ms):
    record("hollow_graph", "--cuda-graph-trace", what)
    assert [row.call.name for row in work()] == ["cudaGraphLaunch_v10000"] * rows
    assert len({row.graph for row in work()} - {0}) == 1
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] == about(busy_ms * MS)
    assert ("end to end" in (row["note"] or "")) == (what == "graph")


def test_whole_graph_that_begins_on_the_host():
    record("host_first", "--cuda-graph-trace=graph")
    first, second, kernel = work()
    assert {(row.device, row.context) for row in (first, second)} == {
        (kernel.device, kernel.context)}
    assert len(gaps("trace.h5")) == 1


def test_memory_stays_bounded_behind_a_full_queue():
    """CUPTI allocates 32 bytes for each of the 40,000 launches that has to wait."""
    assert int(record("full_queue", "--cuda-flush-interval=50")) < 40000 * 8


def test_graph_that_a_kernel_launches():
    record("device_graph", "--cuda-graph-trace=graph:host-and-device")
    print([(row.name, row.duration_ns) for row in work()])
    row, = gaps("trace.h5")
    assert row["gpu_busy_ns"] == about(110 * MS) and row["gpu_idle_ns"] < 10 * MS


def test_all_calls_are_the_programs_own():
    record("copies", "--cuda-trace-all-apis=true", "--cuda-flush-interval=1", program="cuda_cases")
    counts = call_counts()
    print(counts)
    assert counts["cudaGetDevice"] == 1000 and counts["cudaMemcpy"] == 2
    assert counts["cuDriverGetVersion"] <= 1 and counts["cuDeviceGetCount"] <= 1


@pytest.mark.parametrize("ms, kept", [(20, 10), (60000, 0)])
def test_flush_interval_decides_what_a_kill_loses(ms, kept):
    record("killed", "--cuda-flush-interval", ms, program="cuda_cases", status=-signal.SIGKILL)
    assert len(work()) == kept
    assert stats("trace.h5", "capture_sum")[0]["ended"] == "signal 9"


@pytest.mark.parametrize("library", OTHER_CUPTIS or [None])
def test_other_versions_of_cupti(library):
    if not library:
        pytest.skip("GT_OTHER_CUPTIS names none")
    flags = ("-f", "-e", f"LD_PRELOAD={library}")
    record("launches", *flags)
    assert File("trace.h5").attrs["cupti"].split("/")[0] == library.rsplit(".so.")[1]
    assert shapes() == SHAPES
    assert read_table("trace.h5", "devices")[0]["uuid"] in run("nvidia-smi", "-L").stdout
    record("paging", *flags, *FAULTS, "--cuda-memory-usage")
    assert paged()[TO_HOST] == 8 * MIB and idle("page_fault") > 0
    assert (8 * MIB, MANAGED) in [(row["bytes"], row["space"])
                                  for row in read_table("trace.h5", "allocations")]
    record("spaces", *flags, "--cuda-trace-all-apis")
    assert [row.bytes for row in work()] == [1000, 2000, 3000, 4000, 5000]
    record("hollow_graph", *flags, "--cuda-graph-trace=graph")
    assert [row.duration_ns for row in work()] == [about(300 * MS)] * 2
