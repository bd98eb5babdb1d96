import numpy as np
import pytest

import ssmlib
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.binaural.directions import Directions
from ssmlib.enhancers.binaural.subband import OVERLAP_CORRELATION, Binaural, _kalman
from ssmlib.lab import LEVELS, corpus
from ssmlib.lab.spatial import at_ears, binaural_mixture, head_response
from ssmlib.metrics.interaural import interaural_errors

RATE = 16_000


def snr(clean, test):
    return np.mean(10 * np.log10((clean**2).sum(axis=0) / ((test - clean) ** 2).sum(axis=0)))


def outputs(azimuth, coupling, noise="WGN", field="independent"):
    for mono in corpus().conditions([noise], LEVELS, seconds=6):
        mixture = binaural_mixture(mono, azimuth, field)
        yield mixture.clean, ssmlib.enhance(mixture.noisy, RATE, Binaural(coupling=coupling))


def mean_snr(*arguments):
    return np.mean([snr(*pair) for pair in outputs(*arguments)])


def test_a_frontal_talker_gains_a_decibel_over_two_independent_filters():
    assert mean_snr(0, "joint") > mean_snr(0, "independent") + 1


@pytest.mark.parametrize("azimuth", [-60, 60])
def test_a_talker_at_the_side_is_cleaned_better_and_stays_there(azimuth):
    assert mean_snr(azimuth, "joint") > 1 + max(
        mean_snr(azimuth, "independent"), mean_snr(azimuth, "average")
    )
    level, delay = np.mean([interaural_errors(*pair, RATE) for pair in outputs(azimuth, "joint")], axis=0)
    assert level < 1 and delay < 50


def test_diffuse_noise():
    assert mean_snr(60, "joint", "CAF", "diffuse") > mean_snr(60, "independent", "CAF", "diffuse")


def test_two_talkers_who_take_turns_both_keep_their_places():
    turns = [
        at_ears(corpus().sentence(i), head_response(side, RATE)) for i, side in enumerate((-60, 60, -60))
    ]
    clean = np.concatenate(turns)
    out = ssmlib.enhance(clean + np.random.default_rng(0).normal(0, 0.005, clean.shape), RATE, "binaural")
    for turn, test in zip(turns, np.split(out, np.cumsum([len(turn) for turn in turns])), strict=False):
        level, delay = interaural_errors(turn, test, RATE)
        assert snr(turn, test) > 8 and level < 2 and delay < 50


def test_a_dead_channel_stays_silent_and_the_other_is_cleaned():
    [mono] = corpus().conditions(["WGN"], ["L"], seconds=3)
    out = ssmlib.enhance(np.c_[0 * mono.noisy, mono.noisy], RATE, "binaural")
    assert np.abs(out[:, 0]).max() < 1e-9 and snr(mono.clean, out[:, 1]) > 6


@pytest.mark.parametrize("shape", [(100,), (100, 1), (100, 3), (0,)])
def test_anything_but_stereo_is_refused(shape):
    with pytest.raises(ValueError, match="binaural needs 2 channels"):
        ssmlib.enhance(np.ones(shape), RATE, "binaural")


def test_the_parts_sum_to_the_input_and_whiten_correlated_noise():
    stft, rng = Stft.at(RATE), np.random.default_rng(0)
    white = rng.normal(size=(2, 400, stft.bins, 2)) @ [1, 1j] / np.sqrt(2)
    z = np.array([white[0], 0.6j * white[0] + 0.8 * white[1]])
    parts, basis = Directions(stft, RATE, 2, 0.14).split(z, np.ones(z.shape))
    assert np.allclose((basis * parts).sum(axis=1), z)
    assert np.allclose(np.cov(parts[:, 200:].reshape(2, -1)), np.eye(2), atol=0.15)


def test_the_band_filter_equals_the_dense_gaussian_answer():
    rng, frames, b = np.random.default_rng(0), 12, OVERLAP_CORRELATION
    y, prior = rng.normal(size=(frames, 1, 2)) @ [1, 1j], rng.uniform(0.1, 9, (frames, 1))
    speech, variance = np.empty_like(y), np.empty_like(prior)
    _kalman(y, prior, np.zeros((1, 6), complex), 0.0, speech, variance)

    before = np.r_[0, prior[:-1, 0]]
    a = b * np.sqrt(np.minimum(1, prior[:, 0] / np.maximum(before, 1e-9)))
    spread, colour = (np.linalg.inv(np.eye(frames) - np.diag(one[1:], -1)) for one in (a, np.full(frames, b)))
    x = spread @ np.diag(prior[:, 0] - a**2 * before) @ spread.T
    gain = np.linalg.solve(x + (1 - b**2) * colour @ colour.T, x[-1])
    assert (speech[-1, 0], variance[-1, 0]) == pytest.approx((gain @ y[:, 0], x[-1, -1] - gain @ x[-1]))
