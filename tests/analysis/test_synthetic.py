"""gtsynth's jobs: the reports find what was planted, and all output says that it is synthetic."""
import base64
import json
import re
import resource
import shutil
import zlib
from pathlib import Path
from xml.etree import ElementTree

import h5py
import pytest

from exported import FORMATS, export
from synthetic import GTSYNTH, synthesise
from tools import DATA, US, gaps, run, stats, table
from traces import File

WORDS = "the job is synthetic: simulated, not measured"
REAL = DATA / "jacobi-h100"


def limit(what, most):
    return lambda: resource.setrlimit(what, (most, most))


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A timeline and its truth, both made with fewer descriptors than there are ranks."""
    folder = tmp_path_factory.mktemp("planted")
    few = dict(preexec_fn=limit(resource.RLIMIT_NOFILE, 48))
    truth = synthesise(folder / "run", 64, 80_000, **few)
    run("gtmerge", folder / "run", "-o", folder / "job.h5", **few)
    return folder / "job.h5", truth


def test_the_straggler_is_the_top_finding(planted):
    timeline, truth = planted
    late, top = truth["straggler"], table("gtanalyze", timeline)[0]
    assert (top["rule"], top["ranks"], top["range"]) == ("straggler", late["rank"], late["range"])
    assert top["replayed_gain_ns"] == pytest.approx(truth["steps"] * late["delay_ns"], rel=0.1)


def test_the_straggler_is_blamed_for_most_of_the_waiting(planted):
    timeline, truth = planted
    late, rows = truth["straggler"], gaps(timeline, "--by", "blame")
    culprit = (late["rank"], late["range"], "host")
    blamed = sum(row["mpi_wait_ns"] for row in rows
                 if (row["root_rank"], row["range"], row["state"]) == culprit)
    assert blamed > 0.8 * truth["mpi_wait_ns"]


def test_each_offset_lies_within_its_error(planted):
    timeline, truth = planted
    rows = stats(timeline, "clock_sync")
    assert [row["method"] for row in rows] == ["same_host"] * 4 + ["messages"] * 60
    for row, rank in zip(rows, truth["ranks"]):
        assert abs(row["offset_ns"] - rank["offset_ns"]) <= row["error_ns"] < 50 * US


def test_waits_lie_within_their_error(planted):
    timeline, truth = planted
    rows = gaps(timeline)
    assert len(rows) == 64
    for row, rank in zip(rows, truth["ranks"]):
        assert abs(row["mpi_wait_ns"] - rank["mpi_wait_ns"]) <= row["wait_error_ns"]
        assert row["gpu_busy_ns"] == pytest.approx(rank["gpu_busy_ns"], rel=1e-3)
        assert row["mpi_unmatched_ns"] == row["gpu_unknown_ns"] == 0


@pytest.mark.parametrize("ranks, grid", [(2, [2, 1, 1]), (6, [3, 2, 1]), (12, [3, 2, 2])])
def test_on_one_clock_all_is_exact(ranks, grid):
    truth = synthesise("run", ranks, 5000, "--ranks-per-host", ranks, "--seed", ranks)
    run("gtmerge", "run")
    assert truth["grid"] == grid
    assert sum(row["events"] for row in stats("job.h5", "capture_sum")) == truth["events"]
    for column in ("mpi_wait_ns", "gpu_busy_ns"):
        assert [row[column] for row in gaps("job.h5")] == [rank[column] for rank in truth["ranks"]]


def test_the_seed_alone_decides_the_job():
    def contents(folder, workers, seed):
        truth = synthesise(folder, 5, 1000, "--seed", seed, env={"GTWRAP_THREADS": workers})
        files = map(File, sorted(Path(folder).glob("*.h5")))
        return truth, [[list(column) for columns in file.tables.values()
                        for column in columns.values()] for file in files]

    first, other = contents("a", "1", 7), contents("b", "1", 8)
    assert contents("c", "3", 7) == first
    assert first[0]["ranks"] != other[0]["ranks"] and first[1] != other[1]


def test_a_job_is_written_whole_and_beside_no_other():
    said = run(GTSYNTH, "run", status=1, preexec_fn=limit(resource.RLIMIT_FSIZE, 20_000)).stderr
    assert "File too large" in said and not list(Path().iterdir())
    Path("run").mkdir()
    Path("run/earlier.h5").touch()
    assert "cannot use run: Directory not empty" in run(GTSYNTH, "run", status=1).stderr
    assert "--straggler takes a number from 0 to 63" in run(GTSYNTH, "--straggler", 64, "new",
                                                            status=2).stderr
    assert list(Path().rglob("*")) == [Path("run"), Path("run/earlier.h5")]


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    synthesise(folder / "run", 2, 500)
    assert run("gtmerge", "run", cwd=folder).stderr == f"gtmerge: {WORDS}\n"
    return folder


@pytest.fixture
def small(small_files):
    shutil.copytree(small_files, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("command", ["gtgaps", "gtgaps --by blame", "gtstats", "gtanalyze",
                                     "gtanalyze --steps step", "gtview --text"])
def test_reports_for_people_begin_with_the_label(small, command):
    done = run(*command.split(), "run")
    assert done.stdout.startswith(f"Note: {WORDS}.\n")
    assert (done.stdout + done.stderr).count(WORDS) == 1


@pytest.mark.parametrize("command", [
    "gtgaps -f csv", "gtstats -r clock_sync -f json", "gtstats -r cpu_stacks", "gtanalyze -f table",
    "gtanalyze --ncu", "gtmerge -o copy.h5"])
def test_beside_output_for_programs_the_label_is_a_message(small, command):
    done = run(*command.split(), "job.h5")
    assert WORDS in done.stderr and WORDS not in done.stdout


def test_documents_hold_the_label(small):
    assert f"<p>Note: {WORDS}.</p>" in run("gtgaps", "job.h5", "-f", "hdoc").stdout
    run("gtstats", "job.h5", "-r", "nvtx_sum,clock_sync", "-f", "column,hdoc", "-o", ".")
    assert WORDS in Path("job_nvtx_sum.txt").read_text()
    assert WORDS in Path("job_clock_sync.html").read_text()
    assert WORDS in run("gtview", "job.h5", "-o", "job.svg").stderr
    assert "synthetic job" in ElementTree.parse("job.svg").getroot().itertext()
    packet = re.search(r'id="packet-overview">(.*?)<', run("gtview", "job.h5", "-o", "-").stdout)
    overview = json.loads(zlib.decompress(base64.b64decode(packet[1])))
    assert overview["synthetic"] == "synthetic" and f"Note: {WORDS}." in overview["notes"]


@pytest.mark.parametrize("form", FORMATS)
def test_exports_hold_the_label(small, form):
    label = "rank 1 on synth0 (synthetic job)" if form == "perfetto" else WORDS
    assert label.encode() in export(form, "job.h5").read_bytes()


def test_a_mix_is_labelled_and_a_real_job_is_not(small):
    done = run("gtanalyze", "--diff", REAL, "job.h5")
    assert done.stdout.startswith(f"Note: in B, {WORDS}.\n")
    assert (done.stdout + done.stderr).count("synthetic:") == 1
    with h5py.File(min(Path("run").glob("*.h5")), "r+") as trace:
        del trace.attrs["synthetic"]
    assert "the job is partly synthetic" in run("gtgaps", "run").stdout
