"""Start-up, memory and live latency of the default methods. Needs 1.5 GB of temporary disk space."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from timing import report

import ssmlib
from ssmlib._sources import DATA

# noisereduce imports PyTorch wherever it is installed. Hiding it gives noisereduce its quickest start.
NOISEREDUCE = """
import sys, scipy.signal
sys.modules["torch"] = None
import noisereduce, soundfile
del sys.modules["torch"]
audio, rate = soundfile.read(sys.argv[1])
soundfile.write(sys.argv[2], noisereduce.reduce_noise(y=audio, sr=rate), rate)
"""


def noisy_speech(rate: int, channels: int = 1) -> np.ndarray:
    """Ten seconds."""
    speech, own_rate = soundfile.read(DATA / "speech" / "02_male_en.flac")
    speech = np.resize(soxr.resample(speech, own_rate, rate), 10 * rate) / 2
    return speech[:, None] + np.random.default_rng(0).normal(0, speech.std() / 2, (len(speech), channels))


def process(*arguments: object, **environment: str) -> tuple[float, float]:
    """The processor seconds and peak megabytes of a Python process."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def start_up(source: Path, target: Path) -> None:
    soundfile.write(source, noisy_speech(16_000), 16_000)
    ours, theirs = ("-m", "ssmlib", "enhance", source, "-o", target), ("-c", NOISEREDUCE, source, target)
    first, _ = process(*ours, NUMBA_CACHE_DIR=str(source.parent / "empty cache"))
    report("first run on 10 s, compilation included", first, "s", most=20)
    own, other = np.min([[process(*command)[0] for command in (ours, theirs)] for _ in range(5)], axis=0)
    report("later runs, the whole process", own, "s")
    report("speed against a noisereduce script", other / own, least=1)


def long_files(source: Path, target: Path) -> None:
    costs, piece = [], noisy_speech(48_000, channels=2)
    for minutes in (6, 60):
        with soundfile.SoundFile(source, "w", 48_000, 2) as file:
            for _ in range(6 * minutes):
                file.write(piece)
        costs.append(process("-m", "ssmlib", "enhance", source, "-o", target))
    (short_time, short_memory), (long_time, long_memory) = costs
    report("memory for an hour of 48 kHz stereo", long_memory, "MB", most=400)
    report("that, over the memory for six minutes", long_memory / short_memory, most=1.1)
    report("time for the hour", long_time, "s")
    report("that, over the time for six minutes", long_time / short_time, most=11)


def live(rate: int) -> None:
    stream, times = ssmlib.Stream(rate, "learned-live"), []
    for block in noisy_speech(rate).astype(np.float32).reshape(-1, rate // 200):
        start = time.thread_time()
        stream.process(block)
        times.append(time.thread_time() - start)
    report(
        f"learned-live, a 5 ms block at {rate} Hz, 99th percentile",
        1000 * np.percentile(times, 99),
        "ms",
        most=1.25,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (start_up, long_files):  # first: a child's peak memory starts from this process's
            measure(Path(folder, "noisy.wav"), Path(folder, "clean.wav"))
    for rate in (16_000, 48_000):
        live(rate)
