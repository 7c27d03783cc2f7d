#!/usr/bin/env python3
"""Tunes real programs, and times each by its own clock: alone, and under `apply`.

The workloads are in programs/. Each needs its library, for this Python or for `c++`.
A program whose folder in --out already has a capture is not tuned again.
"""

import argparse
import itertools
import json
import shlex
import statistics
import subprocess
import sys
from operator import itemgetter
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FOLDER = Path(__file__).resolve().parent / "programs"
WORKLOADS = {
    "ViennaCL": "viennacl_solvers.cpp",
    "pyFAI": "pyfai_frames.py",
    "darktable": "darktable_export.py",
    "sasmodels": "sasmodels_fit.py",
    "OpenMM": "openmm_villin.py",
    "OpenCV": "opencv_video.py",
    "LightGBM": "lightgbm_train.py",
    "Boost.Compute": "boost_compute.cpp",
}


def command_for(workload: Path, out: Path) -> list[str]:
    if workload.suffix == ".py":
        return [sys.executable, str(workload)]
    built = out / workload.stem
    if not built.exists():
        flags = ["-O1", "-std=c++14", "-DNDEBUG", "-lOpenCL", "-o", str(built)]
        subprocess.run(["c++", str(workload), *flags], check=True)
    return [str(built)]


def result_of(command: list[str], log: Path) -> Json:
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    log.write_text(ran.stdout + ran.stderr)
    if ran.returncode != 0:
        sys.exit(f"{shlex.join(command)} ended with {ran.returncode}. Its output is in {log}.")
    result: Json = json.loads(ran.stdout.split("RESULT ")[1].splitlines()[0])
    return result


def best_speedup(kernel: list[Json]) -> float:
    winners = ("speedup", "speedup_with_host_changes")
    return max(entry.get("tuned", {}).get(name) or 1.0 for entry in kernel for name in winners)


def coverage(capture: Json) -> Json:
    """The shares of the device time that are recorded and profiled, and what all winners gain."""
    kernels = [list(own) for _, own in itertools.groupby(capture["kernels"], itemgetter("rank"))]

    def share(chosen: list[list[Json]]) -> float:
        ns = sum(entry["total_ns"] for kernel in chosen for entry in kernel)
        return round(float(ns / capture["total_ns"]), 3)

    recorded = [each for each in kernels if any("file" in entry for entry in each)]
    profiled = [each for each in kernels if any("ns" in it.get("profile", {}) for it in each)]
    left_ns = sum(it["total_ns"] / best_speedup(each) for each in kernels for it in each)
    predicted = round(capture["total_ns"] / left_ns, 2)
    return {"recorded": share(recorded), "profiled": share(profiled), "predicted": predicted}


def largest_difference(expected: list[float], found: list[float]) -> float:
    pairs = zip(expected, found, strict=True)
    return max(abs(other - own) / max(abs(own), sys.float_info.min) for own, other in pairs)


def measure(name: str, options: argparse.Namespace) -> Json:
    program = command_for(FOLDER / WORKLOADS[name], options.out)
    folder = options.out / name
    report = folder.with_name(f"{name}.json")
    if not report.exists():
        flags = ["--profile", "--tune", "--json", *shlex.split(options.flags)]
        capture = [options.clmembench, "capture", *flags, "--out", str(folder), "--", *program]
        report.write_bytes(subprocess.run(capture, stdout=subprocess.PIPE, check=True).stdout)
    captured = json.loads(report.read_text())
    if not captured["kernels"]:
        sys.exit(f"{name} launched no kernel. Run {shlex.join(program)}, and then delete {report}.")
    commands = {"alone": program}
    if (folder / "apply.json").exists():
        commands["applied"] = [options.clmembench, "apply", str(folder), "--", *program]
    if captured["saved_ns_with_reorder_sums"] > captured["saved_ns_by_apply"]:
        applied = commands["applied"]
        commands["reordered"] = [*applied[:2], "--reorder-sums", *applied[2:]]
    results: dict[str, list[Json]] = {way: [] for way in commands}
    for _ in range(options.rounds):
        for way, command in commands.items():
            results[way].append(result_of(command, folder.with_name(f"{name}.{way}.log")))
    row: Json = {"program": name, **coverage(captured)}
    for way, runs in results.items():
        seconds = [round(run["seconds"], 4) for run in runs]
        expected = results["alone"][0]["digest"]
        difference = max(largest_difference(expected, run["digest"]) for run in runs)
        row[way] = {"seconds": statistics.median(seconds), "each": seconds, "differs": difference}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(WORKLOADS)} [default: all]")
    parser.add_argument("--out", type=Path, required=True, help="for the captures and logs")
    parser.add_argument("--clmembench", default="clmembench")
    parser.add_argument("--flags", default="", help="more flags for capture")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"there is no {unknown[0]}. Choose from: {', '.join(WORKLOADS)}")
    options.out = options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.names or WORKLOADS:
        print(json.dumps(measure(name, options)), flush=True)


if __name__ == "__main__":
    main()
