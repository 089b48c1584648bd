"""NCCL's calls outside the capture are counted. The program is tests/programs/nccl_ranges.c."""
from collections import Counter

import pytest

from tools import PROGRAMS, run
from traces import File

COLLECTIVE, SEND, RECV, MEMBER, SPLIT = range(5)
WORLD, HALF = 77, 78


def play(*flags):
    if not (PROGRAMS / "nccl_ranges").exists():
        pytest.skip("NVTX's payload extension was not found when the tests were built")
    run("gtwrap", "-o", "trace", *flags, PROGRAMS / "nccl_ranges", 100, 1, 7, 2, 30)
    return File("trace.h5")


def counts(steps):
    return {(COLLECTIVE, WORLD, -1): 2 * steps, (SEND, HALF, 1): steps, (RECV, HALF, 0): steps}


def test_calls_are_counted_apart_for_each_pause_and_series():
    trace = play("-c", "nvtx", "-p", "wanted", "--capture-range-end", "repeat")
    starts = [row.time_ns for row in trace.rows("nvtx") if row.name == "wanted"]
    rows, pauses = trace.rows("nccl_skips"), [Counter(), Counter(), Counter()]
    for row in rows:
        if row.op < MEMBER:
            pause = sum(start < row.time_ns for start in starts)
            pauses[pause][row.op, row.comm, row.peer] += row.count
    assert pauses[:2] == [counts(100), counts(7)] and len(rows) < 30
    assert {(row.op, row.comm, row.peer, row.count) for row in rows if row.op >= MEMBER} == {
        (MEMBER, WORLD, 1, 4), (SPLIT, HALF, -3, WORLD)}
    assert sum(row.name == "ncclBroadcast" for row in trace.rows("nvtx")) == 3


def test_nothing_is_counted_while_capture_is_on():
    assert play().rows("nccl_skips") == []
