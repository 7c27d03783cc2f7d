"""sasmodels: what a fit evaluates, for a polydisperse 2D cylinder and a 1D parallelepiped."""

import sys

import numpy as np
from result import timed
from sasmodels.core import load_model
from sasmodels.direct_model import call_kernel

EVALUATIONS = int(sys.argv[1]) if sys.argv[1:] else 20
SIDE = int(sys.argv[2]) if sys.argv[2:] else 192
POINTS = 20 if SIDE > 32 else 2

axis = np.linspace(-0.3, 0.3, SIDE)
plane = [each.ravel() for each in np.meshgrid(axis, axis)]
cylinder = load_model("core_shell_cylinder", dtype="single", platform="ocl").make_kernel(plane)
box = load_model("parallelepiped", dtype="single", platform="ocl").make_kernel(
    [np.logspace(-3, 0, SIDE)]
)
CYLINDER = {"length": 300, "theta": 60, "phi": 20, "radius_pd": 0.1, "length_pd": 0.1}
CYLINDER |= {"theta_pd": 5, "radius_pd_n": POINTS, "length_pd_n": POINTS, "theta_pd_n": POINTS}
BOX = {"length_a_pd": 0.1, "length_a_pd_n": POINTS // 2}


def work(count: int) -> list[float]:
    steps = [0.1 * at for at in range(count)]
    return [
        sum(float(call_kernel(cylinder, CYLINDER | {"radius": 20 + by}).sum()) for by in steps),
        sum(float(call_kernel(box, BOX | {"length_a": 35 + by}).sum()) for by in steps),
    ]


work(1)
timed(lambda: work(EVALUATIONS))
