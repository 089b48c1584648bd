"""What recording costs whatever the program does: the time to start and finish, and memory."""
from functools import partial
from typing import List, Sequence

from . import mpi, tracers
from .figure import interleave
from .setting import Bench
from .usage import Word, run

MOST_SECONDS, MOST_MB = 0.3, 64
MPI_ROUNDS, LAUNCHES = (300_000, 3_000_000), (40_000, 400_000)


def launches(bench: Bench, wrapper: Sequence[Word], count: int) -> List[Word]:
    return [*wrapper, bench.built("tests/bench/launch_loop"), count]


def measure_start(bench: Bench) -> None:
    """start-up plus finish, with MPI and with CUDA"""
    def judge(name: str, without: Sequence[Word], wrapped: Sequence[Word], events: int) -> None:
        ways = {"without": partial(run, *without, lines=1), "with": partial(run, *wrapped, lines=1)}
        time = interleave(ways, bench.rounds(5)).figures(lambda used: used.seconds)
        tracers.check_trace("out", events)
        bench.sheet.show(name, time["without"], "s")
        bench.sheet.judge(f"added to {name}", time["with"] - time["without"], "s",
                          at_most=MOST_SECONDS)

    bench.sheet.heading("programs that end at once")
    wrap = tracers.gtwrap("cuda,nvtx,mpi", "out")
    judge("an MPI program", mpi.command(bench, [], 1), mpi.command(bench, wrap, 1), mpi.calls_in(1))
    tracers.need_gpu(bench)
    judge("a CUDA program with CUPTI started", launches(bench, tracers.bare_client(bench), 1),
          launches(bench, wrap, 1), 4)


def measure_memory(bench: Bench) -> None:
    """the recorder's memory in a short and a long run, with MPI and with CUDA"""
    def peak(command: Sequence[Word]) -> float:
        return run(*command, memory=True, lines=1).total_mb

    def peak_of_rank(wrapper: Sequence[Word], rounds: int) -> float:
        """Where there is a GPU, mpirun is at first larger than all that it then starts."""
        return run(*mpi.command(bench, wrapper, rounds), memory=True).launched_mb

    sheet, wrap = bench.sheet, tracers.gtwrap("cuda,nvtx,mpi", "out")
    sheet.heading("the peak of all processes together, less that without gtwrap")
    bare = peak_of_rank([], bench.scaled(MPI_ROUNDS[0]))
    for rounds in map(bench.scaled, MPI_ROUNDS):
        added = peak_of_rank(wrap, rounds) - bare
        events = tracers.check_trace("out", mpi.calls_in(rounds))
        sheet.judge(f"{events:,} events of MPI", added, "MB", at_most=MOST_MB)

    tracers.need_gpu(bench)
    bare = peak(launches(bench, [], bench.scaled(LAUNCHES[0])))
    client = peak(launches(bench, tracers.bare_client(bench), bench.scaled(LAUNCHES[0])))
    sheet.show("a bare CUPTI client", client - bare, "MB")
    for count in map(bench.scaled, LAUNCHES):
        added = peak(launches(bench, wrap, count)) - bare
        events = tracers.check_trace("out", 2 * tracers.with_warm_up(count))
        sheet.judge(f"{events:,} events of CUDA, with CUPTI", added, "MB", at_most=MOST_MB)
