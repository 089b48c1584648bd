"""Every text that a file holds is made hostile, and stays text in all that is printed."""
import csv
import io
import json
import re
import shutil
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from planted import Op, merged, op, set_attribute, write
from scenes import imbalanced
from surroundings import CONTROLS, on_terminal
from test_gtstats import awkward, reports  # noqa: F401
from tools import MS, run

# U+00DB ends in the byte that a Latin-1 terminal takes for the start of an escape sequence.
HOSTILE = ("=\u202e\x1b[2J\x9b\u00db\t\r\nEVIL,\";'<evil>&$(touch evil)\x7f\u2066\u2028".encode() +
           b"\xff")
ANALYSES = [*(f"gtgaps --by {by}" for by in ("rank", "cause", "gap", "device", "blame")),
            *(f"gtanalyze {flag}" for flag in ("", "--critical-path", "--steps", "--hang", "--ncu",
                                               "--diff job.h5"))]


def poison(path, spoil):
    """Passes each string and each text attribute, but for the format's name, through `spoil`."""
    with h5py.File(path, "r+") as file:
        text, ends = file["text/byte"][:].tobytes(), file["strings/end"][:].tolist()
        texts = [spoil(text[a:b]) if a < b else b"" for a, b in zip([0] + ends, ends)]
        del file["text/byte"], file["strings/end"]
        file["text/byte"] = np.frombuffer(b"".join(texts), np.uint8)
        file["strings/end"] = np.cumsum([len(text) for text in texts])
        for name, value in dict(file.attrs).items():
            if isinstance(value, bytes) and name != "format":
                set_attribute(file, name, spoil(value))


def check(done, style):
    """Returns whether the text was in the output at all."""
    assert not CONTROLS.search(done.stdout + done.stderr) and "\t" not in done.stderr
    assert "\nEVIL" not in done.stdout + done.stderr
    if style in ("csv", "tsv"):
        rows = csv.reader(io.StringIO(done.stdout), delimiter="\t" if style == "tsv" else ",",
                          strict=True)
        cells = [cell for row in rows for cell in row]
        assert [cell for cell in cells if re.match(r"\s*([=+@]|-(?![\d.]+$))", cell)] == []
    elif style == "json":
        json.loads(done.stdout)
    elif style == "hdoc":
        assert "<evil" not in done.stdout
    return "2J" in done.stdout


@pytest.fixture(scope="module")
def slow_job(tmp_path_factory):
    ranks = imbalanced(3)
    for rank in ranks:
        rank.calls.pop()
        rank.attributes.update(ended="signal 9", cuda_note="why", capture_note="why", subset="0-2")
        rank.hang(rank.end - MS, "MPI_Recv", op(Op.RECV, (rank.rank + 1) % 3))
    timeline = merged(ranks, tmp_path_factory.mktemp("slow"))
    # A list of ranks that does not parse is damage.
    poison(timeline, lambda text: text if text.isdigit() else HOSTILE + text)
    return timeline


@pytest.mark.parametrize("command", ANALYSES)
def test_analysis(slow_job, command):
    shutil.copy(slow_job, "job.h5")
    found = [check(run(*command.split(), "job.h5", "-f", style), style)
             for style in ("column", "csv")]
    assert any(found) or command == "gtanalyze --steps"


@pytest.mark.parametrize("style", ["column", "table", "csv", "tsv", "json", "hdoc"])
def test_every_report_of_gtstats(awkward, reports, style):  # noqa: F811
    poison(shutil.copy(awkward, "job.h5"), lambda text: HOSTILE + text[:20])
    assert check(run("gtstats", "job.h5", "-r", ",".join(reports), "-f", style), style)


def test_views_and_exports(slow_job):
    assert check(run("gtexport", slow_job, "-t", "json", "-o", "-"), "json")
    assert check(run("gtexport", slow_job, "-t", "text", "-o", "-"), "text")
    check(run("gtview", slow_job, "-o", "-"), "hdoc")
    check(run("gtview", slow_job, "--text"), "column")
    run("gtview", slow_job, "-o", "job.svg")
    figure = ElementTree.parse("job.svg").getroot()
    assert not CONTROLS.search("".join(figure.itertext())) and figure.find(".//{*}evil") is None


def test_messages_about_traces():
    write(imbalanced(2))
    poison("run/1.h5", lambda text: text + HOSTILE)
    done = run("gtgaps", "run", status=1)
    check(done, "column")
    assert "./app=??[2J" in done.stderr


@pytest.mark.parametrize("name, cell", [
    ("  =1+1", "'  =1+1"), ("\t\r@a-b\u202e", r"\x09\x0d@a-b\u202e"), ("-1", "'-1")])
def test_text_is_no_formula_and_a_number_no_text(name, cell):
    ranks = imbalanced(2, host=name)
    ranks[1].host, ranks[1].clock = "other", lambda time: time + 10**11
    text = run("gtstats", "-r", "clock_sync", "-f", "csv", write(ranks)).stdout
    first, second = csv.DictReader(io.StringIO(text))
    assert first["host"] == cell and re.fullmatch(r"-\d+", second["offset_ns"])


@pytest.mark.parametrize("words", ["gtgaps --by cause", "gtexport -t text -o /dev/stdout",
                                   "gtgaps --range \u00db"])
def test_only_a_terminal_of_utf8_gets_more_than_ascii(slow_job, words):
    command = [*words.split(), slow_job]
    assert "\u00db".encode() in on_terminal(*command, env={"LC_ALL": "C.UTF-8"})
    shown = on_terminal(*command, env={"LC_ALL": "C"})
    assert shown.isascii() and b"?" in shown
    piped = run(*command, env={"LC_ALL": "C"}, status=None)
    assert "\u00db" in piped.stdout + piped.stderr


def test_file_is_in_utf8_whatever_the_terminal(slow_job):
    on_terminal("gtstats", slow_job, "-r", "nvtx_sum", "-o", "out", env={"LC_ALL": "C"})
    with open("out_nvtx_sum.csv", encoding="utf-8") as file:
        assert "\u00db" in file.read()
