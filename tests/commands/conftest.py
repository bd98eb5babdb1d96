import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from ssmlib._sources import DATA
from ssmlib.cli import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clean():
    return soundfile.read(DATA / "speech" / "02_male_en.flac")[0][:32000]


@pytest.fixture(scope="session")
def noisy(clean):
    noisy = clean + np.random.default_rng(0).normal(0, clean.std() / 2, len(clean))
    return 0.7 * noisy / np.abs(noisy).max()


@pytest.fixture
def cli():
    """Run `ssmlib` in this process. An exception that would be a traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def spawn():
    """Start `ssmlib` as a process of its own."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return lambda *arguments, **options: subprocess.Popen(
        [sys.executable, "-m", "ssmlib", *arguments], **pipes | options
    )
