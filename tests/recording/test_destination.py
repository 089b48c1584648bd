"""Where a trace goes and how large it gets: --tmpdir, --max-size, --stats and --export."""
import fcntl
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from recorded import Job, captures, children, files, labels, one_line, steps, unshare, until
from tools import ENVIRONMENT, MPIRUN, run
from traces import File


@pytest.mark.parametrize("size, limit", [("100kB", 100000), ("0.5M", 2**19), ("2MiB", 2**21)])
def test_max_size(size, limit):
    done = run("gtwrap", "-o", "run/t", "--max-size", size, steps(), "mark=0", "sleep=700",
               "flood=400000", "now=end")
    assert done.stdout.startswith("end")
    one_line(done.stderr, "run/t.h5", "--max-size", "runs on")
    assert Path("run/t.h5").stat().st_size <= limit
    numbers = [int(row.name.split()[0]) for row in File("run/t.h5").rows("nvtx")]
    assert numbers == [0, *range(len(numbers) - 1)]
    assert captures()[0]["ended"] == "cut short"
    if limit > 2**20:
        assert Path("run/t.h5").stat().st_size > limit / 4


def test_trace_grows_in_tmpdir_and_is_moved_after_a_crash():
    with Job("gtwrap", "-o", "run/t", "--tmpdir", "local/disk", steps(), "mark=a", "reach=up",
             "sleep=60000", env={"SLURM_JOB_ID": "7"}) as job:
        program = job.reached("up").program
        local, = until(lambda: list(Path().glob("local/disk/gtwrap-7-*/t.h5")), "the trace")
        assert files("run") == [] and local.parent.stat().st_mode & 0o077 == 0
        Path("run/t.h5").write_text("results")
        os.kill(program, signal.SIGKILL)
        one_line(job.finish(-signal.SIGKILL).stderr, "run/t.1.h5")
    assert os.listdir("local/disk") == [] and Path("run/t.h5").read_text() == "results"
    assert labels("run/t.1.h5") == ["a"] and File("run/t.1.h5").attrs["ended"] == "signal 9"


@pytest.mark.parametrize("env", [{}, {"PMI_PORT": "localhost:1"}], ids=["plain", "hydra"])
def test_trace_leaves_tmpdir_at_a_sigterm_that_the_program_outlives(env):
    Path("local").mkdir()
    mount = "mount -t tmpfs none local"
    with Job(*unshare("--mount", trying=mount.split()), "sh", "-c",
             f'{mount} && trap "" TERM && exec "$@"', "sh", "gtwrap", "-o", "run/t", "--tmpdir",
             "local", steps(), "mark=a", "reach=up", "await=go", "mark=b", env=env) as job:
        os.kill(job.reached("up").gtwrap, signal.SIGTERM)
        until(lambda: files("run") == ["t.h5"] and captures()[0]["ended"] == "running", "the move")
        Path("go").touch()
        assert job.finish().stderr == ""
    assert labels() == ["a", "b"]


def test_tmpdir_on_another_file_system():
    Path("local").mkdir()
    mount = "mount -t tmpfs none local"
    run(*unshare("--mount", trying=mount.split()), "sh", "-c",
        f'{mount} && "$@" && test -z "$(ls -A local)"', "sh", MPIRUN, "-n", 2, "gtwrap", "-o",
        "run/%r", "--tmpdir", "local", steps(), "init", "flood=100000", "finalize")
    assert files("run") == ["0.h5", "1.h5"]
    assert [len(File(f"run/{rank}.h5").tables["nvtx"]["name"]) for rank in (0, 1)] == [100000] * 2


def test_unusable_tmpdir_is_done_without():
    Path("file").touch()
    done = run("gtwrap", "-o", "run/t", "--tmpdir", "file/disk", steps(), "mark=a")
    one_line(done.stderr, "--tmpdir file/disk", "run/t.h5")
    assert labels() == ["a"]


def test_trace_that_cannot_be_moved_stays():
    with Job("gtwrap", "-o", "run/t", "--tmpdir", "local", steps(), "mark=a", "reach=up",
             "await=go") as job:
        job.reached("up")
        shutil.rmtree("run")
        Path("run").touch()
        Path("go").touch()
        done = job.finish()
    left, = files("local")
    one_line(done.stderr, "cannot write run/t.h5", f"local/{left}")
    assert labels("local") == ["a"]


def test_trace_that_fills_at_once_says_what_it_is_of():
    run("gtwrap", "-o", "run/t", "--max-size", "100kB", steps(), "init", "sleep=100", "flood=40000",
        "finalize")
    assert "mpi" in captures()[0]["collectors"] and captures()[0]["events"] >= 1


def test_stats_that_nobody_reads_end_at_a_sigterm():
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen(["gtwrap", "-o", "t", "--stats", "--", "true"], stdout=writing,
                          env=ENVIRONMENT) as gtwrap:
        try:
            until(lambda: "gtstats" in children(children(gtwrap.pid).get("gtwriter")), "gtstats")
            gtwrap.terminate()
            assert gtwrap.wait(8) == 0
        finally:
            os.close(reading)
            os.close(writing)


def test_stats():
    done = run("gtwrap", "-o-t", "--stats=true", steps(), "init", "barrier", "finalize", "now=end")
    own, report = done.stdout.split("\n", 1)
    assert own.startswith("end") and "MPI_Barrier" in report and not done.stderr
    assert report == run("gtstats", "./-t.h5").stdout


def test_export():
    done = run(MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", "--export=json,none", "--export", "text",
               steps(), "init", "barrier", "finalize")
    assert (done.stdout, done.stderr) == ("", "")
    assert sorted(os.listdir("run")) == "0.h5 0.json 0.txt 1.h5 1.json 1.txt".split()
    events = json.loads(Path("run/1.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "mpi"][-2:] == [
        "MPI_Barrier", "MPI_Finalize"]


def test_export_replaces_a_file_only_with_force():
    Path("t.json").write_text("settings")
    done = run("gtwrap", "-o", "t", "--export=json,text", "sh", "-c", "exit 3", status=3)
    one_line(done.stderr, "--export failed", "gtexport -t json", "t.h5")
    assert Path("t.json").read_text() == "settings" and Path("t.txt").exists()
    assert not run("gtwrap", "-o", "t", "-f", "--export=json", "true").stderr
    assert "traceEvents" in json.loads(Path("t.json").read_text())


def test_export_of_another_format():
    one_line(run("gtwrap", "--export=sqllite", "true", status=2).stderr, "sqllite", "sqlite")
    done = run("gtwrap", "-o", "t", "--export=parquetdir,text,hdf", "true")
    one_line(done.stderr, "Nsight Systems", "--export=parquetdir,hdf")
    assert files() == ["t.h5", "t.txt"]
