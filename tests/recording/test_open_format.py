"""Real files are what docs/format.md says, and stock tools read them."""
import re
import shutil
from pathlib import Path

import h5py
import pytest

import mpis
from recorded import PYTHON, Job, Stream, captures, one_line, until
from tools import EXAMPLES, PROGRAMS, ROOT, record, run
from traces import FOLD, File

PAGE = (ROOT / "docs" / "format.md").read_text()
SECRET = "kept-out-of-every-trace"
# What only a job with a GPU, or with a fault in a collector or a file, has.
RARE_ATTRIBUTES = {"cuda_note", "mpi_note", "cupti", "cuda_extras", "gpu_complete",
                   "gpu_known_ns", "left_out", "symbols_note", "nccl_skips",
                   "device_limits", "kernel_metrics", "synthetic"}
# These take a collector that the system may refuse.
RARE_TABLES = {"samples", "descheduled", "openmp", "readings", "frames"}


def section(title):
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL)[1]


def page_rows(text, heading):
    """The quoted names in each cell of the table whose first heading this is."""
    body = re.search(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [[re.findall(r"`(\w+)`", cell) for cell in line.split("|")[1:]]
            for line in body.splitlines()]


def documented(title):
    text = section(title)
    tables = {row[0][0]: set(row[1]) for row in page_rows(text, "table")}
    attributes = {"format", "format_version", "gtwrap_version"}
    assert all(f"`{name}`" in section("Common layout") for name in attributes)
    if title == "Trace":
        for names, meaning, _ in page_rows(text, "attribute"):
            attributes |= set(names) | {name for name in meaning if name.endswith("_ns")}
    else:
        attributes |= set(re.findall(r"`(\w+)`", re.search(r"The attributes (.*?) are", text)[1]))
        attributes |= set(re.findall(r"`(\w+)` is 1 if the timeline", text))
        columns = {name for row in page_rows(text, "columns") for name in row[0]}
        tables["ranks"] = {name.replace("T_", f"{table}_") for name in columns
                           for table in list(tables)[:15]}
    return {**tables, "strings": {"end"}, "text": {"byte"}}, attributes


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Traces and timelines that between them have all that a machine without a GPU can give."""
    folder = tmp_path_factory.mktemp("real")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        mpi = mpis.find("openmpi")
        mpi.record(2, mpi.build("mpi_messages.c"), folder="messages", env={"PASSWORD": SECRET})
        record(3, PROGRAMS / "mpi_waits", "neighbours", folder="neighbours")
        record(2, PROGRAMS / "mpi_waits", "work_between_polls", folder="polls")
        record(2, EXAMPLES / "jacobi-host", "--size", 64, "--steps", 5, folder="jacobi",
               flags=("-t", "nvtx,mpi,osrt,openmp", "-s", "process-tree", "--nic-metrics", "hf"))
        if (PROGRAMS / "nvtx_events").exists():
            run("gtwrap", "-o", "nvtx/0", "--nvtx-domain-exclude", "other",
                PROGRAMS / "nvtx_events", "across_threads")
            run("gtwrap", "-o", "paused/0", "--ranks", 0, PROGRAMS / "steps", "init", "pcontrol=0",
                "pcontrol=1", "finalize")
        mpi.record(2, mpi.build("mpi_deaths.c"), "kill", folder="killed", status=None)
        until(lambda: "running" not in [row["ended"] for row in captures("killed")], "the writers")
        run("gtmerge", "--seal", "killed")
        with Job.of_ranks(2, Stream.PROGRAM, "blocking", "finalize") as job:
            writer = job.reached("stage1").writer()
            job.stop(writer)
            Stream.allow(1)
            job.reached("stage2")
            job.resume(writer)
            until(lambda: Path("run/0.h5").exists() and captures()[0]["lost"], "recovery")
            Stream.allow(2, 3, 4)
            job.finish()
        for name in {path.parent.name for path in folder.glob("*/*.h5")}:
            run("gtmerge", name, "-o", f"{name}.h5")
    return {"Trace": sorted(folder.glob("*/*.h5")), "Timeline": sorted(folder.glob("*.h5")),
            "folder": folder}


def test_snippet_on_the_page(real):
    Path("snippet.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    path = real["folder"] / "messages" / "1.h5"
    lines = [line.split() for line in run(PYTHON, "snippet.py", path).stdout.splitlines()]
    made = re.findall(r"^MPI_\w+", (real["folder"] / "ledger.1").read_text(), re.MULTILINE)
    kinds = File(path).tables["mpi_calls"]["kind"]
    assert [line[3] for line, kind in zip(lines, kinds) if kind != FOLD] == made
    assert {line[0] for line in lines} == {"1"}
    times = [time for _, start, duration, _ in lines
             for time in (int(start), int(start) + int(duration))]
    assert times == sorted(times) and times[0] > 0


@pytest.mark.parametrize("kind", ["Trace", "Timeline"])
def test_page_and_files_name_the_same_things(real, kind):
    tables, attributes = documented(kind)
    seen = set()
    for path in real[kind]:
        file = File(path)
        assert (file.attrs["format"], file.attrs["format_version"]) == (f"gtwrap-{kind.lower()}", 1)
        notes = {f"{name}_note" for name in file.attrs.get("requested", "").split(",")}
        assert set(file.attrs) <= attributes | notes
        for name, columns in file.tables.items():
            assert set(columns) == tables.get(name), name
            assert len({len(data) for data in columns.values()}) == 1, name
        seen |= set(file.attrs) | set(file.tables)
    if not (PROGRAMS / "nvtx_events").exists():
        pytest.skip("without NVTX's header, some attributes are never written")
    assert (set(tables) | attributes) - seen <= RARE_ATTRIBUTES | RARE_TABLES


def test_index_covers_each_block(real):
    with h5py.File(real["folder"] / "run" / "1.h5") as file:
        start, duration = file["mpi_calls/start_ns"][:], file["mpi_calls/duration_ns"][:]
        blocks = [slice(first, first + 16384) for first in range(0, len(start), 16384)]
        assert len(blocks) > 3
        assert file["index/mpi_calls"][:].tolist() == [
            [start[block].min(), (start + duration)[block].max()] for block in blocks]


def test_every_dataset_is_chunked_compressed_and_checksummed(real):
    for path in real["Trace"] + real["Timeline"]:
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            datasets = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
            assert datasets
            for data in filter(len, datasets):
                assert data.shuffle and data.compression == "gzip" and data.fletcher32, data.name
                assert data.chunks[0] == min(len(data), 16384), data.name


@pytest.mark.skipif(not shutil.which("h5dump"), reason="h5dump is not installed")
@pytest.mark.parametrize("name", ["messages/0.h5", "messages.h5"])
def test_h5dump(real, name):
    done = run("h5dump", real["folder"] / name)
    assert done.stderr == "" and 'DATASET "duration_ns"' in done.stdout


@pytest.mark.parametrize("name, column", [
    ("messages/0.h5", "mpi_calls/start_ns"), ("messages/0.h5", "mpi_ops/bytes"),
    ("messages/0.h5", "text/byte"), ("messages.h5", "calls/wait_ns")])
def test_flipped_byte_is_refused(real, name, column):
    with h5py.File(real["folder"] / name) as file:
        chunk = file[column].id.get_chunk_info(0)
    data = bytearray((real["folder"] / name).read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 0x10
    Path("flipped.h5").write_bytes(data)
    done = run("gtgaps", "flipped.h5", "-f", "csv", status=1)
    one_line(done.stderr, "flipped.h5", command="gtgaps")
    assert done.stdout == ""


def test_environment_is_not_stored(real):
    for name in ("messages/0.h5", "messages.h5"):
        file = File(real["folder"] / name)
        stored = repr((file.attrs, file.strings))
        assert "mpi_messages" in stored and SECRET not in stored and "PASSWORD" not in stored
        assert SECRET.encode() not in (real["folder"] / name).read_bytes()
