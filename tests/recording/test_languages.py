"""One program gives the same calls, counts and bytes in every language and under every MPI."""
from collections import defaultdict
from importlib.util import find_spec

import pytest

import mpis
from recorded import PYTHON, captures, matrix
from tools import gaps, stats

FORTRAN = {"mpif.h": ("-fallow-argument-mismatch",), "use-mpi": ("-DUSE_MPI",),
           "use-mpi_f08": ("-DUSE_MPI_F08",)}
CASES = [*((name, "c") for name in mpis.ALL), ("openmpi", "mpi4py"),
         *((name, binding) for name in ("openmpi", "mpich") for binding in FORTRAN)]
POLLS = ("MPI_Improbe", "MPI_Test", "MPI_Testall")
INT = 4


def program(mpi, language, *flags):
    """The command that runs tests/programs/languages.*."""
    if language == "mpi4py":
        if not find_spec("mpi4py"):
            pytest.skip("mpi4py is not installed")
        return [PYTHON, mpis.SOURCES / "languages.py"]
    if language == "c":
        return [mpi.build("languages.c", *flags)]
    return [mpi.build("languages.F90", *FORTRAN[language], *flags)]


def expected_calls(me):
    """For each call, the integers that each use of it moves, read off languages.c."""
    other = 1 - me
    uses = dict(
        Init=[0], Finalize=[0],
        Rsend=[1 + me], Send=[3 + me, 23, 0], Ssend=[5 + me], Bsend=[7 + me],
        Isend=[9 + me, 12], Issend=[11 + me], Ibsend=[13 + me], Irsend=[15 + me],
        Recv=[7 + other, 9 + other, 0], Irecv=[0] * 7, Cancel=[0],
        Probe=[0], Mprobe=[0], Improbe=[0], Mrecv=[11 + other], Imrecv=[0],
        Sendrecv=[17 + 18, 25 + 26, 27 + 28], Sendrecv_replace=[19 + 19],
        Send_init=[0], Recv_init=[0], Startall=[21 + me], Start=[0, 21 + me], Request_free=[0, 0],
        # Two receives and a read; four sends, a cancellation, an idup, three collectives, a write.
        Wait=[1 + other, 3 + other, 37 + me] + [0] * 10,
        Waitall=[13 + other, 21 + other, 21 + other, 0],
        Waitany=[5 + other], Waitsome=[15 + other], Test=[12], Testall=[23],
        Comm_dup=[0], Comm_idup=[0], Comm_split=[0], Cart_create=[0], Comm_free=[0] * 4,
        Barrier=[0] * 3, Bcast=[2], Reduce=[3], Allreduce=[4], Gather=[5], Gatherv=[6 + me],
        Scatter=[8], Scatterv=[9 + me], Allgather=[11], Allgatherv=[12 + me], Alltoall=[2 * 14],
        Alltoallv=[1 + me + 3 + me], Alltoallw=[5 + 2 * 5], Reduce_scatter_block=[2 * 15],
        Scan=[16], Ibarrier=[0], Ibcast=[17], Iallreduce=[18], Ialltoall=[2 * 19],
        Neighbor_allgather=[20], Neighbor_alltoall=[21], Ineighbor_alltoall=[22],
        Win_allocate=[0], Win_fence=[0] * 3, Put=[23 + me], Get=[25 + me], Win_free=[0],
        File_open=[0, 0], File_close=[0, 0], File_write_at=[31 + me], File_write_at_all=[33 + me],
        File_iwrite_at=[27 + me], File_read_at_all=[35 + me], File_iread_at=[0],
        File_read_at=[28])  # it asks for 100, and the file ends
    return {f"MPI_{name}": (len(moved), INT * sum(moved)) for name, moved in uses.items()}


def expected_messages(me):
    sizes = [n + me for n in (1, 3, 5, 7, 9, 11, 13, 15, 17, 21, 21, 25, 27)] + [19, 12, 23]
    return len(sizes), INT * sum(sizes), 0


def check_recording():
    """Checks what one run of the program left in run/."""
    rows = stats("run", "mpi_call_sum")
    for rank in range(2):
        found = defaultdict(lambda: (0, 0))
        for row in (row for row in rows if row["rank"] == rank):
            calls, size = found[row["call"]]
            found[row["call"]] = (calls + row["calls"], size + row["bytes"])
        for poll in POLLS:  # any number may fail first
            found[poll] = (min(found[poll][0], 1), found[poll][1])
        assert found == expected_calls(rank)
    assert matrix() == {(0, 1): expected_messages(0), (1, 0): expected_messages(1)}
    assert [row["mpi_unmatched_ns"] for row in gaps("run")] == [0, 0]
    assert [(row["ended"], row["lost"]) for row in captures()] == [("exit 0", 0)] * 2
    return rows


@pytest.mark.parametrize("name, language", CASES)
def test_calls_counts_and_bytes(name, language):
    mpi = mpis.find(name)
    done = mpi.record(2, *program(mpi, language))
    assert (done.stdout, done.stderr) == ("done\n", "")
    rows = check_recording()
    for call, comms in dict(
            Ssend={"MPI_COMM_WORLD"}, Sendrecv={"MPI_COMM_WORLD", "later", "reversed"},
            Allreduce={"copy"}, Ibcast={"reversed"}, Neighbor_alltoall={"line"},
            File_write_at_all={"data.bin"}).items():
        assert {row["comm"] for row in rows if row["call"] == f"MPI_{call}"} == comms
