"""Dither, mutes, gates and fades: in the trackers, and through the methods that rely on them."""

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import ssmlib
from ssmlib._sources import DATA
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.dsp.trackers import GerkmannHendriks, Hirsch, ThesisTracker

RATE = 16_000
TRACKERS = [GerkmannHendriks(), Hirsch(), ThesisTracker()]
_sentence = soundfile.read(DATA / "speech" / "04_male_it.flac")[0]
_spoken = _sentence[np.argmax(abs(_sentence) > 0.2 * abs(_sentence).max()) :] - _sentence.mean()
CLEAN = np.resize(0.05 * _spoken / _spoken.std(), 3 * RATE)


def white(seconds, rate=RATE, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * rate))


def dither(seconds):
    return np.round(np.random.default_rng(0).triangular(-1, 0, 1, round(seconds * RATE))) / 32768


def track(signal, tracker=TRACKERS[0], rate=RATE):
    stft = Stft.at(rate)
    return tracker.start(stft, rate).update(power_of(stft.analyse(signal)))


def db(power):
    return 10 * np.log10(np.mean(power))


def snr(clean, test):
    return db(clean**2) - db((test - clean) ** 2)


@given(
    st.floats(0.06, 3),
    st.floats(-110, -22),
    st.sampled_from([8000, 16_000, 44_100]),
    st.sampled_from(TRACKERS),
)
def test_noise_is_known_a_second_after_a_quiet_start(seconds, level, rate, tracker):
    signal = np.r_[10 ** (level / 20) * white(seconds, rate, seed=1), white(1, rate)]
    assert -5 < db(track(signal, tracker, rate)[-1]) < 1


@given(st.floats(0.1, 4), st.floats(-110, -25), st.sampled_from(TRACKERS))
def test_noise_is_known_at_once_after_a_mute(seconds, level, tracker):
    signal = np.r_[white(1.5), 10 ** (level / 20) * white(seconds, seed=1), white(0.1, seed=2)]
    assert db(track(signal, tracker)[-1]) == pytest.approx(db(track(white(1.5), tracker)[-1]), abs=1.5)


@given(st.floats(0.1, 3), st.sampled_from([1, 2, 4]))
def test_noise_is_known_a_second_after_a_fade_in(seconds, curve):
    fade = np.linspace(0, 1, round(seconds * RATE)) ** curve
    assert -3 < db(track(np.r_[fade * white(seconds), white(1, seed=1)])[-1]) < 1


def test_the_published_recursion_alone_is_misled():
    signal = np.r_[0.01 * white(0.5), white(1)]
    assert db(track(signal, GerkmannHendriks(near_silence=False))[-1]) < -10


def test_noise_that_has_really_gone_is_not_held_against_a_quiet_talker():
    talk = np.r_[np.zeros(RATE // 2), CLEAN] + 0.001 * white(3.5, seed=1)
    after_noise, alone = (track(np.r_[level * white(2), talk])[-2 * RATE // 256 :] for level in (0.05, 0.001))
    assert db(after_noise) < db(alone) + 3


def test_tracking_goes_on_after_a_mute_and_a_huge_sample():
    signal = np.r_[white(1), 1e-3 * white(0.3), white(1), 1e12, 0.5 * white(3)]
    assert db(track(signal)[-1]) == pytest.approx(-6, abs=1)


def test_a_note_held_after_a_pause_is_not_noise():
    time = np.arange(RATE) / RATE
    note = sum(np.sin(2 * np.pi * 220 * k * time + k * k) / k for k in range(1, 18))
    assert db(track(np.r_[np.zeros(RATE), note] + 1e-3 * white(2))[-1]) < db(note**2) - 25


def test_clean_speech_after_deep_pauses_is_kept_as_well_as_by_the_published_recursion():
    costs = []
    for path in sorted((DATA / "speech").glob("*.flac")):
        speech = soundfile.read(path)[0]
        speech = np.tile(np.r_[np.zeros(RATE), speech - speech.mean()], 2)
        speech += 1e-5 * white(len(speech) / RATE)
        published, ours = (
            snr(speech, ssmlib.enhance(speech, RATE, "lmmse", settings={"tracker.near_silence": on}))
            for on in (False, True)
        )
        costs.append(published - ours)
    assert np.mean(costs) < 1


@given(st.lists(st.integers(0, 420), max_size=12), st.floats(-150, 100))
def test_neither_blocks_nor_level_matter(cuts, decibels):
    levels = np.repeat([1e-2, 1, 1e-3, 1, 1e-2, 0.25, 1], [4000, 24_000, 8000, 16_000, 8000, 16_000, 32_000])
    signal, stft, gain = levels * white(6.75), Stft.at(RATE), 10 ** (decibels / 10)
    blocks = np.split(gain * power_of(stft.analyse(signal)), sorted(cuts))
    noise = np.concatenate(list(map(TRACKERS[0].start(stft, RATE).update, blocks)))
    np.testing.assert_allclose(noise / gain, track(signal), rtol=1e-6)


def coloured(pole):
    noise = lfilter([1], np.poly(pole), white(3, seed=3))
    return 0.07 * noise / noise.std()


NOISES = {"hiss": coloured([0.5]), "rumble": coloured([0.98, 0.9])}
LEADS = {
    "click of dither": lambda noise: (dither(0.05), []),
    "dither": lambda noise: (dither(0.5), []),
    "mute": lambda noise: (dither(1), noise[-RATE:]),
}


@pytest.mark.parametrize("method", ["lmmse", "subband-dkf", "final", "mdkf", "kem"])
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("lead", LEADS)
def test_near_silence_is_as_good_as_zeros_within_a_second(method, noise, lead):
    residue, before = LEADS[lead](NOISES[noise])
    noisy = CLEAN + NOISES[noise]
    after_zeros, after_residue = (
        snr(CLEAN[RATE:], ssmlib.enhance(np.r_[before, gap, noisy], RATE, method)[-2 * RATE :])
        for gap in (0 * residue, residue)
    )
    assert after_residue > max(after_zeros - 1.5, snr(CLEAN[RATE:], noisy[RATE:]) + 1)


@pytest.mark.parametrize("method", ["lmmse", "subband-dkf", "final"])
@pytest.mark.parametrize("rate", [8000, 48_000])
def test_a_gate_that_only_lowers_is_as_good_as_one_that_shuts(method, rate):
    clean, noise = (soxr.resample(x, RATE, rate) for x in (np.r_[np.zeros(RATE), CLEAN], 0.03 * white(4)))
    time = np.arange(len(clean)) / rate
    is_open = (time < 1) | (time % 0.8 < 0.45)
    late = is_open & (time > 2)
    shut, lowered = (
        snr(clean[late], ssmlib.enhance((clean + noise) * np.where(is_open, 1, rest), rate, method)[late])
        for rest in (0, 0.01)
    )
    assert lowered > max(shut - 1.5, snr(clean[late], (clean + noise)[late]) + 1)
