"""Small files of jobs that are extreme in one way each, and in which every row is valid.

Each function adds `n` of something to the first of two traces.
"""
import h5py
import numpy as np

from planted import COLUMNS, Kind, Op, job, write
from tools import MS, SECOND

START = 10**12 + MS  # as the traces have it


def plain_job(folder="run"):
    ranks = job(2, SECOND)
    for rank in ranks:
        rank.range(0, SECOND, "all")
        rank.kernel(MS // 2, MS, launch=rank.launch(0, 1000))
        rank.collective(900 * MS + rank.rank * MS, 910 * MS, 0)
        rank.kernel(920 * MS, 930 * MS, launch=rank.launch(915 * MS, 916 * MS))
    return write(ranks, folder)


def extend(file, table, n, **values):
    """Adds rows whose other columns are 0, and returns the number of the first."""
    for column in COLUMNS.get(table, " ".join(values)).split():
        old = file.pop(f"{table}/{column}", np.zeros(0, np.int64))[:]
        new = np.broadcast_to(np.asarray(values.get(column, 0), old.dtype), n)
        file.create_dataset(f"{table}/{column}", data=np.append(old, new), compression="gzip")
    return len(old)


def add_texts(file, texts):
    ends = len(file["text/byte"]) + np.cumsum([len(text) for text in texts])
    extend(file, "text", int(ends[-1]) - len(file["text/byte"]),
           byte=np.frombuffer(b"".join(texts), np.uint8))
    return extend(file, "strings", len(texts), end=ends) + np.arange(len(texts))


def add_ranges(file, starts, ends, thread=0, name=1):
    serials = 100 + np.arange(len(starts))
    extend(file, "nvtx", len(starts), time_ns=starts, serial=serials, thread=thread, name=name)
    extend(file, "nvtx", len(starts), time_ns=ends, serial=serials, thread=thread, action=1)


def add_kernels(file, starts, thread=0, **more):
    correlations = 100 + np.arange(len(starts))
    extend(file, "cuda_calls", len(starts), start_ns=starts - 200, duration_ns=100, name=1, kind=1,
           submits=1, correlation=correlations, thread=thread)
    extend(file, "gpu", len(starts), start_ns=starts, duration_ns=100,
           correlation=correlations, **{"name": 1, **more})


def times(n):
    return START + 1000 * np.arange(n)


def nested_ranges(file, n):
    add_ranges(file, times(n), START + 899 * MS - np.arange(n))
    add_kernels(file, times(n) + 500)


def threads(file, n):
    numbers = extend(file, "threads", n, pid=1000, tid=2000 + np.arange(n)) + np.arange(n)
    add_ranges(file, times(n), times(n) + 900, thread=numbers)
    add_kernels(file, times(n) + 500, thread=numbers)


def overlapping_calls(file, n):
    extend(file, "cuda_calls", n, start_ns=times(n), duration_ns=1000 * n, name=1, kind=2,
           correlation=10**6 + np.arange(n))
    add_kernels(file, times(n) + 500)


def gpus(file, n):
    add_kernels(file, times(n), device=np.arange(n))


def names(file, n):
    numbers = add_texts(file, [b"name %d" % i for i in range(n)])
    add_ranges(file, times(n), times(n) + 900, name=numbers)
    add_kernels(file, times(n) + 500, name=numbers)


def long_name(file, n):
    number, = add_texts(file, [b"a<b, " * 20 * n])
    add_ranges(file, times(50), times(50) + 900, name=number)
    add_kernels(file, times(50) + 500, name=number)


def deep_stack(file, n):
    extend(file, "locations", n, offset=np.arange(n), module=1)
    extend(file, "stacks", n, caller=np.arange(n), location=np.arange(n))
    extend(file, "samples", 100, time_ns=START + MS * np.arange(100), period_ns=MS, stack=n)
    file.attrs["collectors"] = file.attrs["requested"] = "cuda,nvtx,mpi,sample"


def add_calls(file, n, code, kind=Kind.OTHER, **more):
    first = extend(file, "mpi_calls", n, start_ns=START + 950 * MS + 10 * np.arange(n),
                   duration_ns=5, name=1, kind=kind)
    extend(file, "mpi_ops", n, call=first + np.arange(n), op=code, **{"comm": 1, **more})


def large_communicators(file, n):
    n, size = n // 100, 1 << 22
    numbers = extend(file, "comms", n, id=100 + np.arange(n), size=size) + np.arange(n)
    extend(file, "comm_members", n, comm=numbers, stride=1, count=size)
    add_calls(file, n, Op.BARRIER, comm=numbers, peer=-2)
    file.attrs["size"] = size


def open_wildcards(file, n):
    add_calls(file, n, Op.POST_RECV, Kind.POST, serial=1 + np.arange(n), peer=-1, tag=np.arange(n))
    add_calls(file, n, Op.RECV, Kind.WAIT, peer=1, tag=np.arange(n))


def page_faults(file, n):
    extend(file, "paging", n, start_ns=START + np.arange(n), address=4096 * np.arange(n), amount=1,
           kind=3, pid=1000)


def plant(kind, n):
    """Returns the folder."""
    folder = plain_job()
    with h5py.File(f"{folder}/0.h5", "r+") as file, h5py.File(f"{folder}/1.h5", "r+") as other:
        kind(file, n)
        other.attrs["size"] = file.attrs["size"]
    return folder
