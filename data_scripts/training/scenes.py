"""Recordings as people make them: talkers who take turns, noises that come and go, and faults."""

import io
import itertools
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft, ndimage

from training.noises import log_uniform, unit
from training.playback import Colour, excerpt, played
from training.pools import FULL_RATE, RATE, Clip, Pool, Signal

STEP_S = 0.01  # of the curves that steer a scene
_NOISE_ODDS = {"synthetic": 0.3, "ambience": 0.27, "babble": 0.14, "events": 0.16, "music": 0.13}


class Scene(NamedTuple):
    """`level` is, for each STEP_S, the power of the talker who speaks or spoke last."""

    clean: Signal
    noisy: Signal
    rate: int
    level: Signal


def _gain(db: float) -> np.float32:
    return np.float32(10 ** (db / 20))


class Stage:
    """One scene in the making. A `tidy` one has one steady talker in one steady noise, and no faults."""

    def __init__(self, pools: dict[str, Pool], rng: Generator, seconds: float, rate: int, tidy: bool) -> None:
        self.pools, self.rng, self.rate, self.tidy = pools, rng, rate, tidy
        self.step = round(STEP_S * rate)
        self.steps = int(np.ceil(seconds / STEP_S))
        self.samples = self.steps * self.step

    def happens(self, odds: float) -> bool:
        """Whether something untidy does."""
        return self.rng.random() < odds and not self.tidy

    def _room(self, odds: float) -> Clip | None:
        return self.pools["rooms"].draw(self.rng) if self.rng.random() < odds else None

    def _talker(self, room: Clip | None) -> tuple[Clip, Colour]:
        rng = self.rng
        clip = self.pools["voices" if "voices" in self.pools and self.happens(0.09) else "speech"].draw(
            rng, self.rate
        )
        speed = log_uniform(rng, 1.2, 2.1) if self.happens(0.05) else log_uniform(rng, 0.82, 1.18)
        tilt = rng.normal(0, 1.2)
        tilt += 2.5 * (rng.random() < 0.25)  # a close, bright microphone, whose plosives are like clicks
        bass, top = rng.uniform(30, 200) * (rng.random() < 0.4), (rng.normal(-3, 4), rng.uniform(0.4, 3))
        return clip, Colour(speed, rng.uniform(0, 4), tilt, bass, *top, room, int(rng.integers(2**31)))

    def speech(self, silent_s: float = 0) -> tuple[Signal, Signal]:
        """Turns of speech from `silent_s` on, the quietest of about unit power, and their level."""
        rng, rate = self.rng, self.rate
        out, level = np.zeros(self.samples, np.float32), np.zeros(self.steps, np.float32)
        room, spread_db = self._room(0.15), rng.uniform(10, 44) if self.happens(0.3) else 0
        time = silent_s + (log_uniform(rng, 0.1, 1.5) if rng.random() < 0.7 else 0)
        left, gain = 0, np.float32(1)
        while (start := int(time * rate)) < self.samples:
            if left <= 0 or self.happens(0.6 if spread_db else 0.2):
                clip, colour = self._talker(room)
                position, left = int(rng.integers(len(clip.samples))), len(clip.samples)
                gain = _gain(spread_db * rng.choice([0, 0, rng.random(), 1]))
            seconds = min(rng.uniform(1, 5), max(1.0, (self.samples - start) / rate))
            source = excerpt(clip, position, count := int(seconds * clip.rate * colour.speed))
            ramp = np.linspace(0, 1, clip.rate // 100, dtype=np.float32)
            source[: len(ramp)] *= ramp
            source[-len(ramp) :] *= ramp[::-1]
            position, left = position + count, left - count
            turn = played(source, clip.rate, rate, colour, tail_s=0.5 if room else 0.02)
            turn *= gain * _gain(rng.normal(0, 1.5)) / (turn.std() + np.float32(1e-9))
            out[start : start + len(turn)] += turn[: self.samples - start]
            during = level[start // self.step :][: len(turn) // self.step + 1]
            during[:] = np.maximum(during, gain**2)
            pause = rng.uniform(2, 8) if self.happens(0.05) else log_uniform(rng, 0.05, 1.2)
            time += seconds + (-0.5 * seconds * rng.random() if self.happens(0.04) else pause)
        latest = np.maximum.accumulate(np.where(level > 0, np.arange(self.steps), 0))
        return out, np.maximum(level[latest], 1)

    def _strikes(self, seconds: float) -> Clip:
        """A few short sounds, repeated at random."""
        rng, out = self.rng, np.zeros(int(seconds * self.rate), np.float32)
        for _ in range(rng.integers(1, 4)):
            clip = self.pools["events"].draw(rng, self.rate)
            colour = Colour(log_uniform(rng, 0.75, 1.3), 0, 0, 0, -3, 1, None, 0)
            sound = played(
                excerpt(clip, 0, min(len(clip.samples), 6 * clip.rate)), clip.rate, self.rate, colour
            )
            sound /= abs(sound).max() + np.float32(1e-9)
            gap = max(log_uniform(rng, 0.1, 2), 0.5 * clip.seconds)
            for start in rng.integers(len(out), size=1 + int(seconds / gap)):
                out[start : start + len(sound)] += _gain(rng.normal(0, 4)) * sound[: len(out) - start]
        return Clip.of(out, self.rate)

    def _sound(self, n: int, kind: str | None = None) -> Signal:
        """`n` samples of one noise, of unit power. After half a minute it repeats."""
        rng, kinds = self.rng, [kind for kind in _NOISE_ODDS if kind in self.pools]
        odds = np.array([_NOISE_ODDS[name] * (name != "music" or not self.tidy) for name in kinds])
        kind = kind if kind in kinds else kinds[rng.choice(len(kinds), p=odds / odds.sum())]
        speed, seconds = log_uniform(rng, 0.8, 1.25), min(n / self.rate, 30) + 0.05
        clip = self._strikes(seconds * speed) if kind == "events" else self.pools[kind].draw(rng, self.rate)
        position = int(rng.integers(len(clip.samples)))
        if clip.rate == self.rate and rng.random() < 0.3:
            return unit(excerpt(clip, position, n))
        top = (0.0, 0.0) if rng.random() < 0.25 else (rng.normal(-1, 4), rng.uniform(0, 2))
        room = self._room(0.4 if kind in ("events", "music") else 0.15)
        ripple, tilt = (rng.uniform(0, 5), rng.normal(-0.3, 1.3)) if rng.random() < 0.85 else (0, 0)
        colour = Colour(speed, ripple, tilt, 8, *top, room, int(rng.integers(2**31)))
        source = excerpt(clip, position, fft.next_fast_len(int(seconds * speed * clip.rate), True))
        return unit(np.resize(played(source, clip.rate, self.rate, colour), n))

    def noise(self, kind: str | None = None) -> Signal:
        """A background of about unit power that may start, stop and change, with slams and jingles."""
        rng, out = self.rng, np.zeros(self.samples, np.float32)
        changes = rng.integers(1, 2 + self.steps // 600) if self.happens(0.35) else 0
        edges = [0, *sorted(rng.integers(self.samples, size=changes)), self.samples]
        for start, end in itertools.pairwise(edges):
            fade = int(log_uniform(rng, 0.003, 1.5) * self.rate)
            if (n := min(end + fade, self.samples) - start) > self.step:
                sound, from_start = self._sound(n, kind), np.arange(n, dtype=np.float32)
                if changes:
                    sound *= _gain(rng.uniform(-40, -10) if rng.random() < 0.2 else rng.normal(0, 4))
                    sound *= np.minimum(from_start / fade + (not start), 1)
                    sound *= np.minimum((end + fade - start - from_start) / fade, 1)
                out[start : start + n] += sound
        if rng.random() < 0.4:
            out += _gain(rng.uniform(-22, 0)) * self._sound(self.samples)
        if self.happens(0.2):
            n = min(int(log_uniform(rng, 0.3, 3) * self.rate), self.samples)
            burst = self._sound(n, rng.choice(["events", "events", "music", "synthetic"]))
            burst *= np.linspace(1, 0, n, dtype=np.float32) ** rng.uniform(0.1, 4) * _gain(rng.uniform(5, 28))
            start = rng.integers(self.samples - n + 1) * (rng.random() < 0.8)
            out[start : start + n] += burst
        return out

    def _fader(self, clean: Signal, level: Signal) -> Signal:
        """The gain of mutes, fades and a noise gate, for each step."""
        rng, gain = self.rng, np.ones(self.steps, np.float32)
        for _ in range(rng.integers(1, 2 + self.steps // 800)):
            length = int(log_uniform(rng, 0.03, 2.5) / STEP_S)
            start = int(rng.integers(self.steps) * (rng.random() < 0.6))
            distance = np.maximum(start - np.arange(self.steps), np.arange(self.steps) - start - length)
            fade = log_uniform(rng, 2, 200) if rng.random() < 0.35 else 1
            depth = _gain(rng.uniform(-70, -20)) * (rng.random() < 0.35)
            gain *= np.maximum(np.clip(distance / fade, 0, 1) ** 2, depth)
        if rng.random() < 0.25:
            speaking = clean.reshape(self.steps, -1).var(axis=1) > level * log_uniform(rng, 0.003, 0.1)
            hold = int(rng.integers(5, 40))
            open_ = ndimage.maximum_filter1d(speaking.astype(np.float32), hold, origin=(hold - 1) // 2)
            gain *= np.maximum(ndimage.uniform_filter1d(open_, 3), _gain(rng.uniform(-90, -15)))
        return gain

    def _coded(self, x: Signal) -> Signal:
        """Through a lossy codec, which keeps the timing."""
        name, subtype = (("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("WAV", "ULAW"))[self.rng.integers(3)]
        options = {} if name == "WAV" else {"compression_level": self.rng.uniform(0.5, 0.95)}
        scale, stored = 2 * abs(x).max() + np.float32(1e-9), io.BytesIO()
        with soundfile.SoundFile(stored, "w", self.rate, 1, subtype, format=name, **options) as file:
            for block in np.array_split(x / scale, 1 + len(x) // 2**15):
                file.write(block)
        stored.seek(0)
        return scale * soundfile.read(stored, len(x), dtype="float32", fill_value=0)[0]

    def recorded(self, clean: Signal, noise: Signal, level: Signal) -> Scene:
        """What reaches the file: perhaps band-limited, clipped, muted, dithered or compressed."""
        rng = self.rng
        if rng.random() < (0.1 if self.rate == RATE else 0.45):
            telephone = rng.random() < 0.2
            edge_hz = rng.uniform(3400, 4000) if telephone else log_uniform(rng, 5000, 0.49 * self.rate)
            length = fft.next_fast_len(self.samples, True)
            hertz = fft.rfftfreq(length, 1 / self.rate).astype(np.float32)
            passed = np.clip((edge_hz - hertz) / 150, 0, 1) * np.clip(hertz / 150 - 1, not telephone, 1)
            clean = fft.irfft(fft.rfft(clean, length) * passed, length)[: self.samples]
            if rng.random() < 0.75:
                noise = fft.irfft(fft.rfft(noise, length) * passed, length)[: self.samples]
        noisy = clean + noise
        if self.happens(0.03):
            limit = np.float32(rng.uniform(1.5, 5)) * noisy.std()
            clean, noisy = clean.clip(-limit, limit), noisy.clip(-limit, limit)
        if self.happens(0.3):
            fader = self._fader(clean, level)
            gain = np.interp(np.arange(self.samples) / self.step, np.arange(self.steps), fader).astype(
                np.float32
            )
            clean, noisy = gain * clean, gain * noisy
            if rng.random() < 0.65:
                residue = (
                    rng.standard_normal(self.samples, np.float32)
                    if rng.random() < 0.7
                    else self._sound(self.samples)
                )
                noisy += _gain(rng.uniform(-95, -45)) * residue
        return Scene(clean, self._coded(noisy) if self.happens(0.04) else noisy, self.rate, level)


def scene(
    pools: dict[str, Pool], rng: Generator, *, seconds: float | None = None, tidy: bool = False
) -> Scene:
    """A random scene. Its SNR is that of its quietest talker."""
    silent_s = log_uniform(rng, 8, 150) if rng.random() < 0.012 and not (tidy or seconds) else 0
    cut_in = not seconds
    seconds = seconds or silent_s + (6.5 if tidy else log_uniform(rng, 3, 24))
    stage = Stage(pools, rng, seconds, FULL_RATE if rng.random() < 0.22 else RATE, tidy)
    draw = rng.random()
    snr_db = rng.uniform(-6, 21) if draw < 0.86 else rng.uniform(21, 45) if draw < 0.96 else 90
    clean, level = stage.speech(silent_s)
    whole = stage.recorded(clean, stage.noise() * _gain(-snr_db), level)
    skipped = int(rng.integers(20, 100)) if cut_in and stage.happens(0.3) else 0  # it may start within a word
    start = skipped * stage.step
    return Scene(whole.clean[start:], whole.noisy[start:], whole.rate, whole.level[skipped:])
