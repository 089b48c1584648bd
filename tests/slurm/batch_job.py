"""What tests/programs/mpi_batch.c does, and what a job's output must then say."""
import re
from pathlib import Path

import pytest

import mpis
from tools import MS, run, stats


def program(mpi="openmpi"):
    return mpis.find(mpi).build("mpi_batch.c")


def have_hung(ranks, folder=Path()):
    return all((folder / f"hung.{rank}").exists() for rank in range(ranks))


def planted_wait(ranks, folder):
    entered = [int((folder / f"entered.{rank}").read_text()) for rank in range(ranks)]
    assert max(entered) - entered[0] > 300 * MS
    return max(entered) - entered[0]


def check_wait(traces, ranks, *flags, folder=Path()):
    [found] = [row["mpi_wait_ns"] for row in stats(traces, "mpi_wait_sum", *flags)
               if (row["rank"], row["call"]) == (0, "MPI_Allreduce")]
    print(f"{found} ns found, {planted_wait(ranks, folder)} ns planted")
    assert found == pytest.approx(planted_wait(ranks, folder), rel=0.05)


def check_report(output, traces, ranks):
    """The output has the report on a timeline, and that has the planted wait."""
    assert run("gtgaps", traces / "job.h5").stdout in output
    check_wait(traces / "job.h5", ranks, folder=traces.parent)


def open_calls(output):
    """From the table of how the ranks ended: each one's rank, host, end and open call."""
    rows = re.findall(r"(?m)^ +(\d+)  (\S+) +\d+  (\w+ \w+|running) .* (MPI_\w+)$", output)
    return [(int(rank), *rest) for rank, *rest in rows]
