"""gtwrap --check finds planted faults, agrees with a real recording, and leaves nothing behind."""
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

import mpis
from cuda_stand_ins import cuptis_in, host, needs_collector, program, skip_if_installed
from recorded import library_of
from tools import BUILD, EXAMPLES, MPIRUN, run
from traces import File

EXCHANGE = EXAMPLES / "exchange"


def check(*words, status, gtwrap=("gtwrap",), **options):
    """The verdict and text of each topic."""
    before = sorted(os.listdir())
    done = run(*gtwrap, "--check", *words, status=status, **options)
    assert (done.stderr, sorted(os.listdir())) == ("", before)
    return {line[6:21].strip(): (line[:4].strip(), line[21:])
            for line in done.stdout.splitlines()[1:]}


def failure(report, topic, *words):
    assert [name for name, (verdict, _) in report.items() if verdict == "FAIL"] == [topic], report
    assert all(word in report[topic][1] for word in words), report


def copy_without(*names):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, folder,
                        ignore=shutil.ignore_patterns("gtgaps", "gtstats", "gtmerge", *names))
    return ("bin/gtwrap",)


def test_sound_host():
    report = check("-t", "mpi,nvtx", "-o", "100%%/new/%r", EXCHANGE, status=0)
    assert {report[topic][0] for topic in ("output", "writer", "shared memory", "MPI")} == {"ok"}
    hdf5 = re.search(r"=> (\S*libhdf5\S*)", run("ldd", BUILD / "lib/gtwrap/gtwriter").stdout)
    assert not hdf5 or hdf5[1] in report["writer"][1]
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    assert not source.exists() or f"source {source.read_text().strip()};" in report["clock"][1]


def test_program_is_not_run():
    Path("script").write_text("#!/bin/sh\ntouch ran\n")
    Path("script").chmod(0o755)
    for command in (["./script"], ["touch", "ran"]):
        verdict, text = check("-t", "mpi", *command, status=0)["MPI"]
        assert verdict == "note" and "linked to no MPI" in text
    failure(check("-t", "mpi", "./absent", status=1), "MPI", "./absent")


@pytest.mark.parametrize("name", mpis.ALL)
def test_library_of_the_program(name):
    mpi = mpis.find(name)
    title, wrong = ("Open MPI", "mpich") if mpi.abi == "openmpi" else ("MPICH", "openmpi")
    verdict, text = check("-t", "mpi", mpi.build("mpi_four.c"), status=0)["MPI"]
    assert verdict == "ok" and text.endswith(title)
    assert os.path.samefile(text.split()[0], library_of(mpi))
    report = check("-t", "mpi", "--mpi-impl", wrong, mpi.build("mpi_four.c"), status=1)
    failure(report, "MPI", f"is {title}, not {wrong}")


def test_library_under_an_unknown_name():
    shutil.copy(library_of(mpis.find("mpich")), "libvendor.so.1")
    failure(check("-t", "mpi", "./libvendor.so.1", status=1), "MPI", "add --mpi-impl mpich")
    assert check("-t", "mpi", "--mpi-impl=mpich", "./libvendor.so.1", status=0)["MPI"][0] == "ok"


def test_back_end_that_was_not_built():
    gtwrap = copy_without("libgtwrap-openmpi.so", "libgtwrap-mpich.so")
    failure(check("-t", "mpi", EXCHANGE, status=1, gtwrap=gtwrap), "MPI", "built without")


def test_programs_that_cannot_be_recorded():
    Path("app.c").write_text(
        '#include <stdio.h>\nint main(void) { return !fopen("**mpi_init", "w"); }')
    run("cc", "-shared", "-fPIC", "app.c", "-o", "libgone.so")
    run("cc", "app.c", "-Wl,--no-as-needed", "-L.", "-lgone", "-o", "needy")
    failure(check("-t", "mpi", "./needy", status=1), "MPI", "libgone.so", "not found")
    if run("cc", "-static", "app.c", "-o", "app", status=None).returncode == 0:
        failure(check("-t", "mpi", "./app", status=1), "MPI", "statically")


def test_output_folder():
    Path("plain").write_text("not a folder")
    report = check("-t", "nvtx", "-o", "plain/run/t", status=1)
    failure(report, "output", "plain/run", "Not a directory")
    assert report["writer"][0] == "ok"


def test_limit_on_shared_memory():
    limited = ("sh", "-c", 'ulimit -f 4000; exec "$@"', "sh", "gtwrap")
    failure(check("-t", "nvtx", status=1, gtwrap=limited), "shared memory", "ulimit -f")


def test_writer_without_its_hdf5():
    gtwrap = copy_without()
    writer = Path("lib/gtwrap/gtwriter")
    if b"libhdf5" not in writer.read_bytes():
        pytest.skip("HDF5 is linked in statically")
    writer.write_bytes(writer.read_bytes().replace(b"libhdf5", b"libhdf9"))
    failure(check("-t", "nvtx", status=1, gtwrap=gtwrap), "writer", "libhdf9", "not found")


def test_driver_that_crashes():
    Path("broken.c").write_text(
        "#include <signal.h>\n__attribute__((constructor)) void crash(void) { raise(SIGKILL); }")
    run("cc", "-shared", "-fPIC", "broken.c", "-o", "libcuda.so.1")
    report = check("-t", "cuda", "-e", f"LD_LIBRARY_PATH={Path.cwd()}", status=1)
    assert report["driver"][0] == "FAIL" and "signal 9" in report["driver"][1]


def test_no_gpu_and_no_cupti():
    report = check(status=1, gtwrap=copy_without("libgtwrap-cupti.so"),
                   env=dict(CUDA_VISIBLE_DEVICES=""))
    assert report["driver"][0] == "FAIL" and "-t mpi,nvtx" in report["driver"][1]
    assert report["CUPTI"][0] == "FAIL" and "rebuild" in report["CUPTI"][1]


@needs_collector
@pytest.mark.parametrize("driver, linked, chosen, advice", [
    (12040, (), "path/libcupti.so.12", "the CUPTI of CUDA 12.4 on LD_LIBRARY_PATH"),
    (13010, (), "path/libcupti.so.12", "the CUPTI of CUDA 13.1 on LD_LIBRARY_PATH"),
    (12040, ("own/libcupti.so.13",), "own/libcupti.so.13", "too new for this driver"),
    (11080, (), None, "needs a driver for CUDA 12 or newer; have it updated")])
def test_cupti_that_does_not_start(driver, linked, chosen, advice):
    env = host(driver, "path/libcupti.so.12", *linked)
    report = check("-t", "cuda", program(*linked), status=1, env=env)
    failure(report, "CUPTI", advice)
    assert cuptis_in(report["CUPTI"][1]) == ([chosen] if chosen else [])


@needs_collector
def test_cupti_that_only_the_program_leads_to():
    env = host(12040, "kit/lib64/libcudart.so.12", "kit/lib64/libcupti.so.12")
    report = check("-t", "cuda", program("kit/lib64/libcudart.so.12"), status=1, env=env)
    assert cuptis_in(report["CUPTI"][1]) == ["kit/lib64/libcupti.so.12"]
    skip_if_installed("libcupti.so.12")
    failure(check("-t", "cuda", status=1, env=env), "CUPTI", "libcupti.so.12", "CUDA_HOME")


def test_nvml_that_does_not_load():
    Path("libnvidia-ml.so.1").write_text("no library")
    report = check("-t", "nvtx", "--gpu-metrics-devices=all", "-e", f"LD_LIBRARY_PATH={Path.cwd()}",
                   status=1)
    failure(report, "GPU metrics", "NVML", str(Path("libnvidia-ml.so.1").resolve()))


def test_ports_are_those_that_a_recording_reads():
    run("gtwrap", "-t", "nvtx", "--nic-metrics=true", "-o", "trace", "sleep", "0.3")
    trace = File("trace.h5")
    ports = {trace.strings[row.device] for row in trace.rows("readings")}
    if not ports:
        pytest.skip("this host has no port that is up")
    verdict, text = check("-t", "nvtx", "--nic-metrics=true", status=0)["NIC metrics"]
    assert (verdict, set(text[len("read "):].split(", "))) == ("ok", ports)


def test_counters_are_not_tried_without_a_gpu():
    report = check("-t", "cuda", "--kernel-metrics", status=1, env=dict(CUDA_VISIBLE_DEVICES=""))
    assert report["counters"] == ("note", "not tried")


def test_reports_of_many_ranks_stay_whole():
    done = run(MPIRUN, "-n", 4, "gtwrap", "--check", "--ranks", "1-3", "-t", "mpi", EXCHANGE)
    labels = [line.split(": ")[0] for line in done.stdout.splitlines()]
    turns = [label for label, before in zip(labels, [None] + labels) if label != before]
    assert sorted(turns) == [f"{socket.gethostname()} rank {rank}" for rank in (1, 2, 3)]
    assert all(f"rank {rank} of 4, local rank {rank}" in done.stdout for rank in (1, 2, 3))
    assert os.listdir() == []
