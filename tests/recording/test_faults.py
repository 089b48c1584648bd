"""MPI programs with a planted fault: the diagnosis and the prediction, against their own timers."""
import pytest

import faults
from tools import PROGRAMS, gaps

pytestmark = pytest.mark.skipif(not (PROGRAMS / "faults").exists(), reason="NVTX is not installed")


@pytest.mark.parametrize("case", faults.ON_HOST, ids=str)
def test_diagnosis(case):
    faults.check_live(case)
    if case.name != "chain":
        return
    blame = gaps("chain", "--by", "blame")
    for row in gaps("chain")[1:]:
        own = [part for part in blame if part["rank"] == row["rank"]]
        on_root = sum(part["mpi_wait_ns"] for part in own if
                      (part["late_rank"], part["root_rank"], part["range"]) ==
                      (row["rank"] - 1, 0, "read"))
        assert sum(part["mpi_wait_ns"] for part in own) == row["mpi_wait_ns"]
        assert on_root > 0.9 * row["mpi_wait_ns"] > 0
