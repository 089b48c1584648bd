"""A program that scribbles on its rings loses its recording, and nothing else. See scribbler.c."""
import os
import time
from pathlib import Path

import pytest

from recorded import Job, captures, files, matrix, nvtx_program, one_line, timeline, until
from tools import MPIRUN, gaps, run, seed_count

OUTPUT = f"sum {sum(range(200))}\n"
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1"}  # it then starts no daemon


def play(*scene, launcher=(), awaits_line=True):
    program = nvtx_program().with_name("scribbler")
    with Job(*launcher, "gtwrap", "-o", "run/%r", program, *scene, env=ALONE) as job:
        writer = job.reached("drained").writer()
        job.stop(writer)
        Path("play").touch()
        job.reached("harmed")
        job.resume(writer)
        if awaits_line:
            until(Path("stderr").read_text, "the line")
        else:
            time.sleep(0.05)
        Path("go_on").touch()
        return job.finish()


def unknown_ns(job, rank):
    """Of that rank's time, and all its time."""
    row = job.rows("ranks")[rank]
    spans = job.rows("unknown")[row.unknown_first:row.unknown_first + row.unknown_count]
    covered, reached = 0, row.start_ns
    for span in spans:
        end = min(span.start_ns + span.duration_ns, row.end_ns)
        covered += max(end - max(span.start_ns, reached), 0)
        reached = max(reached, end)
    return covered, row.end_ns - row.start_ns


def run_reports():
    for command in (["gtgaps"], ["gtstats"], ["gtanalyze"], ["gtview", "-o", "page.html"]):
        assert "damaged" not in run(*command, "job.h5").stderr


@pytest.mark.parametrize("scene, what", [
    ("everything", "the header"), ("zeros", "the header"), ("capture", "the header"),
    ("loss", "the header"), ("tail", "the state of a ring"), ("time", "a record"),
    ("size", "a record"), ("ranks", "a record"), ("copy", "is not gtwrap's buffers")])
def test_damage_is_told_counted_and_unknown(scene, what):
    done = play(scene)
    assert done.stdout == OUTPUT
    one_line(done.stderr, what, "unrecorded", "run/0.h5", "unknown")
    assert files("run") == ["0.h5"]
    unknown, whole = unknown_ns(timeline(), 0)
    assert unknown == whole > 0
    assert [(row["ended"], row["lost"]) for row in captures("job.h5")] == [("exit 0", 1)]


def test_other_ranks_keep_their_records_and_no_message_is_mispaired():
    done = play("comm", launcher=(MPIRUN, "-n", 2))
    assert done.stdout == OUTPUT
    one_line(done.stderr, "a record", "run/0.h5")
    assert unknown_ns(timeline(), 1)[0] == 0
    # 200 rounds of a range and two calls, with MPI_Init and MPI_Finalize.
    assert [(row["events"], row["lost"]) for row in captures("job.h5")][1] == (602, 0)
    assert matrix("job.h5")[1, 0] == (200, 800, 200)
    assert not gaps("job.h5")[1]["mpi_wait_ns"]
    run_reports()


def test_memory_cannot_be_shrunk():
    done = play("shrink", awaits_line=False)
    if done.stdout.startswith("no file"):
        pytest.skip("only a privileged process can open its mapping's file")
    assert (done.stdout, done.stderr) == ("refused\n" + OUTPUT, "")
    assert [(row["events"], row["lost"]) for row in captures()] == [(602, 0)]


@pytest.mark.parametrize("seed", range(seed_count(2)))
def test_noise_while_the_writer_reads(seed):
    done = play("noise", seed)
    assert done.stdout == OUTPUT
    one_line(done.stderr, "has overwritten")
    assert all(os.path.getsize(f"run/{name}") < 1 << 20 for name in files("run"))
    unknown, whole = unknown_ns(timeline(), 0)
    assert unknown == whole
    run_reports()
