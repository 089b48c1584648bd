"""Compares the main loops of MPI jobs to a fraction of a percent.

A machine's speed wanders by several percent from second to second. So the jobs run on the same
cores in alternate slices of time, and each is stopped, with its writers, while it waits. Each
switch wakes gtwrap, so this errs a little against it.
"""
import contextlib
import os
import select
import signal
import time
from typing import Dict, Mapping, Sequence

from .turns import Player
from .usage import Word, descendants, reap_orphans

SLICE_S = 0.06


class _Job:
    def __init__(self, command: Sequence[Word], begins: str, stack: contextlib.ExitStack) -> None:
        self.player = Player(command, stack)
        self.player.await_word(begins)
        start = time.monotonic()
        # gtwrap itself only waits, and would pass these signals on.
        self._pids = [pid for pid, name in descendants(self.player.process.pid).items()
                      if name != "gtwrap"]
        self._signal(signal.SIGSTOP)
        self.seconds = time.monotonic() - start
        stack.callback(self.go_on)

    def _signal(self, number: int) -> None:
        for pid in self._pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def go_on(self) -> None:
        self._signal(signal.SIGCONT)

    def run_slice(self, ends: str) -> bool:
        """Returns whether the loop has ended."""
        start, has_ended = time.monotonic(), False
        self.go_on()
        while not has_ended and select.select(
                [self.player.lines], [], [], max(0, start + SLICE_S - time.monotonic()))[0]:
            has_ended = self.player.read_line().startswith(ends)
        self._signal(signal.SIGSTOP)
        self.seconds += time.monotonic() - start
        return has_ended


def time_in_slices(commands: Mapping[str, Sequence[Word]], begins: str,
                   ends: str) -> Dict[str, float]:
    """The seconds that each job runs for between the lines that start with these words."""
    with contextlib.ExitStack() as stack:
        stack.callback(reap_orphans)
        jobs = {name: _Job(command, begins, stack) for name, command in commands.items()}
        running = list(jobs.values())
        while running:
            running = [job for job in running if not job.run_slice(ends)]
        for job in jobs.values():
            job.go_on()
        for job in jobs.values():
            job.player.finish()
    return {name: job.seconds for name, job in jobs.items()}
