"""Every test in this folder needs a GPU, and is skipped with the reason where there is none."""
import pytest

from tools import BUILD, PROGRAMS, run


@pytest.fixture(scope="session", autouse=True)
def working_gpu():
    if not (BUILD / "lib/gtwrap/libgtwrap-cupti.so").exists():
        pytest.skip("gtwrap was built without CUPTI")
    if not (PROGRAMS / "cuda_cases").exists():
        pytest.skip("there is no CUDA compiler")
    probe = run(PROGRAMS / "cuda_cases", "devices", status=None)
    if probe.returncode:
        pytest.skip(f"there is no usable NVIDIA GPU: {probe.stderr.strip()}")
