"""When gtwrap captures: times, ranges and MPI_Pcontrol. The steps are those of steps.c."""
import signal
from pathlib import Path

import pytest

from recorded import Job, captures, files, labels, one_line, steps, timeline
from tools import MPIRUN, MS, SECOND, gaps, run, stats
from traces import File

STEPS = [word for n in range(1, 5) for word in
         (f"mark=before{n}", "push=step", f"mark=in{n}", "pop")] + ["mark=after"]


def record(flags, *words, **options):
    return run("gtwrap", "-o", "run/t", *flags.split(), steps(), *words, **options)


def times(output):
    return {name: int(ns) for name, ns in map(str.split, output.splitlines())}


def calls(rank=0):
    return {row["call"]: row["calls"] for row in stats("run", "mpi_call_sum")
            if row["rank"] == rank}


@pytest.mark.parametrize("end, expected", [
    (None, "step in1"),
    ("stop", "step in1"),
    ("stop-shutdown", "step in1"),
    ("repeat:2", "step in1 step in2"),
    ("repeat-shutdown:3", "step in1 step in2 step in3"),
    ("repeat", "step in1 step in2 step in3 step in4"),
    ("none", "step in1 before2 step in2 before3 step in3 before4 step in4 after")])
def test_range_ends(end, expected):
    done = record("-c nvtx -p step" + (f" --capture-range-end={end}" if end else ""), *STEPS)
    assert (labels(), done.stderr, captures()[0]["ended"]) == (expected.split(), "", "exit 0")


@pytest.mark.parametrize("name, expected", [
    ("go", ["plain"]), ("go@", ["plain"]), ("go@a", ["a"]), ("go@*", ["a", "plain", "b"]),
    (r"go\@a", ["odd"])])
def test_range_is_chosen_by_name_and_domain(name, expected):
    record(f"-c nvtx -p {name} --capture-range-end repeat", "push=go/a", "mark=a", "pop=/a",
           "push=go", "mark=plain", "pop", "start=go/b", "mark=b", "end=/b", "push=go@a",
           "mark=odd", "pop", "push=going", "mark=never", "pop")
    assert [label for label in labels() if "go" not in label] == expected


def test_nested_range_of_the_same_name_does_not_end_the_capture():
    record("-c nvtx -p step", "push=step", "push=step", "pop", "mark=still", "pop", "mark=after")
    assert labels() == ["step", "step", "still"]


def test_ranges_that_reach_into_the_capture_are_whole():
    done = record("-c nvtx -p step --capture-range-end repeat", "push=main", "now=first",
                  "push=early", "pop", "push=step", "start=late", "pop", "sleep=50", "now=last",
                  "end", "pop", "push=never", "pop")
    assert labels() == ["main", "step", "late"]
    main, step, late = timeline().rows("ranges")
    clock = times(done.stdout)
    assert -MS < main.duration_ns - (clock["last"] - clock["first"]) < 200 * MS
    assert main.start_ns < step.start_ns and late.duration_ns >= 50 * MS


def test_mpi_is_captured_within_the_range_alone():
    run(MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", "-c", "nvtx", "-p", "step",
        "--capture-range-end", "repeat:2", steps(), "init",
        *["barrier", "push=step", "barrier", "barrier", "pop", "sleep=200"] * 3, "finalize")
    assert calls(0) == calls(1) == {"MPI_Barrier": 4}
    assert [row["mpi_unmatched_ns"] for row in gaps("run")] == [0, 0]
    assert [row["lost"] for row in captures()] == [0, 0]
    assert "capture was off for part" in gaps("run")[0]["note"]
    job = timeline()
    start, end = job.rows("ranks")[0].start_ns, job.rows("ranks")[0].end_ns
    gap, = [span for span in job.rows("unknown")[:3] if start < span.start_ns < end]
    assert 200 * MS <= gap.duration_ns < end - start


def test_range_in_one_process_steers_the_others():
    script = '"$0" init reach=up await=go barrier reach=done await=over barrier finalize & '
    script += '"$0" await=up.0 push=step sleep=500 reach=on await=done.0 pop sleep=500; touch over'
    with Job("gtwrap", "-o", "run/t", "-c", "nvtx", "-p", "step", "sh", "-c", script + "; wait",
             steps()) as job:
        job.reached("on")
        Path("go").touch()
        job.finish()
    assert calls() == {"MPI_Barrier": 1}


def side_by_side(flags, first, second):
    run("gtwrap", "-o", "run/t", "-c", "nvtx", "-p", "step", *flags.split(), "sh", "-c",
        f'"$0" {first} & "$0" {second}; wait', steps())


def test_range_that_follows_another_process_at_once():
    side_by_side("--capture-range-end repeat", "await=up.0 push=step sleep=100 pop reach=done",
                 "init reach=up await=done.0 push=step sleep=100 barrier pop finalize")
    assert calls() == {"MPI_Barrier": 1}


def test_range_within_that_of_another_process_does_not_count():
    side_by_side("", "push=step reach=in await=done.0 sleep=100 mark=still pop mark=after",
                 "await=in.0 push=step pop reach=done")
    assert labels() == ["step", "step", "still"]


def test_range_does_not_count_while_the_writer_cannot_say_whether_it_may():
    with Job("gtwrap", "-o", "run/t", "-y", 2, "-c", "nvtx", "-p", "step", steps(), "reach=up",
             "await=go", "push=step", "mark=early", "pop", "reach=done", "sleep=2000",
             *STEPS) as job:
        writer = job.reached("up").writer()
        job.stop(writer)
        Path("go").touch()
        job.reached("done")
        job.resume(writer)
        job.finish()
    assert labels() == ["step", "in1"]


def test_range_that_outlasts_the_last_capture_is_whole():
    record("-c nvtx -p step", "push=step", "start=late", "pop", "sleep=200", "end")
    assert timeline().rows("ranges")[1].duration_ns >= 200 * MS


def test_polls_outside_the_capture_are_left_out():
    record("", "init", "pcontrol=0", "poll=1000", "pcontrol=1", "barrier", "poll=7", "finalize")
    assert calls()["MPI_Iprobe"] == 7


def test_pcontrol():
    record("", "init", "barrier", "mark=a", "pcontrol=0", "barrier", "mark=b", "pcontrol=2",
           "pcontrol=-1", "barrier", "mark=c", "pcontrol=1", "barrier", "mark=d", "pcontrol=0",
           "mark=e", "finalize")
    assert (labels(), calls()) == (["a", "d"], {"MPI_Init": 1, "MPI_Barrier": 2})


def test_pcontrol_does_not_start_a_capture_that_is_held_back():
    done = record("--delay 1h", "init", "pcontrol=1", "barrier", "mark=a", "finalize")
    one_line(done.stderr, "nothing was captured", "--delay")
    row, = gaps("run")
    assert (labels(), row["window_ns"], calls()) == ([], 0, {})
    assert "nothing was captured" in row["note"]


@pytest.mark.parametrize("typed, meant", [
    ("stop", "step"), ("halo", "halo@solver"), ("hallo@*", "halo"), ("afterr", None)])
def test_range_that_never_comes_is_said(typed, meant):
    said = record(f"-c nvtx -p {typed}", *STEPS, "start=halo/solver", "end").stderr
    one_line(said, "no capture range began" + (f" (did you mean '{meant}'?)" if meant else "\n"))


def test_delay_and_duration():
    words = [word for n in range(100) for word in (f"now={n}", f"mark={n}", "sleep=20")]
    clock = times(record("-y 0.7 -d 600ms", "push=outer", *words, "pop").stdout)
    facts = File("run/t.h5").attrs
    start, end = facts["capture_start_ns"], facts["capture_end_ns"]
    assert 700 * MS <= start - facts["start_ns"] < 1200 * MS
    assert 600 * MS <= end - start < 1100 * MS
    outer, *marks = labels()
    surely = {str(n) for n in range(99) if start < clock[str(n)] and clock[str(n + 1)] < end}
    perhaps = {str(n) for n in range(99) if start < clock[str(n + 1)] and clock[str(n)] < end}
    assert outer == "outer" and surely and surely <= set(marks) <= perhaps
    assert gaps("run")[0]["window_ns"] == end - start


def test_range_that_began_before_the_delay_does_not_count():
    record("-y 1 -c nvtx -p step", "push=step", "sleep=2000", "mark=first", "pop", *STEPS)
    assert labels() == ["step", "in1"]


@pytest.mark.parametrize("flags, number", [
    ("-d 0.1 --kill sigterm", signal.SIGTERM), ("-c nvtx -p step --kill=sigkill", signal.SIGKILL)])
def test_kill(flags, number):
    record(flags, *STEPS, "sleep=60000", status=-number)
    assert captures()[0]["ended"] == f"signal {number}" and "in1" in labels()


def test_kill_reaches_a_program_behind_a_script():
    done = run("gtwrap", "-o", "t", "-d", "0.1", "--kill", int(signal.SIGUSR1), "sh", "-c",
               'trap : USR1; "$0" mark=a sleep=60000; echo $?', steps())
    assert done.stdout == f"{128 + signal.SIGUSR1}\n"


def test_kill_comes_although_the_trace_was_full():
    done = record("-c nvtx -p step --kill sigterm --max-size 100kB", "push=step", "flood=50000",
                  "sleep=300", "pop", "sleep=60000", status=-signal.SIGTERM)
    assert "--max-size" in done.stderr


def test_no_kill_after_a_mere_stop():
    done = record("-c nvtx -p step --capture-range-end stop --kill sigterm", *STEPS, "sleep=2000",
                  "now=end")
    assert times(done.stdout)["end"] - File("run/t.h5").attrs["capture_end_ns"] >= 2 * SECOND


@pytest.mark.parametrize("flags, expected", [
    ("--nvtx-domain-include=a", ["a:r", "a:s", "a:m"]),
    (r"--nvtx-domain-include default,b\,c", ["r", "b,c:m"]),
    (r"--nvtx-domain-exclude a --nvtx-domain-exclude \default", ["r", "b,c:m"]),
    ("--nvtx-domain-exclude default,a -c nvtx -p r@a", ["b,c:m"])])
def test_domains(flags, expected):
    record(flags, "push=r", "push=r/a", "start=s/a", "mark=m/a", "mark=m/b,c", "pop", "pop=/a",
           "end=/a", "mark=m/default")
    assert labels() == expected and File("run/t.h5").attrs["nvtx_filtered"] == 1
    ranges = sum(label[-1] in "rs" for label in expected)
    assert len(File("run/t.h5").rows("nvtx")) == len(expected) + ranges


@pytest.mark.parametrize("flags, word", [
    ("-y soon", "--delay"), ("-d -1", "--duration"), ("--kill sigfoo", "--kill"),
    ("--kill 999", "--kill"), ("-c gpu", "cudaProfilerApi"), ("-c hotkey", "gtctl"),
    ("-c nvtx", "-p"), ("-p step", "-c nvtx"), ("-c nvtx -p @domain", "name"),
    ("-c nvtx -p a -t mpi", "--trace"), ("-c cudaProfilerApi -t nvtx", "cuda"),
    ("--capture-range-end again", "repeat"), ("--capture-range-end repeat:0", "repeat:3"),
    ("--capture-range-end stop:2", "repeat:3"), ("--capture-range-end repeat-shutdown", "count"),
    ("--nvtx-domain-include a --nvtx-domain-exclude b", "not both"),
    ("--nvtx-domain-include a,,b", "a,,b"), ("--max-size 10K", "100kB"),
    ("--max-size 5parsecs", "500M"), ("--max-size nan", "500M")])
def test_mistakes(flags, word):
    one_line(run("gtwrap", *flags.split(), "true", status=2).stderr, word)


def test_workers_of_a_launcher_have_captures_and_subsets_of_their_own():
    Path("torchrun").write_text("""#!/bin/sh
        for rank in 0 1 2; do
            RANK=$rank LOCAL_RANK=$rank WORLD_SIZE=3 "$@" push=step mark=in$rank pop mark=after
        done""")
    Path("torchrun").chmod(0o755)
    for ranks, expected in ("1-2", ["1.h5", "2.h5"]), ("local:0", ["0.h5"]), ("7", []):
        run("gtwrap", "-o", f"{ranks}/%r", "--ranks", ranks, "-c", "nvtx", "-p", "step",
            "./torchrun", steps(), "mark=before")
        assert files(ranks) == expected
    assert labels("1-2") == ["step", "in1", "step", "in2"]
    assert File("1-2/1.h5").attrs["subset"] == "1-2"


def test_launcher_that_does_the_work_itself_keeps_its_trace():
    Path("torchrun").symlink_to(steps())
    run("gtwrap", "-o", "run/t", "--ranks", 0, "./torchrun", "mark=own")
    assert labels() == ["own"]
