import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.signal import lfilter
from statsmodels.regression.linear_model import burg, yule_walker

from ssmlib.dsp import ar

X = lfilter([1], [1, -1.2, 0.8, -0.1], np.random.default_rng(0).standard_normal(300))
is_stable = njit(lambda a: ar.is_stable(a, np.empty_like(a)))


@pytest.mark.parametrize("order", [1, 4, 15])
def test_fits_match_statsmodels(order):
    a, deviation = yule_walker(X, order, method="mle", demean=False, result_object=False)
    np.testing.assert_allclose(np.hstack(ar.fit(X, order, "yule-walker")), [*a, deviation**2], atol=1e-9)
    np.testing.assert_allclose(ar.fit(X, order, "burg")[0], burg(X, order, demean=False)[0], atol=1e-9)


@pytest.mark.parametrize("method", ["covariance", "modified"])
@pytest.mark.parametrize("order", [1, 4, 15])
def test_covariance_fits_match_dense_least_squares(method, order):
    rows = np.lib.stride_tricks.sliding_window_view(X, order + 1)[:, ::-1]
    if method == "modified":
        rows = np.vstack([rows, rows[:, ::-1]])
    a, residual, *_ = np.linalg.lstsq(rows[:, 1:], rows[:, 0])
    np.testing.assert_allclose(np.hstack(ar.fit(X, order, method)), [*a, residual[0] / len(rows)], atol=1e-6)


@pytest.mark.parametrize("method", ar.FITS)
def test_silence_gives_a_zero_model(method):
    assert not np.hstack(ar.fit(np.zeros(50), 4, method)).any()


@given(st.integers(0, 1000), st.integers(1, 6))
def test_stability_agrees_with_the_roots(seed, order):
    a = 0.5 * np.random.default_rng(seed).standard_normal(order)
    assert is_stable(a) == (abs(np.roots([1, *-a])).max() < 1)
