"""gtanalyze --hang on real jobs that hang, read while they run and after a SIGKILL."""
import contextlib
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import mpis
from recorded import Job, captures, until
from tools import SECOND, prose, table

OUTSIDE = (None, None, "outside_mpi")


def cycle(*calls):
    return [(call, (rank + 1) % 3, "deadlock") for rank, call in enumerate(calls)]


def without_rank_2(call):
    return [(call, 2, "absent")] * 2 + [OUTSIDE]


# For each case of mpi_hangs.c: each rank's call, waits_for and state, and what people are told.
CYCLE = "Deadlock: rank 0 waits for 1, 1 for 2, 2 for 0, in "
CASES = {
    "recv": (cycle(*["MPI_Recv"] * 3), CYCLE + "MPI_Recv"),
    "send": (cycle("MPI_Send", "MPI_Send", "MPI_Waitall"),
             "Deadlock: rank 0 waits for 1 in MPI_Send, 1 for 2 in MPI_Send, 2 for 0"),
    "wait": (cycle("MPI_Wait", "MPI_Waitall", "MPI_Waitall"),
             "Deadlock: rank 0 waits for 1 in MPI_Wait, 1 for 2 in MPI_Waitall"),
    "spin": (cycle("MPI_Test", "MPI_Iprobe", "MPI_Test"), "Deadlock: rank 0 waits for 1"),
    "work": ([("MPI_Iprobe", 1, "unposted"), ("MPI_Recv", 2, "unposted"),
              ("MPI_Recv", 0, "unposted")], "A circle of waits: rank 0 waits for 1"),
    "barrier": (without_rank_2("MPI_Barrier"), "Rank 2 {never} reached MPI_Barrier; it"),
    "ibarrier": (without_rank_2("MPI_Wait"), "Rank 2 {never} reached the collective of MPI_Wait"),
    "finalize": (without_rank_2("MPI_Finalize"), "Rank 2 {never} reached MPI_Finalize"),
    "fence": (without_rank_2("MPI_Win_fence"), "Rank 2 {never} reached MPI_Win_fence"),
    "pair": ([("MPI_Barrier", 2, "absent"), OUTSIDE, OUTSIDE],
             "Rank 2 {never} reached MPI_Barrier on pair"),
    "chain": ([("MPI_Recv", 1, "unposted"), ("MPI_Recv", 2, "unposted"), OUTSIDE],
              "Rank 2 {never} posted the other side of rank 1's MPI_Recv"),
    "mismatch": ([OUTSIDE] + [("MPI_Barrier", 0, "mismatch")] * 2,
                 "Mismatched collectives on MPI_COMM_WORLD: collective number 4 is MPI_Barrier on "
                 "ranks 1-2 but MPI_Bcast with root 0 on rank 0."),
}
JOBS = [("openmpi", case) for case in CASES] + [("mpich", "wait")]


def look(folder):
    return SimpleNamespace(rows=table("gtanalyze", "--hang", f"{folder}/run"),
                           text=prose("gtanalyze", "--hang", f"{folder}/run"))


def has_hung(folder, case):
    """A busy machine can hold a rank back, so that its call begins late or its polls stop."""
    seen = look(folder)
    expected = [call is not None for call, _, _ in CASES[case][0]]
    calls = [row for row in seen.rows if row["call"]]
    if [row["call"] is not None for row in seen.rows] != expected:
        return None
    overlap = (min(row["start_ns"] + row["duration_ns"] for row in calls)
               - max(row["start_ns"] for row in calls))
    return overlap >= SECOND and CASES[case][1].split()[0] in seen.text and seen


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """All jobs hang side by side, since each must for a second."""
    top, jobs, found = tmp_path_factory.mktemp("hangs"), {}, {}
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name, case in JOBS:
            with contextlib.suppress(pytest.skip.Exception):
                mpi, folder = mpis.find(name), top / f"{name}-{case}"
                program = mpi.build("mpi_hangs.c")
                (folder / "tmp").mkdir(parents=True)
                patch.chdir(folder)
                # Launchers that start at once race to make one folder for their sessions.
                env = dict(mpi.env, OMPI_MCA_mpi_yield_when_idle="1", TMPDIR=str(folder / "tmp"))
                jobs[name, case] = folder, stack.enter_context(
                    Job(mpi.mpirun, "-n", 3, "gtwrap", "-o", "run/%r", program, case, env=env))
        programs = []
        for folder, job in jobs.values():
            patch.chdir(folder)
            programs += [job.reached("ready", rank).program for rank in range(3)]
        Path(top / "go").touch()
        time.sleep(1.5)
        for key, (folder, _) in jobs.items():
            found[key] = {"running": until(lambda: has_hung(folder, key[1]), f"{key} to hang")}
        for pid in programs:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for key, (folder, _) in jobs.items():
            until(lambda: "running" not in [row["ended"] for row in captures(folder / "run")],
                  "the writers to end")
            found[key]["killed"] = look(folder)
    return found


@pytest.mark.parametrize("when", ["running", "killed"])
@pytest.mark.parametrize("name, case", JOBS)
def test_hang_is_explained(seen, name, case, when):
    mpis.find(name)
    (rows, finding), report = CASES[case], seen[name, case][when]
    # Which of its two polls rank 2 is seen in is a matter of chance.
    if case == "spin" and report.rows[2]["call"] == "MPI_Iprobe":
        report.rows[2]["call"] = "MPI_Test"
    assert [(row["call"], row["waits_for"], row["state"]) for row in report.rows] == rows
    assert any(report.text.startswith(finding.format(never=words))
               for words in ("never", "has not")), report.text
    if OUTSIDE in rows and case != "mismatch":
        assert {row["root_rank"] for row in report.rows if row["call"]} == {2}
    assert ("deadlock" in report.text.lower()) == (rows[0][2] == "deadlock")


def test_calls_keep_their_start(seen):
    for (_, case), reports in seen.items():
        for before, after in zip(reports["running"].rows, reports["killed"].rows):
            assert abs(before["start_ns"] - after["start_ns"]) < SECOND / 1000, case
