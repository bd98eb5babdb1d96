"""What training minimises. Speech has unit power, and spectra are (batch, frames, 257)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ssmlib.enhancers.learned.bands import LOW_BINS
from training.model import Posterior

_HERTZ = np.arange(257) * 31.25


def _bands(edges: np.ndarray) -> Tensor:
    """(bins, bands): the share of each bin that lies in each band."""
    top = np.minimum(_HERTZ[:, None] + 15.625, edges[1:])
    bottom = np.maximum(_HERTZ[:, None] - 15.625, edges[:-1])
    return torch.tensor((top - bottom).clip(min=0) / 31.25, dtype=torch.float32)


def _power(x: Tensor, exponent: float) -> Tensor:
    return torch.exp(exponent * torch.log(x))  # several times faster than pow on a CPU


def compressed_error(x_re: Tensor, x_im: Tensor, s_re: Tensor, s_im: Tensor) -> Tensor:
    """The squared error of spectra raised to the power 0.3: mostly of magnitudes, partly with phase."""
    x_power, s_power = x_re**2 + x_im**2 + 1e-8, s_re**2 + s_im**2 + 1e-8
    x_scale, s_scale = _power(x_power, -0.35), _power(s_power, -0.35)
    magnitude = (x_power.sqrt() * x_scale - s_power.sqrt() * s_scale) ** 2
    phase = (x_re * x_scale - s_re * s_scale) ** 2 + (x_im * x_scale - s_im * s_scale) ** 2
    return (0.7 * magnitude + 0.3 * phase).mean()


class Loss(nn.Module):
    """Spectral error, plus smooth imitations of what PESQ and STOI respond to."""

    def __init__(self) -> None:
        super().__init__()
        barks = np.linspace(0.8, 19.7, 43)
        hertz = 600 * np.sinh(barks / 6)
        kilohertz = (hertz[1:] + hertz[:-1]) / 2000
        hearing_db = 3.64 * kilohertz**-0.8 - 6.5 * np.exp(-0.6 * (kilohertz - 3.3) ** 2)
        self.bark = nn.Buffer(_bands(hertz))
        self.threshold = nn.Buffer(torch.tensor(10 ** (hearing_db / 10), dtype=torch.float32))
        self.third_octaves = nn.Buffer(_bands(150 * 2 ** ((np.arange(16) - 0.5) / 3)))

    def forward(self, x_re: Tensor, x_im: Tensor, s_re: Tensor, s_im: Tensor) -> Tensor:
        """The four terms, for an estimate x of speech s."""
        x_power, s_power = x_re**2 + x_im**2 + 1e-8, s_re**2 + s_im**2 + 1e-8
        error = ((x_re - s_re) ** 2 + (x_im - s_im) ** 2).mean((1, 2))
        level = s_power[..., 11:104].mean((1, 2), keepdim=True) * (93 / 257)
        level = 0.5 * level + 0.3  # PESQ aligns whole sentences, of which a chunk tells little
        return torch.stack([
            compressed_error(x_re, x_im, s_re, s_im),
            10 * torch.log10(error + 3e-3).mean(),
            self.disturbance(x_power @ self.bark / level, s_power @ self.bark / level),
            self.envelope_mismatch(x_power @ self.third_octaves, s_power @ self.third_octaves),
        ])  # fmt: skip

    def disturbance(self, x: Tensor, s: Tensor) -> Tensor:
        """Audible differences of loudness in Bark bands; added sound counts extra, as in PESQ."""
        x, s = 6e6 * x, 6e6 * s  # to the listening level, in units of the threshold of hearing
        total = s.sum(-1, keepdim=True)
        gain = ((total + 5e3) / (x.sum(-1, keepdim=True) + 5e3)).clamp(3e-4, 5)
        x = x * (0.8 * gain + 0.2 * torch.cat([gain[:, :1], gain[:, :-1]], dim=1))

        def loudness(p: Tensor) -> Tensor:
            rise = F.relu(_power(0.5 + 0.5 * p / self.threshold, 0.23) - 1)
            return 0.187 * (2 * self.threshold) ** 0.23 * rise

        x_loud, s_loud = loudness(x), loudness(s)
        audible = F.relu((x_loud - s_loud).abs() - 0.25 * torch.minimum(x_loud, s_loud))
        added = _power((x + 50) / (s + 50), 1.2)
        added = added.clamp(max=12) * torch.sigmoid(2 * (added - 3))
        frames = torch.stack([(audible.square().mean(-1) + 1e-6).sqrt(), (audible * added).mean(-1)])
        frames = 21 * frames * _power((total[..., 0] + 1e5) / 1e7, -0.04)
        frames = torch.minimum(frames, 45 + 0.1 * (frames - 45))
        syllables = ((frames / 10) ** 6).unfold(-1, 20, 10).mean(-1) + 1e-9
        symmetric, asymmetric = 10 * _power(syllables, 1 / 3).mean(-1).sqrt().mean(-1)
        return 0.1 * symmetric + 0.0309 * asymmetric

    def envelope_mismatch(self, x: Tensor, s: Tensor) -> Tensor:
        """One less the correlation of third-octave envelopes over 384 ms, as in STOI."""
        x, s = (v.sqrt().unfold(1, 24, 6) for v in (x, s))
        energy = s.square().sum(-1, keepdim=True)
        x = torch.minimum(x * (energy / x.square().sum(-1, keepdim=True)).sqrt(), 6.6 * s)
        x, s = x - x.mean(-1, keepdim=True), s - s.mean(-1, keepdim=True)
        spread = (x.square().sum(-1) + 1e-6).sqrt() * (s.square().sum(-1) + 1e-6).sqrt()
        active = energy.sum(2)[..., 0] > 20
        return ((1 - (x * s).sum(-1) / spread).mean(-1) * active).sum() / (active.sum() + 1)


def misfit(squared_error: Tensor, variance: Tensor, power: Tensor) -> Tensor:
    """Least when the variance is the *mean* squared error, as a Gaussian likelihood is, but less jumpy."""
    deviation = (variance / power + 1e-4).sqrt()
    return (deviation + (squared_error / power + 1e-4).clamp(max=30) / deviation).mean()


def unheard_terms(estimate: Posterior, noisy: Tensor, clean: Tensor, power: Tensor, scale: Tensor) -> Tensor:
    """The error above 8 kHz, and the misfit of the two variances. Spectra have COLUMNS."""
    high = (part[..., LOW_BINS:] * scale for part in (estimate.real, estimate.imaginary, *clean))
    error = (estimate.real.detach() - clean[0]) ** 2 + (estimate.imaginary.detach() - clean[1]) ** 2
    noise = (noisy[0] - clean[0]) ** 2 + (noisy[1] - clean[1]) ** 2
    variances = misfit(error, estimate.variance, power) + misfit(noise, estimate.noise, power)
    return torch.stack([compressed_error(*high), variances])
