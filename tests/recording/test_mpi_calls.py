"""Each MPI call is recorded with the peers, tags and bytes that the program says it used."""
import re
from collections import Counter, defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest

from recorded import PYTHON, captures, matrix, timeline
from tools import MPIRUN, PROGRAMS, ROOT, gaps, record, run
from traces import FOLD, File

RANKS = {"mpi_messages": 2, "mpi_collectives": 3, "mpi_comms": 4, "mpi_errors": 2}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """The folder of each program's one run. See tests/programs/ledger.h."""
    folders = {}
    for program, ranks in RANKS.items():
        folders[program] = tmp_path_factory.mktemp(program)
        done = record(ranks, PROGRAMS / program, cwd=folders[program])
        (folders[program] / "stdout").write_text(done.stdout)
        assert done.stderr == ""
    return folders


def traces(folder):
    return [File(path) for path in sorted(Path(folder, "run").iterdir())]


def ledger(folder, rank):
    return (folder / f"ledger.{rank}").read_text().splitlines()


@pytest.mark.parametrize("program", RANKS)
def test_trace_equals_the_ledger(jobs, program):
    found = traces(jobs[program])
    assert [(t.attrs["rank"], t.attrs["size"]) for t in found] == [
        (rank, RANKS[program]) for rank in range(RANKS[program])]
    for rank, trace in enumerate(found):
        lines = []
        for call in trace.calls():
            lines += [call.name] * (call.kind != FOLD)
            lines += [f"  {op.op} peer {op.peer} tag {op.tag} bytes {op.bytes}" for op in call.ops]
        assert lines == ledger(jobs[program], rank)


def test_every_recorded_call_is_exercised(jobs):
    table = (ROOT / "pmpi" / "calls.def").read_text()
    rows = {f"MPI_{name}" for name in re.findall(r"^[A-Z_]+\((\w+)", table, re.MULTILINE)}
    used = {line for folder in jobs.values() for line in ledger(folder, 0) if line[0] != " "}
    # These two are in test_threads and test_abort_is_the_open_call.
    assert rows == used | {"MPI_Init_thread", "MPI_Abort"}


@pytest.mark.parametrize("program", RANKS)
def test_everything_finds_its_partner(jobs, program):
    sent = defaultdict(list)
    for rank in range(RANKS[program]):
        for words in map(str.split, ledger(jobs[program], rank)):
            if words[0] in ("send", "send_post"):
                sent[rank, int(words[2])].append(int(words[6]))
    folder = jobs[program] / "run"
    assert matrix(folder) == {pair: (len(sizes), sum(sizes), 0) for pair, sizes in sent.items()}
    assert [row["mpi_unmatched_ns"] for row in gaps(folder)] == [0] * RANKS[program]


def test_serials_tie_a_request_to_its_end(jobs):
    for trace in traces(jobs["mpi_messages"]):
        ops = defaultdict(list)
        for op in (op for call in trace.calls() for op in call.ops):
            if op.op.endswith(("_post", "_done", "cancelled")):
                ops[op.serial].append(op)
        assert len(ops) > 600
        for post, end in ops.values():
            assert end.op in (post.op.replace("post", "done"), "cancelled")
            assert post.tag in (end.tag, -1)


def test_collectives_are_numbered_in_order(jobs):
    for trace in traces(jobs["mpi_collectives"]):
        assert [op.serial for op in trace.rows("mpi_ops")] == list(range(35))


def test_communicators(jobs):
    ids = defaultdict(set)
    for rank, trace in enumerate(traces(jobs["mpi_comms"])):
        comms, members = trace.rows("comms"), defaultdict(list)
        for run_of in trace.rows("comm_members"):
            members[run_of.comm] += [run_of.first + i * run_of.stride for i in range(run_of.count)]
        comm_of = {op.tag: op.comm for op in trace.rows("mpi_ops")}
        for line in (jobs["mpi_comms"] / f"comms.{rank}").read_text().splitlines():
            tag, is_inter, own_rank, *peers = map(int, line.split())
            comm = comms[comm_of[tag]]
            assert (members[comm_of[tag]], comm.rank) == (peers, own_rank)
            assert comm.size == (4 if is_inter else len(peers))
            ids[tag, "both groups" if is_inter else tuple(peers)].add(comm.id)
    assert all(len(agreed) == 1 for agreed in ids.values()), ids
    distinct = set.union(*ids.values()) - {0}
    assert len(distinct) == len(ids) > 30


def test_errors_are_returned_unchanged(jobs):
    alone = run(MPIRUN, "-n", 2, PROGRAMS / "mpi_errors").stdout
    assert (jobs["mpi_errors"] / "stdout").read_text() == alone != ""


def test_threads():
    record(2, PROGRAMS / "mpi_threads")
    each_way = (8000, 2000 * (300 + 301 + 302 + 303), 0)
    assert matrix() == {(0, 1): each_way, (1, 0): each_way}
    for trace in traces("."):
        calls = trace.calls()
        assert calls[0].name == "MPI_Init_thread"
        seen = Counter((call.thread, op.op, op.tag, op.bytes) for call in calls for op in call.ops
                       if op.op.endswith("_done"))
        assert len({thread for thread, *_ in seen}) == 4
        assert sorted((*key[1:], count) for key, count in seen.items()) == [
            (op, tag, 300 + tag, 2000) for op in ("recv_done", "send_done") for tag in range(4)]


needs_mpi4py = pytest.mark.skipif(not find_spec("mpi4py"), reason="mpi4py is not installed")


@needs_mpi4py
def test_what_unrecorded_calls_make_is_unmatched():
    record(2, PYTHON, "-c", """
from mpi4py import MPI
comm, request = MPI.COMM_WORLD.Idup()
request.Wait()
other = 1 - comm.rank
comm.Sendrecv(bytes(5), other, 1, bytearray(5))
MPI.COMM_WORLD.Sendrecv(bytes(6), other, 2, bytearray(6))
""")
    assert [[op.op for op in call.ops] for call in File("run/0.h5").calls()
            if call.name == "MPI_Wait"] == [["unknown"]]
    assert {(m.tag, m.state == 0) for m in timeline().rows("messages")} == {(1, False), (2, True)}


@needs_mpi4py
def test_mpi4py():
    Path("ring.py").write_text("""
from mpi4py import MPI
comm = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank)
for size in (10, 100000):
    request = comm.Isend(bytes(size), (comm.rank + 1) % 3, tag=1)
    comm.Recv(bytearray(size), tag=1)
    request.Wait()
if comm.rank == 0:
    comm.send("pickled", 2, tag=2)
elif comm.rank == 2:
    print(comm.recv(tag=2))
""")
    done = record(3, PYTHON, "ring.py")
    assert (done.stdout, done.stderr) == ("pickled\n", "")
    assert [(row["ended"], row["collectors"]) for row in captures()] == [("exit 0", "mpi")] * 3
    messages = timeline().rows("messages")
    assert sorted((m.sender, m.receiver, m.bytes) for m in messages if m.tag == 1) == [
        (rank, (rank - 1) % 3, size) for rank in range(3) for size in (10, 100000)]
    assert [(m.sender, m.receiver) for m in messages if m.tag == 2] == [(2, 0)]
    assert {message.state for message in messages} == {0}


@needs_mpi4py
@pytest.mark.parametrize("used_first", [False, True])
def test_library_keeps_its_own_stand_in_for_mpi(used_first):
    done = record(2, PYTHON, "-c", f"""
import ctypes
solver = ctypes.CDLL({str(PROGRAMS / "libmpi_stand_in.so")!r})
if {used_first}:
    assert solver.solve() == 2
from mpi4py import MPI
world = MPI.COMM_WORLD
world.Sendrecv_replace(bytearray(5), 1 - world.rank)
assert solver.solve() == 2 + 2 * {used_first}""")
    assert (done.stderr, matrix()) == ("", {(0, 1): (1, 5, 0), (1, 0): (1, 5, 0)})


@pytest.mark.skipif(not (PROGRAMS / "mpi_throws").exists(), reason="there is no C++ compiler")
@pytest.mark.parametrize("call, catches, messages", [
    ("send", 2, (20, 80, 0)), ("receive", 1, (21, 88, 11))])
def test_error_handler_that_throws(call, catches, messages):
    """Whether a receive that threw took its message is unknown, so later ones are unmatched."""
    assert record(2, PROGRAMS / "mpi_throws", call).stdout == "caught\n" * catches
    assert matrix() == {(0, 1): messages}
    assert [row["open_call"] for row in captures()] == [None, None]
