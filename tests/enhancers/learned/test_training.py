"""Training: the library against the PyTorch model, the written-out gradients, the data and whole runs."""

import importlib
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import ssmlib
from ssmlib._sources import DATA
from ssmlib.enhancers import Learned
from ssmlib.enhancers.learned.network import STRIDE
from ssmlib.lab import corpus

torch = pytest.importorskip("torch")
SCRIPTS = Path(__file__).parents[3] / "data_scripts"
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def code():
    names = ["train_learned", "prepare_training"]
    names += [
        f"training.{name}" for name in ("model", "batches", "scenes", "pools", "sources", "music", "tiles")
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        return SimpleNamespace(**{name.rpartition(".")[2]: importlib.import_module(name) for name in names})


@pytest.fixture(scope="module")
def pools(code, tmp_path_factory):
    """What the preparing script makes of the bundled clips."""
    root = tmp_path_factory.mktemp("training")
    shutil.copytree(DATA / "speech", root / "speech")
    (root / "noise").mkdir()
    for i in range(12):
        soundfile.write(root / "noise" / f"{i}.wav", np.random.default_rng(i).normal(0, 0.1, 9000), 44_100)
    rows = ["name,kind,weight,group,folder,patterns", "clips,speech,1,file,speech,*.flac"]
    rows += [f"hiss,{kind},1,file,noise,*.wav" for kind in ("ambience", "events", "music")]
    (root / "table.csv").write_text("\n".join(rows))
    options = [root, root / "pools", "--table", root / "table.csv", "--only-table", "--share", 0.013]
    code.prepare_training.prepare(code.prepare_training.parse_arguments(list(map(str, options))))
    return root / "pools"


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("name", ["learned-smoother", "learned", "learned-live"])
def test_library_equals_pytorch(code, mixture, name, rate):
    """Over two strides, the last backward block's first stride sees the same future in both."""
    method = Learned(f"{name}.npz")
    weights = method.read()
    ahead = weights.looks_ahead
    parameters = {
        k: v for k, v in weights.parameters.items() if not k.startswith(("backwards.0", "backwards.1"))
    }
    model = code.model.Model(3, ahead=ahead, smooth=weights.smooth)
    model.load_state_dict({k: torch.tensor(v) for k, v in parameters.items()}, strict=False)
    running = type(method.start(rate, 0))(replace(weights, parameters=parameters), rate)
    frames = code.batches.Frames(weights.hop_ms, CPU)
    noisy = soxr.resample(mixture.noisy[8000:], 16_000, rate)[: 2 * STRIDE * running.stft.hop]
    noisy = (20 * noisy + np.random.default_rng(0).normal(0, 0.1, len(noisy))).astype("f4")
    chunk = frames.whole(code.scenes.Scene(noisy, noisy, rate, np.ones(len(noisy) * 100 // rate, "f4")))
    y = chunk.noisy[None].movedim(-1, 0)
    with torch.no_grad():
        out = model(
            chunk.features[None], y, code.model.local_power(*y), frames.advance, torch.zeros(3, 1, 32, 64)
        )
    spectra = running.stft.analyse(noisy)
    speech, variance, noise = running.estimate(spectra)
    unit = abs(spectra[5, 5]) / y[:, 0, 5, 5].norm().item()
    low = np.s_[: len(speech), :255]
    assert len(speech) >= STRIDE - 1
    for ours, theirs in (
        (speech / unit, torch.complex(out.real, out.imaginary)),
        (variance / unit**2, out.variance),
        (noise / unit**2, out.noise),
    ):
        assert np.linalg.norm(ours[low] - theirs[0].numpy()[low]) < 1e-3 * np.linalg.norm(ours[low])
    if rate > 16_000:
        gains = (out.real / y[0])[0, : len(speech), -1]
        np.testing.assert_allclose((speech / spectra[: len(speech)])[:, 700].real, gains, atol=1e-3)


def test_written_out_gradients_equal_autograd(code):
    """The written-out products round their factors to bfloat16, which has three digits."""
    torch.manual_seed(0)
    model, frames = code.model.Model(1, ahead=True, smooth=True), code.batches.Frames(16, CPU)
    for parameter in model.parameters():
        parameter.data += 0.03 * torch.randn_like(parameter)
    noisy, state = torch.randn(2, 2, 9, code.model.COLUMNS), 0.3 * torch.randn(1, 2, 32, 64)
    inputs, results = (torch.randn(2, 9, 128, 9), noisy, code.model.local_power(*noisy), frames.advance), []
    for model.fast in (False, True):
        out = model(*inputs, last := state.clone())
        loss = (out.real - noisy[1]).square().mean() + out.imaginary.square().mean() + out.variance.mean()
        results.append([last, *out, *torch.autograd.grad(loss, list(model.parameters()))])
    for plain, fast in zip(*results, strict=True):
        assert (plain - fast).norm() < 0.08 * plain.norm()


def test_a_product_in_words_is_that_of_the_rounded_factors(code):
    a, b = (torch.randn(shape).bfloat16().float().numpy() for shape in ((32, 64), (64, 96)))
    left, right, out = np.empty((32, 32), "u4"), np.empty((32, 96), "u4"), np.ones((32, 96), "f4")
    code.tiles.pair_columns(a, left), code.tiles.pair_rows(b, right)
    code.tiles.add_product(left, right, out, out)
    np.testing.assert_allclose(out, 1 + a @ b, atol=1e-4)


def test_a_high_band_s_column_has_the_band_s_error_for_any_gain(code):
    clean, noise = np.random.default_rng(0).normal(size=(2, 9600)).astype("f4")
    frames = code.batches.Frames(16, CPU)
    chunk = frames.whole(code.scenes.Scene(clean, clean + noise, 48_000, np.ones(20, "f4")))
    error = (0.3 * frames.analyse(clean + noise, 48_000) - frames.analyse(clean, 48_000))[:, 640:]
    in_column = (0.3 * chunk.noisy - chunk.clean)[:, -1].square().sum(-1)
    torch.testing.assert_close(in_column, error.abs().square().mean(1), rtol=1e-3, atol=0)


@given(st.integers(0, 10**6))
def test_a_scene_is_finite_and_depends_only_on_its_seed(code, pools, seed):
    held = code.pools.load(pools / "training")
    first, second = (code.scenes.scene(held, np.random.default_rng(seed), seconds=3) for _ in range(2))
    assert first.clean.shape == first.noisy.shape == (3 * first.rate,)
    assert all(part.isfinite().all() for part in code.batches.Frames(16, CPU).whole(first))
    np.testing.assert_array_equal(first.noisy, second.noisy)


def test_speech_with_a_background_is_left_out(code):
    speech = np.pad(corpus().sentence(0, 16_000), 8000).astype("f4")
    hiss = speech.std() * np.random.default_rng(0).normal(size=len(speech)).astype("f4")
    assert len(code.sources.tidy_speech(speech + hiss / 1000, 16_000)) > 0.5 * len(speech)
    assert len(code.sources.tidy_speech(speech + hiss / 10, 16_000)) == 0


def test_no_development_file_is_trained_on(code, shared):
    counts = [
        [len(source.part(split)) for split in code.sources.SPLITS] for source in code.sources.registered()
    ]
    assert counts == [[225, 26], [8, 4], [256, 64]]


@pytest.mark.skipif(not shutil.which("fluidsynth"), reason="needs fluidsynth")
def test_random_scores_are_played(code):
    font = next(Path("/usr/share/sounds/sf2").glob("*.sf2"), None) or pytest.skip(
        "needs a font for fluidsynth"
    )
    first, second = (clip.samples / 32768 for clip in code.music.played(np.random.default_rng(0), font, 2))
    assert len(first) == len(second) == 480_000
    assert min(first.std(), second.std()) > 0.02 and abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_a_run_learns_and_resumes_to_the_same_weights(code, pools, tmp_path, monkeypatch, mixture):
    def train(name):
        options = "--steps 6 --batch 2 --blocks 1 --ahead --save-every 3 --evaluate-every 3 --scenes 1"
        options += " --learning-rate 0.1"
        code.train_learned.train(
            code.train_learned.parse_arguments([str(pools), str(tmp_path / name), *options.split()])
        )
        return torch.load(tmp_path / name / "state.pt")["model"]

    whole, development = train("whole"), sys.modules["training.development"]
    out = ssmlib.enhance(mixture.noisy, 16_000, settings={"weights": str(tmp_path / "whole" / "best.npz")})
    assert np.std(out - mixture.clean) < mixture.noise.std()
    scores = dict.fromkeys(development.WORTH, 1)
    monkeypatch.setattr(development, "evaluate", Mock(side_effect=[scores, KeyboardInterrupt, scores]))
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    torch.testing.assert_close(train("broken"), whole, rtol=0, atol=0)
