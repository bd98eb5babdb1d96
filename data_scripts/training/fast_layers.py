"""The GRU and the mixer with their gradients written out for the CPU, a frame at a time in its cache.

PyTorch would take four times as long. `model.py` holds the plain definitions, which the tests compare
with these. Tokens are (batch, frames, TOKENS, CHANNELS).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ssmlib._types import Array
from ssmlib.enhancers.learned.layers import CHANNELS, SHOWN, TOKENS, gru_gates, normalise
from ssmlib.filters.simd import WIDTH, full, strip, total
from training.tiles import (
    add_product,
    add_rows,
    compiled,
    copy,
    fill,
    pair_columns,
    pair_rows,
    rectify,
    split_rows,
    tile,
)

_C, _HALF = CHANNELS, TOKENS // 2


def arrays(*tensors: Tensor) -> tuple[Array, ...]:
    return tuple(t.detach().contiguous().numpy() for t in tensors)


def empty_words(*shape: int) -> Array:
    return torch.empty(shape, dtype=torch.uint32).numpy()  # PyTorch's memory starts on a cache line


def right_factors(*matrices: Tensor) -> tuple[Array, ...]:
    words = tuple(empty_words(len(matrix) // 2, matrix.shape[1]) for matrix in matrices)
    for pair in zip(arrays(*matrices), words, strict=True):
        pair_rows(*pair)
    return words


def _left(matrix: Tensor) -> Array:
    return np.ascontiguousarray(right_factors(matrix.T)[0].T)


@compiled
def _gru_forward(
    x: Array, state: Array, biases: Any, weights: Any, back: bool, out: Array, kept: Array
) -> None:
    """`kept` gets the reset gate, the fresh share, the candidate, the state's part in it and the state."""
    from_x, from_h, saved = tile(TOKENS, 3 * _C), tile(TOKENS, 3 * _C), tile(TOKENS, 5 * _C)
    words, frames = tile(TOKENS, _C // 2, np.uint32), x.shape[1]
    for item in range(len(x)):
        h = state[item]
        for step in range(frames):
            t = frames - 1 - step if back else step
            given, result = x[item, t], out[item, t]
            for side, (source, gates) in enumerate(((given, from_x), (h, from_h))):
                pair_columns(source, words)
                fill(gates, biases[side])
                add_product(words, weights[side], gates, (result.view(np.uint32), kept[item, t])[side])
            for i in range(TOKENS):
                for j in range(0, _C, WIDTH):
                    reset, keep, candidate = gru_gates(from_x, from_h, i, j)
                    strip(saved, i, j)[0], strip(saved, i, _C + j)[0] = reset, 1 - keep
                    strip(saved, i, 2 * _C + j)[0] = candidate
                    strip(saved, i, 3 * _C + j)[0] = strip(from_h, i, 2 * _C + j)[0]
                    strip(saved, i, 4 * _C + j)[0] = old = strip(h, i, j)[0]
                    strip(h, i, j)[0] = new = candidate + keep * (old - candidate)
                    strip(result, i, j)[0] = strip(given, i, j)[0] + new
            pair_rows(saved, kept[item, t])


@compiled
def _gru_backward(
    d_out: Array,
    x: Array,
    d_in: Array,
    d_weights: Array,
    d_biases: Array,
    weights: Any,
    kept: Array,
    back: bool,
) -> None:
    d_x, d_h, saved = tile(TOKENS, 3 * _C), tile(TOKENS, 3 * _C), tile(TOKENS, 5 * _C)
    carry, old, words = tile(TOKENS, _C), tile(TOKENS, _C), tile(TOKENS, 3 * _C // 2, np.uint32)
    narrow, wide, frames = tile(_HALF, _C, np.uint32), tile(_HALF, 3 * _C, np.uint32), x.shape[1]
    for item in range(len(x)):
        carry[:] = 0
        for step in range(frames):
            t = step if back else frames - 1 - step
            direct, result, after = d_out[item, t], d_in[item, t], min(max(t + 2 * back - 1, 0), frames - 1)
            split_rows(kept[item, t], saved)
            for i in range(TOKENS):
                for j in range(0, _C, WIDTH):
                    reset, fresh = strip(saved, i, j)[0], strip(saved, i, _C + j)[0]
                    candidate = strip(saved, i, 2 * _C + j)[0]
                    strip(old, i, j)[0] = before = strip(saved, i, 4 * _C + j)[0]
                    strip(result, i, j)[0] = strip(direct, i, j)[0]
                    d = strip(carry, i, j)[0] + strip(direct, i, j)[0]
                    d_candidate = d * fresh * (1 - candidate * candidate)
                    d_keep = d * (before - candidate) * fresh * (1 - fresh)
                    d_reset = d_candidate * strip(saved, i, 3 * _C + j)[0] * reset * (1 - reset)
                    strip(d_x, i, j)[0] = strip(d_h, i, j)[0] = d_reset
                    strip(d_x, i, _C + j)[0] = strip(d_h, i, _C + j)[0] = d_keep
                    strip(d_x, i, 2 * _C + j)[0] = d_candidate
                    strip(d_h, i, 2 * _C + j)[0] = d_candidate * reset
                    strip(carry, i, j)[0] = d * (1 - fresh)
            for side, (source, d_gates, d_source) in enumerate(
                ((x[item, t], d_x, result), (old, d_h, carry))
            ):
                add_rows(d_gates, d_biases[side])
                pair_columns(d_gates, words)
                add_product(
                    words, weights[side], d_source, (x[item, t].view(np.uint32), kept[item, after])[side]
                )
                pair_rows(source, narrow)
                pair_rows(d_gates, wide)
                add_product(narrow.T, wide, d_weights[side], (d_out, d_in)[side][item, after])


class FastGRU(torch.autograd.Function):
    """The tokens plus the output of `torch.nn.GRU`. `state` is advanced in place, and gets no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, state: Tensor, backwards: bool, *parameters: Tensor) -> Tensor:
        w_input, w_hidden, b_input, b_hidden = parameters
        out, ctx.kept, ctx.backwards = (
            torch.empty_like(x),
            empty_words(*x.shape[:2], _HALF, 5 * _C),
            backwards,
        )
        biases, weights = arrays(b_input[None], b_hidden[None]), right_factors(w_input.T, w_hidden.T)
        _gru_forward(*arrays(x), state.numpy(), biases, weights, backwards, out.numpy(), ctx.kept)
        ctx.save_for_backward(x, w_input, w_hidden)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, *weights = ctx.saved_tensors
        d_x, d_weights, d_biases = torch.empty_like(x), torch.zeros(2, _C, 3 * _C), torch.zeros(2, 1, 3 * _C)
        _gru_backward(
            *arrays(d_out, x, d_x, d_weights, d_biases), right_factors(*weights), ctx.kept, ctx.backwards
        )
        del ctx.kept
        return d_x, None, None, *d_weights.mT, *d_biases[:, 0]


@compiled
def _mix_forward(
    x: Array, out: Array, scales: Array, biases: Any, weights: Any, across: Array, kept: Array
) -> None:
    """`kept` gets the values, the gates, and the values of the other tokens."""
    values, gate, others = tile(TOKENS, _C), tile(TOKENS, _C), tile(TOKENS, _C)
    words = tile(TOKENS, _C // 2, np.uint32)
    for t in range(len(x)):
        given, result = x[t], out[t]
        pair_columns(given, words)
        for side, target in enumerate((values, gate)):
            fill(target, biases[side])
            add_product(words, weights[side], target, (result.view(np.uint32), kept[t].reshape(-1, _C))[side])
        rectify(values, values, values)
        copy(given, result)
        others[:] = 0
        pair_rows(values, kept[t, 0])
        add_product(across, kept[t, 0], others, kept[t, 2])
        pair_rows(gate, kept[t, 1])
        pair_rows(others, kept[t, 2])
        for i in range(TOKENS):
            for j in range(0, _C, WIDTH):
                strip(gate, i, j)[0] *= strip(others, i, j)[0]
        pair_columns(gate, words)
        add_product(words, weights[2], result, x[min(t + 1, len(x) - 1)])
        normalise(result, scales[t])


@compiled
def _mix_backward(
    d_out: Array,
    x: Array,
    out: Array,
    scales: Array,
    gradients: Any,
    weights: Any,
    across: Array,
    kept: Array,
) -> None:
    d_in, d_weights, d_biases, d_across = gradients[0], gradients[1], gradients[2], gradients[3][0]
    values, gate, others, gated = tile(TOKENS, _C), tile(TOKENS, _C), tile(TOKENS, _C), tile(TOKENS, _C)
    d_gated, d_values = tile(TOKENS, _C), tile(TOKENS, _C)
    words, turned = tile(TOKENS, _C // 2, np.uint32), tile(_C // 2, TOKENS, np.uint32)
    left, right = tile(_HALF, _C, np.uint32), tile(_HALF, _C, np.uint32)
    for t in range(len(x)):
        d, d_y, y, after = d_in[t], d_out[t], out[t], min(t + 1, len(x) - 1)
        for index, target in enumerate((values, gate, others)):
            split_rows(kept[t, index], target)
        for i in range(TOKENS):
            along = full(y, 0.0)
            for j in range(0, _C, WIDTH):
                along += strip(d_y, i, j)[0] * strip(y, i, j)[0]
            mean = total(along) / np.float32(_C)
            for j in range(0, _C, WIDTH):
                strip(d, i, j)[0] = scales[t, i] * (strip(d_y, i, j)[0] - mean * strip(y, i, j)[0])
                strip(gated, i, j)[0] = strip(gate, i, j)[0] * strip(others, i, j)[0]
                strip(d_gated, i, j)[0] = strip(d_values, i, j)[0] = 0.0
        pair_rows(gated, left)
        pair_rows(d, right)
        add_product(left.T, right, d_weights[2], x[t])
        pair_columns(d, words)
        add_product(words, weights[2], d_gated, kept[after])
        d_gate, d_others = others, gate  # each is the other's factor, so they are overwritten in place
        for i in range(TOKENS):
            for j in range(0, _C, WIDTH):
                strip(d_gate, i, j)[0] *= strip(d_gated, i, j)[0]
                strip(d_others, i, j)[0] *= strip(d_gated, i, j)[0]
        pair_rows(d_others, right)
        add_product(across, right, d_values, d_out[after])
        pair_columns(values, words)
        for i in range(TOKENS):
            for j in range(_C // 2):
                turned[j, i] = words[i, j]
        pair_columns(d_others, words)
        add_product(words, turned, d_across, turned)
        rectify(d_values, values, d_values)
        pair_rows(x[t], left)
        for side, d_target in enumerate((d_values, d_gate)):
            add_rows(d_target, d_biases[side])
            pair_rows(d_target, right)
            add_product(left.T, right, d_weights[side], (out, d_in)[side][after])
            pair_columns(d_target, words)
            add_product(words, weights[side], d, d)


class FastMixer(torch.autograd.Function):
    """`model.Mixer`. The parameters are the matrices across, value, gate and merge, and two biases."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, across: Tensor, *parameters: Tensor) -> Tensor:
        out, x, weights = torch.empty_like(tokens), tokens.flatten(0, 1), parameters[:3]
        scales, ctx.kept = torch.empty(len(x), TOKENS), empty_words(len(x), 3, _HALF, _C)
        biases, right = (
            arrays(*(bias[None] for bias in parameters[3:])),
            right_factors(*(w.T for w in weights)),
        )
        _mix_forward(*arrays(x, out.flatten(0, 1), scales), biases, right, _left(across), ctx.kept)
        ctx.save_for_backward(x, out, scales, across, *weights)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        x, out, scales, across, *weights = ctx.saved_tensors
        d_x, d_across = torch.empty_like(x), torch.zeros(1, TOKENS, TOKENS)
        d_weights, d_biases = torch.zeros(3, _C, _C), torch.zeros(2, 1, _C)
        given = arrays(d_out.flatten(0, 1), x, out.flatten(0, 1), scales)
        _mix_backward(
            *given,
            arrays(d_x, d_weights, d_biases, d_across),
            right_factors(*weights),
            _left(across.T),
            ctx.kept,
        )
        del ctx.kept
        return d_x.view_as(d_out), d_across[0], *d_weights.mT, *d_biases[:, 0]


class FastShow(torch.autograd.Function):
    """The tokens, and the channels that an overview reads. A slice's gradient would be mostly zeros."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        return x.view_as(x), x[..., :SHOWN].flatten(-2)

    @staticmethod
    def backward(ctx: Any, d_x: Tensor, d_shown: Tensor) -> Tensor:
        d_x[..., :SHOWN] += d_shown.unflatten(-1, (TOKENS, SHOWN))
        return d_x


class FastTell(torch.autograd.Function):
    """The tokens, with an overview's output added to their last channels."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, told: Tensor) -> Tensor:
        out = x.clone()
        out[..., -SHOWN:] += told
        return out

    @staticmethod
    def backward(ctx: Any, d_x: Tensor) -> tuple[Tensor, Tensor]:
        return d_x, d_x[..., -SHOWN:].contiguous()
