"""Every command's output spares the inputs, is whole or absent, and fails if a write does."""
import io
import os
import shutil
import stat
from pathlib import Path

import h5py
import pytest

from exported import need_library
from planted import merged
from scenes import imbalanced
from surroundings import contents, shell, unprivileged

# The command up to its output, and a name for that. Exports that differ only in their bytes are in
# test_export_files.py.
WRITERS = {
    "gtmerge": ("gtmerge run -o", "out.h5"),
    "gtview": ("gtview job.h5 -o", "out.html"),
    "sqlite": ("gtexport job.h5 -t sqlite -f -o", "out.sqlite"),
    "gtstats": ("set -- ${1%_cuda*}; gtstats job.h5 -q -r cuda_gpu_trace --force-overwrite -o",
                "out_cuda_gpu_trace.csv"),
    "otf2": ("gtexport job.h5 -t otf2 -f -o", "out.otf2")}
FILES = [name for name in WRITERS if name != "otf2"]
STREAMS = [name for name in FILES if name != "gtstats"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    merged(imbalanced(2), folder)
    return folder


@pytest.fixture(autouse=True)
def with_inputs(in_own_folder, inputs):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    os.mkdir("tmp")


class Writer:
    def __init__(self, name):
        if name in ("sqlite", "otf2"):
            need_library(name)
        self.command, self.output = WRITERS[name]

    def run(self, script, **options):
        """In `script`, `write` is the command and $1 its usual output."""
        return shell(f'set -o pipefail; write() {{ {self.command} "$@"; }}; {script}', self.output,
                     env={"TMPDIR": "tmp"}, **options)

    def succeeds(self, script):
        done = self.run(script)
        assert done.returncode == 0, done.stderr
        assert not os.listdir("tmp") and not list(Path().rglob(".gtwrap*"))
        return done.stdout

    def fails(self, script, cause, **options):
        before = contents()
        done = self.run(script, **options)
        [line] = done.stderr.decode().splitlines()
        assert done.returncode == 1 and cause in line
        assert contents() == before


def essence(output):
    """HDF5 notes the time in a file's headers."""
    if not output.startswith(b"\x89HDF"):
        return output
    with h5py.File(io.BytesIO(output)) as file:
        return file["calls/start_ns"][:].tolist(), len(output)


@pytest.fixture
def writer(request):
    return Writer(request.param)


def writers(names):
    return pytest.mark.parametrize("writer", names, indirect=True)


@writers(FILES)
def test_links_stay_and_lead_to_the_output(writer):
    os.mkdir("far")
    os.symlink("far", "near")
    os.symlink("kept", "far/next")
    os.symlink("near/next", writer.output)
    writer.fails("ulimit -f 1; write $1", "too large")
    writer.succeeds("write $1")
    size = os.path.getsize("far/kept")
    os.truncate("far/kept", 0)
    os.chmod("far/kept", 0o640)
    writer.succeeds("write $1")
    assert os.readlink(writer.output) == "near/next" and os.readlink("far/next") == "kept"
    assert size == os.path.getsize("far/kept") > 1024
    assert stat.S_IMODE(os.stat("far/kept").st_mode) == 0o640


@writers(WRITERS)
def test_inputs_are_spared(writer):
    with h5py.File("blocked", "w", userblock_size=1024) as file:
        file["mesh"] = [1, 2, 3]
    Path("wrecked.h5").write_bytes(b"what a crash left")
    for link, victim in [(os.link, "run/0.h5"), (os.symlink, "run/0.h5"), (os.link, "blocked"),
                         (os.symlink, "wrecked.h5")]:
        link(victim, writer.output)
        writer.fails("write $1", writer.output)
        os.remove(writer.output)


@writers(WRITERS)
def test_no_folder_is_made_that_would_lead_past_the_checks(writer):
    os.link("run/0.h5", writer.output)
    writer.fails("write new/../$1", "No such file")


def test_timeline_is_not_merged_onto_itself():
    os.symlink("job.h5", "link.h5")
    for words in ("job.h5", "job.h5 -o link.h5", "link.h5 -o job.h5"):
        Writer("gtmerge").fails(f"gtmerge {words}", "both input and output")


@writers(FILES)
def test_names_that_cannot_be_written(writer):
    os.symlink(writer.output, writer.output)
    writer.fails("write $1", "Too many levels")
    os.remove(writer.output)
    os.mkdir(writer.output)
    writer.fails("write $1", "Is a directory")
    writer.fails("write job.h5/$1", "Not a directory")


@writers(WRITERS)
def test_write_protection_holds(writer):
    os.mkdir("locked", 0o555)
    writer.fails("write locked/$1", "Permission denied", before=unprivileged())
    writer.succeeds("write $1; chmod a-w $1")
    writer.fails("write $1", "Permission denied", before=unprivileged())


@writers(STREAMS)
def test_streams_get_the_bytes_of_a_file(writer):
    writer.succeeds("write $1")
    expected = essence(Path(writer.output).read_bytes())
    os.mkfifo("fifo")
    for script in ("write - | cat", "write /dev/stdout", "cat fifo & write fifo; wait",
                   "write /dev/fd/3 3>log; cat log"):
        assert essence(writer.succeeds(script)) == expected
    os.symlink("/dev/null", "null")
    assert writer.succeeds("write null") == b""
    assert Path("fifo").is_fifo() and Path("null").is_char_device()


def test_file_behind_stdout_keeps_what_others_write_to_it():
    log = Writer("gtview").succeeds("{ echo a; write /dev/stdout; echo z; } >log; cat log")
    assert log.startswith(b"a\n<") and log.endswith(b">\nz\n")


def test_gtstats_makes_no_file_beside_a_pipe():
    os.mkfifo("fifo")
    done = shell("gtstats job.h5 -o fifo")
    assert done.returncode == 2 and b"-o -" in done.stderr and not list(Path().glob("fifo_*"))


@writers(FILES)
def test_closed_stderr_stays_out_of_the_output(writer):
    """A missing rank gives a message while files are open."""
    writer.succeeds("rm run/1.h5 job.h5; gtmerge run; write $1")
    expected = essence(Path(writer.output).read_bytes())
    writer.succeeds("rm $1; write $1 <&- >&- 2>&-")
    assert essence(Path(writer.output).read_bytes()) == expected


# Descriptor 3 is a pipe whose reader has gone.
NO_READER = "exec 4<>fifo 3>fifo 4<&-"
LOSSES = {">/dev/full": "No space left", ">&-": "Bad file descriptor", ">&3": "Broken pipe",
          ">log": "File too large"}


@pytest.mark.parametrize("command", [
    "gtgaps job.h5", "gtstats job.h5 -f csv", "gtanalyze job.h5", "gtview job.h5 --text",
    "gtexport job.h5 -t perfetto -o -", "gtstats --help-reports", "gtanalyze --help-rules",
    "gtmerge --help", "gtmerge --version"])
def test_lost_stdout_is_a_fault(command):
    os.mkfifo("fifo")
    for redirection, cause in LOSSES.items():
        done = shell(f"{NO_READER}; trap '' PIPE; ulimit -f 0; {command} {redirection}")
        [line] = done.stderr.decode().splitlines()
        assert done.returncode == 1 and "cannot write" in line and cause in line


@pytest.mark.parametrize("command", ["gtgaps job.h5 >&3", "gtmerge run -o - >&3",
                                     "gtmerge run/0.h5 -o part.h5 2>&3"])
def test_sigpipe_leaves_nothing(command):
    os.mkfifo("fifo")
    before = contents()
    done = shell(f"{NO_READER}; {command}; echo $?", env={"TMPDIR": "tmp"})
    assert (done.stdout, done.stderr) == (b"141\n", b"") and contents() == before
