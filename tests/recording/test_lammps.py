"""A real program that was not written for us, against Open MPI's own count of its messages."""
import re
import shutil
from pathlib import Path

import pytest

from recorded import captures, matrix
from tools import MPIRUN, record, run

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
LAMMPS = ("lmp", "-in", MELT, "-log", "none")
MONITORING = {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": "2",
              "OMPI_MCA_pml_monitoring_enable_output": "3",
              "OMPI_MCA_pml_monitoring_filename": "counted"}


def physics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.MULTILINE | re.DOTALL)[0]


@pytest.mark.skipif(not shutil.which("lmp") or not MELT.exists(),
                    reason="needs the packages lammps and lammps-examples")
def test_melt():
    alone = run(MPIRUN, "-n", 4, *LAMMPS, env=MONITORING, timeout=280)
    counted = {}
    for path in Path().glob("counted.*.prof"):
        for line in re.findall(r"(?m)^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", path.read_text()):
            sender, receiver, size, messages = map(int, line)
            counted[sender, receiver] = (messages, size, 0)
    wrapped = record(4, *LAMMPS, timeout=280)
    assert len(physics(alone.stdout).splitlines()) == 7
    assert (physics(wrapped.stdout), wrapped.stderr) == (physics(alone.stdout), "")
    assert [(row["ended"], row["lost"]) for row in captures()] == [("exit 0", 0)] * 4
    if not counted:
        pytest.skip("this Open MPI has no monitoring component")
    assert matrix() == counted
    print("messages, bytes, unmatched:", *map(sum, zip(*counted.values())))
