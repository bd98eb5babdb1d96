import numpy as np
import pytest

import ssmlib
from ssmlib.enhancers import DKF, Combine, Fullband, LogMMSE
from ssmlib.enhancers.combine import track_share
from ssmlib.lab import corpus
from ssmlib.lab.oracles import KnownSpectrum, KnownSpeech, KnownVariance

MIXTURE = corpus().conditions(["WGN"], ["L"], seconds=2)[0]


def enhanced(method):
    return ssmlib.enhance(MIXTURE.noisy, MIXTURE.rate, method)


def gain(oracle):
    error = enhanced(oracle.reveal(MIXTURE.clean, MIXTURE.noise, MIXTURE.rate)) - MIXTURE.clean
    return 10 * np.log10(MIXTURE.noise.var() / error.var())


def test_parts_with_different_delays_line_up():
    first, second = Fullband(DKF(lag=40)), LogMMSE()
    expected = 0.3 * enhanced(first) + 0.7 * enhanced(second)
    np.testing.assert_allclose(enhanced(Combine(first, second, share=0.3)), expected, atol=1e-9)


def test_mixing_filter_finds_the_share_when_the_estimates_are_independent_of_the_noise():
    difference, noise = np.random.default_rng(0).standard_normal((2, 20_000))
    share = np.zeros(20_000)
    track_share(np.array([0.5, 0.01]), difference, 0.8 * difference + noise, np.ones(20_000), 1e-4, share)
    assert share[-1] == pytest.approx(0.8, abs=0.03)


def test_known_variance_reaches_every_part():
    method = KnownVariance(Combine(Fullband(DKF()), LogMMSE())).reveal(
        MIXTURE.clean, MIXTURE.noise, MIXTURE.rate
    )
    assert method.first.tracker == method.second.tracker
    assert method.first.tracker.variance == pytest.approx(np.mean(MIXTURE.noise**2))


def test_the_true_spectrum_of_white_noise_is_as_good_as_its_variance():
    method = Fullband(DKF(), noise_order=0)
    assert gain(KnownSpectrum(method)) == pytest.approx(gain(KnownVariance(method)), abs=0.2)


def test_a_lag_and_a_known_excitation_both_help():
    assert gain(KnownVariance(DKF(lag=30))) > gain(KnownVariance(DKF(lag=0))) + 0.5
    assert min(gain(KnownSpeech(k)) for k in ("excitation", "model")) > gain(KnownSpeech("nothing")) + 0.5
