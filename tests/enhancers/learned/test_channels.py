"""Several channels through the learned filters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ssmlib
from ssmlib.enhancers.learned.steering import Steering

RATE = 16_000


def snr(clean, test):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - test) ** 2))


def apart(audio, method="learned-smoother"):
    return np.column_stack([ssmlib.enhance(channel, RATE, method) for channel in audio.T])


@pytest.fixture(scope="module")
def speech(talk):
    return talk(1, 3)


@pytest.fixture(scope="module")
def noises(speech, noise):
    return noise("FAC", 2 * len(speech), -31).reshape(2, -1).T


def test_steering_finds_a_talker_s_level_and_phase_in_each_channel():
    rng, true = np.random.default_rng(0), np.array([1, 0.5j, -0.2]) / 1.29**0.5
    s, n = (rng.normal(size=(*shape, 2)).view(complex)[..., 0] for shape in ((200, 1, 40), (200, 3, 40)))
    speech = 10 * s * true[:, None]
    beam, h = Steering(3, 40, 0.016)(speech + n, speech, np.full(n.shape, 2.0))
    np.testing.assert_allclose(abs(true.conj() @ h[-1]), 1, atol=1e-3)
    error = (h * beam[:, None] - speech)[100:]
    assert np.sum(abs(error) ** 2) / np.sum(abs(n[100:]) ** 2) == pytest.approx(1 / 3, rel=0.1)


@pytest.mark.parametrize("difference_db", [6, 12, 20])
def test_a_talker_stays_in_place(speech, noises, difference_db):
    left, right = speech @ ssmlib.enhance(np.outer(speech, [1, 10 ** (-difference_db / 20)]) + noises, RATE)
    assert 20 * np.log10(left / right) == pytest.approx(difference_db, abs=1)


@pytest.mark.parametrize("method", ["learned-smoother", "learned", "learned-live"])
@pytest.mark.parametrize(
    "right", [lambda x: x, lambda x: -x, lambda x: np.roll(x, 8)], ids=["same", "inverted", "late"]
)
def test_a_second_microphone_helps(speech, noises, method, right):
    clean = np.c_[speech, right(speech)]
    assert (
        snr(clean, ssmlib.enhance(clean + noises, RATE, method))
        > snr(clean, apart(clean + noises, method)) + 1
    )


def test_two_talkers_on_their_own_channels_lose_little(talk, speech, noises):
    clean = np.c_[speech, np.resize(talk(0, 2), len(speech))]
    assert snr(clean, ssmlib.enhance(clean + noises, RATE)) > snr(clean, apart(clean + noises)) - 0.5


def test_a_silent_channel_stays_silent_and_costs_the_other_nothing(mixture):
    left, right = ssmlib.enhance(np.c_[0 * mixture.noisy, mixture.noisy], RATE).T
    assert not left.any()
    assert snr(mixture.clean, right) > snr(mixture.clean, ssmlib.enhance(mixture.noisy, RATE)) - 0.2


@settings(max_examples=6)
@given(st.integers(2, 4), st.floats(-6, 3), st.integers(50, 3000), st.sampled_from([8000, 44_100]))
def test_level_and_block_size_do_not_matter(mixture, channels, log_gain, block, rate):
    rng, gain, stream = np.random.default_rng(0), 10**log_gain, ssmlib.Stream(rate)
    x = np.outer(mixture.clean[8000:16_000], rng.normal(size=channels)) + 0.01 * rng.normal(
        size=(8000, channels)
    )
    out = np.concatenate(
        [*map(stream.process, np.split(gain * x, range(block, len(x), block))), stream.flush()]
    )
    np.testing.assert_allclose(
        out[stream.delay :] / gain, ssmlib.enhance(x, rate, "learned"), atol=1e-3 * x.std()
    )
