"""What only a fresh process shows: imports, compilation and the kernel cache."""

import csv
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import ssmlib
from ssmlib._sources import PACKAGE
from ssmlib.cli import main
from ssmlib.commands.methods import TIMINGS
from ssmlib.stream import Adapter


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["-c", "import ssmlib; ssmlib.methods()"], {"numba", "scipy"}),
        (["-m", "ssmlib", "--help"], {"numba", "scipy"}),
        (["-m", "ssmlib", "methods"], {"numba", "scipy"}),
        (["-c", "from ssmlib import Stream, enhance, score"], set()),
    ],
)
def test_little_is_imported(arguments, unwanted):
    log = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, check=True)
    imported = {line.split()[-1].partition(".")[0] for line in log.stderr.decode().splitlines()}
    assert "ssmlib" in imported and not imported & {"matplotlib", "pandas", "IPython", "torch", *unwanted}


def test_every_method_is_listed_with_its_true_delay():
    with TIMINGS.open() as file:
        delays = {row["method"]: row["delay_ms"] for row in csv.DictReader(file)}
    lines = {
        line.split()[0]: line for line in CliRunner().invoke(main, "methods").stdout.splitlines() if line
    }
    for name, description in ssmlib.methods().items():
        adapter = Adapter(16_000, name)
        delay = "" if adapter.enhancer.max_seconds else f"{adapter.delay / 16:.0f}"
        assert delays.get(name) == delay, f"run: python data_scripts/time_methods.py {name}"
        assert description in lines[name] and (delay or "whole file") in lines[name]


@pytest.fixture
def enhance(tmp_path):
    """Run the command with a cache folder of its own; return whether it compiled."""
    noisy = np.random.default_rng(0).normal(0, 0.1, 8000)
    soundfile.write(tmp_path / "in.wav", noisy, 16_000, "DOUBLE")
    expected = ssmlib.enhance(noisy, 16_000, "lmmse")

    def run(cache, output="out.wav", **environment):
        command = [sys.executable, "-m", "ssmlib", "enhance", "in.wav", "-o", output, "--method", "lmmse"]
        (tmp_path / output).unlink(missing_ok=True)
        environment = os.environ | {"SSMLIB_CACHE": str(cache), "NUMBA_CACHE_DIR": "", **environment}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert np.allclose(soundfile.read(tmp_path / output)[0], expected)
        return "first run" in done.stderr

    return run


def test_concurrent_first_runs_share_a_cache_and_a_damaged_one_is_rebuilt(enhance, tmp_path):
    cache = tmp_path / "cache"
    with ThreadPoolExecutor() as pool:
        assert any(list(pool.map(enhance, [cache, cache], ["a.wav", "b.wav"])))
    assert not enhance(cache)
    for file in [*sorted(cache.rglob("*.nbi"))[::2], *cache.rglob("*.nbc")]:
        os.truncate(file, file.stat().st_size // 2)
    assert enhance(cache)
    assert not enhance(cache)


def test_nothing_is_written_to_the_installation_even_without_a_cache(enhance, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(PACKAGE, site / "ssmlib", ignore=shutil.ignore_patterns("__pycache__"))
    before = sorted(site.rglob("*"))
    assert enhance(tmp_path / "in.wav" / "not a folder", PYTHONPATH=str(site), PYTHONDONTWRITEBYTECODE="1")
    assert sorted(site.rglob("*")) == before
