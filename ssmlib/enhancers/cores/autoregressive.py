"""The settings and the input checks that the thesis's cores share."""

from dataclasses import dataclass

import numpy as np

from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.base import Core, NoiseModel

NO_LIMIT = 1e100  # not infinity, whose product with zero is NaN


@dataclass(frozen=True, kw_only=True)
class AutoregressiveCore(Core):
    """A core whose speech model looks `order` samples back.

    `lag` is the number of later samples that an estimate waits for, J − 1 in §4.1. The default,
    `order - 1`, costs nothing because the state already holds those samples.

    `headroom` is not in the thesis: the filter starts afresh when its estimate exceeds this many times the
    noisy signal's recent peak (see `filters.headroom`). With None it can diverge on a tone, and starts afresh
    only when its numbers overflow.
    """

    order: int = 15
    lag: int | None = None
    headroom: float | None = 2.0

    def __post_init__(self) -> None:
        require(1 <= self.order <= 64, "order must be from 1 to 64")
        require(0 <= self.delay <= 1024, "lag must be from 0 to 1024")
        require(self.ceiling >= 1, "headroom must be at least 1")

    @property
    def ceiling(self) -> float:
        """`headroom` for a kernel."""
        return NO_LIMIT if self.headroom is None else float(self.headroom)

    @property
    def delay(self) -> int:
        return self.order - 1 if self.lag is None else self.lag


def kernel_inputs(
    block: Array, noise: NoiseModel | None, lanes: int, noise_order: int
) -> tuple[Array, Array, Array, Array]:
    """z, b and r in the one memory layout that kernels are compiled for, and room for their output.

    Kernels check no bounds, so the shapes are checked here.
    """
    if noise is None:
        raise ValueError("this core needs a noise model")
    z, b, r = (np.require(array, float, ["C", "W"]) for array in (block, *noise))
    frames = len(r)
    shapes = (len(z), b.shape, r.shape) == (lanes, (frames, lanes, noise_order), (frames, lanes))
    require(shapes, f"this core was started for {lanes} lanes and noise of order {noise_order}")
    require(z.shape[1] % frames == 0 if frames else not z.size, "a block must be a whole number of frames")
    return z, b, r, np.zeros((2, *z.shape))
