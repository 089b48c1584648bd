"""However the traces are named, and wherever they lie, the report is the same."""
import errno
import os
import re
import shutil
from pathlib import Path

import pytest

from exported import EXTENSIONS, need_library
from planted import merged
from scenes import imbalanced
from surroundings import (AWKWARD_NAME, CONTROLS, bare_disk, comma_locale, contents, shell,
                          unprivileged)
from synthetic import synthesise
from tools import DATA, run, stats

UNFINISHED = DATA / "format-1" / "unfinished"
REPORTS = ("gtgaps -f csv --by blame", "gtstats -f json")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    return folder, printed(merged(imbalanced(2), folder))


@pytest.fixture
def expected(original):
    folder, text = original
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return text


def succeed(script, *words, **options):
    done = shell(f"set -e; {script}", *words, **options)
    assert done.returncode == 0, done.stderr
    assert not CONTROLS.search(done.stderr.decode())
    return done


def printed(*paths, **options):
    return succeed(";".join(f'{report} -- "$@"' for report in REPORTS), *paths, **options).stdout


def test_awkward_names(expected):
    name = AWKWARD_NAME
    os.rename("run", name)
    os.mkdir(f"{name}.tmp")
    succeed('gtmerge -o "$1.h5" -- "$1"; gtview -- "$1"; gtstats -r clock_sync -o . -- "$1.h5"',
            name)
    assert printed(name, env={"TMPDIR": f"{name}.tmp"}) == printed(f"{name}.h5") == expected
    assert os.path.getsize(f"{name}.html") and os.path.getsize(f"{name}_clock_sync.csv")
    done = shell('gtgaps -- "$1/absent"', name)
    [line] = done.stderr.decode().split("\n")[:-1]
    assert done.returncode == 1 and "r\u00e9sum\u00e9" in line and not CONTROLS.search(line)


@pytest.mark.parametrize("form", EXTENSIONS)
def test_export_under_an_awkward_name(expected, form):
    need_library(form)
    os.rename("job.h5", f"{AWKWARD_NAME}.h5")
    succeed(f'gtexport -t {form} -- "$1.h5"', AWKWARD_NAME)
    ending = "-otf2/traces.otf2" if form == "otf2" else f".{EXTENSIONS[form]}"
    assert os.path.getsize(AWKWARD_NAME + ending)


@pytest.mark.parametrize("name", [AWKWARD_NAME, "-it's \u00e9 $HOME", "=ls"])
def test_printed_commands_can_be_pasted(expected, name):
    os.rename("job.h5", name)
    text = succeed('gtanalyze -- "$1"', name).stdout.decode()
    commands = re.findall(r"More: (.*)", text)
    assert commands and not CONTROLS.search(text)
    for program in filter(shutil.which, ["bash", "zsh"]):
        assert "checkpoint" in run(program, "-ec", "\n".join(commands)).stdout


def test_links_are_followed(expected):
    os.makedirs("links/below")
    for text, link in [("../run", "links/folder"), ("../run/0.h5", "links/again.h5"),
                       ("..", "links/below/up"), ("job.h5", "latest")]:
        os.symlink(text, link)
    assert printed("links") == printed("latest") == expected
    for text, cause in [("absent.h5", "No such file"), ("bad.h5", "Too many levels")]:
        os.symlink(text, "links/bad.h5")
        done = run("gtgaps", "links/bad.h5", status=1)
        assert "links/bad.h5" in done.stderr and cause in done.stderr
        assert run("gtgaps", "links").stderr == done.stderr.replace(": ", ": left out: ", 1)
        os.remove("links/bad.h5")


@pytest.mark.parametrize("twice, said", [
    ("ln -s run other", ""), ("mkdir other; ln run/* other", ""),
    ("cp -r run other", "passing over 2 files; other/0.h5 is a copy of run/0.h5"),
    ("mkdir other; cp run/1.h5 run/backup.h5", "run/backup.h5 is a copy of run/1.h5")])
def test_trace_that_is_given_twice_counts_once(expected, twice, said):
    succeed(twice)
    done = succeed("gtmerge run other ./run/0.h5 -o twice.h5")
    assert said in done.stderr.decode() and bool(said) == bool(done.stderr)
    assert printed("twice.h5") == expected


def test_copy_from_while_the_job_ran_gives_way():
    shutil.copytree(UNFINISHED, "early")
    os.truncate("early/0.h5", os.path.getsize("early/0.h5") * 2 // 3)
    whole = stats(UNFINISHED, "capture_sum")
    assert stats("early", "capture_sum")[0]["events"] < whole[0]["events"]
    assert stats("early", "capture_sum", UNFINISHED) == whole
    assert stats(UNFINISHED, "capture_sum", "early") == whole


def test_sealing_goes_through_a_link_and_keeps_the_mode():
    shutil.copytree(UNFINISHED, AWKWARD_NAME)
    os.mkdir("links")
    os.symlink(f"../{AWKWARD_NAME}/0.h5", "links/0.h5")
    os.chmod("links/0.h5", 0o600)
    before = stats("links", "capture_sum")
    run("gtmerge", "--seal", "links")
    sealed = Path(AWKWARD_NAME, "0.h5")
    assert Path("links/0.h5").is_symlink() and b"journal_offset" not in sealed.read_bytes()
    assert stats("links", "capture_sum") == before and sealed.stat().st_mode & 0o777 == 0o600


def test_read_only_folder(expected):
    shutil.copytree(UNFINISHED, "killed")
    succeed("chmod -R a-w .")
    before, user = contents(), unprivileged()
    assert printed("run", before=user) == printed("job.h5", before=user) == expected
    for command in ("gtmerge --seal killed", "gtview run", "gtexport -t text job.h5"):
        done = shell(command, before=user)
        assert done.returncode == 1 and b"Permission denied" in done.stderr
    assert contents() == before


@pytest.mark.parametrize("mode", [None, 0o555])
def test_unusable_tmpdir_stops_only_what_needs_it(expected, mode):
    if mode:
        os.mkdir("tmp", mode)
    options = dict(env={"TMPDIR": "tmp", "GTWRAP_THREADS": "16"}, before=unprivileged())
    assert printed("job.h5", **options) == expected
    for command in ("gtgaps run", "gtmerge run -o -"):
        done = shell(command, **options)
        [line] = done.stderr.splitlines()
        assert (done.returncode, done.stdout) == (1, b"") and b"TMPDIR" in line


def test_more_traces_than_descriptors():
    synthesise("run", 20, 2000)
    succeed("ulimit -n 16; gtmerge run; gtanalyze job.h5", env={"GTWRAP_THREADS": "2"})
    assert [row["rank"] for row in stats("job.h5", "capture_sum")] == list(range(20))


def test_disk_without_locks_or_links(expected):
    need_library("sqlite")
    shutil.copytree(UNFINISHED, "killed")
    os.mkdir("tmp")
    options = dict(before=bare_disk(errno.ENOSYS),
                   env={"TMPDIR": "tmp", "HDF5_USE_FILE_LOCKING": "TRUE"})
    succeed("gtmerge run -o new.h5; gtexport new.h5 -t sqlite; gtmerge --seal killed", **options)
    assert printed("new.h5", **options) == expected and not os.listdir("tmp")
    assert stats("killed", "capture_sum") == stats(UNFINISHED, "capture_sum")


def test_locale_has_no_say(expected):
    script = ("gtgaps --from 0.0015s run; gtstats -f csv,json,hdoc --timeunit msec job.h5; "
              "gtanalyze --what-if checkpoint=0.5 job.h5; gtexport job.h5 -t json -o -; "
              "gtview job.h5 --max-size 1.5MB -o -; gtview job.h5 -o a.svg; cat a.svg")
    assert succeed(script, env=comma_locale()).stdout == succeed(script, env={"LC_ALL": "C"}).stdout
