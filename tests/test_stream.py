"""The adapter, around enhancers whose right output is known exactly."""

from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ssmlib
from ssmlib.adapter.bands import SplitBands
from ssmlib.adapter.choice import parse_setting, resolve, settings_of
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import Enhancer


class Scaling:
    def __init__(self, gain, delay):
        self.gain, self.delay, self.queue = gain, delay, Queue()

    def process(self, block):
        self.queue.push(block)
        ready = self.queue.pop(len(self.queue) // (self.delay + 1) * (self.delay + 1))
        return np.stack([self.gain * ready, np.ones_like(ready), np.full_like(ready, 2)])


@dataclass(frozen=True)
class Part:
    gain: float = 0.5
    delay: int = 30


@dataclass(frozen=True)
class Scale(Enhancer):
    part: Part = Part()
    limit: float | None = None

    @property
    def max_seconds(self):
        return self.limit

    def start(self, rate, seed):
        return Scaling(self.part.gain, self.part.delay)


@pytest.fixture(autouse=True, scope="module")
def offsets_kept():
    """test_offset.py covers their removal, without which every expected sample here is exact."""
    with mock.patch("ssmlib.stream.WithoutOffset", lambda inner, *_: inner):
        yield


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@given(st.lists(st.tuples(st.integers(0, 150), st.booleans()), max_size=8), st.integers(1, 200))
def test_a_stream_is_exactly_its_delay_late_whatever_the_silences(runs, size):
    signal = np.concatenate([np.zeros(0), *(noise(length) * loud for length, loud in runs)])
    stream = ssmlib.Stream(8000, Scale())
    blocks = [signal[start : start + size] for start in range(0, len(signal), size)]
    out = [stream.process(block) for block in blocks]
    assert list(map(len, out)) == list(map(len, blocks))
    assert np.array_equal(np.concatenate([*out, stream.flush()]), np.r_[np.zeros(30), signal / 2])
    assert np.array_equal(ssmlib.enhance(signal, 8000, Scale()), signal / 2)


def test_details_have_the_shape_of_the_input():
    signal = noise(70_000, 3)
    speech, variance, assumed = ssmlib.enhance(signal, 8000, Scale(), details=True)
    assert np.array_equal(speech, signal / 2)
    assert variance.shape == signal.shape and (variance == 1).all() and (assumed == 2).all()


@pytest.mark.parametrize(("decibels", "gain"), [(0, 1), (20, 0.1), (None, 0)])
def test_max_attenuation(decibels, gain):
    out = ssmlib.enhance(noise(500), 8000, Scale(Part(gain=0)), max_attenuation=decibels)
    assert np.allclose(out, gain * noise(500))


@given(st.integers(2, 6), st.integers(1, 700))
def test_split_bands_add_up_to_the_input_within_the_delay(factor, size):
    split, signal, out = SplitBands(Scaling(1, 9), Scaling(1, 4), factor), noise(1500), np.zeros(0)
    for start in range(0, len(signal), size):
        out = np.r_[out, split.process(signal[start : start + size])[0]]
        assert len(out) >= min(start + size, len(signal)) - split.delay
    assert np.allclose(out, signal[: len(out)])


@pytest.mark.parametrize(("hertz", "gain"), [(300, 1), (6500, 1), (8100, 0), (20_000, 0)])
def test_the_method_gets_the_low_band_only(hertz, gain):
    tone = np.sin(2 * np.pi * hertz * np.arange(3000) / 48_000)
    out = SplitBands(Scaling(1, 0), Scaling(0, 0), 3).process(tone)[0]
    assert np.allclose(out[300:], gain * tone[300 : len(out)], atol=1e-3)


def test_a_function_gets_each_whole_channel_as_it_is():
    signal = np.r_[np.zeros((100, 2)), noise(70_000, 2)]
    assert np.array_equal(ssmlib.enhance(signal, 8000, lambda samples, rate: samples[::-1]), signal[::-1])
    with pytest.raises(ValueError, match="must return shape"):
        ssmlib.enhance(signal, 8000, lambda samples, rate: samples[1:])


def test_a_whole_signal_method_states_its_limit_and_does_not_stream():
    assert np.array_equal(ssmlib.enhance(noise(8000), 8000, Scale(limit=1)), noise(8000) / 2)
    with pytest.raises(ValueError, match="at most 1 s"):
        ssmlib.enhance(noise(8001), 8000, Scale(limit=1))
    with pytest.raises(ValueError, match="cannot stream"):
        ssmlib.Stream(8000, Scale(limit=1))


def test_settings_by_dotted_key():
    settings = dict(map(parse_setting, ["part.gain=2", "part.delay=3", "limit=none"]))
    assert resolve(Scale(limit=1), settings) == Scale(Part(2, 3))
    assert settings_of(Scale()) == {"part.gain": 0.5, "part.delay": 30, "limit": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("part.gian=2", "part.gain, part.delay"),
        ("part.delay=1.5", "must be int"),
        ("part.gain=loud", "must be float"),
        ("part=3", "must be Part"),
        ("limit.x=3", "no setting"),
        ("limit", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        resolve(Scale(), dict([parse_setting(text)]))


@pytest.mark.parametrize(
    ("audio", "options", "message"),
    [
        (noise(2, 800), {}, "transpose"),
        (noise(4, 4, 4), {}, "samples, channels"),
        (np.r_[noise(70_000), np.nan, np.inf], {}, "nan at index 70000"),
        ([[0, 0], [0, -np.inf]], {}, "-inf at index 1, channel 1"),
        ("speech.wav", {}, "real numbers"),
        (noise(9) * 1j, {}, "real numbers"),
        (noise(9), {"rate": 16}, "sample rate"),
        (noise(9), {"rate": 8000.5}, "sample rate"),
        (noise(9), {"seed": -1}, "seed"),
        (noise(9), {"max_attenuation": -6}, "0 dB or more"),
        (noise(9), {"max_attenuation": np.nan}, "0 dB or more"),
        (noise(9), {"method": "lmse"}, "must be one of"),
    ],
)
def test_bad_input_is_refused(audio, options, message):
    with pytest.raises(ValueError, match=message):
        ssmlib.enhance(audio, **{"rate": 8000, "method": Scale(), **options})


def test_any_kind_of_array_gives_the_result_of_the_float_signal():
    coarse = np.random.default_rng(0).integers(-128, 128, 200)
    signal = coarse / 128
    signal.flags.writeable = False
    kinds = [(coarse + 128).astype("u1"), (coarse << 8).astype("i2"), (coarse << 24).astype(">i4")]
    for audio in [*kinds, signal, signal.tolist(), signal.astype("f4"), np.repeat(signal, 2)[::2]]:
        before = np.array(audio)
        assert np.array_equal(ssmlib.enhance(audio, 8000, Scale()), signal / 2)
        assert np.array_equal(audio, before)


def test_a_stream_survives_a_refused_block_and_ends_with_flush():
    stream = ssmlib.Stream(8000, Scale())
    first = stream.process(noise(50, 2))
    with pytest.raises(ValueError, match="index 51"):
        stream.process([[0, 0], [np.nan, 0]])
    with pytest.raises(ValueError, match="other channels"):
        stream.process(noise(50))
    assert np.array_equal(np.r_[first, stream.flush()][30:], noise(50, 2) / 2)
    with pytest.raises(ValueError, match="flushed"):
        stream.process(noise(50, 2))


@pytest.mark.parametrize("audio", [[0, 1200, -900], [[0, 1], [2, 3]], np.arange(9), np.arange(9, dtype="u8")])
def test_integers_without_a_full_scale_are_refused(audio):
    stream = ssmlib.Stream(8000, Scale())
    for call in (stream.process, lambda audio: ssmlib.enhance(audio, 8000, Scale(limit=1))):
        with pytest.raises(ValueError, match="no full scale"):
            call(audio)
    assert np.array_equal(np.r_[stream.process([0] * 9), stream.flush()], np.zeros(39))


def test_a_list_of_typed_integers_is_like_its_array():
    samples = (3000 * noise(99)).astype("i2")
    assert np.array_equal(ssmlib.enhance(list(samples), 8000, Scale()), samples / 65536)


@pytest.mark.parametrize(
    ("gain", "dtype", "value"), [(np.nan, "f8", "nan"), (np.inf, "f8", "inf"), (1e60, "f4", "inf")]
)
def test_an_output_that_is_not_finite_is_an_error(gain, dtype, value):
    signal, method = np.r_[np.zeros(20_000), 1 + noise(99) ** 2].astype(dtype), Scale(Part(gain))
    for call in (ssmlib.Stream(8000, method).process, lambda audio: ssmlib.enhance(audio, 8000, method)):
        with pytest.raises(ValueError, match=f"Scale failed on this audio: .* is {value} at index 20000"):
            call(signal)


def test_a_function_may_not_return_nan():
    with pytest.raises(ValueError, match="nan at index 0, channel 0"):
        ssmlib.enhance(noise(99, 2), 8000, lambda samples, rate: samples * np.nan)


def test_a_failure_above_the_low_band_is_not_hidden():
    assert np.isnan(SplitBands(Scaling(1, 0), Scaling(np.nan, 0), 3).process(noise(900))[0]).all()
