"""pyFAI: integration in 1D and 2D, sigma clipping and a median, of 4-megapixel frames."""

import sys
from functools import partial

import numpy as np
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator
from result import timed

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 150
SIDE = int(sys.argv[2]) if sys.argv[2:] else 2048
SPLIT = ("bbox", "csr", "opencl")
UNSPLIT = ("no", "csr", "opencl")

integrator = AzimuthalIntegrator(
    dist=0.1,
    poni1=SIDE * 37e-6,
    poni2=SIDE * 35e-6,
    detector=Detector(75e-6, 75e-6, max_shape=(SIDE, SIDE)),
    wavelength=1e-10,
)
rings = 50 + 500 * np.sin(integrator.array_from_unit(unit="q_nm^-1")) ** 20
random = np.random.default_rng(1)
frames = [random.poisson(rings).astype(np.int32) for _ in range(3)]
clip = partial(integrator.sigma_clip, error_model="azimuthal", thres=3, max_iter=5)
jobs = [
    (partial(integrator.integrate1d, npt=1000, method=SPLIT, error_model="poisson"), FRAMES),
    (partial(integrator.integrate2d, npt_rad=500, npt_azim=360, method=SPLIT), FRAMES),
    (partial(clip, npt=500, method=UNSPLIT), FRAMES),
    (partial(integrator.medfilt1d_ng, npt=500, method=UNSPLIT), FRAMES // 6),
]
jobs = [(job, count) for job, count in jobs if count]


def work() -> list[float]:
    return [
        sum(float(np.nansum(job(frames[at % 3]).intensity, dtype="f8")) for at in range(count))
        for job, count in jobs
    ]


for first, _ in jobs:
    first(frames[0])
timed(work)
