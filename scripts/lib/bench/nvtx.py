"""What recording adds to an NVTX range."""
from typing import Callable, Dict, List

from . import tracers
from .setting import Bench
from .turns import take_turns
from .usage import Word

RANGES, NSYS_RANGES = 1_000_000, 100_000


def measure(bench: Bench) -> None:
    """an NVTX push and pop beside nsys"""
    program, sheet = bench.built("tests/bench/nvtx_loop"), bench.sheet
    ranges, nsys_ranges, rounds = bench.scaled(RANGES), bench.scaled(NSYS_RANGES), bench.rounds(9)
    sheet.heading(f"{ranges:,} ranges with nothing in them")
    ways: Dict[str, Callable[[int], List[Word]]] = {
        "bare": lambda _: [program, ranges],
        "gtwrap": lambda copy: [*tracers.gtwrap("nvtx", f"g{copy}"), program, ranges]}
    if bench.nsys:
        ways["nsys"] = lambda n: [*tracers.nsys(bench, "nvtx", f"n{n}"), program, nsys_ranges]
    time, outputs, turns = take_turns(ways, rounds)
    for copy in range(len(outputs["gtwrap"])):
        tracers.check_trace(f"g{copy}", turns * tracers.with_warm_up(ranges))

    added = {way: time[way] - time["bare"] for way in ways if way != "bare"}
    sheet.show_each("added to a push and pop", added, "ns")
    if bench.nsys:
        tracers.check_nsys(bench, "n0", "nvtx_sum", turns * tracers.with_warm_up(nsys_ranges))
        sheet.judge("added time, nsys over gtwrap", added["nsys"] / added["gtwrap"], "x",
                    at_least=10)
    else:
        sheet.skip("against nsys", tracers.NO_NSYS)
