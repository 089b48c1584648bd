"""Ctrl-C leaves no half-written output, no temporary file and no process, and harms no input."""
import itertools
import re
import signal
from pathlib import Path

import pytest

from long_work import SEAL, WRITERS, shimmed, words_of
from long_work import in_copy_of_inputs, inputs  # noqa: F401
from tools import MPIRUN, run


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def interrupt(words, moment):
    """Returns the command's status, or None if it ended before that moment. Only once all its
    processes have ended are its pipes closed."""
    counter = Path("../moments")
    counter.write_bytes(b"")
    settings = map("=".join, shimmed(INTERRUPT=f"{moment} {counter}").items())
    at = next(i for i, word in enumerate(words) if word.startswith("gt"))
    done = run(*words[:at], "env", *settings, *words[at:], status=None, start_new_session=True,
               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), timeout=30)
    if counter.stat().st_size >= moment:
        return done.returncode
    assert done.returncode == 0, done.stderr
    return None


def prepare(command):
    """Leaves an earlier output of another job. Returns what there is, and would be afterwards."""
    if "out/" in command:
        run(*words_of(re.sub(r" (run|job)(\.h5)? ", r" other\2 ", command)))
    before = contents()
    run(*words_of(command))
    after = contents()
    restore(before)
    return before, after


def restore(before):
    for path, data in contents().items():
        if data != before[path]:
            path.write_bytes(before[path])


def check_harmless(before, after, is_one_output):
    """Each file is as it was, or as large as it is at the end."""
    now = contents()
    assert set(now) == set(before)
    changed = {path for path in now if now[path] != before[path]}
    for path in changed:
        assert after[path] != before[path] and len(now[path]) == len(after[path]), path
    if is_one_output and changed:
        assert changed == {path for path in after if after[path] != before[path]}


# All reports merge traces by the same code, so one format of each stands for the others there.
@pytest.mark.parametrize("command", [
    *(command.replace("INPUT", "job.h5") for command in WRITERS), SEAL, "gtmerge run -o out/job.h5",
    "gtgaps run", "gtanalyze run", "gtstats run -r nvtx_sum -o out/job --force-overwrite",
    "gtview run -o out/job.svg", "gtexport run -t text -o out/job.txt"])
def test_ctrl_c_at_any_moment_harms_nothing_and_leaves_nothing(command):
    before, after = prepare(command)
    for moment in itertools.count(1):
        status = interrupt(command.split(), moment)
        if status is None:
            break
        assert status == -signal.SIGINT, moment
        check_harmless(before, after, not command.startswith(("gtstats", SEAL)))
        restore(before)
    assert moment > 1


def test_ctrl_c_to_the_launcher_of_gtmerge_mpi():
    words = [MPIRUN, "-n", "2", *words_of("gtmerge-mpi run -o out/job.h5")]
    before, after = prepare("gtmerge run -o out/job.h5")
    assert interrupt(words, 1) is not None
    check_harmless(before, before, True)
    assert before != after
