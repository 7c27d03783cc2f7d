"""Runs a matrix product and a convolution with tinygrad, on its OpenCL device.

    pip install tinygrad numpy
    clmembench capture --tune -- python3 examples/tinygrad_layers.py
    clmembench apply capture -- python3 examples/tinygrad_layers.py
"""

import argparse
import time

import numpy as np
from tinygrad import Device, Tensor, TinyJit

parser = argparse.ArgumentParser()
parser.add_argument("--side", type=int, default=2048)
parser.add_argument("--rounds", type=int, default=500)
parser.add_argument("--save", help="an .npy file for the results")
options = parser.parse_args()

random = np.random.default_rng(1)


def tensor(*shape: int) -> Tensor:
    return Tensor(random.random(shape, np.float32), device="CL").realize()


@TinyJit
def layers(left: Tensor, right: Tensor, images: Tensor, filters: Tensor) -> list[Tensor]:
    return [(left @ right).realize(), images.conv2d(filters, padding=1).realize()]


side = options.side
inputs = [
    tensor(side, side),
    tensor(side, side),
    tensor(16, 64, side // 32, side // 32),
    tensor(64, 64, 3, 3),
]
# The first two rounds build the kernels and record their launches.
for _ in range(3):
    outputs = layers(*inputs)
Device["CL"].synchronize()
start = time.perf_counter()
for _ in range(options.rounds):
    outputs = layers(*inputs)
Device["CL"].synchronize()
milliseconds = (time.perf_counter() - start) * 1e3
result = np.concatenate([output.numpy().ravel() for output in outputs])
print(f"{options.rounds} rounds in {milliseconds:.0f} ms; the mean is {result.mean():.3f}")
if options.save:
    np.save(options.save, result)
