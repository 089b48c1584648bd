"""Samples, system calls, OpenMP, call sites and readings, in every format of gtexport."""
import csv
import io
import re
from collections import Counter

import pytest

from as_nsys import nsys_csv
from exported import FORMATS, VIEWERS, ask, export, exported, of_kind, sql
from host_job import MEMCPY, PACK, PACK_END, SMOOTH, STRIPPED, host_job
from needs import needs_nsys
from planted import Frame, job, merged
from planted_meters import Meter, follow
from tools import MS

MAIN = "__libc_start_main;main at main.f90:12;"


@pytest.fixture(scope="module")
def timeline(tmp_path_factory):
    return merged(host_job(), tmp_path_factory.mktemp("job"))


def summary(event, *fields):
    return (event.rank, event.name, event.start / MS, event.duration / MS,
            *map(event.fields.get, fields))


def stack_of(event):
    """SQLite has the files with their folders."""
    return event.fields.get("stack", "").replace("/src/", "")


@pytest.mark.parametrize("form", FORMATS)
def test_what_threads_did_and_where(timeline, form):
    found = exported(form, timeline)
    site = "function", "file", "line"
    assert of_kind(found, "stall") == []
    assert [summary(e, "type", *site) for e in of_kind(found, "os", "openmp")] == [
        (1, "fsync", 50, 10, "io", "save", "/src/io.f90", 31),
        (1, "parallel", 70, 10, "parallel", "grid::smooth(double*)", "/src/grid.cc", 7),
        (1, "implicit task", 71, 8, "task", None, None, None),
        (1, "barrier", 76, 4, "wait", None, None, None)]
    assert stack_of(of_kind(found, "os")[0]) == MAIN + "save at io.f90:31"
    assert [summary(e, "cpu") for e in of_kind(found, "descheduled")] == [
        (1, "blocked", 51, 8, 0), (1, "preempted", 60, 4, 0)]
    calls = of_kind(found, "mpi", "cuda")
    assert [tuple(map(e.fields.get, site)) for e in calls] == 2 * [
        ("grid::smooth(double*)", "/src/grid.cc", 7), ("residual", "/src/solve.f90", 140),
        ("libsolver.so+0x1a2b", None, None)]
    assert stack_of(calls[0]) == MAIN + "grid::smooth(double*) at grid.cc:7"

    assert summary(of_kind(found, "gap")[1], "detail", "file", "line", "detail_ns") == (
        1, "host", 10, 80, "pack_halo", "/src/halo.f90", 88, 30 * MS)

    samples = of_kind(found, "sample")
    assert [(e.rank, e.start, e.fields["period_ns"]) for e in samples] == [
        (1, planted.start, MS) for planted in host_job()[1].samples]
    assert Counter(e.fields.get("line") for e in samples) == {88: 18, 95: 12, 7: 18, None: 6}
    if form != "sqlite":
        assert Counter(e.name for e in samples) == {
            "pack_halo": 30, "grid::smooth(double*)": 18, "[libsolver.so]": 6}
    if form != "perfetto":
        assert Counter(map(stack_of, samples)) == {
            MAIN + "pack_halo at halo.f90:95": 12, MAIN + "pack_halo at halo.f90:88;memcpy": 10,
            MAIN + "pack_halo at halo.f90:88": 8, MAIN + "grid::smooth(double*) at grid.cc:7": 18,
            "libsolver.so+0x1a2b": 6}
    if form in (*VIEWERS, "otf2"):
        assert {(e.kind, e.track) for e in of_kind(found, "os", "openmp", "descheduled", "sample")
                } == {("os", "thread 1001"), ("descheduled", "thread 1001 off core"),
                      *(("openmp", f"thread {tid} OpenMP") for tid in (1001, 2001)),
                      *(("sample", f"thread {tid} samples") for tid in (1001, 2001))}
    if form == "otf2":
        assert re.search(r'Name: "fsync".*Role: FILE_IO, Paradigm: NONE', found.definitions)


def test_perfetto_has_the_stacks_as_its_own_even_where_pids_repeat():
    ranks = host_job()
    for rank in ranks:
        rank.pid = lambda process=0: 7
    ranks[0].sample(3 * MS, 5 * MS, *PACK)
    ranks[0].sample(5 * MS, 6 * MS, Frame(b"bad \xff", module="[python]"))
    rows, = ask("perfetto", [str(export("perfetto", merged(ranks))), """
        WITH RECURSIVE chain(id, text) AS (
          SELECT c.id, f.name || '@' || m.name FROM stack_profile_callsite c
          JOIN stack_profile_frame f ON f.id = frame_id
          JOIN stack_profile_mapping m ON m.id = mapping WHERE parent_id IS NULL
          UNION ALL SELECT c.id, text || ';' || f.name FROM chain
          JOIN stack_profile_callsite c ON parent_id = chain.id
          JOIN stack_profile_frame f ON f.id = frame_id)
        SELECT process.name, tid, text, count(*), min(ts) FROM perf_sample JOIN thread USING (utid)
        JOIN process USING (upid) JOIN chain ON chain.id = callsite_id GROUP BY 1, 2, 3"""])

    def text(stack):
        return f"{stack[0].function}@{stack[0].module};" + ";".join(f.function for f in stack[1:])

    assert text(PACK) == text(PACK_END)
    assert sorted(map(tuple, rows)) == sorted(
        (f"rank {rank} on node", tid, stack, count, int(ms * MS))
        for rank, tid, stack, count, ms in [
            (0, 7, text(PACK), 2, 3.5), (0, 7, "bad \ufffd@/[python]", 1, 5.5),
            (1, 7, text(PACK), 20, 10.5), (1, 7, text(MEMCPY), 10, 22.5),
            (1, 7, text(SMOOTH), 10, 40.5), (1, 1007, text(SMOOTH), 8, 71.5),
            (1, 7, f"[libsolver.so]@{STRIPPED[0].module}", 6, 64.5)])


@pytest.mark.parametrize("form", [*VIEWERS, "otf2"])
def test_counters_of_devices_come_once_and_totals_as_rates(timeline, form):
    found = exported(form, timeline, "--from=42ms", "--to=72ms")

    def held(value, *times):
        return [(ms * MS, value) for ms in times]

    readings = range(45, 72, 5)
    assert {key: values for key, values in found.counters.items() if "(" in key[1]} == {
        (0, "GPU 0 utilisation (%)"): held(25, *readings),
        (0, "GPU 0 SM clock (MHz)"): held(1500, *readings),
        (0, "GPU 0 highest SM clock (MHz)"): held(2000, *readings),
        (0, "GPU 0 power (mW)"): held(150_000, 70),
        (0, "GPU 0 power by energy (mW)"): held(200_000, 42, *readings),
        (0, "GPU 0 throttle reasons (bits)"): held(1, 45, 50) + held(0x24, *readings[2:]),
        (0, "ib0 sent (B/s)"): held(2 * 10**9, 42, 45) + held(10**9, *readings[2:])}


@pytest.mark.parametrize("form", ["sqlite", "arrow", "text"])
def test_readings_are_as_they_were_read_and_go_with_a_chosen_rank(timeline, form):
    found = exported(form, timeline, "--ranks=1", "--from=48ms", "--to=56ms")
    assert [summary(e, "host", "device", "gpu", "value", "unit") for e in of_kind(found, "reading")
            if e.name in ("energy", "sent")] == [
        (1, "energy", 50, 0, "node", "GPU-shared", 0, 10**9 + 10_000, "mJ"),
        (1, "sent", 50, 0, "node", "ib0", None, 10**12 + 100 * MS, "B"),
        (1, "energy", 55, 0, "node", "GPU-shared", 0, 10**9 + 11_000, "mJ"),
        (1, "sent", 55, 0, "node", "ib0", None, 55 * MS, "B")]
    assert [e.start / MS for e in of_kind(found, "sample")] == [48.5, 49.5]


def test_a_port_has_no_rate_across_a_pause_and_its_name_stays_text():
    rank, = job(1, 30 * MS)
    rank.capture_gaps.append((12 * MS, 18 * MS))
    follow(rank, b'"\\\xff', Meter.RECEIVED, lambda time: time, period=10 * MS)
    assert exported("json", merged([rank])).counters == {
        (0, '"\\\ufffd received (B/s)'): [(0, 10**9), (20 * MS, 10**9)]}


# Of `nsys export -t sqlite` 2025.3; CUDA_CALLCHAINS is from its manual.
FRAME = ("id symbol module kernelMode thumbCode unresolved specialEntry originalIP unwindMethod "
         "stackDepth")
NSYS_COLUMNS = dict(
    OSRT_API="start end eventClass globalTid nameId returnValue nestingLevel callchainId",
    SCHED_EVENTS="start cpu isSchedIn globalTid threadState threadBlock",
    COMPOSITE_EVENTS="id start cpu threadState globalTid cpuCycles",
    CUDA_CALLCHAINS="id symbol module unresolved originalIP stackDepth",
    OSRT_CALLCHAINS=FRAME, SAMPLING_CALLCHAINS=FRAME)


def test_tables_of_the_host_begin_with_the_columns_of_nsight_systems(timeline):
    path = export("sqlite", timeline)
    for table, columns in NSYS_COLUMNS.items():
        ours = [row["name"] for row in sql(path, f"SELECT name FROM pragma_table_info('{table}')")]
        assert ours[:len(columns.split())] == columns.split()


@needs_nsys
def test_nsys_sums_the_system_calls(timeline):
    rows = csv.DictReader(io.StringIO(nsys_csv(export("sqlite", timeline), "osrt_sum")))
    assert [(row["Name"], row["Num Calls"], row["Total Time (ns)"]) for row in rows] == [
        ("fsync", "1", str(10 * MS))]
