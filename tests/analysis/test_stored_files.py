"""Files recorded on a real GPU (tests/data/README.md), against what the example is known to do.

They are also the sample of each format version, so every later release must pass on them.
"""
import shutil
from collections import Counter

import pytest

from jacobi import check_planted_delay, own_timers
from tools import DATA, gaps, prose, run, stats, table
from traces import read_table

TRACES, TIMELINE = DATA / "jacobi-h100", DATA / "format-1" / "timeline.h5"
RANKS, SIZE, STEPS = 4, 4096, 50

either = pytest.mark.parametrize("path", [TRACES, TIMELINE], ids=["traces", "timeline"])


def check_messages(path, ranks, size, steps):
    """A row of doubles goes to each neighbour in every step, and in the warm-up."""
    assert stats(path, "mpi_msg_matrix") == [
        dict(sender=a, receiver=b, messages=steps + 1, bytes=(steps + 1) * size * 8, unmatched=0)
        for a in range(ranks) for b in (a - 1, a + 1) if 0 <= b < ranks]


def check_work(timeline, ranks, steps):
    """Each rank clears three arrays, and sweeps once before the steps and once after."""
    sweeps = ranks * (steps + 2)
    assert Counter(work["name"] for work in read_table(timeline, "work")) == {
        "[CUDA memset]": 3 * ranks,
        "[CUDA memcpy Host-to-Device]": 2 * sweeps,
        "relax_rows(slab, double*, double*, double*)": sweeps,
        "[CUDA memcpy Device-to-Host]": 3 * sweeps}


@either
def test_waits_are_those_of_the_programs_own_timers(path):
    check_planted_delay(path, (TRACES / "output.txt").read_text(), slow_rank=2)


@either
def test_every_message_is_matched(path):
    check_messages(path, RANKS, SIZE, STEPS)


def test_every_gpu_operation_is_there():
    run("gtmerge", TRACES, "-o", "job.h5")
    check_work("job.h5", RANKS, STEPS)
    check_work(TIMELINE, RANKS, STEPS)


@either
def test_causes_add_up_to_idle(path):
    idle = Counter()
    for row in gaps(path, "--by", "cause"):
        idle[row["rank"]] += row["idle_ns"]
    assert len(idle) == RANKS and idle == {row["rank"]: row["gpu_idle_ns"] for row in gaps(path)}


@either
def test_shared_device_is_busy_for_the_union_of_its_ranks(path):
    busy = end = 0
    for start, duration in sorted((work["start_ns"], work["duration_ns"])
                                  for trace in TRACES.glob("*.h5")
                                  for work in read_table(trace, "gpu")):
        busy += max(0, start + duration - max(start, end))
        end = max(end, start + duration)
    device, = gaps(path, "--by", "device")
    assert (device["ranks"], device["gpu_busy_ns"]) == ("0-3", busy)


def test_the_tutorials_prediction_came_true():
    slow, fixed = DATA / "tutorial" / "slow", DATA / "tutorial" / "fixed"
    row, = table("gtanalyze", slow, "--what-if", "write=0.25")
    for path, time in (slow, row["measured_ns"]), (fixed, row["predicted_ns"]):
        timers = own_timers(path.with_suffix(".txt").read_text())
        assert time == pytest.approx(timers[0]["loop"], rel=0.05)


@pytest.mark.parametrize("path, scenario, is_said", [
    ("tutorial/slow", "relax_rows=0.5", True), ("tutorial/slow", "solve@1=0.5", True),
    ("tutorial/slow", "write=0.5", False), ("cuda-h100/pagerank", "solve=0.5", False)])
def test_a_prediction_for_work_on_a_shared_gpu_says_what_it_misses(path, scenario, is_said):
    report = prose("gtanalyze", DATA / path, "--what-if", scenario)
    assert ("ranks share a GPU" in report) == is_said


def test_unfinished_traces_read_as_they_lie_and_seal():
    shutil.copytree(DATA / "format-1" / "unfinished", "run")
    for flags in ([], ["--seal"]):
        run("gtmerge", "run", "-o", "job.h5", *flags)
        assert [row["ended"] for row in stats("job.h5", "capture_sum")] == ["cut short"] * 2
        check_messages("job.h5", ranks=2, size=256, steps=20)
        check_work("job.h5", ranks=2, steps=20)
    assert len(read_table("run/0.h5", "gpu")) == 3 + 6 * 22
