"""Checks on the Jacobi example: its traces against its own timers, its output against numpy."""
import re
from pathlib import Path

import numpy
import pytest

from tools import MPIRUN, gaps, run


def own_timers(output):
    lines = re.findall(r"rank (\d+): loop_ns=(\d+) mpi_ns=(\d+) delay_ns=(\d+)", output)
    return {int(rank): dict(zip(("loop", "mpi", "delay"), map(int, times)))
            for rank, *times in lines}


def check_planted_delay(traces, output, slow_rank):
    """The others wait for the slow rank with idle GPUs, and its own idle time is its own code."""
    timers = own_timers(output)
    rows = gaps(traces, "--range", "iterate")
    assert [row["rank"] for row in rows] == sorted(timers)
    for row in rows:
        own = timers[row["rank"]]
        assert row["window_ns"] == pytest.approx(own["loop"], rel=0.01)
        assert row["gpu_busy_ns"] + row["gpu_idle_ns"] == row["window_ns"]
        assert (row["gpu_unknown_ns"], row["mpi_unmatched_ns"], row["note"]) == (0, 0, None)
        if row["rank"] != slow_rank:
            assert row["mpi_wait_ns"] == pytest.approx(own["mpi"], rel=0.05)
            assert row["idle_in_mpi_wait_ns"] == pytest.approx(own["mpi"], rel=0.05)
    causes = gaps(traces, "--range", "iterate", "--by", "cause", "--ranks", slow_rank)
    largest, delay = causes[0], timers[slow_rank]["delay"]
    assert (largest["cause"], largest["range"]) == ("host", "checkpoint")
    # The delay goes by the clock, and so includes the writer's turns on the rank's core.
    stalled = sum(row["idle_ns"] for row in causes
                  if (row["cause"], row["range"]) == ("profiler", "checkpoint"))
    assert largest["idle_ns"] + stalled == pytest.approx(delay, rel=0.01)
    assert stalled < 0.05 * delay


def solved(size, sweeps):
    grid = numpy.zeros((size + 2, size + 2))
    source = numpy.arange(1, size + 1)[:, None] / (size + 1) ** 3
    for _ in range(sweeps):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
                            + source) / 4
    return grid[1:-1, 1:-1]


def check_snapshots(program):
    """The slabs do not begin at rows of the picture. The warm-up is a sweep too."""
    for writers in "one", "all":
        run(MPIRUN, "-n", 3, program, "--size", 100, "--steps", 9, "--save-every", 9,
            "--writers", writers)
    assert numpy.loadtxt("snapshot-9.txt") == pytest.approx(solved(100, 10)[::16, ::16], rel=1e-6)
    parts = [Path(f"snapshot-9.{rank}.txt").read_text() for rank in range(3)]
    assert all(parts) and "".join(parts) == Path("snapshot-9.txt").read_text()
