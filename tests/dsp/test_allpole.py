import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from ssmlib.dsp.allpole import evaluate, fit, fit_many, fit_unnormalised, pick_peaks, spectrum
from ssmlib.dsp.allpole_costs import COSTS

NOISE = scipy.signal.lfilter([1, 0.6, 0.5], [1, -1.1, 0.7], np.random.default_rng(0).standard_normal(4000))
PSD = scipy.signal.welch(NOISE, nperseg=256, detrend=False)[1]
PSD /= np.trapezoid(PSD) / 128
A = np.array([0.9, -0.4, 0.1])


def textbook_cost(cost, a, variance):
    """On the whole circle, as the thesis writes it."""
    target = np.concatenate([PSD, PSD[-2:0:-1]])
    model = variance / np.abs(np.fft.fft(np.append(1, -a), len(target))) ** 2
    ratio = target / model
    terms = {
        "yw": ratio,
        "is": ratio - np.log(ratio) - 1,
        "rms": np.log(ratio) ** 2 / 2,
        "cosh": ratio + 1 / ratio,
        "mse": (target - model) ** 2 / 2,
    }
    return terms[cost].mean()


def largest_pole(a):
    return np.abs(np.roots(np.append(1, -a))).max(initial=0)


def differences(function, x):
    return np.array([function(x + h) - function(x - h) for h in 1e-6 * np.eye(len(x))]) / 2e-6


@pytest.mark.parametrize("cost", COSTS)
def test_costs_are_the_thesiss(cost):
    assert evaluate(PSD, A, 0.4, cost).cost == pytest.approx(textbook_cost(cost, A, 0.4))


@pytest.mark.parametrize("bins", [None, pick_peaks(PSD)], ids=["all", "peaks"])
@pytest.mark.parametrize("cost", COSTS)
def test_derivatives_match_finite_differences(cost, bins):
    def at(a, variance=0.4):
        return evaluate(PSD, a, variance, cost, bins)

    np.testing.assert_allclose(at(A).gradient, differences(lambda a: at(a).cost, A), rtol=1e-6)
    np.testing.assert_allclose(at(A).hessian, differences(lambda a: at(a).gradient, A), rtol=1e-6)
    by_level = differences(lambda x: at(A, np.exp(x[0])).cost, np.log([0.4]))
    assert at(A).by_log_variance == pytest.approx(by_level[0], rel=1e-6)
    if cost != "yw":
        assert at(A, at(A).best_variance).by_log_variance == pytest.approx(0, abs=1e-12)


def test_yule_walker_is_the_toeplitz_solution_and_itakura_saito_agrees():
    r = np.fft.irfft(PSD)
    expected = scipy.linalg.solve_toeplitz(r[:6], r[1:7])
    for cost in ("yw", "is"):
        a, variance = fit_many(PSD[None], 6, cost)
        np.testing.assert_allclose(a[0], expected, atol=1e-7)
        assert variance[0] == pytest.approx(r[0] - expected @ r[1:7])


@pytest.mark.parametrize(
    ("cost", "method"),
    [
        (cost, method)
        for cost in ("rms", "mse")
        for method in ("newton", "profile", "gauss-newton", "levenberg")
    ]
    + [("cosh", method) for method in ("steepest", "profile", "quasi-newton")]
    + [("is", "quasi-newton"), ("rms", "steepest")],
)
def test_every_descent_reaches_scipys_minimum(cost, method):
    start = fit(PSD, 3, "yw")
    x = np.append(start.coefficients, np.log(start.variance))
    best = scipy.optimize.minimize(lambda x: textbook_cost(cost, x[:-1], np.exp(x[-1])), x).fun
    found = fit(PSD, 3, cost, method=method, iterations=5000, tolerance=1e-12)
    assert np.all(np.diff(found.costs) <= 1e-14)
    assert textbook_cost(cost, found.coefficients, found.variance) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("cost", COSTS)
def test_an_all_pole_spectrum_is_recovered(cost):
    found = fit(spectrum(A, 3.0, 257), 3, cost)
    np.testing.assert_allclose([*found.coefficients, found.variance], [*A, 3.0], atol=1e-6)


def test_both_descents_end_at_the_same_model():
    peaks = pick_peaks(PSD)
    old = fit_unnormalised(PSD, 2, "is", step=0.1, bins=peaks, iterations=3000)
    new = fit(PSD, 2, "is", bins=peaks, tolerance=1e-14)
    np.testing.assert_allclose(spectrum(*old[:2], 129), spectrum(*new[:2], 129), rtol=1e-3)


@pytest.mark.parametrize("cost", COSTS)
def test_a_noise_model_keeps_the_power_despite_an_anti_aliasing_cliff(cost):
    psd = PSD * np.where(np.arange(129) < 123, 1, 1e-8)
    a, variance = fit_many(psd[None], 6, cost)
    assert spectrum(a[0], variance[0], 8193).mean() == pytest.approx(psd.mean(), rel=0.15)


def test_peaks_include_the_ends():
    assert pick_peaks(np.array([3, 1, 2, 2, 1, 5, 4, 6.0])).tolist() == [0, 2, 5, 7]


@given(st.integers(0, 1000), st.sampled_from(COSTS), st.integers(0, 12), st.floats(0, 12))
def test_any_psd_gives_a_stable_model_at_any_level(seed, cost, order, spread):
    rng = np.random.default_rng(seed)
    psd = np.exp(spread * rng.standard_normal((3, 65))) * (rng.random((3, 65)) > 0.1)
    psd[2] = 0
    a, variance = fit_many(psd, order, cost)
    assert max(map(largest_pole, a)) < 1 + 1e-9
    assert np.all(variance > 0)
    alone, scaled = fit_many(psd[1:2] * 2.0**-60, order, cost)
    np.testing.assert_allclose(alone[0], a[1])
    assert scaled[0] * 2.0**60 == pytest.approx(variance[1])


@pytest.mark.parametrize(
    "settings",
    [
        {"cost": "l1"},
        {"cost": "is", "method": "levenberg"},
        {"order": 129},
        {"psd": -PSD},
        {"psd": PSD * np.nan},
        {"bins": [1, 2]},
        {"step": 0},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError):
        fit(**{"psd": PSD, "order": 4} | settings)
