"""A trace or timeline that another tool stored in its own way holds the same rows."""
import shutil
from pathlib import Path

import h5py
import pytest

from exported import program
from synthetic import synthesise
from tools import run

OURS = dict(chunks=(16384,), maxshape=(None,), shuffle=True, compression="gzip", fletcher32=True)
LAYOUTS = {
    "plain": {},
    "zlib's own stream": OURS,
    "other chunks": dict(OURS, chunks=(5000,)),
    "no shuffle": dict(OURS, shuffle=False),
    "no checksum": dict(OURS, fletcher32=False),
    "big-endian": dict(OURS, dtype=">i8"),
}


def calls(path):
    return run("gtstats", "-r", "mpi_event_trace,mpi_wait_sum", "-f", "json", path).stdout


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    synthesise(folder / "run", 8, 30_000)
    run("gtmerge", folder / "run", "-o", folder / "job.h5")
    return folder / "job.h5", calls(folder / "job.h5")


@pytest.mark.parametrize("column", ["start_ns", "wait_ns"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_in_another_layout(job, tmp_path, layout, column):
    path, before = job
    copy = shutil.copy(path, tmp_path)
    with h5py.File(copy, "r+") as file:
        values = file["calls"][column][:]
        assert len(values) > 16384 and values.any()
        del file["calls"][column]
        file["calls"].create_dataset(column, data=values, **LAYOUTS[layout])
    assert calls(copy) == before


def test_a_chunk_that_was_never_written_is_refused(job, tmp_path):
    copy = shutil.copy(job[0], tmp_path)
    with h5py.File(copy, "r+") as file:
        counts = file["calls/count"][:]
        assert (counts == 1).all()
        del file["calls/count"]
        file["calls"].create_dataset("count", counts.shape, counts.dtype, fillvalue=1, **OURS)
    assert "lacks data" in run("gtstats", "-r", "mpi_event_trace", copy, status=1).stderr


REPACKS = ["-f NONE -l CONTI", "-f GZIP=9 -f SHUF -l CHUNK=100", "-L -u notes -b 512"]


def everything(path):
    return run("gtexport", path, "-t", "text", "-o", "-").stdout


@pytest.fixture(scope="module")
def small_job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    synthesise(folder / "run", 2, 1000)
    run("gtmerge", folder / "run", "-o", folder / "job.h5")
    return folder, everything(folder / "job.h5")


@pytest.mark.parametrize("flags", REPACKS)
def test_h5repack_changes_no_report(small_job, flags):
    folder, before = small_job
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    Path("notes").write_text("notes".ljust(512))
    for path in (Path("job.h5"), min(Path("run").glob("*.h5"))):
        run(program("h5repack"), *flags.split(), path, "repacked")
        Path("repacked").replace(path)
    assert everything("job.h5") == everything("run") == before
