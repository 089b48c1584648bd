"""Queries that were written for `nsys export` hold for a whole job."""
import json

import pytest

from as_nsys import REPORTS, comparable, convert, nsys_csvs
from exported import export, sql, string
from needs import needs_nsys
from planted import Cuda, Kind, Op, Space, Thread, Unsigned, job, merged, op, sizes
from tools import DATA, run


def rows(path, query):
    return [tuple(row.values()) for row in sql(path, query)]


def test_tables_begin_with_the_columns_of_nsight_systems():
    path = export("sqlite", DATA / "format-1" / "timeline.h5")
    ours = dict(rows(path, """SELECT name, (SELECT group_concat(name, ' ') FROM
                              pragma_table_info(m.name)) FROM sqlite_master m"""))
    theirs = [line.split() for line in (DATA / "nsys-columns.txt").read_text().splitlines()]
    assert len(theirs) > 15
    for table, *columns in theirs:
        assert ours[table].split()[:len(columns)] == columns
        assert "start" not in columns or ours[table].split()[len(columns)] == "rank"
    assert rows(path, "PRAGMA integrity_check") == [("ok",)]


def test_details_of_work():
    rank, = job(1, 1000)
    rank.kernel(20, 30, "void ns::scale<4>(float*)", rank.launch(5, 10, "cuLaunchKernel"), gpu=2,
                symbol="_Z5scale", grid=(1, 2, 3), block=(4, 5, 6), registers=40, shared=(7, 8),
                context=9, stream=13, green_context=11, graph=12)
    rank.copy(30, 40, "Device-to-Host", 99, source=Space.DEVICE, target=Space.PAGEABLE, gpu=2,
              launch=rank.launch(11, 12, "cudaMemcpy", Cuda.COPY, result=2))
    rank.memset(40, 50, 77, Space.MANAGED, gpu=2)
    path, process = export("sqlite", merged([rank])), 1 << 48 | 1000 << 24
    assert rows(path, f"""SELECT deviceId, contextId, greenContextId, streamId, correlationId,
        globalPid, {string('shortName')}, {string('mangledName')}, registersPerThread, gridX, gridY,
        gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory, graphId,
        localMemoryTotal FROM CUPTI_ACTIVITY_KIND_KERNEL""") == [
        (2, 9, 11, 13, 1, process, "scale", "_Z5scale", 40, 1, 2, 3, 4, 5, 6, 7, 8, 12, None)]
    assert rows(path, """SELECT bytes, copyKind, srcKind, dstKind
                         FROM CUPTI_ACTIVITY_KIND_MEMCPY""") == [(99, 2, 2, 0)]
    assert rows(path, """SELECT globalPid, value, bytes, label FROM CUPTI_ACTIVITY_KIND_MEMSET
                         JOIN ENUM_CUDA_MEM_KIND ON id = memKind""") == [
        (process, None, 77, "Managed")]
    assert rows(path, """SELECT eventClass, globalTid, correlationId, returnValue
                         FROM CUPTI_ACTIVITY_KIND_RUNTIME""") == [
        (1, process | 1000, 1, 0), (0, process | 1000, 2, 2)]


def test_joins_stay_within_a_rank_where_pids_and_cuda_numbers_repeat():
    ranks = job(3, 1000)
    for rank in ranks:
        rank.host, rank.pid = f"node{rank.rank}", lambda process=0: 7
        rank.range(1, 50, "step", domain="lib")
        rank.kernel(20, 30, "k", rank.launch(5, 10))
    path, own = export("sqlite", merged(ranks)), [(0, 0), (1, 1), (2, 2)]
    launches = """SELECT k.rank a, r.rank b FROM CUPTI_ACTIVITY_KIND_KERNEL k
                  JOIN CUPTI_ACTIVITY_KIND_RUNTIME r ON """
    assert rows(path, launches + "k.correlationId = r.correlationId") == own
    assert rows(path, launches + "k.globalPid = r.globalTid & 0xFFFFFFFFFF000000") == own
    assert rows(path, """SELECT e.rank a, d.rank b FROM NVTX_EVENTS e JOIN NVTX_EVENTS d ON
        e.domainId = d.domainId AND e.globalTid & 0xFFFFFF000000 = d.globalTid & 0xFFFFFF000000
        WHERE e.eventType = 59 AND d.eventType = 75""") == own
    assert rows(path, """SELECT host, gpu, correlationId & 0xFFFFFFFF, globalPid >> 24 & 0xFFFFFF
        FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN TARGET_INFO_GPU ON id = deviceId""") == [
        (rank.host, 0, 1, 7) for rank in ranks]


def test_nvtx_rows():
    rank, = job(1, 1000)
    rank.threads[1] = Thread(name="worker", priority=25)
    rank.name_category(3, "disk")
    rank.range(1, 9, "a", category=3, colour=0xff00ff00, start_end=True, end_thread=1)
    payloads = [{"": -5}, {"": Unsigned(6)}, {"": 0.5}, {"": Unsigned(2**64 - 1)},
                {"n": 1, b'"\xff': "x\ny", "r": float("inf")}]
    for time, fields in enumerate(payloads, 10):
        rank.mark(time, "m", fields=fields)
    path, process = export("sqlite", merged([rank])), 1 << 48 | 1000 << 24
    assert rows(path, """SELECT eventType, category, color, text, endGlobalTid FROM NVTX_EVENTS
                         WHERE start = 1""") == [
        (33, 3, None, "disk", None), (60, 3, 0xff00ff00, "a", process)]
    marks = rows(path, """SELECT end, int64Value, uint64Value, doubleValue, jsonText
                          FROM NVTX_EVENTS WHERE eventType = 34""")
    assert marks[:3] == [(None, -5, None, None, None), (None, None, 6, None, None),
                         (None, None, None, 0.5, None)]
    assert [json.loads(row[-1]) for row in marks[3:]] == [
        {"": 2**64 - 1}, {"n": 1, '"\ufffd': "x\ny", "r": None}]
    assert rows(path, f"SELECT {string('nameId')}, priority, globalTid FROM ThreadNames") == [
        ("worker", 25, process | 2000)]


def test_mpi_rows():
    ranks = job(2, 1000)
    for rank in ranks:
        own, other = rank.rank, 1 - rank.rank
        rank.mpi(10, 20, "MPI_Sendrecv", Kind.OTHER, op(Op.SEND, other, tag=own, size=8 + own),
                 op(Op.RECV, other, tag=other, size=8 + other))
        rank.collective(30, 40, 0).ops.append(sizes(16, 24))
    ranks[0].fold(50, 90, 12, pause=30)
    timeline = merged(ranks)
    path = export("sqlite", timeline)
    assert rows(path, """SELECT start, end, tag, remoteRank, size, calls FROM MPI_P2P_EVENTS p
                         JOIN MPI_RANKS r USING (globalTid) WHERE r.rank = 0""") == [
        (10, 10, 0, 1, 8, 0), (10, 20, 1, 1, 9, 1)]
    assert rows(path, "SELECT rootRank, size, recvSize FROM MPI_COLLECTIVES_EVENTS") == [
        (None, 16, 24)] * 2
    assert rows(path, "SELECT calls, end - start - pause_ns FROM MPI_START_WAIT_EVENTS") == [
        (12, 10)]
    assert "sum(calls)" in run("gtexport", timeline, "-o", path).stderr
    assert run("gtexport", timeline, "-o", path, "--ranks=1").stderr == ""


@needs_nsys
@pytest.mark.parametrize("case", ["graph-nodes", "graph-whole", "managed", "pagerank", "training"])
def test_nsys_makes_its_reports_from_it(case):
    """As it does from a database that as_nsys.py makes of the traces, with h5py."""
    traces = DATA / "cuda-h100" / case
    ours = nsys_csvs(export("sqlite", traces), REPORTS)
    expected = nsys_csvs(convert(traces), REPORTS)
    assert expected["cuda_api_sum"]
    for report in REPORTS:
        if expected[report]:
            assert comparable(ours[report]) == comparable(expected[report]), report
