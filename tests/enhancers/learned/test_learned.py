import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

import ssmlib
from ssmlib._sources import DATA
from ssmlib.enhancers.learned.enhancer import Learned
from ssmlib.enhancers.learned.kalman import BinFilters, BinSmoothers, StateSpace
from ssmlib.enhancers.learned.windows import learned_stft
from ssmlib.lab import corpus

RATE = 16_000
LIMITS_MS = {"learned-smoother": 2000, "learned": 32, "learned-live": 10}
each = pytest.mark.parametrize("method", LIMITS_MS)


def snr(clean, test):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - test) ** 2))


def test_filter_and_smoother_equal_the_dense_gaussian_posterior():
    rng, n = np.random.default_rng(0), 6
    a, y = (rng.normal(size=n) + 1j * rng.normal(size=n) for _ in range(2))
    q, r = rng.uniform(0.1, 2, (2, n))
    model = StateSpace(a[:, None], q[:, None], r[:, None])
    mean, variance = BinFilters(1)(y[:, None], model)
    response = np.linalg.inv(np.eye(n) - np.diag(a[1:], -1))
    speech = response @ np.diag(q) @ response.conj().T
    gain = speech @ np.linalg.inv(speech + np.diag(r))
    assert mean[-1, 0] == pytest.approx((gain @ y)[-1])
    assert variance[-1, 0] == pytest.approx((speech - gain @ speech)[-1, -1].real)
    mean, variance = BinSmoothers(1)(mean, variance, model)
    assert mean[n - 2, 0] == pytest.approx((gain @ y)[n - 2])
    assert variance[n - 2, 0] == pytest.approx((speech - gain @ speech)[n - 2, n - 2].real)


@given(st.integers(8000, 96_000), st.sampled_from([2, 5, 16]))
def test_frames_reconstruct_within_the_delay(rate, hop_ms):
    stft, x = learned_stft(rate, hop_ms), np.random.default_rng(0).normal(size=rate // 10)
    out = stft.synthesise(stft.analyse(x))
    assert len(x) - len(out) <= stft.delay < 2 * hop_ms * rate / 1000
    np.testing.assert_allclose(out, x[: len(out)], atol=1e-9)


@each
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_no_output_depends_on_input_beyond_the_stated_delay(method, rate):
    rng = np.random.default_rng(0)
    longest = LIMITS_MS[method] * rate // 1000
    x = rng.normal(size=longest + rate // 4)
    before, reach = ssmlib.enhance(x, rate, method), []
    for change in longest + rng.integers(rate // 10, rate // 5, 6):
        after = ssmlib.enhance(np.r_[x[:change], rng.normal(size=len(x) - change)], rate, method)
        reach.append(change - np.flatnonzero(after != before)[0])
    assert 0 < max(reach) <= ssmlib.Stream(rate, method).delay <= longest


@each
@given(st.floats(-8, 4), st.integers(1, 3000), st.sampled_from([8000, 16_000, 48_000]))
def test_level_and_block_size_do_not_matter(mixture, method, log_gain, block, rate):
    x, gain = mixture.noisy[8000:14_000], 10**log_gain
    stream = ssmlib.Stream(rate, method)
    out = np.concatenate(
        [*map(stream.process, np.split(gain * x, range(block, len(x), block))), stream.flush()]
    )
    whole = ssmlib.enhance(x, rate, method)
    np.testing.assert_allclose(out[stream.delay :] / gain, whole, atol=1e-4 * x.std())


@each
@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100, 96_000])
def test_white_noise_is_removed_at_any_rate(mixture, method, rate):
    clean = soxr.resample(mixture.clean, RATE, rate)
    noisy = clean + clean.std() * np.random.default_rng(0).normal(size=len(clean))
    assert snr(clean, ssmlib.enhance(noisy, rate, method)) > 7 + 8 * np.log10(max(rate / RATE, 1))


@each
def test_speech_above_8_khz_is_kept(mixture, method):
    """The clips end at 8 kHz, so their sibilants' band is mirrored above it."""
    spectrum = np.fft.rfft(mixture.clean)
    edge = len(spectrum)
    high = spectrum[: edge // 2 : -1].conj()
    wide = np.fft.irfft(np.r_[spectrum, high], 3 * len(mixture.clean))
    assert np.linalg.norm(np.fft.rfft(ssmlib.enhance(wide, 48_000, method))[edge:]) > 0.7 * np.linalg.norm(
        high
    )


def test_clean_speech_is_nearly_untouched():
    clean = corpus().passage(8)
    out = ssmlib.enhance(clean, RATE)
    assert ssmlib.score(clean, out, RATE, ["wpesq"])["wpesq"] > 4.2
    assert abs(20 * np.log10(out.std() / clean.std())) < 0.5


@each
def test_speech_from_the_first_sample_survives(mixture, method):
    start = np.argmax(abs(mixture.clean) > 3 * mixture.clean.std())
    clean, noisy = mixture.clean[start:], (mixture.clean + mixture.noise / 3)[start:]
    assert snr(clean[:3200], ssmlib.enhance(noisy, RATE, method)[:3200]) > 12


@each
def test_variances_are_of_the_right_size(mixture, method):
    speech, variance, noise = ssmlib.enhance(mixture.noisy, RATE, method, details=True)
    assert 0.4 < variance.mean() / np.mean((speech - mixture.clean) ** 2) < 2.5
    assert 0.5 < noise.mean() / mixture.noise.var() < 2


@each
@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_extreme_signals_give_bounded_output(method, rate):
    noise, n = np.random.default_rng(0).normal(size=8000), np.arange(8000)
    parts = [
        np.ones(8000),
        1e-12 * noise,
        noise,
        np.zeros(8000),
        n == 99,
        (-1.0) ** n,
        np.sign(np.sin(n / 9)),
    ]
    for x in (*parts, np.concatenate(parts)):
        tracks = ssmlib.enhance(x.astype(float), rate, method, details=True)
        assert np.isfinite(tracks).all()
        assert abs(tracks.speech).max() <= 3 * abs(x).max()


def test_weights_are_small_and_bad_files_are_refused(tmp_path):
    assert sum(file.stat().st_size for file in DATA.glob("learned*.npz")) < 4.5e6
    with pytest.raises(ValueError, match="no weights file"):
        Learned("missing.npz")
    for content in (b"", b"text", (DATA / "learned.npz").read_bytes()[:999]):
        (tmp_path / "bad.npz").write_bytes(content)
        with pytest.raises(ValueError, match="not a weights file"):
            Learned(str(tmp_path / "bad.npz"))
    with np.load(DATA / "learned.npz") as file:
        assert file["format"] == 1
        np.savez(tmp_path / "later.npz", **{**file, "format": 2})
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        Learned(str(tmp_path / "later.npz"))


def test_files_get_the_smoother_and_streams_do_not(mixture):
    x = mixture.noisy[:8000]
    np.testing.assert_array_equal(ssmlib.enhance(x, RATE), ssmlib.enhance(x, RATE, "learned-smoother"))
    assert ssmlib.Stream(RATE).enhancer == Learned("learned.npz")


def test_new_weights_under_an_old_name_are_a_new_method(tmp_path):
    path, methods = tmp_path / "mine.npz", []
    for name in ("learned.npz", "learned-live.npz"):
        path.write_bytes((DATA / name).read_bytes())
        methods.append(Learned(str(path)))
    assert repr(methods[0]) != repr(methods[1])
    assert methods[1].start(RATE, 0).delay == 159
