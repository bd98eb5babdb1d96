import json

import numpy as np
import pesq
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from ssmlib.lab import corpus
from ssmlib.metrics import MEASURES, Reference, score
from ssmlib.metrics.csii import csii_regions
from ssmlib.metrics.pesq import MAX_SECONDS, _segments
from ssmlib.metrics.signal import Signal

RATE = 16_000
PUBLISHED_NAMES = {"asnr": "SNRseg", "llr": "LLR", "wss": "WSS", "stoi": "STOI", "wpesq": "PESQ_wb"}
PUBLISHED_NAMES |= {"csig": "Csig", "cbak": "Cbak", "covl": "Covl"}


@pytest.fixture(scope="module")
def pair():
    mixture = corpus().conditions(["CAF"], ["H"], seconds=3)[0]
    return mixture.clean, mixture.noisy


@pytest.mark.parametrize("name", ["noisy.wav", "processed.wav"])
def test_matches_loizous_matlab_code(shared, name):
    expected = json.loads((shared / "metrics/expected.json").read_text())[name]
    clean, test = (soundfile.read(shared / "metrics" / file)[0] for file in ("clean.wav", name))
    scores = score(clean, test, RATE, PUBLISHED_NAMES)
    assert scores == pytest.approx(
        {ours: expected[theirs] for ours, theirs in PUBLISHED_NAMES.items()}, abs=1e-4
    )
    regions = csii_regions(Signal(clean, RATE), Signal(test, RATE))
    assert regions == pytest.approx([expected[f"CSII_{level}"] for level in ("high", "mid", "low")], abs=1e-4)


def test_a_perfect_copy_gets_the_best_scores(pair):
    scores = score(pair[0], pair[0], RATE)
    best = {
        "snr": np.inf,
        "stoi": 1,
        "wpesq": 4.64,
        "pesq_nb": 4.55,
        "csig": 5,
        "llr": 0,
        "wss": 0,
        "csii": 1,
    }
    assert {name: scores[name] for name in best} == pytest.approx(best, abs=0.01)


def test_level_and_sample_type_do_not_matter(pair):
    integers = [np.round(x * 2**30).astype(np.int32) for x in pair]
    expected = pytest.approx(score(*pair, RATE), abs=2e-3)
    assert score(pair[0] * 1e-4, pair[1] * 1e-4, RATE) == expected
    assert score(integers[0], pair[1] / 2, RATE) == expected


def test_a_higher_rate_scores_the_same(pair):
    names = ["snr", "wpesq", "stoi", "csii", "cbak"]
    wide = [soxr.resample(x, RATE, 44_100) for x in pair]
    assert score(*wide, 44_100, names) == pytest.approx(score(*pair, RATE, names), abs=0.03)


@given(st.floats(-20, 40), st.floats(0.01, 100))
def test_snr_and_si_sdr_recover_the_mixing_ratio(snr, gain):
    time = np.arange(1000) * 2 * np.pi / 100
    clean, noise = np.sin(time), np.cos(time) * 10 ** (-snr / 20)
    assert score(clean, clean + noise, RATE, ["snr"])["snr"] == pytest.approx(snr, abs=1e-6)
    assert score(clean, gain * (clean + noise), RATE, ["si_sdr"])["si_sdr"] == pytest.approx(snr, abs=1e-6)


def test_a_reference_is_reusable_and_channels_are_averaged(pair):
    clean, noisy = pair
    reference, better = Reference(clean, RATE), (clean + noisy) / 2
    first, second = (reference.score(test, ["wpesq"])["wpesq"] for test in (noisy, better))
    assert first == pytest.approx(pesq.pesq(RATE, clean, noisy, "wb"), abs=1e-4)
    both = score(np.column_stack([clean, clean]), np.column_stack([noisy, better]), RATE, ["wpesq"])
    assert both["wpesq"] == pytest.approx((first + second) / 2)


def test_bursty_speech_is_scored_in_segments(pair):
    burst = np.pad(pair[0][RATE : RATE + 4000], (0, 4000))
    clean = np.tile(burst, 70)
    noisy = clean + 0.002 * np.random.default_rng(0).standard_normal(len(clean))
    short = score(clean[: 10 * RATE], noisy[: 10 * RATE], RATE, ["wpesq"])
    assert score(clean, noisy, RATE, ["wpesq"]) == pytest.approx(short, abs=0.1)


@given(st.floats(0.3, 120), st.integers(0, 9))
def test_segments_tile_the_signal_within_the_limit(seconds, seed):
    samples = np.random.default_rng(seed).standard_normal(int(seconds * 4000))
    segments = _segments(Signal(samples, 4000))
    assert np.array_equal(np.concatenate([samples[s] for s in segments]), samples)
    assert all(min(seconds - 0.1, 4.8) <= (s.stop - s.start) / 4000 <= MAX_SECONDS + 0.1 for s in segments)


@pytest.mark.parametrize("samples", [0, 1, 160, 3000])
def test_short_clips_give_missing_values_with_reasons(pair, samples):
    scores = score(*(x[RATE : RATE + samples] for x in pair), RATE)
    assert {name for name, value in scores.items() if np.isnan(value)} == set(scores.reasons)
    assert {"wpesq", "stoi", "csig"} <= set(scores.reasons)


def test_silence_gives_missing_values_with_reasons(pair):
    silence = np.zeros_like(pair[0])
    assert score(silence, pair[1], RATE).reasons == dict.fromkeys(MEASURES, "the reference is silent")
    scores = score(pair[0], silence, RATE)
    assert (scores["snr"], scores["asnr"] < 0, scores["csii"] < 0.05) == (0, True, True)
    assert "silent" in scores.reasons["wpesq"]


@pytest.mark.parametrize(
    ("clean", "test", "measures", "message"),
    [
        (np.ones(100), np.ones(99), None, "differ in length"),
        (np.ones((2, 100)), np.ones((2, 100)), None, "transpose"),
        (np.ones(4), [1, 1, np.nan, 1], None, "index 2"),
        (np.ones(4), np.ones(4), ["psq"], "choose from snr"),
    ],
)
def test_bad_input_is_refused(clean, test, measures, message):
    with pytest.raises(ValueError, match=message):
        score(clean, test, RATE, measures)
