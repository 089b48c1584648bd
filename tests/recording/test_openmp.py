"""gtwrap -t openmp: code from GCC and from Clang on LLVM's runtime, and the ways of being refused.
"""
import ctypes.util
import functools
import shutil
from collections import Counter

import pytest

from needs import needs_libdw
from recorded import PYTHON, one_line, timeline
from tools import MS, PROGRAMS, ROOT, US, run, stats
from traces import File

BY_GCC, OWN_TOOL = PROGRAMS / "omp_work", PROGRAMS / "libomp_tool.so"
SOURCES = ROOT / "tests" / "programs" / "os"
ON_LLVM = ("-e", "LD_PRELOAD=libomp.so.5")
PARALLEL, TASK, WORK, WAIT = range(4)
SLACK = 20 * US

pytestmark = pytest.mark.skipif(not BY_GCC.exists(), reason="the tests were not built by GCC")


@functools.lru_cache
def has_libomp():
    return run(PYTHON, "-S", "-c", "import ctypes; ctypes.CDLL('libomp.so.5')",
               status=None).returncode == 0


@pytest.fixture
def libomp():
    if not has_libomp():
        pytest.skip("LLVM's OpenMP runtime, libomp.so.5, is not installed")


@pytest.fixture(scope="module")
def by_clang(tmp_path_factory):
    path = tmp_path_factory.mktemp("clang") / "omp_work"
    if not shutil.which("clang") or run("clang", "-fopenmp", f"-I{ROOT}", SOURCES / "omp_work.c",
                                        "-o", path, status=None).returncode:
        pytest.skip("clang -fopenmp does not work; it takes libomp-dev")
    return path


@pytest.fixture(params=["gcc", "clang"])
def program(request, libomp):
    return (*ON_LLVM, BY_GCC) if request.param == "gcc" else (request.getfixturevalue("by_clang"),)


def record(*words, **options):
    return run("gtwrap", "-t", "openmp", "-o", "trace", *words, **options), File("trace.h5")


def constructs(*words):
    """The output, and the rows in order, each with its `end_ns` and the one that it lies `within`.
    """
    done, trace = record(*words)
    assert not done.stderr and not trace.rows("holes") and "openmp" in trace.attrs["collectors"]
    rows = sorted(trace.rows("openmp"), key=lambda row: (row.start_ns, -row.duration_ns))
    nests = {}
    for row in rows:
        row.end_ns, nest = row.start_ns + row.duration_ns, nests.setdefault(row.thread, [])
        while nest and nest[-1].end_ns <= row.start_ns:
            nest.pop()
        row.within = nest[-1] if nest else None
        assert not nest or row.end_ns <= row.within.end_ns
        nest.append(row)
    return done.stdout, rows


def named(rows, name):
    return [row for row in rows if row.name == name]


def test_a_workers_wait_ends_with_its_region(program):
    output, rows = constructs(*program, "imbalance")
    assert Counter((row.name, row.kind) for row in rows) == {
        ("parallel", PARALLEL): 2, ("implicit task", TASK): 4, ("implicit barrier", WAIT): 4}
    main = rows[0].thread
    for region, line in zip(named(rows, "parallel"), output.splitlines()):
        start, end = map(int, line.split())
        inside = [row for row in rows if start - SLACK <= row.start_ns <= end]
        assert len(inside) == 5 and all(row.end_ns <= end + SLACK for row in inside)
        (wait,) = [row for row in inside if row.kind == WAIT and row.thread != main]
        assert wait.duration_ns > 15 * MS and wait.end_ns <= region.end_ns
        assert wait.start_ns > start + 10 * MS - SLACK and wait.within.name == "implicit task"


@needs_libdw
def test_every_row_of_a_region_has_the_function_that_began_it(libomp):
    record(*ON_LLVM, BY_GCC, "imbalance")
    job = timeline("trace.h5")
    stacks, rows = job.stacks(0), job.rows("openmp")
    # GCC gives the call no line of its own, so it may seem to be in what was inlined before it.
    assert rows and all("imbalance" in [frame.function for frame in stacks[row.stack]]
                        for row in rows)


def test_loops_tasks_and_waits(program):
    _, rows = constructs(*program, "constructs")
    found = Counter(row.name for row in rows)
    assert (found["parallel"], found["loop"], found["task"], found["taskwait"]) == (1, 2, 66, 31)
    assert found["barrier"] + found["implicit barrier"] == 8
    # Code from GCC does not tell where a `single` ends.
    assert found["single"] == (0 if BY_GCC in program else 2)
    assert sum(row.duration_ns for row in named(rows, "loop")) > 4 * 5 * MS
    longest = max(named(rows, "critical wait"), key=lambda row: row.duration_ns)
    assert longest.duration_ns > 20 * MS and longest.thread != rows[0].thread
    assert all(row.within.kind == TASK for row in named(rows, "loop"))
    report = {row["Name"]: row["Count"] for row in stats("trace.h5", "openmp_sum")}
    assert report == found


def test_nested_regions_and_untied_tasks(program):
    _, rows = constructs(*program, "nested")
    outer, *inner = named(rows, "parallel")
    assert len(inner) == 2 and all(row.within.name == "implicit task" for row in inner)
    assert len(named(rows, "implicit task")) == 6
    assert sum(row.duration_ns for row in named(rows, "task")) > 4 * 10 * MS
    assert all(row.end_ns <= outer.end_ns for row in rows)


def check_refusal(done, trace, *words):
    one_line(done.stderr, "OpenMP is not recorded", *words)
    assert all(word in trace.attrs["openmp_note"] for word in words)
    assert not trace.rows("openmp") and "openmp" not in trace.attrs.get("collectors", "")


def test_libgomp_is_refused_and_the_rest_is_whole():
    done, trace = record("-t", "osrt", BY_GCC, "nested")
    check_refusal(done, trace, "libgomp", " ".join(ON_LLVM))
    assert sum(call.name == "usleep" for call in trace.rows("os_calls")) == 9
    assert "libgomp" in run("gtstats", "trace.h5", "-r", "openmp_sum").stdout


def test_so_is_one_that_is_loaded_later():
    load = f"import ctypes; ctypes.CDLL('{ctypes.util.find_library('gomp')}')"
    check_refusal(*record(PYTHON, "-S", "-c", load), "libgomp")


def test_nothing_is_said_to_a_program_without_openmp():
    done, trace = record("true")
    assert not done.stderr and "openmp_note" not in trace.attrs


@pytest.mark.parametrize("variables, word", [
    (f"LD_PRELOAD=libomp.so.5,OMP_TOOL_LIBRARIES={OWN_TOOL}", "OMP_TOOL_LIBRARIES"),
    (f"LD_PRELOAD=libomp.so.5:{OWN_TOOL}", "tool of its own")], ids=["named", "loaded"])
def test_another_tool_still_works(libomp, variables, word):
    done, trace = record("-e", variables, BY_GCC, "nested")
    check_refusal(done, trace, word)
    assert done.stdout == "own tool\n"


def test_so_does_one_in_the_executable(libomp):
    run("gcc", "-fopenmp", "-rdynamic", f"-I{ROOT}", SOURCES / "omp_work.c", SOURCES / "omp_tool.c",
        "-o", "app")
    done, trace = record(*ON_LLVM, "./app", "nested")
    check_refusal(done, trace, "tool of its own")
    assert done.stdout == "own tool\n"


def test_tools_can_be_disabled(libomp):
    check_refusal(*record(*ON_LLVM, BY_GCC, "nested", env={"OMP_TOOL": "disabled"}), "OMP_TOOL")
