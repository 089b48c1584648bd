"""Blame, findings, replays, the page and exports are the same on any number of workers."""
import pytest

from planted import merged
from random_job import random_job
from sampled_job import COMPUTE, MEMCPY, PACK, Sampled
from simulated import random_program
from synthetic import synthesise
from tools import MS, US, run, table

REPORTS = ["gtgaps --by blame -f csv", "gtgaps --by gap -f csv", "gtanalyze --min-cost 0.01%",
           "gtanalyze --critical-path -f csv", "gtanalyze --what-if network=0.3 -f csv",
           "gtanalyze --efficiency -f csv", "gtanalyze --steps -f csv", "gtanalyze --diff job.h5",
           "gtview -o -", "gtview --ranks 1-2 -o -", "gtview --text", "gtexport -t text -o -"]


def output_on_any_workers(command, path="job.h5"):
    first, *others = (run(*command.split(), path, env={"GTWRAP_THREADS": str(workers)}).stdout
                      for workers in (1, 2, 5))
    # The outputs are too long for pytest to show their difference.
    assert first and [other == first for other in others] == [True, True], command
    return first


def sampled():
    job = Sampled(5)
    for step in range(10):
        job.code(COMPUTE, [20 * MS] * 5)
        job.code((*PACK, MEMCPY), [10 * MS * (rank == step % 3) for rank in range(5)])
        job.collective(10 * US)
    return job.finish()


JOBS = {"sampled": sampled, "threads": lambda: random_job(3).ranks,
        "on_gpus": lambda: random_program(1, on_gpu=True).finish()}


@pytest.mark.parametrize("job", JOBS)
def test_reports_are_the_same(job):
    merged(JOBS[job]())
    for command in REPORTS:
        output_on_any_workers(command)


def test_a_reduced_page_and_tables_in_several_parts_are_the_same():
    """The page's ranks are drafted for a guess of their share, and the messages dealt in parts."""
    truth = synthesise("run", 27, 180_000)
    run("gtmerge", "run", "-o", "job.h5")
    matrix = table("gtstats", "-r", "mpi_msg_matrix", "job.h5")
    assert sum(row["messages"] for row in matrix) > 2**15
    assert len(output_on_any_workers("gtview --max-size 500kB -o -")) <= 500_000
    path = output_on_any_workers("gtanalyze --critical-path -f csv")
    assert f"\n{truth['straggler']['rank']},checkpoint,host," in path
