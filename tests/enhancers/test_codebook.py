import numpy as np
import pytest
from scipy.signal import lfilter

import ssmlib
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers import codebook
from ssmlib.enhancers.codebook import CodebookSearch
from ssmlib.lab import corpus

RATE = 16_000


def test_a_codeword_is_the_spectrum_of_noise_through_a_long_term_predictor(monkeypatch):
    monkeypatch.setattr(codebook, "VOICED_BELOW_HZ", np.inf)
    pitches, codewords = codebook.codebook(512, RATE, 2)
    assert pitches[-1] == pytest.approx(400)  # a period of 40 samples
    noise = np.random.default_rng(0).normal(0, np.sqrt(1 - 0.9**2), 30 * RATE)
    power = np.abs(Stft.at(RATE).analyse(lfilter([1], np.r_[1, np.zeros(39), -0.9], noise))) ** 2
    assert np.allclose(power.mean(axis=0)[7:], codewords[-1, 7:], rtol=0.2)  # from half the pitch up


@pytest.mark.parametrize("period", [50, 100, 160])
def test_the_search_finds_the_pitch_of_pulses_in_noise(period):
    pulses = np.sqrt(3 * period) * (np.arange(2048) % period == 0)
    power = np.abs(Stft.at(RATE).analyse(pulses + np.random.default_rng(0).normal(size=2048))[-1]) ** 2
    pitches, codewords = codebook.codebook(512, RATE, 160)
    cost = codebook.mismatch(power, np.full(257, 3), codewords)
    assert pitches[cost.argmin()] == pytest.approx(RATE / period, rel=0.02)


@pytest.mark.parametrize("decision", ["best", "average"])
def test_the_search_beats_white_excitation(decision):
    [mixture] = corpus().conditions(["WGN"], ["L"], seconds=4)
    searched, white = (
        np.std(ssmlib.enhance(mixture.noisy, RATE, method) - mixture.clean)
        for method in (CodebookSearch(decision=decision), CodebookSearch(pitches=0))
    )
    assert searched < 0.95 * white < 0.5 * mixture.noise.std()
