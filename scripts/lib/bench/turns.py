"""Keeps programs running side by side and times them in turns, as tests/bench/turn.h explains.

Start-up and finish under a profiler take far longer than a measurement, and are paid once.
"""
import contextlib
import shlex
import subprocess
import tempfile
from statistics import mean
from typing import Callable, Dict, List, Mapping, NamedTuple, Sequence

from .figure import Figure, order
from .tracers import printed
from .usage import Failure, Word, reap_orphans

# Of each way. Where a process happens to lie in memory makes it a little faster or slower.
COPIES = 3


class Player:
    """A running command, which ends with the stack at the latest."""

    def __init__(self, command: Sequence[Word], stack: contextlib.ExitStack) -> None:
        self._words, self._output = [str(word) for word in command], ""
        self._errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        self.process = stack.enter_context(subprocess.Popen(
            self._words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors,
            bufsize=0))
        assert self.process.stdin and self.process.stdout
        self.input, self.lines = self.process.stdin, self.process.stdout

    def _failure(self) -> Failure:
        self._errors.seek(0)
        return Failure(f"{shlex.join(self._words)} failed: "
                       f"{(self._errors.read().strip() or self._output.strip())[-1000:]}")

    def read_line(self) -> str:
        line = self.lines.readline().decode(errors="replace")
        if not line:
            raise self._failure()
        self._output += line
        return line.strip()

    def await_word(self, word: str) -> str:
        while not (line := self.read_line()).startswith(word):
            continue
        return line

    def take_turn(self) -> float:
        with contextlib.suppress(BrokenPipeError):
            self.input.write(b"\n")
        return printed(self.await_word("figure"))

    def finish(self) -> str:
        """Returns all that it has printed."""
        self._output += self.lines.read().decode(errors="replace")
        if self.process.wait():
            raise self._failure()
        return self._output


class Turns(NamedTuple):
    figures: Dict[str, Figure]
    outputs: Dict[str, List[str]]  # of each copy
    each: int  # how many turns a copy took


def take_turns(ways: Mapping[str, Callable[[int], Sequence[Word]]], rounds: int,
               cycles: int = 0) -> Turns:
    """A way gives the command for a copy, by its number.

    A round's figure is the mean of that many `cycles` through the copies, or else of one turn. Many
    short turns cancel more of the machine's noise than a long one.
    """
    copies = COPIES if cycles else min(COPIES, rounds)
    length = copies * cycles or 1
    each = rounds * length // copies
    values: Dict[str, List[float]] = {way: [] for way in ways}
    with contextlib.ExitStack() as stack:
        stack.callback(reap_orphans)
        players = {way: [Player(command(copy), stack) for copy in range(copies)]
                   for way, command in ways.items()}
        everyone = [player for group in players.values() for player in group]
        for player in everyone:
            player.await_word("ready")
        for way, number in order(list(ways), copies * each):
            values[way].append(players[way][number % copies].take_turn())
        for player in everyone:
            player.input.close()
        outputs = {way: [player.finish() for player in players[way]] for way in ways}
    figures = {way: Figure(mean(values[way][at:at + length])
                           for at in range(0, copies * each, length)) for way in ways}
    return Turns(figures, outputs, each)
