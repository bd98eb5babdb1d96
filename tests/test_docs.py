"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from ssmlib.cli import main
from ssmlib.lab import corpus

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("ssmlib/**/*.py"))
    if b">>> " in file.read_bytes()
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [mixture] = corpus().conditions(["WGN"], ["M"], seconds=2)
    for name in ("clean", "noisy"):
        Path(name).mkdir()
        for path in (f"{name}.wav", f"{name}/one.wav"):
            soundfile.write(path, getattr(mixture, name), mixture.rate)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples(page, recordings, monkeypatch):
    sound_card, names = MagicMock(), {"__name__": "__main__"}
    monkeypatch.setitem(sys.modules, "sounddevice", sound_card)
    for block in blocks(page, "python"):
        exec(block, names)
    if page == "api.md":
        microphone, headphones = np.float32(names["noisy"][8000:12000, None]), np.zeros((4000, 1), np.float32)
        sound_card.Stream.call_args.kwargs["callback"](microphone, headphones, 4000, None, None)
        assert headphones.any()
        snr = names["results"].set_index("method").snr
        assert snr["mine"] > snr["Noisy"] + 3


@pytest.mark.parametrize("page", ["README.md", "command-line.md"])
def test_commands(page, recordings):
    commands = re.findall(r"^ssmlib (.*)", "".join(blocks(page, "sh")), re.M)
    assert commands
    for command in commands:
        assert CliRunner().invoke(main, shlex.split(command), catch_exceptions=False).exit_code == 0, command


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
