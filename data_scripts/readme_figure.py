"""Redraw docs/before-after.png: python data_scripts/readme_figure.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import ssmlib
from ssmlib.lab import corpus, plots

if __name__ == "__main__":
    [mixture] = corpus().conditions(["FAC"], ["M"], seconds=4)
    signals = {"Noisy": mixture.noisy, "ssmlib.enhance": ssmlib.enhance(mixture.noisy, mixture.rate)}
    with plt.rc_context(plots.STYLE):
        picture = plots.png(plots.spectrograms(signals, mixture.rate))
    (Path(__file__).parents[1] / "docs" / "before-after.png").write_bytes(picture)
