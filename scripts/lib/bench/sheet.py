"""Prints figures and verdicts as they come, and the verdicts again at the end."""
import math
from typing import List, Mapping, Optional

from .figure import Figure, Operand

NAME_WIDTH = 56


def number(value: float) -> str:
    """Three significant digits at the least, and no exponent."""
    if not value or not math.isfinite(value):
        return f"{value:.0f}"
    return f"{value:,.{min(4, max(0, 2 - math.floor(math.log10(abs(value)))))}f}"


def _figure(value: Operand) -> Figure:
    return value if isinstance(value, Figure) else Figure([value])


def _line(name: str, figure: Figure, unit: str, remark: str) -> str:
    spread = " to ".join(map(number, figure.spread)) if len(figure.values) > 1 else ""
    return (f"  {name:{NAME_WIDTH}} {number(figure.median):>8} {unit:4} "
            f"{f'({spread})' if spread else '':20} {remark}").rstrip()


class Sheet:
    def __init__(self) -> None:
        self._part = ""
        self._has_heading = False
        self.faults = 0
        self._summary: List[str] = []

    def begin(self, part: str) -> None:
        self._part, self._has_heading = part, False

    def heading(self, text: str) -> None:
        self._has_heading = True
        print(f"\n{self._part}: {text}", flush=True)

    def note(self, text: str) -> None:
        print(f"  {text}", flush=True)

    def show(self, name: str, value: Operand, unit: str, remark: str = "") -> None:
        print(_line(name, _figure(value), unit, remark), flush=True)

    def show_each(self, what: str, figures: Mapping[str, Figure], unit: str) -> None:
        for way, figure in figures.items():
            self.show(f"{what}, {way}", figure, unit)

    def judge(self, name: str, value: Operand, unit: str, *, at_most: Optional[float] = None,
              at_least: Optional[float] = None, binding: bool = False) -> None:
        """A row with a target, which the median decides. A missed binding one fails the run."""
        def meets(candidate: float) -> bool:
            return ((at_most is None or candidate <= at_most)
                    and (at_least is None or candidate >= at_least))

        figure = _figure(value)
        holds = meets(figure.median)
        is_close = any(meets(end) != holds for end in figure.spread)
        target = f">= {at_least:g}" if at_most is None else f"<= {at_most:g}"
        verdict = ("holds" if holds else "MISSED") + (", within the spread" if is_close else "")
        remark = f"target {target}: {verdict}"
        self.show(name, figure, unit, remark)
        self._summary.append(_line(f"{self._part}: {name}", figure, unit, remark))
        self.faults += binding and not holds

    def skip(self, name: str, reason: str) -> None:
        self._remember(f"{name}: skipped, {reason}")

    def give_up(self, reason: str) -> None:
        if self._has_heading:
            self.skip("the rest", reason)
        else:
            self.heading(f"skipped, {reason}")
            self._summary.append(f"  {self._part}: skipped, {reason}")

    def fail(self, reason: str) -> None:
        self.faults += 1
        self._remember(f"FAILED: {reason}")

    def _remember(self, text: str) -> None:
        self.note(text)
        self._summary.append(f"  {self._part}: {text}")

    def summarise(self) -> None:
        if self._summary:
            print("\nsummary:", *self._summary, sep="\n", flush=True)
