import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ssmlib
from ssmlib.adapter.offset import MEMORY_SECONDS, SILENT_ZEROS, WithoutOffset

RATE = 8000
NOISE = np.random.default_rng(0).normal(size=RATE)


class Through:
    delay = 0

    def process(self, block):
        return block


def centred(*blocks):
    remover = WithoutOffset(Through(), RATE)
    return np.concatenate([remover.process(block) for block in blocks])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(-10, 10), st.integers(0, RATE))
def test_the_mean_so_far_is_subtracted_however_the_signal_is_cut(offset, cut):
    expected = NOISE - np.cumsum(NOISE) / np.arange(1, RATE + 1)
    np.testing.assert_allclose(centred(*np.split(NOISE + offset, [cut])), expected, atol=1e-9)


def test_digital_silence_stays_silent_and_leaves_the_mean_alone():
    first, second = np.split(NOISE + 3, 2)
    before, gap, after = np.split(centred(first, np.zeros(5000), second), [len(first), -len(second)])
    assert not gap[SILENT_ZEROS:].any()
    np.testing.assert_allclose(np.r_[before, after], centred(first, second), atol=0.01)


def test_integer_samples_that_happen_to_be_zero_do_not_click():
    coarse = np.rint(20 * NOISE)
    np.testing.assert_allclose(centred(coarse + 10), centred(coarse), atol=1e-9)


def test_an_offset_that_changes_is_forgotten():
    memory = MEMORY_SECONDS * RATE
    assert centred(np.ones(3 * memory), np.full(5 * memory, 2.0))[-1] == pytest.approx(np.exp(-5), rel=0.01)


@pytest.mark.parametrize("method", ["dkf", "kgd", "subband-dkf", "final", "klt", "lmmse", "learned"])
def test_an_offset_changes_nothing(method):
    noisy = NOISE + 3 * np.hanning(RATE) ** 8 * np.sin(0.3 * np.arange(RATE))
    plain, shifted = (ssmlib.enhance(noisy + offset, RATE, method) for offset in (0, 5))
    end = -RATE // 10  # the first zeros after the signal are taken for samples
    np.testing.assert_allclose(shifted[:end], plain[:end], atol=1e-4)
    np.testing.assert_allclose(shifted, plain, atol=0.25)


@given(st.integers(0, RATE // 2), st.integers(4, 30))
def test_one_huge_sample_leaves_no_offset_behind(index, power):
    spiked = NOISE + 3
    spiked[index] = 10.0**power
    assert abs(centred(spiked) - NOISE)[index + RATE // 4 :].max() < 0.1


def test_the_offset_of_rumble_is_not_taken_off_a_mute():
    random = np.random.default_rng(0)
    dither = np.round(random.triangular(-1, 0, 1, 8000)) / 32768
    signal = np.r_[0.01 + 0.1 * random.standard_normal(16_000), dither]
    assert abs(WithoutOffset(Through(), 16_000).process(signal)[-4000:]).max() < 6 / 32768
