"""Runs a command, and finds out what it and all the processes that it starts have used."""
import contextlib
import ctypes
import os
import resource
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Union

Word = Union[str, int, Path]

PR_SET_CHILD_SUBREAPER = 36
ORPHANS_MAY_TAKE_S = 10
LOOK_EVERY_S = 0.02


class Failure(Exception):
    """A command failed, or did not do what a figure would claim."""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float  # user and system
    total_mb: float  # the most that all processes held together, with shared pages counted once
    largest_mb: float  # the most that one process held
    output: str
    errors: str
    launched_mb: float  # as total_mb, without the command's own process: for a launcher


def _read(pid: int, name: str) -> str:
    try:
        return Path("/proc", str(pid), name).read_text(encoding="latin-1")
    except OSError:
        return ""


def _megabytes(pid: int, name: str, field: str) -> float:
    _, found, rest = _read(pid, name).partition(f"\n{field}:")
    return int(rest.split()[0]) * 1024 / 1e6 if found else 0


def cpu_seconds(pid: int) -> float:
    """Of a running process's main thread, so far."""
    return int((_read(pid, "schedstat") or "0").split()[0]) / 1e9


def descendants(ancestor: int) -> Dict[int, str]:
    """With their names."""
    children: Dict[int, List[int]] = {}
    names = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        name, _, fields = _read(pid, "stat").partition("(")[2].rpartition(")")
        if fields:
            names[pid] = name
            children.setdefault(int(fields.split()[1]), []).append(pid)
    family = [ancestor]
    for pid in family:
        family += children.get(pid, [])
    return {pid: names[pid] for pid in family[1:]}


class _MemoryWatch(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.ended = threading.Event()
        self.command_pid = 0
        self.total_mb = self.largest_mb = self.launched_mb = 0.0

    def run(self) -> None:
        pause = 0.0
        while not self.ended.wait(pause):
            start = time.thread_time()
            pids = descendants(os.getpid())
            held = {pid: _megabytes(pid, "smaps_rollup", "Pss") for pid in pids}
            self.total_mb = max(self.total_mb, sum(held.values()))
            held.pop(self.command_pid, None)
            self.launched_mb = max(self.launched_mb, sum(held.values()))
            self.largest_mb = max([self.largest_mb,
                                   *(_megabytes(pid, "status", "VmHWM") for pid in pids)])
            # A look at gigabytes takes a while, and must not cost the command much of a core.
            pause = max(LOOK_EVERY_S, 20 * (time.thread_time() - start))


def reap_orphans() -> List[resource.struct_rusage]:
    """A tool's daemon is part of its cost, and must not be running during the next command."""
    reaped, deadline = [], time.monotonic() + ORPHANS_MAY_TAKE_S
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, _, used = os.wait4(-1, os.WNOHANG)
            if pid:
                reaped.append(used)
                continue
            for pid in descendants(os.getpid()) if time.monotonic() > deadline else {}:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)
    return reaped


def run(*command: Word, memory: bool = False, env: Optional[Mapping[str, str]] = None,
        cores: Sequence[int] = (), open_files: int = 0, lines: int = 0) -> Usage:
    """Raises Failure unless the command succeeds. No other child may be running meanwhile.

    The figures for memory are 0 without `memory`, since watching it disturbs fine timings. `env`
    adds to the environment, `cores` binds the command, and `open_files` is its `ulimit -n`. Its
    input is that many empty `lines`.
    """
    def limit() -> None:
        if cores:
            os.sched_setaffinity(0, cores)
        if open_files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    words, watch = [str(word) for word in command], _MemoryWatch()
    with tempfile.TemporaryFile() as given, \
            tempfile.TemporaryFile("w+", errors="replace") as output, \
            tempfile.TemporaryFile("w+", errors="replace") as errors:
        os.pwrite(given.fileno(), b"\n" * lines, 0)
        start = time.monotonic()
        try:
            child = subprocess.Popen(words, stdin=given, stdout=output, stderr=errors,
                                     env={**os.environ, **(env or {})}, preexec_fn=limit)
        except OSError as error:
            raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
        if memory:
            watch.command_pid = child.pid
            watch.start()
        _, status, used = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        child.returncode = os.WEXITSTATUS(status) or -os.WTERMSIG(status)
        all_used = [used, *reap_orphans()]
        watch.ended.set()
        output.seek(0)
        errors.seek(0)
        printed, complaints = output.read(), errors.read()
    if child.returncode:
        raise Failure(f"{shlex.join(words)} ended with {child.returncode}: "
                      f"{(complaints.strip() or printed.strip())[-1000:]}")

    largest_mb = 0.0
    if memory:
        watch.join()
        # The kernel's own peak misses nothing, but starts from the size of this process.
        peak = max(used.ru_maxrss for used in all_used)
        is_theirs = peak > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        largest_mb = max(watch.largest_mb, peak * 1024 / 1e6 if is_theirs else 0)
    return Usage(seconds, sum(used.ru_utime + used.ru_stime for used in all_used),
                 max(watch.total_mb, largest_mb), largest_mb, printed, complaints,
                 watch.launched_mb)
