"""Readings of ports and the placement of ranks for real, and GPU metrics where there is no NVML."""
import ctypes
import os
import shutil
import sys
from pathlib import Path

import pytest

from recorded import captures, matrix, needs_mpi4py, one_line, unshare
from tools import MPIRUN, MS, record, run, stats
from traces import File

CPUS = sorted(os.sched_getaffinity(0))

TWO_RANKS_TALK = """
from mpi4py import MPI
MPI.COMM_WORLD.Sendrecv_replace(bytearray(8), 1 - MPI.COMM_WORLD.rank)
"""

# Sends 1000 frames of 1000 bytes out of `near`, between pauses, and has counted them itself.
SEND = """
import socket, time
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("near", 0))
time.sleep(0.5)
print(sum(link.send(bytes(12) + b"\\x88\\xb5" + bytes(986)) for _ in range(1000)))
"""


def has_nvml():
    try:
        return bool(ctypes.CDLL("libnvidia-ml.so.1"))
    except OSError:
        return False


def in_own_network(script, *command):
    """Runs the command after the script, with a network and a /sys/class of their own."""
    setup = f"set -e; mount -t sysfs none /sys; {script}"
    words = unshare("--net", "--mount", trying=("sh", "-c", setup))
    return run(*words, "sh", "-c", f'{setup}; exec "$@"', "sh", *command)


def plant_port(folder, state, words):
    Path(folder, "counters").mkdir(parents=True)
    Path(folder, "state").write_text(f"{state}\n")
    for name in ("port_rcv_data", "port_xmit_data"):
        Path(folder, "counters", name).write_text(f"{words}\n")


def with_planted_ports(*command):
    return in_own_network("mount --bind class /sys/class", *command)


def reading_times(path):
    return sorted({row.time_ns for row in File(path).rows("readings")})


@pytest.mark.parametrize("flag, value, words", [
    ("--gpu-metrics-devices", "first", "all, cuda-visible, none, help or numbers"),
    ("--gpu-metrics-devices", "0,", "numbers"),
    ("--gpu-metrics-frequency", "0", "whole readings a second"),
    ("--nic-metrics", "yes", "hf"),
])
def test_bad_values(flag, value, words):
    one_line(run("gtwrap", f"{flag}={value}", "true", status=2).stderr, flag, words)


def test_off_reads_nothing():
    done = run("gtwrap", "-o", "trace", "--gpu-metrics-devices=none", "--nic-metrics", "false",
               "--gpu-metrics-frequency=10000", "true")
    trace = File("trace.h5")
    assert (done.stderr, trace.rows("readings")) == ("", [])
    assert "metrics" not in trace.attrs["requested"]


@pytest.mark.skipif(shutil.which("nvidia-smi"), reason="NVIDIA's driver is installed")
def test_help_without_a_driver():
    one_line(run("gtwrap", "--gpu-metrics-devices=help", status=1).stderr, "nvidia-smi")


@needs_mpi4py
@pytest.mark.skipif(has_nvml(), reason="NVML is installed")
def test_without_nvml_one_rank_says_so_and_the_rest_is_whole():
    done = record(2, sys.executable, "-c", TWO_RANKS_TALK, flags=["--gpu-metrics-devices=all"])
    one_line(done.stderr, "GPU metrics are not recorded", "libnvidia-ml.so.1")
    assert matrix() == {(0, 1): (1, 8, 0), (1, 0): (1, 8, 0)}
    assert [(row["ended"], row["collectors"]) for row in captures()] == [("exit 0", "mpi")] * 2
    assert "ranks 0-1: NVML" in run("gtstats", "-r", "gpu_metrics_sum", "run").stdout


def test_without_ports():
    done = in_own_network("true", "gtwrap", "-o", "run/0", "--nic-metrics=true", "sleep", "0.1")
    one_line(done.stderr, "NIC metrics are not recorded", "/sys/class/net")
    assert captures()[0]["ended"] == "exit 0"
    assert "no port that is up" in run("gtstats", "-r", "nic_metrics_sum", "run").stdout


def test_the_bytes_of_a_transfer():
    quiet = "/proc/sys/net/ipv6/conf/default/disable_ipv6"
    done = in_own_network(
        f"[ ! -e {quiet} ] || echo 1 > {quiet}; ip link add name near type veth peer name far; "
        "ip link set near up; ip link set far up",
        "gtwrap", "-o", "run/0", "--nic-metrics", "true", sys.executable, "-c", SEND)
    assert (done.stdout, done.stderr) == ("1000000\n", "")
    assert {row["port"]: (row["received_bytes"], row["sent_bytes"])
            for row in stats("run", "nic_metrics_sum")
            } == {"near": (0, 1_000_000), "far": (1_000_000, 0)}


def test_infiniband_counts_words_and_one_rank_reads_until_another_takes_over():
    plant_port("class/infiniband/mlx5_0/ports/1", "4: ACTIVE", 2**40)
    plant_port("class/infiniband/mlx5_0/ports/2", "1: DOWN", 5)
    plant_port("class/infiniband/old_0/ports/1", "4: ACTIVE", 2**32 - 1)
    Path("job.sh").write_text("""
        rank() {
            SLURM_PROCID=$1 SLURM_NTASKS=3 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 \\
                gtwrap -o run/%r --nic-metrics hf sh -c "$2"
        }
        rank 0 'sleep 0.4; touch began; until [ -e seen ]; do sleep 0.02; done' &
        until [ -e began ]; do sleep 0.02; done
        rank 1 'sleep 0.1'
        rank 2 'sleep 0.1; touch seen; until [ -s run/0.done ]; do sleep 0.02; done; sleep 0.2
                cd class/infiniband/mlx5_0/ports/1/counters
                echo $((1099511627776 + 250)) > new; mv new port_xmit_data' &
        wait %1
        echo done > run/0.done
        wait""")
    assert with_planted_ports("bash", "job.sh").stderr == ""
    os.remove("run/0.done")
    first, none, second = (reading_times(f"run/{rank}.h5") for rank in range(3))
    assert none == [] and first[-1] < second[0]
    assert [row["collectors"] for row in captures()] == ["nic-metrics", None, "nic-metrics"]
    assert [File(f"run/{rank}.h5").attrs.get("nic-metrics_note", "") for rank in range(3)] == [
        "", "another rank of this host read them", ""]
    assert [(row["port"], row["received_bytes"], row["sent_bytes"])
            for row in stats("run", "nic_metrics_sum")] == [("mlx5_0:1", 0, 1000)]


def test_readings_keep_to_the_capture_and_a_rank_that_never_captures_takes_none_away():
    plant_port("class/infiniband/mlx5_0/ports/1", "4: ACTIVE", 1)
    Path("job.sh").write_text("""
        export SLURM_NTASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2
        SLURM_PROCID=1 gtwrap -o run/%r --nic-metrics hf --delay 100 \\
            sh -c 'sleep 0.1; touch began; until [ -e over ]; do sleep 0.02; done' &
        until [ -e began ]; do sleep 0.02; done
        SLURM_PROCID=0 gtwrap -o run/%r --nic-metrics hf --delay 0.2 --duration 0.7 sleep 1.1
        touch over
        wait""")
    with_planted_ports("bash", "job.sh")
    times, facts = reading_times("run/0.h5"), File("run/0.h5").attrs
    assert facts["capture_start_ns"] <= times[0] < times[-1] <= facts["capture_end_ns"]
    assert times[-1] - times[0] > 100 * MS and reading_times("run/1.h5") == []


def core_of(cpu):
    return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()


needs_two_cores = pytest.mark.skipif(core_of(CPUS[0]) == core_of(CPUS[-1]),
                                     reason="there is only one core to run on")


@needs_mpi4py
@needs_two_cores
def test_taskset():
    def part(ranks, cpu):
        return ("-n", ranks, "gtwrap", "-o", "run/%r", "taskset", "-c", cpu, sys.executable, "-c",
                "from mpi4py import MPI; import time; time.sleep(0.3)")

    run(MPIRUN, "--bind-to", "none", *part(2, CPUS[0]), ":", *part(1, CPUS[-1]))
    assert [(row["cpus"], row["cores"], row["fault"]) for row in stats("run", "placement_sum")] == [
        (CPUS[0], 1, "crowded"), (CPUS[0], 1, "crowded"), (CPUS[-1], 1, None)]


@needs_mpi4py
@needs_two_cores
def test_a_late_binding_counts_and_so_do_other_threads_if_they_work():
    record(2, sys.executable, "-c", f"""
import os, threading, time
from hashlib import sha256
from mpi4py import MPI
def other(works, until):
    os.sched_setaffinity(0, [{CPUS[-1]}])
    while time.monotonic() < until:
        sha256(bytes(10**6)) if works else time.sleep(0.2)
threading.Thread(target=other, args=(MPI.COMM_WORLD.rank, time.monotonic() + 1.6)).start()
os.sched_setaffinity(0, [{CPUS[0]}])""")
    assert [row["cores"] for row in stats("run", "placement_sum")] == [1, 2]
