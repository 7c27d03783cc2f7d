"""Finds the edges in 50 frames of 4K with OpenCV, on its OpenCL device.

    pip install opencv-python-headless
    clmembench capture --tune -- python3 examples/opencv_pipeline.py

OpenCV takes a CPU only with OPENCV_OPENCL_DEVICE=:CPU: set.
"""

import cv2
import numpy as np

noise = np.random.default_rng(1).integers(0, 256, (2160, 3840, 3), np.uint8)
frame = cv2.UMat(cv2.blur(noise, (9, 9)))
for _ in range(50):
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    smooth = cv2.medianBlur(cv2.bilateralFilter(gray, 9, 50, 50), 5)
    edges = cv2.convertScaleAbs(cv2.Sobel(smooth, cv2.CV_16S, 1, 0))
    wide = cv2.dilate(edges, np.ones((7, 7), np.uint8))
    small = cv2.resize(wide, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
print(f"OpenCV {cv2.__version__}: the mean edge is {cv2.mean(small)[0]:.3f}")
