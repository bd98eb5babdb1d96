import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d
from scipy.optimize import brentq
from scipy.signal import lfilter

from ssmlib.dsp.level import active_level
from ssmlib.lab import corpus

RATE = 16_000
SPEECH = corpus().passage(8)


def test_equals_the_definition_solved_for_a_continuous_threshold():
    g = np.exp(-1 / (0.03 * RATE))
    envelope = lfilter([(1 - g) ** 2], [1, -2 * g, g * g], abs(SPEECH))
    held = maximum_filter1d(envelope, 3201, origin=1600, mode="constant")

    def level_db(threshold_db):
        return 10 * np.log10(SPEECH @ SPEECH / np.sum(held >= 10 ** (threshold_db / 20)))

    threshold_db = brentq(lambda db: level_db(db) - db - 15.9, -100, 20 * np.log10(envelope.max()) - 1)
    assert 10 * np.log10(active_level(SPEECH, RATE)) == pytest.approx(level_db(threshold_db), abs=0.05)


@given(st.floats(-120, 80), st.integers(0, 5 * RATE))
def test_follows_the_gain_and_ignores_pauses(decibels, pause):
    gain = 10 ** (decibels / 20)
    level = active_level(gain * np.pad(SPEECH, (pause, 0)), RATE)
    assert level / gain**2 == pytest.approx(active_level(SPEECH, RATE))


@pytest.mark.parametrize("signal", [[1.0], [0, 0, 1.0], np.eye(1, RATE)[0], np.ones(100)])
def test_a_click_has_a_finite_level(signal):
    assert 0 < active_level(np.array(signal), RATE) < np.inf


def test_silence_has_none():
    assert active_level(np.zeros(100), RATE) == active_level(np.zeros(0), RATE) == 0
