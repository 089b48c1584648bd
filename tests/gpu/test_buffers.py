"""Where MPI's buffers lie. See mpi_buffers.cu."""
import pytest

from tools import PROGRAMS, record, stats
from traces import File

pytestmark = pytest.mark.gpu
UNKNOWN, HOST, DEVICE, MANAGED = range(4)


def memories(*flags):
    assert record(1, PROGRAMS / "mpi_buffers", flags=flags).stderr == ""
    posts = [op for call in File("run/0.h5").calls() for op in call.ops if op.op == "recv_post"]
    return [op.memory for op in sorted(posts, key=lambda op: op.tag)]


def test_each_kind_of_memory():
    found = memories()
    print("the freed address was mapped again:", len(found) == 7)
    assert found[:6] == [UNKNOWN, HOST, HOST, DEVICE, DEVICE, MANAGED] and found[6:] in ([], [HOST])
    assert {row["memory"]: row["bytes"] for row in stats("run", "mpi_call_sum")
            if row["call"] == "MPI_Allreduce"} == {"host": 3, "managed": 5}


def test_cuda_is_not_asked_unless_it_is_recorded():
    assert set(memories("-t", "mpi")) == {UNKNOWN}
