"""Blurs, convolves and transposes a 4096 x 4096 image with pyclesperanto.

    pip install pyclesperanto
    clmembench capture --tune -- python3 examples/clesperanto_filters.py
    clmembench apply capture -- python3 examples/clesperanto_filters.py
"""

import argparse
import time

import numpy as np
import pyclesperanto as cle

parser = argparse.ArgumentParser()
parser.add_argument("--side", type=int, default=4096)
parser.add_argument("--rounds", type=int, default=300)
parser.add_argument("--save", help="an .npy file for the result")
options = parser.parse_args()

random = np.random.default_rng(1)
image = cle.push(random.random((options.side, options.side), np.float32))
weights = cle.push(random.random((15, 15), np.float32) / 112)
blurred, convolved, turned = (cle.create_like(image) for _ in range(3))
cle.wait_for_kernel_to_finish(True)


def process() -> None:
    cle.gaussian_blur(image, blurred, sigma_x=2, sigma_y=2)
    cle.convolve(blurred, weights, convolved)
    cle.transpose_xy(convolved, turned)


# The first round builds the kernels.
process()
start = time.perf_counter()
for _ in range(options.rounds):
    process()
milliseconds = (time.perf_counter() - start) * 1e3
result = cle.pull(turned)
print(f"{options.rounds} rounds in {milliseconds:.0f} ms; the mean is {result.mean():.5f}")
if options.save:
    np.save(options.save, result)
