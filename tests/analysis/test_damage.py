"""Nothing in a file is trusted: each kind of fault gives one line with the file and the cause."""
import os
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

import damaged_jobs
from extremes import extend, plain_job, times
from planted import BLOCK
from tools import run


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    """Rank 0 has more than a block of calls."""
    folder = tmp_path_factory.mktemp("healthy")
    with h5py.File(plain_job(folder / "run") / "0.h5", "r+") as file:
        extend(file, "cuda_calls", BLOCK + 9, start_ns=times(BLOCK + 9), duration_ns=10, name=1,
               correlation=100 + np.arange(BLOCK + 9))
    run("gtmerge", folder / "run", "-o", folder / "job.h5")
    return folder


def refusal(healthy, name, spoil):
    shutil.copy(healthy / name, "bad.h5")
    with h5py.File("bad.h5", "r+") as file:
        spoil(file)
    done = run("gtmerge", "bad.h5", "-o", "out.h5", status=1, timeout=60)
    line, = done.stderr.splitlines()
    assert line.startswith("gtmerge: bad.h5 ") and not Path("out.h5").exists()
    return line


@pytest.mark.parametrize("name, column, row, value, words", [
    ("run/0.h5", "gpu/name", 1, 10**6, "has name 1000000 in row 1, which names a string"),
    ("run/0.h5", "nvtx/thread", 0, 1, "has thread 1 in row 0, which names a row"),
    ("run/0.h5", "mpi_calls/stack", 0, 1, "names a stack that is not there"),
    ("run/0.h5", "gpu/duration_ns", 0, -1, "impossible time"),
    ("run/0.h5", "gpu/kind", 0, 9, "has kind 9 in row 0, which is out of range"),
    ("run/0.h5", "gpu/stream", 0, 2**32, "a number that does not fit"),
    ("run/0.h5", "comms/size", 1, 2**31 - 1, "out of range"),
    ("job.h5", "work/gpu", 2, 1, "has gpu 1 in row 2, which names a row"),
    ("job.h5", "calls/wait_ns", 5, 11, "no part of the duration"),
    ("job.h5", "calls/start_ns", 7, 0, "not in order of time at row 7"),
    ("job.h5", "calls/start_ns", BLOCK, 0, f"not in order of time at row {BLOCK}"),
    ("job.h5", "ranks/work_count", 1, 1, "table work does not have the rows"),
    ("job.h5", "ranks/work_first", 1, 0, "table work does not have the rows"),
    ("job.h5", "index/calls", (1, 1), 0, "other times than index/calls says")])
def test_value_that_cannot_be(healthy, name, column, row, value, words):
    assert words in refusal(healthy, name, lambda file: file[column].__setitem__(row, value))


def virtual(file, name):
    layout = h5py.VirtualLayout((2,), "i8")
    layout[:] = h5py.VirtualSource("pipe", name, (2,))
    file.create_virtual_dataset(name, layout)


@pytest.mark.parametrize("make, words", [
    (lambda f, n: f.__setitem__(n, h5py.ExternalLink("pipe", n)), "is a link to another file"),
    (lambda f, n: f.__setitem__(n, h5py.SoftLink("/" + n)), "cannot be opened"),
    (lambda f, n: f.create_dataset(n, (2,), "i8", external="pipe"), "data in another file"),
    (virtual, "data in another file"),
    (lambda f, n: f.create_dataset(n, data=[1, 2], compression="lzf"), "needs a filter"),
    (lambda f, n: f.create_dataset(n, data=[0.5, 1.5]), "wrong type"),
    (lambda f, n: f.create_dataset(n, data=[[1], [2]]), "wrong shape"),
    (lambda f, n: f.create_dataset(n, data=[1]), "another length"),
    (lambda f, n: f.create_dataset(n, (2,), "i8"), "lacks its data"),
    (lambda f, n: f.create_dataset(n, (2,), "i8", chunks=(1,)), "lacks data"),
    (lambda f, n: f.create_dataset(n, (2**50,), "i8", chunks=(1,)), "more rows than the file"),
    (lambda f, n: f.create_dataset(n, (2,), "i8", chunks=(2**28,), maxshape=(None,)), "128 MB")])
def test_column_that_is_none(healthy, make, words):
    def spoil(file):
        del file["gpu/duration_ns"]
        make(file, "gpu/duration_ns")

    os.mkfifo("pipe")  # whoever opened it would never return
    assert words in refusal(healthy, "run/0.h5", spoil)


@pytest.mark.parametrize("attributes, words", [
    (dict(size=2**22 + 1), "over 4194304 ranks"), (dict(rank=2**40), "over 4194304 ranks"),
    (dict(end_ns=2**56), "start or end"), ({f"a{n}": n for n in range(1025)}, "1024 attributes")])
def test_attributes_past_the_limits(healthy, attributes, words):
    assert words in refusal(healthy, "run/0.h5", lambda file: file.attrs.update(attributes))


def test_metadata_that_leads_hdf5_in_a_circle(healthy):
    """Each node of the root group's B-tree becomes its own child, one level down."""
    data = bytearray((healthy / "run" / "0.h5").read_bytes())
    node = data.index(b"TREE")
    data[node + 5] = 1
    struct.pack_into("<Q", data, node + 32, node)
    Path("bad.h5").write_bytes(data)
    line, = run("gtgaps", "bad.h5", status=1).stderr.splitlines()
    assert line.startswith("gtgaps: bad.h5 is damaged: ")


def test_seeded_variants_of_the_stored_files(tmp_path):
    """A few; see tests/analysis/damaged_jobs.py for many."""
    traces = sorted((damaged_jobs.DATA / "jacobi-h100").glob("*.h5"))
    unfinished = sorted((damaged_jobs.DATA / "format-1" / "unfinished").glob("*.h5"))
    jobs = [(each, damaged_jobs.DATA / "format-1" / "timeline.h5") for each in (traces, unfinished)]
    reports = damaged_jobs.all_reports()
    results = [damaged_jobs.try_seed(jobs, reports, tmp_path, seed) for seed in range(8)]
    assert [fault for _, _, faults in results for fault in faults] == []
    assert "refused" in [outcome for _, outcome, _ in results]
