from dataclasses import replace

import numpy as np
import pytest
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter
from scipy.signal import lfilter

from ssmlib.enhancers import DEKF, DKF, DUKF, JUKF, KEM, KGD, NPF, RBPF, Averaged, NoiseModel
from ssmlib.enhancers.cores.rbpf import Hints
from ssmlib.filters.companion import ar_kalman

A, B, FRAME = np.array([1.3, -0.8]), np.array([-0.5, -0.2, 0.1]), 200
RNG = np.random.default_rng(0)
CLEAN = lfilter([1], [1, *-A], RNG.standard_normal(4000))
WHITE = 1.5 * RNG.standard_normal(4000)
NOISY = {0: CLEAN + WHITE, 3: CLEAN + lfilter([1], [1, *-B], WHITE)}
SMALL = {"order": 2, "lag": 4}
NEURAL = [
    NPF(**SMALL, particles=500, dual=dual, neurons=neurons, bias=bias, level_step=0.03, leak=0.0, tilt=0.0)
    for dual in (False, True)
    for neurons in (1, 2)
    for bias in (False, True)
]
CORES = [
    *(core(**SMALL, passes=passes) for core in (DKF, DEKF, DUKF) for passes in (0, 3)),
    *(core(**SMALL, neurons=4) for core in (DEKF, DUKF)),
    *(JUKF(**SMALL, neurons=neurons) for neurons in (0, 1, 4)),
    *(
        KEM(**SMALL, fit=fit, iterations=2, subtraction=1)
        for fit in ("gannot", "burg", "covariance", "modified")
    ),
    KGD(**SMALL),
    RBPF(**SMALL, particles=100),
    Averaged(RBPF(**SMALL, particles=50)),
    *NEURAL,
]
every_core = pytest.mark.parametrize("core", CORES, ids=lambda core: core.label)


def model(samples, order, lanes=1, variance=2.25):
    frames = samples // FRAME
    return NoiseModel(np.tile(B[:order], (frames, lanes, 1)), np.full((frames, lanes), variance))


def run(core, z, order=0, seed=0, gain=1.0):
    noise = model(len(z), order, variance=2.25 * gain**2)
    return core.process(core.start(1, seed, order), gain * z[None], noise)


def error(speech, lag=4):
    return np.mean((speech[1000:] - CLEAN[1000 - lag : -lag]) ** 2)


@every_core
@pytest.mark.parametrize("order", [0, 3])
def test_comes_close_to_the_filter_that_knows_the_model(core, order):
    best = error(ar_kalman(NOISY[order], A, 1, 2.25, B[:order], lag=4).mean)
    estimate = run(core, NOISY[order], order)
    assert error(estimate.speech[0]) < (1.7 if getattr(core, "dual", False) else 1.3) * best
    assert 0.5 < estimate.variance[0, 1000:].mean() / error(estimate.speech[0]) < 2


@every_core
def test_blocks_and_level_change_nothing(core):
    z, state = NOISY[3][:600], core.start(1, 0, 3)
    pieces = [core.process(state, part[None], model(len(part), 3)).speech for part in np.split(z, [200, 200])]
    whole = run(core, z, 3).speech
    np.testing.assert_array_equal(np.hstack(pieces), whole)
    np.testing.assert_allclose(run(core, z, 3, gain=2.0**-12).speech * 2.0**12, whole, atol=1e-6)


@every_core
def test_a_lane_does_not_hear_its_neighbour(core):
    def second_lane(neighbour):
        block = np.array([neighbour, NOISY[3][:400]])
        return core.process(core.start(2, 0, 3), block, model(400, 3, lanes=2)).speech[1]

    np.testing.assert_array_equal(second_lane(np.zeros(400)), second_lane(100 * WHITE[:400]))


@every_core
def test_survives_silence_and_a_shock(core):
    z = np.concatenate([np.zeros(400), 1e4 * NOISY[3][:200], np.zeros(200), NOISY[3]])
    speech = run(core, z, 3).speech[0]
    assert np.isfinite(speech).all()
    clean = CLEAN[-1004:-4]
    trivial = min(np.mean((guess - clean) ** 2) for guess in (0, NOISY[3][-1004:-4]))
    assert np.mean((speech[-1000:] - clean) ** 2) < trivial / 2  # silence, or the noisy input, is `trivial`


@pytest.mark.parametrize("core", [DKF(order=4), KEM(order=4, fit="burg")], ids=["DKF", "KEM"])
def test_the_augmented_state_gives_the_same_answer(core):
    reduced, augmented = (run(replace(core, augmented=form), NOISY[3], 3).speech for form in (False, True))
    np.testing.assert_allclose(reduced, augmented, atol=1e-7)


@pytest.mark.parametrize("augmented", [False, True])
@pytest.mark.parametrize(("order", "lag"), [(0, 0), (0, 1), (0, 7), (1, 1), (3, 0), (3, 7)])
def test_rbpf_is_the_kalman_filter_when_the_model_is_known(order, lag, augmented):
    core, z = RBPF(order=2, lag=lag, particles=5, augmented=augmented), NOISY[3][:400]
    hints = Hints(np.tile(A, (400, 1)), np.ones(400))
    got = core.process(core.start(1, 0, order), z[None], model(400, order), hints)
    expected = ar_kalman(z, A, 1, 2.25, B[:order], lag)
    np.testing.assert_allclose([got.speech[0], got.variance[0]], expected[:2], atol=1e-4)


def test_rbpf_finds_the_noise_level_by_itself():
    core = RBPF(**SMALL, noise_step=0.005)
    speech = core.process(core.start(1, 0), NOISY[0][None], None).speech[0]
    assert error(speech) < 1.3 * error(ar_kalman(NOISY[0], A, 1, 2.25, lag=4).mean)


@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("order", [0, 3])
def test_one_linear_neuron_converges_to_the_kalman_filter(dual, order):
    z = NOISY[order][:400]
    expected = ar_kalman(z, A, 1, 2.25, B[:order], lag=1).mean

    def distance(particles):
        still = {"drift": 0.0, "level_step": 0.0, "leak": 0.0, "tilt": 0.0, "redraw": False}
        core = NPF(order=2, neurons=1, activation="linear", dual=dual, particles=particles, **still)
        state = core.start(1, 0, order)
        state.models.by_field()[..., :3] = [*A, 1.0]
        state.level[0, 2] = 100  # lift the bound on the speech, which a Kalman filter does not have
        return np.mean((core.process(state, z[None], model(400, order)).speech[0] - expected) ** 2)

    assert distance(20_000) < min(distance(200) / 20, 1e-3)


def test_redraws_rescue_a_cloud_from_a_sudden_onset():
    z = np.concatenate([WHITE[:400], 300 * CLEAN[:200]])

    def onset_error(redraw):
        core = NPF(order=2, lag=0, neurons=1, particles=64, level_step=0.02, redraw=redraw)
        return np.mean((run(core, z).speech[0, 400:] - z[400:]) ** 2)

    assert onset_error(True) < onset_error(False) / 100


def test_dkf_equals_two_plain_kalman_filters():
    core, z, r = DKF(order=3, lag=2), NOISY[0][:400], 2.25
    x, p, a, pa, surplus, expected = np.zeros(3), np.zeros((3, 3)), np.zeros(3), 0.1 * np.eye(3), 0.0, []
    for sample in z:  # nothing here is odd enough to set off the core's safeguards
        pa += np.diag(core.drift**2 * (np.diag(pa) < 0.1))
        q, transition, past = max(surplus - core.margin * r, core.floor * r), np.vstack([a, np.eye(3)[:2]]), x
        x, p = transition @ x, transition @ p @ transition.T + np.diag([q, 0, 0])
        innovation, variance = sample - x[0], p[0, 0] + r
        x, p = x + p[0] * innovation / variance, p - np.outer(p[0], p[0]) / variance
        gain = pa @ past / (past @ pa @ past + variance)
        a, pa = a + gain * innovation, pa - np.outer(gain, pa @ past)
        surplus += (innovation**2 - variance + q - surplus) / core.memory
        expected.append(x[2])
    np.testing.assert_allclose(run(core, z).speech[0], expected, atol=1e-9)


def test_jukf_follows_filterpy():
    core, z = JUKF(order=1, lag=0, floor=0.4, memory=1e12, drift=0.0), NOISY[0][:200]
    points = MerweScaledSigmaPoints(2, alpha=1, beta=2, kappa=0)
    peer = UnscentedKalmanFilter(2, 1, 1, lambda s: s[1:], lambda s, _: np.array([s[0], s[0] * s[1]]), points)
    peer.P, peer.Q, peer.R, expected = np.diag([0.01, 1e-20]), np.diag([0, 0.9]), np.array([[2.25]]), []
    for sample in z:
        peer.predict()
        peer.sigmas_f = points.sigma_points(peer.x, peer.P)  # so that the measurement sees the excitation
        peer.update(sample)
        expected.append(peer.x[1])
    np.testing.assert_allclose(run(core, z).speech[0], expected, atol=1e-6)


def test_averaging_does_not_depend_on_threads(monkeypatch):
    core, results = Averaged(RBPF(**SMALL, particles=16), 3), []
    for threads in (1, 3):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
        results.append(run(core, NOISY[0]).speech)
    np.testing.assert_array_equal(*results)
    assert not np.array_equal(results[0], run(core, NOISY[0], seed=1).speech)


def test_a_noise_model_of_the_wrong_shape_is_refused():
    core = DKF()
    with pytest.raises(ValueError, match="order 0"):
        core.process(core.start(1, 0), NOISY[0][None], model(4000, 3))
    with pytest.raises(ValueError, match="whole number of frames"):
        core.process(core.start(1, 0), NOISY[0][None, :-1], model(4000, 0))


@pytest.mark.parametrize("augmented", [False, True])
@pytest.mark.parametrize("poles", [[0.99] * 2, [0.99] * 3, [0.95] * 4])
def test_rounding_does_not_ruin_the_rbpf_in_strong_rumble(poles, augmented):
    whitening = np.poly(poles)
    rumble = lfilter([1], whitening, np.random.default_rng(1).standard_normal(3 * len(CLEAN)))
    speech = np.r_[0 * CLEAN, CLEAN, 0 * CLEAN] * rumble.std() / CLEAN.std()
    core, noise = (
        RBPF(particles=32, augmented=augmented, headroom=None),
        NoiseModel(-whitening[None, None, 1:], [[1.0]]),
    )
    estimate = core.process(core.start(1, 0, len(poles)), (speech + rumble)[None], noise)
    assert np.isfinite(estimate.speech).all()
    assert (estimate.variance[0, core.delay :] > 0).all()  # a filter that starts afresh reports zero
