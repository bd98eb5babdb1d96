"""What every core is. A core knows nothing of bands, files or sample rates."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from ssmlib._types import Array


class NoiseModel(NamedTuple):
    """Eq. 5 for each frame of a block and each lane. White noise is order 0.

    The frames share the block's samples equally.
    """

    coefficients: Array  # (frames, lanes, noise order)
    variance: Array  # (frames, lanes): of the excitation, above zero


class Estimate(NamedTuple):
    """A core's output, each part (lanes, samples) and `delay` samples late."""

    speech: Array
    variance: Array
    diagnostics: dict[str, Array]


class Core(ABC):
    """A filter and its settings. Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def delay(self) -> int:
        """Output sample k estimates input sample `k - delay` (§4.1)."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The thesis's name for this filter."""

    @property
    def tracks_noise(self) -> bool:
        """Whether the core finds the noise level itself (§8.3), and so takes no noise model."""
        return False

    @abstractmethod
    def start(self, lanes: int, seed: int, noise_order: int = 0) -> Any:
        """Fresh state for `lanes` independent signals, such as bands."""

    @abstractmethod
    def process(self, state: Any, block: Array, noise: NoiseModel | None) -> Estimate:
        """Filter a block, shape (lanes, samples), and update `state` in place.

        A block is a whole number of the noise model's frames, which keep one length throughout.
        Frame-wise cores refit their speech model on those same frames.
        """
