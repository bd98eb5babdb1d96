"""The ffmpeg program, another build than PyAV's, makes most inputs and judges the outputs."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from ssmlib import media
from tests.commands.conftest import _in_an_empty_folder, clean, cli, noisy  # noqa: F401


class FFmpeg:
    def __call__(self, arguments):
        return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", "-y", *shlex.split(arguments)])

    def probe(self, name):
        """The first audio stream's fields, all the tags, and `streams` and `chapters`."""
        options = ["-v", "error", "-show_format", "-show_streams", "-show_chapters", "-of", "json"]
        found = json.loads(subprocess.check_output(["ffprobe", *options, name]))
        audio = next(stream for stream in found["streams"] if stream["codec_type"] == "audio")
        tags = audio.get("tags", {}) | found["format"].get("tags", {})
        return {key.lower(): text for key, text in tags.items()} | audio | found

    def samples(self, name, options="", channels=1):
        return np.frombuffer(self(f"-i {name} {options} -f f32le -"), "f4").reshape(-1, channels)


@pytest.fixture
def ffmpeg(speech):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    return FFmpeg()


@pytest.fixture
def speech(noisy):  # noqa: F811
    """The samples of speech.wav: 4 s at 48 kHz."""
    soundfile.write("speech.wav", soxr.resample(np.r_[noisy, noisy[::-1]], 16000, 48000), 48000)
    return soundfile.read("speech.wav")[0]


@pytest.fixture
def rewrite():
    """Pass a file's samples unchanged into another. Returns the notes on both."""

    def run(name, output, **options):
        with media.Source(Path(name)) as source:
            return media.write(Path(output), [(source, source.pieces())], **options) + source.notes

    return run


@pytest.fixture
def lag():
    """How many samples later the second signal is."""
    from scipy.signal import correlate

    return lambda first, second: int(correlate(second.ravel(), first.ravel()).argmax()) - len(first) + 1
