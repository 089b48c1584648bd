"""Runs the manual's commands and snippets, each page in one shell, and holds the output that it
shows to what they print. A command that is to be left out or changed needs its reason below."""
import importlib.util
import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import manual
from jacobi import check_snapshots
from tools import BUILD, DATA, ENVIRONMENT, EXAMPLES, MPIRUN, ROOT, run


NOT_RUN = {
    r"^scripts/(demo|test)\b": "they build the tree that this test runs in",
    r"^(cmake|micromamba|git clone|module|cd build && cpack) ": "scripts/release-check tries them",
    r"^spack ": "Spack is not installed",
    r"\bnsys (profile|stats)\b|\bncu\b": "NVIDIA's commands, which need a GPU",
    r"\bapptainer\b|--container-image": "no container runtime is installed",
    r"^scancel ": "slurm.jobs has a SLURM to cancel jobs in",
}
if not importlib.util.find_spec("polars"):
    NOT_RUN[r"import polars"] = "Polars is not installed"

# (what, with what, why)
CHANGED = [
    (r"^mpirun -n 4 gtwrap -o run/%h-%p jacobi .*",
     f"cp -r '{DATA}/jacobi-h100' run && cat run/output.txt", "it was recorded on a GPU"),
    (r"^mpirun -n 4 gtwrap -o (slow|fixed)/%r jacobi .*",
     rf"cat '{DATA}/tutorial/\1.txt'", "the same; the page has copied the traces"),
    (r"--check\b", "--check -t mpi,nvtx", "without a GPU it fails, as the manual says"),
    (r"--size 2048 --steps 100", "--size 64 --steps 4", "it takes too long"),
    (r"--ranks 4096 --events 100000000", "--ranks 4 --events 2000", "the same"),
    (r"sleep 30", "sleep 0.1", "the same"),
    (r" /local\b", " local", "the test keeps to its own folder"),
    (r"ssh laptop ", "sh -c ", "the test reaches no other host"),
    (r"flamegraph\.pl", "cat", "it is not installed"),
    (r"^exec .*", r"(\g<0>)", "the shell has to go on"),
    (r".* --fail-if .*", r"\g<0> || (($? == 3))", "a condition may hold"),
]

# slurm.jobs has the real ones. Here a job has two ranks, or under srun one.
SKIP_OPTIONS = """while [[ $1 == -* ]]; do
    [[ $1 != -? ]] || shift
    shift
done
"""
LAUNCH = SKIP_OPTIONS + f"exec env -u SLURM_JOB_ID '{shutil.which(MPIRUN)}'"
STAND_INS = {
    "mpirun": f'{LAUNCH} -n 2 "$@"',
    "srun": f'{LAUNCH} -n 1 "$@"',
    "sbatch": SKIP_OPTIONS + 'exec bash "$@"',
    "app": "while [[ -e hold ]]; do sleep 0.05; done\n"
           f"exec '{EXAMPLES}/jacobi-host' --size 64 --steps 5",
}

# Beside gtwrap's own. A page that names any other is not begun: it might reach beyond its folder.
HARMLESS = {*STAND_INS, *"cat cd cp export grep mkdir sh sleep sort".split()}

SQL = """import sqlite3, sys
assert sqlite3.connect("job.sqlite").execute(sys.argv[1]).fetchall()"""


def steps_of(block):
    """Its commands, or the one that runs it."""
    python = shlex.quote(sys.executable)
    if block.language == "python":
        return [manual.Command(f"{python} -c {shlex.quote(block.text)} run/*.h5", None)]
    if block.language == "sql":
        return [manual.Command(f"{python} -c {shlex.quote(SQL)} {shlex.quote(block.text)}", None)]
    assert block.language in ("sh", "console", "text"), f"{block.page}:{block.line}: unknown kind"
    return manual.commands(block)


def is_run(step):
    return not any(re.search(pattern, step.text) for pattern in NOT_RUN)


def changed(text):
    for pattern, replacement, _ in CHANGED:
        text = re.sub(pattern, replacement, text)
    return text


def strangers(block):
    """The programs in its commands that are not known to be harmless."""
    lines = [changed(step.text) for step in manual.commands(block) if is_run(step)]
    firsts = re.findall(r"(?m)(?:^|[|;&] )\(?(?:exec )?([\w./~-]+)(?=\s|$)", "\n".join(lines))
    return [word for word in firsts if word not in HARMLESS and not re.search(r"\bgt[\w-]+$", word)]


def script_of(page):
    """A block that makes traces begins without any, and any other with the stored ones."""
    lines, steps = ["set -e -o pipefail"], []
    for block in manual.blocks(page):
        own = list(filter(is_run, steps_of(block)))
        if not own:
            continue
        text = "\n".join(step.text for step in own)
        lines.append('rm -rf run && cp -pf "$STORED"/{*.h5,app} .')
        if re.search(r"\b(gtwrap|gtsynth|sbatch) ", text):
            lines.append("rm -rf gtwrap-8812")
        else:
            lines.append('cp -r "$STORED/run" .')
        # A job in the background lasts for as long as its block.
        in_background = any(step.text.endswith("&") for step in own)
        lines += ["touch hold && trap 'rm -f hold' EXIT"] * in_background
        for step in own:
            lines.append(f'{{ {changed(step.text)}\n}} >"$LOGS/{len(steps)}.out" '
                         f'2>"$LOGS/{len(steps)}.err"')
            steps.append((f"{page}:{block.line}: {step.text}", step.output))
        lines += ["rm hold && wait $!"] * in_background
    return "\n".join(lines), steps


def store_inputs(stored):
    """The files that the manual speaks of as the reader's own."""
    shutil.copytree(DATA / "jacobi-h100", stored / "run")
    run("gtmerge", stored / "run", "-o", stored / "job.h5")
    shutil.copy(DATA / "cuda-h100" / "pagerank" / "gtwrap.h5", stored / "pagerank.h5")
    for name in "base.h5", "new.h5":
        shutil.copy(stored / "job.h5", stored / name)
    for name, text in STAND_INS.items():
        (stored / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (stored / name).chmod(0o755)


def follow(page, folder, stored):
    """The folder is both a checkout with its build, and a home with gtwrap in .local."""
    unknown = [word for block in manual.blocks(page) for word in strangers(block)]
    assert not unknown, f"{page}: {unknown} need a line in NOT_RUN, CHANGED or HARMLESS"
    logs = folder / "logs"
    logs.mkdir()
    (folder / "build").mkdir()
    for name in "bin", "examples", "tests":
        (folder / "build" / name).symlink_to(BUILD / name)
    (folder / "tests").symlink_to(ROOT / "tests")
    (folder / ".local").symlink_to(BUILD)
    script, steps = script_of(page)
    done = run("bash", "-c", script, status=None, cwd=folder, env=dict(
        PATH=f"{stored}:{ENVIRONMENT['PATH']}", HOME=str(folder), LC_ALL="C.UTF-8",
        SLURM_JOB_ID="8812", OMPI_MCA_mpi_yield_when_idle="1", STORED=str(stored), LOGS=str(logs),
        TMPDIR=str(logs)))  # two mpiruns that start at once race for one session folder
    return done, [(where, shown, *((logs / f"{i}.{end}").read_text() for end in ("out", "err")))
                  for i, (where, shown) in enumerate(steps) if (logs / f"{i}.out").exists()]


PAGES = [page for page in manual.PAGES if script_of(page)[1]]


@pytest.fixture(scope="module")
def followed(request, tmp_path_factory):
    """Several pages at once, since a launcher mostly sleeps."""
    stored = tmp_path_factory.mktemp("stored")
    store_inputs(stored)
    chosen = [item.callspec.params["page"] for item in request.session.items
              if "followed" in item.fixturenames]
    with ThreadPoolExecutor(3) as pool:
        yield {page: pool.submit(follow, page, tmp_path_factory.mktemp("page"), stored)
               for page in chosen}


@pytest.mark.parametrize("page", PAGES)
def test_commands_work_and_print_what_is_shown(page, followed):
    done, results = followed[page].result()
    where, _, output, errors = results[-1]
    if done.returncode and "built without" in errors:
        pytest.skip(errors)
    assert done.returncode == 0, f"{where}\n{output}{errors}{done.stderr}"
    for where, shown, output, errors in results:
        assert not re.search(r"^gtwrap: .*(unrecorded|nothing is recorded|ignor)", errors, re.M), \
            f"{where}\n{errors}"
        if shown is not None:
            pattern = "(.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
            assert re.fullmatch(pattern, output), f"{where} prints\n{output}"


def test_the_tutorials_fix_changes_no_result():
    check_snapshots(EXAMPLES / "jacobi-host")


def test_every_excuse_is_needed():
    texts = [step.text for page in manual.PAGES for block in manual.blocks(page)
             for step in steps_of(block)]
    patterns = [*NOT_RUN, *(pattern for pattern, _, _ in CHANGED)]
    assert [p for p in patterns if not any(re.search(p, text) for text in texts)] == []
