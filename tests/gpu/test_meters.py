"""GPU metrics against nvidia-smi and a planted pattern, and where the GPU is on the bus."""
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

import meter_checks
from needs import needs_module
from tools import PROGRAMS, ROOT, record, run, stats


def smi(field):
    return run("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader").stdout.split()


def test_declarations_are_nvidias():
    include = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parent.parent / "include"
    if not (include / "nvml.h").exists():
        pytest.skip("nvml.h is not installed")
    run("cc", "-fsyntax-only", "-w", "-I", ROOT, "-I", include, ROOT / "tests/gpu/nvml_abi.c")


@needs_module("torch")
def test_two_ranks_that_take_turns():
    uuid = smi("uuid")[0]
    with open("smi.txt", "w") as out:
        logger = subprocess.Popen(
            ["nvidia-smi", "-i", uuid, "-lms", "50", "--format=csv,noheader,nounits",
             f"--query-gpu=timestamp,{','.join(meter_checks.QUERIES.values())}"], stdout=out)
    try:
        done = record(2, sys.executable, ROOT / "tests/gpu/busy_and_idle.py",
                      flags=["--gpu-metrics-devices=cuda-visible"],
                      env=dict(CUDA_VISIBLE_DEVICES=uuid))
    finally:
        logger.terminate()
        logger.wait()
    with open("smi.csv", "w") as out:
        for line in Path("smi.txt").read_text().splitlines()[:-1]:
            stamp, *values, cap = line.split(", ")
            time = datetime.strptime(stamp, "%Y/%m/%d %H:%M:%S.%f").timestamp() - float(done.stdout)
            print(f"{time:.3f}", *values, int(cap == "Active"), sep=",", file=out)
    assert "gtwrap" not in done.stderr
    meter_checks.check(Path())


def read_by(which, **env):
    done = run("gtwrap", "-f", "-o", "run/0", f"--gpu-metrics-devices={which}", "sleep", "1",
               env=env)
    return [row["gpu_uuid"] for row in stats("run", "gpu_metrics_sum")], done.stderr


def test_the_choice_of_devices():
    uuids = smi("uuid")
    assert uuids[-1] in run("gtwrap", "--gpu-metrics-devices=help", "true").stdout
    assert read_by("all", CUDA_VISIBLE_DEVICES="") == (uuids, "")
    assert read_by("cuda-visible", CUDA_VISIBLE_DEVICES="0,-1",
                   CUDA_DEVICE_ORDER="PCI_BUS_ID") == (uuids[:1], "")
    assert read_by("cuda-visible", CUDA_VISIBLE_DEVICES="") == (
        [], "gtwrap: GPU metrics are not recorded: CUDA_VISIBLE_DEVICES='' leaves no GPU\n")
    assert read_by("0,99") == (uuids[:1], "gtwrap: GPU metrics are not all recorded: there is no "
                               "GPU 99; --gpu-metrics-devices help lists them\n")


def test_no_such_device_leaves_the_rest_whole():
    done = run("gtwrap", "-o", "run/0", "--gpu-metrics-devices=99", PROGRAMS / "cuda_cases", "gap")
    assert done.stderr.startswith("gtwrap: GPU metrics are not recorded: there is no GPU 99")
    assert len(done.stderr.splitlines()) == 1
    assert stats("run", "cuda_gpu_kern_sum") and stats("run", "capture_sum")[0]["lost"] == 0


def test_the_cpus_that_are_local_to_the_gpu():
    folder = Path("/sys/bus/pci/devices", smi("pci.bus_id")[0][4:].lower())
    if not (folder / "local_cpulist").exists():
        pytest.skip("the GPU is not in /sys")
    run("gtwrap", "-o", "run/0", PROGRAMS / "cuda_cases", "gap",
        env=dict(CUDA_VISIBLE_DEVICES=smi("uuid")[0]))
    row, = stats("run", "placement_sum")
    assert str(row["gpu_cpus"]) == (folder / "local_cpulist").read_text().strip()
    node = int((folder / "numa_node").read_text())
    assert row["gpu_numa_node"] == (None if node < 0 else node)
