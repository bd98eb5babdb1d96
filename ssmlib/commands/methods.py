"""The list of methods, with the delay and speed that were measured for each."""

import csv

from ssmlib._sources import DATA
from ssmlib.enhancers.named import DEFAULT, METHODS

TIMINGS = DATA / "method_timings.csv"
"""Written by data_scripts/time_methods.py."""


def listing() -> str:
    """A table for the terminal."""
    with TIMINGS.open(encoding="utf-8") as file:
        timings = {row["method"]: row for row in csv.DictReader(file)}
    width = max(map(len, METHODS)) + 2
    lines = [f"{'method':<{width}}{'delay':>10}{'speed':>8}  suits"]
    for name, method in METHODS.items():
        delay = speed = "?"
        if row := timings.get(name):
            delay, speed = f"{row['delay_ms']} ms" if row["delay_ms"] else "whole file", f"{row['speed']}x"
        lines.append(
            f"{name:<{width}}{delay:>10}{speed:>8}  {method.description}{' (default)' * (name == DEFAULT)}"
        )
    return "\n".join(
        [*lines, "", "Delay and speed are at 16 kHz; speed is in multiples of real time on one core."]
    )
