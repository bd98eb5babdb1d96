"""Recent samples, newest first."""

from ssmlib._jit import inline
from ssmlib._types import Array


@inline
def push(row: Array, first: int, end: int, value: float) -> None:
    """Put `value` at the front of `row[first:end]`, which may be empty, and drop its last element."""
    for j in range(end - 1, first, -1):
        row[j] = row[j - 1]
    if end > first:
        row[first] = value
