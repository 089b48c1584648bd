"""mpi_event_sum, mpi_event_trace and mpi_msg_size_sum on planted traces.

mpi_events/ holds what Nsight Systems 2025.3 reports for `mixed_job`, from `as_nsys.store`.
"""
import random
from pathlib import Path

import pytest

import as_nsys
from needs import needs_nsys
from planted import ANY, Kind, Op, job, op, sizes, write
from tools import DATA, MS, run, stats

REPORTS = ("mpi_event_sum", "mpi_event_trace", "mpi_msg_size_sum")
MB = 10**6


def mixed_job(seed, steps):
    """Only calls that both tools count alike."""
    chance, ranks = random.Random(seed), job(2, (steps + 2) * MS)
    for rank in ranks:
        rank.mpi(10 + rank.rank, 5000, "MPI_Init", Kind.INIT)
    position = 0
    for step in range(1, steps + 1):
        what, root, size = chance.randrange(4), chance.randrange(2), chance.randrange(1, 3 * MB)
        for rank in ranks:
            start = step * MS + 2 * chance.randrange(1000) + rank.rank
            span, is_root = (start, start + chance.randrange(2000, 90000)), rank.rank == root
            if what == 0:
                (rank.send if is_root else rank.recv)(*span, 1 - rank.rank, tag=step, size=size)
            elif what == 1:
                rank.wait(*span)
            elif what == 2:
                rank.collective(*span, position, size=size).ops.append(sizes(2 * size, 2 * size))
            else:
                rank.mpi(*span, "MPI_Bcast", Kind.OTHER,
                         op(Op.FROM_ROOT, root, size=size, serial=position),
                         op(Op.SIZES, root, size=2 * size * is_root, serial=size))
        position += what >= 2
    return ranks


def add_mpi(export, trace):
    common = "start end globalTid textId"
    export.columns.update(
        MPI_RANKS="globalTid rank", MPI_OTHER_EVENTS=common, MPI_START_WAIT_EVENTS=common,
        MPI_P2P_EVENTS=f"{common} tag remoteRank size",
        MPI_COLLECTIVES_EVENTS=f"{common} rootRank size recvSize")
    export.add("MPI_RANKS", trace.global_tid(0), int(trace.attrs["rank"]))
    last_ops = {row.call: row for row in trace.rows("mpi_ops")}
    for number, call in enumerate(trace.rows("mpi_calls")):
        event = (*export.span(call), trace.global_tid(0), export.string(call.name))
        if not (last := last_ops.get(number)):
            export.add(f"MPI_{'START_WAIT' if call.kind == Kind.WAIT else 'OTHER'}_EVENTS", *event)
        elif last.op == Op.SIZES:
            export.add("MPI_COLLECTIVES_EVENTS", *event, last.peer if last.peer >= 0 else None,
                       last.bytes or None, last.serial)
        else:
            export.add("MPI_P2P_EVENTS", *event, last.tag, last.peer, last.bytes)


def lines(report):
    return run("gtstats", "run", "-r", report, "-f", "csv").stdout.splitlines()


def cells(path, report, columns, *flags):
    return [tuple(row[column] for column in columns.split(","))
            for row in stats(path, report, *flags)]


@pytest.mark.parametrize("report", REPORTS)
def test_equals_the_stored_report_of_nsys(report):
    write(mixed_job(1, 16))
    stored = Path(__file__).with_name("mpi_events") / as_nsys.stored_name(report)
    assert lines(report) == stored.read_text().splitlines()


@needs_nsys
@pytest.mark.parametrize("seed", [2, 3])
def test_equals_nsys(seed):
    database = as_nsys.convert(write(mixed_job(seed, 400)), more=[add_mpi])
    for report, text in as_nsys.nsys_csvs(database, REPORTS).items():
        ours, theirs = lines(report), text.splitlines()
        if report == "mpi_msg_size_sum":  # nsys has no order for equal counts
            assert [line.split(",")[1] for line in ours] == [line.split(",")[1] for line in theirs]
            ours, theirs = sorted(ours), sorted(theirs)
        assert ours == theirs


def test_ranks_and_window():
    ranks = job(2, 100 * MS)
    for step in (1, 2, 3):
        ranks[0].send(10 * step * MS, (10 * step + step) * MS, 1, size=step)
        ranks[1].recv(10 * step * MS, (10 * step + 5) * MS, 0, size=step)
    flags = ("--from", "23ms", "--to", "31ms")
    assert cells(write(ranks), "mpi_event_sum", "Rank,Name,Instances,Total Time (ns)", "--by-rank",
                 *flags) == [(0, "MPI_Send", 1, 3 * MS), (1, "MPI_Recv", 2, 10 * MS)]
    assert cells("run", "mpi_event_trace", "Rank,Start (ns)", *flags) == [
        (1, 20 * MS), (0, 30 * MS), (1, 30 * MS)]
    assert cells("run", "mpi_msg_size_sum", "Name,Total Message Volume", "--ranks", 1, *flags) == [
        ("MPI_Recv", 5)]


def test_folds_give_counts_and_totals_only():
    rank, = job(1, MS)
    rank.fold(1000, 51000, polls=400, pause=10000)
    rank.wait(52000, 52100, name="MPI_Test")
    assert list(stats(write([rank]), "mpi_event_sum")[0].values()) == [
        100, 40100, 401, 100, None, None, None, None, "start-wait", "MPI_Test"]
    assert cells("run", "mpi_event_trace", "Start (ns),End (ns),Duration (ns)") == [
        (1000, 51000, 40000), (52000, 52100, 100)]


def test_a_posted_receive_has_what_arrived():
    rank, = job(1, MS)
    taken = rank.irecv(100, 110, 0, wildcard=True, tag=5, size=2 * MB)
    cancelled = rank.irecv(120, 130, 0, tag=6)
    rank.irecv(140, 150, 0, wildcard=True)
    rank.send(160, 170, 0, tag=5, size=2 * MB)
    rank.wait(200, 300, taken, op(Op.CANCELLED, 0, serial=cancelled[0]), name="MPI_Waitall")
    # The trace has calls in order of their ends, and so this completion before its posting.
    rank.wait(410, 420, rank.irecv(400, 430, 0, thread=1, wildcard=True, tag=7, size=3 * MB))
    assert cells(write([rank]), "mpi_event_trace", "Event,Tag,PeerRank,Size (MB)") == [
        ("MPI_Irecv", 5, 0, 2), ("MPI_Irecv", 6, 0, None), ("MPI_Irecv", None, ANY, None),
        ("MPI_Send", 5, 0, 2), ("MPI_Waitall", None, None, None), ("MPI_Irecv", 7, 0, 3),
        ("MPI_Wait", None, None, None)]
    assert cells("run", "mpi_msg_size_sum", "Name,Instances,Total Message Volume") == [
        ("MPI_Irecv", 2, 5 * MB), ("MPI_Send", 1, 2 * MB)]
    assert run("gtstats", "run", "-r", "mpi_msg_size_sum").stderr.endswith(
        "not recorded, of MPI_Irecv\n")


def test_exchanges():
    rank, = job(1, MS)
    send = op(Op.SEND, 0, 1, MB)
    for start, ops in ((100, [op(Op.RECV, 0, 1, MB), send]), (200, [op(Op.RECV, 0, 2, 0), send]),
                       (300, [send]), (400, [])):
        rank.mpi(start, start + 50, "MPI_Sendrecv", Kind.WAIT, *ops)
    assert cells(write([rank]), "mpi_event_trace", "Start (ns),Duration (ns),Tag,Size (MB)") == [
        (100, 50, 1, 1), (200, 0, 1, 1), (200, 50, 2, 0), (300, 50, 1, 1), (400, 50, None, None)]
    assert cells("run", "mpi_event_sum", "Source,Instances") == [("p2p", 3), ("other", 1)]
    assert cells("run", "mpi_msg_size_sum", "Instances,Total Message Volume") == [(5, 4 * MB)]


def test_older_traces_lack_the_sizes_of_collectives():
    """See test_stored_files.py: six neighbours get a row of 4,096 doubles 51 times."""
    rows = {(row.pop("Source"), row.pop("Name")): row
            for row in stats(DATA / "jacobi-h100", "mpi_msg_size_sum")}
    for name in ("MPI_Isend", "MPI_Irecv"):
        assert rows["p2p", name]["Total Message Volume"] == 6 * 51 * 4096 * 8
    for source in ("coll_send", "coll_recv"):
        assert set(rows[source, "MPI_Allreduce"].values()) == {None}


def test_an_older_timeline_has_times_only():
    path = DATA / "format-1" / "timeline.h5"
    assert (None, "MPI_Init", 4) in cells(path, "mpi_event_sum", "Source,Name,Instances")
    assert set(cells(path, "mpi_event_trace", "Tag,PeerRank,RootRank,Size (MB)")) == {(None,) * 4}
    done = run("gtstats", path, "-r", "mpi_msg_size_sum")
    assert "merge the traces again" in done.stderr and "can be listed" in done.stdout
