"""Waits and polls, against the program's own timers."""
import os
import re

import pytest

import mpis
from recorded import timeline
from tools import EXAMPLES, MS, gaps, prose, record, stats
from traces import FOLD, File


def play(scene, ranks=2, mpi="openmpi", **options):
    mpi = mpis.find(mpi)
    lines = mpi.record(ranks, mpi.build("mpi_waits.c"), scene, **options).stdout.splitlines()
    return {name: int(number) for name, number in map(str.split, lines)}


def total(column, rank=0, **wanted):
    return sum(row[column] for row in stats("run", "mpi_wait_sum")
               if row["rank"] == rank and all(row[key] in wanted[key] for key in wanted))


SCENES = [
    ("late_sender", 2, "MPI_Recv", "late_sender"),
    ("probe", 2, "MPI_Probe", "late_sender"),
    ("matched_probe", 2, "MPI_Mprobe", "late_sender"),
    ("last_of_two_senders", 3, "MPI_Waitall", "late_sender"),
    ("epoch", 2, "MPI_Win_wait", "late_sender"),
    ("late_receiver", 2, "MPI_Send", "late_receiver"),
    ("request_for_late_receiver", 2, "MPI_Wait", "late_receiver"),
    ("allreduce", 3, "MPI_Allreduce", "collective"),
    ("broadcast", 2, "MPI_Bcast", "collective"),
    ("scan", 3, "MPI_Scan", "collective"),
    ("late_posting", 3, "MPI_Wait", "collective"),
    ("neighbours", 3, "MPI_Neighbor_alltoall", "collective"),
    ("fence", 2, "MPI_Win_fence", "collective"),
    ("open_file", 2, "MPI_File_open", "collective"),
    ("halo", 2, "MPI_Waitall", "late_progress"),
    ("buffered", 2, "MPI_Recv", "late_progress"),
    ("stalled_broadcast", 2, "MPI_Waitall", "late_progress")]


@pytest.mark.parametrize("mpi, scene, ranks, call, pattern", [
    *(("openmpi", *row) for row in SCENES),
    *(("mpich", *row) for row in SCENES if row[0] in ("broadcast", "fence", "halo"))])
def test_pattern(mpi, scene, ranks, call, pattern):
    timers = play(scene, ranks, mpi)
    waited = timers["arrived"] - timers["entered"]
    assert waited > 250 * MS
    job = timeline()
    calls = job.rows("calls")
    longest = max(calls[:job.rows("ranks")[0].calls_count], key=lambda row: row.wait_ns)
    print(f"{mpi} {scene}: {longest.wait_ns} ns found, {waited} ns planted")
    assert (longest.name, longest.late_rank) == (call, ranks - 1)
    assert longest.wait_ns == pytest.approx(waited, rel=0.05)
    assert total("mpi_wait_ns", call=[call], pattern=[pattern]) >= longest.wait_ns
    assert total("mpi_wait_ns", ranks - 1, call=[call]) < waited / 5
    assert [row["mpi_unmatched_ns"] for row in gaps("run")] == [0] * ranks


@pytest.mark.parametrize("scene", ["spin", "mixed_polls"])
def test_millions_of_polls_stay_small(scene):
    # A poll that yields the core takes a whole time slice on a busy machine.
    timers = play(scene, env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert timers["polls"] >= 10**7 and os.path.getsize("run/0.h5") < 10**6
    trace = File("run/0.h5")
    polls = [call for call in trace.calls() if call.name in ("MPI_Test", "MPI_Iprobe")]
    folds = trace.rows("mpi_polls")
    assert sum(call.kind != FOLD for call in polls) == 1 and len(folds) < 10000
    assert sum(fold.count for fold in folds) + 1 == timers["polls"]

    # Time for which the scheduler took the core away between two polls reads as a pause.
    covered = sum(call.duration_ns for call in polls) - sum(fold.pause_ns for fold in folds)
    paused = timers["polling"] - covered
    assert 0 <= paused < 0.8 * timers["polling"]
    waited = timers["arrived"] - timers["entered"]
    found = total("mpi_wait_ns", pattern=["late_sender"])
    print(f"{os.path.getsize('run/0.h5')} bytes; {found} ns of {waited}, and {paused} in pauses")
    assert 0.95 * waited - paused <= found <= waited


@pytest.mark.parametrize("scene, call", [("tests_among_others", "MPI_Test"),
                                         ("probes_among_others", "MPI_Iprobe")])
def test_polls_wait_for_their_own_message(scene, call):
    play(scene)
    polling = total("mpi_ns", call=[call])
    assert total("mpi_wait_ns", call=[call], pattern=["late_sender"]) > 0.8 * polling > 20 * MS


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
    assert rows[0]["note"] in prose("gtgaps", "run")
