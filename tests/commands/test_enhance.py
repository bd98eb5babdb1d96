import io
import os
import resource
import signal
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


def test_a_folder_with_one_bad_file(cli, noisy):
    Path("in/day 1").mkdir(parents=True)
    for name in ("in/a.wav", "in/day 1/a.flac"):
        soundfile.write(name, noisy, 16000)
    for name in ("in/bad.wav", "in/notes.txt", "in/._a.wav"):
        Path(name).write_text("no audio here")
    result = cli("enhance", "in", "-o", "out", "--jobs", 2, *LMMSE)
    assert result.exit_code == 1
    lines = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]  # a first run
    assert [line.partition(":")[0] for line in lines] == [
        "in",
        "in",
        "in/bad.wav",
        "1 of 3 files failed.",
    ]
    assert "(hidden): ._a.wav" in result.stderr and "(not audio): notes.txt" in result.stderr
    assert [name for name in files() if name.startswith("out")] == ["out/a.wav", "out/day 1/a.flac"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.wav -o a.wav", "also an input"),
        ("a.wav -o sub/../a.wav", "also an input"),
        ("a.wav -o link.wav", "also an input"),
        ("a.wav -o hard.wav", "also an input"),
        ("sub -o sub", "also an input"),
        (". -o sub", "already exists"),
        ("a.wav -o a.wav --overwrite", "also an input"),
        ("-o a.wav sub/a.wav", "--overwrite"),
        ("a.wav -o picture.wav --plot", "picture.png: already exists"),
        ("hard.wav a.wav -o sub", "sub/a.wav: already exists"),
        ("a.wav -o b.wav --keep 2-1", "end after"),
        ("a.wav -o b.wav --keep intro", "START-END"),
        ("a.wav -o b.wav --track 0", "from 1"),
        ("a.wav -o b.wav --track 2", "no audio track 2"),
        ("a.wav -o b.mp3 --bitrate 320", "8 to 160 kb/s"),
        ("a.wav -o b.flac --float", "no floating-point"),
        ("a.wav sub/a.wav -o out", "both a.wav and sub/a.wav"),
        ("a.wav sub -o out.wav", "need a folder"),
        ("a.wav - -o out", "pipe"),
        ("a.wav -o out.txt", "must end in"),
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
    Path("picture.png").write_text("mine")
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
        assert cli("enhance", "a.wav", "-o", "b.wav", "--overwrite", "--keep", "1-2").exit_code == 0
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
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


def test_an_interrupt_of_a_folder_run_leaves_no_file(cli, spawn, noisy):
    Path("in").mkdir()
    soundfile.write("a.wav", np.tile(noisy, 30), 16000)
    for name in ("a.m4a", "b.ogg", "c.mp3"):
        cli("enhance", "a.wav", "-o", f"in/{name}", *LMMSE)
    process = spawn("enhance", "in", "-o", "out", "--jobs", "2", "--method", "rbpf")
    while process.poll() is None and len([*Path().glob("out/.*")]) < 3:  # Vorbis takes two
        time.sleep(0.01)
    process.terminate()
    assert b"Traceback" not in process.communicate()[1] and process.returncode and not os.listdir("out")


def test_a_full_disk_leaves_the_old_files(cli, spawn, noisy):
    names = ["a.aiff", "a.flac", "a.m4a", "a.mka", "a.mp3", "a.ogg", "a.opus", "a.sph", "a.wav"]
    soundfile.write("long.wav", np.tile(noisy, 20), 16000)
    Path("out").mkdir()
    for name in names:
        cli("enhance", "long.wav", "-o", name, *LMMSE)  # which also saves the kernels
        Path("out", name).write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    process = spawn("enhance", *names, "-o", "out", "--overwrite", *LMMSE, preexec_fn=limit)
    errors = process.communicate()[1].decode()
    assert sorted(errors.splitlines()[:-1]) == [f"out/{name}: File too large" for name in names]
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(names, "old")


def test_overwrite_replaces_the_output_and_its_plot_and_keeps_them_private(cli, noisy):
    soundfile.write("a.wav", noisy, 16000)
    for name in ("b.wav", "b.png"):
        Path(name).touch(0o600)
    assert cli("enhance", "a.wav", "-o", "b.wav", "--plot", "--overwrite", *LMMSE).exit_code == 0
    assert soundfile.info("b.wav").frames == len(noisy) and Path("b.png").stat().st_size
    assert Path("b.wav").stat().st_mode & 0o777 == 0o600


def test_an_output_that_appears_during_the_work_is_left_alone():
    with (
        pytest.raises(media.AudioError, match="already exists"),
        media.replacing(Path("b.wav"), overwrite=False),
    ):
        Path("b.wav").write_text("mine")
    assert files() == ["b.wav"] and Path("b.wav").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "end", "mode"), [("- -o a.wav", "stdin", "rb"), ("a.wav -o -", "stdout", "ab")]
)
def test_a_redirection_does_not_get_past_the_guard(spawn, noisy, arguments, end, mode):
    soundfile.write("a.wav", noisy, 16000)
    before = Path("a.wav").read_bytes()
    with open("a.wav", mode) as file:
        errors = spawn("enhance", *arguments.split(), "--overwrite", **{end: file}).communicate()[1]
    assert b"also an input" in errors and Path("a.wav").read_bytes() == before


def test_a_folder_run_takes_every_recording_and_never_its_own_output(cli, noisy):
    for name in ("in/a.wav", "in/a.wma", "in/b.bwf", "in/c.001", "in/d", "in/e.amr", "elsewhere/f.wav"):
        Path(name).parent.mkdir(exist_ok=True)
        soundfile.write(name, noisy[:2000], 16000, format="WAV")
    for link, target in {"day2": "../elsewhere", "again": ".", "results": "clean"}.items():
        Path("in", link).symlink_to(target)
    os.mkfifo("in/waiting.wav")
    for _ in range(2):
        result = cli("enhance", "in", "-o", "in/clean", "--overwrite", *LMMSE)
        assert result.exit_code == 0
        written = [name.removeprefix("in/clean/") for name in files() if name.startswith("in/clean/")]
        assert written == ["a.wav", "a.wma.wav", "b.bwf", "c.001.wav", "d.wav", "day2/f.wav", "e.wav"]
    for line in ("(output): clean, results", "above it): again", "(not an ordinary file): waiting.wav"):
        assert line in result.stderr


def test_an_input_folder_may_lie_in_the_output_folder(cli, noisy):
    Path("raw").mkdir()
    soundfile.write("raw/a.wav", noisy[:2000], 16000)
    assert cli("enhance", "raw", "-o", ".", *LMMSE).exit_code == 0 and files() == ["a.wav", "raw/a.wav"]


@pytest.mark.parametrize("method", [(), LMMSE])
def test_kept_stretches_are_untouched_and_fade_outside(cli, noisy, method):
    soundfile.write("a.wav", np.tile(np.c_[noisy, noisy[::-1]], (3, 1)), 16000, "PCM_24")
    cli("enhance", "a.wav", "-o", "all.wav", *method)
    result = cli(
        "enhance",
        "a.wav",
        "-o",
        "b.wav",
        *method,
        *["--keep", "-0.5", "--keep", "0:02-3", "--keep", "5.5-", "--keep", "9-10"],
    )
    before, cleaned, after = (soundfile.read(name)[0] for name in ("a.wav", "all.wav", "b.wav"))
    for kept in (slice(8000), slice(32000, 48001), slice(88000, None)):
        assert np.array_equal(after[kept], before[kept])
    for rest in (slice(8800, 31200), slice(48800, 87200)):
        assert np.array_equal(after[rest], cleaned[rest])
    removed, restored = (before - cleaned)[48000:48800], (after - cleaned)[48000:48800]
    shares = (removed * restored).reshape(4, -1).sum(1) / (removed**2).reshape(4, -1).sum(1)
    assert shares == pytest.approx([0.95, 0.68, 0.32, 0.05], abs=0.07)
    assert "ends before the stretch to keep from 9 s" in result.stderr


def test_the_benchmark_runs():
    script = Path(__file__).parents[2] / "benchmarks" / "command_line.py"
    pytest.importorskip("noisereduce")
    environment = os.environ | {"SSMLIB_TINY": "1"}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "M4A" in done.stdout and "noisereduce" in done.stdout
