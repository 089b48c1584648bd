"""On a shared node, no other user can read the rings, steer the recording or hold it up."""
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from recorded import PYTHON, Job, captures, children, labels, one_line, steps, until
from tools import run

STRANGER = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")

# More than the writer's limit of descriptors below, and than it takes at a time.
FLOOD = """
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
links = [socket.socket(socket.AF_UNIX) for _ in range(900)]
for link in links:
    link.connect(name)
"""


class Other:
    """A script that runs as that user with the writer's socket as `name`, and then waits."""

    def __init__(self, uid, program, script, afterwards=""):
        environment = Path(f"/proc/{program}/environ").read_bytes().decode()
        name = re.search("GTWRAP_SOCKET=([^\0]*)", environment)[1]
        text = (f"import array, os, resource, socket, sys\nname = '\\0{name}'\nos.setuid({uid})\n"
                f"{script}\nprint('ready', flush=True)\nsys.stdin.read()\n{afterwards}")
        self.child = subprocess.Popen([PYTHON, "-c", text], text=True, stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE)
        assert self.child.stdout.readline() == "ready\n"

    def finish(self):
        output = self.child.communicate(timeout=60)[0]
        assert self.child.returncode == 0
        return output


@pytest.fixture
def open_folder():
    """Like a project's folder, in which others may even replace our files."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def late_comer():
    return Job("sh", "-c", 'ulimit -n 512; exec "$@"', "sh", "gtwrap", "-o", "run/t", "sh", "-c",
               '"$0" mark=early reach=up await=go; "$0" mark=late', steps())


@pytest.mark.parametrize("uid", [os.geteuid(), pytest.param(STRANGER, marks=needs_root)])
def test_idle_connections_do_not_keep_a_process_out(uid):
    with late_comer() as job:
        flood = Other(uid, job.reached("up").program, FLOOD)
        Path("go").touch()
        assert job.finish().stderr == ""
        flood.finish()
    assert labels() == ["early", "late"]


@needs_root
def test_stranger_can_neither_send_memory_nor_get_at_ours():
    with late_comer() as job:
        program = job.reached("up").program
        span = re.search(r"(\S+) .*memfd:gtwrap", Path(f"/proc/{program}/maps").read_text())[1]
        writer = children(job.pid)["gtwriter"]
        job.stop(writer)  # so that the descriptor is there before the writer hangs up
        paths = [f"/proc/{program}/map_files/{span}", f"/proc/{program}/mem", f"/proc/{writer}/mem"]
        stranger = Other(STRANGER, program, """
link = socket.socket(socket.AF_UNIX)
link.connect(name)
link.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0]))])
""", f"print([os.access(path, os.R_OK) for path in {paths}])")
        job.resume(writer)
        assert stranger.finish() == "[False, False, False]\n"
        Path("go").touch()
        assert job.finish().stderr == ""
    assert [row["lost"] for row in captures()] == [0]


@needs_root
def test_stranger_who_takes_a_dead_writers_name_gets_nothing():
    with late_comer() as job:
        program = job.reached("up").program
        writer = children(job.pid)["gtwriter"]
        os.kill(writer, signal.SIGKILL)
        until(lambda: "killed" in Path("stderr").read_text(), "the writer to be gone")
        stranger = Other(STRANGER, program, """
door = socket.socket(socket.AF_UNIX)
door.bind(name)
door.listen()
""", "print(door.accept()[0].recvmsg(1, 100)[:2])")
        Path("go").touch()
        one_line(job.finish().stderr.split("\n", 1)[1], "unrecorded", "another user's")
        assert stranger.finish() == "(b'', [])\n"


@needs_root
def test_stranger_cannot_steer(open_folder):
    with Job("gtwrap", "-Y", "-o", open_folder / "t", steps(), "reach=up", "await=go",
             "mark=unasked") as job:
        program = job.reached("up").program
        state = until(lambda: [path for path in open_folder.glob(".gtctl-*.state")
                               if path.stat().st_size], "the writer")[0]
        order = state.with_suffix(".order")
        assert {stat.S_IMODE(path.stat().st_mode) for path in (state, order)} == {0o600}
        Other(STRANGER, program, f"""
open("{open_folder}/.gtctl-0.state", "w").write("0\\n\\n\\nelsewhere\\n7 8 0\\nend\\n")
""").finish()
        done = run("gtctl", "status", open_folder)
        assert done.stdout == "stopped: ranks 0\n"
        one_line(done.stderr, ".gtctl-0.state", "another user's", command="gtctl")
        Other(STRANGER, program, f"""
os.remove("{order}")
open("{order}", "w").write("start %016x\\n" % 1)
""").finish()
        assert "not permitted" in run("gtctl", "stop", open_folder, "--timeout", "300ms",
                                      status=1).stderr
        Path("go").touch()
        assert "nothing was captured" in job.finish().stderr


@pytest.mark.parametrize("umask", [0o077, 0o002])
def test_traces_follow_the_umask_and_lie_in_a_private_folder_meanwhile(umask):
    with Job("sh", "-c", f'umask {umask:o}; exec "$@"', "sh", "gtwrap", "-o", "run/t", "--tmpdir",
             "local", steps(), "mark=a", "reach=up", "await=go") as job:
        job.reached("up")
        [trace] = until(lambda: list(Path("local").glob("*/t.h5")), "the trace")
        assert stat.S_IMODE(trace.parent.stat().st_mode) == 0o700
        Path("go").touch()
        job.finish()
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("run", "run/t.h5")] == [
        0o777 & ~umask, 0o666 & ~umask]


def test_sealing_keeps_a_trace_private():
    with Job("gtwrap", "-o", "t", steps(), "reach=up", "await=go") as job:
        job.reached("up")
        until(Path("t.h5").exists, "the trace")
        os.chmod("t.h5", 0o600)
        Path("go").touch()
        job.finish()
    assert stat.S_IMODE(os.stat("t.h5").st_mode) == 0o600
