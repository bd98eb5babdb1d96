"""Signals that an autoregressive model predicts almost perfectly, and others that strain the arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import chirp

import ssmlib
from ssmlib._sources import DATA
from ssmlib.enhancers import DEKF, DKF, DUKF, JUKF, KEM, KGD, NPF, RBPF, NoiseModel
from ssmlib.enhancers.named import named

RATE = 16_000
_sentence = soundfile.read(DATA / "speech" / "02_male_en.flac")[0]
_spoken = _sentence[np.argmax(abs(_sentence) > 0.2 * abs(_sentence).max()) :][:RATE] - _sentence.mean()
CLEAN = np.r_[np.zeros(RATE * 8 // 10), 0.05 * _spoken / _spoken.std()]
NOISY = CLEAN + np.random.default_rng(0).normal(0, 0.04, len(CLEAN))

without_a_network = [name for name in ssmlib.methods() if not name.startswith("learned")]
every_method = pytest.mark.parametrize("method", without_a_network)


def run(method, mono, rate=RATE):
    return ssmlib.enhance(np.tile(mono[:, None], named(method).channels), rate, method)[:, 0]


def snr(clean, test):
    return 10 * np.log10(np.sum(clean**2) / np.sum((test - clean) ** 2))


def pcm16(x):
    return np.round(x * 32768) / 32768


def sine(hertz, seconds, rate=RATE):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate + 0.1)


def assert_cleaned_after(method, lead):
    audio = np.r_[lead, NOISY]
    out = run(method, audio)
    assert abs(out).max() < 4 * abs(audio).max()
    assert snr(CLEAN[-RATE:], out[-RATE:]) > snr(CLEAN[-RATE:], NOISY[-RATE:]) + 2


@every_method
def test_speech_after_a_line_up_tone(method):
    assert_cleaned_after(method, pcm16(0.125 * sine(1000, 1.5)))


@every_method
def test_speech_after_one_huge_sample(method):
    assert_cleaned_after(method, np.r_[NOISY[:6000], 1e4, NOISY[:12_000]])


@every_method
def test_telephone_speech_saved_at_48_khz(method):
    clean, noisy = (soxr.resample(soxr.resample(x[8000:], RATE, 8000), 8000, 48_000) for x in (CLEAN, NOISY))
    assert snr(clean, run(method, pcm16(noisy), 48_000)) > snr(clean, noisy) + 1


@st.composite
def strains(draw):
    """Half a second of a signal at some rate, with a little noise before or after it."""
    rate = draw(st.sampled_from([8000, 16_000, 22_050, 48_000]))
    hertz, other = (draw(st.integers(20, rate // 2)) for _ in range(2))
    time = np.arange(rate // 2) / rate
    spike = np.resize(NOISY, len(time))
    spike[draw(st.integers(0, len(time) - 1))] = 10.0 ** draw(st.integers(2, 30))
    low = 2 * max(500, min(hertz, 4000))
    kinds = {
        "tone": sine(hertz, 0.5, rate),
        "two tones": sine(hertz, 0.5, rate) + sine(other, 0.5, rate),
        "sweep": chirp(time, hertz, 0.5, other),
        "square": np.sign(sine(hertz / 8, 0.5, rate)),
        "band-limited speech": 5 * soxr.resample(soxr.resample(_spoken[:8000], RATE, low), low, rate),
        "huge sample": spike,
    }
    pieces = [draw(st.sampled_from([np.asarray, pcm16]))(0.3 * kinds[draw(st.sampled_from(list(kinds)))])]
    pieces.insert(draw(st.integers(0, 1)), draw(st.sampled_from([1e-4, 1])) * NOISY[: rate // 10])
    return np.concatenate(pieces), rate


@every_method
@settings(max_examples=12)
@given(strains())
def test_the_output_is_finite_and_bounded(method, strain):
    signal, rate = strain
    assert abs(run(method, signal, rate)).max() < 4 * abs(signal).max()


CORES = [
    *(core() for core in (DKF, DEKF, DUKF, JUKF, KGD)),
    DKF(augmented=True),
    DKF(passes=2),
    *(KEM(fit=fit, iterations=2) for fit in ("gannot", "burg", "covariance", "modified")),
    *(RBPF(particles=32, augmented=form) for form in (False, True)),
    NPF(particles=32),
]


def on_its_own_tone(core, angle, variance):
    """A tone that stops, while the noise model goes on predicting it."""
    z = np.r_[np.sin(angle * np.arange(5000)), 0.01 * np.random.default_rng(0).normal(size=1000)]
    noise = NoiseModel(np.tile([2 * np.cos(angle), -1], (30, 1, 1)), np.full((30, 1), variance))
    return core.process(core.start(1, 0, 2), z[None], noise)


@pytest.mark.parametrize("core", CORES, ids=lambda core: core.label)
@settings(max_examples=6)
@given(st.floats(0.01, 3.1), st.integers(-16, -4))
def test_a_core_stays_within_its_headroom_when_the_noise_is_a_tone(core, angle, power):
    speech, variance, _ = on_its_own_tone(core, angle, 10.0**power)
    assert abs(speech).max() < 1.001 * core.headroom and np.isfinite(variance).all()


def test_without_headroom_a_core_is_the_published_one_and_diverges():
    assert abs(on_its_own_tone(replace(DKF(), headroom=None), 0.05, 1e-12).speech).max() > 10
