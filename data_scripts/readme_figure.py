"""Redraw docs/before-after.png: python data_scripts/readme_figure.py [PNG]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import ssmlib
from ssmlib.lab import corpus, plots

if __name__ == "__main__":
    [mixture] = corpus().conditions(["FAC"], ["M"], seconds=4)
    signals = {"Noisy": mixture.noisy, "ssmlib.enhance": ssmlib.enhance(mixture.noisy, mixture.rate)}
    with plt.style.context(plots.STYLE):
        picture = plots.png(plots.spectrograms(signals, mixture.rate))
    usual = Path(__file__).parents[1] / "docs" / "before-after.png"
    Path(sys.argv[1] if sys.argv[1:] else usual).write_bytes(picture)
