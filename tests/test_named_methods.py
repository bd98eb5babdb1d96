"""What people bring, through every named method."""

import copy
import functools
import pickle

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import ssmlib
from ssmlib._sources import DATA
from ssmlib.dsp.trackers import ThesisTracker
from ssmlib.enhancers import CodebookSearch, LogMMSE
from ssmlib.enhancers.named import DEFAULT, STREAM_DEFAULT, named
from ssmlib.enhancers.subband.recipes import thesis_final

RATE = 16_000
PARTICLE_FILTERS = {"rbpf", "npf", "dual-npf"}  # rounding changes their path: compare by score
LEAD_IN = RATE * 3 // 10

_sentence = soundfile.read(DATA / "speech" / "02_male_en.flac")[0]
_onset = np.argmax(np.abs(_sentence) > 0.2 * np.abs(_sentence).max())
SPEECH = 0.05 * _sentence[_onset : _onset + RATE * 8 // 10] / _sentence[_onset : _onset + RATE].std()
CLEAN = np.r_[np.zeros(LEAD_IN), SPEECH]
NOISY = CLEAN + np.random.default_rng(0).normal(0, 0.04, len(CLEAN))

every_method = pytest.mark.parametrize("method", ssmlib.methods())


def snr(clean, test):
    return 10 * np.log10(np.sum(clean**2) / np.sum((test - clean) ** 2))


def above(hertz, signal, rate=RATE):
    return np.fft.irfft(np.fft.rfft(signal) * (np.fft.rfftfreq(len(signal), 1 / rate) > hertz))


def for_method(method, mono):
    return mono if named(method).channels == 1 else np.c_[mono, mono]


def run(method, mono, rate=RATE):
    out = ssmlib.enhance(for_method(method, mono), rate, method)
    assert out.shape == for_method(method, mono).shape and np.isfinite(out).all()
    return out if out.ndim == 1 else out[:, 0]


@functools.cache
def usual(method):
    return run(method, NOISY)


def assert_same(method, out, expected):
    if method in PARTICLE_FILTERS:
        assert snr(CLEAN, out) == pytest.approx(snr(CLEAN, expected), abs=1)
    else:
        assert np.std(out - expected) < 1e-2 * np.std(expected)


@every_method
def test_the_noise_is_reduced(method):
    assert snr(CLEAN, usual(method)) > snr(CLEAN, NOISY) + 3


@every_method
@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000, 96_000])
def test_every_rate_gains_about_as_much_and_is_aligned(method, rate):
    clean, noisy, reference = (soxr.resample(signal, RATE, rate) for signal in (CLEAN, NOISY, usual(method)))
    out = run(method, noisy, rate)
    assert snr(clean, out) > snr(clean, reference) - 2
    lag = np.argmax([np.dot(np.roll(out, -lag), noisy) for lag in range(-20, 21)]) - 20
    assert abs(lag) <= (rate // RATE if rate > RATE else 0) // 2


@every_method
def test_sound_above_a_method_s_band_is_kept_and_cleaned(method):
    high = functools.partial(above, 11_000, rate=48_000)
    clean = soxr.resample(CLEAN, RATE, 48_000)
    hiss, noise = np.random.default_rng(0).normal(size=(2, len(clean)))
    clean[-9600:] = above(4000, 0.05 * hiss[:9600], 48_000) * np.hanning(9600)  # the last sound is an "s"
    noisy = clean + 0.01 * noise
    assert snr(high(clean), high(run(method, noisy, 48_000))) > snr(high(clean), high(noisy)) + 1


@every_method
def test_a_quiet_copy_gives_the_same_output_so_the_stereo_image_stays_put(method):
    if named(method).channels == 1:
        left, right = ssmlib.enhance(np.c_[10 * NOISY, NOISY / 50], RATE, method).T
    else:
        left, right = run(method, 10 * NOISY), run(method, NOISY / 50)
    assert_same(method, left / 10, usual(method))
    assert_same(method, right * 50, usual(method))


@every_method
def test_zeros_give_zeros(method):
    assert not run(method, np.zeros(RATE)).any()


@every_method
def test_digital_silence_at_the_start_and_in_the_middle(method):
    out = run(method, np.r_[np.zeros(RATE), NOISY[:LEAD_IN], np.zeros(3 * RATE), NOISY])
    assert snr(CLEAN, out[-len(CLEAN) :]) > snr(CLEAN, usual(method)) - 1.5


@every_method
def test_speech_from_the_first_sample_survives(method):
    word = SPEECH[: RATE * 3 // 10]
    out = run(method, SPEECH + np.random.default_rng(0).normal(0, 0.005, len(SPEECH)))[: len(word)]
    assert snr(word, out) > (6 if method in (DEFAULT, STREAM_DEFAULT) else 3)


@every_method
def test_an_offset_and_clipping(method):
    plain, shifted = (snr(above(50, CLEAN), above(50, run(method, NOISY + dc))) for dc in (0, 0.1))
    assert shifted > snr(CLEAN, NOISY) + 1
    assert shifted > plain - 0.5
    assert np.corrcoef(run(method, np.clip(20 * NOISY, -1, 1)), CLEAN)[0, 1] > 0.7


@every_method
@pytest.mark.parametrize("length", [0, 1, 160])
def test_very_short_input(method, length):
    assert len(run(method, NOISY[:length])) == length


@every_method
def test_live_blocks_give_the_one_shot_samples(method):
    if named(method).max_seconds:
        with pytest.raises(ValueError, match="cannot stream"):
            ssmlib.Stream(RATE, method)
        return
    stream = ssmlib.Stream(RATE, method)
    cuts = np.cumsum([1] * 600 + [0, 7, 80, 1000, 1, 5000])
    out = np.concatenate([*map(stream.process, np.split(for_method(method, NOISY), cuts)), stream.flush()])
    assert_same(method, out.reshape(len(out), -1)[stream.delay :, 0], usual(method))


STREAMING = [name for name in ssmlib.methods() if not named(name).max_seconds]
COMPOSED = [thesis_final(ThesisTracker()), CodebookSearch(), LogMMSE(snr="cepstral")]


@pytest.mark.parametrize(
    "method", [*STREAMING, *COMPOSED], ids=lambda method: getattr(method, "label", method)
)
def test_a_copy_of_a_stream_carries_on_by_itself(method):
    stream = ssmlib.Stream(48_000, method)
    audio = np.random.default_rng(0).normal(size=(21_000, stream.enhancer.channels))
    stream.process(audio[:15_000])
    copies = [copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    expected = stream.process(audio[15_000:])
    for copied in copies:
        np.testing.assert_array_equal(copied.process(audio[15_000:]), expected)


@every_method
def test_an_hour_streams_or_is_refused_at_once(method):
    if limit := named(method).max_seconds:
        with pytest.raises(ValueError, match=f"at most {limit:g} s"):
            ssmlib.enhance(np.broadcast_to(np.float32(0.1), int(limit * RATE) + 1), RATE, method)
    else:
        assert ssmlib.Stream(48_000, method).delay < 48_000 * (2 if method == "learned-smoother" else 0.5)


ODD_SIGNALS = {
    "noise": lambda time: np.random.default_rng(0).normal(size=len(time)),
    "constant": np.ones_like,
    "tone": lambda time: np.sin(0.3 * time),
    "square": lambda time: np.sign(np.sin(0.05 * time + 1)),
    "alternating": lambda time: (-1.0) ** time,
    "clicks": lambda time: 1.0 * (time % 97 == 0),
    "silence": np.zeros_like,
}
pieces = st.tuples(st.sampled_from(list(ODD_SIGNALS)), st.integers(0, 700), st.integers(-7, 4))


@every_method
@settings(max_examples=8)
@given(st.lists(pieces, min_size=1, max_size=4), st.sampled_from([8000, 16_000, 44_100]))
def test_any_signal_gives_bounded_output_of_its_length(method, parts, rate):
    signal = np.concatenate([10.0**power * ODD_SIGNALS[kind](np.arange(size)) for kind, size, power in parts])
    swing = np.ptp(np.r_[0, signal])  # the most that a sample can be, once the offset is removed
    assert np.abs(run(method, signal, rate)).max(initial=0) <= 10 * swing


@pytest.mark.parametrize(
    "method", ["learned-smoother", "learned", "learned-live", "subband-dkf", "lmmse", "binaural"]
)
@settings(max_examples=8)
@given(st.integers(20, 3000), st.floats(-100, 80), st.sampled_from([8000, 16_000, 22_050, 48_000]))
def test_neither_block_size_nor_level_matters(method, size, decibels, rate):
    signal, gain, stream = NOISY[3000:9000], 10 ** (decibels / 20), ssmlib.Stream(rate, method)
    blocks = np.split(for_method(method, gain * signal), range(size, len(signal), size))
    out = np.concatenate([*map(stream.process, blocks), stream.flush()])[stream.delay :]
    assert_same(method, out.reshape(len(signal), -1)[:, 0] / gain, run(method, signal, rate))
