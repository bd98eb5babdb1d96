"""The network at work on one signal. `data_scripts/training/model.py` is the same one in PyTorch.

The bands are grouped four at a time into tokens, and all tokens share their weights. In each block an
overview looks at the whole spectrum, a GRU carries every token forwards or backwards through time, and a
mixer lets the tokens gate each other.
"""

import functools
from collections.abc import Mapping

import numpy as np

from ssmlib._types import Array
from ssmlib.enhancers.learned.bands import BANDS
from ssmlib.enhancers.learned.kalman import OUTPUTS
from ssmlib.enhancers.learned.layers import (
    CHANNELS,
    PATCH,
    SHOWN,
    TOKENS,
    decode,
    encode,
    mix,
    remember,
    survey,
)
from ssmlib.enhancers.learned.weights import Weights
from ssmlib.filters.simd import aligned_zeros, padded

STRIDE = 30
"""Frames that a backward GRU finishes at a time. It starts afresh as many frames further on."""


def _aligned(values: Array) -> Array:
    out = aligned_zeros((*values.shape[:-1], padded(values.shape[-1])), np.float32)
    out[..., : values.shape[-1]] = values
    return out


@functools.lru_cache(16)
def _arranged(weights: Weights) -> dict[str, Array]:
    """The weights as the kernels take them, shared by every signal."""
    parameters = weights.parameters

    def layer(name: str, suffix: str = "") -> Array:
        """One row for each input, and a last row for the bias."""
        weight = parameters[f"{name}.weight{suffix}"]
        return np.vstack([weight.T, parameters.get(f"{name}.bias{suffix}", np.zeros(len(weight)))])

    found = {name: layer(name) for name in ("encoder.patches", "decoder.hidden", "decoder.out")}
    found |= {name: parameters[name] for name in parameters if name.endswith(("position", "across"))}
    for block in (name.removesuffix(".mixer.across") for name in parameters if name.endswith("across")):
        found[f"{block}.mixer"] = np.array([layer(f"{block}.mixer.{n}") for n in ("value", "gate", "merge")])
        if block != "encoder":
            found[f"{block}.gru"] = np.array([layer(f"{block}.gru", n) for n in ("_ih_l0", "_hh_l0")])
            found[f"{block}.overview"] = np.array([layer(f"{block}.overview.{n}") for n in ("hidden", "out")])
    return {name: _aligned(values) for name, values in found.items()}


class Waiting:
    """Frames that wait for the network to catch up with them."""

    def __init__(self) -> None:
        self._held: list[Array] = []

    def exchange(self, frames: Array, count: int) -> Array:
        """Take these, and give back the oldest `count`."""
        joined = np.concatenate([*self._held, frames]) if self._held else frames
        self._held = [joined[count:]] if count < len(joined) else []
        return joined[:count]


class _Mixer:
    def __init__(self, arranged: Mapping[str, Array], name: str) -> None:
        self._weights = arranged[f"{name}.mixer"], arranged[f"{name}.mixer.across"]
        self._scratch = aligned_zeros((3, TOKENS + 1, CHANNELS), np.float32)

    def __call__(self, tokens: Array) -> Array:
        mix(tokens, *self._weights, self._scratch)
        return tokens


class _Forwards:
    def __init__(self, arranged: Mapping[str, Array], name: str) -> None:
        self._overview, self._gru = arranged[f"{name}.overview"], arranged[f"{name}.gru"]
        self._mixer = _Mixer(arranged, name)
        self._memory = aligned_zeros((TOKENS, CHANNELS), np.float32)
        self._gates = aligned_zeros((2, TOKENS, 3 * CHANNELS), np.float32)
        self._rows = aligned_zeros((2, 32, SHOWN * TOKENS), np.float32)

    def __call__(self, tokens: Array) -> Array:
        survey(tokens, self._overview, self._rows)
        remember(tokens, len(tokens), False, self._gru, self._memory, self._gates)
        return self._mixer(tokens)


class _Backwards(_Forwards):
    """Returns whole strides, each once the next one has arrived."""

    _held = np.zeros((0, TOKENS, CHANNELS), np.float32)

    def __call__(self, tokens: Array) -> Array:
        survey(tokens, self._overview, self._rows)
        held = aligned_zeros((len(self._held) + len(tokens), TOKENS, CHANNELS), np.float32)
        np.concatenate([self._held, tokens], out=held)
        ready = max(0, len(held) // STRIDE - 1) * STRIDE
        for start in range(0, ready, STRIDE):
            self._memory[:] = 0
            remember(held[start : start + 2 * STRIDE], STRIDE, True, self._gru, self._memory, self._gates)
        self._held = held[ready:]
        return self._mixer(held[:ready])


class Network:
    """Its output is up to `lag` frames behind its input."""

    def __init__(self, weights: Weights) -> None:
        arranged = _arranged(weights)
        self._encoder = arranged["encoder.patches"], arranged["encoder.position"]
        self._decoder, self._patches = (arranged["decoder.hidden"], arranged["decoder.out"]), Waiting()
        self._blocks: list[_Mixer | _Forwards] = [_Mixer(arranged, "encoder")]
        for i in range(sum(name.endswith("gru") for name in arranged)):
            for direction, block in (("forwards", _Forwards), ("backwards", _Backwards)):
                if f"{direction}.{i}.gru" in arranged:
                    self._blocks.append(block(arranged, f"{direction}.{i}"))
        backwards = sum(isinstance(block, _Backwards) for block in self._blocks)
        self.lag = (backwards + 1) * STRIDE - 1 if backwards else 0

    def __call__(self, features: Array) -> Array:
        """(frames, BANDS, FEATURES) to (frames that are ready, BANDS, OUTPUTS)."""
        patches = features.reshape(-1, TOKENS, PATCH)
        tokens = aligned_zeros((len(patches), TOKENS, CHANNELS), np.float32)
        encode(patches, *self._encoder, tokens)
        for block in self._blocks:
            tokens = block(tokens) if len(tokens) else tokens
        out = np.empty((len(tokens), TOKENS, self._decoder[1].shape[1]), np.float32)
        decode(tokens, self._patches.exchange(patches, len(tokens)), *self._decoder, out)
        return out[..., : BANDS // TOKENS * OUTPUTS].reshape(-1, BANDS, OUTPUTS)
