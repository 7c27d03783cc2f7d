"""The one line that each workload prints."""

import json
import time
from collections.abc import Callable


def report(seconds: float, digest: list[float]) -> None:
    print("RESULT", json.dumps({"seconds": seconds, "digest": digest}))


def timed(work: Callable[[], list[float]]) -> None:
    start = time.perf_counter()
    digest = work()
    report(time.perf_counter() - start, digest)
