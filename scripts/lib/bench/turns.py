"""Times programs that are slow to start and end, such as any under nsys, in quick succession.

They start and end together, and in between take turns, as tests/bench/turn.h explains.
"""
import contextlib
import shlex
import subprocess
import tempfile
from typing import Callable, Dict, List, Mapping, Sequence

from .figure import Rounds, order
from .usage import Failure, Word, reap_orphans

# Each holds a context on the GPU.
MOST_AT_ONCE = 12


class _Player:
    def __init__(self, command: Sequence[Word], stack: contextlib.ExitStack) -> None:
        self.words, self.output = [str(word) for word in command], ""
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        self.process = stack.enter_context(subprocess.Popen(
            self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors,
            errors="replace", bufsize=1))
        assert self.process.stdin and self.process.stdout
        self.input, self.lines = self.process.stdin, self.process.stdout

    def failure(self) -> Failure:
        self.errors.seek(0)
        return Failure(f"{shlex.join(self.words)} failed: "
                       f"{(self.errors.read().strip() or self.output.strip())[-1000:]}")

    def await_word(self, word: str) -> None:
        for line in self.lines:
            self.output += line
            if line.startswith(word):
                return
        raise self.failure()

    def finish(self) -> str:
        self.output += self.lines.read()
        if self.process.wait():
            raise self.failure()
        return self.output


def _play(commands: Sequence[Sequence[Word]]) -> List[str]:
    with contextlib.ExitStack() as stack:
        stack.callback(reap_orphans)
        players = [_Player(command, stack) for command in commands]
        for player in players:
            player.await_word("ready")
        for player in players:
            player.input.write("\n")
            player.await_word("figure")
        for player in players:
            player.input.close()
        outputs = [player.finish() for player in players]
    return outputs


def take_turns(ways: Mapping[str, Callable[[int], Sequence[Word]]], rounds: int) -> Rounds[str]:
    """A way gives the command for a round, by its number. The results are what those print."""
    turns = list(order(list(ways), rounds))
    outputs: Dict[str, List[str]] = {way: [] for way in ways}
    at_once = max(1, MOST_AT_ONCE // len(ways)) * len(ways)
    for first in range(0, len(turns), at_once):
        group = turns[first:first + at_once]
        for (way, _), output in zip(group, _play([ways[way](number) for way, number in group])):
            outputs[way].append(output)
    return Rounds(outputs)
