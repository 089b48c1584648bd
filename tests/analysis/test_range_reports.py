"""The NVTX reports against arithmetic, a brute-force model, and Nsight Systems itself."""
import shutil

import h5py
import pytest

import as_nsys
import range_model
from cuda_job import cuda_job
from needs import needs_nsys
from planted import job, merged, write
from tools import run, seed_count, stats

SEEDS = range(seed_count(3))
REPORTS = ("nvtx_sum nvtx_pushpop_sum nvtx_startend_sum nvtx_pushpop_trace nvtx_gpu_proj_sum "
           "nvtx_gpu_proj_trace nvtx_kern_sum").split()


def csv_of(path, report):
    return run("gtstats", path, "-r", report, "-f", "csv").stdout


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def check_rows(got, expected):
    """In any order. Averages and the like are printed to a tenth."""
    expected = list(expected)
    assert len(got) == len(expected) > 0
    exact = [name for name in expected[0] if not isinstance(got[0][name], float)]
    for ours, theirs in zip(*(sorted(rows, key=lambda row: [str(row[name]) for name in exact])
                              for rows in (got, expected))):
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=0.0501)


@needs_nsys
@pytest.mark.parametrize("seed", SEEDS)
def test_csv_is_that_of_nsys(seed):
    path = merged(cuda_job(seed))
    reports = [*REPORTS, "nvtx_kern_sum:base", "nvtx_kern_sum:mangled"]
    for report, text in as_nsys.nsys_csvs(as_nsys.convert("run"), reports).items():
        assert text.count("\n") > 3
        assert as_nsys.comparable(csv_of(path, report)) == as_nsys.comparable(text), report


@pytest.mark.parametrize("seed", SEEDS)
def test_ranges_that_overlap_and_tie(seed):
    ranks = cuda_job(seed, size=2, steps=200, ties=True)
    path, window = merged(ranks), (100_000, 250_000)
    for report in REPORTS:
        model = getattr(range_model, report)
        check_rows(stats(path, report), model(ranks, range_model.ALWAYS))
        check_rows(stats(path, report, "--by-rank", "--from", "100us", "--to", "250us"),
                   ({"Rank": rank.rank, **row} for rank in ranks for row in model([rank], window)))


def scene():
    ranks = job(1, 1000)
    rank = ranks[0]
    rank.range(100, 400, "step")
    rank.range(110, 200, "solve", domain="lib")
    rank.kernel(130, 180, "k(int)", rank.launch(110, 120), symbol="_Z1ki")
    graph = rank.launch(190, 200, "cudaGraphLaunch")
    rank.kernel(210, 230, "k(int)", graph, symbol="_Z1ki")
    rank.copy(230, 260, "Device-to-Host", 4, launch=graph)
    rank.kernel(410, 417, "k(float)", rank.launch(395, 405), symbol="_Z1kf")  # leaves the range
    rank.kernel(300, 305, "k(float)", rank.launch(150, 160, thread=1), symbol="_Z1kf")
    rank.kernel(320, 323, "k(float)", symbol="_Z1kf")
    rank.range(50, 500, "handed over", start_end=True, end_thread=1)
    rank.mark(150, "mark")
    rank.range(600, None, "")
    return ranks


def test_summaries_of_a_scene():
    path = merged(scene())
    assert csv_of(path, "nvtx_sum") == (
        "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Style,"
        "Range\n"
        "36.3,450,1,450.0,450.0,450,450,0.0,StartEnd,:handed over\n"
        "32.3,400,1,400.0,400.0,400,400,0.0,PushPop,:\n"
        "24.2,300,1,300.0,300.0,300,300,0.0,PushPop,:step\n"
        "7.3,90,1,90.0,90.0,90,90,0.0,PushPop,lib:solve\n")
    assert "never ended" in run("gtstats", path, "-r", "nvtx_sum").stdout
    assert columns(stats(path, "nvtx_sum", "--range", "lib:solve"), "Range") == [
        (":handed over",), (":step",), ("lib:solve",)]
    assert sorted(columns(stats(path, "nvtx_gpu_proj_sum"), "Range", "Total Proj Time (ns)",
                          "Total GPU Ops", "Avg Range Lvl", "Avg Num Child")) == [
        (":step", 130, 2, 0, 1), ("lib:solve", 130, 2, 1, 0)]
    for option, of_int, of_float in (("", "k(int)", "k(float)"), (":base", "k", "k"),
                                     (":mangled", "_Z1ki", "_Z1kf")):
        assert columns(stats(path, f"nvtx_kern_sum{option}"), "NVTX Range", "TID", "NVTX Inst",
                       "Kern Inst", "Total Time (ns)", "Kernel Name") == [
            (None, None, 0, 1, 3, of_float), (None, 1000, 0, 1, 7, of_float),
            (None, 2000, 0, 1, 5, of_float), (":step", 1000, 1, 2, 70, of_int),
            ("lib:solve", 1000, 1, 2, 70, of_int)]


def test_older_names():
    path = merged(scene())
    for older, report in dict(
            nvtxsum="nvtx_sum", nvtxppsum="nvtx_pushpop_sum", nvtxsesum="nvtx_startend_sum",
            nvtxpptrace="nvtx_pushpop_trace", nvtxgpuproj="nvtx_gpu_proj_trace",
            nvtxkernsum="nvtx_kern_sum").items():
        assert csv_of(path, older) == csv_of(path, report)


def test_ids_of_a_deep_stack():
    ranks = job(1, 1000)
    for level in range(14):
        ranks[0].range(level, 100 - level, "deep")
    rows = stats(write(ranks), "nvtx_pushpop_trace")
    ids = [row["RangeId"] for row in rows]
    assert len(set(ids)) == 14
    assert columns(rows, "ParentId", "RangeStack") == [
        (parent, "".join(f":{id_}" for id_ in ids[:level + 1]))
        for level, parent in enumerate([None, *ids[:-1]])]


def test_many_ranges_open_at_once():
    """They end in the order in which they began, and each holds every launch."""
    count, ranks = 20_000, job(1, 10**6)
    for i in range(count):
        ranks[0].range(i, 500_000 + 2 * i, "request", start_end=True)
        start = 100_000 + 10 * i
        ranks[0].kernel(start + 5, start + 6 + i % 2, "k", ranks[0].launch(start, start + 4))
    path = merged(ranks)
    assert columns(stats(path, "nvtx_gpu_proj_sum"), "Range Instances", "Proj Min (ns)",
                   "Proj Max (ns)", "Total GPU Ops", "Avg Range Lvl") == [
        (count, 10 * count - 8, 10 * count - 8, count**2, 0)]
    assert columns(stats(path, "nvtx_kern_sum"), "NVTX Inst", "Kern Inst", "Total Time (ns)",
                   "Med (ns)", "StdDev (ns)") == [(count, count, count**2 * 3 // 2, 1.5, 0.5)]


@pytest.mark.parametrize("report", ["nvtx_gpu_proj_sum", "nvtx_kern_sum"])
def test_what_cannot_be_projected_is_said(report):
    ranks = scene()
    ranks[0].whole_graph(700, 800, 2, launch=ranks[0].launch(610, 620, "cudaGraphLaunch"))
    done = run("gtstats", merged(ranks), "-r", report, "-f", "csv")
    assert "--cuda-graph-trace node" in done.stderr and "\n:," not in done.stdout

    with h5py.File(shutil.copy("job.h5", "older.h5"), "r+") as older:
        del older["work/call_start_ns"], older["work/call_duration_ns"]
    done = run("gtstats", "older.h5", "-r", report, "-f", "csv")
    assert "merge the traces again" in done.stderr and done.stdout.count("\n") == 1
