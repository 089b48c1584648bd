"""The default report of gtgaps, as a person reads it."""
import contextlib
import os
import pty
import re
import subprocess

import pytest

from planted import job, write
from scenes import imbalanced
from tools import ENVIRONMENT, MS, US, gaps, run


def overview(ranks, *flags):
    return run("gtgaps", write(ranks), *flags, env={"LC_ALL": "C"}).stdout


def finding(text):
    return " ".join(text.split("\n\n")[0].split())


def bars(text):
    return {int(rank): bar for rank, bar in re.findall(r"^ *(\d+) .* ([#=.?]{30}) ", text, re.M)}


def test_leads_with_the_finding():
    # The window is 194 ms. Each GPU is busy for 80, and three ranks wait for 95.
    text = overview(imbalanced())
    assert finding(text) == (
        "The GPUs sat idle for 59% of the window (194 ms), and 63% of that was spent waiting in "
        "MPI. 100% of the waiting goes back to rank 1, which was in host code in range "
        "'checkpoint'.")
    waiting = "#" * 12 + "=" * 15 + "." * 3
    assert bars(text) == {0: waiting, 1: "#" * 12 + "." * 18, 2: waiting, 3: waiting}
    assert re.search(r"285 ms +63% +mpi_wait +0,2-3\n95.0 ms +21% +host +checkpoint +1\n", text)
    assert "repeating" not in text


def test_shared_gpu_leads_with_the_device():
    # Each rank is busy for a tenth of the time, and the four together for 80 of 194 ms.
    assert re.match(r"The GPU, shared by ranks 0-3, sat idle for 59% .* 90% ",
                    finding(overview(imbalanced(shared=True))))


def test_start_up_is_shown_apart():
    ranks = imbalanced(start_up=500 * MS)
    text = overview(ranks)
    assert finding(text).startswith("The GPUs sat idle for 59% of the repeating phase (194 ms)")
    assert re.search(r"Start-up took 500 ms.*'read input'", text)
    assert "Shutdown" not in text
    flags = re.search(r"--from \S+ --to \S+", text)[0].split()
    assert overview(ranks, *flags).rstrip().split("\n\n")[1:] == text.split("\n\n")[1:3]
    assert [row["window_ns"] for row in (gaps("run")[0], gaps("run", *flags)[0])] == [
        694 * MS, 194 * MS]


@pytest.mark.parametrize("burst", [10 * US, 20 * MS])
def test_burst_of_kernels_before_the_real_work_is_no_phase(burst):
    rank, = ranks = job(1, 1000 * MS)
    for i in range(4):
        rank.kernel(i * burst, (i + 1) * burst, "fill")
    rank.kernel(500 * MS, 1000 * MS, "solve")
    assert "of the window (1.00 s)" in finding(overview(ranks))


def test_few_calls_after_the_real_work_are_no_phase():
    ranks = job(2, 1000 * MS)
    for rank, done in zip(ranks, (100 * MS, 999 * MS)):
        rank.collective(done, 999 * MS + US, 0)
        for i in range(1, 9):
            rank.collective(999 * MS + i * US, 999 * MS + (i + 1) * US, i)
    assert finding(overview(ranks)) == (
        "The ranks waited in MPI for 45% of the window (1.00 s). 100% of the waiting goes back "
        "to rank 1, which was in host code.")


def test_numbered_ranges_do_not_hide_the_largest_cause():
    rank, = ranks = job(1, 1001 * MS)
    for at in range(0, 1000 * MS, 10 * MS):
        rank.kernel(at, at + MS)
        rank.range(at + MS, at + 9 * MS, f"step {at}")
        rank.stall(at + 9 * MS, at + 10 * MS)
    rank.kernel(1000 * MS, 1001 * MS)
    assert "the largest cause was host code (89%)" in finding(overview(ranks))
    assert "is host code: 89%" in overview(ranks, "--by", "cause")


def test_time_in_nccl_is_not_passed_off_as_work():
    rank, = ranks = job(1, 100 * MS)
    rank.kernel(0, 10 * MS)
    rank.kernel(10 * MS, 100 * MS, "ncclDevKernel_AllReduce")
    assert "For 90% of the time only NCCL" in finding(overview(ranks))


@pytest.mark.parametrize("complete", [0, 1])
def test_gpu_records_that_stop_early_are_mentioned(complete):
    rank, = ranks = job(1, 100 * MS)
    rank.kernel(0, 10 * MS)
    rank.attributes["gpu_complete"] = complete
    assert ("records stop before the end" in overview(ranks)) == (not complete)


def test_wait_without_gpu_data_is_a_span_where_records_are_lost():
    ranks = job(2, 1000 * MS)
    for rank in ranks:
        rank.collective(rank.rank * 200 * MS, 200 * MS + US, 0)
        rank.holes.append((400 * MS, 1000 * MS, 50))
    text = overview(ranks)
    assert finding(text).startswith("The ranks waited in MPI for between 10% and 70% of")
    assert bars(text) == {0: "#" * 6 + "=" * 6 + "?" * 18, 1: "#" * 12 + "?" * 18}


def test_big_job_shows_outliers_and_fits_the_page():
    ranks = imbalanced(100, late=57, delay="long name " * 400, host="h" * 200)
    for rank in ranks:
        rank.attributes["size"] = 10**6
    ranks[-1].rank = 10**6 - 1
    ranks[-1].comms[1][1][-1] = ranks[-1].rank
    text = overview(ranks)
    assert "back to rank 57" in finding(text)
    assert "=" not in bars(text)[57]
    assert len(text.splitlines()) < 40
    assert max(map(len, text.splitlines())) <= 100


def test_job_without_gpu_data():
    text = overview(imbalanced(5, gpus=False))
    assert finding(text).startswith("The ranks waited in MPI for 40% of the window (200 ms).")
    assert "idle for" not in text
    assert "Ranks 0-4: no GPU data: the program did not start CUDA." in text


def test_lost_records_are_not_drawn_as_idle():
    rank, = ranks = job(1, 300 * MS)
    rank.kernel(0, 50 * MS)
    rank.kernel(250 * MS, 300 * MS)
    rank.holes.append((60 * MS, 210 * MS, 77))
    text = overview(ranks)
    assert re.search(r"idle for 17% .* another 50% of the time, GPU records are missing",
                     finding(text))
    assert bars(text) == {0: "#" * 10 + "." * 5 + "?" * 15}
    assert "77 records were lost" in text


def test_empty_window_claims_nothing():
    text = overview(imbalanced(), "--range", "checkpoint", "--ranks", 0)
    assert text.startswith("There is nothing to report") and "%" not in text


def on_terminal(**variables):
    ours, theirs = pty.openpty()
    # The report is smaller than the terminal's buffer, so it can be read afterwards.
    subprocess.run(["gtgaps", "run"], stdout=theirs, check=True, timeout=60,
                   env={**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C", **variables})
    os.close(theirs)
    text = b""
    # Linux ends a terminal's output with EIO.
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(4096):
            text += chunk
    return text.decode().replace("\r\n", "\n")


def test_colour_only_on_a_terminal():
    plain = overview(imbalanced(2))
    coloured = on_terminal()
    assert "\033" not in plain and "\033" in coloured
    assert re.sub("\033\\[\\d+m", "", coloured) == plain
    assert on_terminal(NO_COLOR="1") == on_terminal(TERM="dumb") == plain
