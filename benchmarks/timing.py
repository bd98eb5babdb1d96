"""What every benchmark shares. Times are CPU seconds of this process, on one core."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

Size = TypeVar("Size")


def size(full: Size, tiny: Size) -> Size:
    """`run.py --tiny` only shows that each benchmark works. Its figures mean nothing."""
    return tiny if os.environ.get("SSMLIB_TINY") else full


def seconds(call: Callable[[], object], budget: float = 0.5, warm_up: bool = True) -> float:
    """The least time of one call, over as many calls as fit the budget, after one that compiles."""
    if warm_up:
        call()
    times: list[float] = []
    while sum(times) < budget and len(times) < size(1000, 1):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def report(
    what: str, value: float, unit: str = "×", *, least: float | None = None, most: float | None = None
) -> None:
    """Print one figure, with its target if it has one."""
    line = f"{what:<68} {value:9.4g} {unit}"
    if least is not None:
        line += f"  (target {least:g} or more: {'met' if value >= least else 'MISSED'})"
    if most is not None:
        line += f"  (target {most:g} or less: {'met' if value <= most else 'MISSED'})"
    print(line, flush=True)


def compare(
    what: str, ours: Callable[[], object], theirs: Callable[[], object], least: float | None = None
) -> None:
    """Print how many times faster `ours` is than `theirs`."""
    report(what, seconds(theirs) / seconds(ours), least=least)
