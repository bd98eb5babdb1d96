from dataclasses import dataclass

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import ssmlib
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.trackers import KnownWhite
from ssmlib.enhancers.cores.base import Core, Estimate
from ssmlib.enhancers.cores.guided import GuidedKF
from ssmlib.enhancers.subband.extension import BandwidthExtension
from ssmlib.enhancers.subband.guide import Guide
from ssmlib.enhancers.subband.rules import MaskingRules, post_gain
from ssmlib.enhancers.subband.structure import Range, Subband

WHITE = np.random.default_rng(0).standard_normal(16_000)


@dataclass(frozen=True)
class Scale(Core):
    """Multiplies by a constant, late, and keeps the noise models that it is given."""

    gain: float = 1.0
    lag: int = 3
    seen: list | None = None
    label = "X"

    @property
    def delay(self):
        return self.lag

    def start(self, lanes, seed, noise_order=0):
        return Queue(lanes, zeros=self.lag)

    def process(self, state, block, noise):
        if self.seen is not None:
            self.seen.append(noise)
        state.push(self.gain * block)
        return Estimate(state.pop(block.shape[1]), np.ones(block.shape), {})


def error_db(estimate, signal):
    return 10 * np.log10(np.mean((estimate - signal) ** 2) / np.mean(signal**2))


def tone(hz, rate=16_000):
    return np.hanning(rate) * np.sin(2 * np.pi * hz / rate * np.arange(rate))


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 24000])
@pytest.mark.parametrize(
    ("bands", "bank"), [(4, "pqmf"), (32, "pqmf"), (32, "mdct"), (5, "dct"), (128, "pqmf")]
)
def test_a_core_that_does_nothing_gives_back_the_input_less_its_offset(rate, bands, bank):
    method = Subband(Scale(), bands, bank=bank, ranges=(Range(500, 2000, Scale(lag=21), noise_order=1),))
    centred = WHITE - np.cumsum(WHITE) / np.arange(1, len(WHITE) + 1)
    assert error_db(ssmlib.enhance(WHITE, rate, method), centred) < -60


def test_a_range_gets_its_own_core():
    method = Subband(Scale(), ranges=(Range(1000, 3000, Scale(0.0)),))
    kept = tone(600) + tone(3500)
    assert error_db(ssmlib.enhance(kept + tone(1300) + tone(2700), 16_000, method), kept) < -50


def test_each_band_is_told_its_own_noise_model():
    noise, seen = scipy.signal.lfilter([1], [1, -0.5, 0.8], np.tile(WHITE, 4)), []
    ssmlib.enhance(noise, 16_000, Subband(Scale(seen=seen), bands=4, noise_order=2))
    a = np.concatenate([model.coefficients for model in seen])[60:-10].mean(axis=0)
    poles = np.angle(np.roots([1, *-a[1]])).max()
    resonance = np.angle(np.roots([1, -0.5, 0.8])).max()  # in the second band, which is mirrored
    assert poles == pytest.approx(2 * np.pi - 4 * resonance, abs=0.25)


@pytest.mark.parametrize(("bands", "bank"), [(4, "pqmf"), (32, "pqmf"), (32, "dct")])
def test_the_noise_track_is_aligned_with_the_input(bands, bank):
    class Follower(KnownWhite):
        def update(self, power):
            return power + 1e-9

    burst = tone(1000) * np.hanning(16_000) ** 50
    noise = ssmlib.enhance(
        burst + 1e-6, 16_000, Subband(Scale(), bands, bank=bank, tracker=Follower(1)), details=True
    ).noise
    assert np.average(np.arange(16_000), weights=noise) == pytest.approx(8000, abs=2)


METHODS = [
    Subband(GuidedKF(order=2), guide=Guide(), hop_ms=12, overlap=4),
    Subband(Scale(0.5), masking=True, post=True),
    Subband(Scale(0.5, lag=70), bands=4, noise_order=4, post=True),
    BandwidthExtension(Subband(Scale(0.5), post=True)),
    BandwidthExtension(Subband(Scale(0.5), bank="mdct"), averaged=True),
]


@given(st.sampled_from(METHODS), st.sampled_from([11025, 16000]), st.lists(st.integers(0, 6000), max_size=12))
def test_blocks_and_level_do_not_matter_and_the_delay_is_kept(method, rate, cuts):
    signal = (WHITE + 30 * tone(700))[:6000]
    expected, processor, fed, out = method.start(rate, 0).process(signal), method.start(rate, 0), 0, []
    for block in np.split(signal, sorted(cuts)):
        fed += len(block)
        out.append(1000 * processor.process(block / 1000)[0])
        assert fed - processor.delay <= sum(map(len, out)) <= fed
    np.testing.assert_allclose(np.concatenate(out), expected[0], atol=1e-7)


def test_post_gain_uses_the_larger_of_the_band_and_overall_ratios():
    gain = post_gain(np.array([[9.0, 1.0]]), np.array([[1.0, 4.0]]))
    np.testing.assert_allclose(gain, np.array([[9 / 10, 2 / 3]]) ** 0.575)


def test_masking_rules():
    shares, noise = np.eye(257)[:, [32, 60]], np.full((1, 257), 1.0)
    noise[0, 40:] = 1e4
    power = noise + 1e8 * shares[:, 0]
    noise_masked, speech_masked = MaskingRules(16_000, 256, shares).update(power, noise)
    assert noise_masked.tolist() == [[True, False]]
    assert speech_masked.tolist() == [[False, True]]


@pytest.mark.parametrize("rate", [12_000, 11_050])
@pytest.mark.parametrize(("averaged", "share"), [(False, 1.0), (True, 0.5)])
def test_extension_mirrors_the_low_band_under_a_flat_envelope(rate, averaged, share):
    """The envelope is that of the white noise, and the enhancer is an oracle that returns a tone."""

    class Oracle(Subband):
        def start(self, rate, seed):
            source = Queue()
            source.push(np.append(tone(2000, rate), np.zeros(rate)))
            process = staticmethod(lambda block: np.tile(source.pop(len(block)), (3, 1)))
            return type("Tone", (), {"delay": 0, "process": process})()

    out = ssmlib.enhance(WHITE[:rate], rate, BandwidthExtension(Oracle(Scale()), averaged, order=1))
    amplitudes = np.abs(np.fft.rfft(out)) / (rate / 4)
    np.testing.assert_allclose(amplitudes[[2000, rate // 2 - 2000]], [1, share], atol=0.03)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Subband("dkf"),
        lambda: Subband(Scale(), bands=1),
        lambda: Subband(Scale(), noise_order=-1),
        lambda: Subband(Scale(), bank="fft"),
        lambda: Subband(Scale(), ranges=((0, 100, Scale()),)),
        lambda: Subband(GuidedKF()),
        lambda: Subband(Scale(), guide=Guide()),
        lambda: Subband(Scale(), hop_ms=1),
        lambda: Guide(floor=0),
        lambda: Range(200, 100, Scale()),
        lambda: BandwidthExtension(Scale()),
        lambda: BandwidthExtension(Subband(Scale()), order=0),
    ],
)
def test_bad_settings_are_refused(build):
    with pytest.raises(ValueError):
        build()
