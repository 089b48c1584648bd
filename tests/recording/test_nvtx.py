"""NVTX through NVIDIA's own header. The scenes are in tests/programs/nvtx_events.c."""
from collections import Counter
from pathlib import Path

import pytest

from recorded import captures, files, nvtx_program, timeline
from tools import MPIRUN, US, run
from traces import File

PUSH, POP, START, END, MARK = range(5)


def play(scene):
    done = run("gtwrap", "-o", "run/t", nvtx_program(), scene)
    assert (done.stderr, captures()[0]["lost"]) == ("", 0)
    return File("run/t.h5"), done.stdout


def story(trace):
    """Each event with the domain and name of its range, found through the serial."""
    events = sorted(trace.rows("nvtx"), key=lambda event: event.time_ns)
    first = {e.serial: e for e in events if e.action in (PUSH, START)}
    named = [first[e.serial] if e.action in (POP, END) else e for e in events]
    return [(e.action, of.domain, of.name) for e, of in zip(events, named)]


def test_push_and_pop():
    trace, output = play("nesting")
    depths, (start, pushed, slept, end) = ([int(n) for n in line.split()]
                                           for line in output.splitlines())
    assert depths[:4] == [0, 1, 1, 0] and depths[4] < 0 and depths[5:] == [0, 1]
    assert [(action, name) for action, _, name in story(trace)] == [
        (PUSH, "outer"), (PUSH, "inner"), (MARK, "mark"), (POP, "inner"), (POP, "outer"),
        (PUSH, "never popped")] + [(PUSH, "deep")] * 100 + [(POP, "deep")] * 100
    events, slack = trace.rows("nvtx"), 5 * US
    assert start - slack <= events[1].time_ns <= pushed + slack
    assert slept - slack <= events[3].time_ns <= end + slack
    ranges = {row.name: row for row in timeline().rows("ranges")}
    assert ranges["inner"].duration_ns == events[3].time_ns - events[1].time_ns
    assert ranges["never popped"].duration_ns == trace.attrs["end_ns"] - events[5].time_ns


def test_domains_and_registered_strings():
    assert story(play("domains")[0]) == [
        (PUSH, "io", "registered"), (PUSH, "nét", "send"), (PUSH, "", "plain"),
        (POP, "io", "registered"), (POP, "", "plain"), (POP, "nét", "send"),
        (START, "io", "read"), (END, "io", "read"), (MARK, "nét", "波")]


def test_ranges_that_are_never_popped_do_not_slow_down_another_domain():
    """To search through them at each of 200,000 steps would take 2 * 10**10 comparisons."""
    done = run("gtwrap", "-o", "run/t", nvtx_program(), "forgets_to_pop")
    assert (done.stderr, int(done.stdout) < 3) == ("", True)
    actions = File("run/t.h5").tables["nvtx"]["action"]
    assert [(actions == action).sum() for action in (PUSH, POP)] == [400000, 300000]


def test_names():
    *names, huge = [name for action, _, name in story(play("names")[0]) if action not in (POP, END)]
    assert names == ["aé€😀", "wide push", "wide start", "wide ß", '"quoted",\t\n\udcff', "",
                     "no size", "t" * 4096]
    assert len(huge) > 4096 and huge.lstrip("h") == "..."


def test_range_across_threads_and_thread_names():
    trace, _ = play("across_threads")
    assert [(action, name) for action, _, name in story(trace)] == [
        (PUSH, "own"), (START, "handed over"), (START, "kept"), (END, "handed over"),
        (END, "kept"), (POP, "own")]
    job = timeline()
    threads = job.rows("threads")
    assert {(t.name, t.tid == t.pid) for t in threads} == {("main", True), ("hélper", False)}
    assert {row.name: (threads[row.thread].name, row.style) for row in job.rows("ranges")} == {
        "own": ("main", 0), "handed over": ("main", 1), "kept": ("main", 1)}


def test_many_short_lived_threads():
    trace, _ = play("many_threads")
    assert Counter(story(trace)[1:]) == {
        (action, "", str(number)): 1 for number in range(3000) for action in (PUSH, POP)}
    assert len({(event.serial, event.thread) for event in trace.rows("nvtx")}) == 3001
    assert len(trace.rows("threads")) > 2900  # the kernel may give a number out again


@pytest.mark.parametrize("pattern", ["%r", "%p"])
def test_events_before_mpi_init(pattern):
    run(MPIRUN, "-n", 2, "gtwrap", "-o", f"run/{pattern}", nvtx_program(), "before_init")
    for rank in (0, 1):
        pid = Path(f"pid.{rank}").read_text()
        trace = File(f"run/{rank if pattern == '%r' else pid}.h5")
        names = Counter(trace.strings[name] for name in trace.tables["nvtx"]["name"])
        assert (trace.attrs["rank"], names) == (rank, {f"pid {pid}": 150000})
        assert trace.tables["nvtx"]["time_ns"].max() <= trace.calls()[0].start_ns


def test_forked_child():
    parent, child = map(int, play("forks")[1].split())
    job = timeline()
    threads, ranges = job.rows("threads"), job.rows("ranges")
    assert [(row.name, threads[row.thread].pid) for row in ranges] == [
        ("parent", parent), ("child", child), ("child gone", parent)]
    # The child's pop of the range that it inherited does not end the parent's.
    assert ranges[0].start_ns + ranges[0].duration_ns >= ranges[2].start_ns


@pytest.mark.parametrize("scene", ["sets_rank_and_forks", "initialises_and_forks"])
def test_child_that_inherits_a_rank_stays_in_its_parents_trace(scene):
    done = run("gtwrap", "-o", "run/%p", nvtx_program(), scene)
    parent = int(done.stdout.split()[0])
    assert (done.stderr, files("run")) == ("", [f"{parent}.h5"])
    names = {event.name for event in File(f"run/{parent}.h5").rows("nvtx")}
    assert names - {""} == {"begin", "parent", "child", "child gone"}
