"""Folders as users leave them: other files, missing ranks, several runs, damaged traces."""
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

import mpis
from planted import job, set_attribute, write, write_trace
from scenes import imbalanced
from surroundings import unprivileged
from tools import DATA, ENVIRONMENT, MS, SECOND, run, seed_count, stats
from traces import File

HOUR = 3600 * SECOND
REAL_JOB = DATA / "jacobi-h100"


def report(*words, **options):
    return run("gtstats", "-f", "csv", *words, **options)


def timeline_of(folder, **options):
    """All that a merge gives, less the note on files that were left out; and its messages."""
    said = run("gtmerge", folder, "-o", "job.h5", **options).stderr.splitlines()
    timeline = File("job.h5")
    timeline.attrs.pop("left_out", None)
    return (timeline.attrs, timeline.columns()), said


def refusal(*words):
    done = run(*words, status=1)
    [line] = done.stderr.splitlines()
    assert done.stdout == ""
    return line


def test_other_files_are_passed_over():
    write(imbalanced(2))
    expected = report("run").stdout
    run("gtmerge", "run", "-o", "run/job.h5")
    with h5py.File("run/mesh.h5", "w") as file:
        file["x"] = [1, 2, 3]
    Path("run/slurm-42.out").write_text("done\n")
    Path("run/slurm-42.err").touch()
    os.mkfifo("run/pipe")
    shutil.copy("run/1.h5", "run/.gtwrap-0123456789abcdef.tmp")
    done = report("run")
    assert (done.stdout, done.stderr) == (expected, "")
    done = report(*Path("run").glob("[!.]*"), "run/0.h5")
    [line] = done.stderr.splitlines()
    assert done.stdout == expected and "passing over 5 files" in line


def test_missing_ranks_are_named():
    ranks = imbalanced(8)
    ranks[0].attributes["size"] = -1  # it died before MPI could say
    write([ranks[i] for i in (0, 2, 5)])
    for command in ("gtmerge run", "gtgaps run", "gtgaps job.h5", "gtmerge job.h5 -o copy.h5"):
        [line] = run(*command.split()).stderr.splitlines()
        assert "no trace for ranks 1,3-4,6-7;" in line


@pytest.mark.parametrize("subset, said", [
    ("0,4", ["ranks 1-3,5-7, as gtwrap --ranks 0,4 asked"]),
    ("local:0", ["ranks 1-3,5-7, as gtwrap --ranks local:0 asked"]),
    ("0,4-5", ["ranks 1-3,6-7, as gtwrap --ranks 0,4-5 asked", "rank 5"])])
def test_ranks_left_out_on_purpose(subset, said):
    plant(1, [0, 4], 8, subset=subset)
    run("gtmerge", "run")
    assert re.findall("no trace for (.*);", report("job.h5").stderr) == said


def plant(name, ranks=(0, 1), size=2, at=0, folder="run", hosts=1, **attributes):
    """A run of one second from the time `at`, which its pids give away: name * 100 + rank."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for rank in job(size, at + SECOND, at):
        rank.host = f"node{rank.rank % hosts}"
        rank.collective(at + MS, at + 2 * MS, 0)
        rank.attributes.update({"pid": name * 100 + rank.rank, "job": "", "launch": "",
                                **attributes})
        if rank.rank in ranks:
            write_trace(rank, f"{folder}/{name}-{rank.rank}.h5")


def pids(*words):
    return [row["pid"] for row in stats("run", "capture_sum", *words)]


def offered(line):
    """The ids that a refusal lists, the earliest first."""
    return re.sub(r" \(.*?\)", "", line.split(": ")[-1]).split(", ")[::-1]


STEP_0, STEP_1 = dict(job="8812", launch="8812.0"), dict(job="8812", launch="8812.1")
ALONE = dict(ranks=[0], size=1, rank=-1)
TWO_RUNS = {
    "jobs": (STEP_0, dict(job="8815", launch="8815.0"), "8812.0 8815.0"),
    "jobs with no rank in common": (dict(job="1", ranks=[0]), dict(job="2", ranks=[1]), "1 2"),
    "steps": (STEP_0, STEP_1, "8812.0 8812.1"),
    "mpiruns in a job": (dict(job="7", launch="71"), dict(job="7", launch="prterun-a-9@1"),
                         "7.71 7.prterun-a-9@1"),
    "mpiruns": (dict(job="71", launch="71"), dict(job="72", launch="72"), "71 72"),
    "launch id used again": (dict(job="7", launch="71"), dict(job="8", launch="71"), "7.71 8.71"),
    "step and no step": (dict(job="8812"), STEP_0, "8812:1 8812.0"),
    "one step, one after the other": (STEP_0, dict(STEP_0, at=HOUR), "8812.0:1 8812.0:2"),
    "no ids": (dict(hosts=2), dict(hosts=2, at=2 * SECOND), "run:1 run:2"),
    "no ids, partly overwritten": (dict(ranks=[1]), dict(ranks=[0], at=2 * SECOND), "run:1 run:2"),
    "one id, partly overwritten": (dict(STEP_0, ranks=[1]), dict(STEP_0, ranks=[0], at=HOUR),
                                   "8812.0:1 8812.0:2"),
    "at once, other size": ({}, dict(size=3, ranks=[2]), "run:1 run:2"),
    "at once, other folder": ({}, dict(folder="run/b"), "run:1 run:2"),
    "at once, other command": ({}, dict(command="./other"), "run:1 run:2"),
    "at once, no launcher": (ALONE, ALONE, "run:1 run:2"),
    "ids that a shell would mangle": (dict(job="9[1].pbs"), dict(job="$(x); \x1b"),
                                      "9_1_.pbs __x____")}


@pytest.mark.parametrize("case", TWO_RUNS)
def test_two_runs_are_refused_and_can_be_picked(case):
    *runs, ids = TWO_RUNS[case]
    for name, facts in enumerate(runs, 1):
        plant(name, **facts)
    line = refusal("gtgaps", "run")
    assert "--job" in line and offered(line) == ids.split()
    for name, (facts, chosen) in enumerate(zip(runs, ids.split()), 1):
        assert pids("--job", chosen) == [name * 100 + rank for rank in facts.get("ranks", (0, 1))]


def test_one_run_is_not_taken_for_two():
    # A host whose date is hours off, and a rank that died before the others had all started.
    plant(1, [0], 3, end_realtime_ns=5 * HOUR, host="adrift", at=HOUR)
    plant(1, [1], 3, collectors="", ended=None)
    plant(1, [2], 3, at=2 * SECOND)
    assert pids() == [100, 101, 102]
    shutil.rmtree("run")
    plant(1, [0], job="8812", launch="8812.0")  # heterogeneous
    plant(1, [1], job="8813", launch="8812.0")
    assert pids() == pids("--job", "8813") == [100, 101]


def test_refusal_helps_to_choose():
    plant(1, command="./app --mesh coarse", **STEP_0)
    plant(2, [0], 64, at=HOUR, command="./app \x1b[2J" + "x" * 100, **STEP_1)
    plant(3, at=2 * HOUR, job="8815", launch="8815.0")
    done = run("gtmerge", "run", "--job", "8812", env={"TZ": "UTC"}, status=1)
    assert done.stderr == (  # planted.EPOCH is 22:13:20
        "gtmerge: run holds 2 steps of job 8812; choose one with --job: "
        f"8812.1 (./app ?[2J{'x' * 35}...; 1 of 64 ranks; 2023-11-14 23:13:20), "
        "8812.0 (./app --mesh coarse; 2 ranks; 2023-11-14 22:13:20)\n")
    assert offered(refusal("gtstats", "run", "--job", "881")) == ["8812.0", "8812.1", "8815.0"]
    assert pids("--job", "8815") == [300, 301]


def test_job_picks_among_timelines():
    plant(1, **STEP_0)
    plant(2, **STEP_1)
    run("gtmerge", "run", "--job", "8812.0", "-o", "merged/a.h5")
    run("gtmerge", "run", "--job", "8812.1", "-o", "merged/b.h5")
    assert report("merged", "--job", "8812.1").stdout == report("run", "--job", "8812.1").stdout
    assert "several timelines" in refusal("gtgaps", "merged", "--job", "8812")
    assert "of job '8812.0'" in refusal("gtgaps", "merged/a.h5", "--job", "8812.1")


@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_real_launches_are_told_apart(name):
    mpi = mpis.find(name)
    program = mpi.build("mpi_deaths.c")
    for word in ("first", "second"):
        mpi.run(2, "gtwrap", "-o", f"run/{word}-%r", program, word)
    for word, chosen in zip(("first", "second"), offered(refusal("gtgaps", "run")), strict=True):
        assert pids("--job", chosen) == [File(f"run/{word}-{r}.h5").attrs["pid"] for r in (0, 1)]


def flip(path, offset):
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, offset)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 0x55]), offset)


def spoil(path, column):
    with h5py.File(path) as file:
        offset = file[column].id.get_chunk_info(0).byte_offset
    flip(path, offset + 3)


def edit(path, column, value):
    with h5py.File(path, "a") as file:
        if value is None:
            del file[column]
        else:
            file[column][-1] = value


def set_attribute_of(path, name, value):
    with h5py.File(path, "a") as file:
        set_attribute(file, name, value)


def dangle(path):
    os.remove(path)
    os.symlink("gone", path)


def copy_real_job():
    """Four ranks from a real GPU, given two clocks. Returns their paths."""
    os.mkdir("run")
    paths = [shutil.copyfile(path, f"run/{path.name}") for path in sorted(REAL_JOB.glob("*.h5"))]
    for path in paths[2:]:
        set_attribute_of(path, "host", "other")
    return paths


DAMAGE = {
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, os.path.getsize(path) // 2),
    "zeros": lambda path: Path(path).write_bytes(bytes(8192)),
    "dangling link": dangle,
    "newer": lambda path: set_attribute_of(path, "format_version", 2),
    "impossible end": lambda path: set_attribute_of(path, "end_ns", 0),
    "first pass": lambda path: spoil(path, "mpi_ops/peer"),
    "last pass": lambda path: spoil(path, "gpu/start_ns"),
    "missing column": lambda path: edit(path, "nvtx/thread", None),
    "last row names no string": lambda path: edit(path, "gpu/name", 10**6)}


@pytest.mark.parametrize("victim", [0, 3])
def test_damaged_trace_is_named_and_the_rest_reported(victim):
    path = copy_real_job()[victim]
    os.rename(path, "whole.h5")
    expected, [missing] = timeline_of("run")
    assert f"no trace for rank {File('whole.h5').attrs['rank']};" in missing
    for kind in list(DAMAGE)[-4 if victim else 0:]:
        shutil.copyfile("whole.h5", path)
        DAMAGE[kind](path)
        merged, said = timeline_of("run")
        assert merged == expected, kind
        assert "left out: " in said[0] and path in said[0] and said[1:] == [missing]
        os.remove(path)


def test_stored_timeline_says_what_it_lacks():
    paths = copy_real_job()
    os.truncate(paths[0], 1000)
    spoil(paths[1], "gpu/start_ns")
    spoil(paths[3], "nvtx/time_ns")
    direct = run("gtgaps", "run")
    run("gtmerge", "run")
    shutil.rmtree("run")
    stored = run("gtgaps", "job.h5")
    assert (stored.stdout, stored.stderr) == (direct.stdout, direct.stderr)
    assert re.findall(r"left out: (\S+)", stored.stderr) == [paths[0], paths[1], paths[3]]
    assert "table nvtx" in stored.stderr and "no trace for ranks " in stored.stderr


def test_many_damaged_traces_take_few_lines():
    write(imbalanced(2))
    for number in range(1000):
        Path(f"run/{'lost' * 10}\n{number}.h5").touch()
    said = run("gtmerge", "run").stderr.splitlines()
    assert len(said) == 9 and "992 more" in said[-1]
    assert len(File("job.h5").attrs["left_out"].splitlines()) == 1000


def test_no_trace_is_left():
    paths = copy_real_job()
    run("gtmerge", "run", "-o", "run/earlier.h5")
    for path in paths:
        spoil(path, "gpu/start_ns")
    assert "none of 4 files" in refusal("gtmerge", "run")
    assert os.listdir() == ["run"]
    for path in paths:
        os.truncate(path, 0)
    assert "run/earlier.h5, name it" in refusal("gtgaps", "run")


def test_unreadable_trace_and_folder():
    write(imbalanced(2))
    Path("run/private").mkdir(0)
    os.chmod("run/1.h5", 0)
    done = run(*unprivileged(), "gtstats", "-f", "csv", "run")
    assert done.stdout == report("run/0.h5").stdout
    assert re.findall(r"cannot read (\S+): Permission denied", done.stderr) == [
        "run/1.h5", "run/private"]


def unfinished_job():
    shutil.copytree(DATA / "format-1" / "unfinished", "run")
    return ["run/0.h5", "run/1.h5"]


@pytest.mark.parametrize("make", [unfinished_job, lambda: copy_real_job()[:2]],
                         ids=["unfinished", "sealed"])
def test_a_wrong_byte_never_gives_a_wrong_figure(make):
    other, path = make()
    whole, without = report(other, path).stdout, report(other).stdout
    rng, noticed = random.Random(1), 0
    # HDF5 itself leaks an object header that fails its checksum.
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    for offset in rng.sample(range(os.path.getsize(path)), 4 * seed_count(5)):
        flip(path, offset)
        done = report(other, path, env=env)
        assert done.stdout == (without if path in done.stderr else whole), offset
        noticed += path in done.stderr
        flip(path, offset)
    assert noticed


def start_paused(path, count, *command):
    """Starts a command, and waits until it is about to open a file for the count-th time."""
    shim = mpis.find("openmpi").build("pause_open.c", "-shared", "-fPIC", "-Wl,--as-needed")
    preload = f"{os.environ.get('GT_ASAN_RUNTIME', '')} {shim}"
    os.mkdir("tmp")
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        env=dict(ENVIRONMENT, LD_PRELOAD=preload, PAUSE_PATH=path, PAUSE_COUNT=str(count),
                 TMPDIR="tmp"))
    while not Path("paused.0").exists() and child.poll() is None:
        time.sleep(0.005)
    return child


def replace_run():
    for path in Path(write(imbalanced(2), "next")).iterdir():
        path.replace(f"run/{path.name}")


CHANGES = {
    "sealed": lambda: run("gtmerge", "--seal", "run"),
    "renamed": lambda: os.rename("run/1.h5", "run/-1.h5"),
    "replaced": replace_run,
    "removed": lambda: os.remove("run/1.h5")}


@pytest.mark.parametrize("change, opening", [
    ("sealed", 1), ("sealed", 2), ("sealed", 3), ("renamed", 1), ("renamed", 3), ("removed", 1),
    ("removed", 3), ("replaced", 3)])
def test_trace_changes_while_it_is_read(change, opening):
    unfinished_job()
    with start_paused("run/1.h5", opening, "gtstats", "-f", "csv", "run") as child:
        was_paused = child.poll() is None
        CHANGES[change]()
        Path("go").touch()
        said = child.communicate(timeout=60)
    expected = report("run")
    assert was_paused and (child.returncode, *said) == (0, expected.stdout, expected.stderr)
    assert os.listdir("tmp") == []


def test_healthy_traces_are_not_read_again():
    write(imbalanced(2))
    with start_paused("run/1.h5", 0, "gtmerge", "run") as child:
        assert child.wait() == 0
    assert os.path.getsize("opened") == 3  # for its facts, its traffic and its rows


@pytest.mark.parametrize("victim", ["command", "child"])
def test_killed_merge_leaves_nothing(victim):
    write(imbalanced(2))
    with start_paused("run/1.h5", 3, "gtmerge", "run", "-o", "tmp/job.h5") as child:
        assert len(os.listdir("tmp")) == 1
        os.kill(child.pid if victim == "command" else int(Path("paused.0").read_text()),
                signal.SIGKILL)
        _, said = child.communicate(timeout=60)  # which ends once both have
    assert os.listdir("tmp") == []
    assert victim == "command" or (child.returncode == 1 and "signal 9" in said)
