"""Whatever happens to the writer, the disk or the program, the job and its record survive."""
import os
import signal
import time
from collections import Counter
from pathlib import Path

import h5py
import pytest

from recorded import (Job, Stream, captures, children, files, matrix, nvtx_program, one_line,
                      process, unshare, until)
from tools import MPIRUN, PROGRAMS, gaps, record, run
from traces import FOLD, OPS, File

STREAM = (Stream.PROGRAM, "blocking", "finalize")
FIRST_STAGE = {(0, 1): (Stream.FEW, sum(Stream.FIRST_SIZES), 0)}
NO_GRACE = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}  # between mpirun's SIGTERM and SIGKILL


def first_stage_on_disk(job):
    ranks = [job.reached("stage1", rank) for rank in (0, 1)]
    until(lambda: files("run") == ["0.h5", "1.h5"] and matrix() == FIRST_STAGE, "a commit")
    return ranks


def without_grace(*program):
    return Job(MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", *program, env=NO_GRACE)


def reports():
    run("gtmerge", "run")
    return [run(command, "job.h5", "-f", "csv").stdout for command in ("gtgaps", "gtstats")]


def sizes(trace, op):
    ops = trace.tables["mpi_ops"]
    return ops["bytes"][ops["op"] == OPS.index(op)].tolist()


@pytest.fixture(scope="module", autouse=True)
def job_on_stalled_disk(tmp_path_factory):
    """gtwrap gives up after 10 s, which pass while the other tests run."""
    env = {"LD_PRELOAD": str(PROGRAMS / "libstall_disk.so"),
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    folder = tmp_path_factory.mktemp("stalled")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with Job("gtwrap", "-o", "run/t", PROGRAMS / "print_signals", env=env) as job:
            job.reached("ready")
            until(Path("run/t.h5").exists, "the trace")
            Path("stall").touch()
            os.kill(job.pid, signal.SIGRTMAX)
            patch.undo()
            yield job, folder
            (folder / "stall").unlink()


def test_running_job_can_be_read_but_not_sealed():
    with Job.of_ranks(2, *STREAM) as job:
        first_stage_on_disk(job)
        assert [row["ended"] for row in captures()] == ["running"] * 2
        assert "still being written" in run("gtmerge", "--seal", "run", status=1).stderr
        Stream.allow(1, 2, 3, 4)
        assert job.finish().stdout == Stream.OUTPUT
    assert [row["ended"] for row in captures()] == ["exit 0"] * 2


def test_writer_killed():
    with Job.of_ranks(2, *STREAM) as job:
        os.kill(first_stage_on_disk(job)[1].writer(), signal.SIGKILL)
        Stream.allow(1, 2, 3, 4)
        done = job.finish()
    assert done.stdout == Stream.OUTPUT
    one_line(done.stderr, "writer was killed")
    before = reports()
    assert [row["ended"] for row in captures("job.h5")] == ["exit 0", "cut short"]
    messages, _, unmatched = matrix("job.h5")[0, 1]
    assert (messages, unmatched) == (Stream.TOTAL, Stream.TOTAL - Stream.FEW)

    with h5py.File("run/1.h5", "r") as unfinished:
        assert {"unfinished", "journal_offset"} <= set(unfinished.attrs)
    run("gtmerge", "--seal", "run")
    assert (files("run"), reports()) == (["0.h5", "1.h5"], before)
    assert sizes(File("run/1.h5"), "recv") == Stream.FIRST_SIZES


def test_writer_killed_while_it_writes():
    with Job.of_ranks(2, *STREAM) as job:
        writer = first_stage_on_disk(job)[0].writer()
        size = os.path.getsize("run/0.h5")
        Stream.allow(1, 2, 3)
        until(lambda: os.path.getsize("run/0.h5") > size + 50000, "the flood")
        os.kill(writer, signal.SIGKILL)
        Stream.allow(4)
        assert job.finish().stdout == Stream.OUTPUT
    run("gtmerge", "--seal", "run")
    sent, received = sizes(File("run/0.h5"), "send"), sizes(File("run/1.h5"), "recv")
    assert len(sent) >= Stream.FEW and sent == received[:len(sent)]


def test_writer_stopped_to_the_end():
    with Job.of_ranks(2, *STREAM) as job:
        job.stop(first_stage_on_disk(job)[1].writer())
        Stream.allow(1, 2, 3, 4)
        done = job.finish()
    assert done.stdout == Stream.OUTPUT
    trace, row = File("run/1.h5"), captures()[1]
    one_line(done.stderr, "run/1.h5", f"lost records: {row['lost']})")
    # Besides the receives there are MPI_Init, four barriers and MPI_Finalize.
    assert len(trace.tables["mpi_calls"]["name"]) + row["lost"] == Stream.TOTAL + 6
    assert (row["ended"], sizes(trace, "recv")[:Stream.FEW]) == ("exit 0", Stream.FIRST_SIZES)


def test_program_that_kills_itself_loses_nothing():
    record(1, nvtx_program(), "killed", status=128 + signal.SIGKILL, env=NO_GRACE)
    run("gtmerge", "--seal", "run")
    trace = File("run/0.h5")
    assert Counter(call.name for call in trace.calls()) == {"MPI_Init": 1, "MPI_Barrier": 1000}
    assert [event.name for event in trace.rows("nvtx")] == ["step", ""] * 1000 + ["last words"]
    assert [(r["ended"], r["lost"], r["open_call"]) for r in captures()] == [("signal 9", 0, None)]


@pytest.mark.parametrize("victim", ["program", "mpirun", "everything"])
def test_hung_job_shows_where_it_was(victim):
    def open_calls():
        return [row["open_call"] for row in captures()]
    program = (Stream.PROGRAM, "blocking", "hang")
    with Job.of_ranks(2, *program) if victim == "mpirun" else without_grace(*program) as job:
        ranks = first_stage_on_disk(job)
        writers = [rank.writer() for rank in ranks]
        Stream.allow(1)
        until(lambda: open_calls() == ["MPI_Ssend", "MPI_Iprobe"], "the hang to show")
        if victim == "program":
            os.kill(ranks[0].program, signal.SIGKILL)
        elif victim == "mpirun":
            os.kill(job.pid, signal.SIGTERM)
        else:
            for pid in writers + [rank.gtwrap for rank in ranks]:
                os.kill(pid, signal.SIGKILL)
        assert job.finish(None).returncode != 0
        until(lambda: not any(map(process, writers)), "the writers to end")
    assert (open_calls(), matrix()) == (["MPI_Ssend", "MPI_Iprobe"], FIRST_STAGE)
    if victim == "program":
        assert captures()[0]["ended"] == "signal 9"


def test_killed_poller_keeps_its_open_fold():
    with without_grace(Stream.PROGRAM, "blocking", "hang") as job:
        poller = first_stage_on_disk(job)[1]
        Stream.allow(1)
        until(lambda: captures()[1]["open_call"], "the polling")
        # Like a large process, it stops polling well before its end becomes known.
        job.stop(poller.program)
        time.sleep(0.3)
        os.kill(poller.program, signal.SIGKILL)
        job.finish(128 + signal.SIGKILL)
    last = File("run/1.h5").calls()[-1]
    assert (last.name, last.kind) == ("MPI_Iprobe", FOLD)
    assert captures()[1]["open_call"] == "MPI_Iprobe"


def test_abort_is_the_open_call():
    with Job.of_ranks(2, Stream.PROGRAM, "blocking", "abort") as job:
        first_stage_on_disk(job)
        Stream.allow(1)
        job.finish(7)
    assert (captures()[0]["open_call"], matrix()) == ("MPI_Abort", FIRST_STAGE)


def test_limit_on_file_size_does_not_kill_the_program():
    done = run("sh", "-c", 'ulimit -f 200; exec "$@"', "sh", "gtwrap", nvtx_program(), "names")
    one_line(done.stderr, "runs unrecorded", "ulimit -f")


def small_disk(size, script):
    """The words that run a script with a tmpfs on ./disk, and copy what is left there to ./run."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} tmpfs disk"
    private = unshare("--mount", trying=mount.split())
    return [*private, "sh", "-ec", f"{mount}; {script}; cp -r disk run"]


def on_small_disk(size, script):
    return run(*small_disk(size, script))


def test_disk_fills_up():
    stream = f"'{Stream.PROGRAM}' blocking finalize"
    script = f"'{MPIRUN}' -n 1 gtwrap -o disk/%r {stream} : -n 1 {stream}"
    with Job(*small_disk("128k", script)) as job:
        disk = f"/proc/{job.reached('stage1').program}/cwd/disk"
        until(lambda: os.path.exists(f"{disk}/0.h5") and
              matrix(disk).get((0, 1), [0])[0] == Stream.FEW, "a commit")
        Stream.allow(1, 2, 3, 4)
        done = job.finish()
    assert done.stdout == Stream.OUTPUT
    one_line(done.stderr, "disk/0.h5", "No space left")
    assert (files("run"), [row["ended"] for row in captures()]) == (["0.h5"], ["cut short"])
    run("gtmerge", "--seal", "run")
    sent = sizes(File("run/0.h5"), "send")
    assert sent == Stream.FIRST_SIZES + [number % 97 for number in range(Stream.FEW, len(sent))]


def test_disk_full_from_the_start():
    done = on_small_disk("16k", "head -c 16384 /dev/zero >disk/filler; gtwrap -o disk/t echo ran")
    assert (done.stdout, files("run")) == ("ran\n", ["filler"])
    one_line(done.stderr, "disk/t.h5", "No space left")


def test_disk_too_full_to_seal():
    done = on_small_disk("16k", f"gtwrap -o disk/t '{nvtx_program()}' domains")
    one_line(done.stderr, "cannot seal disk/t.h5", "No space left")
    assert (files("run"), [row["ended"] for row in captures()]) == (["t.h5"], ["exit 0"])


@pytest.mark.parametrize("other", ["unwrapped", "unwritable"])
def test_only_rank_0_is_recorded(other):
    Path("plain").touch()
    program = PROGRAMS / "mpi_errors"
    second = (program,) if other == "unwrapped" else ("gtwrap", "-o", "plain/%r", program)
    done = run(MPIRUN, "-n", 1, "gtwrap", "-o", "run/%r", program, ":", "-n", 1, *second)
    if other == "unwrapped":
        assert done.stderr == ""
    else:
        one_line(done.stderr, "plain/1.h5", "rank 1 runs unrecorded")
    assert [(row["rank"], row["ended"]) for row in captures()] == [(0, "exit 0")]
    assert matrix()[0, 1] == (8, 256, 8)
    [row] = gaps("run")
    assert row["mpi_wait_ns"] is None and row["mpi_unmatched_ns"] > 0


def test_nothing_is_left_running():
    with Job("gtwrap", "-o", "t", PROGRAMS / "print_signals") as job:
        rank = job.reached("ready")
        job.stop(rank.writer())
        until(lambda: len(children(job.pid)) == 3, "the writer's stand-in")
        pids = children(job.pid).values()
        os.kill(rank.program, signal.SIGRTMAX)
        job.finish()
        assert not any(map(process, pids))


@pytest.mark.parametrize("scene", ["thread_per_task", "main_thread_last"])
def test_threads_do_not_each_wait_for_a_stopped_writer(scene):
    with Job("gtwrap", "-o", "run/t", nvtx_program(), scene) as job:
        writer = job.reached("ready").writer()
        job.stop(writer)
        Path("go").touch()
        job.finish()  # a second for each thread without a ring would be half an hour
    [row] = captures()
    if scene == "thread_per_task":
        assert row["lost"] >= 2 * (3000 - 1023)
    else:
        assert (row["events"], row["lost"]) == (50 + 50000, 0)


def test_disk_stalls(job_on_stalled_disk, monkeypatch):
    job, folder = job_on_stalled_disk
    monkeypatch.chdir(folder)
    one_line(job.finish().stderr, "stuck")
    until(lambda: captures()[0]["ended"] == "cut short", "the writer to be gone")
