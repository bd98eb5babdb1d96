import numpy as np
import pytest
from filterpy.kalman import MerweScaledSigmaPoints
from numba import njit
from statsmodels.tsa.stattools import levinson_durbin_pacf

from ssmlib.filters import predictor
from ssmlib.filters.simd import padded

gradient = njit(lambda *arguments: predictor.gradient(*arguments))
unscented = njit(lambda *arguments: predictor.unscented(*arguments))


def predict(model, point, scale):
    theta, x = point[: model.size], point[model.size :]
    if not model.neurons:
        return levinson_durbin_pacf([1, *theta.clip(-0.999, 0.999)])[0] @ x
    outputs = np.tanh(theta[: model.outputs].reshape(model.neurons, -1) @ x / scale)
    return scale * outputs @ (theta[model.outputs :] if model.neurons > 1 else [1])


@pytest.mark.parametrize("neurons", [1, 4])
def test_gradient_matches_finite_differences(neurons):
    model = predictor.Model.of(5, neurons)
    point = np.random.default_rng(0).standard_normal(model.size + 5)
    by_theta, by_x = np.zeros(model.size), np.zeros(5)
    value = gradient(model, point[: model.size], point[model.size :], 3.0, by_theta, by_x)
    steps = 1e-6 * np.eye(len(point))
    slopes = [(predict(model, point + h, 3) - predict(model, point - h, 3)) / 2e-6 for h in steps]
    np.testing.assert_allclose([value, *by_theta, *by_x], [predict(model, point, 3), *slopes], atol=1e-5)


@pytest.mark.parametrize(("neurons", "first", "count"), [(0, 0, 16), (1, 8, 8), (4, 0, 36), (4, 0, 44)])
def test_unscented_matches_filterpy_sigma_points(neurons, first, count):
    rng, model = np.random.default_rng(0), predictor.Model.of(8, neurons)
    point, root = 0.4 * rng.standard_normal(model.size + 8), 0.03 * rng.standard_normal((count, count))
    cov, slope = root @ root.T, np.zeros(count)
    wide = np.pad(cov, ((0, 0), (0, padded(count) - count)))
    mean, missed = unscented(model, point, first, count, wide, 1.0, predictor.Scratch.of(model), slope)

    rule = MerweScaledSigmaPoints(count, alpha=1, beta=2, kappa=0)
    offsets = rule.sigma_points(np.zeros(count), cov)
    values = np.array(
        [predict(model, point + np.pad(d, (first, len(point) - first - count)), 1) for d in offsets]
    )
    spread = values - rule.Wm @ values
    assert mean == pytest.approx(rule.Wm @ values, abs=1e-5)
    assert slope @ cov @ slope + missed == pytest.approx(rule.Wc @ spread**2, rel=1e-4)
    np.testing.assert_allclose(cov @ slope, (rule.Wc * spread) @ offsets, atol=1e-6)
