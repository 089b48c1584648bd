"""Runs gtexport, and reads each format back with software that is not ours, into one form."""
import atexit
import json
import os
import re
import shutil
import subprocess
from collections import defaultdict, namedtuple
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tools import DATA, ROOT, run

READERS = ROOT / "build" / "readers"  # where scripts/test installs them
EXTENSIONS = dict(perfetto="pftrace", json="json", otf2="otf2", sqlite="sqlite", arrow="arrow",
                  text="txt")
FORMATS = list(EXTENSIONS)
VIEWERS = ["perfetto", "json"]

# The duration of an instant is 0. `track` is a name, where the format has tracks.
Event = namedtuple("Event", "rank kind name start duration fields track", defaults=[None])


def lack(what):
    assert os.environ.get("CI") != "true", what
    pytest.skip(what)


@lru_cache(maxsize=None)
def need_library(form):
    timeline = DATA / "format-1" / "timeline.h5"
    said = run("gtexport", timeline, "-t", form, "--to=1ns", "-o", os.devnull, status=None).stderr
    if "built without" in said:
        lack(said)


def export(form, source, *flags):
    need_library(form)
    path = Path(f"out.{EXTENSIONS[form]}").resolve()
    assert not run("gtexport", source, "-o", path, *flags).stdout
    return path


def program(name):
    return shutil.which(name) or lack(f"{name} is not on PATH")


@lru_cache(maxsize=None)
def node_reader(name):
    """They are slow to start, so one serves all tests."""
    needs = dict(perfetto="perfetto/**/trace_processor.wasm", arrow="arrow/node_modules/apache-*")
    found = next(READERS.glob(needs[name]), None) or lack(f"no reader for {name}")
    reader = subprocess.Popen(
        [program("node"), Path(__file__).parent / "readers" / f"{name}.cjs", found.parent],
        env=dict(NODE_PATH=found.parent), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        encoding="utf-8")
    atexit.register(reader.communicate)
    return reader


def ask(name, request):
    reader = node_reader(name)
    print(json.dumps(request), file=reader.stdin, flush=True)
    return json.loads(reader.stdout.readline())


def rank_in(title):
    return int(re.match(r"rank (\d+)", title)[1])


def read_perfetto(path):
    """Also takes a JSON file. `arrows` are pairs of events, and `counters` lists of readings."""
    troubles, slices, fields, flows, readings = ask("perfetto", [
        str(path),
        "SELECT name FROM stats WHERE value AND (severity != 'info' OR name GLOB 'flow*')",
        """SELECT s.id, p.name, category, ifnull(s.name, ''), ts, dur, ifnull(own.name, thread.name)
           FROM slice s LEFT JOIN process_track own ON own.id = track_id
           LEFT JOIN thread_track t ON t.id = track_id LEFT JOIN thread USING (utid)
           JOIN process p ON p.upid = ifnull(own.upid, thread.upid)""",
        """SELECT slice.id, key, ifnull(int_value, string_value)
           FROM slice JOIN args USING (arg_set_id)""",
        "SELECT slice_out, slice_in FROM flow",
        """SELECT p.name, t.name, ts, value FROM counter JOIN process_counter_track t
           ON t.id = track_id JOIN process p USING (upid) ORDER BY ts"""])
    assert troubles == []
    events = {number: Event(rank_in(title), kind, name, start, duration, {}, track)
              for number, title, kind, name, start, duration, track in slices}
    for number, key, value in fields:
        events[number].fields[key.split(".", 1)[-1]] = value
    counters = defaultdict(list)
    for title, name, time, value in readings:
        counters[rank_in(title), name].append((time, value))
    return SimpleNamespace(events=list(events.values()), counters=counters,
                           arrows=[(events[out], events[into]) for out, into in flows])


def check_nesting(events):
    ends = []
    for event in events:
        while ends and ends[-1] <= event.start:
            ends.pop()
        assert not ends or event.start + event.duration <= ends[-1], event
        ends.append(event.start + event.duration)


def read_json(path):
    """By Python's parser, because Perfetto may read a time as 1 ns less than it is."""
    records = json.loads(path.read_bytes().decode(), parse_float=Decimal)["traceEvents"]
    titles = {(r["name"], r["pid"], r["tid"]): r["args"].get("name")
              for r in records if r["ph"] == "M"}
    lanes, counters, leaving, arriving = defaultdict(list), defaultdict(list), {}, []
    for r in records:
        rank = rank_in(titles["process_name", r["pid"], 1])
        if r["ph"] == "C":
            counters[rank, r["name"]].append((r["ts"] * 1000, r["args"]["value"]))
        elif r["ph"] == "X":
            event = Event(rank, r["cat"], r["name"], int(r["ts"] * 1000), int(r["dur"] * 1000),
                          r.get("args", {}), titles["thread_name", r["pid"], r["tid"]])
            lanes[r["pid"], r["tid"]].append(event)
            if r.get("flow_out"):
                assert leaving.setdefault(r["bind_id"], event) is event
            if r.get("flow_in"):
                arriving.append((r["bind_id"], event))
    for lane in lanes.values():
        check_nesting(lane)
    return SimpleNamespace(events=[event for lane in lanes.values() for event in lane],
                           counters=counters,
                           arrows=[(leaving[arrow], event) for arrow, event in arriving])


def otf2_attributes(text):
    found = re.findall(r'\("(\w+)" <\d+>; \w+; (?:(-?\d+)|"(.*?)" <\d+>)\)', text)
    return {name: int(number) if number else string for name, number, string in found}


def otf2_mpi_record(what, rank, time, text, within):
    """Ranks and sizes are None where undefined."""
    def number(label):
        found = re.search(rf"\b(?:{label}): (\d+)", text)
        return int(found[1]) if found and int(found[1]) not in (2**32 - 1, 2**64 - 1) else None

    comm = re.search(r'Communicator: "(.*?)" <(\d+)>', text) or [None] * 3
    operation = re.search(r"Operation: (\w+)", text) or [None] * 2
    return SimpleNamespace(
        what=what, rank=rank, time=time, within=within, comm=comm[2], comm_name=comm[1],
        operation=operation[1], peer=number("Receiver|Sender|Root"), tag=number("Tag"),
        bytes=number("Length|Sent"), received=number("Received"), request=number("Request"))


def read_otf2(path):
    """`records` are MPI's, in order of time, and `comms` the members of each by its number."""
    done = run(program("otf2-print"), "-Werror", "-A", path)
    assert done.stderr == ""
    head, body = done.stdout.split("=== Events", 1)
    regions = {number: (kind, name) for number, name, kind in re.findall(
        r'^REGION +(\d+) +Name: "(.*)" <\d+> \(Aka\. .*Descr\.: "(\w+)"', head, re.M)}
    places = {number: (name, int(count), rank_in(group))
              for number, name, count, group in re.findall(
                  r'^LOCATION +(\d+) +Name: "(.*)" <.*Events: (\d+), Group: "(.*)"', head, re.M)}
    groups = {number: [int(rank) for rank in re.findall(r'(\d+) \("', members)] for number, members
              in re.findall(r"^GROUP +(\d+) .*COMM_GROUP.* Members?:(.*)", head, re.M)}
    comms = {number: groups[group] for number, group in re.findall(
        r'^COMM +(\d+) .*Group: "" <(\d+)>', head, re.M)}
    events, records, stacks, times = [], [], defaultdict(list), defaultdict(list)
    counters = defaultdict(list)
    for what, place, time, text, more in re.findall(
            r"^([A-Z_]+) +(\d+) +(\d+)(.*)(\n +ADDITIONAL.*)?", body, re.M):
        (track, _, rank), stack, time = places[place], stacks[place], int(time)
        times[place].append(time)
        if what == "METRIC":
            counters[rank, track].append((time, int(re.search(r"UINT64; (\d+)", text)[1])))
            continue
        if what not in ("ENTER", "LEAVE"):
            records.append(otf2_mpi_record(what, rank, time, text, stack and stack[-1].name))
            continue
        kind, name = regions[re.search(r"<(\d+)>$", text)[1]]
        if what == "ENTER":
            stack.append(Event(rank, kind, name, time, None, otf2_attributes(more), track))
        else:
            assert (stack[-1].kind, stack[-1].name) == (kind, name)
            events.append(stack.pop())
            events[-1] = events[-1]._replace(duration=time - events[-1].start)
    assert not any(stacks.values())
    assert all(len(times[place]) == count and times[place] == sorted(times[place])
               for place, (_, count, _) in places.items())
    for r in records:
        if r.what in ("MPI_SEND", "MPI_ISEND", "MPI_RECV", "MPI_IRECV"):
            ends = (r.rank, r.peer) if "SEND" in r.what else (r.peer, r.rank)
            fields = dict(zip(("sender", "receiver"), ends), bytes=r.bytes, tag=r.tag,
                          note="unmatched" if "(unmatched" in r.comm_name else None)
            events.append(Event(r.rank, "message", "send" if "SEND" in r.what else "receive",
                                r.time, 0, known(fields)))
    return SimpleNamespace(events=events, records=records, comms=comms, counters=counters,
                           definitions=head)


def sql(path, query):
    return json.loads(run(program("sqlite3"), "-bail", "-json", path, query).stdout or "[]")


def known(fields):
    return {name: value for name, value in fields.items() if value is not None}


def string(column):
    return f"(SELECT value FROM StringIds WHERE id = {column})"


def sql_events(kind, name, table, *fields, start="start", duration="end - start"):
    pairs = ", ".join("'{}', {}".format(*(field.split("=", 1) * 2)[:2]) for field in fields)
    return (f"SELECT rank, {kind} kind, {name} name, {start} start, ifnull({duration}, 0) duration,"
            f" json_object({pairs}) fields FROM {table}")


def code_in(table, chain="e.callchainId"):
    """The fields that a row's frames give."""
    own = f"FROM {table} WHERE id = {chain} AND own"
    frame = f"{string('f.symbol')} || ifnull(' at ' || {string('f.file')} || ':' || f.line, '')"
    return [f"function=(SELECT {string('symbol')} {own})", f"file=(SELECT {string('file')} {own})",
            f"line=(SELECT line {own})",
            f"""stack=(SELECT group_concat(frame, ';') FROM (SELECT {frame} frame FROM {table} f
                       WHERE f.id = {chain} ORDER BY stackDepth DESC))"""]


SWITCHES = """(SELECT *, lead(start) OVER (PARTITION BY globalTid ORDER BY start, isSchedIn DESC)
               end FROM SCHED_EVENTS) WHERE NOT isSchedIn"""
FOLD = ["count=nullif(calls, 1)", "pause_ns=iif(calls > 1, pause_ns, NULL)"]
COPY_NAME = "(SELECT '[CUDA memcpy '||label||']' FROM ENUM_CUDA_MEMCPY_OPER WHERE id = copyKind)"
RANGE_NAME = """ifnull((SELECT text || ':' FROM NVTX_EVENTS d WHERE d.eventType = 75 AND
    d.domainId = e.domainId AND d.globalTid >> 24 = e.globalTid >> 24), '') || text"""
ALL_EVENTS = " UNION ALL ".join([
    sql_events("'rank'", "host", "ranks", "note", start="start_ns", duration="end_ns - start_ns"),
    sql_events("'kernel'", string("demangledName"), "CUPTI_ACTIVITY_KIND_KERNEL", "wait_ns",
               "late_rank"),
    sql_events("iif(copyKind > 10, 'migration', 'copy')", COPY_NAME, "CUPTI_ACTIVITY_KIND_MEMCPY",
               "bytes"),
    sql_events("'memset'", "'[CUDA memset]'", "CUPTI_ACTIVITY_KIND_MEMSET", "bytes"),
    sql_events("'graph'", "'[CUDA graph]'", "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"),
    sql_events("'cuda'", string("nameId"), "CUPTI_ACTIVITY_KIND_RUNTIME e", *FOLD,
               *code_in("CUDA_CALLCHAINS")),
    sql_events("'os'", string("nameId"), "OSRT_API e", "type", *code_in("OSRT_CALLCHAINS")),
    sql_events("'openmp'", "name", "openmp e", "type", *code_in("callchains"), start="start_ns",
               duration="duration_ns"),
    sql_events("'descheduled'", "iif(preempted, 'preempted', 'blocked')", SWITCHES, "cpu"),
    sql_events("'sample'", "''", "COMPOSITE_EVENTS e", "period_ns",
               *code_in("SAMPLING_CALLCHAINS", "e.id"), duration="0"),
    sql_events("'reading'", "meter", "readings", "host", "device", "gpu", "value", "unit",
               start="time_ns", duration="0"),
    sql_events("'stall'", string("nameId"), "PROFILER_OVERHEAD"),
    sql_events("'page_fault'", "'CPU page fault'", "CUDA_UM_CPU_PAGE_FAULT_EVENTS", duration="0"),
    sql_events("'page_fault'", "'GPU page fault'", "CUDA_UM_GPU_PAGE_FAULT_EVENTS"),
    sql_events("'allocation'", "iif(memoryOperationType, 'free', 'allocate')",
               "CUDA_GPU_MEMORY_USAGE_EVENTS", "bytes", duration="0"),
    sql_events("iif(eventType = 34, 'mark', 'range')", RANGE_NAME,
               "NVTX_EVENTS e WHERE eventType IN (34, 59, 60)", "note"),
    *(sql_events("'mpi'", string("textId"), f"MPI_{table}_EVENTS e WHERE calls", *FOLD, "wait_ns",
                 "unmatched_ns=nullif(unmatched_ns, 0)", "pattern", "late_rank", "note", "comm",
                 *code_in("callchains"))
      for table in ("P2P", "COLLECTIVES", "START_WAIT", "OTHER")),
    sql_events("'gap'", "cause", "gaps", "range", "late_rank", "root_rank", "root_range", "detail",
               "file", "line", "detail_ns", start="start_ns", duration="idle_ns"),
    sql_events("'unknown'", "reason", "unknown", start="start_ns", duration="duration_ns"),
    sql_events("'message'", "state", "(SELECT sender rank, * FROM messages)", "sender", "receiver",
               "tag", "bytes", start="start_ns", duration="duration_ns")])


def read_sqlite(path):
    return SimpleNamespace(events=[Event(**{**row, "fields": known(json.loads(row["fields"]))})
                                   for row in sql(path, ALL_EVENTS)])


def read_arrow(path):
    table = ask("arrow", str(path))
    events = [Event(row.pop("rank"), row.pop("kind"), row.pop("name", ""), row.pop("start_ns"),
                    row.pop("duration_ns", 0), row) for row in table.pop("rows")]
    return SimpleNamespace(events=events, **table)


def read_text(path):
    events = []
    for line in path.read_bytes().decode().split("\n")[1:-1]:
        start, duration, rank, kind, name, *rest = line.split("\t")
        fields = {key: json.loads(value) for key, value in (field.split("=", 1) for field in rest)}
        events.append(Event(int(rank), kind, json.loads(name), int(start), int(duration or 0),
                            fields))
    return SimpleNamespace(events=events)


def exported(form, source, *flags):
    return globals()[f"read_{form}"](export(form, source, *flags))


def of_kind(found, *kinds):
    return sorted((event for event in found.events if event.kind in kinds),
                  key=lambda event: (event.rank, event.start, -event.duration, event.name))
