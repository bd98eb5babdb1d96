"""Every benchmark runs, at a tiny size. No figure is judged."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "benchmarks"
TOPICS = {file.stem for file in FOLDER.glob("*.py") if "__main__" in file.read_text()} - {"run"}
NEED_CORPORA = {"learned", "quality"}


@pytest.mark.parametrize("topic", sorted(TOPICS))
def test_a_benchmark_runs_and_prints_figures(topic, request, tmp_path, monkeypatch):
    if topic in NEED_CORPORA:
        request.getfixturevalue("shared")
    else:
        monkeypatch.setenv("SSMLIB_DATA", str(tmp_path))
    command = [sys.executable, FOLDER / "run.py", "--tiny", topic]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"  -?\d+\.\d", done.stdout.partition(f"\n{topic}\n")[2])
