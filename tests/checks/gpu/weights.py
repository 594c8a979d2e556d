"""Writes a model with random weights, as fast as the disk takes them."""

import functools
import math

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

from tests.support import shapes

BLOCKS = 65521  # a prime, so that rows and experts differ although the blocks repeat
# Where a block keeps its float16 scales (ggml-common.h), and their ratio for a mean of zero.
SCALES = {
    Type.Q4_0: {0: 1},
    Type.Q8_0: {0: 1},
    Type.Q4_K: {0: 1, 2: 7.5},
    Type.Q5_K: {0: 1, 2: 15.5},
    Type.Q6_K: {208: 1},
}


@functools.cache
def random_blocks(kind, deviation):
    """The bytes of values around zero. Random scales would hold infinities, so those are set."""
    random = np.random.default_rng(0)
    if kind == Type.F32:
        return random.normal(0, deviation, BLOCKS).astype("<f4").tobytes()
    blocks = random.integers(256, size=(BLOCKS, gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    signs = random.choice([-1.0, 1.0], (BLOCKS, 1))

    def scaled(scale):
        if kind == Type.MXFP4:
            blocks[:, 0] = 127 + round(math.log2(scale))
        else:
            for at, ratio in SCALES[kind].items():
                blocks[:, at : at + 2] = (signs * scale * ratio).astype("<f2").view(np.uint8)
        return blocks

    return scaled(deviation / gguf.dequantize(scaled(1)[:256], kind).std()).tobytes()


def values_for(name, dims, kind):
    """Bytes to repeat. They keep each layer's output about as large as its input."""
    if name.endswith("ssm_a"):  # the logarithm of a decay
        return np.full(BLOCKS, -1, "<f4").tobytes()
    if name.endswith("bias"):
        return random_blocks(kind, 0.01)
    if len(dims) == 1:
        return np.ones(BLOCKS, "<f4").tobytes()
    return random_blocks(kind, dims[0] ** -0.5)


def write_random(path, model, progress):
    tensors, total, done = model.tensors, model.weight_bytes, 0
    shapes.write_header(path, model.shape, tensors)
    starts = np.random.default_rng(0)
    with path.open("ab") as file:
        for name, (dims, kind) in tensors.items():
            values = memoryview(values_for(name, dims, kind))
            start = int(starts.integers(BLOCKS)) * gguf.GGML_QUANT_SIZES[kind][1]
            end = done + shapes.size_of(dims, kind)
            while done < end:
                done += file.write(values[start : start + end - done])
                start = 0
            progress(f"Writing {path.name}", done, total)
