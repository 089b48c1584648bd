"""A signal reaches the program once, however it is sent."""
import os
import signal
import time
from pathlib import Path

import pytest

from recorded import PYTHON, Job, captures, children, one_line, process, until
from tools import PROGRAMS, run
from traces import File

# Real-time signals queue, so a duplicate cannot hide by merging with the first.
QUEUED, FENCE, END = signal.SIGRTMIN + 1, signal.SIGRTMAX - 1, signal.SIGRTMAX
SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, QUEUED]


@pytest.fixture
def job():
    with Job("gtwrap", "-o", "run/t", PROGRAMS / "print_signals") as job:
        job.rank = job.reached("ready")
        until(Path("run/t.h5").exists, "the trace")
        job.lines_read = 0
        yield job
        if job.child.poll() is None:
            os.kill(job.rank.program, END)
            job.finish()


def arrivals(job):
    """What has arrived since the last call. gtwrap and the program both take lower numbers first,
    so all that gtwrap will ever pass on is there before the fence."""
    def lines():
        new = Path("stdout").read_text().splitlines()[job.lines_read:]
        return new if new[-1:] == [f"{FENCE} 0"] else None
    os.kill(job.pid, FENCE)
    new = until(lines, "the fence")
    job.lines_read += len(new)
    return [tuple(map(int, line.split())) for line in new[:-1]]


def send(job, route, number):
    if route == "gtwrap":
        os.kill(job.pid, number)
    elif route == "group":
        os.killpg(job.pid, number)
    else:
        pids = [job.pid, *children(job.pid).values()]
        start = time.monotonic()
        for pid in pids if route == "each, gtwrap first" else reversed(pids):
            os.kill(pid, number)
        if route == "each, gtwrap first" and time.monotonic() - start > 0.08:
            pytest.skip("the machine is too busy to signal all processes within a moment")


def disable_writer(job, how):
    writer = job.rank.writer()
    if how == "killed":
        os.kill(writer, signal.SIGKILL)
    else:
        job.stop(writer)
    until(lambda: "gtwitness" in children(job.pid), "gtwrap to notice")
    if how == "continued":
        job.resume(writer)


@pytest.mark.parametrize("writer", ["running", "killed", "stopped", "continued"])
@pytest.mark.parametrize("route", ["gtwrap", "group", "each, gtwrap first", "each, gtwrap last"])
def test_arrives_once(job, route, writer):
    if writer != "running":
        disable_writer(job, writer)
    sent = SIGNALS + [QUEUED] * 2
    for number in sent:
        send(job, route, number)
    assert sorted(arrivals(job)) == [(number, 0) for number in sorted(sent)]
    os.kill(job.pid, END)
    stderr = job.finish().stderr
    if writer == "killed":
        one_line(stderr, "writer was killed")
    else:
        assert (stderr, File("run/t.h5").attrs["ended"]) == ("", "exit 0")


@pytest.mark.parametrize("number", [signal.SIGUSR1, QUEUED])
def test_one_route_does_not_swallow_the_next(job, number):
    for route in ("group", "gtwrap", "each, gtwrap last", "gtwrap", "group"):
        send(job, route, number)
        assert arrivals(job) == [(number, 0)], route


def test_queued_value_is_passed_on(job):
    if not Path("/bin/kill").exists():
        pytest.skip("needs /bin/kill from procps or util-linux")
    run("/bin/kill", "-s", int(QUEUED), "-q", 1234, job.pid)
    assert arrivals(job) == [(QUEUED, 1234)]


def test_group_stopped_and_continued(job):
    os.killpg(job.pid, signal.SIGSTOP)
    try:
        for pid in (job.pid, job.rank.program, job.rank.writer()):
            until(lambda: process(pid).state == "T", "all to stop")
    finally:
        os.killpg(job.pid, signal.SIGCONT)
    assert arrivals(job) == [(signal.SIGCONT, 0)]
    send(job, "group", QUEUED)
    assert arrivals(job) == [(QUEUED, 0)]


def test_killing_gtwrap_ends_the_program(job):
    writer = job.rank.writer()
    os.kill(job.pid, signal.SIGKILL)
    job.finish(-signal.SIGKILL)
    until(lambda: not process(job.rank.program) and not process(writer), "both children to end")
    assert [row["ended"] for row in captures()] == ["cut short"]
    assert File("run/t.h5").attrs["pid"] == job.rank.program


@pytest.mark.parametrize("route", ["gtwrap", "group"])
def test_fatal_signal_leaves_a_finished_trace(route):
    with Job("gtwrap", "-o", "t", "sleep", "100") as job:
        until(Path("t.h5").exists, "the trace")
        send(job, route, signal.SIGTERM)
        assert job.finish(-signal.SIGTERM).stderr == ""
    assert File("t.h5").attrs["ended"] == "signal 15"


@pytest.mark.parametrize("how", ["setsid()", "setpgid(0, 0)"])
def test_program_that_left_the_group(how):
    leave = f"import os, sys; os.{how}; os.execv(sys.argv[1], sys.argv[1:])"
    with Job("gtwrap", "-o", "t", PYTHON, "-c", leave, PROGRAMS / "print_signals") as job:
        job.rank, job.lines_read = job.reached("ready"), 0
        assert os.getpgid(job.rank.program) != job.pid
        witness = until(lambda: children(job.pid).get("gtwitness"), "gtwrap to notice")
        for route in ("group", "each, gtwrap last", "gtwrap", "each, gtwrap first"):
            send(job, route, QUEUED)
            assert arrivals(job) == [(QUEUED, 0)], route
        os.kill(job.pid, END)
        job.finish()
    assert not process(witness)


def test_group_signal_in_the_first_moment_arrives_once():
    script = f"trap 'echo got' {int(QUEUED)}; kill -{int(QUEUED)} 0; sleep 0.15; sleep 0.01"
    for _ in range(10):
        done = run("gtwrap", "-f", "-o", "t", "sh", "-c", script, start_new_session=True)
        assert done.stdout == "got\n"


def test_program_that_fails_only_in_exec_leaves_no_trace():
    Path("script").write_text("#!/no/such/interpreter\n")
    Path("script").chmod(0o755)
    one_line(run("gtwrap", "-o", "t", "./script", status=127).stderr, "cannot run")
    assert os.listdir() == ["script"]


def test_failed_exec_does_not_wait_for_an_inherited_child():
    Path("script").write_text("#!/no/such/interpreter\n")
    Path("script").chmod(0o755)
    done = run("bash", "-c", "exec > >(cat); exec gtwrap ./script", status=127)
    one_line(done.stderr, "cannot run")


def test_signal_to_the_programs_parent_reaches_ours():
    script = """trap 'echo parent' USR1; gtwrap sh -c 'kill -USR1 $PPID; sleep 1; echo ran on'"""
    assert run("sh", "-c", script + "; true").stdout == "ran on\nparent\n"
