"""Scoring in sections, and finding a delay."""

import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from ssmlib._sources import DATA
from ssmlib.metrics import score, scoring
from ssmlib.metrics.alignment import align
from ssmlib.metrics.blocks import Blocks, sections

RATE = 16_000
SPEECH = np.concatenate([soundfile.read(path)[0] for path in sorted((DATA / "speech").glob("0[1-5]*.flac"))])


def noise(length, seed=0):
    return SPEECH.std() * np.random.default_rng(seed).normal(size=length)


def blocks(signal, count=7):
    columns = signal.reshape(len(signal), -1) if len(signal) else np.zeros((0, 1))
    return Blocks(np.array_split(columns, count), columns.shape[1])


@given(st.integers(-RATE, RATE), st.sampled_from([8000, 16_000, 44_100]), st.sampled_from([1, -0.01]))
def test_any_delay_is_found_to_the_sample_in_noise(delay, rate, gain):
    clean = soxr.resample(SPEECH[: 9 * RATE], RATE, rate)
    late = np.r_[np.zeros(max(delay, 0)), clean[max(-delay, 0) :]]
    test = gain * (late + noise(len(late)))
    assert align(blocks(clean), blocks(test), rate) == (delay, len(clean), len(test))


@pytest.mark.parametrize(
    ("clean", "test"),
    [
        (SPEECH[: 3 * RATE], noise(3 * RATE)),
        (SPEECH[:RATE], np.zeros(RATE)),
        (np.sin(np.arange(RATE) * np.pi / 8), np.sin(np.arange(RATE) * np.pi / 8) + noise(RATE)),
        (np.zeros(0), np.zeros(0)),
    ],
    ids=["unrelated", "silent", "periodic", "empty"],
)
def test_no_delay_is_invented(clean, test):
    assert align(blocks(clean), blocks(test), RATE).delay == 0


@given(st.integers(1, 9000), st.integers(0, 50), st.integers(1, 40))
def test_sections_tile_what_two_signals_share(length, extra, count):
    signal = noise(length + extra)
    parts = list(sections(blocks(signal[:length], count), blocks(signal), 100, 20))
    assert all(min(length, 500) <= len(clean) <= 2000 for clean, _ in parts)
    for side in zip(*parts, strict=True):
        assert np.array_equal(np.concatenate(side)[:, 0], signal[:length])


def test_sections_give_about_the_whole_signal_s_scores(monkeypatch):
    clean = np.r_[SPEECH[: 7 * RATE], np.zeros(9 * RATE), SPEECH[7 * RATE : 14 * RATE]]
    test = 0.8 * clean + 0.2 * noise(len(clean))
    tolerances = {"snr": 1e-9, "si_sdr": 1e-9, "asnr": 0.05, "stoi": 0.015, "llr": 0.02}
    whole = score(clean, test, RATE, tolerances)
    monkeypatch.setattr(scoring, "SECTION_SECONDS", 8)
    pooled = score(np.c_[clean, 0 * clean], np.c_[test, test], RATE, tolerances)
    assert pooled == {name: pytest.approx(whole[name], abs=tolerances[name]) for name in whole}


def test_a_section_that_the_test_signal_lacks_is_not_passed_over(monkeypatch):
    monkeypatch.setattr(scoring, "SECTION_SECONDS", 4)
    clean = SPEECH[: 7 * RATE]
    scores = score(clean, np.r_[clean[:RATE], np.zeros(6 * RATE)], RATE, ["wpesq"])
    assert "test signal is silent" in scores.reasons["wpesq"]


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(scoring, "SECTION_SECONDS", 4)
    peaks = []
    for count in (2, 6, 24):  # the first loads the libraries
        piece = SPEECH[: 3 * RATE, None]
        clean, test = (Blocks([signal] * count, 1) for signal in (piece, 0.9 * piece))
        tracemalloc.start()
        scoring.score_blocks(clean, test, RATE, ["snr", "stoi", "wss"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_integers_without_a_full_scale_are_only_compared_with_their_like():
    clean = np.rint(SPEECH[:RATE] * 30_000).astype(int)
    assert score(clean.tolist(), 2 * clean, RATE, ["snr"])["snr"] == pytest.approx(0)
    with pytest.raises(ValueError, match="no full scale"):
        score(clean.tolist(), SPEECH[:RATE], RATE, ["snr"])
