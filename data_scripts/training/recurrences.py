"""The two recursions in time, with their gradients written out for the CPU.

PyTorch steps through frames one small operation at a time, which would take most of the training
time. `model.py` holds the plain definitions, which the tests compare with these.
"""

import numba
import numpy as np
import torch

from ssmlib.enhancers.learned.network import CHANNELS, gru_gates
from ssmlib.filters.simd import WIDTH, strip

_jit = numba.njit(fastmath=True, error_model="numpy")
_ONE = np.float32(1)
_ROWS = 64  # sequences taken through time together, so that their gates stay in cache


@_jit
def _gru_forward(x, w_input, w_hidden, b_input, b_hidden, h, gates):
    c = CHANNELS
    from_x, from_h = np.empty((_ROWS, 3 * c), np.float32), np.empty((_ROWS, 3 * c), np.float32)
    for first in range(0, x.shape[1], _ROWS):
        for t in range(len(x)):
            np.dot(x[t, first : first + _ROWS], w_input, from_x)
            np.dot(h[t, first : first + _ROWS], w_hidden, from_h)
            saved, old, new = gates[first // _ROWS, t], h[t], h[t + 1]
            for i in range(_ROWS):
                for j in range(0, 3 * c, WIDTH):
                    strip(from_x, i, j)[0] += strip(b_input, 0, j)[0]
                    strip(from_h, i, j)[0] += strip(b_hidden, 0, j)[0]
                for j in range(0, c, WIDTH):
                    reset, keep, candidate = gru_gates(from_x, from_h, i, j)
                    strip(saved, i, j)[0], strip(saved, i, c + j)[0] = reset, keep
                    strip(saved, i, 2 * c + j)[0] = candidate
                    strip(saved, i, 3 * c + j)[0] = strip(from_h, i, 2 * c + j)[0]
                    strip(new, first + i, j)[0] = candidate + keep * (strip(old, first + i, j)[0] - candidate)


@_jit
def _gru_backward(d_out, x, w_input, w_hidden, h, gates, d_x, d_w, d_b):
    c = CHANNELS
    d_a, d_h = np.empty((_ROWS, 3 * c), np.float32), np.empty((_ROWS, 3 * c), np.float32)
    through, product = np.empty((_ROWS, c), np.float32), np.empty((c, 3 * c), np.float32)
    for first in range(0, x.shape[1], _ROWS):
        rows = slice(first, first + _ROWS)
        carry = np.zeros((_ROWS, c), np.float32)
        through[:] = 0
        for t in range(len(x) - 1, -1, -1):
            for i in range(_ROWS):
                g, a, b, d = gates[first // _ROWS, t, i], d_a[i], d_h[i], carry[i]
                old, direct, later = h[t, first + i], d_out[t, first + i], through[i]
                for j in range(c):
                    d[j] += direct[j] + later[j]
                for j in range(c):
                    a[2 * c + j] = d[j] * (_ONE - g[c + j]) * (_ONE - g[2 * c + j] * g[2 * c + j])
                for j in range(c):
                    a[c + j] = d[j] * (old[j] - g[2 * c + j]) * g[c + j] * (_ONE - g[c + j])
                for j in range(c):
                    a[j] = a[2 * c + j] * g[3 * c + j] * g[j] * (_ONE - g[j])
                for j in range(2 * c):
                    b[j] = a[j]
                for j in range(c):
                    b[2 * c + j] = a[2 * c + j] * g[j]
                    d[j] *= g[c + j]
                for j in range(3 * c):
                    d_b[0, j] += a[j]
                    d_b[1, j] += b[j]
            np.dot(d_a, w_input, d_x[t, rows])
            np.dot(d_h, w_hidden, through)
            for side, (source, d_gates) in enumerate(((x, d_a), (h, d_h))):
                np.dot(source[t, rows].T, d_gates, product)
                for i in range(c):
                    for j in range(3 * c):
                        d_w[side, i, j] += product[i, j]


def _arrays(*tensors):
    return [t.detach().contiguous().numpy() for t in tensors]


class FastGRU(torch.autograd.Function):
    """`torch.nn.GRU` on (frames, sequences, CHANNELS). No gradient reaches the initial state."""

    @staticmethod
    def forward(ctx, x, state, w_input, w_hidden, b_input, b_hidden):
        frames, sequences, _ = x.shape
        if sequences % _ROWS:
            raise ValueError("the batch size must be even")
        h = torch.empty(frames + 1, sequences, CHANNELS)
        h[0] = state
        gates = torch.empty(sequences // _ROWS, frames, _ROWS, 4 * CHANNELS)
        _gru_forward(*_arrays(x, w_input.T, w_hidden.T, b_input[None], b_hidden[None], h, gates))
        ctx.save_for_backward(x, w_input, w_hidden, h, gates)
        return h[1:]

    @staticmethod
    def backward(ctx, d_out):
        d_x = torch.empty(d_out.shape)
        d_w, d_b = torch.zeros(2, CHANNELS, 3 * CHANNELS), torch.zeros(2, 3 * CHANNELS)
        _gru_backward(*_arrays(d_out, *ctx.saved_tensors, d_x, d_w, d_b))
        return d_x, None, d_w[0].T, d_w[1].T, d_b[0], d_b[1]


@_jit
def _kalman_forward(y_re, y_im, a_re, a_im, q, r, x_re, x_im, p):
    for t in range(len(q)):
        for i in range(q.shape[1]):
            m_re = a_re[t, i] * x_re[t, i] - a_im[t, i] * x_im[t, i]
            m_im = a_re[t, i] * x_im[t, i] + a_im[t, i] * x_re[t, i]
            prior = (a_re[t, i] ** 2 + a_im[t, i] ** 2) * p[t, i] + q[t, i]
            gain = prior / (prior + r[t, i])
            x_re[t + 1, i] = m_re + gain * (y_re[t, i] - m_re)
            x_im[t + 1, i] = m_im + gain * (y_im[t, i] - m_im)
            p[t + 1, i] = gain * r[t, i]


@_jit
def _kalman_backward(d_re, d_im, d_p, y_re, y_im, a_re, a_im, q, r, x_re, x_im, p, out):
    carry = np.zeros((3, q.shape[1]), np.float32)
    for t in range(len(q) - 1, -1, -1):
        for i in range(q.shape[1]):
            a, x = complex(a_re[t, i], a_im[t, i]), complex(x_re[t, i], x_im[t, i])
            d_x = complex(d_re[t, i] + carry[0, i], d_im[t, i] + carry[1, i])
            d_variance = d_p[t, i] + carry[2, i]
            decay = a.real**2 + a.imag**2
            prior = decay * p[t, i] + q[t, i]
            inverse = _ONE / (prior + r[t, i])
            gain = prior * inverse
            innovation = complex(y_re[t, i], y_im[t, i]) - a * x
            d_gain = (d_x.conjugate() * innovation).real + d_variance * r[t, i]
            d_prior = d_gain * (_ONE - gain) * inverse
            d_mean = (_ONE - gain) * d_x
            d_a = d_mean * x.conjugate() + (p[t, i] + p[t, i]) * d_prior * a
            out[0, t, i], out[1, t, i], out[2, t, i] = d_a.real, d_a.imag, d_prior
            out[3, t, i] = (d_variance - d_gain * inverse) * gain
            back = a.conjugate() * d_mean
            carry[0, i], carry[1, i], carry[2, i] = back.real, back.imag, decay * d_prior


class FastKalman(torch.autograd.Function):
    """`model.kalman` on arrays of shape (frames, filters)."""

    @staticmethod
    def forward(ctx, *inputs):
        frames, filters = inputs[0].shape
        posterior = torch.zeros(3, frames + 1, filters)
        _kalman_forward(*_arrays(*inputs, *posterior))
        ctx.save_for_backward(*inputs, *posterior)
        return tuple(posterior[:, 1:])

    @staticmethod
    def backward(ctx, *d_posterior):
        out = torch.empty(4, *d_posterior[0].shape)
        _kalman_backward(*_arrays(*d_posterior, *ctx.saved_tensors, out))
        return None, None, *out
