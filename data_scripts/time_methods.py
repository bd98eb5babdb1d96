"""Measure the delay and speed that `ssmlib methods` lists: python data_scripts/time_methods.py [NAME...]"""

import csv
import sys
import time

import numpy as np

import ssmlib
from ssmlib import media
from ssmlib._sources import DATA
from ssmlib.commands.methods import TIMINGS
from ssmlib.stream import Adapter

SECONDS, REPEATS_SECONDS = 4, 1


def measure(name: str) -> dict[str, str]:
    speech, rate = media.read(DATA / "speech" / "02_male_en.flac")
    adapter = Adapter(rate, name)
    noise = np.random.default_rng(0).normal(size=(SECONDS * rate, adapter.enhancer.channels))
    noisy = np.resize(speech, len(noise))[:, None] + speech.std() / 2 * noise
    ssmlib.enhance(noisy[: rate // 4], rate, name)  # compiles
    times: list[float] = []
    while sum(times) < REPEATS_SECONDS:
        start = time.process_time()
        ssmlib.enhance(noisy, rate, name)
        times.append(time.process_time() - start)
    delay = "" if adapter.enhancer.max_seconds else f"{1000 * adapter.delay / rate:.0f}"
    return {"method": name, "delay_ms": delay, "speed": f"{float(f'{SECONDS / min(times):.2g}'):g}"}


if __name__ == "__main__":
    with TIMINGS.open(encoding="utf-8") as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    rows |= {name: measure(name) for name in sys.argv[1:] or ssmlib.methods()}
    with TIMINGS.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["method", "delay_ms", "speed"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[name] for name in ssmlib.methods() if name in rows)
