"""The repeating phase of a rank with thousands of kernels, which is found from figures of runs of
them. A pause may lie anywhere in such a run."""
import re

import pytest

from planted import job, write
from tools import SECOND, US, run

KERNELS, STEP, PAUSE = 24_000, 10 * US, SECOND // 10


def phase_with_pause_before(number, busy_beside=False):
    rank, = ranks = job(1, SECOND)
    for i in range(KERNELS):
        start = i * STEP + (PAUSE if i >= number else 0)
        rank.kernel(start, start + STEP // 2, "solve")
    for i in range(4 if busy_beside else 0):
        rank.kernel(i, number * STEP + PAUSE, "beside", stream=8)
    found = re.search(r"--from (\S+)s --to (\S+)s", run("gtgaps", write(ranks)).stdout)
    return found and tuple(round(float(time) * SECOND) for time in found.groups())


@pytest.mark.parametrize("number", [1500, 2048, 2400])
def test_pause_in_the_first_tenth_ends_start_up(number):
    assert phase_with_pause_before(number) == (number * STEP + PAUSE,
                                               KERNELS * STEP - STEP // 2 + PAUSE)


def test_pause_in_the_last_tenth_begins_shutdown():
    assert phase_with_pause_before(23_000) == (0, 23_000 * STEP - STEP // 2)


def test_pause_in_the_middle_is_part_of_the_phase():
    assert not phase_with_pause_before(2401)


def test_time_in_which_earlier_kernels_still_run_is_no_pause():
    assert not phase_with_pause_before(1500, busy_beside=True)
