"""Sums the squares in each row of a matrix, 10,000 times over, with pyopencl.

    pip install pyopencl
    clmembench capture --profile --tune -- python3 examples/row_energy.py
    clmembench apply --reorder-sums capture -- python3 examples/row_energy.py

On a CPU, give it fewer rounds: `row_energy.py 20`.
"""

import sys
import time

import numpy as np
import pyopencl as cl
from pyopencl import array

SOURCE = """\
kernel void row_energy(global const float *samples, global float *energy, int columns)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int column = 0; column < columns; column++) {
        float sample = samples[row * columns + column];
        sum += sample * sample;
    }
    energy[row] = sum;
}
"""
ROWS, COLUMNS = 65536, 1024

rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 10000
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
kernel = cl.Program(queue.context, SOURCE).build().row_energy
samples = array.to_device(queue, np.random.default_rng(1).random((ROWS, COLUMNS), np.float32))
energy = array.empty(queue, ROWS, np.float32)
start = time.perf_counter()
for _ in range(rounds):
    kernel(queue, (ROWS,), (256,), samples.data, energy.data, np.int32(COLUMNS))
mean = energy.get().mean()
print(f"{rounds} rounds in {(time.perf_counter() - start) * 1e3:.0f} ms; the mean is {mean:.2f}")
