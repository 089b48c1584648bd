"""torch_step.py STEPS: trains a transformer so small that the GPU waits for the launches.

It takes turns as turn.h explains. Its figure is the nanoseconds for a step.
"""
import sys
import time

import torch
from torch import nn

LAYERS, WIDTH, HEADS, BATCH, TOKENS = 4, 128, 4, 8, 32


def main():
    steps = int(sys.argv[1])
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True)
                            for _ in range(LAYERS))).cuda()
    weights = list(model.parameters())
    inputs, targets = torch.randn(2, BATCH, TOKENS, WIDTH).cuda()

    def train(count):
        for _ in range(count):
            with torch.cuda.nvtx.range("step"):
                loss = nn.functional.mse_loss(model(inputs), targets)
                gradients = torch.autograd.grad(loss, weights)
                # By hand, because importing torch.optim's compiler takes longer than all the rest.
                with torch.no_grad():
                    for weight, gradient in zip(weights, gradients):
                        weight.add_(gradient, alpha=-0.01)
        torch.cuda.synchronize()

    train(3)
    print("ready", flush=True)
    while sys.stdin.readline():
        train(steps // 10)
        start = time.perf_counter_ns()
        train(steps)
        print("figure", (time.perf_counter_ns() - start) / steps, flush=True)


if __name__ == "__main__":
    main()
