import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import comb, logsumexp

from ssmlib.filters.phase_sensitive import posterior, sigma_points


def brute_force(y, mean, covariance, points):
    """Eq. 6 and 7 on a dense grid of u = n - s."""
    u, step = np.linspace(-60, 60, 12_001, retstep=True)
    middle = y - np.log(2 * (sigma_points(points)[:, None] + np.cosh(u / 2)))
    x = np.stack([middle - u / 2, middle + u / 2]).reshape(2, -1)
    offsets = x - mean[:, None]
    log_density = -0.5 * np.sum(offsets * (np.linalg.inv(covariance) @ offsets), axis=0)
    total = logsumexp(log_density)
    weights = np.exp(log_density - total)
    moments = np.cov(x, aweights=weights, bias=True)
    evidence = total + np.log(step / (2 * np.pi * points * np.sqrt(np.linalg.det(covariance))))
    return [*x @ weights, moments[0, 0], moments[0, 1], moments[1, 1], evidence]


def errors(variances, means, points):
    rng, rows = np.random.default_rng(0), []
    for _ in range(150):
        spread, rho = np.sqrt(np.exp(rng.uniform(*np.log(variances), 2))), rng.uniform(-0.8, 0.8)
        case = 0.0, rng.uniform(*means, 2), np.outer(spread, spread) * [[1, rho], [rho, 1]], points
        rows.append(abs(np.subtract(posterior(*case), brute_force(*case))))
    return np.array(rows)


@pytest.mark.parametrize("points", [1, 3, 6])
def test_equals_dense_quadrature_for_typical_priors(points):
    error = errors((0.25, 16), (-8, 2), points)
    assert np.median(error) < 3e-4 and np.quantile(error, 0.95, axis=0).max() < 0.02


@pytest.mark.parametrize("variances", [(0.01, 30), (0.01, 0.25)])
def test_narrow_and_distant_priors(variances):
    error = errors(variances, (-15, 8), 3)
    assert np.isfinite(error).all() and np.quantile(error[:, :2], 0.95) < 0.005


def test_equals_a_simulation_of_adding_complex_numbers():
    rng = np.random.default_rng(0)
    mean, covariance = np.array([0.5, -0.5]), np.array([[2, 0.3], [0.3, 1]])
    x = rng.multivariate_normal(mean, covariance, 1_000_000)
    y = np.log(abs(np.exp(x[:, 0] / 2) + np.exp(x[:, 1] / 2 + 2j * np.pi * rng.random(len(x)))) ** 2)
    near = x[abs(y - 0.5) < 0.05]
    ours = posterior(0.5, mean, covariance, points=16)
    np.testing.assert_allclose(ours[:5], [*near.mean(axis=0), *np.cov(near.T).flat[[0, 1, 3]]], atol=0.03)
    assert np.exp(ours.log_evidence) == pytest.approx(len(near) / len(x) / 0.1, rel=0.03)


@given(st.integers(1, 8))
def test_sigma_points_match_the_phase_factors_moments(count):
    for z in range(2 * count):
        expected = 0 if z % 2 else comb(z, z // 2) / 2**z
        assert np.mean(sigma_points(count) ** z) == pytest.approx(expected, abs=1e-12)


@given(st.floats(-25, 25), st.floats(-25, 25), st.floats(0.01, 50), st.floats(0.01, 50))
def test_speech_and_noise_are_interchangeable(s, n, first, second):
    one = posterior(0, [s, n], np.diag([first, second]))
    other = posterior(0, [n, s], np.diag([second, first]))
    assert np.isfinite(one).all() and one.speech == pytest.approx(other.noise, abs=0.01)
