"""gtstats' MPI reports on tests/programs/mpi_arguments.c, against what Nsight Systems recorded.

mpi_arguments.csv is `nsys_events` of Nsight Systems 2025.3 under Open MPI 4.1.
"""
import csv
import functools
import sqlite3
from collections import Counter, defaultdict, namedtuple
from contextlib import closing
from pathlib import Path

import pytest

import mpis
from needs import needs_nsys
from tools import NSYS, run, stats

RANKS, ROOT, INT = 3, 1, 4
Event = namedtuple("Event", "rank source name tag peer root size sent received",
                   defaults=[None] * 6)
UNLISTED = ("MPI_Probe", "MPI_Mprobe", "MPI_Request_free", "MPI_Comm_", "MPI_Intercomm_",
            "MPI_Cart_", "MPI_Neighbor_")
every_library = pytest.mark.parametrize("library", mpis.ALL)


def nsys_events(database, rank):
    tables = {"p2p": ("P2P", "tag, remoteRank, NULL, size"),
              "collectives": ("COLLECTIVES", "NULL, NULL, rootRank, NULL, size, recvSize"),
              "start-wait": ("START_WAIT", "NULL"), "other": ("OTHER", "NULL")}
    with closing(sqlite3.connect(database)) as export:
        rows = [(start, end, Event(rank, source, *cells))
                for source, (table, columns) in tables.items()
                for start, end, *cells in export.execute(
                    f"SELECT start, end, value, {columns} FROM MPI_{table}_EVENTS"
                    " JOIN StringIds ON id = textId")]
    return [event for *_, event in sorted(rows, key=lambda row: row[:2])]


def stored_events():
    with open(Path(__file__).with_name("mpi_arguments.csv"), newline="") as file:
        return [Event(int(rank), source, name, *(int(cell) if cell else None for cell in cells))
                for rank, source, name, *cells in list(csv.reader(file))[1:]]


def corrections(rank):
    """What docs/mpi.md lists as different, by a call's name and its place among those so named."""
    def across(at_root, far_side):
        sent, received = {0: (None, None), ROOT: at_root, 2: far_side}[rank]
        return dict(root=ROOT if rank else None, sent=sent, received=received)

    return {
        ("MPI_Irecv", 1): dict(tag=31, peer=(rank - 1) % RANKS, size=11 * INT),
        ("MPI_Reduce_scatter", 1): dict(sent=(7 - (1, 2, 4)[rank]) * INT),
        ("MPI_Bcast", 1): dict(root=2),
        ("MPI_Send", 4): dict(peer=2),
        ("MPI_Recv", 0): dict(peer=0),
        ("MPI_Bcast", 2): across((20 * INT, None), (None, 20 * INT)),
        ("MPI_Gather", 2): across((None, 21 * INT), (21 * INT, None)),
        ("MPI_Scatter", 2): across((22 * INT, None), (None, 22 * INT)),
        # Ranks 0 and 1 give 23 each to rank 2, which gives 24 to both.
        ("MPI_Allgather", 2): dict(sent=(23 if rank < 2 else 2 * 24) * INT,
                                   received=(24 if rank < 2 else 2 * 23) * INT)}


def expected_events():
    events, seen = [], Counter()
    for event in stored_events():
        place = seen[event.rank, event.name]
        seen[event.rank, event.name] += 1
        if event.name not in ("MPI_Waitall", "MPI_Startall") or place % 2:
            events.append(event._replace(**corrections(event.rank).get((event.name, place), {})))
    return events


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    @functools.lru_cache(maxsize=None)
    def timeline_of(library):
        folder, mpi = tmp_path_factory.mktemp(library), mpis.find(library)
        assert "gtwrap" not in mpi.record(RANKS, mpi.build("mpi_arguments.c"), cwd=folder).stderr
        run("gtmerge", "run", "-o", "job.h5", cwd=folder)
        return folder / "job.h5"
    return timeline_of


def listed(rows, column):
    return [row for row in rows if not row[column].startswith(UNLISTED)]


@every_library
def test_trace(job, library):
    """Sizes this small print as 0.000 MB; test_sizes has their bytes."""
    rows = listed(stats(job(library), "mpi_event_trace", "--by-rank"), "Event")
    columns = ("Size (MB)", "CollSendSize (MB)", "CollRecvSize (MB)")
    assert [(row["Rank"], row["Event"], row["Tag"], row["PeerRank"], row["RootRank"],
             [row[column] is None for column in columns]) for row in rows] == [
        (e.rank, e.name, e.tag, e.peer, e.root, [size is None for size in e[-3:]])
        for e in expected_events()]


@every_library
def test_sizes(job, library):
    sizes = defaultdict(list)
    for event in expected_events():
        for source, size in zip(("p2p", "coll_send", "coll_recv"), event[-3:]):
            if size is not None:
                halves = 2 if event.name == "MPI_Sendrecv_replace" else 1
                sizes[event.rank, source, event.name] += [size] * halves
    rows = listed(stats(job(library), "mpi_msg_size_sum", "--by-rank"), "Name")
    assert {(row["Rank"], row["Source"], row["Name"]):
            (row["Total Message Volume"], row["Instances"], row["Min"], row["Max"])
            for row in rows} == {key: (sum(each), len(each), min(each), max(each))
                                 for key, each in sizes.items()}


@every_library
def test_calls(job, library):
    calls = Counter((event.source, event.name) for event in expected_events())
    calls["p2p", "MPI_Sendrecv"] //= 2
    assert {(row["Source"], row["Name"]): row["Instances"]
            for row in listed(stats(job(library), "mpi_event_sum"), "Name")} == calls


@every_library
def test_calls_that_nsys_does_not_list(job, library):
    assert [(row["Event"], row["Rank"], row["Tag"], row["PeerRank"])
            for row in stats(job(library), "mpi_event_trace") if "robe" in row["Event"]] == [
        ("MPI_Probe", 1, 12, 0), ("MPI_Mprobe", 1, 14, 0)]
    volumes = defaultdict(list)
    for row in stats(job(library), "mpi_msg_size_sum", "--by-rank"):
        if row["Name"].startswith(UNLISTED):
            volumes[row["Name"], row["Source"]].append(row["Total Message Volume"] // INT)
    assert volumes == {
        **{(f"MPI_Neighbor_{name}", source): [count, 2 * count, count]
           for name, count in (("allgather", 25), ("alltoall", 26))
           for source in ("coll_send", "coll_recv")},
        ("MPI_Neighbor_alltoallv", "coll_send"): [2, 3, 1],
        ("MPI_Neighbor_alltoallv", "coll_recv"): [1, 3, 2]}


@needs_nsys
def test_nsys_records_the_stored_events():
    mpi = mpis.find("openmpi")
    mpi.run(RANKS, NSYS, "profile", "-s", "none", "-t", "mpi", "-o", "%q{OMPI_COMM_WORLD_RANK}",
            "--export", "sqlite", mpi.build("mpi_arguments.c"), "plain")
    assert [event for rank in range(RANKS)
            for event in nsys_events(f"{rank}.sqlite", rank)] == stored_events()
