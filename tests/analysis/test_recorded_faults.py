"""The CUDA programs with a planted fault, as recorded on a real GPU (tests/data/README.md)."""
import pytest

import faults
from tools import table, unpack


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return unpack("faults-h100.tar.xz", tmp_path_factory.mktemp("faults"))


@pytest.mark.parametrize("case", faults.ON_GPU, ids=str)
def test_diagnosis(runs, case):
    faults.check(case, runs / case.name)


def test_the_slow_kernel_is_named(runs):
    top = table("gtgaps", "--by", "blame", runs / "slow_kernel")[0]
    assert top["state"] == "cuda_sync" and "spin<remesher>" in top["detail"]


def test_the_steps_of_a_training_job_are_found(runs):
    truth = faults.truth_of(runs / "torchrun")
    warm_up, *steps = table("gtanalyze", "--steps", runs / "torchrun")
    assert [row["slowest_rank"] for row in steps] == [truth["culprit"]] * 20
    assert sum(row["duration_ns"] for row in steps) == pytest.approx(truth["loop_ns"], rel=0.02)
