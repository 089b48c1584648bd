"""What recording adds to an MPI call, in the worst case: a program that does nothing else."""
import shutil
from functools import partial
from pathlib import Path
from statistics import median
from typing import Callable, Dict, List, NamedTuple, Sequence

from . import tracers
from .figure import Figure, interleave
from .setting import Bench, size
from .usage import Usage, Word, run

CALLS_PER_ROUND = 3
ROUNDS, NSYS_ROUNDS, PAUSE_ROUNDS = 600_000, 30_000, 150_000
# A start and an end, each with a time. EZTrace gives no count of its own.
LEAST_EZTRACE_BYTES = 10


class Loop(NamedTuple):
    used: Usage
    calls: int
    trace_bytes: int

    @property
    def call_ns(self) -> float:
        return tracers.printed(self.used.output)

    @property
    def other_seconds(self) -> float:
        return self.used.seconds - self.call_ns * self.calls / 1e9


def command(bench: Bench, wrapper: Sequence[Word], rounds: int) -> List[Word]:
    return [*bench.mpirun(1), *wrapper, bench.built("tests/bench/mpi_loop"), rounds]


def calls_in(rounds: int) -> int:
    return tracers.with_warm_up(rounds) * CALLS_PER_ROUND


def loop(bench: Bench, tool: str, rounds: int, *mode: str, one_core: bool = False) -> Loop:
    wrappers: Dict[str, List[Word]] = {
        "bare": [], "gtwrap": tracers.gtwrap("mpi", "out"),
        "nsys": tracers.nsys(bench, "mpi", "out/nsys"),
        "capture off": [*tracers.gtwrap("mpi", "out"), "--delay", "100h"],
        "EZTrace": ["eztrace", "-t", "openmpi", "-o", "out"]}
    out, calls = Path("out"), calls_in(rounds)
    out.mkdir()
    used = run(*command(bench, wrappers[tool], rounds), *mode,
               cores=bench.cores[-1:] if one_core else ())
    trace_bytes = size(out)
    if tool == "gtwrap":
        tracers.check_trace("out", calls)
    elif tool == "EZTrace":
        tracers.expect("bytes that EZTrace wrote", trace_bytes, LEAST_EZTRACE_BYTES * calls)
    elif tool == "nsys" and rounds > 1:
        tracers.check_nsys(bench, "out/nsys", "mpi_event_sum", calls)
    shutil.rmtree(out)
    return Loop(used, calls, trace_bytes)


def find_peers(bench: Bench) -> Dict[str, int]:
    """With the rounds for each. nsys takes so long to finish that it gets fewer."""
    peers = {}
    if shutil.which("eztrace"):
        peers["EZTrace"] = bench.scaled(ROUNDS)
    else:
        bench.sheet.skip("against EZTrace", "eztrace is not on PATH")
    if bench.nsys:
        peers["nsys"] = bench.scaled(NSYS_ROUNDS)
    else:
        bench.sheet.skip("against nsys", tracers.NO_NSYS)
    return peers


def cpu_per_call(long: List[Loop], short: List[Loop]) -> Figure:
    """Of all processes, less what they take to start and end."""
    fixed = median(one.used.cpu_seconds for one in short)
    return Figure((one.used.cpu_seconds - fixed) * 1e9 / one.calls for one in long)


def measure(bench: Bench) -> None:
    """an MPI call beside EZTrace and nsys: time, CPU and bytes"""
    sheet, rounds = bench.sheet, bench.scaled(ROUNDS)
    sheet.heading(f"Irecv, Isend and Waitall to the same rank, {calls_in(rounds):,} calls")
    peers = find_peers(bench)
    tools = {"bare": rounds, "gtwrap": rounds, **peers}
    ways: Dict[str, Callable[[], Loop]] = {
        "two clock readings": partial(loop, bench, "bare", rounds, "floor"),
        **{tool: partial(loop, bench, tool, count) for tool, count in tools.items()},
        "gtwrap, capture off": partial(loop, bench, "capture off", rounds),
        "gtwrap on one core": partial(loop, bench, "gtwrap", rounds, one_core=True)}
    long = interleave(ways, bench.rounds(5))
    short = interleave({tool: partial(loop, bench, tool, 1) for tool in tools}, bench.rounds(3))

    time = long.figures(lambda one: one.call_ns)
    sheet.show("a call, bare", time["bare"], "ns")
    added = {way: time[way] - time["bare"] for way in ways if way != "bare"}
    sheet.show_each("added", added, "ns")
    sheet.judge("added to a call: 50 ns, or 3 times the floor", added["gtwrap"], "ns",
                at_most=round(max(50, 3 * added["two clock readings"].median)))
    cpu = {tool: cpu_per_call(long.results[tool], short.results[tool]) for tool in tools}
    added_cpu = {tool: cpu[tool] - cpu["bare"] for tool in tools if tool != "bare"}
    sheet.show_each("added CPU", added_cpu, "ns")
    for peer, in_time, in_cpu in (("EZTrace", 5, 1), ("nsys", 15, 8)):
        if peer in peers:
            sheet.judge(f"added time, {peer} over gtwrap", added[peer] / added["gtwrap"], "x",
                        at_least=in_time)
            sheet.judge(f"added CPU, {peer} over gtwrap", added_cpu[peer] / added_cpu["gtwrap"],
                        "x", at_least=in_cpu)

    stored = long.figures(lambda one: one.trace_bytes / one.calls)
    sheet.show_each("stored for a call", {peer: stored[peer] for peer in peers}, "B")
    sheet.judge("stored for a call", stored["gtwrap"], "B", at_most=6)
    other = long.figures(lambda one: one.other_seconds)
    sheet.judge("start-up plus finish of this run", other["gtwrap"] - other["bare"], "s",
                at_most=0.3)


def measure_pauses(bench: Bench) -> None:
    """the interruptions of a rank that shares its core with the writer"""
    rounds = bench.scaled(PAUSE_ROUNDS)
    bench.sheet.heading("a million MPI calls a second, with work between them; over 10 us counts")
    loops = interleave({
        "bare": partial(loop, bench, "bare", rounds, "pauses", one_core=True),
        "gtwrap, a spare core": partial(loop, bench, "gtwrap", rounds, "pauses"),
        "gtwrap on one core": partial(loop, bench, "gtwrap", rounds, "pauses", one_core=True),
    }, bench.rounds(5))

    def pauses(one: Loop) -> List[float]:
        return tracers.numbers(one.used.output, "pause")

    def timed_ns(one: Loop) -> float:
        return one.call_ns * rounds * CALLS_PER_ROUND

    show = bench.sheet.show_each
    show("the longest", loops.figures(lambda one: max(pauses(one), default=0) / 1e3), "us")
    show("those over 1 ms", loops.figures(lambda one: sum(ns > 1e6 for ns in pauses(one))), "")
    show("all together", loops.figures(lambda one: 100 * sum(pauses(one)) / timed_ns(one)), "%")
