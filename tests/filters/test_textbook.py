import numpy as np
import pytest
from filterpy.kalman import ExtendedKalmanFilter, KalmanFilter, MerweScaledSigmaPoints, UnscentedKalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from ssmlib.filters.textbook import (
    Gaussian,
    Linear,
    Nonlinear,
    Particles,
    bootstrap,
    extended_step,
    kalman_step,
    particle_step,
    rao_blackwellised_step,
    simulate,
    track,
    unscented_step,
)
from ssmlib.filters.textbook.particle import resample

PRIOR = Gaussian(np.array([0.5, -0.3]), np.array([[1.0, 0.2], [0.2, 0.8]]))
AR2 = Linear(np.array([[1.2, -0.6], [1, 0]]), np.array([[0.7], [0]]), np.array([[1.0, 0]]), np.array([[0.9]]))
BENT = Nonlinear(lambda x: np.tanh(x @ AR2.A.T), AR2.G, lambda x: x[..., :1] + x[..., 1:] ** 2, AR2.H)


def measurements(model, steps=25, seed=0):
    return simulate(model, PRIOR.mean, steps, np.random.default_rng(seed))[1]


def means(beliefs):
    return np.array([belief.mean for belief in beliefs])


def dense_solution(models, z):
    """The last state given all z, and the likelihood, from the joint Gaussian of every random input."""
    inputs = 2 + sum(m.G.shape[1] + m.H.shape[1] for m in models)
    unit = iter(np.eye(inputs))

    def fresh(scale):
        return scale @ np.array([next(unit) for _ in scale.T])

    mean, mixing, z_means, z_mixing = PRIOR.mean, fresh(np.linalg.cholesky(PRIOR.covariance)), [], []
    for m in models:
        mean, mixing = m.A @ mean + m.Bu, m.A @ mixing + fresh(m.G)
        z_means.extend(m.C @ mean + m.Du)
        z_mixing.extend(m.C @ mixing + fresh(m.H))
    z_mixing = np.array(z_mixing)
    gain = mixing @ z_mixing.T @ np.linalg.inv(z_mixing @ z_mixing.T)
    posterior = Gaussian(mean + gain @ (z.ravel() - z_means), (mixing - gain @ z_mixing) @ mixing.T)
    return posterior, multivariate_normal(z_means, z_mixing @ z_mixing.T).logpdf(z.ravel())


@given(st.integers(0, 1000), st.integers(1, 3))
def test_gaussian_filters_equal_the_dense_solution_on_any_linear_model(seed, outputs):
    draw = np.random.default_rng(seed).normal
    noise = np.eye(outputs) + draw(0, 0.1, (outputs, outputs))
    model = Linear(draw(0, 0.5, (2, 2)), draw(size=(2, 2)), draw(size=(outputs, 2)), noise, draw(size=2), 0.3)
    z = measurements(model, 6, seed)
    posterior, log_likelihood = dense_solution([model] * len(z), z)
    tangents = (lambda x: model.A, lambda x: model.C)
    for step, extra in ((kalman_step, ()), (extended_step, tangents), (unscented_step, ())):
        beliefs, total = track(step, PRIOR, z, model, *extra)
        assert beliefs[-1].mean == pytest.approx(posterior.mean, abs=1e-7)
        assert beliefs[-1].covariance == pytest.approx(posterior.covariance, abs=1e-7)
        assert total == pytest.approx(log_likelihood)


def test_kalman_filter_equals_filterpy():
    z, theirs = measurements(AR2), KalmanFilter(2, 1)
    theirs.x, theirs.P = PRIOR
    theirs.F, theirs.Q, theirs.H, theirs.R = AR2.A, AR2.G @ AR2.G.T, AR2.C, AR2.H**2
    assert means(track(kalman_step, PRIOR, z, AR2)[0]) == pytest.approx(theirs.batch_filter(z)[0])


def test_extended_filter_equals_filterpy():
    def df(x):
        return (1 - BENT.f(x) ** 2)[:, None] * AR2.A

    def dh(x):
        return np.array([[1, 2 * x[1]]])

    z, theirs = measurements(BENT), ExtendedKalmanFilter(2, 1)
    theirs.x, theirs.P = PRIOR
    theirs.Q, theirs.R = AR2.G @ AR2.G.T, AR2.H**2
    for ours, value in zip(track(extended_step, PRIOR, z, BENT, df, dh)[0], z, strict=True):
        predicted, theirs.F = BENT.f(theirs.x), df(theirs.x)
        theirs.predict()
        theirs.x = predicted
        theirs.update(value, dh, BENT.h)
        assert ours.mean == pytest.approx(theirs.x)
        assert ours.covariance == pytest.approx(theirs.P)


@pytest.mark.parametrize("tuning", [(1, 2, 0), (0.6, 2, 1)])
def test_unscented_filter_equals_filterpy_on_the_augmented_state(tuning):
    def move(a, dt):
        return np.concatenate([BENT.f(a[:2]) + BENT.G @ a[2:3], a[2:]])

    points = MerweScaledSigmaPoints(4, *tuning)
    theirs = UnscentedKalmanFilter(4, 1, 1, lambda a: BENT.h(a[:2]) + BENT.H @ a[3:], move, points)
    theirs.Q, theirs.R = np.zeros((4, 4)), np.zeros((1, 1))
    z, (mean, covariance) = measurements(BENT), PRIOR
    for ours, value in zip(track(unscented_step, PRIOR, z, BENT, *tuning)[0], z, strict=True):
        theirs.x, theirs.P = np.pad(mean, (0, 2)), block_diag(covariance, np.eye(2))
        moved = np.array([move(point, 1) for point in points.sigma_points(theirs.x, theirs.P)])
        theirs.predict()
        theirs.sigmas_f = moved  # filterpy would draw the points afresh here; Algorithm 3 keeps them
        theirs.update(value)
        mean, covariance = theirs.x[:2], theirs.P[:2, :2]
        assert ours.mean == pytest.approx(mean)
        assert ours.covariance == pytest.approx(covariance)


def test_particle_filter_converges_to_the_kalman_filter():
    z, rng, errors = measurements(AR2), np.random.default_rng(1), []
    exact, log_likelihood = track(kalman_step, PRIOR, z, AR2)
    for count in (100, 10_000):
        start = Particles(rng.multivariate_normal(*PRIOR, count), np.full(count, 1 / count))
        beliefs, total = track(particle_step, start, z, bootstrap(AR2), rng)
        errors.append(np.sqrt(np.mean((means(beliefs) - means(exact)) ** 2)))
    assert errors[1] < min(0.02, errors[0] / 5)
    assert total == pytest.approx(log_likelihood, abs=0.2)


@pytest.mark.parametrize(("levels", "tolerance"), [((0.7,), 1e-9), ((0.2, 2.0), 0.03)])
def test_rbpf_converges_to_the_exact_mixture_of_kalman_filters(levels, tolerance):
    """The excitation's level is drawn afresh each step. With one level, the model is linear."""
    z, count = measurements(AR2, steps=5), 5000
    paths = np.array(np.meshgrid(*[levels] * len(z))).reshape(len(z), -1).T
    solved = [dense_solution([AR2._replace(G=np.array([[g], [0]])) for g in path], z) for path in paths]
    evidence = np.exp([log_likelihood for _, log_likelihood in solved])

    filters = Gaussian(np.tile(PRIOR.mean, (count, 1)), np.tile(PRIOR.covariance, (count, 1, 1)))
    beliefs, total = track(
        rao_blackwellised_step,
        Particles(np.ones((count, 1)), np.full(count, 1 / count), filters),
        z,
        lambda states, z, rng: (rng.choice(levels, states.shape), 0.0),
        lambda states: AR2._replace(G=states[:, None] * [[1], [0]]),
        np.random.default_rng(0),
    )
    expected = np.average([posterior.mean for posterior, _ in solved], axis=0, weights=evidence)
    assert beliefs[-1].weights @ beliefs[-1].filters.mean == pytest.approx(expected, abs=tolerance)
    assert total == pytest.approx(np.log(evidence.mean()), abs=2 * tolerance)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30).filter(lambda w: sum(w) > 0.01), st.integers(0, 99))
def test_resampling_gives_each_particle_its_share_to_within_one(weights, seed):
    shares = np.array(weights) / sum(weights)
    copies = np.bincount(resample(shares, np.random.default_rng(seed)), minlength=len(shares))
    assert np.all(np.abs(copies - shares * len(shares)) < 1 + 1e-9)
