import numpy as np
import pytest
import scipy.fft
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from ssmlib.dsp.filterbanks import BANKS, FilterBank

NOISE = np.random.default_rng(0).standard_normal(8000)


@pytest.mark.parametrize("bands", [2, 4, 5, 32, 64])
@pytest.mark.parametrize(("kind", "error_db"), [("dct", -250), ("mdct", -250), ("pqmf", -60)])
def test_reconstruction_is_aligned_and_within_the_delay(kind, error_db, bands):
    bank = FilterBank(kind, bands)
    out = bank.synthesise(bank.analyse(NOISE))
    assert len(out) >= len(NOISE) - bank.delay
    assert 10 * np.log10(np.mean((out - NOISE[: len(out)]) ** 2)) < error_db


def test_dct_is_scipys():
    expected = scipy.fft.dct(NOISE.reshape(-1, 32), norm="ortho").T
    np.testing.assert_allclose(FilterBank("dct", 32).analyse(NOISE), expected, atol=1e-12)


@given(st.sampled_from(list(BANKS)), st.lists(st.integers(0, 600), max_size=8))
def test_blocks_do_not_matter(kind, cuts):
    whole, pieces = FilterBank(kind, 8), FilterBank(kind, 8)
    expected = whole.synthesise(0.5 * whole.analyse(NOISE[:600]))
    out = [pieces.synthesise(0.5 * pieces.analyse(block)) for block in np.split(NOISE[:600], sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(out), expected, atol=1e-12)


@pytest.mark.parametrize("band", range(4))
def test_pqmf_keeps_a_tone_in_its_band(band):
    tone = np.cos(np.pi * (band + 0.45) / 4 * np.arange(4000))
    power = FilterBank("pqmf", 4).analyse(tone)[:, 50:].var(axis=1)
    assert np.delete(power, band).sum() < 1e-5 * power[band]


@pytest.mark.parametrize("kind", BANKS)
def test_correlator_predicts_the_measured_autocorrelation(kind):
    denominator = [1, -1.0, 0.8]
    noise = scipy.signal.lfilter([1], denominator, np.random.default_rng(1).standard_normal(200_000))
    psd = np.abs(np.fft.rfft(denominator, 512)) ** -2
    bank = FilterBank(kind, 4)
    subbands = bank.analyse(noise)
    measured = np.stack([np.mean(subbands * np.roll(subbands, lag, 1), axis=1) for lag in range(4)], axis=1)
    predicted = np.tensordot(psd, bank.correlator(257, 4), 1)
    assert np.abs((predicted - measured) / measured[:, :1]).max() < 0.03
