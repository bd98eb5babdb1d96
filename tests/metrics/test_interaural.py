import numpy as np
import pytest

from ssmlib.lab.spatial import at_ears, head_response
from ssmlib.metrics.interaural import interaural_errors

SOURCE = np.random.default_rng(0).normal(size=16_000)


def test_a_known_gain_and_delay():
    errors = interaural_errors(np.c_[SOURCE, SOURCE], np.c_[SOURCE, np.roll(SOURCE, 4) / 2], 16_000)
    assert errors == pytest.approx((6.02, 250), rel=0.02)


def test_kemar_s_delay_is_near_woodworth_s_formula_and_its_right_ear_faces_a_source_on_the_right():
    front, side = (at_ears(SOURCE, head_response(azimuth, 16_000)) for azimuth in (0, 60))
    sphere = 1e6 * 0.0875 / 343 * (np.pi / 3 + np.sin(np.pi / 3))
    assert sphere < interaural_errors(front, side, 16_000)[1] < 1.5 * sphere  # low frequencies lag more
    assert side[:, 1].std() > 2 * side[:, 0].std()
