"""Compares the main loops of MPI jobs closely.

A machine's speed wanders by several percent from second to second. So the jobs run on the same
cores in alternate slices of time, and each is stopped, with its writers, while it waits. Each
switch wakes gtwrap, so this errs a little against it.
"""
import contextlib
import os
import select
import signal
import time
from typing import Dict, List, Mapping, NamedTuple, Sequence

from .turns import Player
from .usage import Word, cpu_seconds, descendants, reap_orphans

SLICE_S = 0.04
LAP = "lap"  # a job prints this line before its first lap, and after each


class Lap(NamedTuple):
    seconds: float
    recorder_seconds: float  # on a core, of all of gtwrap's own processes together


class _Job:
    def __init__(self, command: Sequence[Word], stack: contextlib.ExitStack) -> None:
        self.player, self._seconds = Player(command, stack), 0.0
        self.player.await_word(LAP)
        self._names = descendants(self.player.process.pid)
        self._signal(signal.SIGSTOP)
        stack.callback(self.go_on)
        self.totals = [self._totals(0)]

    def _signal(self, number: int) -> None:
        for pid, name in self._names.items():
            if name != "gtwrap":  # which only waits, and would pass the signal on
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def _totals(self, seconds: float) -> Lap:
        return Lap(seconds, sum(cpu_seconds(pid) for pid, name in self._names.items()
                                if name.startswith("gt")))

    def go_on(self) -> None:
        self._signal(signal.SIGCONT)

    def run_slice(self, laps: int) -> None:
        start = time.monotonic()
        self.go_on()
        while len(self.totals) <= laps and select.select(
                [self.player.lines], [], [], max(0, start + SLICE_S - time.monotonic()))[0]:
            if self.player.read_line() == LAP:
                self.totals.append(self._totals(self._seconds + time.monotonic() - start))
        self._signal(signal.SIGSTOP)
        self._seconds += time.monotonic() - start


def time_laps(commands: Mapping[str, Sequence[Word]], laps: int) -> Dict[str, List[Lap]]:
    """Of the first laps of each job, which must go on for a while after those."""
    with contextlib.ExitStack() as stack:
        stack.callback(reap_orphans)
        jobs = {name: _Job(command, stack) for name, command in commands.items()}
        while running := [job for job in jobs.values() if len(job.totals) <= laps]:
            for job in running:
                job.run_slice(laps)
        for job in jobs.values():
            job.go_on()
            job.player.finish()
    return {name: [Lap(end.seconds - start.seconds, end.recorder_seconds - start.recorder_seconds)
                   for start, end in zip(job.totals, job.totals[1:])]
            for name, job in jobs.items()}
