"""Long work shows its progress on a terminal, and nowhere else. Here each look at the clock takes
a second."""
import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from long_work import PRINTERS, SEAL, WRITERS, on_both_inputs, shimmed, words_of
from long_work import in_copy_of_inputs, inputs  # noqa: F401
from tools import ENVIRONMENT

WIPE = "\r\033[K"


def hurried(command, on_terminal):
    """What the terminal got, and what a file got of the other streams."""
    screen, terminal = pty.openpty()
    with open("../file", "w+b") as file:
        streams = {name: terminal if name in on_terminal else file for name in ("stdout", "stderr")}
        child = subprocess.Popen(words_of(command), env={**ENVIRONMENT, **shimmed(HASTEN="1")},
                                 stdin=subprocess.DEVNULL, **streams)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while more := reader.read(1 << 16):
                shown += more
        assert child.wait() == 0, shown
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
