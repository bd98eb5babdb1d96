import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import pywt
from scipy.linalg import eigh, toeplitz
from scipy.signal import lfilter
from scipy.special import exp1, i0e, i1e

import ssmlib
from ssmlib.dsp.trackers import KnownWhite, ThesisTracker
from ssmlib.enhancers import KLT, MMSE, LogMMSE, MultibandSubtraction, SpectralSubtraction, WaveletPacket
from ssmlib.enhancers.baselines import subspace, wavelet
from ssmlib.enhancers.named import named
from ssmlib.lab import corpus

METHODS = [*map(named, ["specsub", "mssub", "mmse", "lmmse", "klt", "wpt"]), LogMMSE(snr="cepstral")]
every_baseline = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.label)
(MIXTURE,) = corpus().conditions(["WGN"], ["L"], seconds=2)


def test_gains_equal_the_special_functions():
    prior, posterior = np.geomspace(1e-3, 1e4, 60)[:, None], np.geomspace(1e-3, 1e4, 60)
    v = prior / (1 + prior) * posterior
    amplitude = np.sqrt(np.pi * v) / 2 / posterior * ((1 + v) * i0e(v / 2) + v * i1e(v / 2))
    for method, exact in ((MMSE(), amplitude), (LogMMSE(), v / posterior * np.exp(exp1(v) / 2))):
        np.testing.assert_allclose(method.gain(prior, posterior), np.minimum(exact, 1), rtol=3e-4)


@pytest.mark.parametrize("exponent", [1, 2])
def test_subtraction_is_eq_18(exponent):
    power = np.linspace(0.1, 30, 50)
    gain = SpectralSubtraction(exponent=exponent, floor=0).rule(None, 16_000)(power, np.full(50, 1.5))
    expected = np.maximum(power ** (exponent / 2) - 2 * 1.5 ** (exponent / 2), 0)
    np.testing.assert_allclose((gain * np.sqrt(power)) ** exponent, expected, atol=1e-9)


def test_the_split_subspace_filter_equals_the_dense_generalised_eigenproblem():
    lags, half = np.arange(16), 8
    noise = 0.6**lags
    noisy = 0.8 * noise + 5 * 0.97**lags * np.cos(0.7 * lags)
    eigenvalues, vectors = eigh(toeplitz(noisy), toeplitz(noise))
    speech = np.maximum(eigenvalues - 1, 0)
    mu = 4.2 - 10 * np.log10(speech.mean()) / 6.25
    dense = np.linalg.inv(vectors.T) @ np.diag(speech / (speech + mu)) @ vectors.T

    frame = np.random.default_rng(0).standard_normal(61)
    padded, expected = np.pad(frame, (half, 19)), np.zeros(88)
    for start in range(0, 72, half):
        fade = np.sin(np.pi * (lags + 0.5) / 16) ** 2
        expected[start : start + 16] += fade * (dense @ padded[start : start + 16])
    estimators = subspace._estimators(*(subspace._covariances(r[None], half) for r in (noisy, noise)))
    np.testing.assert_allclose(
        subspace._filter_vectors(frame[None], estimators)[0], expected[8:69], atol=1e-7
    )


def test_wavelet_band_variances_equal_those_of_pywavelets_packets():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(1 << 16))
    packet = pywt.WaveletPacket(noise, "db6", "periodization")
    measured = [
        packet[format(band, "03b")[::-1].translate({48: "a", 49: "d"})].data.var() for band in range(8)
    ]
    psd = abs(np.fft.rfft([1, -0.9], 512)) ** -2
    np.testing.assert_allclose(wavelet._band_weights(3, 512) @ psd, measured, rtol=0.06)


@every_baseline
def test_without_noise_speech_passes(method):
    out = ssmlib.enhance(MIXTURE.clean, MIXTURE.rate, replace(method, tracker=KnownWhite(1e-14)))
    assert np.std(out - MIXTURE.clean) < 0.02 * MIXTURE.clean.std()


@every_baseline
@pytest.mark.parametrize(
    "tracker", [ThesisTracker(), KnownWhite(MIXTURE.noise.var())], ids=["thesis", "known"]
)
def test_any_tracker_serves(method, tracker):
    out = ssmlib.enhance(MIXTURE.noisy, MIXTURE.rate, replace(method, tracker=tracker))
    assert np.var(out - MIXTURE.clean) < MIXTURE.noise.var() / 2


@every_baseline
def test_blocks_and_zeros_straight_into_the_processor(method):
    signal = np.r_[np.zeros(3000), MIXTURE.noisy[:20_000], np.zeros(3000), MIXTURE.noisy[:4000]]
    whole = method.start(MIXTURE.rate, 0).process(signal)[0]
    blocks = map(method.start(MIXTURE.rate, 0).process, np.split(signal, [0, 1, 700, 701, 4000, 25_000]))
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(np.hstack(list(blocks))[0], whole, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (LogMMSE, {"snr": "cepstrum"}),
        (LogMMSE, {"overlap": 1}),
        (MMSE, {"tracker": "hirsch"}),
        (SpectralSubtraction, {"exponent": 0}),
        (MultibandSubtraction, {"floor": 2}),
        (KLT, {"vector_ms": 30}),
        (WaveletPacket, {"threshold": -1}),
    ],
)
def test_invalid_settings(kind, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        kind(**setting)


def test_lmmse_loads_none_of_scipys_slow_modules():
    code = "import sys, ssmlib.enhancers.baselines.mmse; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"scipy.special", "scipy.signal", "scipy.fft"} & set(loaded.split())
