"""The learned Kalman filter in PyTorch. `ssmlib.enhancers.learned` runs the same in numba."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ssmlib.enhancers.learned.features import (
    BANDS,
    BINS_PER_COARSE_BAND,
    FINE_BINS,
)
from ssmlib.enhancers.learned.kalman import MAX_LOG_ODDS, MAX_LOG_SCALE
from ssmlib.enhancers.learned.network import CHANNELS, DECODER_CHANNELS, GRUS, OUTPUTS, PATCH, TOKENS
from training.recurrences import FastGRU, FastKalman


class Encoder(nn.Module):
    """Each token starts from its own four bands and its two neighbours'."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Linear(3 * PATCH, CHANNELS)
        self.position = nn.Parameter(0.1 * torch.randn(TOKENS, CHANNELS))

    def forward(self, patches: Tensor) -> Tensor:
        padded = F.pad(patches, (0, 0, 1, 1))
        x = self.patches(torch.cat([padded[..., i : i + TOKENS, :] for i in range(3)], dim=-1))
        return (x + self.position.to(x.dtype)).relu_()


class Mixer(nn.Module):
    """Lets each token be gated by all the others, across frequency."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(CHANNELS, CHANNELS)
        self.value = nn.Linear(CHANNELS, CHANNELS)
        distance = torch.arange(TOKENS)[:, None] - torch.arange(TOKENS)
        self.across = nn.Parameter(0.3 * 0.7 ** distance.abs())
        self.merge = nn.Linear(CHANNELS, CHANNELS)

    def forward(self, x: Tensor) -> Tensor:
        values = F.relu(self.value(x)).flatten(0, 1)
        across = self.across.to(x.dtype).expand(len(values), -1, -1)
        return x + self.merge(self.gate(x) * torch.bmm(across, values).view_as(x))


class Decoder(nn.Module):
    """From tokens, and their bands' features again, to four numbers a band."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(CHANNELS + PATCH, DECODER_CHANNELS)
        self.out = nn.Linear(DECODER_CHANNELS, BANDS // TOKENS * OUTPUTS)

    def forward(self, x: Tensor, patches: Tensor) -> Tensor:
        out = self.out(F.relu(self.hidden(torch.cat([x, patches], dim=-1))))
        return out.float().unflatten(-1, (-1, OUTPUTS)).flatten(-3, -2)


def state_space(out: Tensor, power: Tensor, advance: Tensor) -> tuple[Tensor, ...]:
    """The transition's two parts, and the excitation and noise variances, for every bin."""

    def to_bins(x: Tensor) -> Tensor:
        coarse = x[..., FINE_BINS:, None].expand(-1, -1, -1, BINS_PER_COARSE_BAND)
        return torch.cat([x[..., :FINE_BINS], coarse.flatten(-2), x[..., -1:]], dim=-1)

    odds, scale, z_re, z_im = out.unbind(-1)
    bound = torch.rsqrt(1 + z_re**2 + z_im**2)
    z_re, z_im = to_bins(z_re * bound), to_bins(z_im * bound)
    odds = (2 * odds).clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS)
    scale = scale.clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp()
    return (
        z_re * advance[0] - z_im * advance[1],
        z_re * advance[1] + z_im * advance[0],
        power * to_bins(scale * torch.sigmoid(odds)),
        power * to_bins(scale * torch.sigmoid(-odds)),
    )


def local_power(noisy: Tensor) -> Tensor:
    """The noisy power averaged over three bins, which sets the scale of both variances."""
    power = F.pad(noisy.real**2 + noisy.imag**2, (1, 1))
    return 0.5 * power[..., 1:-1] + 0.25 * (power[..., :-2] + power[..., 2:]) + 1e-12


def kalman(*inputs: Tensor) -> tuple[Tensor, ...]:
    """x[t] = a[t] x[t-1] + excitation, seen in noise: the posterior mean's parts and variance."""
    y_re, y_im, a_re, a_im, excitation, noise = inputs
    frames = zip(torch.complex(y_re, y_im), torch.complex(a_re, a_im), excitation, noise, strict=True)
    x = p = torch.zeros_like(noise[0])
    posterior = []
    for y, a, q, r in frames:
        prior = (a.real**2 + a.imag**2) * p + q
        gain = prior / (prior + r)
        x, p = a * x + gain * (y - a * x), gain * r
        posterior.append(torch.stack([x.real, x.imag, p]))
    return torch.stack(posterior, dim=1).unbind()


class Model(nn.Module):
    """With `mask`, the transition is zero and the filter is a plain gain between 0 and 1."""

    def __init__(self, *, mask: bool = False) -> None:
        super().__init__()
        self.mask, self.fast = mask, False
        self.encoder = Encoder()
        self.grus = nn.ModuleList(nn.GRU(CHANNELS, CHANNELS) for _ in range(GRUS))
        self.mixers = nn.ModuleList(Mixer() for _ in range(GRUS + 1))
        self.decoder = Decoder()
        self.state_space = state_space

    def speed_up_for_cpu(self, *, compiled: bool) -> None:
        self.fast = True
        if compiled:
            self.state_space = torch.compile(state_space, dynamic=False)

    def forward(
        self, features: Tensor, noisy: Tensor, advance: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The speech spectra, their variance, the noise variance, and the GRUs' last state.

        Time comes first: `features` is (frames, batch, BANDS, FEATURES) and `noisy` is
        (frames, batch, BINS). `state` is (GRUS, batch, TOKENS, CHANNELS).
        """
        patches = features.reshape(*features.shape[:2], TOKENS, -1)
        if torch.is_autocast_enabled(patches.device.type):
            patches = patches.bfloat16()
        x = self.mixers[0](self.encoder(patches))
        last = []
        for gru, mixer, initial in zip(self.grus, self.mixers[1:], state.flatten(1, 2), strict=True):
            if self.fast:
                memory = FastGRU.apply(x.flatten(1, 2).float(), initial, *gru.parameters())
            else:
                memory = gru(x.flatten(1, 2), initial[None].contiguous())[0].float()
            memory = memory.view_as(x)
            last.append(memory[-1].detach())
            x = mixer(x + memory.to(x.dtype))
        turn = torch.stack([advance.real, advance.imag]) * (not self.mask)
        model = self.state_space(self.decoder(x, patches), local_power(noisy), turn)
        inputs = (v.flatten(1) for v in (noisy.real, noisy.imag, *model))
        posterior = (FastKalman.apply if self.fast else kalman)(*inputs)
        x_re, x_im, variance = (v.view(noisy.shape) for v in posterior)
        return torch.complex(x_re, x_im), variance, model[-1], torch.stack(last)
