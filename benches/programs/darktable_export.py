"""darktable: exports synthetic raw images, denoised, diffused, contrasted and sharpened.

Its time is that of its own log, for the pixel pipelines. DARKTABLE may name its command.
"""

import os
import re
import shlex
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from result import report

IMAGES = int(sys.argv[1]) if sys.argv[1:] else 3
WIDTH = int(sys.argv[2]) if sys.argv[2:] else 3000
COLOUR_MATRIX = (6722, -635, -963, -4287, 12460, 2028, -908, 2162, 5668)
DNG_TAGS = [
    (271, "s", 0, "Test", True),
    (272, "s", 0, "Synthetic", True),
    (33421, "H", 2, (2, 2), True),
    (33422, "B", 4, (0, 1, 1, 2), True),
    (50706, "B", 4, (1, 4, 0, 0), True),
    (50708, "s", 0, "Test Synthetic", True),
    (50717, "H", 1, 16383, True),
    (50721, "2i", 9, tuple(part for each in COLOUR_MATRIX for part in (each, 10000)), True),
    (50728, "2I", 3, (1,) * 6, True),
    (50778, "H", 1, 21, True),
]
DIFFUSION = (8, 0, 8, 3, 1, 1, 0, 1, 0, 0, -0.25, 0.125, -0.5, 0.25, 0)
MODULES = [
    ("nlmeans", 2, struct.pack("4f", 2, 50, 0.5, 1)),
    ("sharpen", 1, struct.pack("3f", 2, 0.5, 0.5)),
    ("bilat", 3, struct.pack("i4f", 1, 0.5, 0.5, 0.25, 0.5)),
    ("diffuse", 2, struct.pack("ifi11fi", *DIFFUSION)),
]
HISTORY = "".join(
    f'<rdf:li darktable:num="{at}" darktable:operation="{name}" darktable:enabled="1" '
    f'darktable:modversion="{version}" darktable:params="{settings.hex()}" '
    'darktable:multi_name="" darktable:multi_priority="0"/>'
    for at, (name, version, settings) in enumerate(MODULES)
)
EDIT = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
 darktable:raw_params="0" darktable:auto_presets_applied="0"
 darktable:history_end="{len(MODULES)}" darktable:iop_order_version="2">
<darktable:history><rdf:Seq>{HISTORY}</rdf:Seq></darktable:history>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def write_images(folder: Path) -> None:
    folder.mkdir()
    y, x = np.mgrid[: WIDTH * 2 // 3, :WIDTH].astype(np.float32)
    random = np.random.default_rng(1)
    for at in range(IMAGES):
        waves = 1800 * np.sin(x / (90 + at)) * np.cos(y / 70)
        squares = 1500 * ((x // 200 + y // 150) % 2)
        raw = (2500 + waves + squares + random.normal(0, 90, x.shape)).clip(0, 16383)
        tags = {"photometric": 32803, "subfiletype": 0, "metadata": None, "extratags": DNG_TAGS}
        tifffile.imwrite(folder / f"{at}.dng", raw.astype(np.uint16), **tags)


with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    write_images(work / "in")
    (work / "out").mkdir()
    (work / "edit.xmp").write_text(EDIT)
    command = shlex.split(os.environ.get("DARKTABLE", "darktable-cli"))
    command += ["in", "edit.xmp", "out", "--out-ext", "ppm", "--core", "--configdir", "conf"]
    command += ["--conf", "opencl=TRUE", "-d", "perf", "-d", "opencl"]
    command += shlex.split(os.environ.get("DARKTABLE_FLAGS", ""))
    log = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, text=True, check=True).stdout
    if "on GPU" not in log:
        sys.exit(f"darktable did not use OpenCL:\n{log}")
    seconds = sum(map(float, re.findall(r"pipeline processing took ([\d.]+)", log)))
    outputs = sorted((work / "out").iterdir())
    report(seconds, [float(np.fromfile(each, np.uint8).mean()) for each in outputs])
