"""What the option tables give: --help and its examples, the manual pages, and completion."""
import os
import pty
import re
import select
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from planted import job, write
from tools import BUILD, ENVIRONMENT, MS, run

COMMANDS = sorted(path.name for path in (BUILD / "bin").iterdir())
SHARE = BUILD / "share"


def need(program):
    return shutil.which(program) or pytest.skip(f"there is no {program}")


def examples(command):
    return run(command, "--help").stdout.split("\n\nExamples:\n")[1].splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_version(command):
    done = run(command, "--help")
    assert done.stdout.startswith(f"Usage: {command} ") and "\nExit status: " in done.stdout
    assert (done.stderr, run(command, "-h").stdout) == ("", done.stdout)
    assert max(map(len, done.stdout.splitlines())) <= 100
    lines = examples(command)
    assert len(lines) > 1 and all(line[:2] == "  " and f" {command} " in line for line in lines)
    assert re.fullmatch(rf"{command} \d+\.\d+\.\d+\n", run(command, "--version").stdout)


# Their own options go, and the rest runs as one process.
LAUNCHER = """launch() {
    while [[ $1 == -* ]]; do [[ $1 == --* ]] || shift; shift; done
    exec "$@"
}
launch "$@"
"""


@pytest.fixture
def shell():
    """Runs a line in a folder with ./app, and with stand-ins for the launchers and for sleep."""
    Path("tools").mkdir()
    for name, text in {"app": "", "tools/sleep": "", "tools/mpirun": LAUNCHER,
                       "tools/srun": LAUNCHER}.items():
        Path(name).write_text("#!/bin/bash\n" + text)
        Path(name).chmod(0o755)
    path = f"{Path('tools').resolve()}:{ENVIRONMENT['PATH']}"
    return lambda line, **more: run("bash", "-ec", line, env={"PATH": path}, **more)


@pytest.mark.parametrize("command", [c for c in COMMANDS if not re.match("gt(wrap|ctl|batch)", c)])
def test_examples_on_a_planted_job(command, shell):
    ranks = job(2, 3000 * MS)
    for rank in ranks:
        rank.attributes.update(job="8812", launch="8812.1")
        rank.range(0, 2800 * MS, "solve")
        rank.range(2800 * MS, 2900 * MS, "checkpoint")
        rank.kernel(MS, 2700 * MS, launch=rank.launch(0, MS))
        rank.kernel(2901 * MS, 3000 * MS, launch=rank.launch(2900 * MS, 2901 * MS))
    run("gtmerge", write(ranks), "-o", "job.h5")
    for name in ("before.h5", "after.h5"):
        shutil.copy("job.h5", name)
    for line in examples(command):
        if "-t sqlite" in line:
            done = shell(line, status=None)
            assert done.returncode == 0 or "built without SQLite" in done.stderr
        else:
            shell(line)


@pytest.mark.parametrize("command", [c for c in COMMANDS if re.match("gt(wrap|batch)", c)])
def test_examples_that_record(command, shell):
    for line in examples(command):
        if "--check" in line:  # which fails without a GPU
            assert re.search(r"ok +writer|writer +ok", shell(line, status=None).stdout)
        else:
            shell(line)
            assert "--fetch" in line or list(Path("run").rglob("*.h5"))
        shutil.rmtree("run", ignore_errors=True)


@pytest.mark.skipif("gtctl" not in COMMANDS, reason="the recorder was not built")
def test_examples_that_steer(shell):
    with subprocess.Popen(["gtwrap", "--start-later", "-t", "nvtx", "-o", "run/t", "cat"],
                          stdin=subprocess.PIPE, env={**ENVIRONMENT, "SLURM_JOB_ID": "8812"}):
        said = "".join(shell(line).stdout for line in examples("gtctl"))
    assert re.findall(r"^\w+", said, re.M) == ["capturing", "stopped", "stopped"]


@pytest.mark.parametrize("command", COMMANDS)
def test_page_says_all_that_help_does(command):
    page = SHARE / "man/man1" / f"{command}.1"
    complaints = run(need("mandoc"), "-T", "lint", "-W", "warning", page, status=None).stdout
    assert [line for line in complaints.splitlines() if "missing date" not in line] == []
    # In UTF-8, where a dash or quote that was not escaped would come out as another.
    shown = run("mandoc", "-T", "utf8", "-O", "width=1000", page).stdout
    shown = " ".join(re.sub(".\b", "", shown).split())
    assert re.search(rf"NAME {command} [-\u2013] [a-z]", shown)
    for line in run(command, "--help").stdout.splitlines():
        line = re.sub("^(Usage|Options|Exit status|Examples):", "", line)
        assert " ".join(line.split()) in shown
    assert all(f"{other}(1)" in shown for other in COMMANDS if other != command)


def test_pages_list_reports_and_rules():
    for command, flag in ("gtstats", "--help-reports"), ("gtanalyze", "--help-rules"):
        names = re.findall(r"^[* ]{0,2}([a-z]+_\w+)", run(command, flag).stdout, re.M)
        page = (SHARE / "man/man1" / f"{command}.1").read_text()
        assert len(names) > 15 and all(f"\\fB{name}\\fR" in page for name in names)


# What is typed, and what Tab adds.
COMPLETIONS = [
    ("gtgaps --fo", "rmat"), ("gtgaps --by bl", "ame"), ("gtgaps --by=de", "vice"),
    ("gtgaps -f ts", "v"), ("gtgaps --by rank job.", "h5"), ("gtgaps my", "\\ trace.h5"),
    ("gtgaps --top my", ""), ("gtgaps -- --fo", ""), ("gtmerge -o job.", "h5"),
    ("gtmerge --output=job.", "h5"), ("gtmerge --seal job.", "h5"),
    ("gtstats -r nvtx_sum,clock_s", "ync"), ("gtstats --report=um_sum:rows=3,capt", "ure_sum"),
    ("gtstats --help-reports rank_b", "alance"), ("gtstats --timeunit u", "sec"),
    ("gtstats --report-d", ""), ("gtstats --force-overwrite=t", "rue"),
    ("gtanalyze -r all,strag", "gler"), ("gtanalyze --steps job.", "h5"),
    ("gtexport -t sq", "lite"), ("gtview --max", "-size")]
WHEN_RECORDING = [
    ("gtctl star", "t"), ("gtctl --job 1 stop j", "obs/"), ("gtwrap profil", "e"),
    ("gtwrap profile --trace=cuda,nvs", "hmem"), ("gtwrap -f true --kill sigt", "erm"),
    ("gtwrap -e A=b:c --wait primary -c cuda", "ProfilerApi"), ("gtwrap --tmpdir j", "obs/"),
    ("gtwrap --nic-metrics h", "f"), ("gtwrap -o run ./ap", "p"), ("gtwrap -f gtanal", "yze"),
    ("gtwrap ./app --tra", ""), ("gtwrap ./app job.", "h5"), ("gtwrap-rank0 --mpi-i", "mpl"),
    ("gtbatch jo", "bs/"), ("gtbatch jobs gtanal", "yze")]

# Ctrl-T moves the line to a file.
BASH = r"""for file in "$SHARE"/bash-completion/completions/*; do source "$file"; done
bind -x '"\C-t": printf "%s\n" "$READLINE_LINE" >>../lines; READLINE_LINE='
"""
ZSH = r"""fpath=("$SHARE/zsh/site-functions" ${(M)fpath:#*/Completion(|/Base|/Unix|/Zsh)})
autoload -U compinit && compinit -u -D
keep() { print -r -- "$BUFFER" >>../lines; BUFFER= }
zle -N keep; bindkey -e; bindkey '^T' keep
"""
PACKAGE = "/usr/share/bash-completion/bash_completion"


def typed_into(shell, start, lines):
    """What becomes of each line at a Tab, and all that the terminal showed."""
    Path("start").write_text(start + "PS1='ready> '\ncd here\n")
    Path("lines").touch()
    ours, theirs = pty.openpty()
    shown = b""

    def wait_until(is_done):
        nonlocal shown
        deadline = time.monotonic() + 60
        while not is_done():
            assert time.monotonic() < deadline, shown
            if select.select([ours], [], [], 0.005)[0]:
                shown += os.read(ours, 65536)

    env = dict(PATH=f"{BUILD / 'bin'}:/usr/bin:/bin", SHARE=SHARE, TERM="xterm", HOME=os.getcwd())
    with subprocess.Popen(["setsid", "-wc", *shell], stdin=theirs, stdout=theirs, stderr=theirs,
                          env=env) as process:
        try:
            os.write(ours, b"source ./start\n")
            wait_until(lambda: b"ready> " in shown)
            for count, line in enumerate(lines, 1):
                os.write(ours, line.encode() + b"\t\x14")
                wait_until(lambda: Path("lines").read_text().count("\n") == count)
        finally:
            process.kill()
    os.close(ours), os.close(theirs)
    return Path("lines").read_text().splitlines(), shown.decode()


@pytest.mark.parametrize("shell, start", [
    ("bash --norc", BASH), ("bash --norc", f"source {PACKAGE}\n{BASH}"), ("zsh -f", ZSH)],
    ids=["bash", "bash-completion", "zsh"])
def test_completion_in_a_real_shell(shell, start):
    need(shell.split()[0])
    if PACKAGE in start and not os.path.exists(PACKAGE):
        pytest.skip("there is no bash-completion")
    Path("here/jobs").mkdir(parents=True)
    for name in ("job.h5", "my trace.h5", "app"):
        Path("here", name).touch(0o755)
    cases = COMPLETIONS + (WHEN_RECORDING if "gtwrap" in COMMANDS else [])
    lines, shown = typed_into(shell.split(), start, [typed for typed, _ in cases])
    assert [line.rstrip() for line in lines] == [typed + added for typed, added in cases]
    assert not re.search("not found|bad |error|no such", shown)


def test_every_offered_value_is_taken():
    """With a mistake after it that is found later, so that nothing runs."""
    script = 'eval "$("$0" --help=completion)"; printf "%s\\n" "${table[@]}"'
    company = {"--capture-range": ["-p", "x"]}
    tried = 0
    for command in {"gtwrap", "gtgaps", "gtstats", "gtanalyze", "gtexport"} & set(COMMANDS):
        words = run("bash", "-c", script, command).stdout.splitlines()
        for name, kind, offers in zip(words[::5], words[2::5], words[3::5]):
            if kind == "switch" or offers in ("", "FILE", "FOLDER") or name == "--help-reports":
                continue
            values = offers.replace("repeat-shutdown", "repeat-shutdown:2").split("|")
            for value in [",".join(values)] if kind == "list" else set(values) - {"help"}:
                more = ["-o", "%z"] if command == "gtwrap" else ["--to", "0"]
                done = run(command, f"{name}={value}", *company.get(name, []), *more, "x", status=2)
                assert re.search("bad pattern|later than --from", done.stderr), (name, value)
                tried += 1
    assert tried > 15
