import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.signal import lfilter
from scipy.special import softmax
from scipy.stats import norm

import ssmlib
from ssmlib.dsp.level import active_level
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.modulation import dynamics, enhancer, kalman, priors
from ssmlib.enhancers.modulation.enhancer import CONFIGURATIONS, MDKF, ModulationKalman
from ssmlib.filters.phase_sensitive import posterior, quadrature
from ssmlib.lab import corpus

(MIXTURE,) = corpus().conditions(["WGN"], ["L"], seconds=2)
MIXTURE_PRIOR = np.array([[np.log(0.3), -2, 3], [np.log(0.7), 1, 2]])


def multiplied(mean, covariance, element, value, variance):
    spread = covariance[element, element] + variance
    gain = covariance[:, element] / spread
    mass = norm.logpdf(value, mean[element], np.sqrt(spread))
    return mean + gain * (value - mean[element]), covariance - np.outer(gain, gain) * spread, mass


def dense_step(mean, covariance, given, expansion, track_noise):
    """One frame with plain matrices. Early expansion really comes before the prediction here."""
    y, noise_prior, a1, a2, c, q, b1, b2, d, r = given
    transition, pair = block_diag([[a1, a2], [1, 0]], [[b1, b2], [1, 0]]), [0, 2]
    parts = []
    for log_weight, *component in MIXTURE_PRIOR if expansion else [(0, 0, 0)]:
        m, p, masses = mean, covariance, [log_weight]
        if expansion == "early":
            m, p, mass = multiplied(m, p, 0, *component)
            masses.append(mass)
        m, p = transition @ m + [c, 0, d, 0], transition @ p @ transition.T + np.diag([q, 0, r, 0])
        products = [(2, noise_prior, np.pi**2 / 6)] * track_noise + [(0, *component)] * (expansion == "late")
        for product in products:
            m, p, mass = multiplied(m, p, *product)
            masses.append(mass)
        prior = p[np.ix_(pair, pair)]
        s, n, ss, sn, nn, evidence = posterior(y, m[pair], prior)
        gain = p[:, pair] @ np.linalg.inv(prior)
        p = p + gain @ ([[ss, sn], [sn, nn]] - prior) @ gain.T
        parts.append((sum(masses) + evidence, m + gain @ ([s, n] - m[pair]), p))
    weights, means, covariances = map(np.array, zip(*parts, strict=True))
    weights = softmax(weights)
    mean = weights @ means
    return mean, np.tensordot(weights, covariances, 1) + (weights * (means - mean).T) @ (means - mean)


@pytest.mark.parametrize("track_noise", [False, True])
@pytest.mark.parametrize("expansion", [None, "late", "early"])
def test_the_kernel_equals_a_dense_filter(expansion, track_noise):
    rng, frames = np.random.default_rng(0), 25
    inputs = rng.normal([0, -1, 0.9, -0.3, 0, 1, 0.6, 0.1, -0.3, 0.7], [1.5, *[0.1] * 9], (frames, 10))
    table, mixture = (
        np.repeat(rows.reshape(-1, 1), 16, axis=1).astype(np.float32)
        for rows in (inputs, MIXTURE_PRIOR[: 2 if expansion else 0])
    )
    out, state = np.empty((2 * frames, 16), np.float32), kalman.initial_state(16, 2)
    kalman.track(table, mixture, int(expansion == "early"), track_noise, quadrature(3), state, out)

    mean, covariance = np.zeros(4), 25 * np.eye(4)
    for given, ours in zip(inputs, out[:, 5].reshape(-1, 2), strict=True):
        mean, covariance = dense_step(mean, covariance, given, expansion, track_noise)
        np.testing.assert_allclose(ours, [mean[0], covariance[0, 0]], atol=2e-3)


def test_the_ar_fit_is_least_squares_with_a_mean():
    x = lfilter([1], [1, -0.9, 0.4], np.random.default_rng(0).standard_normal((100, 16)), axis=0) - 3
    run = x[7:71, 3]
    design = np.c_[run[1:-1], run[:-2], np.ones(62)]
    solution, error, *_ = np.linalg.lstsq(design, run[2:])
    np.testing.assert_allclose(dynamics.fit(x, 64)[7, :, 3], [*solution, error[0] / 62], atol=0.01)


def test_every_fitted_model_is_stable():
    x = np.random.default_rng(0).standard_normal((40, 16)).cumsum(axis=0).cumsum(axis=0)
    x[:, 0] = 5
    for a1, a2, _, variance in dynamics.fit(x, 8).transpose(0, 2, 1).reshape(-1, 4):
        assert abs(np.roots([1, -a1, -a2])).max(initial=0) < 0.991 and variance > 0.049


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_the_priors_describe_unseen_speech_at_its_active_level(rate):
    speech = np.concatenate([corpus().sentence(index, rate) for index in range(6)])
    power = abs(Stft.at(rate).analyse(speech))[1:, 5:110] ** 2 / active_level(speech, rate)
    weights, means, variances = priors.at(31.25 * np.arange(5, 110), rate).transpose(1, 0, 2)
    assert np.allclose(np.exp(weights).sum(axis=0), 1) and variances.min() >= 0.5
    assert np.log(power).mean() == pytest.approx((np.exp(weights) * means).sum(axis=0).mean(), abs=1)


def test_the_ten_configurations_all_reduce_noise_and_all_differ():
    assert " ".join(CONFIGURATIONS) == "ST SMST NTST GPST SMGPST NTGPST EEST NTEEST SMEEST NTSMEEST"
    outputs = [ssmlib.enhance(MIXTURE.noisy, MIXTURE.rate, method) for method in CONFIGURATIONS.values()]
    errors = {np.var(out - MIXTURE.clean) for out in outputs}
    assert len(errors) == 10 and max(errors) < MIXTURE.noise.var() / 4


def test_mdkf_beats_log_mmse():
    outputs = (ssmlib.enhance(MIXTURE.noisy, MIXTURE.rate, method) for method in ("mdkf", "lmmse"))
    ours, theirs = (ssmlib.score(MIXTURE.clean, out, MIXTURE.rate, ["si_sdr", "wpesq"]) for out in outputs)
    assert all(ours[name] > theirs[name] for name in ours)


def test_the_joins_between_pieces_leave_no_trace(monkeypatch):
    method, noisy = CONFIGURATIONS["NTST"], MIXTURE.noisy[:16_000]
    whole = ssmlib.enhance(noisy, MIXTURE.rate, method)
    monkeypatch.setattr(enhancer, "PIECE", 7)
    np.testing.assert_allclose(ssmlib.enhance(noisy, MIXTURE.rate, method), whole, atol=1e-7)


def test_above_8_khz_the_pre_cleaner_decides():
    frames = next(MDKF.frames(MIXTURE.noisy, 24_000))
    assert np.array_equal(frames.speech[:, 257:], frames.precleaned[:, 257:])
    assert np.isfinite(frames.variance[:, :257]).all()


@pytest.mark.parametrize(
    "setting",
    [{"priors": "gp"}, {"least_variance": 0}, {"modulation_ms": 8}, {"sigma_points": 0}, {"precleaner": ""}],
)
def test_invalid_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ModulationKalman(**setting)
