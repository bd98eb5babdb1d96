"""Before and after pictures of a recording of any length."""

import threading
from pathlib import Path

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, power_of

_COLUMNS = 2048
_RANGE_DB = 80
_DRAWING = threading.Lock()  # matplotlib's fonts are shared between threads


class Spectrogram:
    """The first channel's power in at most `_COLUMNS` columns, which merge in pairs as the signal grows."""

    def __init__(self, rate: int) -> None:
        self.rate, self.samples = rate, 0
        self._stft = Stft.at(max(rate, 1000))
        self._sums, self._counts = np.zeros((_COLUMNS, self._stft.bins)), np.zeros(_COLUMNS)
        self._frames, self._frames_per_column = 0, 1

    def add(self, block: Array) -> None:
        """Take the next samples, shape (samples, channels)."""
        power = power_of(self._stft.analyse(block[:, 0]))
        frames = self._frames + np.arange(len(power))
        self._frames, self.samples = self._frames + len(power), self.samples + len(block)
        while self._frames > _COLUMNS * self._frames_per_column:
            self._frames_per_column *= 2
            for table in (self._sums, self._counts):
                table[: _COLUMNS // 2], table[_COLUMNS // 2 :] = table[::2] + table[1::2], 0
        np.add.at(self._sums, frames // self._frames_per_column, power)
        np.add.at(self._counts, frames // self._frames_per_column, 1)

    def decibels(self) -> Array:
        """Shape (bins, columns)."""
        used = max(1, np.count_nonzero(self._counts))
        return 10 * np.log10(self._sums[:used].T / np.maximum(self._counts[:used], 1) + 1e-30)


def save_comparison(before: Spectrogram, after: Spectrogram, title: str, path: Path) -> None:
    """Write both to a PNG, on one colour scale."""
    with _DRAWING:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(10, 5.5), layout="constrained")
        panels = figure.subplots(2, sharex=True)
        top = before.decibels().max()
        extent = (0, max(before.samples, 1) / before.rate, 0, before.rate / 2000)
        style = {"origin": "lower", "aspect": "auto", "cmap": "magma", "vmin": -_RANGE_DB, "vmax": 0}
        for axes, spectrogram, name in zip(panels, (before, after), ("Before", "After"), strict=True):
            image = axes.imshow(spectrogram.decibels() - top, extent=extent, **style)
            axes.set(title=name, ylabel="Frequency (kHz)")
        panels[-1].set_xlabel("Time (s)")
        figure.colorbar(image, ax=panels, label="Power (dB below the input's peak)")
        figure.suptitle(title.encode(errors="replace").decode(), parse_math=False)
        figure.savefig(path, format="png")
