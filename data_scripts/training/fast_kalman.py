"""The Kalman filter with its gradients written out for the CPU.

PyTorch would step through frames one small operation at a time. `model.py` holds the plain definition.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ssmlib._types import Array
from training.fast_layers import arrays
from training.tiles import compiled

_ONE = np.float32(1)


@compiled
def _kalman_forward(inputs: Any, posterior: Array) -> None:
    """`posterior` starts with a frame of zeros."""
    for item in range(posterior.shape[1]):
        for t in range(posterior.shape[2] - 1):
            y_re, y_im, a_re = inputs[0][item, t], inputs[1][item, t], inputs[2][item, t]
            a_im, q, r = inputs[3][item, t], inputs[4][item, t], inputs[5][item, t]
            x_re, x_im, p = posterior[0, item], posterior[1, item], posterior[2, item]
            for i in range(len(q)):
                m_re = a_re[i] * x_re[t, i] - a_im[i] * x_im[t, i]
                m_im = a_re[i] * x_im[t, i] + a_im[i] * x_re[t, i]
                prior = (a_re[i] * a_re[i] + a_im[i] * a_im[i]) * p[t, i] + q[i]
                gain = prior / (prior + r[i])
                x_re[t + 1, i] = m_re + gain * (y_re[i] - m_re)
                x_im[t + 1, i] = m_im + gain * (y_im[i] - m_im)
                p[t + 1, i] = gain * r[i]


@compiled
def _kalman_backward(d_posterior: Any, inputs: Any, posterior: Array, out: Array) -> None:
    d_re, d_im, d_p = d_posterior
    y_re, y_im, a_re, a_im, q, r = inputs
    for n in range(len(q)):
        carry = np.zeros((3, q.shape[2]), np.float32)
        for t in range(q.shape[1] - 1, -1, -1):
            for i in range(q.shape[2]):
                at = n, t, i
                a, x = complex(a_re[at], a_im[at]), complex(posterior[0, n, t, i], posterior[1, n, t, i])
                d_x = complex(d_re[at] + carry[0, i], d_im[at] + carry[1, i])
                p, d_variance = posterior[2, n, t, i], d_p[at] + carry[2, i]
                decay = a.real * a.real + a.imag * a.imag
                prior = decay * p + q[at]
                inverse = _ONE / (prior + r[at])
                gain = prior * inverse
                innovation = complex(y_re[at], y_im[at]) - a * x
                d_gain = (d_x.conjugate() * innovation).real + d_variance * r[at]
                d_prior = d_gain * (_ONE - gain) * inverse
                d_mean = (_ONE - gain) * d_x
                d_a = d_mean * x.conjugate() + (p + p) * d_prior * a
                out[0, n, t, i], out[1, n, t, i], out[2, n, t, i] = d_a.real, d_a.imag, d_prior
                out[3, n, t, i] = (d_variance - d_gain * inverse) * gain
                back = a.conjugate() * d_mean
                carry[0, i], carry[1, i], carry[2, i] = back.real, back.imag, decay * d_prior


class FastKalman(torch.autograd.Function):
    """`model.kalman` on arrays of shape (batch, frames, filters)."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
        batch, frames, filters = inputs[0].shape
        posterior = torch.zeros(3, batch, frames + 1, filters)
        _kalman_forward(arrays(*inputs), posterior.numpy())
        ctx.save_for_backward(*inputs, posterior)
        return tuple(part[:, 1:].contiguous() for part in posterior)

    @staticmethod
    def backward(ctx: Any, *d_posterior: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, posterior = arrays(*ctx.saved_tensors)
        out = torch.empty(4, *d_posterior[0].shape)
        _kalman_backward(arrays(*d_posterior), tuple(inputs), posterior, out.numpy())
        return None, None, *out
