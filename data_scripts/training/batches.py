"""From scenes to the chunks of spectra that one update takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from ssmlib.enhancers.learned.bands import EDGES, LOW_BANDS, LOW_BINS
from ssmlib.enhancers.learned.features import Features, nominal_advance
from ssmlib.enhancers.learned.layers import CHANNELS, TOKENS
from ssmlib.enhancers.learned.windows import learned_stft, window_pair
from training.model import COLUMNS
from training.pools import RATE, Signal
from training.scenes import STEP_S, Scene

SIZE = 512
_HIGH_EDGES = EDGES[LOW_BANDS:]


class Chunk(NamedTuple):
    """Spectra have their real and imaginary parts last. `scale` brings the talker to unit power."""

    features: Tensor
    noisy: Tensor
    clean: Tensor
    scale: Tensor


class Frames:
    """The library's STFT, for batches and with gradients. Synthesis is at 16 kHz."""

    def __init__(self, hop_ms: float, device: torch.device) -> None:
        self.hop_ms, self.hop = hop_ms, round(hop_ms * RATE / 1000)
        self.synthesis = torch.tensor(window_pair(SIZE, self.hop)[1], dtype=torch.float32, device=device)
        advance = np.pad(nominal_advance(learned_stft(RATE, hop_ms)), (0, COLUMNS - LOW_BINS))
        self.advance = torch.tensor(
            np.stack([advance.real, advance.imag]), dtype=torch.float32, device=device
        )
        self.hann = torch.hann_window(SIZE, device=device) / (3 * SIZE / 8) ** 0.5

    def analyse(self, audio: Signal, rate: int) -> Tensor:
        """Scaled so that the bins up to 8 kHz are those of the same sound at 16 kHz."""
        size, hop = SIZE * rate // RATE, self.hop * rate // RATE
        window = torch.tensor(window_pair(size, hop)[0] * RATE / rate, dtype=torch.float32)
        return torch.fft.rfft(torch.from_numpy(np.pad(audio, (size - hop, 0))).unfold(0, size, hop) * window)

    def whole(self, scene: Scene) -> Chunk:
        noisy, clean = self.analyse(scene.noisy, scene.rate), self.analyse(scene.clean, scene.rate)
        features = Features(learned_stft(scene.rate, self.hop_ms), scene.rate)(noisy.numpy())
        # Noise far above the talker counts as if the talker were louder, or one slam would outweigh a batch.
        noise = (scene.noisy - scene.clean).reshape(len(scene.level), -1).var(axis=1)
        level = ndimage.maximum_filter1d(scene.level + ndimage.uniform_filter1d(noise, 15).clip(0) / 20, 11)
        steps = (np.arange(len(noisy)) * self.hop_ms / 1000 / STEP_S).astype(int)
        scale = torch.from_numpy(level[steps] ** np.float32(-0.5))
        noisy, clean = map(torch.view_as_real, _columns(noisy, clean))
        return Chunk(torch.from_numpy(features), noisy, clean, scale)

    def synthesise(self, spectra: Tensor) -> Tensor:
        """(batch, frames, LOW_BINS) to (batch, samples): the hops that two frames cover."""
        tails = torch.fft.irfft(spectra)[..., -2 * self.hop :] * self.synthesis
        return (tails[:, :-1, self.hop :] + tails[:, 1:, : self.hop]).flatten(1)

    def as_heard(self, real: Tensor, imaginary: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
        """The real and imaginary spectra of the resynthesised sound up to 8 kHz, whatever the hop."""
        sound = self.synthesise(
            torch.complex(real[..., :LOW_BINS] * scale, imaginary[..., :LOW_BINS] * scale)
        )
        heard = torch.view_as_real(torch.fft.rfft(sound.unfold(1, SIZE, SIZE // 2) * self.hann))
        return heard[..., 0].contiguous(), heard[..., 1].contiguous()


def _columns(noisy: Tensor, clean: Tensor) -> tuple[Tensor, Tensor]:
    """Each band above 8 kHz becomes one bin with its mean powers and correlation.

    Those bands get one real gain each, whose squared error depends on nothing else.
    """
    if noisy.shape[1] == LOW_BINS:
        return F.pad(noisy, (0, COLUMNS - LOW_BINS)), F.pad(clean, (0, COLUMNS - LOW_BINS))

    def mean_product(a: Tensor, b: Tensor) -> Tensor:
        product = torch.view_as_real(a[:, LOW_BINS:]).numpy() * torch.view_as_real(b[:, LOW_BINS:]).numpy()
        sums = np.add.reduceat(product.reshape(len(a), -1), 2 * (_HIGH_EDGES[:-1] - LOW_BINS), axis=1)
        return torch.from_numpy(sums / np.diff(_HIGH_EDGES).astype(np.float32))

    y = mean_product(noisy, noisy).sqrt()
    along = mean_product(noisy, clean) / (y + 1e-12)
    s = torch.complex(along, (mean_product(clean, clean) - along**2).relu().sqrt())
    return torch.cat([noisy[:, :LOW_BINS], y], dim=1), torch.cat([clean[:, :LOW_BINS], s], dim=1)


class Streams:
    """Scenes in progress, each with the network's memory of it. An update takes the next chunk of a few."""

    def __init__(self, scenes: Callable[[int], Chunk], count: int, frames: int, blocks: int) -> None:
        self._scenes, self._frames = scenes, frames
        self.numbers, self.positions = torch.arange(count), torch.zeros(count, dtype=torch.long)
        self.memory = torch.zeros(blocks, count, TOKENS, CHANNELS)
        self._held: dict[int, Chunk] = {}

    def take(self, chosen: list[int]) -> Chunk:
        return Chunk(*map(torch.stack, zip(*map(self._next, chosen), strict=True)))

    def _next(self, i: int) -> list[Tensor]:
        if i not in self._held:
            self._held[i] = self._scenes(int(self.numbers[i]))
        whole, start = self._held[i], int(self.positions[i]) * self._frames
        if start + self._frames > len(whole.scale):
            self.numbers[i], self.positions[i], self.memory[:, i] = self.numbers.max() + 1, 0, 0
            del self._held[i]
            return self._next(i)
        self.positions[i] += 1
        return [part[start : start + self._frames] for part in whole]
