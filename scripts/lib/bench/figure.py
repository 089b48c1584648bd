"""Repeated measurements, taken in turns, with their median and spread."""
import math
import operator
import statistics
from typing import Callable, Dict, Generic, Iterable, List, Mapping, Tuple, TypeVar, Union

Result = TypeVar("Result")


class Figure:
    """A value for each round. Arithmetic goes round by round, so that slow drift cancels."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> Tuple[float, float]:
        """Holds the true median with 95% confidence. Up to 8 rounds, that takes the whole range."""
        ordered, count, trimmed = sorted(self.values), len(self.values), 0
        while 2 * sum(math.comb(count, k) for k in range(trimmed + 2)) <= 0.05 * 2 ** count:
            trimmed += 1
        return ordered[trimmed], ordered[-1 - trimmed]

    def _combine(self, operation: Callable[[float, float], float], other: "Operand") -> "Figure":
        others = other.values if isinstance(other, Figure) else [other] * len(self.values)
        return Figure(map(operation, self.values, others))

    def __add__(self, other: "Operand") -> "Figure":
        return self._combine(operator.add, other)

    def __sub__(self, other: "Operand") -> "Figure":
        return self._combine(operator.sub, other)

    def __mul__(self, other: "Operand") -> "Figure":
        return self._combine(operator.mul, other)

    def __truediv__(self, other: "Operand") -> "Figure":
        """A cost that noise has made zero or less is too small to measure: the ratio is endless."""
        return self._combine(lambda a, b: a / b if b > 0 else math.inf, other)


Operand = Union[Figure, float]


class Rounds(Generic[Result]):
    """What each way gave in each round."""

    def __init__(self, results: Dict[str, List[Result]]) -> None:
        self.results = results

    def figures(self, pick: Callable[[Result], float]) -> Dict[str, Figure]:
        return {way: Figure(map(pick, results)) for way, results in self.results.items()}


def order(ways: List[str], rounds: int) -> Iterable[Tuple[str, int]]:
    """Every way once a round, and every other round backwards, so that none is favoured."""
    return ((way, number) for number in range(rounds) for way in ways[::-1 if number % 2 else 1])


def interleave(ways: Mapping[str, Callable[[], Result]], rounds: int) -> Rounds[Result]:
    results: Dict[str, List[Result]] = {way: [] for way in ways}
    for way, _ in order(list(ways), rounds):
        results[way].append(ways[way]())
    return Rounds(results)
