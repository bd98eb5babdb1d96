import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssmlib.dsp.stft import Stft, root_hann

SIGNAL = np.random.default_rng(0).standard_normal(2000)


@pytest.mark.parametrize(("hop", "span"), [(64, 128), (16, 128), (16, 32)])
@given(block=st.integers(1, 700))
def test_reconstructs_within_its_delay(hop, span, block):
    stft, out = Stft(root_hann(128), hop, root_hann(span)), np.zeros(0)
    for start in range(0, len(SIGNAL), block):
        out = np.append(out, stft.synthesise(stft.analyse(SIGNAL[start : start + block])))
        assert len(out) >= min(start + block, len(SIGNAL)) - stft.delay
    np.testing.assert_allclose(out, SIGNAL[: len(out)], atol=1e-10)


def test_bin_power_of_white_noise_is_its_variance():
    spectra = Stft.at(16_000).analyse(3 * np.random.default_rng(1).standard_normal(64_000))
    assert np.mean(abs(spectra[1:]) ** 2) == pytest.approx(9, rel=0.03)
