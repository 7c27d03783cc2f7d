#!/usr/bin/env python3
"""Tunes launches, applies each recommended patch with `patch`, and times it apart from the search.

It shares no code with tune: it makes its own data, follows the host changes as a user would, and
compares the output itself. It needs pyopencl, and uses the device that PYOPENCL_CTX names.

The table of launches is tab-separated, with a header. `name` and `arguments` (those of `tune`,
from the table's folder) are needed. With `elsewhere`, which has flags to put in place of those
arguments, each patch is also held to the original on that launch. With `steps`, --every-step
checks only those with these labels, which commas separate.
"""

import argparse
import csv
import itertools
import json
import math
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Json = dict[str, Any]
Bytes = NDArray[np.uint8]

SCALARS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
OUT_BYTE = 0x3C
TOLERANCE = 1e-4


@dataclass
class Launch:
    """The flags of `tune` that describe one."""

    file: str
    sizes: dict[str, list[int] | None]
    specs: dict[str, str] = field(default_factory=dict)
    defines: dict[str, str] = field(default_factory=dict)

    def read(self, words: list[str], reads_sizes: bool) -> None:
        for flag, value in itertools.pairwise(words):
            name, _, rest = value.partition("=")
            if flag == "--arg":
                self.specs[name] = rest
            elif flag in ("-D", "--param"):
                self.defines[name] = rest.split(",")[0] or "1"
            elif flag[2:] in self.sizes and reads_sizes:
                self.sizes[flag[2:]] = [count(part) for part in value.split(",")]


def count(text: str) -> int:
    digits, unit = re.findall(r"(\d+)([kKMG]?)", text)[0]
    return int(digits) << 10 * " KMG".index(unit.upper() or " ")


def number_type(argument: Json) -> np.dtype[Any]:
    return np.dtype(SCALARS[argument["scalar"] or "float"])


def generated(spec: str, kind: np.dtype[Any], folder: Path, seed: int) -> Bytes:
    if spec.startswith("@"):
        return np.asarray(np.load(folder / spec[1:]), kind).view(np.uint8)
    form, size, *bounds = spec.split(":")
    length = count(size) // kind.itemsize
    random = np.random.default_rng(seed)
    ends = [float(end) for end in bounds[0].split("..")] if bounds else None
    values: NDArray[Any]
    if form in ("zero", "out"):
        values = np.full(count(size), OUT_BYTE * (form == "out"), np.uint8)
    elif form == "iota":
        values = np.arange(length, dtype=kind)
    elif kind.kind == "f":
        low, high = ends or (0, 1)
        values = (random.random(length, np.float32) * (high - low) + low).astype(kind)
    elif ends:
        values = random.integers(int(ends[0]), int(ends[1]), length, kind)
    else:
        values = np.frombuffer(random.bytes(count(size)), np.uint8)
    return values.view(np.uint8)


def rearranged(data: Bytes, layout: Json) -> Bytes:
    """Follows the documented mapping from rows to planes. Padding becomes zero."""
    rows = data.reshape(-1, layout["row_bytes"])
    planes = np.zeros_like(data)
    for pieces in layout["pieces"]:
        start = pieces["offset"]
        end = start + pieces["bytes"] * pieces["count"]
        own = np.ascontiguousarray(rows[:, start:end]).view(f"V{pieces['bytes']}")
        planes[start * len(rows) : end * len(rows)] = own.T.ravel().view(np.uint8)
    return planes


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder = folder
        self.rounds = rounds
        self.context = cl.create_some_context(interactive=False)
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self.context, properties=profiling)

    def inputs(self, report: Json, launch: Launch) -> dict[str, Any]:
        """For each argument: its data, the size of its __local memory, or its value."""
        inputs: dict[str, Any] = {}
        for seed, argument in enumerate(report["arguments"]):
            name = argument["name"]
            spec = launch.specs[name]
            kind = number_type(argument)
            if spec.startswith("local:"):
                inputs[name] = count(spec)
            elif ":" in spec or spec.startswith("@"):
                inputs[name] = generated(spec, kind, self.folder, seed)
            else:
                inputs[name] = kind.type(re.sub(r"(?<=[\d.])f$", "", spec))
        return inputs

    def run(
        self, source: Path, kernel: str, launch: Launch, inputs: dict[str, Any]
    ) -> tuple[dict[str, Bytes], float]:
        """What one launch leaves in the buffers, and the median time of further ones in µs."""
        options = [f"-D{name}={value}" for name, value in launch.defines.items()]
        options += ["-I", str(source.parent)]
        program = cl.Program(self.context, source.read_text()).build(options)
        buffers = {
            name: cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
            for name, value in inputs.items()
            if isinstance(value, np.ndarray)
        }
        built = cl.Kernel(program, kernel)
        for position, value in enumerate((inputs | buffers).values()):
            passed: Any = cl.LocalMemory(value) if isinstance(value, int) else value
            built.set_arg(position, passed)
        sizes: list[Any] = [launch.sizes[name] for name in ("global", "local", "offset")]

        def launch_us() -> float:
            event = cl.enqueue_nd_range_kernel(self.queue, built, *sizes)
            event.wait()
            return float(event.profile.end - event.profile.start) / 1000

        first_us = launch_us()
        outputs = {name: np.empty_like(inputs[name]) for name in buffers}
        for name, buffer in buffers.items():
            cl.enqueue_copy(self.queue, outputs[name], buffer)
        return outputs, statistics.median([launch_us() for _ in range(self.rounds)] or [first_us])

    def patched(self, launch: Launch, candidate: Json, into: Path) -> Path:
        source = Path(shutil.copyfile(self.folder / launch.file, into / Path(launch.file).name))
        for header in self.folder.glob("*.h"):
            shutil.copyfile(header, into / header.name)
        if candidate["diff"]:
            command = ["patch", "--silent", "-p1"]
            subprocess.run(command, input=candidate["diff"], text=True, cwd=into, check=True)
        return source


def with_host_changes(
    report: Json, candidate: Json, launch: Launch, inputs: dict[str, Any], out: Path
) -> tuple[Launch, dict[str, Any]]:
    changed = candidate["launch"]
    defines = launch.defines | {name: str(value) for name, value in changed["defines"].items()}
    if candidate["drop_in"]:
        return launch, inputs
    inputs = dict(inputs)
    added: dict[int, Any] = {}
    own = launch.sizes["global"] or []
    global_size = []
    for axis in changed["axes"]:
        size = own[axis["from"]]
        rounded = math.ceil(size / axis["multiple"]) * axis["multiple"]
        global_size.append(rounded // axis["elements"] * axis["work_items"])
        if axis["guard"] is not None:
            added[axis["guard"]] = np.uint64(size)
    for layout in changed["layouts"]:
        data = inputs[layout["argument"]]
        added[layout["rows_argument"]] = np.uint64(len(data) // layout["row_bytes"])
        inputs[layout["argument"]] = rearranged(data, layout)
    for name, size in changed["local_bytes"].items():
        inputs[name] = max(inputs[name], size)
    for argument in changed["new_arguments"]:
        table = out / "host-changes" / f"{argument['name']}.bin"
        position = len(inputs)
        inputs[argument["name"]] = (
            added[position] if position in added else np.fromfile(table, np.uint8)
        )
    offset = launch.sizes["offset"]
    keeps_sizes = all(changed[name] == report[name] for name in ("global", "local"))
    sizes = {
        "global": changed["global"] if own == report["global"] else global_size,
        "local": launch.sizes["local"] if keeps_sizes else changed["local"],
        "offset": offset and [offset[axis["from"]] for axis in changed["axes"]],
    }
    return Launch(launch.file, sizes, launch.specs, defines), inputs


def differing(
    report: Json, candidate: Json, expected: dict[str, Bytes], found: dict[str, Bytes]
) -> list[str]:
    layouts = {layout["argument"]: layout for layout in candidate["launch"]["layouts"]}
    names = []
    for argument in report["arguments"]:
        name = argument["name"]
        if name not in expected:
            continue
        pair = [expected[name], found[name]]
        if name in layouts:
            pair[0] = rearranged(pair[0], layouts[name])
        if np.array_equal(pair[0], pair[1]):
            continue
        wanted, got = (data.view(number_type(argument)) for data in pair)
        least = TOLERANCE * np.nanmedian(np.abs(wanted[:: max(1, len(wanted) // 9999)]))
        if wanted.dtype.kind != "f" or not np.allclose(
            got, wanted, TOLERANCE, least, equal_nan=True
        ):
            names.append(name)
    return names


def trials(
    bench: Bench, row: dict[str, str], report: Json, candidates: list[Json], out: Path
) -> Iterator[Json]:
    words = shlex.split(row["arguments"])
    launch = Launch(words[0], {name: report[name] for name in ("global", "local", "offset")})
    launch.read(words, reads_sizes=False)
    for where in ["tuned", "elsewhere"] if row.get("elsewhere") else ["tuned"]:
        if where == "elsewhere":
            launch.read(shlex.split(row["elsewhere"]), reads_sizes=True)
        inputs = bench.inputs(report, launch)
        expected, original_us = bench.run(
            bench.folder / launch.file, report["kernel"], launch, inputs
        )
        is_idle = all(np.array_equal(expected[name], inputs[name]) for name in expected)
        for candidate in candidates:
            source = bench.patched(launch, candidate, out)
            changed, passed = with_host_changes(report, candidate, launch, inputs, out)
            found, patched_us = bench.run(source, report["kernel"], changed, passed)
            yield {
                "name": row["name"],
                "where": where,
                "steps": candidate["path"],
                "drop_in": candidate["drop_in"],
                "changed_lines": candidate["changed_lines"],
                "search_seconds": round(report["seconds"], 1),
                "search_speedup": candidate["speedup"] and round(candidate["speedup"], 2),
                "original_us": round(original_us, 1),
                "speedup": round(original_us / patched_us, 2),
                "differing": ["nothing is written"]
                if is_idle
                else differing(report, candidate, expected, found),
            }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", type=Path)
    parser.add_argument("names", nargs="*", help="only these launches")
    parser.add_argument("--clmembench", default="clmembench")
    parser.add_argument("--flags", default="", help="more flags for tune")
    parser.add_argument("--every-step", action="store_true", help="check each step of a dry run")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    bench = Bench(options.table.parent, options.rounds)
    best: list[float] = []
    has_failed = False
    rows = list(csv.DictReader(options.table.read_text().splitlines(), delimiter="\t"))
    names = [row["name"] for row in rows]
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"the table has no {unknown[0]}. Choose from: {', '.join(names)}")
    for row in rows:
        if options.names and row["name"] not in options.names:
            continue
        with tempfile.TemporaryDirectory() as out:
            mode = ["--dry-run"] if options.every_step else ["--out", out]
            flags = shlex.split(f"{row['arguments']} {options.flags}")
            command = [options.clmembench, "tune", *flags, *mode, "--json"]
            report = json.loads(
                subprocess.run(
                    command, cwd=bench.folder, stdout=subprocess.PIPE, check=False
                ).stdout
            )
            winners = (report["recommended"], report["recommended_with_host_changes"])
            wanted = row.get("steps", "")
            planned = [each for each in report["candidates"] if each["status"] == "planned"]
            chosen = [report["candidates"][at] for at in winners if at is not None]
            chosen += [each for each in planned if each["path"] in wanted.split(",") or not wanted]
            results = list(trials(bench, row, report, chosen, Path(out))) if chosen else []
        summary = {
            "name": row["name"],
            "search_seconds": round(report["seconds"], 1),
            "answer": report["answer"],
        }
        for line in [summary | {"not_tried": report["not_tried"]}, *results]:
            print(json.dumps(line), flush=True)
        best.append(
            max([each["speedup"] for each in results if each["where"] == "tuned"], default=1)
        )
        has_failed |= any(each["differing"] for each in results)
    print(json.dumps({"geometric_mean": round(statistics.geometric_mean(best), 2)}))
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
