import io
import os
import resource
import signal
import struct
import subprocess
import sys
import termios
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

import ssmlib
from ssmlib import media
from ssmlib.commands.spectrogram import Spectrogram

LMMSE = ("--method", "lmmse")


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        *[
            ("a.wav", "WAV", one)
            for one in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
        ],
        ("Réunion d'été.WAV", "WAVEX", "PCM_24"),
        ("a.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
        ("a.sph", "NIST", "PCM_16"),
        ("a.ogg", "OGG", "VORBIS"),
        ("a.opus", "OGG", "OPUS"),
        ("a.mp3", "MP3", "MPEG_LAYER_III"),
    ],
)
def test_each_format_is_read_and_kept(cli, noisy, name, container, subtype):
    soundfile.write(name, noisy, 16000, subtype, format=container)
    assert cli("enhance", name, "-o", "new folder/", *LMMSE).exit_code == 0
    info = soundfile.info(f"new folder/{name}")
    assert (info.format, info.subtype, info.samplerate, info.frames) == (
        container,
        subtype,
        16000,
        len(noisy),
    )
    expected = ssmlib.enhance(soundfile.read(name)[0], 16000, "lmmse")
    error = np.std(soundfile.read(f"new folder/{name}")[0] - expected) / expected.std()
    assert error < (0.3 if container in ("OGG", "MP3") or subtype in ("PCM_U8", "ULAW") else 1e-3)


@pytest.mark.parametrize(
    ("name", "container", "subtype", "output", "kept"),
    [
        ("a.wav", "WAV", "FLOAT", "b.flac", "PCM_24"),
        ("a.wav", "WAV", "PCM_U8", "b.flac", "PCM_S8"),
        ("a.mp3", "MP3", None, "b.wav", "PCM_16"),
        ("sphere.WAV", "NIST", "PCM_16", "b.wav", "PCM_16"),
    ],
)
def test_another_container_gets_the_nearest_sample_format(cli, noisy, name, container, subtype, output, kept):
    soundfile.write(name, noisy, 16000, subtype, format=container)
    cli("enhance", name, "-o", output, *LMMSE)
    assert (soundfile.info(output).format, soundfile.info(output).subtype) == (output[2:].upper(), kept)


def test_an_mp3_reads_the_same_in_blocks(noisy):
    soundfile.write("a.mp3", noisy, 16000)
    with media.Source(Path("a.mp3")) as source:
        assert np.allclose(
            np.concatenate([*source.pieces(1000)])[:, 0], soundfile.read("a.mp3")[0], atol=1e-6
        )


def test_tags_and_channels_are_kept(cli, noisy):
    with soundfile.SoundFile("a.flac", "w", 16000, 6) as file:
        file.title = "Entretien à Montréal"
        file.write(np.outer(noisy[:4000], np.linspace(0, 1, 6)))
    cli("enhance", "a.flac", "-o", "b.flac", *LMMSE)
    with soundfile.SoundFile("b.flac") as file:
        assert (file.title, file.channels) == ("Entretien à Montréal", 6)


@pytest.mark.parametrize("length", [0, 1, 160])
def test_very_short_files(cli, noisy, length):
    soundfile.write("a.wav", noisy[:length], 16000)
    assert cli("enhance", "a.wav", "-o", "b.wav").exit_code == 0
    assert soundfile.info("b.wav").frames == length


def test_a_wav_whose_recorder_never_wrote_the_length_is_read_or_named(cli, noisy):
    soundfile.write("a.wav", noisy, 16000)
    data = Path("a.wav").read_bytes()
    for size in (0, 2**32 - 1):
        Path("b.wav").write_bytes(
            b"RIFF" + struct.pack("<I", size or 36) + data[8:40] + struct.pack("<I", size) + data[44:]
        )
        result = cli("enhance", "b.wav", "-o", "c.wav", *LMMSE)
        assert "header" in result.stderr if size == 0 else soundfile.info("c.wav").frames == len(noisy)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("my talk.m4a", b"\0\0\0\x20ftypM4A " + bytes(99), "my talk.m4a' -vn"),
        ("film.mkv", b"\x1a\x45\xdf\xa3" + bytes(99), "ffmpeg -i"),
        ("renamed.wav", b"\0\0\0\x20ftypM4A " + bytes(99), "renamed.flac"),
        ("text.wav", b"hello, world\n" * 20, "not an audio file"),
        ("text.raw", b"hello, world\n" * 20, "not an audio file"),
        ("empty.wav", b"", "empty"),
        ("missing.wav", None, "No such file"),
    ],
)
def test_an_unreadable_file_gets_one_line(cli, name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    result = cli("enhance", name, "-o", "out.wav", *LMMSE)
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and line.startswith(name) and cause in line
    assert set(files()) <= {name}


@pytest.mark.parametrize("name", ["joined.mp3", "joined.ogg"])
def test_a_file_that_would_be_cut_short_is_refused(cli, noisy, name):
    parts = []
    for repeats in (1, 5):
        soundfile.write(name, np.tile(noisy, repeats), 16000)
        parts.append(Path(name).read_bytes())
    Path(name).write_bytes(b"".join(parts))
    assert "ffmpeg -i" in cli("enhance", name, "-o", "b.wav", *LMMSE).stderr and files() == [name]


def test_a_file_that_fails_midway_leaves_nothing(cli, noisy):
    soundfile.write("nan.wav", np.r_[np.tile(noisy, 3), np.nan], 16000, "FLOAT")
    soundfile.write("cut.flac", np.tile(noisy, 3), 16000)
    os.truncate("cut.flac", Path("cut.flac").stat().st_size - 999)
    result = cli("enhance", "nan.wav", "cut.flac", "-o", "out", *LMMSE)
    assert f"nan.wav: audio must be finite, but is nan at index {3 * len(noisy)}" in result.stderr
    assert "cut.flac: the file is damaged" in result.stderr
    assert files() == ["cut.flac", "nan.wav"]


@pytest.mark.parametrize("output", ["b.flac", "b.sph"])
def test_integer_output_beyond_full_scale_is_clipped(cli, noisy, output):
    soundfile.write("a.wav", 4 * noisy, 16000, "FLOAT")
    cli("enhance", "a.wav", "-o", output, "--max-attenuation", 0, *LMMSE)
    assert np.allclose(soundfile.read(output)[0], np.clip(4 * noisy, -1, 1), atol=1e-4)


def test_a_folder_with_one_bad_file(cli, noisy):
    Path("in/day 1").mkdir(parents=True)
    for name in ("in/a.wav", "in/day 1/a.flac"):
        soundfile.write(name, noisy, 16000)
    for name in ("in/bad.wav", "in/notes.txt", "in/._a.wav"):
        Path(name).write_text("no audio here")
    result = cli("enhance", "in", "-o", "out", "--jobs", 2, *LMMSE)
    assert result.exit_code == 1
    assert [line.partition(":")[0] for line in result.stderr.splitlines()] == [
        "in/bad.wav",
        "1 of 3 files failed.",
    ]
    assert [name for name in files() if name.startswith("out")] == ["out/a.wav", "out/day 1/a.flac"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.wav -o a.wav", "also an input"),
        ("a.wav -o sub/../a.wav", "also an input"),
        ("a.wav -o link.wav", "also an input"),
        ("a.wav -o hard.wav", "also an input"),
        ("sub -o sub", "also an input"),
        (". -o sub", "also an input"),
        ("a.wav sub/a.wav -o out", "both a.wav and sub/a.wav"),
        ("a.wav sub -o out.wav", "need a folder"),
        ("a.wav - -o out", "pipe"),
        ("a.wav -o out.m4a", "must end in"),
        ("a.wav -o out.opus", "Opus"),
        ("a.wav -o a.wav/b.wav", "a.wav/b.wav"),
        ("a.wav -o b.wav --method lmse", "lmmse"),
        ("a.wav -o b.wav --method lmmse --set fram_ms=20", "frame_ms"),
        ("a.wav -o b.wav --max-attenuation -6", "range"),
    ],
)
def test_refused_before_any_work(cli, noisy, arguments, cause):
    Path("sub").mkdir()
    for name in ("a.wav", "sub/a.wav"):
        soundfile.write(name, noisy, 22050)
    os.symlink("a.wav", "link.wav")
    os.link("a.wav", "hard.wav")
    before = {name: Path(name).read_bytes() for name in files()}
    result = cli("enhance", *arguments.split())
    assert result.exit_code and cause in result.stderr
    assert {name: Path(name).read_bytes() for name in files()} == before


def test_options_reach_the_method(cli, noisy):
    soundfile.write("a.wav", noisy, 16000, "DOUBLE")
    cli("enhance", "a.wav", "-o", "b.wav", "--set", "frame_ms=20", "--max-attenuation", 9, *LMMSE)
    expected = ssmlib.enhance(noisy, 16000, "lmmse", settings={"frame_ms": 20}, max_attenuation=9)
    assert np.allclose(soundfile.read("b.wav")[0], expected)


def test_plot(cli, noisy):
    soundfile.write("$\\cost$.wav", noisy, 16000)
    cli("enhance", "$\\cost$.wav", "-o", "b.wav", "--plot", *LMMSE)
    assert Path("b.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_spectrogram_merges_its_columns():
    picture = Spectrogram(4000)
    for level in (1, 10):
        picture.add(level * np.random.default_rng(0).normal(size=(300_000, 1)))
    power = (10 ** (picture.decibels() / 10)).mean(axis=0)
    assert 1024 < len(power) <= 2048
    assert [half.mean() for half in np.array_split(power, 2)] == pytest.approx([1, 100], rel=0.1)


def test_memory_does_not_grow_with_length(cli, noisy):
    peaks = []
    for repeats in (1, 8, 64):
        soundfile.write("a.wav", np.tile(noisy, repeats), 16000)
        tracemalloc.start()
        cli("enhance", "a.wav", "-o", "b.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_a_terminal_gets_a_progress_bar(noisy):
    soundfile.write("a.wav", noisy, 16000)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(
        [sys.executable, "-m", "ssmlib", "enhance", "a.wav", "-o", "b.wav", *LMMSE],
        stderr=terminal,
        check=True,
    )
    os.set_blocking(screen, False)
    assert b"/2 s of audio" in os.read(screen, 4096)
    for end in (screen, terminal):
        os.close(end)


def test_a_whole_file_method_refuses_a_long_file_from_its_header(cli, monkeypatch):
    soundfile.write("a.flac", np.zeros(301 * 4000, np.int16), 4000)
    monkeypatch.delattr(media.Source, "pieces")
    assert "a.flac: mdkf takes at most 300 s" in cli("enhance", "a.flac", "-o", "b.wav", "-m", "mdkf").stderr


def wav_of_unknown_length(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, 16000, format="WAV")
    data = file.getvalue()
    return data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:]


def test_pipe(spawn, noisy):
    stereo = np.c_[noisy, noisy[::-1]]
    out, errors = spawn("enhance", "-", "-o", "-", *LMMSE).communicate(wav_of_unknown_length(stereo))
    assert np.allclose(
        soundfile.read(io.BytesIO(out))[0], ssmlib.enhance(stereo, 16000, "lmmse"), atol=2e-3
    ), errors


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT"])
def test_standard_output_holds_what_a_file_would(cli, noisy, subtype):
    soundfile.write("a.wav", noisy, 16000, subtype)
    cli("enhance", "a.wav", "-o", "b.wav", *LMMSE)
    piped = io.BytesIO(cli("enhance", "a.wav", "-o", "-", *LMMSE).stdout_bytes)
    assert np.array_equal(soundfile.read(piped)[0], soundfile.read("b.wav")[0])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_file(spawn, noisy, number):
    def listen():  # a background job inherits an ignored SIGINT
        signal.signal(number, signal.SIG_DFL)

    process = spawn("enhance", "-", "-o", "b.wav", *LMMSE, preexec_fn=listen)
    process.stdin.write(wav_of_unknown_length(np.tile(noisy, 3)))  # more than a pipe holds, so work has begun
    process.stdin.flush()
    assert len(files()) == 1
    process.send_signal(number)
    time.sleep(0.1)
    _, errors = process.communicate()
    assert process.returncode and b"Traceback" not in errors and not files()


def test_a_full_disk_leaves_the_old_files(cli, spawn, noisy):
    names = ["a.flac", "a.mp3", "a.ogg", "a.wav"]
    Path("out").mkdir()
    for name in names:
        soundfile.write(name, np.tile(noisy, 20), 16000)
        Path("out", name).write_text("old")
    cli("enhance", "a.wav", "-o", "a.au", *LMMSE)  # so that the kernels are already saved

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    process = spawn("enhance", *names, "-o", "out", *LMMSE, preexec_fn=limit)
    errors = process.communicate()[1].decode()
    assert sorted(errors.splitlines()[:-1]) == [f"out/{name}: File too large" for name in names]
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(names, "old")
