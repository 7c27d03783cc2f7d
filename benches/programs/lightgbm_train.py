"""LightGBM: trains a regression on a million rows of 50 features."""

import sys

import lightgbm
import numpy as np
from result import timed

TREES = int(sys.argv[1]) if sys.argv[1:] else 40
ROWS = int(sys.argv[2]) if sys.argv[2:] else 1_000_000
SETTINGS = {"device": "gpu", "max_bin": 63, "num_leaves": 63, "num_threads": 8, "verbose": -1}

random = np.random.default_rng(1)
features = random.random((ROWS, 50), np.float32)
target = np.sin(6 * features[:, :10]).sum(1) + features[:, 10] * features[:, 11]
booster = lightgbm.Booster(SETTINGS, lightgbm.Dataset(features, target, params=SETTINGS))


def work(trees: int) -> list[float]:
    for _ in range(trees):
        booster.update()
    return [float(np.abs(booster.predict(features[:1000]) - target[:1000]).mean())]


work(1)
timed(lambda: work(TREES))
