"""Unusual places to run a command in: awkward names, other locales, terminals and poor disks."""
import contextlib
import os
import pty
import re
import subprocess
import tty
from pathlib import Path

import pytest

from tools import ENVIRONMENT, PROGRAMS, run

# The surrogate is how Python spells a byte that is not UTF-8.
AWKWARD_NAME = "-my r\u00e9sum\u00e9's $(a) \"b\" *%s\\\n\x1b[2J\x9b\u202e\udcff"
CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def shell(script, *words, env=None, before=()):
    """Runs bash with `words` as $1 and on. The output is left as bytes."""
    return subprocess.run([*before, "bash", "-c", script, "-", *map(str, words)], timeout=120,
                          env={**ENVIRONMENT, **(env or {})}, stdin=subprocess.DEVNULL,
                          capture_output=True)


def contents(folder="."):
    """Of each file its bytes, and of each link its text."""
    return {str(path): os.readlink(path) if path.is_symlink() else path.read_bytes()
            for path in Path(folder).rglob("*") if path.is_symlink() or path.is_file()}


def unprivileged():
    """The words before a command that make file modes hold for it, even as root."""
    words = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if shell('"$@" grep -q "^CapEff:.0*$" /proc/self/status', *words).returncode:
        pytest.skip("root may do anything, and setpriv cannot change that here")
    return words


def bare_disk(lock_error):
    """The words before a command that take away its locks, hard links and the like."""
    words = [str(PROGRAMS / "bare_disk"), str(lock_error)]
    said = shell("flock . true; ln $BASH link", before=words, env={"LC_ALL": "C"}).stderr.decode()
    assert os.strerror(lock_error) in said and "not permitted" in said
    return words


def comma_locale():
    """Builds a locale that writes 1234.5 as 1.234,5, and returns the environment for it."""
    folder = Path("locales").resolve()
    folder.mkdir()
    codes = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (folder / "codes").write_text(f"<code_set_name> ASCII\nCHARMAP\n{codes}END CHARMAP\n")
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    run("localedef", "-c", "-f", folder / "codes", folder / "comma", input=numbers, status=None)
    env = {"LOCPATH": str(folder), "LC_ALL": "comma"}
    assert run("printf", "%'.1f", 1234, env=env).stdout == "1.234,0"
    return env


def on_terminal(*command, env):
    """The bytes that a terminal gets as the command's stdout and stderr."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    shown = b""
    with subprocess.Popen(command, env={**ENVIRONMENT, "TERM": "dumb", **env}, stdout=theirs,
                          stderr=theirs, stdin=subprocess.DEVNULL):
        os.close(theirs)
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    return shown
