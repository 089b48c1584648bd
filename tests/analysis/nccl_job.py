"""Plants NCCL's calls and kernels in the ranks of planted.py, shaped as NCCL emits them.

    ranks = planted.job(2, 100 * MS)
    a, b = world(ranks)
    a.all_reduce(10 * MS, 31 * MS)  # the kernel's start and end; the call comes just before
    b.all_reduce(30 * MS, 31 * MS)
    kernels(merged(ranks))          # {0: [(20 * MS, 1)], 1: [(0, -1)]}
"""
from enum import IntEnum
from pathlib import Path

import h5py
import numpy as np

import planted
from planted import Unsigned
from tools import US, run

WORLD_ID = 0xc0ffee
UNKNOWN = (-1, -1)
NO_WAIT = (0, -1)
LEAD = 10 * US  # from the start of a call to that of its kernel

Skip = IntEnum("Skip", "COLLECTIVE SEND RECV MEMBER SPLIT", start=0)


class Call:
    def __init__(self, name, comm, fields=()):
        self.name = name
        self.fields = {**({"NCCL communicator ID": Unsigned(comm)} if comm is not None else {}),
                       **dict(fields)}


class Member:
    """One rank's handle of a communicator. A `comm` of None is an NCCL that gives no ids."""

    def __init__(self, rank, comm, place, size, gpu=0, thread=0):
        self.rank, self.comm, self.place, self.size = rank, comm, place, size
        self.gpu, self.thread = gpu, thread

    def emit(self, start, end, call):
        return self.rank.range(start, end, call.name, domain="NCCL", fields=call.fields,
                               thread=self.thread)

    def describe(self, time, name="ncclCommInitRank", has_id=True):
        self.emit(time, time + US, Call(name, self.comm if has_id else 0,
                                        {"No. of ranks": self.size, "Rank": self.place}))
        return self

    def split(self, time, comm, key=0):
        """As NCCL, the trace gives neither the new rank nor the new size."""
        self.emit(time, time + US, Call("ncclCommSplit", comm, {
            "Parent NCCL communicator ID": Unsigned(self.comm), "No. of ranks": self.size,
            "Rank": self.place, "Key": key}))
        return Member(self.rank, comm, None, None, self.gpu, self.thread)

    def call(self, name, size=1024, root=None, peer=None):
        """For `alone` or `group`."""
        more = {"Root": root, "Peer rank": peer}
        return Call(name, self.comm, {"Message size [bytes]": Unsigned(size),
                                      **{key: to for key, to in more.items() if to is not None}})

    def send(self, peer, size=1024):
        return self.call("ncclSend", size, peer=peer)

    def recv(self, peer, size=1024):
        return self.call("ncclRecv", size, peer=peer)

    def launch(self, time, start, end, name, gpu=None):
        """With an `end` of None, the kernel never reports back."""
        launch = self.rank.launch(time, time + 50, "cuLaunchKernelEx", thread=self.thread)
        if end is not None:
            return self.rank.kernel(start, end, f"ncclDevKernel_{name}(ncclDevKernelArgsStorage)",
                                    launch, self.gpu if gpu is None else gpu)

    def alone(self, start, end, call, called=None):
        """Returns the kernel."""
        called = start - LEAD if called is None else called
        self.emit(called, called + 5 * US, call)
        return self.launch(called + US, start, end, call.name.removeprefix("nccl"))

    def all_reduce(self, start, end, size=1024, called=None):
        return self.alone(start, end, self.call("ncclAllReduce", size), called)

    def group(self, calls, *spans, called=None, depth=1):
        """Each span is a kernel's start and end, and perhaps its GPU. Returns the kernels."""
        time = min(span[0] for span in spans) - LEAD if called is None else called
        edges = [Call("ncclGroupStart", None)] * depth, [Call("ncclGroupEnd", None)] * depth
        for call in [*edges[0], *calls, *edges[1]]:
            last = self.emit(time, time + 100, call)
            time += 200
        last.end = time + 100 * len(spans)
        name = "SendRecv" if calls[0].name in ("ncclSend", "ncclRecv") else calls[0].name[4:]
        return [self.launch(time + 100 * i, start, end, name, *gpu)
                for i, (start, end, *gpu) in enumerate(spans)]

    def replay(self, *spans, name="AllReduce"):
        time = spans[0][0] - LEAD
        launch = self.rank.launch(time, time + US, "cudaGraphLaunch", thread=self.thread)
        for start, end in spans:
            self.rank.kernel(start, end, f"ncclDevKernel_{name}", launch, self.gpu, graph=1)

    def skip(self, time, op, count, peer=-1):
        """A row of `nccl_skips`."""
        add_rows(self.rank, "nccl_skips", time_ns=self.rank.clock(time), comm=self.comm,
                 count=count, peer=peer, op=op)


def communicator(ranks, comm, time=0):
    """The members, in the order of `ranks`."""
    return [Member(rank, comm, place, len(ranks)).describe(rank.start + time)
            for place, rank in enumerate(ranks)]


def world(ranks):
    return communicator(ranks, WORLD_ID)


def add_rows(rank, table, **row):
    """To a table that planted.py does not write; it takes this module's `merged`."""
    for column, value in row.items():
        vars(rank).setdefault("more_columns", {}).setdefault(f"{table}/{column}", []).append(value)


def merged(ranks, folder=Path()):
    planted.write(ranks, folder / "run")
    for rank in ranks:
        for path, values in vars(rank).get("more_columns", {}).items():
            with h5py.File(folder / "run" / f"{rank.rank}.h5", "a") as file:
                planted.write_column(file, path, np.array(values, np.int64))
    run("gtmerge", folder / "run", "-o", folder / "job.h5")
    return folder / "job.h5"


def rows(timeline, table, *columns):
    with h5py.File(timeline) as file:
        return list(zip(*(file[table][name][:].tolist() for name in columns if table in file)))


def kernels(timeline, columns=("wait_ns", "late_rank")):
    """For each rank, those columns of its kernels that communicate, in order of start."""
    work = rows(timeline, "work", "is_comm", *columns)
    return {rank: [row[1:] for row in work[first:first + count] if row[0]]
            for rank, first, count in rows(timeline, "ranks", "rank", "work_first", "work_count")}
