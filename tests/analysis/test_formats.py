"""What scripts read: the columns, the formats, and names that could break them."""
import csv
import io
import json
import unicodedata

import pytest

from planted import merged, write
from random_job import random_job
from scenes import imbalanced
from tools import gaps, run

HEADERS = {
    "gtgaps --by rank": "rank,host,gpu,window_ns,gpu_busy_ns,gpu_idle_ns,gpu_unknown_ns,"
                        "gpu_comm_ns,gpu_comm_wait_ns,mpi_ns,mpi_wait_ns,mpi_unmatched_ns,"
                        "idle_in_mpi_wait_ns,wait_error_ns,note,capture_off_ns,"
                        "gpu_comm_unmatched_ns",
    "gtgaps --by cause": "rank,gpu,cause,range,idle_ns,gaps,detail,file,line,detail_ns",
    "gtgaps --by gap": "rank,gpu,start_ns,idle_ns,cause,range,late_rank,before,after,root_rank,"
                       "root_range,detail,file,line,detail_ns",
    "gtgaps --by blame": "rank,late_rank,root_rank,range,state,detail,mpi_wait_ns,gpu_idle_ns,"
                         "gpu_comm_wait_ns,file,line",
    "gtanalyze --critical-path": "rank,range,state,detail,path_ns",
    "gtanalyze --efficiency": "metric,value",
    "gtanalyze --what-if network=0": "scenario,measured_ns,predicted_ns,saved_ns",
    "gtanalyze --steps": "step,start_ns,duration_ns,slowest_rank,slowest_work_ns,mean_work_ns,"
                         "rank_count",
    "gtgaps --by device": "host,gpu_uuid,ranks,window_ns,gpu_busy_ns,gpu_idle_ns,gpu_unknown_ns",
    "gtstats -r clock_sync": "rank,host,offset_ns,drift_ppm,error_ns,method",
    "gtstats -r mpi_msg_matrix": "sender,receiver,messages,bytes,unmatched",
    "gtstats -r mpi_wait_sum": "rank,call,pattern,calls,mpi_ns,mpi_wait_ns,mpi_unmatched_ns",
    "gtstats -r capture_sum": "rank,host,pid,ended,events,lost,collectors,open_call",
}


def report(command, style, *paths):
    return run(*command.split(), "-f", style, *paths).stdout


def separated(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A job that has rows in every report, with unknown cells among them."""
    folder = tmp_path_factory.mktemp("formats")
    ranks = next(job.ranks for job in map(random_job, range(100))
                 if len(job.ranks) > 2 and len({bool(rank.work) for rank in job.ranks}) == 2)
    merged(ranks, folder)
    return folder


@pytest.mark.parametrize("command", HEADERS)
def test_formats_agree(folder, command):
    texts = {style: report(command, style, folder / "job.h5")
             for style in ("csv", "tsv", "json", "table")}
    header, *rows = separated(texts["csv"])
    assert ",".join(header) == HEADERS[command]
    assert rows
    assert separated(texts["tsv"], "\t") == [header, *rows]
    assert [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in texts["table"].splitlines() if line.startswith("|")] == [header, *rows]
    objects = json.loads(texts["json"], parse_float=str)
    assert [list(entry) for entry in objects] == [header] * len(rows)
    assert [["" if value is None else str(value) for value in entry.values()]
            for entry in objects] == rows
    assert all(value is None or isinstance(value, int)
               for entry in objects for name, value in entry.items() if name.endswith("_ns"))


@pytest.mark.parametrize("command", HEADERS)
def test_inputs_agree(folder, command):
    traces = sorted((folder / "run").iterdir(), reverse=True)
    assert (report(command, "csv", folder / "job.h5") == report(command, "csv", folder / "run")
            == report(command, "csv", *traces))


def test_report_without_rows_is_still_well_formed():
    write(imbalanced(gpus=False))
    assert json.loads(report("gtgaps --by gap", "json", "run")) == []
    assert report("gtgaps --by gap", "csv", "run") == HEADERS["gtgaps --by gap"] + "\n"


def test_job_without_gpu_data_has_empty_cells_and_a_reason():
    ranks = imbalanced(gpus=False)
    ranks[0].attributes["cuda_note"] = "no CUPTI here"
    ranks[1].attributes["requested"] = "mpi"
    rows = gaps(write(ranks))
    assert [row["mpi_wait_ns"] for row in rows] == [100_000_000, 0, 100_000_000, 100_000_000]
    assert {row[name] for row in rows for name in row if name.startswith(("gpu", "idle"))} == {None}
    for row, reason in zip(rows, ["no CUPTI here", "--trace", "did not start CUDA"]):
        assert reason in row["note"]


# The name, and where it differs, how JSON and CSV give it.
NAMES = [
    ('say "a,b"; c\\d', None, None),
    ("a\tb\nc\r\x1b[31m\x7f\x9b", None, r"a\x09b\x0ac\x0d\x1b[31m\x7f\x9b"),
    (b"a\xff\xc3(\xed\xa0\x80", "a\ufffd\ufffd(\ufffd\ufffd\ufffd", None),
    ("r\u00e9sum\u00e9 \U0001f680 %s%n", None, None),
    ("k<" + "T," * 2048 + ">", None, None),
    *((f"{sign}SUM(A1)", None, f"'{sign}SUM(A1)") for sign in "=+-@"),
]


@pytest.mark.parametrize("name, in_json, in_csv", NAMES, ids=range(len(NAMES)))
def test_awkward_name(name, in_json, in_csv):
    in_json = in_json or name
    run("gtmerge", write(imbalanced(2, kernel=name, delay=name, host=name)))
    for command, columns in [("gtgaps --by gap", ["range", "before", "after"]),
                             ("gtanalyze --critical-path", ["range"]),
                             ("gtstats -r capture_sum", ["host"])]:
        entry = json.loads(report(command, "json", "--ranks", 1, "job.h5"))[0]
        assert {entry[column] for column in columns} == {in_json}
        for style, delimiter in [("csv", ","), ("tsv", "\t")]:
            header, row, *_ = separated(report(command, style, "--ranks", 1, "job.h5"), delimiter)
            assert len(row) == len(header)
            assert {row[header.index(column)] for column in columns} == {in_csv or in_json}
    for command in ["gtgaps", "gtgaps --by cause", "gtgaps --by gap", "gtstats",
                    "gtgaps --by blame", "gtanalyze", "gtanalyze --diff job.h5"]:
        for style in ("column", "table"):
            text = report(command, style, "job.h5")
            assert {c for c in text if unicodedata.category(c) == "Cc"} == {"\n"}
            lines = [line for line in text.splitlines() if " ncu --set " not in line]
            assert style == "table" or max(map(len, lines)) <= 100
