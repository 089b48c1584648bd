"""What gtview gives without a browser: its files, the text map, the figure, and its colours."""
import itertools
import random
import re
import string
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import scenes
from planted import job, merged, write
from random_job import random_job
from tools import DATA, MS, ROOT, US, prose, run

SVG = "{http://www.w3.org/2000/svg}"
ASCII = {"LC_ALL": "C"}
HOSTILE = b"</desc><img src=x> \"q\" & \n\x1b[31m\xff"


def text_map(*words):
    """Each row's cells and figures, by its label."""
    page = run("gtview", "--text", *words, env=ASCII).stdout
    rows = re.findall(r"^ *([\d:]+)  (.{66})(.*)$", page, re.MULTILINE)
    return {label: (cells, figures.split()) for label, cells, figures in rows}


def test_the_text_map_keeps_the_shares_of_steps_shorter_than_a_character():
    rows = text_map(write(scenes.imbalanced()))
    assert list(rows) == ["0", "1", "2", "3"]
    for label, times, figures in [("0", [80, 95, 19], ["41%", "49%", "10%"]),
                                  ("1", [80, 0, 114], ["41%", "0%", "59%"])]:
        assert [rows[label][0].count(cell) for cell in "#=."] == pytest.approx(
            [66 * ms / 194 for ms in times], abs=1.5)
        assert rows[label][1] == figures


def test_the_text_map_puts_each_part_in_its_place():
    a, b = ranks = job(2, 66 * MS)
    a.kernel(0, 10 * MS)
    a.recv(20 * MS, 41 * MS, 1)
    a.holes.append((50 * MS, 60 * MS, 1))
    a.kernel(64 * MS, 66 * MS)
    a.kernel(30 * MS, 36 * MS, gpu=1)
    b.send(40 * MS, 41 * MS, 0)
    rows = text_map(write(ranks))
    assert rows["0:0"][0] == "#" * 10 + "." * 10 + "=" * 20 + "." * 10 + "?" * 10 + "." * 4 + "##"
    assert rows["0:1"][0][20:40] == "=" * 10 + "#" * 6 + "=" * 4
    assert rows["1"] == (" " * 66, ["-"] * 4)


def test_without_a_gpu_the_map_is_of_mpi():
    a, b = ranks = job(2, 66 * MS)
    a.recv(10 * MS, 40 * MS, 1)
    b.send(30 * MS, 40 * MS, 0)
    a.mpi(0, US, "MPI_Comm_rank")
    a.mpi(66 * MS - US, 66 * MS, "MPI_Comm_rank")
    assert text_map(write(ranks))["0"][0] == "#" * 10 + "=" * 20 + "." * 10 + "#" * 26


def test_a_row_for_many_ranks_shows_the_odd_one():
    rows = text_map(write(scenes.ring(70, 2, late=40, slow_steps={0})[0]))
    assert len(rows) == 32
    assert [label for label, (cells, _) in rows.items() if "=" not in cells] == ["40"]


def test_the_text_map_hides_no_waiting():
    cells, figures = text_map(DATA / "cuda-h100/nccl")["0"]
    # 50 of some 67 ms in each step.
    assert cells.count("+") > 40 and 65 < int(figures[1].rstrip("%")) < 85
    partial = write(scenes.imbalanced()[:3])
    assert "MPI calls whose partner is unknown" in prose("gtview", "--text", partial)


def test_the_figure_gives_even_steps_no_rhythm_of_its_own():
    run("gtview", write(scenes.ring(16, 101, late=0, slow_steps=())[0]), "-o", "job.svg")
    busy = next(ElementTree.parse("job.svg").iter(f"{SVG}g"))[-1]
    heights = [100 - int(y) for x, y in re.findall(r"H(\d+)V(\d+)", busy.get("d"))
               if 20 < int(x) < 844]
    assert all(abs(height - 60) <= 2 for height in heights)
    assert area(busy) == pytest.approx(0.6, abs=0.01)


def area(path):
    """Of a staircase, as a share of its row."""
    steps = [(int(x), int(y)) for x, y in re.findall(r"H(\d+)V(\d+)", path.get("d"))]
    return sum((b[0] - a[0]) * (100 - a[1]) for a, b in zip(steps, steps[1:])) / steps[-1][0] / 100


def test_the_figure_has_the_planted_areas_and_names_stay_text():
    run("gtview", write(scenes.imbalanced(delay=HOSTILE)), "-o", "job.svg")
    figure = ElementTree.parse("job.svg").getroot()
    rows = [[area(path) for path in row] for row in figure.iter(f"{SVG}g")]
    assert rows[0] == pytest.approx([1, 175 / 194, 80 / 194], abs=0.005)
    assert rows[1] == pytest.approx([1, 80 / 194], abs=0.005)
    assert [text.text for text in figure.iter(f"{SVG}text")] == [
        "GPU busy", "idle in MPI wait", "other idle", "0", "1", "2", "3", "50", "100", "150",
        "time since the job's start (ms)", "rank"]
    assert "'</desc><img src=x> \"q\" & ??[31m?'" in figure.find(f"{SVG}desc").text
    assert not re.search("[\0-\t\v-\x1f]", run("gtview", "--text", "run").stdout)


def test_the_page_goes_beside_its_input_and_replaces_nothing_unasked():
    Path("runs").mkdir()
    timeline = merged(scenes.imbalanced(), Path("runs"))
    assert run("gtview", timeline).stderr.startswith("gtview: wrote runs/job.html (")
    first = Path("runs/job.html").read_text()
    assert "add -f" in run("gtview", timeline, status=1).stderr
    run("gtview", "-f", timeline)
    assert run("gtview", timeline, "-o", "-").stdout == first == Path("runs/job.html").read_text()
    Path("trace.html").write_bytes(timeline.read_bytes())
    assert "is an HDF5 file" in run("gtview", "trace.html", "-o", "trace.html", status=1).stderr
    assert "No space left" in run("gtview", timeline, "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("flags, cause", [
    (["-o", "job.png"], ".html or .svg"), (["--text", "-o", "a.html"], "does not go with -o"),
    (["-o", ""], "name of a file"), (["--max-size", "5"], "from 500kB up"),
    (["--max-size", "big"], "from 500kB up")])
def test_bad_usage(flags, cause):
    assert cause in run("gtview", "job.h5", *flags, status=2).stderr


def test_a_page_keeps_its_size_with_events_and_names_that_do_not_pack():
    rng = random.Random(7)
    ranks = job(2, 10**10)
    for rank in ranks:
        for at in range(0, 10**10, 10**6):
            start = at + rng.randrange(300_000)
            name = "".join(rng.choices(string.ascii_letters, k=30))
            rank.range(start, start + rng.randrange(600_000), name)
            rank.kernel(start, start + rng.randrange(600_000), stream=rng.randrange(4))
    timeline = merged(ranks)
    assert "did not fit" not in run("gtview", timeline, "-o", "whole.html").stderr
    assert "did not fit" in run("gtview", timeline, "-o", "cut.html", "--max-size", "500kB").stderr
    assert Path("cut.html").stat().st_size < 500_000 < Path("whole.html").stat().st_size / 1.5


@pytest.mark.parametrize("seed", range(3))
def test_any_job_gives_a_whole_figure_and_page(seed):
    timeline = merged(random_job(seed).ranks)
    run("gtview", timeline, "-o", "job.svg")
    for row in ElementTree.parse("job.svg").iter(f"{SVG}g"):
        areas = [area(path) for path in row]
        assert areas == sorted(areas, reverse=True) and all(0 < share <= 1 for share in areas)
    assert '"packet-ranks"' in run("gtview", timeline, "-o", "-").stdout


# Linear RGB as seen with each full dichromacy: Machado, Oliveira and Fernandes, 2009.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216],
                   [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413],
                     [-0.011820, 0.042940, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602],
                   [0.004733, 0.691367, 0.303900]]}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = TO_XYZ @ np.clip(vision @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISIONS)
def test_the_colour_blind_can_tell_every_two_tones_apart(vision):
    """A distance of about 2 is the least that anyone notices."""
    style = (ROOT / "analysis/gtview/web/theme.css").read_text()
    light, dark = (dict(re.findall(r"--([\w-]+): #(\w{6})", block))
                   for block in re.findall(r":root[^{]*{([^}]*)}", style))
    tones = ("card busy copy comm-wait wait transfer unmatched cuda queued overhead os host "
             "idle").split()
    for theme in (light, {**light, **dark}):
        seen = {tone: cielab(theme[tone], np.array(VISIONS[vision])) for tone in tones}
        assert [(a, b) for a, b in itertools.combinations(tones, 2)
                if np.linalg.norm(seen[a] - seen[b]) < 15] == []
