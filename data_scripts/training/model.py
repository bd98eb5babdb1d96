"""The learned Kalman filter in PyTorch. `ssmlib.enhancers.learned` runs the same in numba.

Arrays are (batch, frames, ...). A spectrum has COLUMNS: the bins up to 8 kHz, and one for each higher band.
"""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ssmlib.enhancers.learned.bands import BANDS, EDGES, LOW_BANDS, LOW_BINS
from ssmlib.enhancers.learned.kalman import MAX_LOG_DOUBT, MAX_LOG_ODDS, MAX_LOG_SCALE, OUTPUTS
from ssmlib.enhancers.learned.layers import CHANNELS, LEAST_POWER, PATCH, SHOWN, TOKENS
from training.fast_ends import FastDecoder, FastEncoder
from training.fast_kalman import FastKalman
from training.fast_layers import FastGRU, FastMixer, FastShow, FastTell

COLUMNS = LOW_BINS + BANDS - LOW_BANDS
_WIDTHS = np.diff(EDGES[: LOW_BANDS + 1]).tolist() + [1] * (BANDS - LOW_BANDS)
_RUNS = [(len(list(run)), width) for width, run in itertools.groupby(_WIDTHS)]  # bands, and columns in each


class Mixer(nn.Module):
    """Lets each token be gated by all the others, across frequency. It starts by changing nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(CHANNELS, CHANNELS)
        self.value = nn.Linear(CHANNELS, CHANNELS)
        distance = torch.arange(TOKENS)[:, None] - torch.arange(TOKENS)
        self.across = nn.Parameter(0.3 * 0.7 ** distance.abs())
        self.merge = nn.Linear(CHANNELS, CHANNELS, bias=False)
        nn.init.zeros_(self.merge.weight)

    def forward(self, x: Tensor, fast: bool) -> Tensor:
        if fast:
            weights = self.value.weight, self.gate.weight, self.merge.weight
            return FastMixer.apply(x, self.across, *weights, self.value.bias, self.gate.bias)
        mixed = x + self.merge(self.gate(x) * (self.across @ F.relu(self.value(x))))
        return F.rms_norm(mixed, (CHANNELS,), eps=LEAST_POWER)


class Encoder(nn.Module):
    """Each token starts from its own four bands and its two neighbours'."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Linear(3 * PATCH, CHANNELS, bias=False)
        self.position = nn.Parameter(0.1 * torch.randn(TOKENS, CHANNELS))
        self.mixer = Mixer()

    def forward(self, patches: Tensor, fast: bool) -> Tensor:
        if fast:
            x = FastEncoder.apply(patches.flatten(0, 1), self.patches.weight, self.position)
            return self.mixer(x.unflatten(0, patches.shape[:2]), fast)
        padded = F.pad(patches, (0, 0, 1, 1))
        x = self.patches(torch.cat([padded[..., i : i + TOKENS, :] for i in range(3)], dim=-1))
        return self.mixer(F.relu(x + self.position), fast)


class Overview(nn.Module):
    """Two dense layers over the whole spectrum, from each token's first channels to its last."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(SHOWN * TOKENS, SHOWN * TOKENS)
        self.out = nn.Linear(SHOWN * TOKENS, SHOWN * TOKENS, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor, fast: bool) -> Tensor:
        x, shown = FastShow.apply(x) if fast else (x, x[..., :SHOWN].flatten(-2))
        told = self.out(F.relu(self.hidden(shown))).unflatten(-1, (TOKENS, SHOWN))
        return FastTell.apply(x, told) if fast else x + F.pad(told, (CHANNELS - SHOWN, 0))


class Block(nn.Module):
    """An overview, a GRU for each token, and a mixer. It starts by changing nothing."""

    def __init__(self, *, backwards: bool) -> None:
        super().__init__()
        self.backwards = backwards
        self.overview, self.gru, self.mixer = Overview(), nn.GRU(CHANNELS, CHANNELS), Mixer()
        for parameter in self.gru.parameters():
            nn.init.zeros_(parameter[2 * CHANNELS :])
        with torch.no_grad():  # memories from one frame to about twenty
            self.gru.get_parameter("bias_hh_l0")[CHANNELS : 2 * CHANNELS] = torch.linspace(-1, 3, CHANNELS)

    def forward(self, x: Tensor, state: Tensor, fast: bool) -> Tensor:
        """`state` is advanced in place."""
        x = self.overview(x, fast)
        if fast:
            return self.mixer(FastGRU.apply(x, state, self.backwards, *self.gru.parameters()), fast)
        memory, last = self.gru(
            self._turn(x.transpose(0, 1).flatten(1, 2)), state.flatten(0, 1)[None].clone()
        )
        state[:] = last.detach().view_as(state)
        return self.mixer(x + self._turn(memory).unflatten(1, (len(x), -1)).transpose(0, 1), fast)

    def _turn(self, frames: Tensor) -> Tensor:
        return frames.flip(0) if self.backwards else frames


def local_power(y_re: Tensor, y_im: Tensor) -> Tensor:
    """The noisy power averaged over three bins, which sets the scale of both variances."""
    power = y_re**2 + y_im**2
    low = F.pad(power[..., :LOW_BINS], (1, 1))
    around = 0.5 * low[..., 1:-1] + 0.25 * (low[..., :-2] + low[..., 2:])
    return torch.cat([around, power[..., LOW_BINS:]], dim=-1) + 1e-15


class Decoder(nn.Module):
    """From tokens, and their patches again, to the outputs of each band."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(CHANNELS + PATCH, 2 * CHANNELS)
        self.out = nn.Linear(2 * CHANNELS, BANDS // TOKENS * OUTPUTS)

    def forward(self, x: Tensor, patches: Tensor, fast: bool) -> Tensor:
        """(OUTPUTS, batch, frames, BANDS)."""
        if fast:
            out = FastDecoder.apply(x.flatten(0, 1), patches.flatten(0, 1), *self.parameters())
        else:
            out = self.out(F.relu(self.hidden(torch.cat([x, patches], dim=-1))))
        return out.reshape(*x.shape[:2], BANDS, OUTPUTS).movedim(-1, 0).contiguous()


def band_models(out: Tensor) -> Tensor:
    """The transition's two parts, the shares of the excitation and the noise, and the doubt."""
    odds, scale, z_re, z_im, doubt = out
    bound = torch.rsqrt(1 + z_re**2 + z_im**2)
    odds = (2 * odds).clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS)
    scale = scale.clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp()
    doubt = doubt.clamp(-MAX_LOG_DOUBT, MAX_LOG_DOUBT).exp()
    return torch.stack(
        [z_re * bound, z_im * bound, scale * torch.sigmoid(odds), scale * torch.sigmoid(-odds), doubt]
    )


def state_space(out: Tensor, power: Tensor, advance: Tensor) -> tuple[Tensor, ...]:
    """For each column: the transition's two parts, the excitation and noise variances, and the doubt."""
    runs = band_models(out).split([bands for bands, _ in _RUNS], dim=-1)
    spread = [
        run[..., None].expand(*run.shape, width).flatten(-2)
        for run, (_, width) in zip(runs, _RUNS, strict=True)
    ]
    z_re, z_im, q, r, doubt = torch.cat(spread, dim=-1)
    turned = z_re * advance[0] - z_im * advance[1], z_re * advance[1] + z_im * advance[0]
    return *turned, power * q, power * r, doubt


def kalman(*inputs: Tensor) -> tuple[Tensor, ...]:
    """x[t] = a[t] x[t-1] + excitation, seen in noise: the posterior mean's parts and variance."""
    y_re, y_im, a_re, a_im, excitation, noise = (part.transpose(0, 1) for part in inputs)
    frames = zip(torch.complex(y_re, y_im), torch.complex(a_re, a_im), excitation, noise, strict=True)
    x = p = torch.zeros_like(noise[0])
    posterior = []
    for y, a, q, r in frames:
        prior = (a.real**2 + a.imag**2) * p + q
        gain = prior / (prior + r)
        x, p = a * x + gain * (y - a * x), gain * r
        posterior.append(torch.stack([x.real, x.imag, p]))
    return torch.stack(posterior, dim=2).unbind()


def smoothed(*inputs: Tensor) -> tuple[Tensor, ...]:
    """The filter's estimates, each revised by the next frame. The last stays as it is."""
    x_re, x_im, p = inputs[:3]
    next_re, next_im, next_p, a_re, a_im, q = (F.pad(part[:, 1:], (0, 0, 0, 1)) for part in inputs)
    prior = (a_re**2 + a_im**2) * p + q + 1e-15
    j_re, j_im = p * a_re / prior, -p * a_im / prior
    d_re, d_im = next_re - (a_re * x_re - a_im * x_im), next_im - (a_re * x_im + a_im * x_re)
    variance = p * (q + 1e-15) / prior + (j_re**2 + j_im**2) * next_p
    return x_re + j_re * d_re - j_im * d_im, x_im + j_re * d_im + j_im * d_re, variance


class Posterior(NamedTuple):
    real: Tensor
    imaginary: Tensor
    variance: Tensor
    noise: Tensor


class Model(nn.Module):
    """`blocks` run forwards, and with `ahead` each is followed by one that runs backwards.

    With `mask`, the transition is zero and the filter is a plain gain between 0 and 1. With `smooth`, each
    estimate waits for the next frame.
    """

    def __init__(self, blocks: int, *, ahead: bool = False, mask: bool = False, smooth: bool = False) -> None:
        super().__init__()
        self.mask, self.smooth, self.fast, self.smoothed = mask, smooth, False, smoothed
        self.state_space = state_space
        self.encoder, self.decoder = Encoder(), Decoder()
        self.forwards = nn.ModuleList(Block(backwards=False) for _ in range(blocks))
        self.backwards = nn.ModuleList(Block(backwards=True) for _ in range(blocks * ahead))

    def speed_up(self, *, compiled: bool) -> None:
        self.fast = self.encoder.position.device.type == "cpu"
        if compiled:
            self.state_space = torch.compile(state_space, dynamic=False)
            self.smoothed = torch.compile(smoothed, dynamic=False)

    def forward(
        self, features: Tensor, noisy: Tensor, power: Tensor, advance: Tensor, state: Tensor
    ) -> Posterior:
        """`noisy` and `advance` have their real and imaginary parts first; `power` is the local power.

        `state`, (blocks, batch, TOKENS, CHANNELS), is that of the forward GRUs, and is advanced in place.
        """
        patches = features.reshape(*features.shape[:2], TOKENS, PATCH)
        x = self.encoder(patches, self.fast)
        for i, memory in enumerate(state):
            x = self.forwards[i](x, memory, self.fast)
            if self.backwards:
                x = self.backwards[i](x, torch.zeros_like(memory), self.fast)
        *model, noise, doubt = self.state_space(
            self.decoder(x, patches, self.fast), power, advance * (not self.mask)
        )
        posterior = (FastKalman.apply if self.fast else kalman)(*noisy, *model, noise)
        real, imaginary, variance = self.smoothed(*posterior, *model) if self.smooth else posterior
        return Posterior(real, imaginary, variance.detach() * doubt, noise)
