"""mpi_call_sum: bytes by call, communicator and kind of memory."""
from planted import WORLD, Memory, Op, job, op, write
from tools import DATA, stats


def rows(path):
    return {(row["call"], row["comm"], row["memory"]): (row["calls"], row["bytes"])
            for row in stats(path, "mpi_call_sum", "--ranks", 0)}


def test_bytes_count_once_under_their_communicator_and_memory():
    a, b = ranks = job(2, 1000)
    a.comms.append((77, [0, 1]))
    a.comm_names = [(WORLD, "old"), (WORLD, "everyone")]
    sent = a.isend(10, 20, 1, size=100, memory=Memory.DEVICE)
    a.wait(50, 60, sent, a.irecv(30, 40, 1, size=7, memory=Memory.HOST), name="MPI_Waitall")
    a.wait(90, 100, a.irecv(70, 71, 1, size=1, memory=Memory.HOST),
           a.irecv(72, 73, 1, size=2, comm=2, memory=Memory.MANAGED), name="MPI_Waitall")
    a.send(110, 120, 1, size=5, comm=2)
    a.send(130, 140, 1, size=6, comm=2)
    a.wait(150, 160, op(Op.FOREIGN, size=-1, comm=0))
    assert rows(write(ranks)) == {
        ("MPI_Isend", "everyone", "device"): (1, 100),
        ("MPI_Irecv", "everyone", None): (2, 0),
        ("MPI_Irecv", "(communicator, 2 ranks)", None): (1, 0),
        ("MPI_Waitall", "everyone", "host"): (1, 7),
        ("MPI_Waitall", None, "mixed"): (1, 3),
        ("MPI_Send", "(communicator, 2 ranks)", None): (2, 11),
        ("MPI_Wait", None, None): (1, None)}


def test_timeline_without_those_columns_has_unknown_bytes():
    # Half of rank 0's sends are to MPI_PROC_NULL.
    assert rows(DATA / "format-1" / "timeline.h5")["MPI_Isend", None, None] == (102, None)
    assert rows(DATA / "jacobi-h100")["MPI_Isend", "(communicator, 4 ranks)", None] == (
        51, 51 * 4096 * 8)
