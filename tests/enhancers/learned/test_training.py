"""The library against the PyTorch model. Running this file rewrites the stored PyTorch output."""

import importlib
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from ssmlib.enhancers.learned.enhancer import LEARNED, LEARNED_LIVE, Learned

REFERENCE = Path(__file__).with_name("pytorch_output.npy")
SCRIPTS = Path(__file__).parents[3] / "data_scripts"

TIME = np.arange(3840) / 16_000
NOISY = (
    np.sin(2 * np.pi * 150 * TIME * (1 + TIME)) ** 9 + 0.1 * np.random.RandomState(0).randn(3840)
).astype("f4")


def load_training():
    pytest.importorskip("torch")
    pytest.importorskip("pytorch_optimizer")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        return importlib.import_module("train_learned"), sys.modules["torch"]


def random_weights(folder):
    """These do not change when the shipped ones are retrained."""
    rng, shipped = np.random.RandomState(1), sorted(LEARNED_LIVE.parameters().items())
    weights = {name: 0.1 * rng.randn(*value.shape) if value.ndim else value for name, value in shipped}
    np.savez(folder / "random.npz", **weights)
    return Learned(str(folder / "random.npz"))


def through_pytorch(method):
    training, torch = load_training()
    weights, model = method.parameters(), training.Model()
    model.load_state_dict({name: torch.tensor(weights[name]) for name in model.state_dict()})
    frames = training.Frames(int(16 * weights["hop_ms"]), torch.device("cpu"))
    noisy = frames.analyse(NOISY)
    state = torch.zeros(training.GRUS, 1, training.TOKENS, training.CHANNELS)
    with torch.no_grad():
        speech, *powers, _ = model(frames.features(noisy)[:, None], noisy[:, None], frames.advance, state)
    powers = [
        (p[1:, 0].mean(1) / frames.analysis.square().sum()).repeat_interleave(frames.hop) for p in powers
    ]
    return torch.stack([frames.synthesise(speech)[0], *powers]).numpy()


def assert_library_gives(expected, method):
    tracks = method.start(16_000, 0).process(np.pad(NOISY, (0, 512)))[:, : expected.shape[1]]
    assert np.all(abs(tracks - expected).max(axis=1) < 1e-3 * abs(expected).max(axis=1))


def test_library_equals_the_stored_pytorch_output(tmp_path):
    assert_library_gives(np.load(REFERENCE), random_weights(tmp_path))


@pytest.mark.parametrize("method", [LEARNED, LEARNED_LIVE])
def test_library_equals_pytorch_with_the_shipped_weights(method):
    assert_library_gives(through_pytorch(method), method)


def test_written_out_gradients_equal_autograd():
    training, torch = load_training()
    torch.manual_seed(0)
    model, frames = training.Model(), training.Frames(256, torch.device("cpu"))
    noisy = torch.randn(7, 2, 257, dtype=torch.complex64)
    inputs = torch.randn(7, 2, 128, 8), noisy, frames.advance, 0.3 * torch.randn(2, 2, 32, 48)
    gradients = []
    for model.fast in (False, True):
        speech, variance, _, _ = model(*inputs)
        loss = (speech - noisy.flip(0)).abs().square().mean() + variance.mean()
        gradients.append(torch.autograd.grad(loss, list(model.parameters())))
    for plain, fast in zip(*gradients, strict=True):
        assert (plain - fast).norm() < 1e-3 * plain.norm()


def test_no_development_file_is_trained_on():
    load_training()
    speech, ambience, events = sys.modules["training.mixtures"].training_files()
    assert (len(speech), len(ambience), len(events)) == (225, 8, 320)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    training, torch = load_training()

    class Noises:
        def __getitem__(self, number):
            return np.random.default_rng(number).standard_normal((2, training.CLIP_SAMPLES), np.float32)

    def train(name):
        options = "--steps 4 --batch 2 --save-every 2 --evaluate-every 2"
        training.train(training.parse_arguments([str(tmp_path / name), *options.split()]))
        return torch.load(tmp_path / name / "state.pt")["model"]

    monkeypatch.setattr(training, "Mixtures", lambda *_: Noises())
    monkeypatch.setattr(
        training, "evaluate", Mock(side_effect=[np.ones(3), KeyboardInterrupt, *np.ones((3, 3))])
    )
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)  # it would outlast this test
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    torch.testing.assert_close(train("broken"), train("whole"), rtol=0, atol=0)


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        np.save(REFERENCE, through_pytorch(random_weights(Path(scratch)))[:, :1600])
