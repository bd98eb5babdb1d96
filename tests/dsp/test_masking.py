import numpy as np
import pytest

from ssmlib.dsp.masking import bark, masking_threshold, threshold_in_quiet

HZ = np.linspace(0, 8000, 257)


def threshold_db(power):
    return 10 * np.log10(masking_threshold(power[None], 16000)[0])


def tone(level_db, k=32):
    return 10 ** (level_db / 10) * (np.arange(257) == k)


def test_silence_gives_the_threshold_in_quiet():
    np.testing.assert_allclose(threshold_db(np.zeros(257)), threshold_in_quiet(HZ))
    assert threshold_in_quiet(np.array(1000.0)) == pytest.approx(3.4, abs=0.1)


def test_a_tone_masks_as_the_standard_says():
    threshold, distance = threshold_db(tone(80)), bark(HZ) - bark(HZ[32])
    peak = 80 - 0.275 * bark(HZ[32]) - 6.025
    assert threshold[32] == pytest.approx(peak, abs=0.6)
    above = (distance > 1.5) & (distance < 7)
    np.testing.assert_allclose(threshold[above], peak - 5 * distance[above] - 12, atol=0.3)
    np.testing.assert_allclose(threshold[distance < -3.5], threshold_in_quiet(HZ[distance < -3.5]))


def test_noise_masks_more_than_a_tone_of_equal_power():
    noise = np.where((HZ >= 920) & (HZ < 1080), 1.0, 0.0)
    assert threshold_db(1e8 * noise / noise.sum())[32] > threshold_db(tone(80))[32] + 4


def test_the_weaker_of_two_close_maskers_is_dropped():
    np.testing.assert_allclose(threshold_db(tone(80, 130) + tone(75, 137)), threshold_db(tone(80, 130)))
