"""CUDA programs with a planted fault: diagnosis and prediction, against their own timers."""
from importlib.util import find_spec

import pytest

import faults


@pytest.mark.parametrize("case", faults.ON_GPU, ids=str)
def test_diagnosis(case):
    if case.name in ("torchrun", "captured") and not find_spec("torch"):
        pytest.skip("torch is not installed")
    faults.check_live(case)
