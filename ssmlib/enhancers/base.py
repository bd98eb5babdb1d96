"""What every enhancer is: a frozen description that starts a stateful block processor."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, Protocol

from ssmlib._types import Array

SPEECH, VARIANCE, NOISE = range(3)
"""The rows of a processor's output: the speech estimate, its posterior variance (NaN from a method that
has none), and the noise variance that the method assumed."""


class Processor(Protocol):
    """An enhancer at work on one signal.

    It can be copied and pickled, so it keeps no closure: a copy would share that closure's state.
    """

    @property
    def delay(self) -> int:
        """After n samples in, at least `n - delay` have come out."""

    def process(self, block: Array) -> Array:
        """Take any number of float64 samples, shape (n,); return those that are ready, shape (3, m).

        Output sample i estimates input sample i, however the input is cut into blocks. The caller
        drains the last ones by feeding `delay` more. A binaural processor maps (2, n) to (3, 2, m).
        """


class Enhancer(ABC):
    """A method and its settings. Subclasses are frozen dataclasses, so a value is also a cache key."""

    channels: ClassVar[int] = 1
    """Channels that one processor takes together. With 1, each channel gets a processor of its own."""

    @property
    def max_rate(self) -> int | None:
        """Above this rate the adapter gives the method the low band and cleans the rest itself."""
        return None

    @property
    def max_seconds(self) -> float | None:
        """Set by a method that needs the whole signal: its processor gets one block, and returns it all."""
        return None

    @property
    def label(self) -> str:
        """The method's row in a table."""
        return type(self).__name__

    @abstractmethod
    def start(self, rate: int, seed: int) -> Processor:
        """A fresh processor for a signal of `rate` Hz."""

    def start_together(self, rate: int, seed: int, channels: int) -> Processor | None:
        """One processor for several channels, from a method that can take any number of them together."""
        return None


def require(condition: bool, message: str) -> None:
    """Refuse a setting."""
    if not condition:
        raise ValueError(message)


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is not among `choices`, and list them."""
    require(value in choices, f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
