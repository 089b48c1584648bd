"""Who each process is under a real srun, and with one launcher inside another."""
import pytest

import cluster
import mpis
from recorded import captures, files
from tools import BUILD
from traces import File


@pytest.fixture(scope="module")
def slurm():
    with cluster.running() as running:
        yield running


def facts(folder, *names):
    return [tuple(File(f"{folder}/{file}").attrs[name] for name in names) for file in files(folder)]


def test_launch_is_job_and_step_with_every_plug_in(slurm):
    offered = slurm.run("sh", "-c", "srun --mpi=list 2>&1").stdout.split()
    kinds = [kind for kind in ("none", "pmix", "pmi2", "cray_shasta") if kind in offered]
    script = ('echo $SLURM_JOB_ID; for kind; do srun -n 4 -m cyclic --mpi=$kind '
              'gtwrap --ranks local:1 -o $kind/%r true; done')
    job = slurm.run("salloc", "-N", 2, "-n", 4, "--ntasks-per-node=2", "sh", "-c", script, "sh",
                    *kinds).stdout.strip()
    assert kinds
    for step, kind in enumerate(kinds):
        assert facts(kind, "rank", "size", "host", "launch") == [
            (2, 4, "node1", f"{job}.{step}"), (3, 4, "node2", f"{job}.{step}")]


def test_hydra_inside_a_step(slurm):
    slurm.run("srun", "-n", 1, "--mpi=pmi2", mpis.find("mpich").mpirun, "-launcher", "fork",
              "-n", 3, "gtwrap", "--ranks", "local:1-2", "-o", "run/%r", "true")
    assert facts("run", "rank", "size") == [(1, 3), (2, 3)]


def test_srun_inside_mpirun(slurm):
    slurm.run("salloc", "-N", 2, "-n", 4, mpis.find("openmpi").mpirun, "-n", 1, "srun", "--overlap",
              "-n", 3, "gtwrap", "-o", "run/%r", "true")
    assert facts("run", "rank", "size") == [(0, 3), (1, 3), (2, 3)]


def test_traces_are_fetched_from_all_parts_of_a_heterogeneous_job(slurm):
    """The script is gtbatch itself, of which sbatch runs a copy, and the step gets no environment.
    Each rank kills itself and its writer."""
    die = f"until ls {slurm.local}/*/$SLURM_PROCID.h5; do sleep 0.05; done &>/dev/null; kill -9 0"
    job = slurm.submit("-w", "node1", ":", "-w", "node2", BUILD / "bin/gtbatch", "run", "srun",
                       "--het-group=0,1", "--export=NONE", BUILD / "bin/gtwrap", "-o", "run/%r",
                       "--tmpdir", slurm.local, "/bin/bash", "-c", die)
    output = job.finish("FAILED", None)
    assert "gtbatch: " not in output, output
    assert [(row["rank"], row["host"]) for row in captures("run/job.h5")] == [
        (0, "node1"), (1, "node2")]


def test_check_on_two_nodes(slurm):
    done = slurm.run("srun", "-N", 2, "-n", 2, "gtwrap", "--check", "-t", "mpi,nvtx")
    labels = [line.split(": ")[0] for line in done.stdout.splitlines()]
    turns = [label for label, before in zip(labels, [None] + labels) if label != before]
    assert (sorted(turns), files()) == (["node1 rank 0", "node2 rank 1"], [])
