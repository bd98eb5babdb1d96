"""Recordings as people make them, from bundled clips that no network was trained on."""

import numpy as np
import pytest
import soxr

import ssmlib
from ssmlib.enhancers.learned.network import STRIDE

RATE = 16_000
each = pytest.mark.parametrize("method", ["learned-smoother", "learned", "learned-live"])


def snr(clean, test):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - test) ** 2))


def gain_db(clean, test):
    return 20 * np.log10(abs(test @ clean) / (clean @ clean))


@each
@pytest.mark.parametrize("seconds", [0.05, 0.5, 3])
def test_dithered_silence_is_as_good_as_zeros(talk, noise, method, seconds):
    clean = talk(0, 2)[: 4 * RATE]
    noisy = clean + noise("CAR", len(clean), -26)
    dither = np.round(np.random.default_rng(0).triangular(-1, 0, 1, int(seconds * RATE))) / 32768
    after_zeros, after_dither = (
        snr(clean[RATE:], ssmlib.enhance(np.r_[lead, noisy], RATE, method)[len(lead) + RATE :])
        for lead in (0 * dither, dither)
    )
    assert after_dither > after_zeros - 1.5


@each
@pytest.mark.parametrize("drop_db, loss_db", [(20, 1), (30, 1.5), (40, 3)])
@pytest.mark.parametrize("first", ["talker", "slam"])
def test_a_quiet_talker_survives_a_loud_sound(talk, noise, method, drop_db, loss_db, first):
    slam = 0.5 * np.random.default_rng(0).normal(size=RATE // 2) * 0.9995 ** np.arange(RATE // 2)
    loud, quiet = talk(1, db=-20) if first == "talker" else slam, talk(2, db=-20 - drop_db)
    quiet = quiet[np.argmax(abs(quiet) > 0.1 * abs(quiet).max()) :][:RATE]
    sound = np.r_[loud, np.zeros(RATE // 4), quiet]
    out = ssmlib.enhance(sound + noise("FAC", len(sound), -40 - drop_db), RATE, method)
    assert gain_db(quiet, out[-RATE:]) > -loss_db


@each
def test_a_high_voice_is_not_made_worse(talk, noise, method):
    clean = soxr.resample(talk(0, 2, 4), 2 * RATE, RATE)
    assert snr(clean, ssmlib.enhance(clean + noise("FAC", len(clean), -46), RATE, method)) >= 20


@pytest.mark.parametrize("role", ["WGN", "FAC", "CAR"])
def test_the_default_removes_30_db_of_noise_alone(noise, role):
    alone = noise(role, 20 * RATE, -30)
    assert ssmlib.enhance(alone, RATE).std() < alone.std() * 10 ** (-30 / 20)


def test_the_smoother_does_not_depend_on_where_its_strides_start(mixture, noise):
    """The same sound after two leads that differ by half a stride, which the forward blocks forget."""
    lead = mixture.noise[::-1][: 6 * STRIDE * 256]
    first, second = (
        ssmlib.enhance(np.r_[lead[cut:], mixture.noisy], RATE, "learned-smoother")[-len(mixture.noisy) :]
        for cut in (0, STRIDE // 2 * 256)
    )
    assert snr(first, second) > snr(mixture.clean, first) + 15
