"""Tunes `copy` in the given image of tests/kernels/arguments.cu, through an installed package."""

import sys
from pathlib import Path

import numpy

import gpu_tuned

data = numpy.arange(4096).astype(numpy.uint8)
args = [gpu_tuned.Out(data), gpu_tuned.In(data), numpy.int32(data.size)]
config = gpu_tuned.tune(Path(sys.argv[1]), "copy", args, n=data.size)
print("tuned", config.block[0])
