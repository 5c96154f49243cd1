"""Tunes a CuPy RawKernel, launches it, and checks what it computed."""

import sys
from pathlib import Path

import cupy
import numpy

import gpu_tuned

n = 1 << 22
x = cupy.arange(n, dtype=cupy.float32) % 1000
y = x.copy()
saxpy = cupy.RawKernel(Path(__file__).with_name("saxpy.cu").read_text(), "saxpy")

a, count = numpy.float32(2), numpy.int32(n)
tuned = gpu_tuned.tune_raw_kernel(saxpy, [y, gpu_tuned.In(x), a, count], n=n)
tuned(y, x, a, count)

wrong = int((y != 3 * x).sum())
print(f"block {tuned.config.block[0]}, verified: {tuned.config.verified}")
print(f"{wrong} of {n} elements are wrong")
sys.exit(wrong != 0)
