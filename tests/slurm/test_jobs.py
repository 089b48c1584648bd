"""The shipped templates, and gtwrap under srun, on a real SLURM of two nodes."""
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import cluster
import mpis
from batch_job import check_report, check_wait, have_hung, open_calls, planted_wait, program
from recorded import captures, children, files, process, until
from tools import BUILD, PROGRAMS, SECOND, gaps, run, stats
from traces import File

ALL_RANKS, RANK0 = (BUILD / "share/gtwrap" / f"{name}.sbatch" for name in ("all-ranks", "rank0"))
TWO_NODES = ("--nodes=2", "--ntasks=2", "--time=10")
PMIX = {"SLURM_MPI_TYPE": "pmix"}


@pytest.fixture(scope="module")
def slurm():
    with cluster.running() as running:
        if "pmix" not in running.run("sh", "-c", "srun --mpi=list 2>&1").stdout:
            pytest.skip("this SLURM has no PMIx plug-in")
        yield running


def submit_hanging(slurm, how="hang", *flags):
    job = slurm.submit(*TWO_NODES, ALL_RANKS, *flags, program(), how, env=PMIX)
    job.until(lambda: have_hung(2), "the ranks to hang")
    return job


def hung(ended):
    return [(0, "node1", ended, "MPI_Recv"), (1, "node2", ended, "MPI_Barrier")]


def edited(template, old, new):
    text = template.read_text()
    assert text.count(old) == 1
    Path("mine.sbatch").write_text(text.replace(old, new))
    return "mine.sbatch"


@pytest.fixture(scope="module", autouse=True)
def overdue(slurm, tmp_path_factory):
    """SLURM looks at time limits every 30 s, so this job runs beside all the tests but its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("overdue"))
        job = submit_hanging(slurm)
    # SLURM refuses a time that has passed while the request was on its way.
    slurm.run("scontrol", "update", f"job={job.id}", "EndTime=now+10")
    return job


def logging_srun():
    """An environment in which each srun leaves its words and exit status in sruns."""
    Path("spy").mkdir()
    Path("spy/srun").write_text(f'#!/bin/sh\n{shutil.which("srun", path=cluster.PATH)} "$@"\n'
                                'status=$?; echo "$* => $status" >>sruns; exit $status\n')
    Path("spy/srun").chmod(0o755)
    return {"PATH": f"{Path('spy').resolve()}{os.pathsep}{cluster.PATH}"}


def test_all_ranks(slurm):
    words = ["two words", "", "$(touch x) `id` $HOME", "*", "it's \"q\"", "%r", "--help"]
    job = slurm.submit("--nodes=2", "--ntasks-per-node=2", ALL_RANKS, program(), 0, *words,
                       env={**PMIX, **logging_srun()})
    output = job.finish()
    assert re.findall(r"(?m)^argument <(.*)>$", output) == words
    assert files(job.traces) == ["0.h5", "1.h5", "2.h5", "3.h5", "job.h5"]
    check_report(output, job.traces, 4)
    assert re.search(r"--nodes=2 -n 4 \S*gtmerge-mpi .* => 0", Path("sruns").read_text())
    assert "of the waiting goes back to rank 3" in " ".join(output.split())
    assert not re.search(r"(?m)^(gt\w+|srun|slurmstepd\S*): ", output)
    # daemons.sh sets the second node's clock 1,000 s ahead of the first's.
    clocks = stats(job.traces, "clock_sync")
    assert [row["host"] for row in clocks] == ["node1", "node1", "node2", "node2"]
    assert abs(clocks[3]["offset_ns"] - 1000 * SECOND) <= clocks[3]["error_ns"]


def test_merge_falls_back_where_mpi_cannot_start(slurm):
    script = edited(ALL_RANKS, " srun gtwrap", " env SLURM_MPI_TYPE=pmix srun gtwrap")
    job = slurm.submit(*TWO_NODES, script, program(), 0, env={"SLURM_MPI_TYPE": "absent"})
    output = job.finish()
    check_report(output, job.traces, 2)
    assert re.findall(r"(?m)^(?:gt\w+|srun): .*", output) == [
        "gtbatch: srun could not run gtmerge-mpi, so this node merged alone"]


def test_mpich_and_the_exit_status(slurm):
    job = slurm.submit(*TWO_NODES, ALL_RANKS, program("mpich"), 7, env={"SLURM_MPI_TYPE": "pmi2"})
    check_report(job.finish("FAILED", 7), job.traces, 2)


def test_rank_0(slurm):
    job = slurm.submit(*TWO_NODES, RANK0, program(), 0, env=PMIX)
    output = job.finish()
    assert files(job.traces) == ["0.h5", "job.h5"]
    assert run("gtgaps", job.traces).stdout in output and "no trace for rank 1" in output
    [row] = gaps(job.traces)
    assert row["mpi_ns"] > 0.95 * planted_wait(2, Path()) and row["mpi_wait_ns"] is None


def test_kill_of_rank_0_ends_the_ranks_on_other_nodes(slurm):
    job = slurm.submit(*TWO_NODES, RANK0, "-d", 1, "--kill", "sigterm", program(), "hang", env=PMIX)
    assert [row[:3] for row in open_calls(job.finish("FAILED", None))] == [
        (0, "node1", "signal 15")]


@pytest.mark.parametrize("flags, state", [([], "CANCELLED"), (["--signal=TERM"], "FAILED")])
def test_scancel(slurm, flags, state):
    job = submit_hanging(slurm)
    slurm.run("scancel", *flags, job.id)
    output = job.finish(state, 128 + signal.SIGTERM)
    assert open_calls(output) == hung("signal 15")
    check_report(output, job.traces, 2)


def cancel_stubborn(slurm, job):
    """Checks the report so far before the SIGKILL is due. SLURM kills one process after another, so
    there may then be time for any part of a second report."""
    slurm.run("scancel", job.id)
    job.until(lambda: "For more: " in job.output(), "the report so far")
    assert open_calls(job.output()) == hung("running")
    check_report(job.output(), job.traces, 2)
    job.finish("CANCELLED", None)


def test_scancel_of_a_program_that_ignores_it(slurm):
    job = submit_hanging(slurm, "stubborn")
    cancel_stubborn(slurm, job)
    # A program may be saving its state, so it keeps all the time that SLURM gives it.
    assert gaps(job.traces)[0]["window_ns"] > (cluster.KILL_WAIT - 2) * SECOND


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpirun_in_a_batch_job(slurm, mpi):
    launcher = shlex.quote(str(mpis.find(mpi).mpirun))
    job = slurm.submit(*TWO_NODES, edited(ALL_RANKS, " srun gtwrap", f" {launcher} gtwrap"),
                       program(mpi), 0)
    check_report(job.finish(), job.traces, 2)
    assert files(job.traces) == ["0.h5", "1.h5", "job.h5"]
    assert [row["host"] for row in captures(job.traces)] == ["node1", "node2"]


def test_two_steps_in_one_folder(slurm):
    """The first step is MPMD, with a program of its own for each rank."""
    os.symlink(program(), "first")
    os.symlink(program(), "second")
    Path("both.conf").write_text("0 gtwrap -o 'run/%j-%r' ./first 0\n"
                                 "1 gtwrap -o 'run/%j-%r' ./second 0\n")
    Path("steps").write_text("#!/bin/sh -e\n"
                             "srun --multi-prog both.conf\n"
                             "mkdir later && cd later\n"
                             "srun gtwrap -o ../run/later-%r ../first 0\n")
    job = slurm.submit(*TWO_NODES, "steps", env=PMIX)
    assert job.finish() == ""
    assert files("run") == [f"{job.id}-0.h5", f"{job.id}-1.h5", "later-0.h5", "later-1.h5"]
    commands = [File(f"run/{job.id}-{rank}.h5").attrs["command"] for rank in (0, 1)]
    assert commands == ["./first 0", "./second 0"]
    refusal = run("gtgaps", "run", status=1).stderr
    assert all(word in refusal for word in (f"{job.id}.0", f"{job.id}.1", "--job")), refusal
    check_wait("run", 2, "--job", f"{job.id}.0")
    check_wait("run", 2, "--job", f"{job.id}.1", folder=Path("later"))


def test_signals_arrive_once(slurm):
    # Real-time signals queue, so a duplicate cannot hide by merging with the first.
    sent = [signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN + 1, signal.SIGRTMIN + 1]
    job = slurm.submit("--ntasks=1", ALL_RANKS, PROGRAMS / "print_signals")

    def arrivals():
        return [int(number) for number in re.findall(r"(?m)^(\d+) 0$", job.output())]

    job.until(lambda: Path("ready.0").exists() and (job.traces / "0.h5").exists(), "the program")
    for count, number in enumerate(sent, 1):
        slurm.run("scancel", f"--signal={int(number)}", f"{job.id}.0")
        job.until(lambda: len(arrivals()) >= count, "the signal")
    slurm.run("scancel", f"--signal={int(signal.SIGRTMAX)}", f"{job.id}.0")
    job.finish()
    assert arrivals() == sent


def left_on_disk(slurm, job):
    return [node for node in cluster.NODES if any(slurm.disk(node).glob(f"gtwrap-{job.id}-*"))]


def submit_to_local_disks(slurm, how):
    job = submit_hanging(slurm, how, "--tmpdir", slurm.local)
    assert left_on_disk(slurm, job) == ["node1", "node2"]
    for node in cluster.NODES:
        [path] = slurm.disk(node).glob(f"gtwrap-{job.id}-*")
        job.until(lambda: captures(path)[0]["open_call"] in ("MPI_Recv", "MPI_Barrier")
                  and captures(path)[0]["events"] == 8, "the writer")
    return job


def kill_writers(job):
    writers = [children(task)["gtwriter"] for task in job.tasks()]
    assert len(writers) == len(cluster.NODES)
    for writer in writers:
        os.kill(writer, signal.SIGKILL)
    until(lambda: not any(map(process, writers)), "the writers to be gone")


@pytest.mark.parametrize("ended", ["signal 15", "cut short"])
def test_tmpdir(slurm, ended):
    """SIGKILL to the step, as after MPI_Abort, takes the writers too. Left to SLURM, one may
    outlive its program for long enough to finish and move the trace, so here they go first."""
    job = submit_to_local_disks(slurm, "hang")
    if ended == "cut short":
        kill_writers(job)
        assert left_on_disk(slurm, job) == ["node1", "node2"]
        slurm.run("scancel", "--signal=KILL", f"{job.id}.0")
        output = job.finish("FAILED", 128 + signal.SIGKILL)
    else:
        slurm.run("scancel", job.id)
        output = job.finish("CANCELLED", 128 + signal.SIGTERM)
    assert open_calls(output) == hung(ended)
    check_report(output, job.traces, 2)
    assert left_on_disk(slurm, job) == []


def test_tmpdir_of_a_job_that_is_killed_whole(slurm):
    job = submit_to_local_disks(slurm, "stubborn")
    cancel_stubborn(slurm, job)
    assert left_on_disk(slurm, job) == []
    # Each writer may or may not have lived to see its program die.
    first, second = open_calls(run("gtstats", "-r", "capture_sum", job.traces).stdout)
    either = hung("cut short") + hung("signal 9")
    assert first in either[0::2] and second in either[1::2]
    check_wait(job.traces, 2)


def test_time_limit(overdue):
    output = overdue.finish("TIMEOUT", 128 + signal.SIGTERM)
    assert "DUE TO TIME LIMIT" in output and open_calls(output) == hung("signal 15")
    check_report(output, overdue.traces, 2)
