"""A job script for Nsight Systems changes by one word: -e, --command-file, and what we lack."""
import ctypes.util
import re
import shutil
from pathlib import Path

import pytest

from needs import needs_nsys
from recorded import files, one_line
from tools import BUILD, MPIRUN, NSYS, run
from traces import File


def test_variables_are_for_the_program_alone():
    show = 'echo "$A|$B|$DEVICES|$EMPTY|$SLURM_JOB_ID"'
    done = run("gtwrap", "-e", "A=1,DEVICES=0,1,B=x=y z", "--env-var=EMPTY=,A=2,SLURM_JOB_ID=9",
               "-o", "%j", "sh", "-c", show, env=dict(EMPTY="full", SLURM_JOB_ID="7"))
    assert (done.stdout, files()) == ("2|x=y z|0,1||9\n", ["7.h5"])


def test_variables_that_find_and_load_the_program():
    Path("tools").mkdir()
    shutil.copy(shutil.which("cat"), "tools/app")
    maps = run("gtwrap", "-e", f"PATH=tools,LD_PRELOAD={ctypes.util.find_library('z')}", "-o", "t",
               "app", "/proc/self/maps").stdout
    assert "/libz.so" in maps and "/libgtwrap-mpi.so" in maps
    assert File("t.h5").attrs["ended"] == "exit 0"


@pytest.mark.parametrize("text", [
    "-o 'a #b' -t nvtx -e \"A=it's\" -f true",
    "\ufeff# settings\r\n\r\n--output=\"a #b\"  # why\r\n-t nvtx\r\n-e A=it\"'\"s\r\n-f\r\n",
    "--trace=nvtx \\\n\t-f true \\ \n  -e \"A=it's\" -o\n'a #b'\\",
    "-t nvtx\r# old line ends\r-f -o 'a #b' -e \"A=it's\"\r",
    "\ufeff-t nvtx -f\n\ufeff-o 'a #b' -e \"B=\\\",A=it's\" # caf\udce9 \u201c$HOME\u201d",
])
def test_command_file_as_people_save_it(text):
    Path("options").write_bytes(text.encode(errors="surrogateescape"))
    Path("a #b.h5").write_text("old")
    done = run("gtwrap", "profile", "--command-file=options", "sh", "-c", "echo $A")
    assert (done.stdout, done.stderr) == ("it's\n", "")
    assert File("a #b.h5").attrs["requested"] == "nvtx"


@pytest.mark.parametrize("at", [0, 5])
def test_command_line_overrides_the_file(at):
    Path("options").write_text("-o file -t nvtx --sample=process-tree -e A=1\n")
    words = ["-o", "line", "-t", "mpi", "--sample=none"]
    words[at:at] = ["--command-file", "options"]
    done = run("gtwrap", *words, "sh", "-c", "echo $A")
    assert (done.stdout, done.stderr, files()) == ("1\n", "", ["line.h5", "options"])
    assert File("line.h5").attrs["requested"] == "mpi"


@pytest.mark.parametrize("third_line, says", [
    ("--nonsense", "--nonsense"), ("./app", "command line"), ("-o", "needs a value"),
    ("-o 'open", "quote"), ("-t cdua", "cdua"), ("-o %z", "%z"), ("--ranks 3-1", "3-1"),
    ("-e 1", "A=B"), ("--command-file options", "only one"), ("--run-as=root", "--run-as"),
    ("trace=mpi", "did you mean '--trace'"), ("-o my\\ run", "in quotes"),
    ("--help", "take it out"),
    ("-o ~/run", "~ is not expanded"), ('-e "PATH=$PATH:/x"', "$ is not expanded"),
    ("-o \u201crun\u201d", "U+201C"), ("\u2013trace mpi", "U+2013"), ("-o\u00a0run", "U+00A0")])
def test_mistake_in_the_file_has_its_line(third_line, says):
    Path("options").write_bytes(f"# one\r\n-f\r\n{third_line}\r\n".encode())
    done = run("gtwrap", "--command-file", "options", "touch", "ran", status=2)
    one_line(done.stderr, "gtwrap: options:3: ", says)
    assert files() == ["options"]


def test_mistake_on_the_command_line_is_not_laid_on_the_file():
    Path("options").write_text("-t nvtx -o t")
    done = run("gtwrap", "--command-file", "options", "-t", "cdua", "true", status=2)
    assert done.stderr.startswith("gtwrap: --trace")


def test_single_quotes_keep_what_would_be_refused():
    Path("options").write_text("-e 'A=$HOME \u201c',B='~/x' -e C=5$", encoding="utf-8")
    done = run("gtwrap", "--command-file", "options", "printenv", "A", "B", "C")
    assert done.stdout == "$HOME \u201c\n~/x\n5$\n"


@pytest.mark.parametrize("content, says", [
    ("-t nvtx".encode("utf-16"), "save it as UTF-8"), ("-t nvtx".encode("utf-16-be"), "UTF-16"),
    (b"\x7fELF\2\1\1\0", "binary"), (b"# long\n" * 150_000, "over 1 MB"),
    (b"-t mpi " * 140_000, "--trace takes at most 128000 bytes")], ids=range(5))
def test_file_that_is_no_command_file(content, says):
    Path("options").write_bytes(content)
    one_line(run("gtwrap", "--command-file", "options", "true", status=2).stderr, "options", says)


def test_the_largest_command_file_is_read_at_once():
    Path("options").write_text("-f " * 333_000 + "-o last")
    run("gtwrap", "--command-file", "options", "true", timeout=20)
    assert files() == ["last.h5", "options"]


def test_an_option_that_is_repeated():
    run("gtwrap", "--ranks", "0", "--ranks", "1", "--mpi-impl", "mpich", "--mpi-impl", "openmpi",
        "-o", "t", "true")
    assert File("t.h5").attrs["subset"] == "0,1"


def test_harmless_flags_pass_in_silence():
    flags = ("--cpuctxsw=none -s none -b none -w true -x true --gpuctxsw false "
             "--gpu-metrics-device=none --trace-fork-before-exec=true --osrt-threshold 10000 "
             "--python-backtrace none --force true -t cuda-hw,nvtx")
    done = run("gtwrap", "profile", *flags.split(), "-o", "t", "echo", "ran")
    assert (done.stdout, File("t.h5").attrs["requested"]) == ("ran\n", "cuda,nvtx")
    assert "Nsight" not in done.stderr


def test_what_we_lack_is_named_once_and_the_job_runs():
    flags = "-t nvtx,ucx,opengl --cuda-event-trace=true --gpuctxsw=false --python-backtrace"
    done = run(MPIRUN, "-n", 3, "gtwrap", "profile", "--ranks=1-2", "-o", "%r", *flags.split(),
               "echo", "ran")
    one_line(done.stderr, "Nsight Systems", "-t ucx,opengl", "--cuda-event-trace=true",
             "--python-backtrace", "add mpi")
    assert "gpuctxsw" not in done.stderr
    assert (done.stdout, files()) == ("ran\n" * 3, ["1.h5", "2.h5"])


@pytest.mark.parametrize("words, says", [
    (("-n", "false"), "--inherit-environment"), (("--run-as", "nobody"), "--run-as"),
    (("stats",), "gtstats"), (("launch",), "--start-later"), (("shutdown",), "gtctl")])
def test_what_cannot_be_ignored_is_refused(words, says):
    done = run("gtwrap", *words, "touch", "ran", status=2, env=dict(PATH=str(BUILD / "bin")))
    one_line(done.stderr, "Nsight Systems", says)
    assert files() == []


def test_program_with_the_name_of_a_verb():
    shutil.copy(shutil.which("echo"), "stats")
    assert run("gtwrap", "-e", "PATH=.", "--", "stats", "ran").stdout == "ran\n"


@needs_nsys
def test_every_flag_of_a_real_nsys_is_known():
    text = run(NSYS, "profile", "--help", status=None).stdout
    flags = re.findall(r"^\t(?:\(\w+\) )?(?:(-\w), )?(--[a-z-]*[a-z])(?:=|$)", text, re.M)
    traces = re.search(r"--trace=\s+Possible values are(.*?)Select", text, re.S)[1]
    assert len(flags) > 50
    words = [f"{word}=0" for pair in flags for word in pair if word not in ("", "-h", "--help")]
    unknown = [word for word in words if "unknown option" in run("gtwrap", word, status=2).stderr]
    assert unknown == []
    run("gtwrap", "-t", ",".join(re.findall(r"'(.*?)'", traces)), "true")
