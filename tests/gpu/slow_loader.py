"""Data-parallel training under torchrun, in which one worker's data loader is slow:
slow_loader.py CASE CULPRIT DELAY_MS STEPS. With the case `captured`, the program also starts the
capture itself, after some steps."""
import os
import sys
import time

RANK = int(os.environ["RANK"])
# NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
os.environ.update(NCCL_HOSTID=f"rank{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")

import torch  # noqa: E402
from torch import distributed, nn  # noqa: E402
from torch.cuda import nvtx  # noqa: E402

BATCH, WIDTH, WARM_UP = 64, 256, 3


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, delay):
        self.delay, self.planted_ns = delay, 0

    def __iter__(self):
        while True:
            start = time.monotonic_ns()
            time.sleep(self.delay)
            self.planted_ns += time.monotonic_ns() - start
            yield torch.ones(BATCH, WIDTH)


def step(model, loader):
    with nvtx.range("step"):
        with nvtx.range("load_batch"):
            batch = next(loader).cuda()
        with nvtx.range("forward"):
            loss = model(batch).square().mean()
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("update"), torch.no_grad():
            for weights in model.parameters():
                weights.add_(weights.grad, alpha=-0.001)
                weights.grad = None
        return loss.item()


def main():
    culprit, delay_ms, steps = map(int, sys.argv[2:])
    torch.cuda.set_device(RANK % torch.cuda.device_count())
    distributed.init_process_group("nccl")
    model = nn.parallel.DistributedDataParallel(
        nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 8)).cuda())
    batches = Batches(delay_ms / 1000 * (RANK == culprit))
    loader = iter(torch.utils.data.DataLoader(batches, batch_size=None))
    if sys.argv[1] == "captured":
        for _ in range(WARM_UP):
            step(model, loader)
        torch.cuda.profiler.start()
    else:
        step(model, loader)
    batches.planted_ns, start = 0, time.monotonic_ns()
    for _ in range(steps):
        step(model, loader)
    loop_ns = time.monotonic_ns() - start
    os.write(1, f"rank {RANK} loop_ns {loop_ns} planted_ns {batches.planted_ns}\n".encode())
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
