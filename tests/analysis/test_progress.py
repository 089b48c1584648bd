"""Long work shows its progress on a terminal, and nowhere else. Here each look at the clock takes
a second."""
import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import h5py
import pytest

from long_work import PRINTERS, SEAL, WRITERS, on_both_inputs, shimmed, words_of
from long_work import in_copy_of_inputs, inputs  # noqa: F401
from tools import ENVIRONMENT, run

WIPE = "\r\033[K"


def hurried(command, on_terminal, status=0):
    """What the terminal got, and what a file got of the other streams."""
    words = ["sh", "-c", command] if "|" in command else words_of(command)
    screen, terminal = pty.openpty()
    with open("../file", "w+b") as file:
        streams = {name: terminal if name in on_terminal else file for name in ("stdout", "stderr")}
        child = subprocess.Popen(words, env={**ENVIRONMENT, **shimmed(HASTEN="1")},
                                 stdin=subprocess.DEVNULL, **streams)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while more := reader.read(1 << 16):
                shown += more
        assert child.wait() == status, shown
    return shown.decode(), Path("../file").read_bytes().decode()


@pytest.mark.parametrize("command", [*on_both_inputs(WRITERS + PRINTERS), SEAL,
                                     "gtmerge-mpi run -o out.h5"])
def test_progress_shows_on_a_terminal_and_is_wiped_before_anything_else(command):
    shown, _ = hurried(command, ("stdout", "stderr"))
    drawing = re.compile(rf"{command.split()[0]}: [^\r\n]* \(\d+ s\)")
    pieces = shown.split(WIPE)
    drawn = [piece for piece in pieces if drawing.search(piece)]
    assert drawn and all(map(drawing.fullmatch, drawn)) and not drawing.search(pieces[-1])
    if command.startswith("gtexport") and "out/" in command:
        assert any("writing events" in piece for piece in drawn)
    # Nor may a drawing wipe half a line of the results.
    assert all(piece in drawn or piece[-1:] in ("", "\n") for piece in pieces)


@pytest.mark.parametrize("command", ["gtmerge run", "gtgaps run", "gtview job.h5"])
def test_progress_goes_nowhere_but_to_a_terminal_on_stderr(command):
    shown, filed = hurried(command, ("stdout",))
    assert not re.search(r"\(\d+ s\)|\033\[K", shown + filed)
    shown, filed = hurried(f"{command} -f" if "gtview" in command else command, ("stderr",))
    assert WIPE in shown and WIPE not in filed


def test_an_export_shows_no_progress_while_a_pipe_may_lead_to_the_terminal():
    command = "gtexport job.h5 -t text -o "
    assert "writing events" in hurried(command + "-", ("stderr",))[0]
    for name in ("-", "/dev/stdout"):
        assert "writing events" not in hurried(f"{command}{name} | cat", ("stderr",))[0]


def test_a_report_is_whole_in_a_pipe_before_the_next_begins():
    rows = run("gtstats", "job.h5", "-f", "csv", "-r", "nvtx_sum").stdout
    assert rows + "gtstats: osrt_sum: " in run(
        "sh", "-c", "gtstats job.h5 -f csv -r nvtx_sum,osrt_sum 2>&1").stdout


@pytest.mark.parametrize("command", ["gtgaps job.h5", "gtview job.h5"])
def test_the_other_workers_draw_nothing_once_one_has_failed(command):
    with h5py.File("job.h5", "r+") as file:
        file["calls/duration_ns"][-1] = 2**62
    shown, _ = hurried(command, ("stderr",), status=1)
    assert re.search(rf"(\033\[K|\n){command.split()[0]}: job.h5 is damaged: [^\r]*\r\n\Z", shown)
