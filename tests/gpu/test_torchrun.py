"""PyTorch workers with no MPI: NCCL alone has to tie their clocks, and show whom a hang is for."""
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from needs import needs_module
from tools import ENVIRONMENT, MS, SECOND, run, stats, table

pytestmark = needs_module("torch")

WORKER = """
import os, time
rank = int(os.environ["RANK"])
os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
import torch, torch.distributed as group
torch.cuda.set_device(rank % torch.cuda.device_count())
group.init_process_group("nccl")
values = torch.zeros(1000, device="cuda")
def add_up():
    group.all_reduce(values)
    torch.cuda.synchronize()
add_up()
"""


def start_workers(script, prefix_of_second=()):
    Path("script.py").write_text(WORKER + script)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    return [subprocess.Popen([*prefix, "gtwrap", "-o", "run/%r", sys.executable, "script.py"],
                             env=dict(ENVIRONMENT, RANK=str(rank), WORLD_SIZE="2",
                                      MASTER_ADDR="127.0.0.1", MASTER_PORT=port),
                             stdin=subprocess.DEVNULL)
            for rank, prefix in enumerate([(), prefix_of_second])]


def test_nccl_bounds_the_clocks():
    shifted = ("unshare", "--uts", "--time", "--fork", "--monotonic", "1000")
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("this system gives no time namespace")
    workers = start_workers("""
for step in range(20):
    with torch.cuda.nvtx.range("load"):
        time.sleep(0.1 * rank * (step >= 5))
    add_up()
group.destroy_process_group()""", shifted)
    assert [worker.wait(120) for worker in workers] == [0, 0]
    clock = stats("run", "clock_sync")[1]
    print(clock)
    assert clock["method"] == "messages"
    assert abs(clock["offset_ns"] - 1000 * SECOND) <= clock["error_ns"] < 20 * MS
    top = table("gtanalyze", "run")[0]
    assert (top["rule"], top["ranks"], top["range"]) == ("straggler", 1, "load")
    assert top["cost_ns"] == pytest.approx(1500 * MS, rel=0.1)


def test_hang_names_the_worker_that_never_came():
    workers = start_workers("""
open(f"ready.{rank}", "w").close()
if rank == 1:
    with torch.cuda.nvtx.range("load"):
        time.sleep(100)
add_up()""")
    try:
        deadline = time.time() + 100
        while not all(os.path.exists(f"ready.{rank}") for rank in (0, 1)):
            assert time.time() < deadline
            time.sleep(0.1)
        time.sleep(3)
        rows = table("gtanalyze", "--hang", "run")
        print(run("gtanalyze", "--hang", "run").stdout)
    finally:
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
            worker.wait(60)
    assert [(row["rank"], row["call"], row["waits_for"]) for row in rows] == [
        (0, "ncclAllReduce", 1), (1, None, None)]
    assert rows[1]["range"] == "load"
