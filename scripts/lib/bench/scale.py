"""How merging and the reports scale with cores, events, ranks and MPI processes."""
import json
import operator
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Dict, List

from . import commands
from .figure import interleave
from .setting import Bench, size, table
from .usage import Failure, Usage, run

Truth = Dict[str, Any]

LEAST_STEPS, EVENTS_PER_STEP = 10, 30  # of a rank: with less to go by, clocks are poorly known
MOST_MB, OPEN_FILES = 2000, 1024

# In a command, JOB stands for a folder of traces and JOB.h5 for their timeline.
MERGE = "gtmerge JOB -o JOB.h5"
LEAST_RATES = {MERGE: 3, "gtgaps JOB.h5": 10, "gtgaps -f csv JOB.h5": 10}
EVERY_COMMAND = [
    MERGE, "gtgaps JOB.h5",
    *(f"gtgaps --by {what} JOB.h5" for what in ("cause", "gap", "device", "blame")),
    "gtstats JOB.h5", "gtanalyze JOB.h5",
    *(f"gtanalyze --{mode} JOB.h5"
      for mode in ("critical-path", "efficiency", "what-if network=0", "steps step")),
    "gtview JOB.h5 -o out/job.html", "gtview JOB.h5 -o out/job.svg",
    *(f"gtexport JOB.h5 -o out/job.{extension}"
      for extension in ("pftrace", "json", "otf2", "sqlite", "arrow", "txt"))]
COMPARED_REPORTS = [
    "gtgaps -f csv JOB.h5", "gtgaps --by cause -f csv JOB.h5", "gtgaps --by blame -f csv JOB.h5",
    "gtstats -r clock_sync,mpi_msg_matrix,mpi_wait_sum,capture_sum -f csv JOB.h5"]


def use(command: str, job: str, **options: Any) -> Usage:
    used = run(*command.replace("JOB", job).split(), **options)
    shutil.rmtree("out", ignore_errors=True)
    return used


def title(command: str) -> str:
    return " ".join(word.replace("out/job", "") for word in command.split()
                    if "JOB" not in word and word != "-o")


def ranks_for(events: int, most: int) -> int:
    """Fewer only where --scale leaves too few events."""
    return max(8, min(most, events // (LEAST_STEPS * EVENTS_PER_STEP)))


def synthesise(bench: Bench, job: str, ranks: int, events: int) -> Truth:
    run(bench.built("tests/programs/gtsynth"), "--ranks", ranks, "--events", events, job,
        open_files=OPEN_FILES)
    truth: Truth = json.loads(Path(job, "truth.json").read_text(encoding="utf-8"))
    return truth


def describe(truth: Truth) -> str:
    return f"a synthetic job of {truth['events']:,} events on {len(truth['ranks']):,} ranks"


def show_rates(bench: Bench, kind: str, job: str, events: int) -> None:
    for command, least in LEAST_RATES.items():
        used = interleave({"one": partial(use, command, job, cores=bench.cores[-1:]),
                           "all": partial(use, command, job)}, bench.rounds(3))
        seconds = used.figures(lambda usage: usage.seconds)
        busy = used.figures(lambda usage: usage.cpu_seconds / usage.seconds)["all"]
        bench.sheet.judge(f"{title(command)}, {kind}: events on one core",
                          used.figures(lambda usage: events / 1e6 / usage.seconds)["one"], "M/s",
                          at_least=least)
        bench.sheet.show(f"{title(command)}, {kind}: speed-up on {len(bench.cores)} cores",
                         seconds["one"] / seconds["all"], "x",
                         f"{seconds['all'].median:.2f} s, with {busy.median:.1f} cores busy")


def measure_rates(bench: Bench) -> None:
    """events a second of gtmerge and gtgaps, on one core and on all"""
    events = bench.scaled(10_000_000)
    truth = synthesise(bench, "synthetic", ranks_for(events, 256), events)
    bench.sheet.heading(describe(truth))
    show_rates(bench, "synthetic", "synthetic", truth["events"])
    show_rates(bench, "MPI loop", "run", commands.record(bench))


def measure_growth(bench: Bench) -> None:
    """each command's time with 10 times the events, and with 10 times the ranks"""
    events = bench.scaled(400_000)
    ranks = ranks_for(events, 100)
    base = synthesise(bench, "base", ranks, events)
    synthesise(bench, "events", ranks, 10 * base["events"])
    synthesise(bench, "ranks", 10 * ranks, 10 * base["events"])
    bench.sheet.heading(f"{describe(base)}; then 10 times as long, and 10 times as wide")
    for command in EVERY_COMMAND:
        try:
            used = interleave({job: partial(use, command, job)
                               for job in ("base", "events", "ranks")}, bench.rounds(3))
        except Failure as failure:
            if "was built without" not in str(failure):
                raise
            bench.sheet.skip(title(command), "the build lacks that format")
            continue
        seconds = used.figures(lambda usage: usage.seconds)
        cpu = used.figures(lambda usage: usage.cpu_seconds)
        # A small job may leave cores idle, which would hide work that grows too fast.
        bench.sheet.show(title(command), seconds["base"], "s",
                         f"its CPU time grows {(cpu['events'] / cpu['base']).median:.1f} and "
                         f"{(cpu['ranks'] / cpu['base']).median:.1f} times")
        for more in ("events", "ranks"):
            bench.sheet.judge(f"{title(command)}, 10 times the {more}",
                              seconds[more] / seconds["base"], "x", at_most=12)


def check_offsets(bench: Bench, truth: Truth) -> None:
    rows = table("gtstats", "-r", "clock_sync", "job.h5")
    known = [(abs(int(row["offset_ns"]) - rank["offset_ns"]), int(row["error_ns"]))
             for row, rank in zip(rows, truth["ranks"]) if row["error_ns"]]
    bench.sheet.judge("ranks whose offset is not within its error",
                      len(truth["ranks"]) - sum(off <= error for off, error in known), "",
                      at_most=0, binding=True)
    if known:
        bench.sheet.show("the most that an offset is off", max(known)[0] / 1e3, "us",
                         f"the largest error is {max(error for _, error in known) / 1e3:.1f} us")


def check_straggler(bench: Bench, truth: Truth, findings: List[Dict[str, Any]]) -> None:
    late = truth["straggler"]
    found = [(finding["rule"], finding["ranks"], finding["range"]) for finding in findings]
    planted = ("straggler", str(late["rank"]), late["range"])
    if planted not in found:
        raise Failure(f"gtanalyze did not find rank {late['rank']}, but {found[:3]}")
    bench.sheet.judge("the straggler's place among the findings", found.index(planted) + 1, "",
                      at_most=1, binding=True)


def measure_large(bench: Bench) -> None:
    """time, memory and results for 4,096 ranks and 10^8 events under ulimit -n 1024"""
    events = bench.scaled(100_000_000)
    truth = synthesise(bench, "job", ranks_for(events, 4096), events)
    bench.sheet.heading(f"{describe(truth)}, under ulimit -n {OPEN_FILES}")
    for command in (MERGE, "gtgaps JOB.h5", "gtanalyze -f json JOB.h5",
                    "gtview JOB.h5 -o out/job.html"):
        used, name = use(command, "job", memory=True, open_files=OPEN_FILES), command.split()[0]
        bench.sheet.show(name, used.seconds, "s", f"{used.cpu_seconds:.1f} s of CPU")
        bench.sheet.judge(f"{name}, memory of all its processes", used.total_mb, "MB",
                          at_most=MOST_MB, binding=True)
        if name == "gtmerge":
            check_offsets(bench, truth)
        elif name == "gtanalyze":
            check_straggler(bench, truth, json.loads(used.output))
    for what, path in (("traces", "job"), ("timeline", "job.h5")):
        bench.sheet.show(f"an event in the {what}", size(Path(path)) / truth["events"], "B")


def reports_on(job: str) -> List[str]:
    return [use(command, job).output for command in COMPARED_REPORTS]


def measure_processes(bench: Bench) -> None:
    """gtmerge-mpi on 1, 2 and 5 processes beside gtmerge"""
    program, events = bench.built("bin/gtmerge-mpi"), bench.scaled(10_000_000)
    bench.sheet.heading(describe(synthesise(bench, "job", ranks_for(events, 1000), events)))
    bench.sheet.show("gtmerge", use(MERGE, "job").seconds, "s")
    expected, before_mb = reports_on("job"), 0.0
    for count in (1, 2, 5):
        name = f"gtmerge-mpi on {count}"
        used = run(*bench.mpirun(count), program, "job", "-o", "shared.h5", memory=True)
        bench.sheet.show(name, used.seconds, "s", f"{used.largest_mb:.0f} MB in its largest "
                         f"process, {used.total_mb:.0f} MB in all")
        bench.sheet.judge(f"{name}, reports that differ from gtmerge's",
                          sum(map(operator.ne, reports_on("shared"), expected)), "", at_most=0,
                          binding=True)
        if before_mb:
            bench.sheet.judge(f"{name}, memory a process over that before",
                              used.largest_mb / before_mb, "x", at_most=0.99)
        before_mb = used.largest_mb
