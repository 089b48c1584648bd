"""Who a process is under each launcher, which ranks are recorded, and how programs are started."""
import os
import shutil
from pathlib import Path

import pytest

import mpis
from recorded import PYTHON, files, matrix, nvtx_program, one_line, steps
from tools import BUILD, EXAMPLES, MPIRUN, run
from traces import File

EXCHANGE = (EXAMPLES / "exchange", 5)  # each rank sends 5 longs to the next
BOTH_WAYS = {(0, 1): (5, 40, 0), (1, 0): (5, 40, 0)}

# Rank 5 of 8, second on its host, as each launcher puts it.
BATCH = dict(SLURM_JOB_ID=77, SLURM_PROCID=0, SLURM_LOCALID=0, SLURM_NTASKS=16)
STEP = dict(BATCH, SLURM_STEP_ID=3, SLURM_STEP_NUM_TASKS=8, SLURM_PROCID=5, SLURM_LOCALID=1)
OPEN_MPI = dict(OMPI_COMM_WORLD_RANK=5, OMPI_COMM_WORLD_SIZE=8, OMPI_COMM_WORLD_LOCAL_RANK=1,
                PMIX_RANK=5, PMIX_NAMESPACE="prterun-a-9@1")
INTEL = dict(PMI_RANK=5, PMI_SIZE=8, MPI_LOCALRANKID=1, I_MPI_HYDRA_UUID="df43")
PALS = dict(PALS_RANKID=5, PALS_LOCAL_RANKID=1, PALS_APID="e1f0", PMI_RANK=5, PMI_SIZE=8)
TORCHRUN = dict(RANK=5, WORLD_SIZE=8, LOCAL_RANK=1, TORCHELASTIC_RUN_ID="none")
# The step that started mpirun's daemon, or the user's shell.
OUTER = dict(STEP, SLURM_STEP_NUM_TASKS=2, SLURM_PROCID=1, SLURM_LOCALID=0)
OUTER_PMIX = dict(OUTER, PMIX_RANK=1, PMIX_NAMESPACE="slurm.pmix.77.3")


def texts(variables):
    return {name: str(value) for name, value in variables.items()}


def who(path):
    attrs = File(path).attrs
    return attrs["rank"], attrs["size"], attrs["job"], attrs["launch"]


@pytest.mark.parametrize("variables, job, launch", [
    (STEP, "77", "77.3"),
    (dict(STEP, PMIX_RANK=5, PMIX_NAMESPACE="slurm.pmix.77.3"), "77", "77.3"),
    (dict(STEP, PMI_RANK=5, PMI_SIZE=8, PMI_JOBID="77.3"), "77", "77.3"),
    ({**STEP, **PALS, "PALS_APID": "77.3", "PMI_JOBID": 77}, "77", "77.3"),
    # The job was submitted from a step of another, such as srun --mpi=pmi2 --pty bash.
    (dict(STEP, PMI_RANK=0, PMI_SIZE=1, PMI_JOBID="55.0"), "77", "77.3"),
    (OPEN_MPI, "prterun-a-9@1", "prterun-a-9@1"),
    ({**BATCH, **OPEN_MPI}, "77", "prterun-a-9@1"),
    ({**OUTER_PMIX, **OPEN_MPI}, "77", "prterun-a-9@1"),
    ({**OUTER_PMIX, **INTEL}, "77", "df43"),
    (dict(PALS, PBS_JOBID="12.head"), "12.head", "e1f0"),
    ({**OUTER, **TORCHRUN}, "77", "77.3"),
    (TORCHRUN, "", ""),
    (dict(TORCHRUN, TORCHELASTIC_RUN_ID="c0de"), "c0de", "c0de"),
])
def test_variables_of_the_innermost_launcher(variables, job, launch):
    run("gtwrap", "--ranks", "local:0,2", "-o", "no", "true", env=texts(variables))
    run("gtwrap", "--ranks", "local:1", "-o", "%r", "true", env=texts(variables))
    assert (files(), who("5.h5")) == (["5.h5"], (5, 8, job, launch))


@pytest.mark.parametrize("variables", [BATCH, dict(BATCH, SLURM_STEP_ID=4294967290)])
def test_batch_script_or_shell_of_salloc_is_no_rank(variables):
    run("gtwrap", "--ranks", "0", "-o", "t", "true", env=texts(variables))
    assert (files(), who("t.h5")) == (["t.h5"], (-1, -1, "77", ""))
    done = run("gtwrap", "-o", "t.h5/t", "echo", "ran", env=texts(variables))
    one_line(done.stderr, "runs unrecorded")
    assert done.stdout == "ran\n"


def test_job_that_an_mpi_rank_submitted():
    """It inherits that rank's variables. Only its ancestors show that srun is innermost."""
    stale = {**OPEN_MPI, "OMPI_COMM_WORLD_RANK": 0, "PMIX_RANK": 0}
    shutil.copy("/bin/sh", "slurmstepd")
    run("./slurmstepd", "-c", "gtwrap -o %r true; true", env=texts({**stale, **STEP}))
    assert who("5.h5") == (5, 8, "77", "77.3")


@pytest.mark.parametrize("name", mpis.ALL)
def test_real_launcher_inside_others(name):
    mpi = mpis.find(name)
    stale = {**(INTEL if mpi.abi == "openmpi" else OPEN_MPI), **OUTER}
    del stale["SLURM_JOB_ID"]  # or mpirun would look for the allocation
    stale.pop("I_MPI_HYDRA_UUID", None)
    mpi.record(3, "true", folder="a", flags=("--ranks", "local:1-2"), env=texts(stale))
    mpi.record(1, "true", folder="b")
    assert files("a") == ["1.h5", "2.h5"]
    one, two, other = who("a/1.h5"), who("a/2.h5"), who("b/0.h5")
    assert (one[:2], two[:2], other[:2]) == ((1, 3), (2, 3), (0, 1))
    assert "" != one[3] == two[3] != other[3] != ""


def test_mpi_corrects_the_launcher():
    lie = 'RANK=$((8 - OMPI_COMM_WORLD_RANK - PMI_RANK)) exec "$@"'
    done = run(MPIRUN, "-n", 2, "sh", "-c", lie, "sh", "gtwrap", "-o", "run/%r", *EXCHANGE,
               env=dict(TORCHELASTIC_RUN_ID="none", WORLD_SIZE="9"))
    assert (done.stderr, files("run")) == ("", ["0.h5", "1.h5"])
    assert [who(f"run/{rank}.h5")[:2] for rank in (0, 1)] == [(0, 2), (1, 2)]
    assert matrix() == BOTH_WAYS


def test_subset_of_a_job():
    done = run(MPIRUN, "-n", 4, "gtwrap", "--ranks", "0,2-3", "-o", "run/%r/t", *EXCHANGE)
    assert (done.stderr, sorted(os.listdir("run"))) == ("", ["0", "2", "3"])
    assert [matrix()[pair] for pair in ((2, 3), (3, 0), (0, 1))] == [
        (5, 40, 0), (5, 40, 0), (5, 40, 5)]


def test_rank_left_out_is_the_program_itself():
    show = ("sh", "-c", "echo $PPID; env | grep -v -e ^_= -e libasan | sort; ls /proc/self/fd")
    done = run("gtwrap", "--ranks", "0-4,6", "-e", "A=1", "-o", "run/t", *show, env=texts(STEP))
    assert done.stdout == run(*show, env=texts(dict(STEP, A=1))).stdout
    assert (done.stderr, os.listdir()) == ("", [])


@pytest.mark.parametrize("ranks", ["2-7", "local:2"])
def test_list_that_names_no_rank_is_said_once(ranks):
    done = run(MPIRUN, "-n", 2, "gtwrap", "--ranks", ranks, "echo", "ran")
    one_line(done.stderr, "names no rank", "has 2")
    assert (done.stdout, files()) == ("ran\nran\n", [])


def test_without_a_launcher_there_is_rank_0():
    assert run("gtwrap", "--ranks", "local:0", "-o", "a", "true").stderr == ""
    one_line(run("gtwrap", "--ranks", "1", "-o", "b", "true").stderr, "names no rank")
    assert files() == ["a.h5"]


def test_unknown_local_ranks_lose_nothing():
    said = [run("gtwrap", "--ranks", "local:1", "-o", "%r", "true",
                env=dict(PMIX_RANK=str(rank))).stderr for rank in (0, 1)]
    one_line("".join(said), "no local ranks")
    assert files() == ["0.h5", "1.h5"]


@pytest.mark.parametrize("ranks", ["", "1,", ",1", "3-1", "1-", "-1", "local:", "0,local:1", "0 1",
                                   "2147483648", "all"])
def test_bad_list(ranks):
    one_line(run("gtwrap", "--ranks", ranks, "touch", "ran", status=2).stderr, f"'{ranks}'")
    assert files() == []


def test_first_recorded_rank_speaks_for_all():
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, folder, copy_function=shutil.copy,
                        ignore=shutil.ignore_patterns("*cupti*", "gtgaps", "gtstats", "gtmerge"))
    said = [run("bin/gtwrap", "-t", "cuda", "--ranks", "3,1-2", "true",
                env=texts(dict(STEP, SLURM_PROCID=rank))).stderr for rank in range(4)]
    assert [bool(line) for line in said] == [False, True, False, False]
    one_line(said[1], "CUDA is not recorded")


@pytest.mark.parametrize("words, is_for_workers", [
    (("./torchrun", "--nproc-per-node=2"), True),
    (("env", "A=1", "timeout", "60", "./torchrun"), True),
    (("./other", "-u", "-m", "torch.distributed.run"), True),
    (("./other", "exec", "image.sif", "torchrun"), True),
    (("./other", "--launcher", "torchrun"), False),
])
def test_list_is_handed_on_to_workers(words, is_for_workers):
    for name in ("torchrun", "other"):
        Path(name).write_text('#!/bin/sh\necho "$GTWRAP_RANKS"\n')
        Path(name).chmod(0o755)
    done = run("gtwrap", "--ranks", "8-9", *words, env=texts(STEP))
    assert done.stdout == ("8-9\n" if is_for_workers else "\n")


@pytest.mark.parametrize("outer", [{}, OUTER])
@pytest.mark.parametrize("flags, ranks", [((), [2, 3]), (("--ranks", "local:1"), [3])])
def test_workers_get_a_trace_each(outer, flags, ranks):
    Path("torchrun").write_text("for r in 2 3; do\n RANK=$r LOCAL_RANK=$((r - 2)) WORLD_SIZE=4 "
                                'TORCHELASTIC_RUN_ID=none "$@" >pids.$r &\ndone; wait\n')
    run("gtwrap", *flags, "-o", "run/%r", "sh", "torchrun", nvtx_program(), "forks",
        env=texts(outer))
    assert files("run") == [f"{rank}.h5" for rank in ranks]
    for rank in ranks:
        trace = File(f"run/{rank}.h5")
        assert (trace.attrs["rank"], trace.attrs["size"]) == (rank, 4)
        assert {row.pid for row in trace.rows("threads")} == set(
            map(int, Path(f"pids.{rank}").read_text().split()))


@pytest.mark.parametrize("flags", [(), ("-s", "process-tree", "-t", "nvtx,osrt")])
def test_workers_that_set_their_own_ranks(flags):
    run("gtwrap", *flags, "-o", "run/%r", "sh", "-c",
        'for r in 2 3; do "$0" sleep=20 rank=$r mark=of$r; done', steps())
    assert {name: [row.name for row in File(f"run/{name}").rows("nvtx")]
            for name in files("run")} == {"2.h5": ["of2"], "3.h5": ["of3"]}


@pytest.mark.parametrize("second, expected", [
    (("gtwrap", "-t", "mpi", "-o", "run/%r"), BOTH_WAYS),
    ((), {(0, 1): (5, 40, 5), (1, 0): (5, 40, 5)})])
def test_mpmd(second, expected):
    shutil.copy(EXCHANGE[0], "other")
    run(MPIRUN, "-n", 1, "gtwrap", "-o", "run/%r", *EXCHANGE, ":", "-n", 1, *second, "./other", 5)
    assert (len(files("run")), matrix()) == (2 if second else 1, expected)


@pytest.mark.parametrize("script", ['exec "$@"', '"$@"; true', '("$@" & wait)'])
def test_rank_is_a_shell_script(script):
    done = run(MPIRUN, "-n", 2, "gtwrap", "-o", "run/%r", "sh", "-c", script, "sh", *EXCHANGE)
    assert (done.stderr, files("run"), matrix()) == ("", ["0.h5", "1.h5"], BOTH_WAYS)


def test_child_that_closes_all_descriptors():
    code = ("import os, sys\n"
            "if os.fork() == 0:\n"
            "    os.closerange(0, 65536)\n"
            "    os.execv(sys.argv[1], sys.argv[1:])\n"
            "sys.exit(os.wait()[1])")
    run("gtwrap", "-o", "t", PYTHON, "-c", code, nvtx_program(), "forks")
    assert {row.name for row in File("t.h5").rows("nvtx")} >= {"parent", "child", "child gone"}


@pytest.mark.parametrize("words, name", [
    (("mpirun", "-n", "2"), "mpirun"), (("/opt/bin/mpirun.openmpi",), "mpirun.openmpi"),
    (("mpiexec.hydra",), "mpiexec.hydra"), (("srun",), "srun"), (("aprun",), "aprun"),
    (("jsrun",), "jsrun"), (("timeout", "-k", "5", "1h", "env", "A=1", "srun"), "srun")])
def test_wrong_way_round(words, name):
    done = run("gtwrap", "-o", "run/t", *words, "./app", status=2,
               env=dict(PATH=str(BUILD / "bin")))
    one_line(done.stderr, f"{name} [ITS OPTIONS] gtwrap")
    assert os.listdir() == []


def test_launchers_name_as_an_argument_is_no_mistake():
    assert run("gtwrap", "env", "echo", "srun").stdout == "srun\n"
