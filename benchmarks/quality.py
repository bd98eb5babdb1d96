"""Quality on one fixed test set: python benchmarks/quality.py [METHOD ...]

There are 35 clips of about 7 s at 16 kHz: two TIMIT sentences each, in seven NOISEX-92 noises at −5 to 15 dB.
By default it scores the installed peers, and the named methods that take one channel and are not fullband.
"""

import itertools
import sys
from collections.abc import Iterator

import numpy as np
from timing import size

from ssmlib.enhancers.named import METHODS, named
from ssmlib.lab import Mixture, average, peers, run
from ssmlib.lab.corpora import downloads
from ssmlib.lab.corpora.editing import read

RATE = 16_000
NOISES = ("babble", "factory1", "factory2", "volvo", "white", "leopard", "f16")


def clips() -> Iterator[Mixture]:
    """The talkers take turns, and none repeats a sentence."""
    unique = [path for path in downloads.listing("timit") if "/sa" not in path]  # all talkers say sa1 and sa2
    talkers = [list(paths) for _, paths in itertools.groupby(unique, lambda path: path.split("/")[1])]
    rng = np.random.default_rng(0)
    for index, (name, snr) in enumerate(
        itertools.product(size(NOISES, NOISES[:1]), range(-5, size(16, 0), 5))
    ):
        turn, talker = divmod(index, len(talkers))
        sentences = (read(downloads.fetch(path), RATE) for path in talkers[talker][2 * turn : 2 * turn + 2])
        clean = np.pad(
            np.hstack([np.pad(sentence, (RATE // 2, 0)) for sentence in sentences]), (0, RATE // 4)
        )
        recording = read(downloads.fetch(f"noisex/{name}.wav"), RATE)
        start = rng.integers(max(1, len(recording) - len(clean)))
        noise = recording.take(start + np.arange(len(clean)), mode="wrap")
        yield Mixture(0.03 * clean / clean.std(), 0.03 * noise / noise.std() * 10 ** (-snr / 20), RATE, name)


if __name__ == "__main__":
    ours = {
        n: n for n, m in METHODS.items() if named(n).channels == 1 and not m.recipe.startswith("recipes:")
    }
    methods = {name: peers.installed().get(name, name) for name in sys.argv[1:]} or ours | peers.installed()
    results = run(methods, clips(), measures=["wpesq", "stoi", "si_sdr"])
    print(average(results, by=None).round(3).to_string())
