"""The programs with a planted fault, and what gtanalyze has to say of each.

A run is a folder with its traces and `truth.json`: the culprit, and the program's own timers.
"""
import contextlib
import json
import os
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tools import PROGRAMS, ROOT, record, run, table

SEED = int(os.environ.get("GT_FAULT_SEED", 1))
UNBOUND = dict(OMPI_MCA_hwloc_base_binding_policy="none",
               PRTE_MCA_hwloc_default_binding_policy="none")


@dataclass
class Case:
    name: str
    rule: str  # None if it is healthy
    range: str
    sizes: tuple  # the least and the most
    ranks: int
    steps: int
    guilty: str = "culprit"  # or the ranks, as gtanalyze lists them
    flags: tuple = ()
    what_if: str = None  # the change that takes the fault away
    # The program's timer would else include the writer's turns on its core, which are no part of
    # the fault. They matter where there are many short calls.
    needs_spare_core: bool = False

    def __str__(self):
        return self.name


def on_host(name, rule, range_name, steps=4, sizes=(80000, 120000), **more):
    return Case(name, rule, range_name, sizes, 4, steps, **more)


ON_HOST = [
    on_host("checkpoint", "straggler", "checkpoint", what_if="checkpoint=0"),
    on_host("imbalance", "straggler", "solve"),
    on_host("moving", "straggler", "refine", guilty="0-3", what_if="refine=0"),
    on_host("late_sender", "late_sender", "pack"),
    on_host("late_receiver", "late_receiver", "unpack", what_if="unpack=0"),
    on_host("serialised", "serialised_chain", "sweep", 3, (40000, 60000), guilty="0-3"),
    on_host("chain", "late_sender", "read", guilty="0"),
    on_host("two_slow", "straggler", "checkpoint", what_if="checkpoint=0"),
    on_host("healthy_reduce", None, None, 4, (100000, 150000)),
    on_host("healthy_halo", None, None, 4, (100000, 150000)),
    on_host("healthy_overlap", None, None, 4, (100000, 150000)),
]

FAULTS = ("--cuda-um-cpu-page-faults", "true", "--cuda-um-gpu-page-faults", "true")
ON_GPU = [
    Case("pageable_copy", "cuda_memcpy_async", "upload", (100, 200), 2, 20),
    Case("blocking_copy", "cuda_memcpy_sync", "snapshot", (200, 256), 3, 20),
    Case("blocking_memset", "cuda_memset_sync", "clear", (200, 256), 2, 20),
    Case("allocation", "alloc_in_loop", "scratch", (30, 60), 2, 20),
    Case("small_copies", "small_transfers", "scatter", (900, 1200), 2, 20, needs_spare_core=True),
    Case("page_faults", "page_faults", "update", (32, 48), 2, 10, flags=FAULTS),
    Case("slow_kernel", "straggler", "remesh", (20, 40), 3, 20,
         what_if="void planted::spin<remesher>(long long)=0.5"),
    Case("launches", "launch_bound", "layers", (200, 300), 1, 12),
    Case("needless_sync", "cuda_api_sync", "prepare", (4, 9), 1, 20, what_if="prepare=0"),
    Case("slow_input", "gpu_gaps", "read", (10, 30), 1, 30),
    Case("staging", "host_staging", "halo", (40, 80), 2, 20, guilty="0-1"),
    Case("no_overlap", "no_overlap", "boundary", (40, 80), 2, 20),
    Case("sharing", "gpu_sharing", "crunch", (5, 10), 3, 20, guilty="0-2"),
    Case("healthy", None, None, (4, 8), 1, 30),
    Case("backlog", None, None, (100, 200), 1, 40, what_if="spin=0.5"),
    Case("torchrun", "straggler", "load_batch", (150, 250), 2, 20, what_if="load_batch=0"),
    Case("captured", "straggler", "load_batch", (150, 250), 2, 10, flags=("-c", "cudaProfilerApi")),
]


def timers(case, folder, culprit, size):
    arguments = (case.name, culprit, size, case.steps)
    if case.name in ("torchrun", "captured"):
        done = run("gtwrap", "-o", f"{folder}/%r", "-f", *case.flags, sys.executable, "-m",
                   "torch.distributed.run", "--nproc-per-node", case.ranks, "--master-addr",
                   "127.0.0.1", ROOT / "tests/gpu/slow_loader.py", *arguments)
    else:
        done = record(case.ranks, PROGRAMS / ("faults" if case in ON_HOST else "gpu_faults"),
                      *arguments, folder=folder, flags=(*case.flags, "-f"),
                      env=UNBOUND if case.needs_spare_core else None)
    lines = [line.split() for line in done.stdout.splitlines() if line.startswith("rank ")]
    assert len(lines) == case.ranks, done.stdout
    return max(int(words[3]) for words in lines), [int(words[5]) for words in lines]


def plant(case, seed):
    """Runs it with a random culprit and size, and once more without the fault for --what-if."""
    chance = random.Random(f"{case.name} {seed}")
    culprit, size = chance.randrange(case.ranks), chance.randint(*case.sizes) // 2 * 2
    loop_ns, planted = timers(case, case.name, culprit, size)
    takes_turns = case.name in ("moving", "serialised")
    truth = dict(culprit=culprit, size=size, loop_ns=loop_ns,
                 planted_ns=sum(planted) if takes_turns else max(planted))
    if case.what_if:
        rest = int(size * float(case.what_if.split("=")[-1]))
        truth["mended_ns"], _ = timers(case, f"mended/{case.name}", culprit, rest)
    Path(case.name, "truth.json").write_text(json.dumps(truth))
    return Path(case.name)


def truth_of(folder):
    return json.loads((folder / "truth.json").read_text())


def check_diagnosis(case, folder):
    truth = truth_of(folder)
    findings = table("gtanalyze", folder)
    if not case.rule:
        assert [row for row in findings if row["cost_ns"] > truth["loop_ns"] / 20] == []
        return
    top = findings[0]
    guilty = truth["culprit"] if case.guilty == "culprit" else case.guilty
    assert (top["rule"], str(top["ranks"]), top["range"]) == (case.rule, str(guilty), case.range)
    assert top["cost_ns"] == pytest.approx(truth["planted_ns"], rel=0.1)


def check_prediction(case, folder):
    """The window is a little more or less than the program's loop, by the same in both runs."""
    truth = truth_of(folder)
    row, = table("gtanalyze", folder, "--what-if", case.what_if)
    outside_ns = row["measured_ns"] - truth["loop_ns"]
    assert row["predicted_ns"] == pytest.approx(truth["mended_ns"] + outside_ns, rel=0.1)
    assert row["saved_ns"] == pytest.approx(truth["loop_ns"] - truth["mended_ns"], rel=0.1)


def check(case, folder):
    check_diagnosis(case, folder)
    if case.what_if:
        check_prediction(case, folder)


def check_live(case):
    """A busy machine adds true delays of its own, so a miss counts only if two more runs miss."""
    for seed in range(SEED, SEED + 2):
        folder = plant(case, seed)
        with contextlib.suppress(AssertionError):
            return check(case, folder)
    return check(case, plant(case, SEED + 2))
