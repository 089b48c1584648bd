"""How gtwrap and its peers are put before a program, and the checks of what they recorded."""
import csv
import re
from pathlib import Path
from typing import Dict, List

from .setting import Bench, Skip, table
from .usage import Failure, Word, run

CLIENT = "a bare CUPTI client"
NO_NSYS = "nsys is not on PATH, and GT_NSYS does not name it"


def gtwrap(traced: str, name: str) -> List[Word]:
    return ["gtwrap", "-t", traced, "-f", "-o", f"{name}/%r"]


def nsys(bench: Bench, traced: str, name: str) -> List[Word]:
    """With nothing on that gtwrap has off."""
    return [bench.nsys, "profile", "-t", traced, "-s", "none", "--cpuctxsw=none", "-f", "true",
            "-o", name]


def bare_client(bench: Bench) -> List[Word]:
    return ["env", f"CUDA_INJECTION64_PATH={bench.built('tests/bench/libbare_cupti.so')}"]


def need_gpu(bench: Bench) -> None:
    if not bench.gpu:
        raise Skip("nvidia-smi finds no GPU")


def with_warm_up(count: int) -> int:
    """How many repetitions the programs in tests/bench make when they time `count`."""
    return count + count // 10


def numbers(output: str, label: str) -> List[float]:
    """Those that follow the label at the start of a line."""
    return [float(found) for found in re.findall(rf"^{label} ?([0-9.]+)", output, re.MULTILINE)]


def printed(output: str, label: str = "figure") -> float:
    found = numbers(output, label)
    if not found:
        raise Failure(f"the program printed no '{label}': {output[-300:]}")
    return found[0]


def expect(what: str, found: float, least: float) -> None:
    if found < least:
        raise Failure(f"{what}: {found:,.0f}, and there should be {least:,.0f}")


def check_trace(name: str, least_events: int) -> int:
    """Returns the number of events, of which none may be lost."""
    ranks = table("gtstats", "-r", "capture_sum", name)
    events, lost = (sum(int(rank[column]) for rank in ranks) for column in ("events", "lost"))
    if lost:
        raise Failure(f"gtwrap lost {lost:,} events")
    expect("events that gtwrap recorded", events, least_events)
    return events


def nsys_report(bench: Bench, name: str, reports: str) -> str:
    run(bench.nsys, "export", "-t", "sqlite", "-f", "true", "-o", f"{name}.sqlite",
        f"{name}.nsys-rep")
    return run(bench.nsys, "stats", "-q", "-f", "csv", "-r", reports,
               Path(f"{name}.sqlite")).output


def instances(report: str) -> Dict[str, int]:
    """By name, from a summary in CSV of either tool."""
    return {row.get("Name") or row["Range"]: int(row["Instances"])
            for row in csv.DictReader(report.strip().splitlines())}


def check_nsys(bench: Bench, name: str, report: str, least: int) -> int:
    found = sum(instances(nsys_report(bench, name, report)).values())
    expect(f"instances in nsys's {report}", found, least)
    return found
