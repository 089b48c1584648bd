"""Every report on traces from a real GPU (tests/data/README.md), against Nsight Systems, the
programs' own timers, and what the programs are known to do."""
import re
import shutil
import statistics
import sys
from collections import Counter
from pathlib import Path

import pytest

from as_nsys import comparable
from tools import DATA, ROOT, gaps, prose, run, stats, unpack
from traces import File

RECORDED = DATA / "cuda-h100"
PAGERANK, NCCL = RECORDED / "pagerank", RECORDED / "nccl"
CASES = ["launches", "pagerank", "graph-nodes", "graph-whole", "managed", "training"]
MIB = 1 << 20
TO_HOST = 1  # as paging/kind


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """As `compare-nsys --keep` leaves a folder."""
    folder = tmp_path_factory.mktemp("cuda") / "kept"
    shutil.copytree(RECORDED, folder)
    unpack("cuda-h100/nsys.tar.xz", folder)
    return folder


def timers(path):
    """The lines of a program's output, each as a dict of its figures."""
    return [{name: int(value) for name, value in re.findall(r"(\w+) (\d+)", line)}
            for line in path.read_text().splitlines()]


def test_names_counts_and_bytes_are_those_of_a_run_under_nsys(kept):
    output = run(sys.executable, ROOT / "scripts/compare-nsys", "--again", kept).stdout
    assert [line.split()[0] for line in output.splitlines()[1:7]] == CASES


def without_slow_throughput(text):
    """nsys rounds 1 s / duration down, which gtstats follows only for operations up to 10 ms."""
    return re.sub(r"(?m)^(\d+,\d{8,},\d+,{10}[\d.]+,)[\d.]+", r"\1", text)


@pytest.mark.parametrize("case", CASES + ["nccl"])
def test_every_figure_is_what_nsys_makes_of_the_same_events(kept, case):
    expected = sorted((kept / case / "same").iterdir())
    assert len(expected) >= 7
    run("gtstats", RECORDED / case, "-r", ",".join(path.stem for path in expected), "-o", "ours")
    for path in expected:
        ours, theirs = (comparable(without_slow_throughput(one.read_text()))
                        for one in (Path(f"ours_{path.name}"), path))
        assert ours == theirs, path.stem


def test_pagerank_host_time_goes_to_the_blocking_copy():
    own = timers(PAGERANK / "output.txt")[-1]
    first = stats(PAGERANK, "cuda_api_sum", "--range", "solve")[0]
    assert (first["Name"], first["Num Calls"]) == ("cudaMemcpy", 200)
    assert first["Total Time (ns)"] == pytest.approx(own["copy_ns"], rel=0.01)
    assert first["Total Time (ns)"] > 0.9 * own["loop_ns"]
    assert re.search(r"The host blocks in cudaMemcpy .* 4 B to the host\. 9\d% of that time is "
                     r"waiting for earlier GPU work", prose("gtstats", PAGERANK))


def test_pagerank_gpu_idles_for_the_round_trips():
    work = sorted(File(PAGERANK / "gtwrap.h5").rows("gpu"), key=lambda row: row.start_ns)
    trips = [after.start_ns - before.start_ns - before.duration_ns - copy.duration_ns
             for before, copy, after in zip(work, work[1:], work[2:])
             if copy.bytes == 4 and not after.bytes]
    row, = gaps(PAGERANK, "--range", "solve")
    assert len(trips) == 199 and row["gpu_idle_ns"] / 2 < sum(trips) < row["gpu_idle_ns"]
    count, each_us = re.search(r"round trips: (\d+) times the host waited for a copy of 4 B from "
                               r"the GPU before it launched more, at ([\d.]+) us",
                               prose("gtgaps", PAGERANK, "--range", "solve")).groups()
    assert int(count) == 199
    assert float(each_us) == pytest.approx(statistics.mean(trips) / 1000, rel=0.01)


def test_page_faults_hold_up_only_the_range_that_reads():
    stalled = {row["range"]: row["idle_ns"] for row in gaps(RECORDED / "managed", "--by", "cause")
               if row["cause"] == "page_fault"}
    migrating = sum(row.duration_ns for row in File(RECORDED / "managed/gtwrap.h5").rows("paging")
                    if row.kind == TO_HOST)
    assert list(stalled) == ["cpu faults"] and stalled["cpu faults"] > migrating > 0


def test_waiting_for_a_straggler_in_nccl_is_communication():
    own = {line["rank"]: line for line in timers(NCCL / "output.txt")}
    early, late = gaps(NCCL, "--range", "steps")
    assert early["gpu_comm_ns"] == pytest.approx(own[0]["allreduce_ns"] + own[0]["exchange_ns"],
                                                 rel=0.05)
    assert early["gpu_comm_ns"] - late["gpu_comm_ns"] == pytest.approx(own[1]["delay_ns"], rel=0.05)
    first = stats(NCCL, "rank_balance")[0]
    assert (first["name"], first["min_ns"], first["max_rank"]) == ("straggle", 0, 1)
    assert first["max_ns"] == pytest.approx(own[1]["delay_ns"], rel=0.001)


def test_nccl_calls_and_bytes():
    """See tests/gpu/nccl_straggler.c."""
    rows = {(row["rank"], row["call"]): row for row in stats(NCCL, "nccl_sum") if row["bytes"]}
    assert {key: (row["comm_rank"], row["calls"], row["bytes"]) for key, row in rows.items()} == {
        (rank, f"nccl{name}"): (rank, 11, 11 * size) for rank in (0, 1)
        for name, size in (("AllReduce", 16384), ("Send", 4096), ("Recv", 4096))}
    for rank in 0, 1:
        assert rows[rank, "ncclAllReduce"]["kernel_ns"] == sum(
            row.duration_ns for row in File(NCCL / f"{rank}.h5").rows("gpu")
            if "AllReduce" in row.name)
    assert Counter((row["rank"], row["payload"].split("; ", 1)[1])
                   for row in stats(NCCL, "nvtx_trace") if row["name"] == "ncclSend") == {
        (rank, f"Message size [bytes]=4096; Peer rank={1 - rank}"): 11 for rank in (0, 1)}


def test_mpi_calls_of_the_nccl_program():
    """It broadcasts NCCL's id of 128 bytes, which counts for the root as for each member."""
    calls = [row for rank in (0, 1) for row in File(NCCL / f"{rank}.h5").rows("mpi_calls")]
    assert {row["Name"]: (row["Instances"], row["Total Time (ns)"])
            for row in stats(NCCL, "mpi_event_sum")} == {
        name: (2, sum(call.duration_ns for call in calls if call.name == name))
        for name in ("MPI_Init", "MPI_Bcast", "MPI_Barrier", "MPI_Finalize")}
    assert [(row["Event"], row["Duration (ns)"]) for row in stats(NCCL, "mpi_event_trace")] == [
        (call.name, call.duration_ns) for call in sorted(calls, key=lambda call: call.start_ns)]
    assert [(row["Source"], row["Total Message Volume"])
            for row in stats(NCCL, "mpi_msg_size_sum")] == [("coll_recv", 256), ("coll_send", 256)]


def test_allocations():
    """See allocations() in tests/gpu/cuda_features.cu."""
    assert {row["memory"]: (row["allocations"], row["frees"], row["peak_bytes"], row["end_bytes"])
            for row in stats(RECORDED / "allocations.h5", "cuda_mem_usage")} == {
        "device": (3, 2, 6 * MIB, 2 * MIB), "managed": (1, 1, 16 * MIB, 0),
        "pinned": (1, 0, 8 * MIB, 8 * MIB)}
