"""Every data script runs, on a little material, and writes to a temporary folder."""

import csv
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from PIL import Image

from ssmlib._sources import DATA
from ssmlib.commands.methods import TIMINGS
from ssmlib.enhancers.modulation import priors
from ssmlib.lab.corpora import downloads, spatial

FOLDER = Path(__file__).parents[2] / "data_scripts"
CLIPS = sorted(DATA.glob("speech/*.flac"))
needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")


@pytest.fixture
def run(request, monkeypatch):
    """Runs the script that the test is named after."""
    script = FOLDER / f"{request.node.name.removeprefix('test_')}.py"

    def with_arguments(*arguments):
        monkeypatch.setattr(sys, "argv", [str(script), *map(str, arguments)])
        runpy.run_path(str(script), run_name="__main__")

    return with_arguments


def package(tree):
    """A Debian package of the files in `tree`."""
    (tree / "DEBIAN").mkdir(mode=0o755)
    fields = "Package: test\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: test\n"
    (tree / "DEBIAN" / "control").write_text(fields)
    subprocess.run(["dpkg", "--build", tree], check=True)
    return tree.with_suffix(".deb")


def test_each_script_has_a_test():
    scripts = {file.stem for file in FOLDER.glob("*.py")}
    scripts -= {"prepare_training", "train_learned"}  # tests/enhancers/learned/test_training.py runs these
    assert {name for name in scripts if f"test_{name}" not in globals()} == set()


@needs_dpkg
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_bundle_clips(run, tmp_path, monkeypatch):
    names = runpy.run_path(str(FOLDER / "bundle_clips.py"))
    readings = [f"{names['ASTERISK']}/{talker}/demo-instruct.g722" for talker in names["BABBLERS"]]
    for suffix in (".wav", ".g722"):
        subprocess.run(["ffmpeg", "-v", "error", "-i", CLIPS[0], tmp_path / f"clip{suffix}"], check=True)
    for name in [*names["SENTENCES"].values(), *readings]:
        file = tmp_path / "tree" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / f"clip{file.suffix}", file)
    package(tmp_path / "tree")
    monkeypatch.setattr("ssmlib._sources.DATA", tmp_path)
    run(tmp_path)
    made = sorted(tmp_path.glob("speech/*"))
    assert [file.name for file in made] == [file.name for file in CLIPS]
    assert soundfile.info(made[1]).duration == pytest.approx(soundfile.info(CLIPS[0]).duration, abs=0.1)
    assert soundfile.info(tmp_path / "noise/babble.flac").duration == 30


def test_download(run, monkeypatch):
    fetched = []
    monkeypatch.setattr(downloads, "fetch", fetched.append)
    with pytest.raises(SystemExit, match="0"):
        run("noisex")
    assert sorted(fetched) == downloads.listing("noisex")


@needs_dpkg
def test_extract_kemar(run, tmp_path, monkeypatch):
    shipped, file = np.load(spatial.KEMAR), tmp_path / "tree/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa"
    file.parent.mkdir(parents=True)
    leftwards = np.arange(0, 360, 5)
    with h5py.File(file, "w") as sofa:
        sofa["Data.SamplingRate"] = [44_100]
        sofa["SourcePosition"] = np.outer(leftwards, [1, 0, 0])
        sofa["Data.IR"] = leftwards[:, None, None] * np.ones((2, 512))
    monkeypatch.setattr(spatial, "KEMAR", tmp_path / "kemar.npy")
    run(package(tmp_path / "tree"))
    made = np.load(tmp_path / "kemar.npy")
    assert (made.shape, made.dtype, list(made[:3, 0, 0])) == (shipped.shape, shipped.dtype, [0, 345, 330])


def test_readme_figure(run, tmp_path):
    run(tmp_path / "figure.png")
    assert (
        Image.open(tmp_path / "figure.png").size == Image.open(FOLDER.parent / "docs/before-after.png").size
    )


def test_time_methods(run, tmp_path, monkeypatch):
    def rows(file):
        return {row["method"]: row for row in csv.DictReader(file.read_text().splitlines())}

    file = tmp_path / "timings.csv"
    file.write_text("method,delay_ms,speed\nklt,1,2\n")
    monkeypatch.setattr("ssmlib.commands.methods.TIMINGS", file)
    run("specsub")
    assert rows(file)["specsub"]["delay_ms"] == rows(TIMINGS)["specsub"]["delay_ms"]
    assert rows(file)["klt"]["speed"] == "2"


def test_train_speech_priors(run, tmp_path, monkeypatch):
    shipped = np.load(priors.FILE)
    monkeypatch.setattr(downloads, "listing", lambda folder: CLIPS[:4])
    monkeypatch.setattr(downloads, "fetch", Path)
    monkeypatch.setattr(priors, "FILE", tmp_path / "priors.npy")
    run()
    made = np.load(tmp_path / "priors.npy")
    assert (made.shape, made.dtype) == (shipped.shape, shipped.dtype)
    assert made[:, 0].sum(axis=0) == pytest.approx(1, abs=1e-5)
