"""A queue of samples, for lining up streams that arrive at different times."""

import numpy as np

from ssmlib._types import Array


class Queue:
    """First in, first out, along the last axis.

    It starts with `zeros` zeros, which delays a stream, or drops its first `skip` samples, which
    advances one.
    """

    def __init__(self, *shape: int, zeros: int = 0, skip: int = 0) -> None:
        self._held = np.zeros((*shape, zeros))
        self._skip = skip

    def __len__(self) -> int:
        return self._held.shape[-1]

    def push(self, block: Array) -> None:
        dropped = min(self._skip, block.shape[-1])
        self._skip -= dropped
        self._held = np.concatenate([self._held, block[..., dropped:]], axis=-1)

    def pop(self, count: int | None = None, keep: int = 0) -> Array:
        """Remove and return the oldest `count` samples, or all. `keep` more are returned but stay."""
        count = len(self) if count is None else count
        taken, self._held = self._held[..., : count + keep], self._held[..., count:]
        return taken
