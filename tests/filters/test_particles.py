import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import softmax

from ssmlib.filters import particles as pf


@njit
def summarise_and_resample(cloud):
    ess = pf.normalise(cloud, 0)
    mean = pf.average(cloud, 0, 0)
    variance = pf.scatter(cloud, 0, 0, mean)
    pf.resample(cloud, 0)
    return ess, mean, variance


@given(st.integers(1, 100), st.floats(0, 50), st.integers(0, 1000))
def test_each_particle_gets_its_share_of_copies(size, spread, seed):
    rng = np.random.default_rng(seed)
    cloud = pf.Cloud.of(1, size, 2, rng)
    cloud.by_field()[0] = np.arange(cloud.packs * 16).reshape(-1, 16, 1)
    logs = cloud.log_weights.reshape(-1)[:size]
    logs[:] = spread * rng.standard_normal(size) - 1000
    weights, names = softmax(logs.astype(float)), np.arange(size)
    mean = weights @ names
    expected = 1 / (weights @ weights), mean, weights @ (names - mean) ** 2
    assert summarise_and_resample(cloud) == pytest.approx(expected, rel=1e-3, abs=1e-3)
    after = cloud.by_field().reshape(-1, 2)[:size].astype(int)
    assert (after[:, 0] == after[:, 1]).all()
    assert (abs(np.bincount(after[:, 0], minlength=size) - size * weights) < 1.001).all()
    assert not logs.any()
