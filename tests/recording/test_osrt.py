"""gtwrap -t osrt, against calls that the programs have planted, timed and counted themselves."""
import os
import platform
import shutil
from collections import Counter

import pytest

from needs import needs_libdw
from recorded import PYTHON, timeline, without_stalls
from tools import BUILD, MS, PROGRAMS, ROOT, US, run, stats
from traces import File

CALLS, HAZARDS, WITH_MPI = (PROGRAMS / name for name in ("os_calls", "os_hazards", "os_mpi"))
IO, SLEEP, POLL, LOCK = range(1, 5)
EVERY_CALL = ("--osrt-threshold", "0")
# For the conversion of the cycle counter.
SLACK = 20 * US
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_mpi_yield_when_idle": "0"}


def record(*words, trace="osrt", may_lose=False, **options):
    """The program's output, and the trace. Its `os` are the calls in order, with pid and tid."""
    done = run("gtwrap", "-t", trace, "-o", "trace", *words, **options)
    assert may_lose or not done.stderr
    file = File("trace.h5")
    assert may_lose or not file.rows("holes")
    threads = file.rows("threads")
    file.os = sorted(file.rows("os_calls"), key=lambda call: call.start_ns)
    for call in file.os:
        call.pid, call.tid = threads[call.thread].pid, threads[call.thread].tid
    return done.stdout, file


def counts(trace):
    return Counter(call.name for call in trace.os)


def on_main(trace, *names):
    return [call for call in trace.os if call.tid == trace.attrs["pid"] and call.name in names]


def check_against_own_times(output, trace):
    """Returns the calls that the program has timed."""
    timed = [(name, int(start), int(end)) for name, start, end in map(str.split,
                                                                      output.splitlines())]
    calls = on_main(trace, *(name for name, _, _ in timed))
    assert [call.name for call in calls] == [name for name, _, _ in timed]
    for call, (_, start, end) in zip(calls, timed):
        assert start - SLACK <= call.start_ns <= call.start_ns + call.duration_ns <= end + SLACK
    return calls


def test_sleeps_have_their_times_and_reach_the_report():
    output, trace = record(CALLS, "sleeps")
    calls = check_against_own_times(output, trace)
    assert [call.kind for call in calls] == [SLEEP] * 4 + [POLL]
    assert all(call.duration_ns > ms * MS - SLACK for call, ms in zip(calls, (10, 10, 10, 20, 30)))
    assert "osrt" in trace.attrs["collectors"]
    rows = {row["Name"]: row for row in stats("trace.h5", "osrt_sum")}
    assert {name: row["Num Calls"] for name, row in rows.items()} == dict(usleep=3, nanosleep=1,
                                                                          poll=1)
    assert rows["usleep"]["Total Time (ns)"] == sum(call.duration_ns for call in calls[:3])


@needs_libdw
def test_a_call_has_the_function_that_made_it():
    record(CALLS, "sleeps")
    job = timeline("trace.h5")
    stacks = job.stacks(0)
    calls = without_stalls(job.rows("calls"))
    assert {stacks[call.stack][-1].function for call in calls} == {"sleeps"}


def test_the_threshold_leaves_out_shorter_calls():
    output, trace = record("--osrt-threshold", 15 * MS, CALLS, "sleeps")
    late = sum(name == "usleep" and int(end) - int(start) > 14 * MS
               for name, start, end in map(str.split, output.splitlines()))
    found = counts(trace)
    assert found["nanosleep"] == found["poll"] == 1 and found["usleep"] <= late


FILE_CALLS = dict(open=1, write=5, fsync=5, pread=1, fstat=1, fcntl=1, close=2, fopen=1, fread=1,
                  fclose=1, rename=1, unlink=2)


def test_every_file_call_is_counted():
    _, trace = record(*EVERY_CALL, CALLS, "files", trace="osrt,mpi,nvtx")
    assert counts(trace) == FILE_CALLS
    assert {call.name for call in trace.os if call.kind != IO} == {"fcntl"}


def test_fortified_and_large_file_variants_have_the_plain_names():
    run("cc", "-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-xc", "-", "-o", "app",
        input="""#include <fcntl.h>
                 #include <unistd.h>
                 int main(int count, char **words) {
                     char text[8];
                     int fd = open(words[0], count - 1);
                     return read(fd, text, count) + pread(fd, text, count, 1) != 2;
                 }""")
    assert "__read_chk" in run("nm", "-D", "app").stdout
    assert counts(record(*EVERY_CALL, "./app")[1]) == dict(open=1, read=1, pread=1)


def test_only_locks_that_are_taken_count():
    output, trace = record(*EVERY_CALL, CALLS, "locks")
    calls = check_against_own_times(output, trace)
    assert len(calls) == 5 and all(call.kind == LOCK for call in calls)
    assert all(call.duration_ns > 20 * MS for call in calls[:4])


def test_every_stub_has_a_function_of_libc_behind_it():
    def exported(library):
        lines = run("nm", "-D", "--defined-only", library).stdout.splitlines()
        return {line.split()[2].split("@")[0] for line in lines if line.split()[1] in "TWi"}
    stubs = exported(BUILD / "lib/gtwrap/libgtwrap-osrt.so")
    theirs = [run("cc", f"-print-file-name={name}").stdout.strip()
              for name in ("libc.so.6", "libpthread.so.0", "librt.so.1")]
    assert "fsync" in stubs and not stubs.difference(*map(exported, theirs))


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")
def test_fortran_io():
    run("gfortran", ROOT / "tests/programs/os/os_files.f90", "-o", "app")
    found = counts(record(*EVERY_CALL, "./app")[1])
    assert (found["open"], found["write"], found["close"], found["sleep"]) == (1, 3, 1, 1)


def test_python():
    _, trace = record(*EVERY_CALL, PYTHON, "-S", "-c", """if True:
        import os, time
        with open("data", "w") as file:
            for _ in range(3):
                os.fsync(file.fileno())
        time.sleep(0.03)""")
    assert counts(trace)["fsync"] == 3
    (sleep,) = on_main(trace, "clock_nanosleep", "select")
    assert sleep.duration_ns > 20 * MS


@pytest.mark.parametrize("scene", ["signals", "other-stack"])
def test_signal_handlers_that_interrupt_the_recording(scene):
    output, trace = record(*EVERY_CALL, HAZARDS, scene)
    calls, handled = map(int, output.split())
    assert handled > 50 and counts(trace) == dict(open=1, fwrite=calls, write=handled)


def test_handlers_that_jump_out_of_the_recording():
    assert counts(record(*EVERY_CALL, HAZARDS, "jumps")[1])["write"] == 7


def test_each_child_of_a_fork_has_its_own_calls():
    output, trace = record(*EVERY_CALL, HAZARDS, "forks")
    parent, child = map(int, output.split())
    writers = Counter((call.pid, call.tid) for call in trace.os if call.name == "write")
    assert writers == {(parent, parent): 2002, (child, child): 3000}
    # Nothing of the calls by which we attach the child.
    assert set(counts(trace)) == {"open", "write", "waitpid"}


def test_cancellation_happens_where_it_would_without_us():
    found = counts(record(*EVERY_CALL, HAZARDS, "cancel")[1])
    assert found["access"] == 20000 and "pthread_cond_wait" not in found


def test_calls_from_the_destructors_of_more_threads_than_rings():
    output, trace = record(*EVERY_CALL, HAZARDS, "exits")
    assert counts(trace)["write"] == int(output) >= 1200


def test_special_mutexes_answer_as_ever():
    run(HAZARDS, "mutexes")
    assert counts(record(*EVERY_CALL, HAZARDS, "mutexes", timeout=20)[1])["pthread_join"] == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="libc has one version here")
def test_the_old_version_of_a_condition_stays_libcs():
    assert counts(record(*EVERY_CALL, HAZARDS, "versions")[1]) == dict(open=1)


@pytest.mark.skipif("GT_ASAN_RUNTIME" in os.environ, reason="AddressSanitizer is the allocator")
def test_calls_from_an_allocator_and_on_to_another_tool():
    output, trace = record(*EVERY_CALL, "-e", f"LD_PRELOAD={PROGRAMS}/libos_intruder.so", CALLS,
                           "files", trace="osrt,mpi")
    assert output == "5 syncs\n" and counts(trace)["fsync"] == 5


def build_names(output, *flags):
    run("cc", "-w", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", ROOT / "tests/programs/os/os_names.c",
        "-o", output, *flags, "-ldl")


def check_names(expected, *command):
    """Both calls of usleep, by name and through dlsym, are still recorded."""
    assert run(*command).stdout == expected
    output, trace = record(*command)
    assert output == expected and "select" not in counts(trace)
    assert counts(trace)["usleep"] >= 2


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_names_of_libc_that_a_library_defines_stay_its_own(binding):
    build_names("libowner.so", "-DOWNER", "-shared", "-fPIC", f"-Wl,-z,{binding}")
    build_names("libuser.so", "-DUSER", "-shared", "-fPIC", f"-Wl,-z,{binding}")
    assert "sync@GLIBC" in run("nm", "-D", "--with-symbol-versions", "libuser.so").stdout
    build_names("app", "-DLINKED", "./libowner.so", "./libuser.so")
    check_names("111 202 30 5 1.5\n", "./app")


@pytest.mark.parametrize("is_linked", [False, True], ids=["opened", "linked"])
def test_so_do_those_with_a_version_of_their_own(is_linked):
    """Without one, a library that is opened later would get libc's, even without us."""
    build_names("libowner.so", "-DOWNER", "-shared", "-fPIC", "-Wl,--default-symver")
    build_names("app", *["-Wl,--no-as-needed", "./libowner.so"] * is_linked)
    check_names("11 2 3 5 1.5\n", "./app", "./libowner.so")


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_calls_are_recorded_on_their_way_to_a_tool_that_is_linked_in(binding):
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", "libtool.so",
        input="int open64(void) { return -1; } int fsync(int fd) { return fd + 1; }")
    run("cc", "-xc", "-", "-xnone", "./libtool.so", f"-Wl,-z,{binding}", "-o", "app",
        input="int fsync(int); int main(void) { return fsync(6); }")
    assert counts(record(*EVERY_CALL, "./app", status=7)[1]) == dict(fsync=1)


@pytest.mark.skipif("GT_ASAN_RUNTIME" in os.environ, reason="AddressSanitizer pads the frames")
def test_recording_fits_on_a_small_stack():
    output, trace = record(*EVERY_CALL, PROGRAMS / "os_stack")
    assert counts(trace)["usleep"] == 3
    assert max(map(int, output.split())) < 2048


def test_a_script_runs_as_without_us():
    script = "echo one | tr a-z A-Z; cat; sleep 0.01; cat absent 2>&1; exit 3"
    plain = run("sh", "-c", script, input="two\n", status=3).stdout
    output, trace = record("sh", "-c", script, input="two\n", status=3)
    assert output == plain
    assert any(call.kind == SLEEP and call.pid != trace.attrs["pid"] for call in trace.os)


def with_mpi(scene, *flags, trace="osrt,mpi", **options):
    """Open MPI gives every lone rank the same folder, and one that ends removes it."""
    return record(*flags, WITH_MPI, scene, trace=trace, env={**ALONE, "TMPDIR": os.getcwd()},
                  **options)


def test_calls_within_mpi_stay_mpi_time():
    _, trace = with_mpi("within", *EVERY_CALL)
    mpi = {call.name: call for call in trace.rows("mpi_calls")}
    assert mpi["MPI_Comm_free"].duration_ns > 19 * MS
    (sleep,) = on_main(trace, "nanosleep")
    assert sleep.start_ns > mpi["MPI_Comm_free"].start_ns + 19 * MS
    for call in on_main(trace, *counts(trace)):
        assert not any(0 < call.start_ns - outer.start_ns < outer.duration_ns
                       for outer in mpi.values())


def test_without_mpi_in_the_trace_they_are_recorded():
    _, trace = with_mpi("within", trace="osrt")
    assert any(call.duration_ns > 19 * MS for call in on_main(trace, "nanosleep"))


def test_a_jump_out_of_mpi_ends_the_call():
    assert len(on_main(with_mpi("jump", may_lose=True)[1], "nanosleep")) == 1


def test_sleeps_between_polls_leave_few_rows_and_all_their_time():
    output, trace = with_mpi("polls")
    sleeps = on_main(trace, "usleep", "usleep between MPI polls")
    assert len(sleeps) < 200 and len(trace.rows("mpi_calls")) < 200
    assert 1000 * 100 * US < sum(call.duration_ns for call in sleeps) < int(output) + SLACK
    assert sum(fold.count for fold in trace.rows("mpi_polls")) == 1000
    assert len(on_main(trace, "nanosleep")) == 1


def test_calls_are_left_out_while_capture_is_off():
    (sleep,) = on_main(with_mpi("paused")[1], "nanosleep")
    assert sleep.duration_ns > 5 * MS - SLACK
