"""nccl_sum and nvtx_trace on planted ranges, whose fields are named as NCCL names them."""
import h5py
import pytest

from planted import Thread, Unsigned, job, merged, write
from tools import run, stats

A, B = 0xfedcba9876543210, 0xb
KERNEL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"


class Caller:
    """One thread's NCCL calls. Each takes 10 ns, and its kernel `gpu` ns."""

    def __init__(self, rank, thread=0):
        self.rank, self.thread, self.now = rank, thread, 0

    def launch(self, time, gpu, name=KERNEL):
        call = self.rank.launch(time, time + 1, thread=self.thread)
        self.rank.kernel(time + 2, time + 2 + gpu, name, launch=call)

    def __call__(self, name, comm=None, size=None, gpu=0, more=()):
        self.now += 100
        fields = {"NCCL communicator ID": comm, "Message size [bytes]": size}
        fields = {key: Unsigned(value) for key, value in fields.items() if value is not None}
        if gpu:
            self.launch(self.now + 4, gpu)
        return self.rank.range(self.now, self.now + 10, f"nccl{name}", domain="NCCL",
                               thread=self.thread, fields={**fields, **dict(more)})

    def group(self, *calls, gpu):
        self("GroupStart")
        for call in calls:
            self(*call)
        self("GroupEnd", gpu=gpu)


def member(rank, size):
    return {"No. of ranks": size, "Rank": rank}


@pytest.fixture
def nccl():
    return Caller(job(1, 10_000)[0])


def sums(nccl, *flags):
    """calls, bytes, nccl_ns, kernels and kernel_ns, by operation and communicator."""
    return {(row["call"][4:], row["comm"] and int(row["comm"], 16)): tuple(row.values())[5:]
            for row in stats(write([nccl.rank]), "nccl_sum", *flags)}


def test_calls_by_rank_operation_and_communicator():
    ranks = job(2, 10_000)
    for rank in ranks:
        nccl = Caller(rank)
        nccl("CommInitRank", A, more=member(1 - rank.rank, 2))
        nccl("AllReduce", A, 400, gpu=30 + rank.rank)
        nccl("AllReduce", A, 8, gpu=20)
        nccl("Broadcast", A, 16, gpu=70)
        rank.range(0, 900, "ncclAllReduce")
        nccl.launch(800, 5, "solve")
        nccl.launch(850, 5, "nvshmemi_barrier")
    assert run("gtstats", write(ranks), "-r", "nccl_sum", "-f", "csv").stdout.splitlines() == [
        "rank,call,comm,comm_rank,comm_size,calls,bytes,nccl_ns,kernels,kernel_ns",
        "0,ncclBroadcast,0xfedcba9876543210,1,2,1,16,10,1,70",
        "0,ncclAllReduce,0xfedcba9876543210,1,2,2,408,20,2,50",
        "0,ncclCommInitRank,0xfedcba9876543210,1,2,1,,10,0,0",
        "1,ncclBroadcast,0xfedcba9876543210,0,2,1,16,10,1,70",
        "1,ncclAllReduce,0xfedcba9876543210,0,2,2,408,20,2,51",
        "1,ncclCommInitRank,0xfedcba9876543210,0,2,1,,10,0,0"]


def test_rank_and_size_only_where_they_are_certain(nccl):
    nccl("CommInitRankConfig", 0, more=member(9, 10))  # non-blocking: it has no id yet
    for child in (2, 3):
        nccl("CommSplit", child, more={"Parent NCCL communicator ID": Unsigned(1), **member(5, 8)})
    nccl("CommDestroy", 3, more=member(1, 4))
    nccl("CommInitAll", 4, more={"No. of devices": 2})
    for rank in (0, 1):
        nccl("CommInitRank", 5, more=member(rank, 6))
    nccl("CommShrink", 6, more=member(5, 8))
    for comm in range(7):
        nccl("AllGather", comm, 8)
    assert {row["comm"]: (row["comm_rank"], row["comm_size"])
            for row in stats(write([nccl.rank]), "nccl_sum")
            if row["call"] == "ncclAllGather"} == {
        None: (None, None), "0x1": (5, 8), "0x2": (None, None), "0x3": (1, 4), "0x4": (None, 2),
        "0x5": (None, 6), "0x6": (None, None)}


def test_kernels_of_groups(nccl):
    nccl.group(("AllReduce", A, 1), ("GroupStart",), ("AllReduce", A, 2), ("GroupEnd",), gpu=11)
    nccl.group(("Send", A, 4), ("Recv", A, 8), gpu=13)
    nccl.group(("Reduce", A, 16), ("GroupStart",), ("Reduce", B, 32), ("GroupEnd",), gpu=17)
    other = Caller(nccl.rank, thread=1)
    other.group(("AllGather", B, 64), gpu=19)
    assert sums(nccl) == {
        ("AllReduce", A): (2, 3, 20, 1, 11), ("AllGather", B): (1, 64, 10, 1, 19),
        ("Send", A): (1, 4, 10, None, None), ("Recv", A): (1, 8, 10, None, None),
        ("Reduce", A): (1, 16, 10, None, None), ("Reduce", B): (1, 32, 10, None, None),
        ("GroupStart", None): (6, None, 60, 0, 0), ("GroupEnd", A): (2, None, 20, 1, 13),
        ("GroupEnd", B): (1, None, 10, 0, 0), ("GroupEnd", None): (3, None, 30, 1, 17)}


def test_group_that_may_lack_calls_credits_none(nccl):
    nccl("AllReduce", A, 1)
    nccl("GroupEnd", gpu=11)
    nccl.rank.holes.append((nccl.now + 150, nccl.now + 160, 2))
    nccl.group(("AllReduce", A, 2), gpu=13)
    found = sums(nccl)
    assert found["AllReduce", A] == (2, 3, 20, None, None)
    assert found["GroupEnd", None] == (2, None, 20, 2, 24)


def test_kernels_that_no_call_launched(nccl):
    nccl("AllReduce", A, 8)  # while a graph is being captured
    for start in (1000, 2000):
        launch = nccl.rank.launch(start, start + 5, "cudaGraphLaunch")
        nccl.rank.kernel(start + 10, start + 40, KERNEL, launch=launch, graph=1)
        nccl.rank.kernel(start + 40, start + 90, "solve", launch=launch, graph=1)
    nccl.rank.kernel(101, 108, "void ncclSymDevKernel<float>(int)")
    assert sums(nccl) == {("AllReduce", A): (1, 8, 10, None, None),
                          ("DevKernel_Generic", None): (None, None, None, 2, 60),
                          ("SymDevKernel<float>", None): (None, None, None, 1, 7)}


def test_older_nccl(nccl):
    send = nccl("Send", more={"Bytes": Unsigned(24)}, gpu=9)
    nccl.rank.range(send.start + 1, send.start + 2, "ncclGroupStart", domain="NCCL")
    nccl.rank.range(send.start + 3, send.end, "ncclGroupEnd", domain="NCCL")
    nccl("AllReduce", gpu=5)
    assert sums(nccl) == {("Send", None): (1, 24, 10, 1, 9),
                          ("AllReduce", None): (1, None, 10, 1, 5)}


def test_call_that_never_ended_hides_no_others(nccl):
    nccl("CommInitRank").end = None
    nccl("AllReduce", A, 8, gpu=5)
    assert sums(nccl) == {("CommInitRank", None): (1, None, None, 0, 0),
                          ("AllReduce", A): (1, 8, 10, 1, 5)}


def test_window_keeps_what_was_said_before_it(nccl):
    nccl("CommInitRank", A, more=member(3, 4))
    for size in (1, 2, 4):
        nccl("AllReduce", A, size, gpu=10 * size)
    [row] = stats(write([nccl.rank]), "nccl_sum", "--from", "250ns", "--to", "350ns")
    assert tuple(row.values())[3:] == (3, 4, 1, 2, 10, 1, 20)


def test_nvtx_trace():
    _, rank = ranks = job(2, 1000)
    rank.threads[1] = Thread()
    rank.name_category(2, "physics", "lib")
    rank.range(50, None, "open", category=2, fields={"": Unsigned(2**64 - 1)})
    rank.mark(30, "seen", thread=1, colour=0x00ff0001, fields={"a;b": 'say "x"', "c": "y z"})
    rank.range(10, 40, "step", domain="lib", start_end=True, category=2, colour=0xff102030,
               fields={"n": -3, "dt": 0.1, "third": 1 / 3})
    rows = stats(write(ranks), "nvtx_trace")
    assert ",".join(rows[0]) == (
        "rank,start_ns,duration_ns,pid,tid,style,domain,name,category,colour,payload")
    pid = rank.pid()
    assert [tuple(row.values()) for row in rows] == [
        (1, 10, 30, pid, pid, "start_end", "lib", "step", "physics", "#ff102030",
         f"n=-3; dt=0.1; third={1 / 3}"),
        (1, 30, None, pid, rank.tid(1), "mark", None, "seen", None, "#00ff0001",
         '"a;b"="say ""x"""; c=y z'),
        (1, 50, None, pid, pid, "push_pop", None, "open", 2, None, 2**64 - 1)]
    assert [row["name"] for row in stats("run", "nvtx_trace", "--to", "20ns")] == ["step"]


def test_fields_stay_with_their_ranges_through_ties_and_ranks():
    ranks = job(2, 1000)
    for rank in ranks:
        for n in range(60):
            name = f"r{rank.rank}.{n}"
            rank.mark(n * 7 % 10, name, fields={f"f{i}": name for i in range(n % 3)})
    rows = stats(write(ranks), "nvtx_trace")
    assert len(rows) == 120
    for row in rows:
        count = int(row["name"].split(".")[1]) % 3
        assert (row["payload"] or "") == "; ".join(f"f{i}={row['name']}" for i in range(count))


@pytest.mark.parametrize("path, column, words", [
    ("run/0.h5", "nvtx_fields/type", "has type 99 in row 0"),
    ("job.h5", "range_fields/type", "has type 99 in row 0"),
    ("job.h5", "ranges/fields_count", "rows that are not there")])
def test_damaged_fields(nccl, path, column, words):
    nccl("AllReduce", A, 8)
    merged([nccl.rank])
    with h5py.File(path, "r+") as file:
        file[column][0] = 99
    assert words in run("gtstats", path, "-r", "nvtx_trace", "-f", "csv", status=1).stderr
