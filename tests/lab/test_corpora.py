import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from ssmlib._sources import DATA
from ssmlib.lab import average, corpus, development, gains, published, run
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
    assert np.array_equal(looped[: length // 2], ramp[: min(samples, length // 2)])
    assert np.all(looped[length:] >= ramp[min(250, length // 2)] / 2)  # silence has no click either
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


@pytest.mark.parametrize(
    "names", [["CAR"], ["a", "b", "CAR", "z"], ["car", "fan"], ["WGN", "F16", "CAF", "a"]]
)
def test_a_noise_named_after_a_role_plays_it_and_none_is_replaced(tmp_path, names):
    hertz = {name: 500 * (index + 1) for index, name in enumerate(names)}
    tones = {
        f"noise/{n}.WAV": (np.sin(np.arange(16_000) * np.pi * f / 8000) / 2, 16_000) for n, f in hertz.items()
    }
    write(tmp_path, {"speech/one.wav": (corpus().sentence(0), 16_000), **tones})
    own = corpus(tmp_path)

    def pitch(noise):
        return abs(np.fft.rfft(noise[:16_000])).argmax()

    assert {clip.tags["noise_name"]: pitch(clip.noise) for clip in own.clips(len(names) + 1)[1:]} == hertz
    assert all(
        pitch(own.noise(name.upper(), 16_000)) == hertz[name] for name in names if name.upper() in own.roles
    )


@pytest.mark.parametrize("extra", [(0, 7), (7, 0), (300, 500)])
@pytest.mark.parametrize("longer", ["clean", "noisy"])
def test_a_pair_may_differ_by_a_few_samples_at_either_end(tmp_path, mixtures, longer, extra):
    parts = {"clean": mixtures[0].clean, "noisy": mixtures[0].noisy}
    parts[longer] = np.pad(parts[longer], extra)
    write(tmp_path, {f"{name}/a.wav": (samples, 16_000) for name, samples in parts.items()})
    (pair,) = corpus(tmp_path).clips(1)
    assert pair.noise == pytest.approx(mixtures[0].noise, abs=1e-4)
    write(tmp_path, {f"{longer}/a.wav": (np.pad(parts[longer], (0, 1600)), 16_000)})
    with pytest.raises(ValueError, match="differ in length"):
        corpus(tmp_path).verify()


def test_dns_names_pair_by_file_id_and_average_needs_no_tags(tmp_path, mixtures, results_cache):
    for number, prefix, mixture in (
        (1, "clnsp9_fan_snr0", mixtures[0]),
        (11, "clnsp1_bus_snr9", mixtures[1]),
    ):
        write(tmp_path, {f"clean/clean_fileid_{number}.wav": (mixture.clean / number, 16_000)})
        write(tmp_path, {f"noisy/{prefix}_fileid_{number}.wav": (mixture.noisy / number, 16_000)})
    means = average(run(["specsub"], corpus(tmp_path).clips(2), measures=["snr"]))
    assert means.snr["Noisy"] == pytest.approx((snr(mixtures[0]) + snr(mixtures[1])) / 2, abs=0.01)
    assert list(gains(means).index) == ["specsub"]
    write(tmp_path, {"clean/other_fileid_1.wav": (mixtures[0].clean, 16_000)})
    with pytest.raises(ValueError, match=r"fileid_1\.wav has no partner.* or more than one"):
        corpus(tmp_path)


def test_a_bad_folder_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="bundled, thesis, or a folder"):
        corpus("tesis")
    (tmp_path / "speech").mkdir()
    (tmp_path / "speech" / "text.wav").write_text("hello")
    with pytest.raises(ValueError, match=r"text\.wav: not an audio file"):
        corpus(tmp_path)
