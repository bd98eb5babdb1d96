"""Long signals, a stretch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from ssmlib._types import Array

PAUSE_SECONDS = 0.1


class Blocks:
    """Reads any number of samples from blocks of shape (samples, channels)."""

    def __init__(self, blocks: Iterable[Array], channels: int) -> None:
        self._blocks, self._held = iter(blocks), np.zeros((0, channels))

    def peek(self, count: int) -> Array:
        """The next `count` samples, or as many as are left."""
        parts, length = [self._held], len(self._held)
        while length < count and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            length += len(block)
        self._held = np.concatenate(parts) if len(parts) > 1 else self._held
        return self._held[:count]

    def take(self, count: int) -> Array:
        """`peek`, and move on."""
        samples = self.peek(count)
        self._held = self._held[count:]
        return samples


def energies(samples: Array, step: int) -> Array:
    """The energy of each whole run of `step` samples, over all channels."""
    runs = samples[: len(samples) // step * step].reshape(-1, step * samples[:1].size or 1)
    return np.einsum("rn,rn->r", runs, runs)


def sections(clean: Blocks, test: Blocks, rate: int, seconds: float) -> Iterator[tuple[Array, Array]]:
    """What the two have in common, in stretches of at most `seconds` that end in the quietest pauses."""
    longest, step = round(seconds * rate), round(PAUSE_SECONDS * rate)
    while (count := min(len(side.peek(longest + 1)) for side in (clean, test))) > longest:
        first = longest // 2
        cut = first + step * int(energies(clean.peek(longest * 3 // 4)[first:], step).argmin()) + step // 2
        yield clean.take(cut), test.take(cut)
    yield clean.take(count), test.take(count)
