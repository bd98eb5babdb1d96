"""Start-up, memory and live latency of the default methods. Needs 1.5 GB of temporary disk space."""

import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from timing import report, size

import ssmlib
from ssmlib._sources import DATA
from ssmlib._types import Array

# noisereduce imports PyTorch wherever it is installed. Hiding it gives noisereduce its quickest start.
NOISEREDUCE = """
import sys, scipy.signal
sys.modules["torch"] = None
import noisereduce, soundfile
del sys.modules["torch"]
audio, rate = soundfile.read(sys.argv[1])
soundfile.write(sys.argv[2], noisereduce.reduce_noise(y=audio, sr=rate), rate)
"""


def noisy_speech(rate: int, channels: int = 1) -> Array:
    speech, own_rate = soundfile.read(DATA / "speech" / "02_male_en.flac")
    speech = np.resize(soxr.resample(speech, own_rate, rate), size(10, 1) * rate) / 2
    return speech[:, None] + np.random.default_rng(0).normal(0, speech.std() / 2, (len(speech), channels))


def process(*arguments: object, **environment: str) -> tuple[float, float]:
    """The processor seconds and peak megabytes of a Python process."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def enhance(source: Path) -> tuple[object, ...]:
    return "-m", "ssmlib", "enhance", source, "-o", source.with_stem("clean"), "--overwrite"


def start_up(folder: Path) -> None:
    soundfile.write(source := folder / "noisy.wav", noisy_speech(16_000), 16_000)
    commands = enhance(source), ("-c", NOISEREDUCE, source, folder / "theirs.wav")
    first, _ = process(*commands[0], NUMBA_CACHE_DIR=size(str(folder / "empty cache"), ""))
    report("first run on 10 s, compilation included", first, "s", most=20)
    own, other = np.min([[process(*command)[0] for command in commands] for _ in range(size(5, 1))], axis=0)
    report("later runs, the whole process", own, "s")
    report("speed against a noisereduce script", other / own, least=1)


def write_m4a(path: Path, piece: Array, repeats: int) -> None:
    """48 kHz stereo. The piece is encoded once, and its packets are repeated."""
    frame = av.AudioFrame.from_ndarray(piece.astype(np.float32).reshape(1, -1), "flt", "stereo")
    frame.sample_rate = 48_000
    with av.open(path, "w") as file:
        stream = file.add_stream("aac", 48_000, bit_rate=128_000)
        encoded = [bytes(packet) for packet in (*stream.encode(frame), *stream.encode(None))]
        for index in range(repeats * len(piece) // 1024):
            packet: av.Packet = av.Packet(encoded[index % len(encoded)])
            packet.stream, packet.time_base = stream, Fraction(1024, 48_000)
            packet.pts, packet.dts, packet.duration = index, index, 1
            file.mux(packet)


def write_wav(path: Path, piece: Array, repeats: int) -> None:
    with soundfile.SoundFile(path, "w", 48_000, 2) as file:
        for _ in range(repeats):
            file.write(piece)


def long_files(folder: Path, kind: str) -> None:
    costs, source = [], folder / f"noisy.{kind.lower()}"
    for repeats in size((1, 36, 360), (1, 1, 2)):  # the first run compiles, which takes memory of its own
        {"WAV": write_wav, "M4A": write_m4a}[kind](source, noisy_speech(48_000, channels=2), repeats)
        costs.append(process(*enhance(source)))
    _, (short_time, short_memory), (long_time, long_memory) = costs
    report(f"memory for an hour of 48 kHz stereo {kind}", long_memory, "MB", most=400)
    # An MP4 file's index of its frames is held whole, on the way in and on the way out.
    report(
        "that, over the memory for six minutes",
        long_memory / short_memory,
        most=1.1 if kind == "WAV" else None,
    )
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
        start_up(Path(folder))  # these first: a child's peak memory starts from this process's
        for kind in ("WAV", "M4A"):
            long_files(Path(folder), kind)
    for rate in (16_000, 48_000):
        live(rate)
