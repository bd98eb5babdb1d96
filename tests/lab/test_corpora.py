import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from ssmlib._sources import DATA
from ssmlib.lab import corpus, development, published
from ssmlib.lab.corpora import downloads
from ssmlib.lab.corpora.development_set import NOISES, talkers
from ssmlib.lab.corpora.editing import loop
from ssmlib.metrics import score


def snr(mixture):
    return score(mixture.clean, mixture.noisy, mixture.rate, ["snr"])["snr"]


def check_passage(material, rate):
    mixtures = material.conditions()
    assert {m.tags["condition"]: snr(m) for m in mixtures} == pytest.approx(
        published.table("2.2").snr.droplevel("method").to_dict()
    )
    speaking = mixtures[0].clean.reshape(-1, rate // 10).any(axis=1)
    assert (mixtures[0].rate, mixtures[0].seconds) == (rate, 30)
    assert np.mean(mixtures[0].clean != 0) == pytest.approx(0.6, abs=0.02)
    assert np.sum(np.diff(speaking.astype(int)) == 1) == 6


def test_bundled_data_follows_the_thesis_recipe_and_is_small():
    check_passage(corpus(), 16_000)
    assert sum(file.stat().st_size for file in DATA.rglob("*.flac")) < 5e6


def test_thesis_data_follows_the_thesis_recipe(shared):
    check_passage(corpus("thesis"), 20_000)


def test_the_development_set_keeps_away_from_reporting_and_training_data(shared, monkeypatch):
    fetched, fetch = set(), downloads.fetch
    monkeypatch.setattr(downloads, "fetch", lambda path: fetched.add(path) or fetch(path))
    mixtures = development(len(NOISES), seconds=1, rate=8000, snrs=[5])
    assert [snr(m) for m in mixtures] == pytest.approx([5] * len(NOISES))
    ambience = {f"ambience/{name}.ogg" for name in ("city", "coffee-shop", "train", "boat")}
    assert ambience < fetched
    assert all(path.startswith("esc10/") and "/5-" in path for path in fetched - ambience - set(talkers()))


def test_a_sentences_snr_leaves_out_its_pauses():
    (mixture,) = corpus().sentence_conditions(["WGN"], [10], count=1)
    speaking = mixture.clean[8000:-4000]
    assert 10 * np.log10(np.mean(speaking**2) / np.mean(mixture.noise**2)) == pytest.approx(10)


@given(st.integers(1, 3000), st.integers(1, 10_000))
def test_looping_gives_the_length_asked_for_with_no_click(length, samples):
    ramp = np.linspace(0, 1, length)
    looped = loop(ramp, samples, rate=1000)
    assert len(looped) == samples
    assert np.abs(np.diff(looped)).max(initial=0) <= max(0.02, 8 / length)


def write(folder, files):
    for name, (samples, rate) in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, samples, rate)


def test_own_speech_and_noise_at_any_rate(tmp_path):
    speech = soxr.resample(corpus().sentence(0), 16_000, 44_100)
    hum = np.random.default_rng(0).normal(0, 0.1, (4000, 2))
    write(tmp_path, {"speech/é a/one.WAV": (speech, 44_100), "noise/fan.flac": (hum, 8000)})
    (tmp_path / "speech" / "notes.txt").write_text("not audio")
    (mixture,) = corpus(tmp_path).conditions(["CAR"], ["H"], seconds=2)
    assert (mixture.label, mixture.seconds, snr(mixture)) == ("H-fan", 2, pytest.approx(10.66))


def test_own_pairs_are_matched_by_name(tmp_path, mixtures):
    write(tmp_path, {"clean/a.wav": (mixtures[1].clean, 16_000), "noisy/a.flac": (mixtures[1].noisy, 16_000)})
    (pair,) = corpus(tmp_path).clips(5)
    assert snr(pair) == pytest.approx(snr(mixtures[1]), abs=0.01)
    write(tmp_path, {"noisy/b.wav": (mixtures[1].noisy, 16_000)})
    with pytest.raises(ValueError, match=r"b\.wav has no partner"):
        corpus(tmp_path)


def test_a_bad_folder_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="bundled, thesis, or a folder"):
        corpus("tesis")
    (tmp_path / "speech").mkdir()
    (tmp_path / "speech" / "text.wav").write_text("hello")
    with pytest.raises(ValueError, match=r"text\.wav: not an audio file"):
        corpus(tmp_path)
