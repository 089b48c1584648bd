"""Each mistake gives one line that names it, no report, and the right exit status."""
import os
import resource
from pathlib import Path

import h5py
import pytest

from planted import write, write_trace
from scenes import imbalanced
from tools import run

BAD_INPUT, BAD_USAGE = 1, 2
COMMANDS = ["gtmerge", "gtgaps", "gtstats"]


def refused(*command, status=BAD_INPUT, saying, **options):
    before = set(Path().rglob("*"))
    done = run(*command, status=status, **options)
    assert done.stdout == ""
    line, = done.stderr.splitlines()
    assert line.startswith(f"{command[0]}: ")
    for words in saying:
        assert words in line
    assert set(Path().rglob("*")) == before


@pytest.fixture(autouse=True)
def ranks(in_own_folder):
    ranks = imbalanced(2)
    write(ranks)
    return ranks


def missing(_):
    return "absent", ["absent", "No such file"]


def empty_folder(_):
    os.mkdir("empty")
    return "empty", ["empty", "no gtwrap trace"]


def empty_file(_):
    Path("zero.h5").touch()
    return "zero.h5", ["zero.h5"]


def text_file(_):
    Path("notes.h5").write_text("rank 0 was slow\n" * 100)
    return "notes.h5", ["notes.h5", "not a gtwrap"]


def foreign_hdf5(_):
    with h5py.File("mesh.h5", "w") as file:
        file["x"] = [1, 2, 3]
    return "mesh.h5", ["mesh.h5", "not a gtwrap"]


def newer_format(ranks):
    for rank in ranks:
        rank.attributes["format_version"] = 2
    return write(ranks), ["0.h5", "newer"]


def truncated(_):
    os.truncate("run/1.h5", os.path.getsize("run/1.h5") // 2)
    return "run/1.h5", ["1.h5", "damaged"]


def string_that_is_not_there(_):
    with h5py.File("run/1.h5", "a") as file:
        file["gpu/name"][3] = 10**6
    return "run/1.h5", ["1.h5", "damaged"]


def another_launch(ranks):
    ranks[1].attributes["launch"] = "2"
    return write(ranks), ["42.1", "42.2", "different jobs", "--job"]


def rank_twice(ranks):
    ranks[1].attributes["pid"] = 7
    write_trace(ranks[1], "run/again.h5")
    return "run", ["1.h5", "again.h5", "rank 1"]


@pytest.mark.parametrize("mistake", [
    missing, empty_folder, empty_file, text_file, foreign_hdf5, newer_format, truncated,
    string_that_is_not_there, another_launch, rank_twice])
def test_bad_input(ranks, mistake):
    path, words = mistake(ranks)
    for command in COMMANDS:
        refused(command, path, saying=words)


def test_damaged_timeline():
    run("gtmerge", "run")
    with h5py.File("job.h5") as file:
        offset = file["work/start_ns"].id.get_chunk_info(0).byte_offset
    with open("job.h5", "r+b") as file:
        file.seek(offset + 10)
        file.write(b"oops")
    for style in ("column", "csv", "json"):
        for by in ("rank", "cause", "gap"):
            refused("gtgaps", "job.h5", "-f", style, "--by", by, saying=["job.h5", "damaged"])


@pytest.mark.parametrize("output, words", [
    ("run/0.h5", "is a trace"), ("results.txt", "not a timeline"), ("run", "Is a directory"),
    ("results.txt/job.h5", "cannot write")])
def test_output_that_must_not_be_written(output, words):
    Path("results.txt").write_text("42\n")
    trace = Path("run/0.h5").read_bytes()
    refused("gtmerge", "run", "-o", output, saying=[output, words])
    assert Path("run/0.h5").read_bytes() == trace
    assert Path("results.txt").read_text() == "42\n"


def test_output_that_does_not_fit_leaves_the_earlier_one():
    run("gtmerge", "run")
    earlier = Path("job.h5").read_bytes()
    refused("gtmerge", "run", saying=["job.h5", "cannot write"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert Path("job.h5").read_bytes() == earlier


def test_missing_temporary_folder():
    refused("gtgaps", "run", saying=["TMPDIR"], env={"TMPDIR": "absent"})


@pytest.mark.parametrize("command, words", [
    ("gtmerge", "no traces"), ("gtgaps", "no input"), ("gtstats", "no input"),
    ("gtmerge run -o", "-o"), ("gtmerge run --output=", "-o"), ("gtgaps run --bogus", "--bogus"),
    ("gtgaps run --by nothing", "nothing"), ("gtgaps run -f xml", "xml"),
    ("gtstats run -r clock_sync,nothing", "nothing"),
    ("gtgaps run --ranks 3-1", "3-1"), ("gtgaps run --ranks 0,,1", "0,,1"),
    ("gtgaps run --ranks -1", "-1"), ("gtgaps run --from soon", "soon"),
    ("gtgaps run --from -1s", "-1s"), ("gtgaps run --to 1e99s", "1e99s"),
    ("gtgaps run --to 99999999999999999999s", "9999s"), ("gtgaps run --from 2s --to 1s", "later"),
    ("gtgaps run --by gap --top 0", "--top"), ("gtgaps run --by gap --min 3kg", "3kg"),
    ("gtgaps run --top 3", "--by gap")])
def test_bad_usage(command, words):
    refused(*command.split(), status=BAD_USAGE, saying=[words])


@pytest.mark.parametrize("flags, words", [
    ("--ranks 7", "7"), ("--range absent", "absent"), ("--range stencil", "stencil"),
    ("--from 5s", "window"), ("--job 43", "42.1"), ("--job=", "42.1")])
def test_choice_that_the_job_does_not_have(flags, words):
    refused("gtgaps", "run", *flags.split(), saying=[words])
