"""The book's look, spectrograms, and audio players."""

import base64
import html
import io
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soundfile
import soxr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from ssmlib._types import Array

STYLE = Path(__file__).with_name("book.mplstyle")
RANGE_DB = 70
_DIRECTIONS = ((-1, 0), (1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
_MP3_RATES = (16_000, 24_000, 32_000, 48_000)


def png(figure: Figure) -> bytes:
    """The figure with a 256-colour palette, which takes a third of the space."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", dpi=120, facecolor="white", pil_kwargs={"compress_level": 0})
    plt.close(figure)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(packed, "png")
    return packed.getvalue()


def spectrograms(signals: Mapping[str, Array], rate: int) -> Figure:
    """One panel for each signal, all on one colour scale."""
    length = round(0.025 * rate)
    levels = {}
    for label, signal in signals.items():
        frames = sliding_window_view(signal, length)[:: max(length // 4, len(signal) // 800)]
        levels[label] = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(length))).T + 1e-30)
    peak = max(level.max() for level in levels.values())
    columns = len(signals) if len(signals) < 4 else 2 if len(signals) == 4 else 3
    rows = -(-len(signals) // columns)
    size = (7.5, 0.6 + 1.9 * rows)
    figure, axes = plt.subplots(rows, columns, sharex=True, sharey=True, squeeze=False, figsize=size)
    for axis in axes.flat[len(signals) :]:
        axis.set_visible(False)
    for axis, (label, level) in zip(axes.flat, levels.items(), strict=False):
        extent = (0, len(signals[label]) / rate, 0, rate / 2000)
        scale = {"cmap": "magma", "vmin": -RANGE_DB, "vmax": 0}
        image = axis.imshow(level - peak, origin="lower", aspect="auto", extent=extent, **scale)
        axis.set_title(label, parse_math=False)
        axis.grid(False)
    figure.supxlabel("Time (s)", size="medium")
    figure.supylabel("Frequency (kHz)", size="medium")
    figure.colorbar(image, ax=axes, label="Level (dB re peak)", aspect=15 * rows)
    return figure


def _mp3(signal: Array, rate: int) -> bytes:
    coded_rate = next((allowed for allowed in _MP3_RATES if allowed >= rate), _MP3_RATES[-1])
    file, resampled = io.BytesIO(), soxr.resample(signal, rate, coded_rate)
    soundfile.write(file, resampled, coded_rate, format="MP3", compression_level=0.2)
    return file.getvalue()


def players(signals: Mapping[str, Array], rate: int) -> str:
    """HTML players that share one gain, so that a quieter signal sounds quieter."""
    gain = 0.9 / (max(np.abs(signal).max() for signal in signals.values()) or 1)
    figures = []
    for label, signal in signals.items():
        data = base64.b64encode(_mp3(np.ascontiguousarray(gain * signal), rate)).decode()
        player = f'<audio controls style="width:15em" src="data:audio/mpeg;base64,{data}"></audio>'
        figures.append(f"<div><small>{html.escape(label)}</small><br>{player}</div>")
    layout = "display:flex;flex-wrap:wrap;gap:.6em"
    return f'<div class="players tex2jax_ignore mathjax_ignore" style="{layout}">{"".join(figures)}</div>'


def label_points(axis: Axes, points: Mapping[str, tuple[float, float]]) -> None:
    """Name each point, on the first side where the name covers no other name or point."""
    axis.figure.canvas.draw()
    at = {name: axis.transData.transform(point) for name, point in points.items()}
    taken = [Bbox(np.array([pixel - 3, pixel + 3])) for pixel in at.values()]
    spots = [np.multiply(direction, reach) for reach in (4, 12, 22, 34) for direction in _DIRECTIONS]
    line = {"arrowstyle": "-", "linewidth": 0.4, "color": "grey", "shrinkA": 0}
    pixels = axis.figure.dpi / 72
    for name, point in points.items():
        label = axis.annotate(name, point, (0, 0), textcoords="offset points", size=8, arrowprops=line)
        half = np.array(Text.get_window_extent(label).size) / 2
        for spot in spots:
            centre = spot * pixels + np.sign(spot) * half
            box = Bbox(at[name] + centre + np.array([-half, half]))
            if not box.count_overlaps(taken) and axis.bbox.count_contains(box.corners()) == 4:
                break
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
        label.set(position=centre / pixels, ha="center", va="center", in_layout=False, bbox=backing)
        taken.append(box)
