"""Marks that skip a test where something optional is missing."""
from importlib.util import find_spec

import pytest

from tools import BUILD, NO_NSYS, NSYS

needs_libdw = pytest.mark.skipif(not (BUILD / "lib/gtwrap/gtsymbols").exists(),
                                 reason="gtwrap was built without libdw")
needs_nsys = pytest.mark.skipif(not NSYS, reason=NO_NSYS)


def needs_module(name):
    return pytest.mark.skipif(not find_spec(name), reason=f"Python has no {name}")
