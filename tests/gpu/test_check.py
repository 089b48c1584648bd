"""gtwrap --check on a host with a GPU, against nvidia-smi and a real recording."""
import os
import re

from tools import EXAMPLES, PROGRAMS, run


def lines(*words, **options):
    done = run("gtwrap", "--check", *words, **options)
    assert (done.stderr, os.listdir()) == ("", [])
    return {line[6:21].strip(): line for line in done.stdout.splitlines()[1:]}


def test_all_is_well():
    report = lines(EXAMPLES / "jacobi")
    assert all(report[topic].startswith("ok") for topic in ("driver", "CUPTI", "MPI")), report
    names = run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").stdout.splitlines()
    assert any(name in report["driver"] for name in names)
    # A forward-compatibility package can offer more than the kernel's driver.
    offered = re.search(r"CUDA (\d+)\.(\d+)", report["driver"]).groups()
    kernel = re.search(r"CUDA[ \w]*Version *: (\d+)\.(\d+)", run("nvidia-smi").stdout).groups()
    assert tuple(map(int, offered)) >= tuple(map(int, kernel))
    assert 12 <= int(re.search(r"libcupti\.so\.(\d+)", report["CUPTI"])[1]) <= int(offered[0])
    loaded = run("gtwrap", "-e", "LD_DEBUG=libs", PROGRAMS / "cuda_cases", "devices").stderr
    assert os.path.samefile(re.search(r"calling init: (\S*libcupti\S*)", loaded)[1],
                            re.search(r"/\S*libcupti\S*", report["CUPTI"])[0])


def test_meters_and_counters():
    uuid = run("nvidia-smi", "--id=0", "--query-gpu=uuid", "--format=csv,noheader").stdout.strip()
    report = lines("--gpu-metrics-devices=0", "--kernel-metrics", status=None)
    print(report)
    assert report["GPU metrics"][21:].startswith(f"read {uuid}")
    assert report["counters"].startswith("ok") or "ERR_NVGPUCTRPERM" in report["counters"]
    report = lines("-t", "none", "--gpu-metrics-devices=99", status=1)
    assert report["GPU metrics"].startswith("FAIL") and "no GPU 99" in report["GPU metrics"]


def test_gpu_that_is_hidden():
    report = lines(status=1, env=dict(CUDA_VISIBLE_DEVICES=""))
    assert report["driver"].startswith("FAIL") and "CUDA_ERROR_NO_DEVICE" in report["driver"]
