import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter

from ssmlib.filters.companion import ar_kalman


def stable(order, rng):
    return -np.atleast_1d(np.poly(rng.uniform(-0.7, 0.7, order)))[1:]


def covariance(a, variance, size):
    response = toeplitz(lfilter([1], [1, *-a], np.eye(size)[0]), np.zeros(size))
    return variance * response @ response.T


@given(st.integers(1, 20), st.integers(0, 8), st.integers(0, 36), st.booleans())
@example(4, 2, 3, False)
@example(4, 4, 0, False)
@example(2, 5, 16, True)
@example(15, 6, 14, True)
@example(16, 0, 32, False)
def test_equals_the_dense_joint_gaussian(order, noise_order, lag, augmented):
    rng = np.random.default_rng(order)
    a, b, z = stable(order, rng), stable(noise_order, rng), rng.standard_normal(45)
    got = ar_kalman(z, a, 0.7, 0.4, b, lag, augmented)
    speech, noise = covariance(a, 0.7, len(z)), covariance(b, 0.4, len(z))
    for k in range(lag, len(z)):
        cross = speech[k - lag, : k + 1]
        weights = np.linalg.solve((speech + noise)[: k + 1, : k + 1], cross)
        assert got.mean[k] == pytest.approx(weights @ z[: k + 1], abs=1e-8)
        assert got.variance[k] == pytest.approx(speech[k - lag, k - lag] - weights @ cross, abs=1e-8)


@pytest.mark.parametrize("augmented", [False, True])
@pytest.mark.parametrize(("order", "noise_order"), [(4, 2), (4, 4), (2, 5)])
def test_equals_filterpy_on_the_matrices_of_eq_23(order, noise_order, augmented):
    rng = np.random.default_rng(0)
    a, b, z = stable(order, rng), stable(noise_order, rng), rng.standard_normal(200)
    peer = KalmanFilter(order + noise_order, 1)
    peer.F = block_diag(*(np.vstack([c, np.eye(len(c))[:-1]]) for c in (a, b)))
    peer.P, peer.Q, peer.R = 0 * peer.P, 0 * peer.Q, np.zeros((1, 1))
    peer.Q[0, 0], peer.Q[order, order], peer.H[0, [0, order]] = 0.7, 0.4, 1
    got = ar_kalman(z, a, 0.7, 0.4, b, order - 1, augmented)
    for k, sample in enumerate(z):
        peer.predict()
        peer.update(sample)
        expected = peer.x[order - 1, 0], peer.y.item(), peer.S.item()
        assert (got.mean[k], got.innovation[k], got.innovation_variance[k]) == pytest.approx(
            expected, abs=1e-9
        )
