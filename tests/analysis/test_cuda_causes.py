"""What gtgaps makes of paging, module loads, graphs, lost work and copies that block."""
import pytest

from planted import Cuda, Event, Extra, Moved, Paging, Space, Stall, job, write
from tools import MS, US, gaps, prose, stats

PAGE = 4096


@pytest.fixture
def rank():
    """A window of 10 ms, with a kernel in its first and last."""
    rank, = job(1, 11 * MS)
    rank.kernel(0, MS)
    rank.kernel(9 * MS, 10 * MS)
    return rank


def causes(rank):
    return {row["cause"]: row["idle_ns"] for row in gaps(write([rank]), "--by", "cause")}


def states(row):
    return row["gpu_busy_ns"], row["gpu_idle_ns"], row["gpu_unknown_ns"]


@pytest.mark.parametrize("is_complete", [1, 0])
def test_copy_within_the_host_leaves_the_gpu_idle(rank, is_complete):
    rank.attributes["gpu_complete"] = is_complete
    rank.copy(2 * MS, 5 * MS, "Host-to-Host", 10**7, source=Space.PAGEABLE, target=Space.PINNED,
              launch=rank.launch(2 * MS, 5 * MS, "cudaMemcpy", Cuda.COPY))
    assert causes(rank) == dict(cuda_copy=3 * MS, host=5 * MS)


def fault(rank, time, address):
    rank.page(time, time, Paging.CPU_FAULT, address, 1)


def test_fault_lasts_until_its_page_has_come(rank):
    fault(rank, 2 * MS, 17 * PAGE)
    fault(rank, 3 * MS, 40 * PAGE)  # of another thread, and served sooner
    rank.page(3100 * US, 3200 * US, Paging.TO_HOST, 40 * PAGE, PAGE, Moved.ON_FAULT)
    rank.page(3500 * US, 7 * MS, Paging.TO_HOST, 16 * PAGE, 2 * PAGE, Moved.ON_FAULT)
    assert causes(rank) == {"page_fault": 5 * MS, "host": 3 * MS}
    assert "the largest cause was page faults on unified memory" in prose("gtgaps", "run")


@pytest.mark.parametrize("pause, process, stalled", [(200, 0, 400), (201, 0, 200), (200, 1, 200)])
def test_fault_that_follows_at_once_ends_the_one_before(rank, pause, process, stalled):
    for page, start, whose in (0, 2 * MS, 0), (1, 2 * MS + (100 + pause) * US, process):
        rank.page(start, start, Paging.CPU_FAULT, page * PAGE, 1, process=whose)
        rank.page(start + 90 * US, start + 100 * US, Paging.TO_HOST, page * PAGE, PAGE,
                  Moved.ON_FAULT, process=whose)
    assert causes(rank)["page_fault"] == stalled * US


@pytest.mark.parametrize("start, kind, page, process", [
    (3 * MS, Paging.TO_HOST, 16, 0), (3 * MS, Paging.TO_HOST, 18, 0),
    (3 * MS, Paging.TO_DEVICE, 17, 0), (3 * MS, Paging.TO_HOST, 17, 1),
    (5 * MS, Paging.TO_HOST, 17, 0)], ids="below above outward other_process late".split())
def test_fault_that_no_migration_serves_takes_no_time(rank, start, kind, page, process):
    fault(rank, 2 * MS, 17 * PAGE)
    rank.page(start, start + MS, kind, page * PAGE, PAGE, Moved.ON_FAULT, process=process)
    assert causes(rank) == {"host": 8 * MS}


def test_only_a_migration_that_was_asked_for_is_busy(rank):
    for number, reason in enumerate(Moved):
        start = (2 + number) * MS
        rank.page(start, start + 10**number, Paging.TO_DEVICE, 0, PAGE, reason)
    rank.page(8 * MS, 9 * MS, Paging.GPU_FAULT, 0, 5)
    asked = 10**Moved.ON_REQUEST
    assert states(*gaps(write([rank]))) == (2 * MS + asked, 8 * MS - asked, 0)
    assert gaps("run", "--by", "gap")[0]["before"] == "[CUDA prefetch]"
    assert [(row["Count"], row["Total Time (ns)"])
            for row in stats("run", "cuda_gpu_mem_time_sum")] == [(6, 111_111)]


def test_module_load_by_a_call_and_within_a_launch(rank):
    rank.cuda(2 * MS, 4 * MS, Cuda.MODULE, "cuModuleLoadData")
    rank.work[-1].correlation = rank.launch(5 * MS, 9 * MS).correlation
    rank.stall(5500 * US, 8500 * US, kind=Stall.MODULE, name="lazy loading")
    assert causes(rank) == {"module_load": 5 * MS, "cuda_launch": MS, "host": 2 * MS}
    assert "the largest cause was loading and compiling kernels" in prose("gtgaps", "run")
    assert [row["Name"] for row in stats("run", "cuda_api_sum")] == [
        "cudaLaunchKernel", "cuModuleLoadData"]


@pytest.mark.parametrize("pause, stalled", [(0, 0), (MS, 0), (7 * MS, MS)])
def test_stall_among_polls_that_wait_counts_if_they_are_mostly_pauses(rank, pause, stalled):
    rank.end = 10 * MS
    rank.fold(MS, 9 * MS, 10_000, pause)
    rank.stall(4 * MS, 5 * MS)
    assert causes(rank).get("profiler", 0) == stalled


def lose_kernel(rank):
    rank.lose_work(rank.launch(3 * MS, 3100 * US))


def lose_node(rank):
    launch = rank.launch(3 * MS, 3100 * US, "cudaGraphLaunch")
    rank.work[-1].correlation = launch.correlation
    rank.lose_work(launch)


def lose_kernel_and_its_call(rank):
    """It was launched after the call with the correlation id before its own."""
    rank.work[-1].correlation = rank.launch(3 * MS, 3100 * US).correlation
    rank.lose_work()


def lose_them_just_after_the_ids_wrap_around(rank):
    rank.work[-1].correlation = rank.launch(3 * MS, 3100 * US, correlation=2**32 - 1).correlation
    rank.lose_work(Event(0, 0, "", correlation=2**32 + 1))


def lose_work_of_no_call(rank):
    rank.lose_work(Event(0, 0, "", correlation=0))


@pytest.mark.parametrize("lose, idle", [
    (lose_kernel, 2 * MS), (lose_node, 2 * MS), (lose_kernel_and_its_call, 2 * MS),
    (lose_them_just_after_the_ids_wrap_around, 2 * MS), (lose_work_of_no_call, 0)])
def test_work_without_time_stamps_is_unknown_time(rank, lose, idle):
    lose(rank)
    row, = gaps(write([rank]))
    assert states(row) == (2 * MS, idle, 8 * MS - idle)
    assert "1 record was lost" in row["note"]
    assert states(*gaps("run", "--by", "device")) == states(row)
    assert stats("run", "capture_sum")[0]["lost"] == 1
    assert [row["Start (ns)"] for row in stats("run", "cuda_gpu_trace")] == [0, 9 * MS]


def test_whole_graph_is_busy_from_end_to_end():
    whole, nodes = ranks = job(2, 10 * MS)
    whole.attributes["cuda_extras"] = int(Extra.WHOLE_GRAPHS)
    whole.whole_graph(MS, 9 * MS, 2, launch=whole.launch(0, US, "cudaGraphLaunch"))
    launch = nodes.launch(0, US, "cudaGraphLaunch")
    for start in (MS, 8 * MS):
        nodes.kernel(start, start + MS, launch=launch, graph=2)
    rows = gaps(write(ranks))
    assert [states(row) for row in rows] == [(8 * MS, 0, 0), (2 * MS, 6 * MS, 0)]
    assert ["graph counts as busy" in row["note"] for row in rows] == [True, False]
    assert "graph counts as busy" in prose("gtgaps", "run")
    assert [row["cause"] for row in gaps("run", "--by", "cause")] == ["queued"]


@pytest.mark.parametrize("name, communication", [
    ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)", 4 * MS),
    ("_Z21ncclDevKernel_GenericPv", 4 * MS),
    ("void barrier_on_stream_kernel<1>(int)", 4 * MS), ("pack_for_nccl(float*)", 0)])
def test_communication_counts_while_nothing_runs_beside_it(rank, name, communication):
    rank.kernel(2 * MS, 7 * MS, name, stream=13)
    rank.kernel(3 * MS, 4 * MS)
    row, = gaps(write([rank]))
    assert (*states(row), row["gpu_comm_ns"]) == (7 * MS, 3 * MS, 0, communication)


def page_rank(wait):
    """50 rounds of 100 us: a kernel from 10 to 80, and from 82 to 84 the copy of its residual.
    `wait` makes the calls that bring the residual, and returns the one that copies."""
    rank, = ranks = job(1, 5 * MS)
    for at in range(0, 5 * MS, 100 * US):
        rank.kernel(at + 10 * US, at + 80 * US, "gather", rank.launch(at, at + 5 * US))
        if call := wait(rank, at):
            rank.copy(at + 82 * US, at + 84 * US, "Device-to-Host", 4, launch=call,
                      source=Space.DEVICE, target=Space.PINNED)
    return write(ranks)


def blocking_copy(rank, at):
    return rank.launch(at + 10 * US, at + 90 * US, "cudaMemcpy", Cuda.COPY)


def copy_that_nobody_waits_for(rank, at):
    return rank.launch(at + 10 * US, at + 15 * US, "cudaMemcpyAsync", Cuda.COPY)


def sync(rank, at):
    rank.cuda(at + 15 * US, at + 90 * US, Cuda.SYNC, "cudaStreamSynchronize")


def copy_and_sync(rank, at):
    sync(rank, at)
    return copy_that_nobody_waits_for(rank, at)


@pytest.mark.parametrize("wait", [blocking_copy, copy_and_sync])
def test_headline_names_the_round_trip(wait):
    # 2 us before each copy and 26 after it; only the last copy has no kernel behind it.
    assert (">99% of the idle time was round trips: 49 times the host waited for a copy of 4 B "
            "from the GPU before it launched more, at 28.0 us each") in prose(
                "gtgaps", page_rank(wait))


def test_api_summary_names_the_blocking_copy():
    # Of the call's 80 us the kernel takes 70 and the copy 2. A launch takes 5.
    text = prose("gtstats", page_rank(blocking_copy), "-r", "cuda_api_sum")
    assert ("The host blocks in cudaMemcpy for 4.00 ms, 94% of its time in CUDA calls, on 50 "
            "copies of 4 B to the host. 88% of that time is waiting for earlier GPU work") in text
    assert "a faster copy would not help" in text


@pytest.mark.parametrize("wait", [sync, copy_that_nobody_waits_for])
def test_loop_that_waits_for_no_copy(wait):
    text = prose("gtgaps", page_rank(wait))
    assert "sat idle for" in text and "round trip" not in text
    text = prose("gtstats", "run", "-r", "cuda_api_sum")
    assert "in CUDA calls" in text and "blocks" not in text


def test_a_faster_copy_is_not_ruled_out_where_the_bytes_take_time():
    rank, = job(1, 100 * MS)
    rank.kernel(MS, 55 * MS, launch=rank.launch(0, US))
    rank.copy(55 * MS, 90 * MS, "Device-to-Host", 10**9, source=Space.DEVICE, target=Space.PINNED,
              launch=rank.launch(MS, 90 * MS, "cudaMemcpy", Cuda.COPY))
    text = prose("gtstats", write([rank]), "-r", "cuda_api_sum")
    assert "moving the bytes is 39%" in text and "would not help" not in text
