"""Waits and polls, against the program's own timers."""
import os
import re

import pytest

from recorded import timeline
from tools import EXAMPLES, MS, PROGRAMS, gaps, record, run, stats
from traces import FOLD, File


def play(scene, ranks=2, **options):
    lines = record(ranks, PROGRAMS / "mpi_waits", scene, **options).stdout.splitlines()
    return {name: int(number) for name, number in map(str.split, lines)}


def total(column, rank=0, **wanted):
    return sum(row[column] for row in stats("run", "mpi_wait_sum")
               if row["rank"] == rank and all(row[key] in wanted[key] for key in wanted))


@pytest.mark.parametrize("pattern, call, ranks", [
    ("late_sender", "MPI_Recv", 2), ("late_receiver", "MPI_Send", 2),
    ("collective", "MPI_Allreduce", 3), ("late_progress", "MPI_Wait", 2)])
def test_pattern(pattern, call, ranks):
    timers = play(pattern, ranks)
    waited = timers["arrived"] - timers["entered"]
    assert waited > 400 * MS
    found = total("mpi_wait_ns", call=[call], pattern=[pattern])
    assert found == pytest.approx(waited, rel=0.05)
    rows = gaps("run")
    first, last = (rows[rank]["mpi_wait_ns"] - total("mpi_wait_ns", rank, call=["MPI_Finalize"])
                   for rank in (0, ranks - 1))
    assert first == found and last < waited / 10
    assert max(timeline().rows("calls"), key=lambda row: row.wait_ns).late_rank == ranks - 1


@pytest.mark.parametrize("scene", ["spin", "mixed_polls"])
def test_millions_of_polls_stay_small(scene):
    # A poll that yields the core takes a whole time slice on a busy machine.
    timers = play(scene, env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert timers["polls"] >= 3 * 10**6 and os.path.getsize("run/0.h5") < 200 * 1024
    trace = File("run/0.h5")
    polls = [call for call in trace.calls() if call.name in ("MPI_Test", "MPI_Iprobe")]
    folds = trace.rows("mpi_polls")
    assert sum(call.kind != FOLD for call in polls) == 1 and len(folds) < 3000
    assert sum(fold.count for fold in folds) + 1 == timers["polls"]

    # Time for which the scheduler took the core away between two polls reads as a pause.
    covered = sum(call.duration_ns for call in polls) - sum(fold.pause_ns for fold in folds)
    paused = timers["polling"] - covered
    assert 0 <= paused < 0.8 * timers["polling"]
    waited = timers["arrived"] - timers["entered"]
    found = total("mpi_wait_ns", pattern=["late_sender"])
    assert 0.95 * waited - paused <= found <= waited


def test_work_between_polls_is_not_mpi_time():
    timers = play("work_between_polls", env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert timers["worked"] >= 500 * MS
    # With a little slack for the rate at which cycles become nanoseconds.
    assert 0 < total("mpi_ns", call=["MPI_Test"]) <= timers["polling"] - timers["worked"] + MS
    assert gaps("run")[0]["mpi_ns"] < timers["polling"] - 0.9 * timers["worked"]
    assert len(File("run/0.h5").rows("mpi_calls")) < timers["polls"] / 10


def test_jacobi_without_a_gpu():
    done = record(2, EXAMPLES / "jacobi-host", "--size", 64, "--steps", 10, "--slow-rank", 1,
                  "--delay-ms", 100)
    in_mpi = [int(ns) for ns in re.findall(r"mpi_ns=(\d+)", done.stdout)]
    rows = gaps("run")
    # On a busy machine a rank is also kept from running after its partner has arrived.
    assert 900 * MS < rows[0]["mpi_wait_ns"] <= rows[0]["mpi_ns"]
    assert total("mpi_ns", call=["MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"]
                 ) == pytest.approx(in_mpi[0], rel=0.05)
    assert total("mpi_wait_ns", 1, call=["MPI_Waitall", "MPI_Allreduce"]) <= in_mpi[1]
    for row in rows:
        assert {row[name] for name in row if name.startswith(("gpu", "idle"))} == {None}
        assert "CUDA" in row["note"]
    assert rows[0]["note"] in " ".join(run("gtgaps", "run").stdout.split())
