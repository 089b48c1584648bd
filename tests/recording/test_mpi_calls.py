"""Each MPI call is recorded with the peers, tags and bytes that the program says it used."""
import functools
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import mpis
from recorded import PYTHON, captures, library_of, matrix, needs_mpi4py, timeline
from tools import BUILD, PROGRAMS, ROOT, gaps, record, run, stats
from traces import FOLD, POST, WINDOW, File

RANKS = {"mpi_messages": 2, "mpi_collectives": 3, "mpi_comms": 4, "mpi_windows": 2, "mpi_files": 2,
         "mpi_four": 2, "mpi_sessions": 2, "mpi_errors": 2, "mpi_connect": 2}
SIZED = ["mpi_messages", "mpi_collectives", "mpi_windows", "mpi_files", "mpi_four"]
RUNS = [(name, program, False) for name in mpis.ALL for program in [*SIZED, "mpi_comms"]]
RUNS += [("conda-mpich", program, True) for program in SIZED]
RUNS += [("conda-openmpi", "mpi_sessions", False), ("conda-mpich", "mpi_sessions", False),
         ("openmpi", "mpi_errors", False), ("openmpi", "mpi_connect", False)]
# Open MPI's shared memory does not reach a spawned process.
LOOPBACK = {"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def symbols(path, which):
    listing = run("nm", "-D", which, path).stdout
    return set(re.findall(r" (MPIX?_(?:T_|[A-Z][a-z])\w*)", listing))


@functools.lru_cache(maxsize=None)
def wrapped():
    return symbols(BUILD / "lib/gtwrap/libgtwrap-mpi.so", "--defined-only")


def build(name, program, is_large):
    if not is_large:
        return mpis.find(name).build(f"{program}.c")
    header = BUILD / "tests" / "large_counts.h"
    text = "#include <mpi.h>\n#define LARGE_COUNTS\n" + "".join(
        f"#define {call[:-2]} {call}\n" for call in sorted(wrapped()) if call.endswith("_c"))
    if not header.exists() or header.read_text() != text:
        header.write_text(text)
    return mpis.find(name).build(f"{program}.c", "-include", header)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Gives the folder of a program's one run. See tests/programs/ledger.h."""
    @functools.lru_cache(maxsize=None)
    def folder_of(name, program, is_large):
        folder = tmp_path_factory.mktemp(program)
        done = mpis.find(name).record(RANKS[program], build(name, program, is_large), cwd=folder,
                                      env=LOOPBACK if program == "mpi_connect" else {})
        (folder / "stdout").write_text(done.stdout)
        assert "gtwrap" not in done.stderr
        return folder
    return lambda name, program, is_large=False: folder_of(name, program, is_large)


def traces(folder):
    return [File(path) for path in sorted(Path(folder, "run").iterdir())]


def ledger(folder, rank):
    return (folder / f"ledger.{rank}").read_text().splitlines()


def account(trace):
    """The trace as ledger lines, and the number of requests that were complete at once. MPI
    chooses those, and they have no line where they are waited for."""
    lines, at_once = [], 0
    comms = trace.rows("comms")
    for call in trace.calls():
        lines += [call.name] * (call.kind != FOLD)
        for op in (op for op in call.ops if op.op not in ("use", "freed", "polled", "sizes")):
            is_early = op.op == "collective_done" and op is not call.ops[0] and call.kind == POST
            at_once += is_early or (op.op == "send_post" and not op.serial
                                    and comms[op.comm].kind != WINDOW)
            lines += [f"  {op.op} peer {op.peer} tag {op.tag} bytes {op.bytes}"] * (not is_early)
    return lines, at_once


@pytest.mark.parametrize("name, program, is_large", RUNS)
def test_trace_equals_the_ledger(job, name, program, is_large):
    folder = job(name, program, is_large)
    found = traces(folder)
    assert [(t.attrs["rank"], t.attrs["size"]) for t in found] == [
        (rank, RANKS[program]) for rank in range(RANKS[program])]
    for rank, trace in enumerate(found):
        lines, at_once = account(trace)
        expected = []
        for line in ledger(folder, rank):
            is_ending = line.startswith(("  send_done", "  collective_done"))
            if is_ending and at_once and lines[len(expected):len(expected) + 1] != [line]:
                at_once -= 1
            else:
                expected.append(line)
        assert lines == expected


@pytest.mark.parametrize("name, program, is_large", [r for r in RUNS if r[1] != "mpi_connect"])
def test_everything_finds_its_partner(job, name, program, is_large):
    folder, sent = job(name, program, is_large), defaultdict(list)
    for rank in range(RANKS[program] * (program != "mpi_windows")):
        for words in map(str.split, ledger(folder, rank)):
            if words[0] in ("send", "send_post"):
                sent[rank, int(words[2])].append(int(words[6]))
    assert matrix(folder / "run") == {pair: (len(sizes), sum(sizes), 0)
                                      for pair, sizes in sent.items()}
    assert [row["mpi_unmatched_ns"] for row in gaps(folder / "run")] == [0] * RANKS[program]


@pytest.mark.parametrize("name, program, is_large", [r for r in RUNS if r[1] == "mpi_collectives"])
def test_collectives_receive_what_they_send(job, name, program, is_large):
    volumes = defaultdict(dict)
    for row in stats(job(name, program, is_large) / "run", "mpi_msg_size_sum"):
        volumes[row["Name"]][row["Source"]] = row["Total Message Volume"]
    assert len(volumes) == 3 * 21
    assert all(sides["coll_send"] == sides["coll_recv"] > 0 for sides in volumes.values()), volumes
    for call in (call for call in volumes if call.endswith("_init")):
        assert volumes[call] == volumes[f"MPI_I{call.split('_', 1)[1][:-5].lower()}"]


@pytest.mark.parametrize("program", ["mpi_messages", "mpi_four"])
def test_every_call_on_messages_has_its_source(job, program):
    sources = defaultdict(set)
    for row in stats(job("conda-mpich", program) / "run", "mpi_event_sum"):
        sources[row["Name"]].add(row["Source"])
    for call, found in sources.items():
        if re.search("send|recv", call, re.IGNORECASE):
            assert "p2p" in found, call
        elif re.search("Wait|Test|Start|Pready|Parrived|get_status", call):
            assert found == {"start-wait"}, call
    assert sum("p2p" in found for found in sources.values()) >= 4


@needs_mpi4py
def test_sends_that_share_one_request_handle():
    """UCX gives all the sends that it completes at once a handle that MPI_PROC_NULL does not."""
    ucx = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    command = (2, PYTHON, "-c", """
from mpi4py import MPI
world = MPI.COMM_WORLD
for _ in range(20):
    sends = [world.Isend(bytes(size), 1 - world.rank) for size in (1, 2, 3)]
    shared = sends[0] == sends[1]
    MPI.Request.Waitall(sends + [world.Irecv(bytearray(9)) for _ in sends])
print(shared)""")
    if "True" not in mpis.find("openmpi").run(*command, env=ucx, status=None).stdout:
        pytest.skip("this Open MPI has no UCX, or that shares no handle")
    record(*command, env=ucx)
    assert matrix() == {(0, 1): (60, 120, 0), (1, 0): (60, 120, 0)}
    assert [row["mpi_unmatched_ns"] for row in gaps("run")] == [0, 0]


def test_every_wrapped_call_is_exercised():
    used = set().union(*(symbols(build(*each), "--undefined-only") for each in RUNS))
    # test_threads, test_abort_is_the_open_call and test_capture make the first three. The last
    # needs a socket.
    assert wrapped() - used == {"MPI_Init_thread", "MPI_Abort", "MPI_Pcontrol", "MPI_Comm_join"}


@pytest.mark.parametrize("name", mpis.ALL)
def test_every_call_of_the_library_is_wrapped_or_listed(name):
    lines = Path(__file__).with_name("local_calls.txt").read_text().splitlines()
    patterns = [word for line in lines if not line.startswith("#") for word in line.split()]
    exported = symbols(library_of(mpis.find(name)), "--defined-only")
    listed = {call for call in exported
              if any(fnmatchcase(re.sub("_c$", "", call), pattern) for pattern in patterns)}
    assert len(exported) > 400 and exported - wrapped() - listed == set()
    assert listed & wrapped() == {"MPI_Type_free"}


def test_wrappers_have_the_prototypes_of_mpi():
    mpi = mpis.find("conda-mpich")
    done = run(mpi.command("mpicc"), "-fsyntax-only", f"-I{ROOT}", mpis.SOURCES / "prototypes.c",
               env=mpi.env)
    assert done.stderr == ""


def test_serials_tie_a_request_to_its_end(job):
    for trace in traces(job("openmpi", "mpi_messages")):
        ops = defaultdict(list)
        for op in (op for call in trace.calls() for op in call.ops):
            if op.op.endswith(("_post", "_done", "cancelled", "freed")):
                ops[op.serial].append(op)
        assert len(ops) > 600
        for post, end in ops.values():
            assert end.op in (post.op.replace("post", "done"), "cancelled", "freed")
            assert post.tag in (end.tag, -1)


def test_collectives_are_numbered_in_order(job):
    """Each of 35 is called, posted and prepared, and the last is then started twice."""
    for trace in traces(job("openmpi", "mpi_collectives")):
        serials = [op.serial for call in trace.calls() for op in call.ops
                   if op.comm == 1 and op.op not in ("collective_done", "sizes")]
        assert serials[:175] == [serial for n in range(35) for serial in (
            3 * n, 3 * n + 1, 3 * n + 2, (n + 1 << 40) + 1, (n + 1 << 40) + 2)]


def test_communicators(job):
    folder = job("openmpi", "mpi_comms")
    ids = defaultdict(set)
    for rank, trace in enumerate(traces(folder)):
        comms, members = trace.rows("comms"), defaultdict(list)
        for run_of in trace.rows("comm_members"):
            members[run_of.comm] += [run_of.first + i * run_of.stride for i in range(run_of.count)]
        comm_of = {op.tag: op.comm for op in trace.rows("mpi_ops")}
        for line in (folder / f"comms.{rank}").read_text().splitlines():
            tag, is_inter, own_rank, *peers = map(int, line.split())
            comm = comms[comm_of[tag]]
            assert (members[comm_of[tag]], comm.rank) == (peers, own_rank)
            assert comm.size == (4 if is_inter else len(peers))
            ids[tag, "both groups" if is_inter else tuple(peers)].add(comm.id)
    assert all(len(agreed) == 1 for agreed in ids.values()), ids
    distinct = set.union(*ids.values()) - {0}
    assert len(distinct) == len(ids) > 30


def test_communicators_windows_and_files_are_reported_by_name(job):
    def rows(program, comm):
        return {row["call"]: (row["calls"], row["bytes"])
                for row in stats(job("openmpi", program) / "run", "mpi_call_sum", "--ranks", 0)
                if row["comm"] == comm}
    assert rows("mpi_comms", '\'=late, "dup"') == {
        "MPI_Allgather": (1, 4), "MPI_Sendrecv": (1, 8), "MPI_Bcast": (1, 4)}
    assert rows("mpi_windows", "halo")["MPI_Get_accumulate"] == (2, 20)
    assert rows("mpi_windows", "halo")["MPI_Win_flush"] == (1, 0)
    assert rows("mpi_files", "numbers")["MPI_File_seek"] == (2, 0)
    assert rows("mpi_windows", "(window, 2 ranks)") == {
        "MPI_Win_fence": (1, 0), "MPI_Win_free": (3, 0)}
    assert rows("mpi_files", "numbers")["MPI_File_read_at"] == (2, 16)


def test_connections_to_other_launches_are_unmatched(job):
    rows = stats(job("openmpi", "mpi_connect") / "run", "mpi_wait_sum", "--ranks", 0)
    assert {row["call"] for row in rows if row["mpi_unmatched_ns"]} == {
        "MPI_Comm_accept", "MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Comm_disconnect"}


def test_errors_are_returned_unchanged(job):
    alone = mpis.find("openmpi").run(2, build("openmpi", "mpi_errors", False)).stdout
    assert (job("openmpi", "mpi_errors") / "stdout").read_text() == alone != ""


@pytest.mark.skipif(not (PROGRAMS / "mpi_throws").exists(), reason="there is no C++ compiler")
@pytest.mark.parametrize("call, catches, messages", [
    ("send", 2, (20, 80, 0)), ("receive", 1, (21, 88, 11)), ("jump", 2, (20, 80, 10))])
def test_error_handler_that_throws(call, catches, messages):
    """Whether a receive that threw took its message is unknown, so later ones are unmatched."""
    assert record(2, PROGRAMS / "mpi_throws", call).stdout == "caught\n" * catches
    assert matrix() == {(0, 1): messages}
    assert [row["open_call"] for row in captures()] == [None, None]


@needs_mpi4py
def test_what_unrecorded_calls_make_is_unmatched():
    """A call from a callback belongs to the call that made the callback."""
    record(2, PYTHON, "-c", """
from mpi4py import MPI
world, made = MPI.COMM_WORLD, []
request = MPI.Grequest.Start(lambda _: made.append(world.Dup()), None, None)
request.Complete()
request.Wait()
made[0].Sendrecv(bytes(5), 1 - world.rank, 1, bytearray(5))
world.Sendrecv(bytes(6), 1 - world.rank, 2, bytearray(6))
""")
    assert [[op.op for op in call.ops] for call in File("run/0.h5").calls()
            if call.name == "MPI_Wait"] == [["unknown"]]
    assert {(m.tag, m.state == 0) for m in timeline().rows("messages")} == {(1, False), (2, True)}


@needs_mpi4py
def test_receive_in_an_attribute_callback_keeps_its_place():
    record(2, PYTHON, "-c", """
from mpi4py import MPI
world, doomed = MPI.COMM_WORLD, MPI.COMM_SELF.Dup()
if world.rank == 0:
    doomed.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: world.Recv(bytearray(5))), 1)
    doomed.Free()
    world.Recv(bytearray(5))
else:
    world.Send(bytes(5), 0)
    world.Send(bytes(5), 0)
""")
    assert [message.state == 0 for message in timeline().rows("messages")] == [False, True]
    assert [row["lost"] for row in captures()] == [0, 0]
