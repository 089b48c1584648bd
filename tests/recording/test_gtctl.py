"""gtctl steers a running job through its folder. The steps are those of steps.c."""
import os
import signal
from pathlib import Path

from recorded import Job, files, labels, one_line, process, steps, until
from tools import MPIRUN, run, stats


def gtctl(*words, **options):
    return run("gtctl", *words, **options)


def stages(*names):
    return [word for name in names
            for word in (f"await={name}", f"mark={name}", "barrier", f"reach={name}")]


def play(job, name, ranks=2):
    Path(name).touch()
    for rank in range(ranks):
        job.reached(name, rank)


def lone_job(*flags, job="7"):
    return Job("gtwrap", "-Y", "-o", "run/%j", *flags, steps(), "mark=a", f"reach=up{job}",
               "await=end", env={"SLURM_JOB_ID": job})


def await_listeners(count):
    until(lambda: sum(path.stat().st_size > 0 for path in Path("run").rglob(".gtctl-*.state"))
          == count, "the writers")


def test_start_and_stop():
    with Job(MPIRUN, "-n", 2, "gtwrap", "--start-later", "-o", "run/%r/t", "--tmpdir", "local",
             steps(), "init", *stages(*"abcde"), "await=end", "finalize") as job:
        play(job, "a")
        await_listeners(2)
        for verb, state, stage in [("status", "stopped", None), ("start", "capturing", None),
                                   ("status", "capturing", "b"), ("stop", "stopped", "c"),
                                   ("start", "capturing", "d"), ("stop", "stopped", "e")]:
            done = gtctl(verb, "run")
            assert done.stdout.startswith(f"{state}: ranks 0-1") and not done.stderr
            assert len(done.stdout.splitlines()) == 1
            if stage:
                play(job, stage)
        Path("end").touch()
        assert job.finish().stderr == ""
    assert files("run") == ["0/t.h5", "1/t.h5"]
    assert labels() == ["b", "d"] * 2
    assert {row["mpi_unmatched_ns"] for row in stats("run", "mpi_wait_sum")} == {0}
    assert [(row["call"], row["calls"]) for row in stats("run", "mpi_call_sum")] == [
        ("MPI_Barrier", 2)] * 2


def test_process_that_starts_within_a_capture_misses_nothing():
    script = '"$0" await=go; "$0" mark=first init barrier finalize'
    with Job("gtwrap", "-Y", "-o", "run/t", "sh", "-c", script, steps()) as job:
        gtctl("start", "run")
        Path("go").touch()
        job.finish()
    assert labels() == ["first"] and len(stats("run", "mpi_call_sum")) == 3


def test_start_waits_for_every_rank():
    late = 'sleep $OMPI_COMM_WORLD_RANK; exec gtwrap -Y -o run/%r "$0" await=end'
    with Job(MPIRUN, "-n", 2, "sh", "-c", late, steps()):
        assert gtctl("start", "run").stdout.startswith("capturing: ranks 0-1 of job")


def test_duration_counts_from_the_start_and_is_final():
    with lone_job("-d", "0.2") as job:
        job.reached("up7")
        await_listeners(1)
        gtctl("start", "run", status=None)
        until(lambda: gtctl("status", "run").stdout == "finished: ranks 0 of job 7\n", "the end")
        one_line(gtctl("start", "run", status=1).stderr, "finished", command="gtctl")


def test_one_of_two_jobs():
    with lone_job(job="7"), lone_job("-c", "nvtx", "-p", "step", job="8"):
        await_listeners(2)
        assert gtctl("start", "run", "--job", 8).stdout == "outside_range: ranks 0 of job 8\n"
        assert gtctl("status", "run").stdout == (
            "stopped: ranks 0 of job 7\noutside_range: ranks 0 of job 8\n")
        one_line(gtctl("stop", "run", "--job", 9, status=1).stderr, "no job 9", command="gtctl")


def test_suspended_and_killed_jobs():
    with lone_job() as job:
        writer = job.reached("up7").writer()
        await_listeners(1)
        job.stop(writer)
        done = gtctl("start", "run", "--timeout", "0.2", status=1)
        assert done.stdout == "no_answer: ranks 0 of job 7\n"
        one_line(done.stderr, "1 of 1 ranks did not answer", command="gtctl")
        order, = Path("run").glob(".gtctl-*.order")
        os.utime(order, (0, 0))
        one_line(gtctl("status", "run", status=1).stderr, "no job", command="gtctl")
        job.resume(writer)
        until(lambda: gtctl("status", "run", status=None).stdout.startswith("capturing"), "it")
        os.kill(writer, signal.SIGKILL)
        until(lambda: not process(writer), "its death")
        until(lambda: "no job" in gtctl("status", "run", "--timeout", 0, status=1).stderr, "that")


def test_mistakes():
    Path("run").mkdir()
    Path("file").touch()
    for words, status, word in [
            ("", 2, "gtctl start run"), ("begin run", 2, "status"), ("start", 2, "folder"),
            ("start run --timeout soon", 2, "--timeout"), ("stop run", 1, "--start-later"),
            ("start nowhere --timeout 1.2", 1, "No such file"),
            ("start file", 1, "Not a directory")]:
        one_line(gtctl(*words.split(), status=status).stderr, word, command="gtctl")
