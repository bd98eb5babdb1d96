"""Several small particle filters in place of one large one (§4.3)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.base import Core, Estimate, NoiseModel

WORTH_A_THREAD = 2000  # samples


@dataclass(frozen=True)
class Averaged(Core):
    """The mean of `copies` independent runs of a core.

    The runs share the processors that numba may use: all of them, unless `NUMBA_NUM_THREADS` says fewer,
    as it does in a worker process. The result is the same either way. Diagnostics are summed.
    """

    core: Core
    copies: int = 2

    def __post_init__(self) -> None:
        require(self.copies >= 1, "copies must be at least 1")

    @property
    def delay(self) -> int:
        return self.core.delay

    @property
    def label(self) -> str:
        return self.core.label

    @property
    def tracks_noise(self) -> bool:
        return self.core.tracks_noise

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> list[Any]:
        seeds = np.random.SeedSequence(seed).generate_state(self.copies)
        return [self.core.start(lanes, int(own), noise_order) for own in seeds]

    def process(self, state: list[Any], block: Array, noise: NoiseModel | None) -> Estimate:
        config: Any = numba.config
        with ThreadPoolExecutor(config.NUMBA_NUM_THREADS) as pool:
            spread = pool.map if block.size >= WORTH_A_THREAD else map
            runs = list(spread(lambda own: self.core.process(own, block, noise), state))
        speech = np.array([run.speech for run in runs])
        variance = np.mean([run.variance for run in runs], axis=0) + speech.var(axis=0)
        diagnostics = {
            key: np.sum([run.diagnostics[key] for run in runs], axis=0) for key in runs[0].diagnostics
        }
        return Estimate(speech.mean(axis=0), variance, diagnostics)
