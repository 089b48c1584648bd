"""What a release stored and reported, every later one reads and reports.

The figures were that release's own. test_stored_files.py holds such files to independent truths,
and so does the last test here. To correct a wrong figure, change its cell and say why.
"""
import csv
import io
import shutil

import h5py
import pytest

from jacobi import check_planted_delay
from tools import ROOT, run, stats

RELEASES = sorted((ROOT / "tests" / "data" / "releases").iterdir())
# For people, and free to be reworded.
PROSE = {"note", "finding", "advice", "command"}

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def stored_reports(release):
    """reports.txt has `$ COMMAND` before the lines that it printed."""
    for part in (release / "reports.txt").read_text().split("\n$ ")[1:]:
        command, _, text = part.partition("\n")
        yield command.split(), list(csv.reader(io.StringIO(text)))


@each_release
@pytest.mark.parametrize("name", ["job.h5", "run"])
def test_reports_keep_their_columns_and_figures(release, name):
    if name == "run":
        run("gtmerge", release / name)
    reports = list(stored_reports(release))
    assert len(reports) > 40
    for command, stored in reports:
        text = run(*command, release / name if name == "job.h5" else "job.h5").stdout
        kept = [n for n, column in enumerate(stored[0]) if column not in PROSE]
        rows = list(csv.reader(io.StringIO(text)))
        assert rows[0][:len(stored[0])] == stored[0], command
        assert [[row[n] for n in kept] for row in rows] == [
            [row[n] for n in kept] for row in stored], command


@each_release
def test_files_open_whole(release):
    shutil.copytree(release / "unfinished", "unfinished")
    for name in release / "job.h5", release / "run", "unfinished":
        assert run("gtmerge", name, "-o", "copy.h5").stderr == ""
    before = stats("unfinished", "capture_sum")
    run("gtmerge", "--seal", "unfinished")
    assert stats("unfinished", "capture_sum") == before and all(row["events"] for row in before)
    with h5py.File(release / "job.h5") as file:
        assert file.attrs["gtwrap_version"].decode() == release.name


@each_release
def test_figures_are_those_of_the_programs_own_timers(release):
    check_planted_delay(release / "job.h5", (release / "output.txt").read_text(), slow_rank=1)
