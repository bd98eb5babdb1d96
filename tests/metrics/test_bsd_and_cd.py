import json

import numpy as np
import pytest
import soundfile

from ssmlib.lab import corpus
from ssmlib.metrics import score

SPEECH = corpus().passage(2)
NOISE = SPEECH.std() * np.random.default_rng(0).standard_normal(len(SPEECH))


def test_cepstral_distance_matches_loizous_values(shared):
    folder = shared / "metrics"
    clean, rate = soundfile.read(folder / "clean.wav")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        value = score(clean, soundfile.read(folder / name)[0], rate, ["cd"])["cd"]
        assert value == pytest.approx(expected["CD"], abs=1e-4)


@pytest.mark.parametrize("name", ["bsd", "cd"])
def test_zero_for_a_copy_and_rising_with_the_noise_at_any_level(name):
    values = [score(SPEECH, SPEECH + gain * NOISE, 16_000, [name])[name] for gain in (0, 0.003, 0.03, 0.3)]
    assert values[0] == 0 and np.all(np.diff(values) > 0)
    quiet = score(1e-4 * SPEECH, 1e-4 * (SPEECH + 0.3 * NOISE), 16_000, [name])[name]
    assert quiet == pytest.approx(values[-1], rel=1e-4)


def test_ten_decibels_less_is_half_as_loud():
    assert score(NOISE, NOISE / 10**0.5, 16_000, ["bsd"])["bsd"] == pytest.approx(0.5**2)
