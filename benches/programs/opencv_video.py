"""OpenCV: denoises HD frames, equalises them, and finds their edges and dense optical flow."""

import sys

import cv2
import numpy as np
from result import timed

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 40
WIDTH = int(sys.argv[2]) if sys.argv[2:] else 1920

if not cv2.ocl.useOpenCL():
    sys.exit("OpenCV finds no OpenCL GPU. Name a device in OPENCV_OPENCL_DEVICE.")
random = np.random.default_rng(1)
scene = cv2.resize(random.integers(0, 256, (72, 128), np.uint8), (WIDTH, WIDTH * 9 // 16))
noisy = [np.roll(scene, 2 * at, 1) + random.normal(0, 8, scene.shape) for at in range(4)]
frames = [cv2.UMat(each.clip(0, 255).astype(np.uint8)) for each in noisy]
equaliser = cv2.createCLAHE()


def work(count: int) -> list[float]:
    previous = frames[-1]
    edges = motion = 0.0
    for at in range(count):
        frame = equaliser.apply(cv2.fastNlMeansDenoising(frames[at % 4], None, 10))
        flow = cv2.calcOpticalFlowFarneback(previous, frame, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        edges += cv2.countNonZero(cv2.Canny(frame, 40, 120))
        motion += cv2.sumElems(flow)[0]
        previous = frame
    return [edges, motion]


work(1)
timed(lambda: work(FRAMES))
