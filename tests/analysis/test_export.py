"""Every format of gtexport has the events of gtstats and gtgaps, and those that were planted."""
import json
from collections import Counter
from functools import lru_cache

import pytest

from cuda_job import cuda_job
from exported import FORMATS, VIEWERS, export, exported, of_kind, read_perfetto
from planted import Cuda, Kind, Space, Thread, job, merged
from random_job import random_job
from tools import DATA, MS, gaps, run

WORK = ("kernel", "copy", "memset", "migration")
REPORTS = "cuda_api_trace,cuda_gpu_trace,mpi_event_trace,nvtx_trace"
every_format = pytest.mark.parametrize("form", FORMATS)


def hand_made():
    """Rank 1 is late for rank 0, loses some records, and is killed in a barrier."""
    zero, one = ranks = job(2, 100 * MS)
    zero.kernel(1 * MS, 10 * MS, "first", zero.launch(0, MS // 2))
    zero.recv(10 * MS, 31 * MS, 1, tag=5, size=64)
    zero.kernel(40 * MS, 50 * MS, "second", zero.launch(39 * MS, 40 * MS))
    zero.cuda(41 * MS, 45 * MS, Cuda.OTHER, "cudaStreamQuery", polls=30, pause=MS)
    zero.stall(46 * MS, 47 * MS)
    zero.send(60 * MS, 62 * MS, 1, tag=6, size=16)
    one.range(5 * MS, 30 * MS, "checkpoint", domain="io", category=3, fields=dict(step=7))
    one.name_category(3, "disk", domain="io")
    one.send(30 * MS, 31 * MS, 0, tag=5, size=64)
    one.holes.append((70 * MS, 75 * MS, 3))
    one.range(80 * MS, None, "end")
    one.hang(90 * MS, "MPI_Barrier")
    one.attributes["ended"] = "signal 9"
    return ranks


def invented(seed):
    """With the names that CUDA's own copies have, from which SQLite takes their kind."""
    ranks = random_job(seed).ranks
    names = dict(copy="[CUDA memcpy Device-to-Host]", memset="[CUDA memset]")
    for work in (work for rank in ranks for work in rank.work):
        work.name = names.get(work.name, work.name)
    return ranks


JOBS = {
    "jacobi": (DATA / "jacobi-h100", []),
    "jacobi, a part": (DATA / "jacobi-h100", ["--ranks=1,3", "--from=700ms", "--to=900ms"]),
    "nccl": (DATA / "cuda-h100" / "nccl", []),
    "managed": (DATA / "cuda-h100" / "managed", []),
    "cuda": (lambda: cuda_job(1, steps=60), []),
    "cuda with ties, in a range": (lambda: cuda_job(2, ties=True), ["--range=solve"]),
    "random": (lambda: invented(3), []),
    "random, a part": (lambda: invented(9), ["--from=100ns", "--to=400ns"]),
    "hand-made": (hand_made, []),
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A job's timeline and flags, and what the reports say of it."""
    @lru_cache(maxsize=None)
    def prepare(name):
        source, flags = JOBS[name]
        folder = tmp_path_factory.mktemp("job")
        if callable(source):
            merged(source(), folder)
        else:
            run("gtmerge", source, "-o", folder / "job.h5")
        words = [folder / "job.h5", *flags]
        reports = {"gaps": gaps(*words, "--by", "gap")}
        for more in ["--by-rank", "-r", REPORTS], ["-r", "mpi_msg_matrix,mpi_wait_sum,capture_sum"]:
            reports.update(json.loads(run("gtstats", *words, "-f", "json", *more).stdout))
        return words, reports

    return prepare


def spans(found, *kinds):
    """A fold's pauses are no part of its duration in the reports."""
    return Counter((e.rank, e.name, e.start, e.duration - e.fields.get("pause_ns", 0))
                   for e in of_kind(found, *kinds))


def listed(rows, name="Name"):
    return Counter((r["Rank"], r[name], r["Start (ns)"], r["Duration (ns)"]) for r in rows)


def without_second_rows(calls):
    """Of an exchange, mpi_event_trace may list the send by itself."""
    return [row for row in calls if row["Duration (ns)"] or row["Event"] != "MPI_Sendrecv"]


def messages_by_pair(found):
    """A viewer has both ends of a message, where both are exported."""
    ranks = {event.rank for event in found.events}
    return Counter((e.fields["sender"], e.fields["receiver"]) for e in of_kind(found, "message")
                   if e.name != "receive" or "note" in e.fields or e.fields["sender"] not in ranks)


@every_format
@pytest.mark.parametrize("name", JOBS)
def test_events_are_those_of_the_reports(prepared, name, form):
    words, reports = prepared(name)
    found = exported(form, *words)
    assert sum(len(reports[report]) for report in REPORTS.split(",")) > 10
    assert spans(found, "cuda") == listed(reports["cuda_api_trace"])
    assert spans(found, *WORK) == listed(reports["cuda_gpu_trace"])
    assert spans(found, "mpi") == listed(without_second_rows(reports["mpi_event_trace"]), "Event")
    assert Counter((e.rank, e.name, e.start, None if e.kind == "mark" or "note" in e.fields
                    else e.duration) for e in of_kind(found, "range", "mark")) == Counter(
        (row["rank"], ":".join([row["domain"]] * bool(row["domain"]) + [row["name"] or ""]),
         row["start_ns"], row["duration_ns"]) for row in reports["nvtx_trace"])
    assert messages_by_pair(found) == {(row["sender"], row["receiver"]): row["messages"]
                                       for row in reports["mpi_msg_matrix"]}
    details = ("range", "late_rank", "root_rank", "root_range", "detail", "detail_ns")
    assert Counter((e.rank, e.name, e.start, e.duration, *map(e.fields.get, details))
                   for e in of_kind(found, "gap")) == Counter(
        tuple(row[column] for column in ("rank", "cause", "start_ns", "idle_ns", *details))
        for row in reports["gaps"])
    if len(words) > 1:
        return
    for column, field in ("mpi_wait_ns", "wait_ns"), ("mpi_unmatched_ns", "unmatched_ns"):
        assert sum(e.fields.get(field, 0) for e in of_kind(found, "mpi")) == sum(
            row[column] or 0 for row in reports["mpi_wait_sum"])
    counted = [e for e in found.events if (e.kind, e.fields.get("note")) != ("mpi", "unfinished")
               and e.kind not in ("rank", "unknown", "stall", "gap", "message", "wait")]
    assert len(counted) == sum(row["events"] for row in reports["capture_sum"])


def summary(event, *fields):
    return (event.rank, event.name, event.start / MS, event.duration / MS,
            *map(event.fields.get, fields))


@every_format
def test_waits_folds_holes_and_a_kill(prepared, form):
    found = exported(form, *prepared("hand-made")[0])
    assert [summary(e, "wait_ns", "pattern", "late_rank", "unmatched_ns", "note")
            for e in of_kind(found, "mpi")] == [
        (0, "MPI_Recv", 10, 21, 20 * MS, "late_sender", 1, None, None),
        (0, "MPI_Send", 60, 2, None, None, None, 2 * MS, None),
        (1, "MPI_Send", 30, 1, 0, None, None, None, None),
        (1, "MPI_Barrier", 90, 10, None, None, None, 10 * MS, "unfinished")]
    assert [summary(e, "count", "pause_ns") for e in of_kind(found, "cuda", "stall")][2:] == [
        (0, "cudaStreamQuery", 41, 4, 30, MS), (0, "ring full", 46, 1, None, None)]
    assert [summary(e, "late_rank", "root_range") for e in of_kind(found, "gap", "unknown")] == [
        (0, "mpi_wait", 10, 30, 1, "io:checkpoint"), (1, "records missing", 70, 5, None, None)]
    checkpoint, end = of_kind(found, "range")
    assert summary(end, "note") == (1, "end", 80, 20, "unfinished")
    if form != "sqlite":
        assert checkpoint.fields["category"] == "disk"
        assert checkpoint.fields.get("payload") == (None if form == "otf2" else "step=7")
    if form != "otf2":
        assert of_kind(found, "rank")[1].fields["note"].startswith(
            "signal 9, in MPI_Barrier; records lost: 3")


@every_format
def test_event_at_the_edge_of_a_window_is_whole_and_a_gap_is_cut(prepared, form):
    found = exported(form, *prepared("hand-made")[0], "--from=30ms", "--to=40ms")
    assert [summary(e) for e in of_kind(found, "mpi", "cuda", "range", "kernel", "gap")] == [
        (0, "MPI_Recv", 10, 21), (0, "host", 30, 10), (0, "cudaLaunchKernel", 39, 1),
        (1, "MPI_Send", 30, 1)]


@pytest.mark.parametrize("form", ["arrow", "text"])
def test_rows_say_where_an_event_was(form):
    rank, = job(1, 1000)
    rank.threads[1] = Thread()
    rank.kernel(20, 30, "k", rank.launch(5, 10, thread=1, result=2), gpu=3, stream=2**31 + 9,
                grid=(64, 2, 1), block=(256, 1, 1))
    rank.copy(30, 40, "Host-to-Device", 2**33, source=Space.PINNED, target=Space.DEVICE, gpu=3)
    rank.mark(50, "m")
    found = exported(form, merged([rank]))
    thread = dict(pid=1000, tid=2000)
    assert [e.fields for e in of_kind(found, "cuda", "kernel", "copy", "mark")] == [
        dict(thread, correlation=1, result=2),
        dict(thread, gpu=3, stream=2**31 + 9, correlation=1, grid="64,2,1", block="256,1,1"),
        dict(gpu=3, stream=7, correlation=2, bytes=2**33, source="pinned", target="device"),
        dict(pid=1000, tid=1000)]


def test_arrow_file_of_several_batches():
    rank, = job(1, 10**6)
    for i in range(66000):
        rank.mark(i + 1, f"m{i % 1000}", fields={"": i} if i % 997 == 0 else {})
    found = exported("arrow", merged([rank]))
    assert found.batches == 2
    assert [(e.start, e.name, e.fields.get("payload")) for e in found.events[1:]] == [
        (i + 1, f"m{i % 1000}", None if i % 997 else str(i)) for i in range(66000)]
    assert list(found.types.items())[:5] == [
        ("rank", "Int32"), ("kind", "Dictionary<Int32, Utf8>"), ("name", "Dictionary<Int32, Utf8>"),
        ("start_ns", "Int64"), ("duration_ns", "Int64")]


@pytest.mark.parametrize("form", VIEWERS)
@pytest.mark.parametrize("seed", [3, 9])
def test_arrows_join_the_ends_of_each_message(form, seed):
    planted = random_job(seed)
    arrows = [(a.rank, a.start, b.rank, b.start)
              for a, b in exported(form, merged(planted.ranks)).arrows if a.kind == "message"]
    sends = [side for side in planted.sides if not side.receives and side.rank in planted.ranks
             and side.partner.rank in planted.ranks]
    assert len(sends) > 5 and sorted(arrows) == sorted(
        (s.rank.rank, s.post.start, s.partner.rank.rank, s.partner.done.end) for s in sends)


@pytest.mark.parametrize("form", VIEWERS)
@pytest.mark.parametrize("begin", [0, 40_000])
def test_arrows_join_launches_to_their_work(form, begin):
    ranks = cuda_job(4, size=2, steps=60, ties=True)
    expected = [(rank.rank, call.start, call.name, work.start, work.name) for rank in ranks
                for call in rank.cuda_calls for work in rank.work
                if call.correlation == work.correlation and min(call.end, work.end) > begin]
    found = exported(form, merged(ranks), f"--from={begin}ns")
    assert len({row[:2] for row in expected}) < len(expected), "no graph has several nodes"
    assert sorted((a.rank, a.start, a.name, b.start, b.name) for a, b in found.arrows
                  if a.rank == b.rank) == sorted(expected)


@pytest.mark.parametrize("form", VIEWERS)
def test_counters_and_tracks(form):
    zero, one = ranks = job(2, 1000)
    zero.threads[0] = Thread(name="main")
    zero.allocate(10, 0x100, 500)
    zero.allocate(30, 0x900, 70, gpu=1)
    zero.allocate(200, 0x200, 300)
    zero.allocate(300, 0x100, 500, is_free=True, gpu=1)
    zero.kernel(150, 160, "a", zero.launch(105, 110))
    zero.kernel(170, 180, "b", zero.launch(115, 120))
    for start, size in (50, 1), (400, 8), (500, 16):
        zero.send(start, start + 10, 1, size=size)
        one.recv(start - 20, start + 20, 0, size=size)
    found = exported(form, merged(ranks), "--from=100ns", "--to=450ns")
    assert found.counters == {
        (0, "GPU 0 device memory"): [(100, 500), (200, 800), (300, 300)],
        (0, "GPU 1 device memory"): [(100, 70)],
        (0, "GPU 0 queued operations"): [(110, 1), (120, 2), (150, 1), (170, 0)],
        (0, "MPI bytes sent"): [(400, 8)]}
    assert {(e.rank, e.kind, e.track) for e in found.events} == {
        (0, "rank", "recording"), (0, "allocation", "memory"), (0, "kernel", "GPU 0 stream 7"),
        (0, "gap", "GPU 0 idle"), (1, "rank", "recording"), (1, "wait", "thread 1001 MPI wait"),
        *((0, kind, "thread 1000 (main)") for kind in ("cuda", "mpi", "message")),
        *((1, kind, "thread 1001") for kind in ("mpi", "message"))}
    assert [summary(e, "late_rank") for e in of_kind(found, "wait")] == [
        (1, "late_sender", 380 / MS, 20 / MS, 0)]


def test_level_that_becomes_unknown_has_no_counter():
    rank, = job(1, 1000)
    for gpu in range(4):
        rank.allocate(10, 0x100 + gpu, 500, gpu=gpu)
    rank.allocate(200, 0x900, 70, is_free=True)
    rank.allocate(210, 0x101, 70, gpu=2)
    rank.allocate(300, 0x103, 500, is_free=True, gpu=3)
    rank.send(400, 410, 0, size=8)
    rank.send(420, 430, 0, size=-1)
    timeline = merged([rank])
    assert exported("json", timeline).counters == {
        (0, "GPU 3 device memory"): [(10, 500), (300, 0)]}
    assert len(exported("json", timeline, "--to=200ns").counters) == 4


@pytest.mark.parametrize("form", ["json", "text"])
def test_time_between_the_chosen_ranges_is_not_the_ranks(form):
    zero, one = ranks = job(2, 1000)
    for rank, start in (zero, 100), (zero, 700), (one, 300):
        rank.range(start, start + 50, "solve")
    found = exported(form, merged(ranks), "--range=solve", "--to=720ns")
    assert [(e.rank, e.start, e.duration) for e in of_kind(found, "rank")] == [
        (0, 100, 50), (0, 700, 20), (1, 300, 50)]


@pytest.mark.parametrize("form", [*VIEWERS, "otf2"])
def test_events_that_overlap_on_one_track_keep_their_times(form):
    rank, = job(1, 10000)
    for i in range(300):
        rank.range(i * 10 + 1, i * 10 + 700, f"r{i}", start_end=True)
        rank.kernel(i * 10, i * 10 + 25 + i % 3 * 20, f"k{i}")
    rank.range(100, 300, "a", domain="x")
    rank.range(200, 400, "b", domain="y")
    rank.mpi(250, 350, "MPI_Barrier", Kind.OTHER)
    found = exported(form, merged([rank]))
    assert sorted((e.name.split(":")[-1], e.start, e.start + e.duration)
                  for e in of_kind(found, "range", "kernel", "mpi")) == sorted(
        (e.name, e.start, e.end) for e in rank.ranges + rank.work + rank.calls)


def test_perfetto_reads_the_json_too(prepared):
    words, _ = prepared("jacobi")
    native, as_json = (read_perfetto(export(form, *words)) for form in VIEWERS)
    for view in (lambda found: ((e.rank, e.kind, e.name, e.track, str(sorted(e.fields.items())))
                                for e in found.events),
                 lambda found: ((a.rank, a.name, b.rank, b.name) for a, b in found.arrows)):
        assert Counter(view(as_json)) == Counter(view(native))
    assert len(native.arrows) > 1000 and len(as_json.counters) == len(native.counters) == 8


HOSTILE = [b"</script><img src=x onerror=alert(1)>", b"it's \"quoted\" \\",
           b"'); DROP TABLE gaps;--", b"two\nlines\tand \x1b[2J", b"not \xff\xc3 utf-8",
           b"not \xfe\xc3 utf-8", b"%s%n", "größe 🚀".encode(), b"long" * 3000]


@every_format
def test_names_stay_text(form):
    rank, = job(1, 1000)
    rank.host, rank.threads[0] = b"".join(HOSTILE[:5]), Thread(name=b"".join(HOSTILE[:5]))
    for i, name in enumerate(HOSTILE):
        rank.range(100 * i + 1, 100 * i + 99, name, fields={name: name})
        rank.kernel(100 * i + 10, 100 * i + 20, name, rank.launch(100 * i + 2, 100 * i + 5))
    names = [name.decode(errors="replace") for name in HOSTILE]
    if form == "otf2":
        names[3] = r"two\x0alines\x09and \x1b[2J"
    path = merged([rank])
    found = exported(form, path)
    assert [e.name for e in of_kind(found, "range")] == names
    assert [e.name for e in of_kind(found, "kernel")] == names
    assert [e.fields["range"] for e in of_kind(found, "gap")] == names[:-1]
    if form in (*VIEWERS, "otf2"):
        assert of_kind(found, "range")[0].track == f"thread 1000 ({''.join(names[:5])})"
    if form not in ("otf2", "sqlite"):
        assert of_kind(found, "range")[4].fields["payload"] == f"{names[4]}={names[4]}"
    if form in ("text", "json"):
        assert not any(byte < 32 for byte in export(form, path).read_bytes() if byte not in b"\t\n")
