"""The arithmetic of the network's layers, on one frame's tokens at a time, shape (TOKENS, CHANNELS)."""

import numpy as np

from ssmlib._jit import inline, kernel, tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.learned.bands import BANDS
from ssmlib.enhancers.learned.features import FEATURES
from ssmlib.filters.elementary import tanh
from ssmlib.filters.simd import WIDTH, Vector, full, strip, total

TOKENS, CHANNELS = 32, 64
SHOWN = 8  # channels of each token that an overview reads, and that it adds to
PATCH = BANDS // TOKENS * FEATURES
RELU, LINEAR = 0.0, -np.inf
LEAST_POWER = 1e-4


@tight_kernel
def dense(x: Array, layer: Array, out: Array, least: float) -> None:
    """`out = max(x @ layer[:-1] + layer[-1], least)`, eight rows at a time in registers; no fewer."""
    inputs = len(layer) - 1
    for column in range(0, layer.shape[1], WIDTH):
        w = strip(layer, 0, column)
        for i in range(0, len(x) - 7, 8):
            a = b = c = d = e = f = g = h = w[inputs]
            for k in range(inputs):
                row = w[k]
                a, b = a + x[i, k] * row, b + x[i + 1, k] * row
                c, d = c + x[i + 2, k] * row, d + x[i + 3, k] * row
                e, f = e + x[i + 4, k] * row, f + x[i + 5, k] * row
                g, h = g + x[i + 6, k] * row, h + x[i + 7, k] * row
            to = strip(out, i, column)
            to[0], to[1], to[2], to[3] = max(a, least), max(b, least), max(c, least), max(d, least)
            to[4], to[5], to[6], to[7] = max(e, least), max(f, least), max(g, least), max(h, least)


@inline
def _sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inline
def gru_gates(from_x: Array, from_memory: Array, i: int, j: int) -> tuple[Vector, Vector, Vector]:
    """The reset gate, the update gate and the candidate state of token `i`, from channel `j` on."""
    reset = _sigmoid(strip(from_x, i, j)[0] + strip(from_memory, i, j)[0])
    keep = _sigmoid(strip(from_x, i, CHANNELS + j)[0] + strip(from_memory, i, CHANNELS + j)[0])
    k = 2 * CHANNELS + j
    return reset, keep, tanh(strip(from_x, i, k)[0] + reset * strip(from_memory, i, k)[0])


@inline
def _place(patches: Array, i: int, joined: Array, row: int, column: int) -> None:
    for j in (0, WIDTH, PATCH - WIDTH):  # the last vector overlaps the second
        strip(joined, row, column + j)[0] = strip(patches, i, j)[0]


@inline
def join_neighbours(patches: Array, joined: Array) -> None:
    """Each token's patch of four bands, between those below and above it. `joined` starts as zeros."""
    for i in range(TOKENS):
        for side in range(max(0, 1 - i), min(3, TOKENS + 1 - i)):
            _place(patches, i + side - 1, joined, i, side * PATCH)


@inline
def join_own(x: Array, patches: Array, joined: Array) -> None:
    """Each token, and then its patch."""
    for i in range(TOKENS):
        for j in range(0, CHANNELS, WIDTH):
            strip(joined, i, j)[0] = strip(x, i, j)[0]
        _place(patches, i, joined, i, CHANNELS)


@kernel
def encode(patches: Array, layer: Array, position: Array, tokens: Array) -> None:
    joined = np.zeros((TOKENS, 3 * PATCH), np.float32)
    for t in range(len(tokens)):
        x = tokens[t]
        join_neighbours(patches[t], joined)
        dense(joined, layer, x, LINEAR)
        for i in range(TOKENS):
            for j in range(0, CHANNELS, WIDTH):
                strip(x, i, j)[0] = max(strip(x, i, j)[0] + strip(position, i, j)[0], 0.0)


@tight_kernel
def remember(tokens: Array, wanted: int, backwards: bool, layers: Array, memory: Array, gates: Array) -> None:
    """Take a GRU for each token through the frames, and add its output to the first `wanted`."""
    from_x, from_memory = gates[0], gates[1]
    for step in range(len(tokens)):
        t = len(tokens) - 1 - step if backwards else step
        dense(tokens[t], layers[0], from_x, LINEAR)
        dense(memory, layers[1], from_memory, LINEAR)
        for j in range(0, CHANNELS, WIDTH):
            token, state = strip(tokens[t], 0, j), strip(memory, 0, j)
            for i in range(TOKENS):
                _, keep, new = gru_gates(from_x, from_memory, i, j)
                state[i] = new + keep * (state[i] - new)
                if t < wanted:
                    token[i] = token[i] + state[i]


@inline
def normalise(x: Array, scales: Array) -> None:
    """Give each token unit power, and note the factor."""
    for i in range(TOKENS):
        squares = full(x, 0.0)
        for j in range(0, CHANNELS, WIDTH):
            squares += strip(x, i, j)[0] * strip(x, i, j)[0]
        scales[i] = total(squares) / CHANNELS + LEAST_POWER
    for i in range(TOKENS):
        scales[i] = np.float32(1) / np.sqrt(scales[i])
    for i in range(TOKENS):
        for j in range(0, CHANNELS, WIDTH):
            strip(x, i, j)[0] *= scales[i]


@tight_kernel
def mix(tokens: Array, layers: Array, across: Array, scratch: Array) -> None:
    """Gate each token by all the others, and give it unit power.

    `scratch[0]` ends in a row of zeros, so it serves as a layer.
    """
    values, gate, others = scratch[0], scratch[1], scratch[2]
    for t in range(len(tokens)):
        x = tokens[t]
        dense(x, layers[0], values, RELU)
        dense(across, values, others, LINEAR)
        dense(x, layers[1], gate, LINEAR)
        for i in range(TOKENS):
            for j in range(0, CHANNELS, WIDTH):
                strip(gate, i, j)[0] *= strip(others, i, j)[0]
        dense(gate, layers[2], others, LINEAR)
        for i in range(TOKENS):
            for j in range(0, CHANNELS, WIDTH):
                strip(x, i, j)[0] += strip(others, i, j)[0]
        normalise(x, gate[0])


@tight_kernel
def survey(tokens: Array, layers: Array, scratch: Array) -> None:
    """Two dense layers over the whole spectrum, from each token's first channels to its last.

    A frame is one row here, so up to `scratch.shape[1]` frames share each pass over the weights.
    """
    for first in range(0, len(tokens), scratch.shape[1]):
        frames = tokens[first : first + scratch.shape[1]]
        rows = -(-len(frames) // 8) * 8
        whole, hidden = scratch[0, :rows], scratch[1, :rows]
        for t in range(len(frames)):
            for i in range(TOKENS):
                for j in range(SHOWN):
                    whole[t, i * SHOWN + j] = frames[t, i, j]
        dense(whole, layers[0], hidden, RELU)
        dense(hidden, layers[1], whole, LINEAR)
        for t in range(len(frames)):
            for i in range(TOKENS):
                for j in range(SHOWN):
                    frames[t, i, CHANNELS - SHOWN + j] += whole[t, i * SHOWN + j]


@kernel
def decode(tokens: Array, patches: Array, layer: Array, readout: Array, out: Array) -> None:
    """From each token, and its patch again, to the outputs of its four bands."""
    joined = np.empty((TOKENS, CHANNELS + PATCH), np.float32)
    hidden = np.empty((TOKENS, layer.shape[1]), np.float32)
    for t in range(len(tokens)):
        join_own(tokens[t], patches[t], joined)
        dense(joined, layer, hidden, RELU)
        dense(hidden, readout, out[t], LINEAR)
