"""The network, a frame at a time. `data_scripts/training/model.py` is the same one in PyTorch.

The bands are grouped four at a time into tokens, and all tokens share their weights. A GRU carries each
token through time, and mixers carry information across frequency.
"""

from collections.abc import Mapping

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.enhancers.learned.features import BANDS, FEATURES
from ssmlib.filters.elementary import tanh
from ssmlib.filters.simd import WIDTH, Vector, aligned_zeros, strip

TOKENS, CHANNELS, DECODER_CHANNELS, GRUS = 32, 48, 64, 2
PATCH = BANDS // TOKENS * FEATURES
OUTPUTS = 4  # for each band


def _aligned(values: Array) -> Array:
    out = aligned_zeros(values.shape, np.float32)
    out[...] = values
    return out


class Network:
    """The network at work on one signal. `weights` has the names of the PyTorch model's parameters."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        def layer(name: str, suffix: str = "") -> Array:
            """One row for each input, and a last row for the bias."""
            return np.vstack([weights[f"{name}.weight{suffix}"].T, weights[f"{name}.bias{suffix}"]])

        mixers = [f"mixers.{i}" for i in range(GRUS + 1)]
        parts = (
            layer("encoder.patches"),
            weights["encoder.position"],
            [[layer(f"{mixer}.{part}") for part in ("value", "gate", "merge")] for mixer in mixers],
            [weights[f"{mixer}.across"] for mixer in mixers],
            [[layer(f"grus.{i}", side) for side in ("_ih_l0", "_hh_l0")] for i in range(GRUS)],
            layer("decoder.hidden"),
            layer("decoder.out"),
        )
        shapes = (
            (GRUS, TOKENS, CHANNELS),
            (4, TOKENS + 1, CHANNELS),
            (2, TOKENS, 3 * CHANNELS),
            (TOKENS, 3 * PATCH),
            (TOKENS, DECODER_CHANNELS),
        )
        self._weights = [_aligned(np.array(part)) for part in parts]
        self._memory_and_scratch = [aligned_zeros(shape, np.float32) for shape in shapes]

    def __call__(self, features: Array) -> Array:
        """(frames, BANDS, FEATURES) to (frames, BANDS, OUTPUTS)."""
        frames = len(features)
        out = np.empty((frames, TOKENS, BANDS // TOKENS * OUTPUTS), np.float32)
        _run(features.reshape(frames, TOKENS, PATCH), out, *self._weights, *self._memory_and_scratch)
        return out.reshape(frames, BANDS, OUTPUTS)


@inline
def _sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@kernel
def _dense(x: Array, layer: Array, out: Array, least: float) -> None:
    """`out = max(x @ layer[:-1] + layer[-1], least)`, eight tokens at a time in registers."""
    inputs = len(layer) - 1
    for column in range(0, layer.shape[1], WIDTH):
        w = strip(layer, 0, column)
        for i in range(0, TOKENS, 8):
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


_RELU, _LINEAR = 0.0, -np.inf


@inline
def _mix(x: Array, layers: Array, across: Array, values: Array, gate: Array, others: Array) -> None:
    """Gate each token by all the others. `values` ends in a row of zeros, so it serves as a layer."""
    _dense(x, layers[0], values, _RELU)
    _dense(across, values, others, _LINEAR)
    _dense(x, layers[1], gate, _LINEAR)
    for i in range(TOKENS):
        for j in range(CHANNELS):
            gate[i, j] *= others[i, j]
    _dense(gate, layers[2], others, _LINEAR)
    for i in range(TOKENS):
        for j in range(CHANNELS):
            x[i, j] += others[i, j]


@inline
def gru_gates(from_x: Array, from_memory: Array, i: int, j: int) -> tuple[Vector, Vector, Vector]:
    """The reset gate, the update gate and the candidate state of token `i`, from channel `j` on."""
    reset = _sigmoid(strip(from_x, i, j)[0] + strip(from_memory, i, j)[0])
    keep = _sigmoid(strip(from_x, i, CHANNELS + j)[0] + strip(from_memory, i, CHANNELS + j)[0])
    k = 2 * CHANNELS + j
    return reset, keep, tanh(strip(from_x, i, k)[0] + reset * strip(from_memory, i, k)[0])


@inline
def _remember(x: Array, layers: Array, memory: Array, from_x: Array, from_memory: Array) -> None:
    """One step of a GRU for each token, whose output is added to the token."""
    _dense(x, layers[0], from_x, _LINEAR)
    _dense(memory, layers[1], from_memory, _LINEAR)
    for j in range(0, CHANNELS, WIDTH):
        token, state = strip(x, 0, j), strip(memory, 0, j)
        for i in range(TOKENS):
            _, keep, new = gru_gates(from_x, from_memory, i, j)
            state[i] = new + keep * (state[i] - new)
            token[i] = token[i] + state[i]


@kernel
def _run(
    patches: Array,
    out: Array,
    encoder: Array,
    position: Array,
    mixers: Array,
    across: Array,
    grus: Array,
    decoder: Array,
    readout: Array,
    memory: Array,
    tokens: Array,
    gates: Array,
    joined: Array,
    hidden: Array,
) -> None:
    x = tokens[0]
    for t in range(len(patches)):
        for side in range(3):  # the patch below, the token's own, and the patch above
            for i in range(TOKENS):
                source = i + side - 1
                for j in range(0, PATCH, WIDTH):
                    to = strip(joined, i, side * PATCH + j)
                    if 0 <= source < TOKENS:
                        to[0] = strip(patches[t], source, j)[0]
                    else:
                        to[0] = 0.0
        _dense(joined, encoder, x, _LINEAR)
        for i in range(TOKENS):
            for j in range(CHANNELS):
                x[i, j] = max(x[i, j] + position[i, j], np.float32(0))

        for block in range(GRUS + 1):
            _mix(x, mixers[block], across[block], tokens[1], tokens[2], tokens[3])
            if block < GRUS:
                _remember(x, grus[block], memory[block], gates[0], gates[1])

        for i in range(TOKENS):
            for j in range(CHANNELS):
                joined[i, j] = x[i, j]
            for j in range(PATCH):
                joined[i, CHANNELS + j] = patches[t, i, j]
        _dense(joined, decoder, hidden, _RELU)
        _dense(hidden, readout, out[t], _LINEAR)
