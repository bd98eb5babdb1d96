"""Instrumental music from random scores, played by FluidSynth."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np
from numpy.random import Generator

from training.pools import FULL_RATE, Clip

SECONDS = 10
_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10], [0, 2, 4, 7, 9])
_CHOIRS = (52, 53, 54, 85, 91)  # in General MIDI; a voice is never trained on as noise
_PROGRAMS = [p for p in range(120) if p not in _CHOIRS] + [0, 0, 1, 4, 24, 25, 27, 29, 30, 48, 49] * 4
_DRUMS, _DRUM_CHANNEL = (36, 38, 42, 46, 39, 45, 48, 51, 54, 70, 49), 9

Event = tuple[float, mido.Message]


def _piece(rng: Generator) -> Iterator[Event]:
    """Up to four parts on one run of chords, and perhaps drums. Times are in seconds."""
    beat, key = 60 / rng.uniform(55, 170), int(rng.integers(12))
    scale, chords = _SCALES[rng.integers(len(_SCALES))], rng.integers(7, size=16)

    def note(channel: int, pitch: int, start: float, length: float, force: float) -> Iterator[Event]:
        velocity, start = int(np.clip(rng.normal(force, 10), 20, 127)), start + rng.uniform(0, 0.012)
        yield start, mido.Message("note_on", channel=channel, note=pitch, velocity=velocity)
        yield min(start + length, SECONDS - 0.1), mido.Message("note_off", channel=channel, note=pitch)

    for channel, role in enumerate(
        rng.permutation(["tune", "chords", "bass", "arpeggio"])[: rng.integers(1, 5)]
    ):
        program = rng.integers(32, 40) if role == "bass" and rng.random() < 0.7 else rng.choice(_PROGRAMS)
        yield 0, mido.Message("program_change", channel=channel, program=int(program))
        yield 0, mido.Message("control_change", channel=channel, control=91, value=int(rng.integers(128)))
        base = key + 12 * (2 if role == "bass" else int(rng.integers(4, 7 - (role == "chords"))))
        unit, force = (
            beat * rng.choice([1, 2, 4] if role == "chords" else [0.25, 0.5, 1]),
            rng.uniform(55, 110),
        )
        time, degree = 0.0, 0
        while time < SECONDS - 0.4:
            root, length = chords[int(time / beat / 4)], unit * rng.choice([1, 1, 1, 2, 3])
            degree = int(np.clip(degree + rng.integers(-2, 3), -4, 8))
            triad = root + np.array([0, 2, 4])
            for step in {"tune": [degree], "chords": triad}.get(role, [rng.choice(triad)]):
                pitch = base + 12 * (step // len(scale)) + scale[step % len(scale)]
                yield from note(channel, int(pitch), time, length * rng.uniform(0.6, 1), force)
            time += length
    if rng.random() < 0.55:
        yield (
            0,
            mido.Message(
                "program_change", channel=_DRUM_CHANNEL, program=int(rng.choice([0, 8, 16, 24, 32]))
            ),
        )
        for drum in (*_DRUMS[:2], *rng.choice(_DRUMS[2:], 2)):
            pattern = rng.random(8) < (0.3 if drum < 40 else rng.uniform(0.1, 1))
            for count, time in enumerate(np.arange(0, SECONDS - 0.4, beat / 2)):
                if pattern[count % 8]:
                    yield from note(_DRUM_CHANNEL, int(drum), time, 0.1, 90)


def played(rng: Generator, sound_font: Path, count: int) -> Iterator[Clip]:
    events = [(SECONDS * i + time, message) for i in range(count) for time, message in _piece(rng)]
    track, now = mido.MidiTrack(), 0
    for time, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(1000 * time) - now))
        now = round(1000 * time)
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.raw")
        mido.MidiFile(ticks_per_beat=500, tracks=[track]).save(score)  # a tick is then a millisecond
        options = f"-q -n -i -r {FULL_RATE} -T raw -O float -E cpu -F".split()
        subprocess.run(["fluidsynth", *options, sound, sound_font, score], check=True)
        left = np.fromfile(sound, np.float32)[::2]
    for i in range(count):
        yield Clip.of(left[i * SECONDS * FULL_RATE :][: SECONDS * FULL_RATE], FULL_RATE)
