"""The encoder's and the decoder's dense layers with their gradients written out, as in `fast_layers.py`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ssmlib._types import Array
from ssmlib.enhancers.learned.layers import CHANNELS, TOKENS, join_neighbours, join_own
from training.fast_layers import arrays, empty_words, right_factors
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

_WIDE, _NARROW, _HALF = 2 * CHANNELS, 32, TOKENS // 2  # inputs and outputs are padded to these widths


def _padded(weight: Tensor, outputs: int) -> Tensor:
    return F.pad(weight, (0, _WIDE - weight.shape[1], 0, outputs - len(weight)))


@compiled
def _encode(patches: Array, position: Array, out: Array, weight: Array) -> None:
    joined, words = tile(TOKENS, _WIDE), tile(TOKENS, _WIDE // 2, np.uint32)
    for t in range(len(out)):
        join_neighbours(patches[t], joined)
        pair_columns(joined, words)
        copy(position, out[t])
        add_product(words, weight, out[t], out[min(t + 1, len(out) - 1)])
        rectify(out[t], out[t], out[t])


@compiled
def _encode_backward(d_out: Array, patches: Array, out: Array, d_weight: Array, d_position: Array) -> None:
    joined, d = tile(TOKENS, _WIDE), tile(TOKENS, CHANNELS)
    left, right = tile(_HALF, _WIDE, np.uint32), tile(_HALF, CHANNELS, np.uint32)
    for t in range(len(out)):
        rectify(d_out[t], out[t], d)
        add_rows(d.reshape(1, -1), d_position.reshape(1, -1))
        join_neighbours(patches[t], joined)
        pair_rows(joined, left)
        pair_rows(d, right)
        add_product(left.T, right, d_weight, d_out[min(t + 1, len(out) - 1)])


class FastEncoder(torch.autograd.Function):
    """`model.Encoder` up to its mixer, on (frames, TOKENS, PATCH)."""

    @staticmethod
    def forward(ctx: Any, patches: Tensor, weight: Tensor, position: Tensor) -> Tensor:
        out, ctx.inputs = torch.empty(len(patches), TOKENS, CHANNELS), weight.shape[1]
        _encode(*arrays(patches, position, out), *right_factors(_padded(weight, CHANNELS).T))
        ctx.save_for_backward(patches, out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        d_weight, d_position = torch.zeros(_WIDE, CHANNELS), torch.zeros(TOKENS, CHANNELS)
        _encode_backward(*arrays(d_out, *ctx.saved_tensors, d_weight, d_position))
        return None, d_weight[: ctx.inputs].T, d_position


@compiled
def _decode(x: Array, patches: Array, out: Array, biases: Any, weights: Any, kept: Array) -> None:
    joined, hidden, words = tile(TOKENS, _WIDE), tile(TOKENS, _WIDE), tile(TOKENS, _WIDE // 2, np.uint32)
    for t in range(len(x)):
        join_own(x[t], patches[t], joined)
        for layer, (source, target) in enumerate(((joined, hidden), (hidden, out[t]))):
            pair_columns(source, words)
            fill(target, biases[layer])
            add_product(words, weights[layer], target, (x, patches)[layer][min(t + 1, len(x) - 1)])
            if layer == 0:
                rectify(hidden, hidden, hidden)
        pair_rows(hidden, kept[t])


@compiled
def _decode_backward(
    d_out: Array,
    x: Array,
    patches: Array,
    d_x: Array,
    d_weights: Any,
    d_biases: Any,
    weights: Any,
    kept: Array,
) -> None:
    joined, hidden, d_hidden = tile(TOKENS, _WIDE), tile(TOKENS, _WIDE), tile(TOKENS, _WIDE)
    left, right = tile(_HALF, _WIDE, np.uint32), tile(_HALF, _WIDE, np.uint32)
    out_rows, out_columns = tile(_HALF, _NARROW, np.uint32), tile(TOKENS, _NARROW // 2, np.uint32)
    words = tile(TOKENS, _WIDE // 2, np.uint32)
    for t in range(len(x)):
        after = min(t + 1, len(x) - 1)
        add_rows(d_out[t], d_biases[1])
        pair_rows(d_out[t], out_rows)
        add_product(kept[t].T, out_rows, d_weights[1], d_x[t])
        pair_columns(d_out[t], out_columns)
        d_hidden[:] = d_x[t] = 0
        add_product(out_columns, weights[1], d_hidden, x[t])
        split_rows(kept[t], hidden)
        rectify(d_hidden, hidden, d_hidden)
        add_rows(d_hidden, d_biases[0])
        join_own(x[t], patches[t], joined)
        pair_rows(joined, left)
        pair_rows(d_hidden, right)
        add_product(left.T, right, d_weights[0], kept[after])
        pair_columns(d_hidden, words)
        add_product(words, weights[0], d_x[t], patches[after])


class FastDecoder(torch.autograd.Function):
    """`model.Decoder`'s two layers, on (frames, TOKENS, ...). Each parameter is a weight, then its bias."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, patches: Tensor, *parameters: Tensor) -> Tensor:
        hidden, hidden_bias, readout, bias = parameters
        out, ctx.kept = torch.empty(len(x), TOKENS, _NARROW), empty_words(len(x), _HALF, _WIDE)
        biases = arrays(hidden_bias[None], F.pad(bias, (0, _NARROW - len(bias)))[None])
        weights = right_factors(_padded(hidden, _WIDE).T, _padded(readout, _NARROW).T)
        _decode(*arrays(x, patches, out), biases, weights, ctx.kept)
        ctx.save_for_backward(x, patches, hidden, readout)
        return out[..., : len(bias)]

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, patches, hidden, readout = ctx.saved_tensors
        d_x, d_w = torch.empty_like(x), (torch.zeros(_WIDE, _WIDE), torch.zeros(_WIDE, _NARROW))
        d_b, outputs = (torch.zeros(1, _WIDE), torch.zeros(1, _NARROW)), len(readout)
        weights = right_factors(hidden[:, :CHANNELS], _padded(readout, _NARROW))
        given = arrays(F.pad(d_out, (0, _NARROW - outputs)), x, patches, d_x)
        _decode_backward(*given, arrays(*d_w), arrays(*d_b), weights, ctx.kept)
        return d_x, None, d_w[0][: hidden.shape[1]].T, d_b[0][0], d_w[1][:, :outputs].T, d_b[1][0, :outputs]
