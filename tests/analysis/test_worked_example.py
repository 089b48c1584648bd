"""Two ranks, of which one checkpoints and then solves again while the other waits."""
import pytest

from planted import Cuda, job, write
from tools import MS, gaps, stats


def solve(rank, start, end, name="solve"):
    rank.kernel(start * MS, end * MS, launch=rank.cuda(start * MS, start * MS, Cuda.LAUNCH,
                                                       submits=True))
    if name:
        rank.range(start * MS, end * MS, name)


@pytest.fixture
def example():
    early, late = ranks = job(2, 61 * MS)
    for rank in ranks:
        solve(rank, 0, 20)
        solve(rank, 51, 61, name=None)
    early.collective(20 * MS, 51 * MS, 0)
    late.range(20 * MS, 30 * MS, "checkpoint")
    solve(late, 30, 50)
    late.collective(50 * MS, 51 * MS, 0)
    return write(ranks)


def in_ms(rows, columns):
    return [tuple(row[name] / MS if name.endswith("_ns") else row[name] for name in columns.split())
            for row in rows]


def test_by_rank(example):
    columns = ("rank window_ns gpu_busy_ns gpu_idle_ns gpu_unknown_ns mpi_ns mpi_wait_ns "
               "idle_in_mpi_wait_ns wait_error_ns note")
    assert in_ms(gaps(example), columns) == [
        (0, 61, 30, 31, 0, 31, 30, 30, 0, None), (1, 61, 50, 11, 0, 1, 0, 0, 0, None)]


def test_by_cause(example):
    assert in_ms(gaps(example, "--by", "cause"), "rank cause range idle_ns gaps") == [
        (0, "mpi_wait", None, 30, 1), (0, "mpi_transfer", None, 1, 1),
        (1, "host", "checkpoint", 10, 1), (1, "mpi_transfer", None, 1, 1)]


@pytest.mark.parametrize("flags, count", [([], 3), (["--min", "10ms"], 2), (["--top", 1], 1)])
def test_by_gap(example, flags, count):
    rows = gaps(example, "--by", "gap", *flags)
    assert in_ms(rows, "rank start_ns idle_ns cause range late_rank") == [
        (0, 20, 31, "mpi_wait", None, 1), (1, 20, 10, "host", "checkpoint", None),
        (1, 50, 1, "mpi_transfer", None, None)][:count]


def test_wait_sum(example):
    assert in_ms(stats(example, "mpi_wait_sum"), "rank call pattern calls mpi_ns mpi_wait_ns") == [
        (0, "MPI_Allreduce", "collective", 1, 31, 30), (1, "MPI_Allreduce", None, 1, 1, 0)]


BLAME = "rank late_rank root_rank range state mpi_wait_ns gpu_idle_ns"


def test_by_blame(example):
    assert in_ms(gaps(example, "--by", "blame"), BLAME) == [
        (0, 1, 1, "solve", "host", 20, 20), (0, 1, 1, "checkpoint", "host", 10, 10)]


def test_blame_is_not_for_what_the_late_rank_did_during_the_wait():
    early, late = ranks = job(2, 41 * MS)
    solve(early, 0, 20)
    early.collective(20 * MS, 31 * MS, 0)
    late.range(0, 10 * MS, "checkpoint")
    solve(late, 10, 30)
    late.collective(30 * MS, 31 * MS, 0)
    for rank in ranks:
        solve(rank, 31, 41, name=None)
    assert in_ms(gaps(write(ranks), "--by", "blame"), BLAME) == [
        (0, 1, 1, "checkpoint", "host", 10, 10)]
