"""What every part is given: the build, the machine, the user's choices and the sheet."""
import csv
import os
import platform
import shutil
from pathlib import Path
from typing import Dict, List, Optional

from .sheet import Sheet
from .usage import Failure, Word, run

ROOT = Path(__file__).resolve().parents[3]


class Skip(Exception):
    """The rest of a part cannot be measured here. The text says what is missing."""


def table(*command: Word) -> List[Dict[str, str]]:
    """The rows of a report."""
    return list(csv.DictReader(run(*command, "-f", "csv").output.splitlines()))


def size(*paths: Path) -> int:
    """The bytes in these files and folders."""
    return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*"))
               if file.is_file())


def _first_line(*command: Word) -> str:
    try:
        return run(*command).output.partition("\n")[0].strip()
    except Failure:
        return ""


class Bench:
    """A part runs in an empty folder of its own, with the build's commands first on PATH."""

    def __init__(self, build: Path, mpirun: str, scale: float, rounds: Optional[int]) -> None:
        self.build, self._mpirun, self._scale, self._rounds = build, mpirun, scale, rounds
        self.sheet = Sheet()
        self.cores = sorted(os.sched_getaffinity(0))
        self.gpu = _first_line("nvidia-smi", "--query-gpu=name,driver_version",
                               "--format=csv,noheader")
        nsys = shutil.which(os.environ.get("GT_NSYS") or "nsys")
        self.nsys = os.path.abspath(nsys) if nsys else ""

    def scaled(self, amount: int) -> int:
        """An amount of work, after --scale."""
        return max(1, round(amount * self._scale))

    def rounds(self, usual: int) -> int:
        return self._rounds or usual

    def built(self, path: str) -> Path:
        if not (self.build / path).exists():
            raise Skip(f"{path} is not in the build")
        return self.build / path

    def mpirun(self, ranks: int, binding: str = "none") -> List[Word]:
        return [self._mpirun, "--oversubscribe", "--bind-to", binding, "-n", ranks]

    def describe(self) -> None:
        about = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        processor = about.partition("model name")[2].partition("\n")[0].strip("\t: ")
        gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
        print(f"{len(self.cores)} cores of {processor or platform.machine()}"
              f"{', virtual' if ' hypervisor' in about else ''}; {gigabytes:.0f} GB; "
              f"Linux {platform.release()}; load {os.getloadavg()[0]:.1f}")
        print(f"GPU and driver: {self.gpu or 'none'}")
        print(_first_line(self._mpirun, "--version"))
        print(_first_line(self.nsys, "--version") if self.nsys else "no nsys")
        print("Figures are medians. In brackets: their range, or over 8 rounds their 95% interval.",
              flush=True)
