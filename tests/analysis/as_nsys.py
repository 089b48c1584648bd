"""Lets Nsight Systems compute its reports from gtwrap's traces, as an oracle for gtstats.

The traces are read with h5py alone and written as an SQLite file in the schema of `nsys export`.
Times count from the earliest start, as in a timeline, so the traces must share a clock.

    PYTHONPATH=tests as_nsys.py TRACES FOLDER [REPORT ...]    stores FOLDER/REPORT.csv for each
"""
import csv
import io
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from tools import NO_NSYS, NSYS
from traces import File

KERNEL_REPORTS = ("cuda_gpu_kern_sum cuda_gpu_kern_gb_sum cuda_gpu_sum cuda_api_gpu_sum "
                  "cuda_gpu_trace cuda_kern_exec_sum cuda_kern_exec_trace nvtx_kern_sum").split()
REPORTS = [
    *(report + option for report in KERNEL_REPORTS for option in ("", ":base", ":mangled")),
    *"cuda_api_sum cuda_api_trace cuda_gpu_mem_time_sum cuda_gpu_mem_size_sum um_sum um_total_sum "
     "nvtx_sum nvtx_pushpop_sum nvtx_startend_sum nvtx_gpu_proj_sum nvtx_gpu_proj_trace "
     "nvtx_pushpop_trace".split()]

ON_GPU = "start end deviceId contextId greenContextId streamId correlationId globalPid"
COLUMNS = {
    "StringIds": "id value",
    "ThreadNames": "nameId priority globalTid",
    "TARGET_INFO_GPU": "id name uuid",
    "ENUM_CUDA_MEMCPY_OPER": "id label",
    "ENUM_CUDA_MEM_KIND": "id label",
    "META_DATA_EXPORT": "name value",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start end globalTid correlationId nameId returnValue",
    "CUPTI_ACTIVITY_KIND_KERNEL":
        f"{ON_GPU} demangledName shortName mangledName registersPerThread gridX gridY gridZ "
        "blockX blockY blockZ staticSharedMemory dynamicSharedMemory",
    "CUPTI_ACTIVITY_KIND_MEMCPY":
        f"{ON_GPU} bytes copyKind srcKind dstKind migrationCause virtualAddress",
    "CUPTI_ACTIVITY_KIND_MEMSET": f"{ON_GPU} value bytes memKind",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": f"{ON_GPU} graphId",
    "CUDA_UM_CPU_PAGE_FAULT_EVENTS": "start globalPid address",
    "CUDA_UM_GPU_PAGE_FAULT_EVENTS": "start end globalPid deviceId address numberOfPageFaults",
    "NVTX_EVENTS": "start end eventType category color text globalTid endGlobalTid textId domainId",
}
WAYS = ("Unknown,Host-to-Device,Device-to-Host,Host-to-Array,Array-to-Host,Array-to-Array,"
        "Array-to-Device,Device-to-Array,Device-to-Device,Host-to-Host,Peer-to-Peer,"
        "Unified Host-to-Device,Unified Device-to-Host,Unified Device-to-Device").split(",")
SPACES = "Pageable,Pinned,Device,Array,Managed,Device Static,Managed Static,Unknown".split(",")
FIRST_MIGRATION, UNKNOWN = WAYS.index("Unified Host-to-Device"), SPACES.index("Unknown")
EVENT_TYPES = {0: 59, 2: 60, 4: 34}  # by nvtx/action: push, start, mark
DOMAIN_CREATED = 75


class Row(SimpleNamespace):
    def __getattr__(self, column):
        """Optional columns may be absent."""
        return None


class Trace(File):
    def __init__(self, path):
        super().__init__(path, errors="replace")
        self.threads = self.rows("threads")

    def rows(self, table):
        return [Row(**vars(row)) for row in super().rows(table)]

    def global_tid(self, thread):
        return global_pid(self.threads[thread].pid) | self.threads[thread].tid


class Export:
    """The rows of each table, until `write`. To add a table, add it to `columns`."""

    def __init__(self, origin):
        self.origin = origin
        self.columns, self.rows, self.strings = dict(COLUMNS), defaultdict(list), {}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, *row):
        self.rows[table].append(row)

    def span(self, row):
        return row.start_ns - self.origin, row.start_ns + row.duration_ns - self.origin

    def write(self, path):
        """As nsys does, leaves out tables without rows, and puts events in order of time."""
        self.rows["StringIds"] = [(number, text) for text, number in self.strings.items()]
        Path(path).unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.rows.items():
                names = self.columns[table].split()
                if names[0] == "start":
                    rows.sort(key=lambda row: row[0])
                typed = ["id INTEGER PRIMARY KEY" if name == "id" else f'"{name}"'
                         for name in names]
                database.execute(f"CREATE TABLE {table} ({', '.join(typed)})")
                database.executemany(
                    f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(names))})", rows)


def global_pid(pid):
    return 1 << 48 | pid << 24


def memory_kind(space):
    """nsys has "unknown" last, where CUPTI has it first."""
    return ((space or 0) - 1) % len(SPACES)


def base_name(name):
    """A kernel's own name: no return type, scope, template arguments or parameters."""
    name = name.replace("(anonymous namespace)", "")
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\{[^{}]*\}|\[[^][]*\]", "", name)) != name:
        name = shorter
    return re.split(r"::| ", name.strip())[-1]


def add_threads(export, trace):
    names = {row.thread: row.name for row in trace.rows("thread_names")}
    for number, thread in enumerate(trace.threads):
        if name := names.get(number) or thread.os_name:
            priority = None if thread.priority == -1 else thread.priority
            export.add("ThreadNames", export.string(name), priority, trace.global_tid(number))


def add_calls(export, trace):
    """A fold of queries becomes that many calls, which share its time as evenly as they can."""
    for call in trace.rows("cuda_calls"):
        start, _ = export.span(call)
        count, time = call.polls or 1, call.duration_ns - (call.pause_ns if call.polls else 0)
        for i in range(count):
            end = start + (time + i) // count
            export.add("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, trace.global_tid(call.thread),
                       call.correlation & 0xffffffff, export.string(call.name), call.result)
            start = end


def add_work(export, trace):
    ordinals = {device.device: device.ordinal for device in trace.rows("devices")}
    for device in trace.rows("devices"):
        export.add("TARGET_INFO_GPU", device.ordinal, device.name, device.uuid)
    pids = {call.correlation: trace.threads[call.thread].pid for call in trace.rows("cuda_calls")}
    for w in trace.rows("gpu"):
        where = (*export.span(w), ordinals[w.device], w.context, w.green_context or None, w.stream,
                 w.correlation & 0xffffffff,
                 global_pid(pids.get(w.correlation, trace.attrs["pid"])))
        if w.kind == 0:
            names = map(export.string, (w.name, base_name(w.name), w.symbol))
            export.add("CUPTI_ACTIVITY_KIND_KERNEL", *where, *names, w.registers, w.grid_x,
                       w.grid_y, w.grid_z, w.block_x, w.block_y, w.block_z, w.static_shared,
                       w.dynamic_shared)
        elif w.kind == 1:
            way = WAYS.index(w.name[len("[CUDA memcpy "):-1])
            export.add("CUPTI_ACTIVITY_KIND_MEMCPY", *where, w.bytes, way, memory_kind(w.source),
                       memory_kind(w.target), None, None)
        elif w.kind == 2:
            export.add("CUPTI_ACTIVITY_KIND_MEMSET", *where, 0, w.bytes, memory_kind(w.target))
        else:
            export.add("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", *where, w.graph)


def add_paging(export, trace):
    for row in trace.rows("paging"):
        (start, end), pid, ordinal = export.span(row), global_pid(row.pid), row.device & 0xffff
        if row.kind == 3:
            export.add("CUDA_UM_CPU_PAGE_FAULT_EVENTS", start, pid, row.address)
        elif row.kind == 4:
            export.add("CUDA_UM_GPU_PAGE_FAULT_EVENTS", start, end, pid, ordinal, row.address,
                       row.amount)
        else:
            export.add("CUPTI_ACTIVITY_KIND_MEMCPY", start, end, ordinal, 0, None, 0, None, pid,
                       row.amount, FIRST_MIGRATION + row.kind, UNKNOWN, UNKNOWN, row.reason,
                       row.address)


def add_ranges(export, trace):
    """A range that never ended lasts to the end of its trace, as it does in a timeline."""
    events = trace.rows("nvtx")
    ends = {event.serial: event for event in events if event.action not in EVENT_TYPES}
    domains = {}
    for event in events:
        if event.action not in EVENT_TYPES:
            continue
        start, tid = event.time_ns - export.origin, trace.global_tid(event.thread)
        domain = (tid >> 24, event.domain)
        if event.domain and domain not in domains:
            domains[domain] = len(domains) + 1
            export.add("NVTX_EVENTS", start, None, DOMAIN_CREATED, None, None, event.domain, tid,
                       None, None, domains[domain])
        last = ends.get(event.serial, Row(time_ns=trace.attrs["end_ns"], thread=event.thread))
        export.add("NVTX_EVENTS", start,
                   None if event.action == 4 else last.time_ns - export.origin,
                   EVENT_TYPES[event.action], event.category or None, event.colour or None,
                   event.name, tid,
                   None if last.thread == event.thread else trace.global_tid(last.thread), None,
                   domains.get(domain, 0))


def convert(traces, path="job.sqlite", more=()):
    """`traces` is a trace or a folder of them. Each of `more` is called as `add_ranges` is."""
    files = sorted(Path(traces).glob("*.h5")) if Path(traces).is_dir() else [traces]
    ranks = sorted(map(Trace, files), key=lambda trace: trace.attrs["rank"])
    export = Export(min(trace.attrs["start_ns"] for trace in ranks))
    export.rows["ENUM_CUDA_MEMCPY_OPER"] = list(enumerate(WAYS))
    export.rows["ENUM_CUDA_MEM_KIND"] = list(enumerate(SPACES))
    export.rows["ThreadNames"] = []
    export.add("META_DATA_EXPORT", "EXPORT_SCHEMA_VERSION", "3.20.3")
    for trace in ranks:
        for add in (add_threads, add_calls, add_work, add_paging, add_ranges, *more):
            add(export, trace)
    export.write(path)
    return path


def nsys_csvs(database, reports, *flags):
    """The text of each report, from one run of nsys. It is empty if nsys finds no data."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"{folder}/{number}" for number in range(len(reports))]
        done = subprocess.run(
            [NSYS, "stats", "-q", "-f", "csv", *flags, "-r", ",".join(reports), "-o",
             ",".join(outputs), database], capture_output=True, text=True, check=True)
        assert "ERROR" not in done.stdout + done.stderr, done.stdout + done.stderr
        return {report: b"".join(path.read_bytes() for path in
                                 Path(folder).glob(f"{number}_*")).decode()
                for number, report in enumerate(reports)}


def nsys_csv(database, report, *flags):
    return nsys_csvs(database, [report], *flags)[report]


def comparable(text):
    """A report's CSV as it is, unless it lists ranges. Then their ids, which are arbitrary, count
    in order of mention, and NameTree lacks the quote that keeps spreadsheets from running it."""
    rows = list(csv.reader(io.StringIO(text)))
    if not rows or "RangeId" not in rows[0]:
        return text
    first, ids = rows[0].index("RangeId"), {}
    for row in rows[1:]:
        row[first:first + 3] = [
            re.sub(r"\d+", lambda id_: str(ids.setdefault(id_[0], len(ids))), cell)
            for cell in row[first:first + 3]]
        row[-1] = row[-1].removeprefix("'")
    return "".join(f"{row}\n" for row in rows)


def stored_name(report):
    return report.replace(":", "+") + ".csv"


def store(traces, folder, reports=REPORTS, more=()):
    """Leaves out the reports without data."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        texts = nsys_csvs(convert(traces, f"{scratch}/job.sqlite", more), reports)
    for report, text in texts.items():
        if text:
            Path(folder, stored_name(report)).write_bytes(text.encode())


if __name__ == "__main__":
    if len(sys.argv) < 3 or not NSYS:
        sys.exit(__doc__ if NSYS else NO_NSYS)
    store(sys.argv[1], sys.argv[2], sys.argv[3:] or REPORTS)
