"""A synthetic job whose times do not pack, for scripts/bench: noisy_job.py RANKS STEPS FOLDER"""
import random
import sys

import scenes
from planted import write
from tools import MS, US


def noisy_ring(size, steps, kernels=8):
    """`scenes.ring` with a straggler two thirds down the ranks, in the middle third of the steps.
    Kernels and launches are cut short at random."""
    ranks, starts = scenes.ring(size, steps, size * 2 // 3,
                                set(range(steps // 3, steps * 2 // 3)), kernels)
    rng = random.Random(1)
    for rank in ranks:
        rank.attributes["command"] = "synthetic"
        for kernel, launch in zip(rank.work, rank.cuda_calls):
            kernel.end -= rng.randrange(MS // 5 // kernels)
            launch.end -= rng.randrange(US)
    return ranks, starts


if __name__ == "__main__":
    write(noisy_ring(int(sys.argv[1]), int(sys.argv[2]))[0], sys.argv[3])
