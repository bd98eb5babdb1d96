"""Two enhancers' estimates, mixed (§4.2)."""

from dataclasses import dataclass

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import NOISE, SPEECH, Enhancer, require, require_choice

PRIOR = 0.01  # the variance of the share at the start


@tight_kernel
def track_share(
    state: Array, difference: Array, residual: Array, noise: Array, drift: float, out: Array
) -> None:
    """Eq. 21 as a scalar Kalman filter: z − x̃ = λ (x̂ − x̃) + noise. `state` is λ and its variance."""
    for k in range(len(out)):
        state[1] += drift**2
        gain = state[1] * difference[k] / (state[1] * difference[k] ** 2 + noise[k])
        state[0] = out[k] = min(max(state[0] + gain * (residual[k] - state[0] * difference[k]), 0.0), 1.0)
        state[1] *= 1 - gain * difference[k]


@dataclass(frozen=True)
class Combine(Enhancer):
    """λ times the first estimate plus 1 − λ times the second.

    The variance and the noise that it reports are the first enhancer's.

    Parameters
    ----------
    share : λ, or where it starts.
    mixing : "average" keeps λ fixed. "kalman" tracks it with eq. 21, within 0 and 1. That filter can only
        compare the estimates with the noisy signal, so it favours the one that keeps more noise.
    drift : σλ.
    """

    first: Enhancer
    second: Enhancer
    share: float = 0.5
    mixing: str = "average"
    drift: float = 1e-3

    def __post_init__(self) -> None:
        require(0 <= self.share <= 1, "share must be from 0 to 1")
        require_choice("mixing", self.mixing, ("average", "kalman"))
        require(self.first.channels == self.second.channels == 1, "only monaural enhancers can be combined")

    @property
    def max_rate(self) -> int | None:
        return min(filter(None, (self.first.max_rate, self.second.max_rate)), default=None)

    @property
    def max_seconds(self) -> float | None:
        return min(filter(None, (self.first.max_seconds, self.second.max_seconds)), default=None)

    @property
    def label(self) -> str:
        return f"{self.first.label}+{self.second.label}" + (" (eq. 21)" if self.mixing == "kalman" else "")

    def start(self, rate: int, seed: int) -> "_Combine":
        return _Combine(self, rate, seed)


class _Combine:
    def __init__(self, method: Combine, rate: int, seed: int) -> None:
        self._method, self._share = method, np.array([method.share, PRIOR])
        self._parts = [(part.start(rate, seed), Queue(3)) for part in (method.first, method.second)]
        self._noisy = Queue()
        self.delay = max(processor.delay for processor, _ in self._parts)

    def process(self, block: Array) -> Array:
        self._noisy.push(block)
        for processor, queue in self._parts:
            queue.push(processor.process(block))
            if self._method.max_seconds and processor.delay:  # there will be no later block to drain it
                queue.push(processor.process(np.zeros(processor.delay)))
        ready = min(len(self._noisy), *(len(queue) for _, queue in self._parts))
        first, second = (queue.pop(ready) for _, queue in self._parts)
        difference, residual = first[SPEECH] - second[SPEECH], self._noisy.pop(ready) - second[SPEECH]
        share = np.full(ready, float(self._method.share))
        if self._method.mixing == "kalman":
            track_share(
                self._share, difference, residual, first[NOISE].copy(), float(self._method.drift), share
            )
        first[SPEECH] = second[SPEECH] + share * difference
        return first
