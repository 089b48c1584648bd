"""gtbatch and gtwrap-rank0, where they need no SLURM."""
import os
import signal
from pathlib import Path

import pytest

import mpis
from batch_job import check_report, have_hung, open_calls, program
from recorded import Job, files, one_line, until
from tools import BUILD, MPIRUN, ROOT, run


def test_installed_tree_works_from_anywhere():
    prefix = Path("my tools").resolve()
    run("cmake", "--install", BUILD, "--prefix", prefix)
    for template in (ROOT / "scripts" / "slurm").iterdir():
        assert (prefix / "share/gtwrap" / template.name).read_text() == template.read_text()
    for name in ("gtbatch", "gtwrap-rank0"):
        os.symlink(prefix / "bin" / name, name)
    done = run("./gtbatch", "my run", "./gtwrap-rank0", "-o", "my run/%r", "cat", input="text\n",
               env={"PATH": os.defpath})
    assert done.stdout.startswith("text\n") and "gtanalyze my\\ run/job.h5" in done.stdout
    assert files("my run") == ["0.h5", "job.h5"]


@pytest.mark.parametrize("mpi, launcher", [("openmpi", "mpirun"), ("mpich", "mpiexec")])
def test_rank_0_alone(mpi, launcher):
    done = run(mpis.find(mpi).command(launcher), "-n", 2, "gtwrap-rank0", "-o", "run/%r",
               program(mpi), 0, "a b", "", "profile")
    assert (done.stdout, done.stderr) == ("argument <a b>\nargument <>\nargument <profile>\n", "")
    assert files("run") == ["0.h5"]


def test_sigterm_to_the_script_alone_ends_mpirun():
    """Where SLURM tracks jobs by cgroup, the script's children are not signalled."""
    with Job("gtbatch", "run", MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", program(), "hang") as job:
        until(lambda: have_hung(2), "the ranks to hang")
        os.kill(job.pid, signal.SIGTERM)
        done = job.finish(None)
    assert done.returncode != 0 and "the launcher exited" in done.stdout
    assert [row[-1] for row in open_calls(done.stdout)[-2:]] == ["MPI_Recv", "MPI_Barrier"]
    check_report(done.stdout, Path("run").resolve(), 2)


def test_launcher_of_another_mpi_is_said_to_leave_the_merge_to_one_node():
    mpiexec = mpis.find("mpich").command("mpiexec")
    done = run("gtbatch", "run", mpiexec, "-n", 2, "gtwrap", "-o", "run/%r", "true",
               env={"SLURM_JOB_ID": "12", "SLURM_NTASKS": "2"})
    one_line(done.stderr, "this node merged alone", command="gtbatch")
    assert files("run") == ["0.h5", "1.h5", "job.h5"]


def test_launcher_gets_signals_as_it_would_alone():
    show = ("grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status")
    assert run("gtbatch", "run", *show).stdout.startswith(run(*show).stdout)


@pytest.mark.parametrize("command, status", [(["sh", "-c", "exit 5"], 5), (["absent"], 127)])
def test_status_outlives_a_failed_report(command, status):
    assert "holds no gtwrap trace" in run("gtbatch", "run", *command, status=status).stderr


@pytest.mark.parametrize("name", ["USR1", "INT"])
def test_warning_signal_reaches_the_program(name):
    script = f'trap "echo saved; exit 4" {name}; touch up; while sleep 0.05; do :; done'
    # Tests that are run in the background inherit an ignored SIGINT.
    with Job("env", "--default-signal=INT", "gtbatch", "run", "gtwrap", "-o", "run/t", "sh", "-c",
             script) as job:
        until(Path("up").exists, "the program")
        os.kill(job.pid, signal.Signals[f"SIG{name}"])
        output = job.finish(4).stdout
    assert output.startswith("saved\n") and "the launcher exited with 4" in output


def test_live_trace_of_another_step_is_left_alone():
    def step(name, script):
        return "gtbatch", name, "gtwrap", "-o", f"{name}/t", "--tmpdir", "local", "sh", "-c", script

    env = {"SLURM_JOB_ID": "12"}
    with Job(*step("long", "until [ -e go ]; do sleep 0.05; done"), env=env) as job:
        until(lambda: list(Path().glob("local/*/t.h5")), "the first trace")
        run(*step("short", "true"), env=env)
        Path("go").touch()
        job.finish()
    assert files("long") == files("short") == ["job.h5", "t.h5"]


@pytest.mark.parametrize("flag, value", [("--kill=sigterm", "1"), ("--kill=none", "")])
def test_srun_is_told_to_end_with_a_killed_rank(flag, value):
    done = run("gtbatch", "run", "sh", "-c", 'echo "<$SLURM_KILL_BAD_EXIT>"', flag)
    assert done.stdout.startswith(f"<{value}>")


def test_fetch_takes_only_the_jobs_traces():
    for name in ("gtwrap-12-abcdef/0.h5", "gtwrap-123-abcdef/0.h5", "gtwrap-12-results/0.h5"):
        path = Path("a disk", name)
        path.parent.mkdir(parents=True)
        path.touch()
    run("gtbatch", "--fetch", 12, "run", "a disk", "absent")
    assert files("run") == ["gtwrap-12-abcdef/0.h5"] and len(files("a disk")) == 2


@pytest.mark.parametrize("words", [[], ["run"], ["", "true"], ["-o", "true"], ["--fetch", 1]])
def test_bad_usage(words):
    one_line(run("gtbatch", *words, status=2).stderr, "--help", command="gtbatch")
