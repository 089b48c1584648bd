"""Samples of programs that use planted amounts of CPU time, by perf events and by timer."""
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

import mpis
from needs import needs_libdw
from recorded import Job, captures, one_line, timeline, unshare
from sampled import SAMPLING, WITHOUT_PERF, build, launcher, line_of
from tools import MS, prose, run

pytestmark = needs_libdw
both_samplers = pytest.mark.parametrize("sampler", ["perf", "timer"])


def burn():
    return build("burn.c", "-fno-ipa-icf", "-Wl,--as-needed")


def sample(*program, prefix=(), flags=SAMPLING):
    """Gives what gtwrap said, and the samples with their `frames`."""
    done = run(*prefix, "gtwrap", "-o", "run/0", *flags, *program)
    assert done.stdout == "done\n"
    return done.stderr, samples()


def samples():
    job = timeline()
    stacks, found = job.stacks(0), job.rows("samples")
    for one in found:
        one.frames = stacks[one.stack]
        one.names = [frame.function or Path(frame.module).name for frame in one.frames]
    return found


def ms_in(found, function):
    return sum(one.period_ns for one in found if function in one.names) / MS


def paths_to(found, function):
    """The frames of the program itself, down to that function."""
    return {tuple(name for name, frame in zip(one.names[:one.names.index(function) + 1], one.frames)
                  if not Path(frame.module).name.startswith(("libc.", "libasan.")))
            for one in found if function in one.names}


@both_samplers
def test_three_to_one(sampler):
    _, found = sample(burn(), "ratio", prefix=launcher(sampler))
    heavy, light = ms_in(found, "heavy"), ms_in(found, "light")
    # A kernel may tick only 100 times a second.
    assert heavy / light == pytest.approx(3, rel=0.1 if sampler == "perf" else 0.2)
    assert heavy + light == pytest.approx(1400, rel=0.2)
    assert paths_to(found, "heavy") == {("_start", "main", "ratio", "heavy")}
    lines = Counter(tuple((Path(frame.file).name, frame.line) for frame in one.frames[-2:])
                    for one in found if one.names[-1] == "heavy")
    assert lines.most_common(1)[0][0] == (("burn.c", line_of("burn.c", "calls heavy")),
                                          ("burn.c", line_of("burn.c", "heavy")))


@both_samplers
def test_stacks_through_hard_frames(sampler):
    _, found = sample(burn(), "shapes", prefix=launcher(sampler))
    top = ("_start", "main", "shapes")
    assert paths_to(found, "inlined") == {(*top, "realigned", "inlined")}
    assert paths_to(found, "compare") == {(*top, "compare")}
    assert paths_to(found, "handle") == {(*top, "interrupted", "handle")}
    assert paths_to(found, "beyond_the_copy") == {("[truncated]", "large_frame", "beyond_the_copy")}
    caller, inlined = next(one.frames[-2:] for one in found if one.names[-1] == "inlined")
    assert (caller.line, caller.is_inlined) == (line_of("burn.c", "calls inlined"), 0)
    assert (inlined.line, inlined.is_inlined) == (line_of("burn.c", "inlined"), 1)


@both_samplers
def test_threads_children_and_exec(sampler):
    _, found = sample(burn(), "family", prefix=launcher(sampler))
    threads = timeline().rows("threads")
    owners = {}
    for function in ("in_thread", "in_child", "after_exec"):
        assert 100 < ms_in(found, function) < 250, function
        [owners[function]] = {(threads[one.thread].pid, threads[one.thread].tid)
                              for one in found if function in one.names}
    [pid] = [row["pid"] for row in captures()]
    assert owners["after_exec"] == (pid, pid) != owners["in_thread"]
    assert owners["in_thread"][0] == pid != owners["in_child"][0]


def test_a_timer_breaks_no_system_call():
    said, found = sample(burn(), "sleep_often", prefix=launcher("timer"))
    one_line(said, "by timer", "context switches are not recorded", "Permission denied")
    assert ms_in(found, "heavy") == 0 and ms_in(found, "in_child") > 150
    [row] = captures()
    assert (row["ended"], row["lost"], row["collectors"]) == ("exit 0", 0, "sample")


def test_a_timer_that_is_left_stopped_is_noticed():
    _, found = sample(burn(), "mask_in_handlers", prefix=launcher("timer"))
    assert ms_in(found, "in_child") > 150 and ms_in(found, "after_exec") == 0
    assert "of the CPU time" in run("gtstats", "-r", "cpu_sample_sum", "run").stderr


@pytest.mark.skipif("GT_ASAN_RUNTIME" in os.environ, reason="AddressSanitizer warns of coroutines")
def test_a_timer_needs_no_room_on_a_small_stack():
    _, found = sample(burn(), "small_stack", prefix=launcher("timer"))
    assert ms_in(found, "in_coroutine") > 0


@pytest.mark.parametrize("limit, is_whole", [("-Sn", True), ("-n", False)])
def test_more_threads_than_descriptors(limit, is_whole):
    prefix = (*launcher("perf"), "sh", "-c", f'ulimit {limit} 80 && exec "$@"', "sh")
    said, found = sample(burn(), "many_threads", prefix=prefix)
    assert ("raise ulimit -n" not in said) == is_whole
    assert ms_in(found, "after_exec") > 100
    rested = {row.thread for row in timeline().rows("descheduled") if row.duration_ns > 100 * MS}
    assert len(rested) >= (80 if is_whole and not said else 10)


def test_timers_give_way_to_a_program_that_uses_their_signal():
    said, found = sample(burn(), "use_sigurg", prefix=launcher("timer"))
    assert "uses SIGURG itself" in said
    assert ms_in(found, "heavy") > 0 == ms_in(found, "in_child")
    note = run("gtstats", "-r", "cpu_sample_sum", "run").stderr
    assert "uses SIGURG itself" in note and "of the CPU time" in note


def test_without_perf_events_or_a_safe_timer_the_rest_is_whole():
    if run("setarch", "--uname-2.6", "true", status=None).returncode:
        pytest.skip("setarch cannot show an older kernel here")
    mpi = mpis.find("openmpi")
    done = mpi.run(2, *WITHOUT_PERF, "setarch", "--uname-2.6", "gtwrap", "-o", "run/%r", *SAMPLING,
                   build("slow_rank.c"), "at_once")
    one_line(done.stderr, "CPU samples and context switches are not recorded", "before Linux 5.")
    assert [(row["ended"], row["events"], row["lost"], row["collectors"])
            for row in captures()] == [("exit 0", 13, 0, "mpi")] * 2
    assert "Permission denied" in prose("gtstats", "-r", "cpu_sample_sum", "run")


def test_check_says_how_samples_would_be_taken():
    for sampler, words in (("perf", "allows perf events"), ("timer", "by timer")):
        said = run(*launcher(sampler), "gtwrap", "--check", "-t", "none", *SAMPLING).stdout
        assert [line for line in said.splitlines() if "sampling" in line and words in line], said


@both_samplers
def test_a_program_whose_sanitizer_makes_system_calls_as_it_starts(sampler):
    if run("gcc", "-print-file-name=libasan.so").stdout.strip() == "libasan.so":
        pytest.skip("GCC's AddressSanitizer is not installed")
    program = build("burn.c", "-fno-ipa-icf", "-fsanitize=address", "-Wl,--as-needed")
    run("setarch", "-R", *launcher(sampler), "gtwrap", "-o", "run/0", "-t", "osrt", *SAMPLING, "-e",
        f"ASAN_OPTIONS=log_path={Path.cwd()}/logs/asan:detect_leaks=0", program, "after_exec")
    assert ms_in(samples(), "after_exec") > 100


def test_frequency_and_no_backtraces():
    _, found = sample(burn(), "after_exec", prefix=launcher("perf"),
                      flags=("--sampling-frequency", 4000, "-b", "none"))
    own = [one for one in found if one.names == ["after_exec"]]
    assert len(own) == pytest.approx(800, rel=0.25)
    assert all(frame.is_inlined for one in found for frame in one.frames[1:])


def test_only_within_the_capture():
    _, found = sample(burn(), "family", prefix=launcher("perf"),
                      flags=(*SAMPLING, "-y", "150ms", "-d", "200ms"))
    [rank] = timeline().rows("ranks")
    assert found and all(rank.start_ns <= one.time_ns <= rank.end_ns for one in found)
    assert rank.end_ns - rank.start_ns < 600 * MS


@pytest.mark.parametrize("namespace", [("--time", "--monotonic", "1000"), ()])
def test_a_sleep_is_time_off_the_core(namespace):
    prefix = (*launcher("perf"), *(unshare(*namespace) if namespace else ()))
    sample(burn(), "sleep", prefix=prefix, flags=("--cpuctxsw", "process-tree"))
    job = timeline()
    [rank], longest = job.rows("ranks"), max(job.rows("descheduled"), key=lambda r: r.duration_ns)
    assert not longest.is_preempted and 299 * MS < longest.duration_ns < 600 * MS
    assert rank.start_ns < longest.start_ns < rank.end_ns - longest.duration_ns
    assert not job.rows("samples")


def test_two_processes_on_one_core_preempt_each_other():
    core = min(os.sched_getaffinity(0))
    sample("sh", "-c", '"$0" after_exec >/dev/null & "$0" after_exec; wait', burn(),
           prefix=(*launcher("perf"), "taskset", "-c", core))
    preempted = Counter()
    for row in timeline().rows("descheduled"):
        assert row.cpu == core
        preempted[row.thread] += row.duration_ns * row.is_preempted
    assert [ns > 100 * MS for _, ns in preempted.most_common(2)] == [True, True]


def test_a_stripped_program_keeps_its_stacks():
    run("strip", "-o", "stripped", burn())
    said, found = sample("./stripped", "after_exec", prefix=launcher("perf"))
    assert said == ""
    own = [one for one in found if one.names[-1] == "stripped"]
    assert ms_in(own, "stripped") > 100
    offsets = {hex(one.frames[-1].offset) for one in own if one.names[0] == "stripped"}
    assert "after_exec" in run("addr2line", "-f", "-e", burn(), *offsets).stdout.split()
    assert all(frame.function == "" for one in own for frame in one.frames
               if frame.module.endswith("stripped"))
    report = run("gtstats", "-r", "cpu_sample_sum", "-f", "csv", "run")
    assert "[stripped]" in report.stdout.splitlines()[1] and "stripped" in report.stderr


def test_a_program_that_is_rebuilt_meanwhile_gets_no_wrong_names():
    launcher("perf")
    shutil.copy(burn(), "app")
    with Job("gtwrap", "-o", "run/0", *SAMPLING, "./app", "wait_first") as job:
        job.reached("started")
        shutil.copy(build("slow_rank.c"), "other")
        os.replace("other", "app")
        Path("go").touch()
        job.finish()
    names = Counter(one.names[-1] for one in samples() if one.frames[-1].module.endswith("/app"))
    assert names["app"] + names["after_exec"] > 25
    assert not {"solve", "pack_halo", "reduce"} & set(names)


# It seldom reads its CPU time. On a busy core each reading may end its turn before the kernel's
# tick, and a timer that misses many ticks loses its sample.
PYTHON_PROGRAM = """
import os, time
def inner():
    until = time.process_time() + 0.25
    while time.process_time() < until:
        sum(range(2_000_000))
def outer():
    inner()
outer()
if os.fork() == 0:
    outer()
    os._exit(0)
os.wait()
print("done")
"""


@both_samplers
def test_python_functions(sampler):
    pythons = [mpis.CONDA / "python/bin/python3", shutil.which("python3")]
    python = next((path for path in pythons if os.path.exists(path) and not run(
        path, "-c", "import sys; sys.activate_stack_trampoline", status=None).returncode), None)
    if not python:
        pytest.skip("needs Python 3.12; scripts/test sets it up")
    Path("train.py").write_text(PYTHON_PROGRAM)
    _, found = sample(python, "train.py", prefix=launcher(sampler), flags=("--python-sampling",))
    threads = timeline().rows("threads")
    spent = Counter()
    for one in found:
        own = [(frame.function, Path(frame.file).name) for frame in one.frames
               if frame.module == "[python]"]
        if own == [(name, "train.py") for name in ("<module>", "outer", "inner")]:
            spent[threads[one.thread].pid] += one.period_ns
    assert [ns > 100 * MS for ns in spent.values()] == [True, True]
    assert not any(Path(f"/tmp/perf-{pid}.map").exists() for pid in spent)


def test_python_is_left_alone_unless_asked():
    script = "import os; sum(range(10000000)); print(os.environ.get('PYTHONPERFSUPPORT', 'done'))"
    sample(sys.executable, "-S", "-c", script, prefix=launcher("perf"))
    assert "--python-sampling" in run("gtstats", "-r", "cpu_sample_sum", "run").stderr


@pytest.mark.parametrize("flags, words", [
    (("-s", "threads"), ["--sample", "process-tree"]),
    (("--sampling-frequency", "0"), ["--sampling-frequency", "'0'"]),
    (("-s", "none", "-b", "guess"), ["--backtrace", "dwarf"]),
    (("--osrt-threshold", "soon"), ["--osrt-threshold", "'soon'"]),
])
def test_bad_usage(flags, words):
    one_line(run("gtwrap", *flags, "true", status=2).stderr, *words)
