"""The wait from a finished run to its summary table."""
import time
from typing import Callable, Tuple

from . import mpi, tracers
from .figure import interleave
from .setting import Bench, Skip
from .usage import run

ROUNDS, REPORT = 250_000, "mpi_event_sum"


def timed(report: Callable[[], str]) -> Tuple[float, str]:
    start = time.monotonic()
    text = report()
    return time.monotonic() - start, text


def measure(bench: Bench) -> None:
    """gtstats on a finished run beside nsys export and nsys stats"""
    if not bench.nsys:
        raise Skip(tracers.NO_NSYS)
    rounds = bench.scaled(ROUNDS)
    bench.sheet.heading(f"{REPORT} of {mpi.calls_in(rounds):,} calls")
    run(*mpi.command(bench, tracers.gtwrap("mpi", "out"), rounds))
    run(*mpi.command(bench, tracers.nsys(bench, "mpi", "out"), rounds))
    reports = interleave({
        "gtstats": lambda: timed(lambda: run("gtstats", "-r", REPORT, "-f", "csv", "out").output),
        "nsys": lambda: timed(lambda: tracers.nsys_report(bench, "out", REPORT)),
    }, bench.rounds(3))
    for tool, results in reports.results.items():
        for _, text in results:
            tracers.expect(f"calls of MPI_Isend in the table of {tool}",
                           tracers.instances(text).get("MPI_Isend", 0),
                           tracers.with_warm_up(rounds))
    seconds = reports.figures(lambda result: result[0])
    bench.sheet.show_each("from the run to the table", seconds, "s")
    bench.sheet.judge("nsys over gtstats", seconds["nsys"] / seconds["gtstats"], "x", at_least=30)
