"""Five programs under gtwrap and under Nsight Systems. See scripts/compare-nsys."""
import sys

import pytest

from needs import needs_module, needs_nsys
from tools import ROOT, run

pytestmark = [pytest.mark.gpu, needs_nsys, needs_module("torch")]


def test_every_difference_has_a_reason():
    done = run(sys.executable, ROOT / "scripts/compare-nsys", "--keep", "kept", timeout=500)
    print(done.stdout)
    compared = {line.split()[0] for line in done.stdout.split("\n\n")[0].splitlines()[1:]}
    assert compared >= {"launches", "pagerank", "graph-nodes", "graph-whole", "managed", "training"}
