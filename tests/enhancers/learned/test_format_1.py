"""A weights file of format 1 must give the same sound in every release. Run this file to store that sound."""

from pathlib import Path

import numpy as np

from ssmlib.enhancers import Learned

STORED = Path(__file__).with_name("format_1_output.npy")
MIXER = {"across": (32, 32), "merge.weight": (64, 64)}
MIXER |= {f"{name}.weight": (64, 64) for name in ("gate", "value")} | {"gate.bias": 64, "value.bias": 64}
BLOCK = {f"mixer.{name}": shape for name, shape in MIXER.items()}
BLOCK |= {
    "overview.hidden.weight": (256, 256),
    "overview.hidden.bias": 256,
    "overview.out.weight": (256, 256),
}
BLOCK |= {f"gru.weight_{side}_l0": (192, 64) for side in ("ih", "hh")}
BLOCK |= {f"gru.bias_{side}_l0": 192 for side in ("ih", "hh")}
SHAPES = {f"{block}.0.{name}": shape for block in ("forwards", "backwards") for name, shape in BLOCK.items()}
SHAPES |= {f"encoder.mixer.{name}": shape for name, shape in MIXER.items()}
SHAPES |= {"encoder.patches.weight": (64, 108), "encoder.position": (32, 64)}
SHAPES |= {"decoder.hidden.weight": (128, 100), "decoder.hidden.bias": 128}
SHAPES |= {"decoder.out.weight": (20, 128), "decoder.out.bias": 20}


def output(folder):
    random, time = np.random.RandomState(1), np.arange(4 * 48_000) / 48_000
    parameters = {name: random.normal(0, 0.1, shape).astype("f2") for name, shape in SHAPES.items()}
    settings = {"format": 1, "hop_ms": 16, "mask": False, "smooth": True, "error_share": 0.5}
    np.savez(folder / "weights.npz", **settings, **parameters)
    noisy = np.sin(2 * np.pi * 150 * time * (1 + time)) ** 9 * (time % 1) + 0.03 * random.randn(len(time))
    return Learned(str(folder / "weights.npz")).start(48_000, 0).process(noisy)[:, :120_000:401]


def test_format_1_gives_the_stored_sound(tmp_path):
    stored = np.load(STORED)
    assert np.all(abs(output(tmp_path) - stored).max(axis=1) < 1e-3 * abs(stored).max(axis=1))


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        np.save(STORED, output(Path(scratch)).astype("f4"))
