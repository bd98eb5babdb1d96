import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import freqz, lfilter

from ssmlib.dsp.stft import Stft
from ssmlib.dsp.trackers import Doblinger, GerkmannHendriks, Hirsch, KnownWhite, ThesisTracker

RATE = 16_000
FRAMES_PER_SECOND = 62
BIAS_DB = {Doblinger(): -4.3, Hirsch(): 0, ThesisTracker(): -1.6, GerkmannHendriks(): 0}
every_tracker = pytest.mark.parametrize("tracker", BIAS_DB, ids=lambda tracker: type(tracker).__name__)


def white(seconds, rate=RATE, seed=0):
    return np.random.default_rng(seed).standard_normal(int(seconds * rate))


def track(tracker, signal, rate=RATE, overlap=2):
    stft = Stft.at(rate, overlap=overlap)
    return tracker.start(stft, rate).update(abs(stft.analyse(signal)) ** 2)


def db(power):
    return 10 * np.log10(np.mean(power))


@every_tracker
@pytest.mark.parametrize(("rate", "overlap"), [(8000, 2), (16_000, 8), (48_000, 2)])
def test_bias_in_coloured_noise_at_any_rate_and_hop(tracker, rate, overlap):
    noise = track(tracker, lfilter([1], [1, -0.9], white(5, rate)), rate, overlap)
    truth = abs(freqz([1], [1, -0.9], noise.shape[1], include_nyquist=True)[1]) ** 2
    assert db((noise / truth)[len(noise) // 2 :]) == pytest.approx(BIAS_DB[tracker], abs=0.6)


@every_tracker
def test_noise_alone_is_known_within_a_tenth_of_a_second(tracker):
    assert abs(db(track(tracker, white(0.1))[-1])) < 1


@every_tracker
def test_a_vowel_at_the_first_sample_is_not_taken_for_noise(tracker):
    time = np.arange(RATE // 5) / RATE
    vowel = sum(np.sin(2 * np.pi * 180 * k * time + k * k) / k for k in range(1, 20))
    assert db(track(tracker, vowel + 0.01 * white(0.2))) < db(vowel**2) - 12


@every_tracker
@pytest.mark.parametrize("residue", [0, 1e-8])
def test_digital_silence_is_harmless(tracker, residue):
    silence = residue * white(2, seed=1)
    noise = track(tracker, np.r_[silence, white(2), silence, white(2)])
    assert noise.min() > 0
    for second in (3, 6.5) if residue else (3, 5, 6.5):  # a residue is the noise while it lasts
        assert db(noise[int(second * FRAMES_PER_SECOND)]) > BIAS_DB[tracker] - 2.5


@every_tracker
@pytest.mark.parametrize("jump_db", [-30, 30])
def test_follows_a_jump_in_the_noise(tracker, jump_db):
    noise = track(tracker, np.r_[white(2), 10 ** (jump_db / 20) * white(4)])
    assert db(noise[-1]) == pytest.approx(jump_db + BIAS_DB[tracker], abs=2)


@every_tracker
@given(st.lists(st.integers(0, 160), max_size=8), st.floats(-150, 100))
def test_neither_blocks_nor_level_matter(tracker, cuts, decibels):
    signal = np.r_[np.zeros(900), 1e-5 * white(0.3), white(1), np.zeros(3000), white(1)]
    stft, gain = Stft.at(RATE), 10 ** (decibels / 10)
    blocks = np.split(gain * abs(stft.analyse(signal)) ** 2, sorted(cuts))
    noise = np.concatenate(list(map(tracker.start(stft, RATE).update, blocks)))
    np.testing.assert_allclose(noise[3:] / gain, track(tracker, signal)[3:], rtol=1e-6)


def test_gerkmann_hendriks_equals_the_published_recursion():
    power = np.random.default_rng(0).exponential(size=(300, 8)) * np.repeat([1, 1000, 1], 100)[:, None]
    tracker = GerkmannHendriks(-0.016 / np.log(0.8), -0.016 / np.log(0.9), correction=1)
    ours = tracker.recursion(np.ones(8), 0.016)(power, np.zeros_like(power))
    noise, mean_presence, snr = np.ones(8), 0.5, 10**1.5
    for frame, estimate in zip(power, ours, strict=True):
        presence = 1 / (1 + (1 + snr) * np.exp(-frame / noise * snr / (1 + snr)))
        mean_presence = 0.9 * mean_presence + 0.1 * presence
        presence = np.where(mean_presence > 0.99, np.minimum(presence, 0.99), presence)
        noise = 0.8 * noise + 0.2 * ((1 - presence) * frame + presence * noise)
        np.testing.assert_allclose(estimate, noise, rtol=0.01)


def test_known_white_noise():
    assert np.all(track(KnownWhite(3), white(0.1)) == 3)


@pytest.mark.parametrize("value", [0, -1, np.nan])
def test_invalid_settings(value):
    with pytest.raises(ValueError, match="smoothing_seconds"):
        Hirsch(smoothing_seconds=value)
