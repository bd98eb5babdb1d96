import numpy as np
import pytest
from numba import njit
from scipy import stats

from ssmlib._jit import inline
from ssmlib.filters import elementary, random
from ssmlib.filters.simd import WIDTH, largest, shift_in, strip, total, where


def over_rows(function, x):
    @njit
    def run(array):
        rows = strip(array, 0, 0)
        for i in range(len(array)):
            rows[i] = function(rows[i])

    out = x.reshape(-1, WIDTH).copy()
    run(out)
    return out.ravel()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_do_what_numpy_does(dtype):
    x = np.random.default_rng(0).standard_normal(WIDTH).astype(dtype)
    mixed = inline(lambda v: where(v > 0, shift_in(7, -v), 2) / max(abs(v), 0.5) + total(v) * largest(v))
    expected = np.where(x > 0, np.r_[7, -x[:-1]], 2) / np.maximum(abs(x), 0.5) + x.sum() * x.max()
    np.testing.assert_allclose(over_rows(mixed, x), expected, rtol=1e-5)


def test_elementary_functions_are_accurate():
    x = np.linspace(-80, 80, 160_000, dtype=np.float32)
    exact = x.astype(float)
    np.testing.assert_allclose(over_rows(elementary.exp, x), np.exp(exact), rtol=1e-5)
    np.testing.assert_allclose(over_rows(elementary.log, np.exp(x)), exact, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(over_rows(elementary.tanh, x), np.tanh(exact), atol=1e-5)


def test_normal_draws_are_gaussian_and_independent():
    @njit
    def draw(generator, out):
        random.normals(generator, strip(out, 0, 0), len(out))

    x = np.zeros((100_000, WIDTH), np.float32)
    draw(random.generators(1, np.random.default_rng(0))[0], x)
    x = x.astype(float)
    assert stats.kstest(x.ravel(), "norm").pvalue > 0.01
    assert np.mean(abs(x) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.15)
    for values in (x, x**2):
        neighbours = np.hstack([values[:-2], values[1:-1], values[2:]])
        assert abs(np.corrcoef(neighbours.T) - np.eye(3 * WIDTH)).max() < 0.015
