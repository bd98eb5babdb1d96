"""All the audio at its right time, or a refusal that names the cause."""

import io
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ssmlib import media
from ssmlib.media.timeline import placed

TRAILER = b"LIST" + struct.pack("<I", 18) + b"INFOINAM" + struct.pack("<I", 6) + b"Title\0"


def with_length(size):
    data = Path("speech.wav").read_bytes()
    return (
        b"RIFF"
        + struct.pack("<I", min(size + 36, 2**32 - 1))
        + data[8:40]
        + struct.pack("<I", size)
        + data[44:]
    )


@pytest.mark.parametrize("size", [0, 96_000, 96_001, 383_000, 384_000, 0x7FFFF000, 2**32 - 1])
@pytest.mark.parametrize("trailer", [b"", TRAILER])
def test_a_stale_length_in_a_wav_header_loses_no_audio(speech, size, trailer):
    Path("a.wav").write_bytes(with_length(size) + trailer)
    assert np.array_equal(media.read("a.wav")[0], speech)


@pytest.mark.parametrize(("size", "trailer"), [(0, b""), (96_001, b""), (384_000, TRAILER), (2**32 - 1, b"")])
def test_nor_in_a_pipe(speech, monkeypatch, size, trailer):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(with_length(size) + trailer)))
    assert np.array_equal(media.read("-")[0], speech)


@pytest.mark.parametrize("trailer", [b"TAG" + bytes(125), bytes(468), TRAILER[:-5]])
def test_what_follows_a_wavs_samples_is_not_audio(speech, trailer):
    Path("a.wav").write_bytes(Path("speech.wav").read_bytes() + trailer)
    assert np.array_equal(media.read("a.wav")[0], speech)


def test_joined_wav_files_are_refused(speech):
    Path("a.wav").write_bytes(2 * Path("speech.wav").read_bytes())
    with pytest.raises(media.AudioError, match="joined"):
        media.read("a.wav")


@pytest.mark.parametrize("seconds", [0, 1])
@pytest.mark.parametrize("container", ["AIFF", "CAF", "W64", "AU", "NIST", "RF64", "WAV BIG"])
def test_a_stale_header_of_another_format(speech, container, seconds):
    container, _, endian = container.partition(" ")
    files = []
    for samples in (speech[: 48000 * seconds], speech):
        soundfile.write("a", samples, 48000, "PCM_16", endian or "FILE", container)
        files.append(Path("a").read_bytes())
    Path("a").write_bytes(files[0] + files[1][len(files[0]) :])
    try:
        assert np.array_equal(media.read("a")[0], speech)
    except media.AudioError as error:
        assert "header" in str(error)


@pytest.mark.parametrize(
    "suffix", ["ogg", "opus", "oga", "flac", "mp3", "mp2", "aac", "ac3", "m4a", "webm", "mka", "wv", "ts"]
)
def test_a_damaged_stretch_never_shortens_or_shifts_a_file_in_silence(ffmpeg, lag, suffix):
    name, unmeasured = f"a.{suffix}", "-seekable 0" * (suffix in ("flac", "mp3"))  # no length to go by
    ffmpeg(f"-stream_loop 2 -i speech.wav -af volume=t/12:eval=frame {unmeasured} {name}")
    data, whole = Path(name).read_bytes(), media.read(name)[0]
    random = np.random.default_rng(0)
    # Cutting out whole frames would be an edit that nothing can see, and 2000 bytes are ten of AAC's.
    for place in (0.1, 0.5, 0.75):
        for filling in (bytes(2111), random.bytes(2111), b""):
            at = int(place * len(data))
            Path(name).write_bytes(data[:at] + filling + data[at + 2111 :])
            try:
                samples = media.read(name)[0]
            except media.AudioError as error:
                assert "damaged" in str(error)
            else:
                assert abs(len(samples) - len(whole)) <= 48, (place, filling[:4])
                assert abs(lag(whole[-48000:], samples[-48000:])) <= 48


@pytest.mark.parametrize("suffix", ["flac", "m4a", "webm", "wv", "wav", "aiff", "mp3", "ogg", "opus"])
def test_a_file_that_is_cut_short_is_refused_or_named(ffmpeg, rewrite, suffix):
    ffmpeg(f"-i speech.wav -movflags faststart {(name := f'a.{suffix}')}")
    os.truncate(name, Path(name).stat().st_size * 2 // 3)
    try:
        assert "the file ends" in rewrite(name, "b.wav")[0]
    except media.AudioError as error:
        assert "damaged" in str(error) and not Path("b.wav").exists()


VIDEOS = [
    "-c:v libvpx a.webm",
    "-c:v libvpx -live 1 a.webm",
    "-vn a.webm",
    "-c:a flac a.mkv",
    "a.ts",
    "-c:a aac a.m2ts",
    "-c:a pcm_s16le a.avi",
    "-c:a aac a.flv",
]


@pytest.mark.parametrize("options", VIDEOS)
def test_damage_near_a_videos_end_is_refused_or_named(ffmpeg, options):
    def read(content):
        path.write_bytes(content)
        with media.Source(path) as source:
            return sum(map(len, source.pieces())), source.notes

    ffmpeg(f"-f lavfi -i testsrc=d=4:s=64x48:r=25,format=yuv420p -i speech.wav {options}")
    data, random = (path := Path(options.split()[-1])).read_bytes(), np.random.default_rng(0)
    whole, notes = read(data)
    assert not notes
    if path.suffix not in (".ts", ".m2ts", ".flv") and "-live" not in options:  # these state no length
        assert read(data + bytes(999)) == (whole, [])
    for at in len(data) - random.integers(100, len(data) // 15, 6):
        for rest in (b"", *(one + data[at + 501 :] for one in (bytes(501), random.bytes(501), b""))):
            try:
                length, notes = read(data[:at] + rest)
            except media.AudioError as error:
                assert "damaged" in str(error)
            else:
                assert length == whole or notes, (at, rest[:4])


def test_an_avi_that_has_lost_some_sound_is_refused(ffmpeg):
    ffmpeg("-f lavfi -i testsrc=d=4:s=64x48:r=25 -i speech.wav -c:a mp3 a.avi")
    data = Path("a.avi").read_bytes()
    Path("a.avi").write_bytes(data[:30_000] + bytes(2000) + data[32_000:])
    with pytest.raises(media.AudioError, match="damaged"):
        media.read("a.avi")


@pytest.mark.parametrize("suffix", ["webm", "mka", "ts"])
def test_a_gap_becomes_silence(ffmpeg, lag, speech, suffix):
    ffmpeg(f"-i speech.wav -c:a libopus whole.{suffix}")
    ffmpeg(f"-i whole.{suffix} -c copy -bsf noise=drop='between(n\\,50\\,99)' -pes_payload_size 0 a.{suffix}")
    with media.Source(Path(f"a.{suffix}")) as source:
        samples = np.concatenate([*source.pieces()])[:, 0]
    assert source.notes == ["silence fills 1.00 s of gaps in the audio"] and not samples[50_000:94_000].any()
    whole = media.read(f"whole.{suffix}")[0]
    assert abs(lag(whole[-48000:], samples[-48000:])) <= 48 and abs(len(samples) - len(whole)) <= 48


@given(st.integers(0, 99), st.integers(5, 80), st.integers(-400, 2000).filter(lambda ms: abs(ms) > 45))
def test_jumps_are_followed_and_jitter_is_not(seed, at, jump):
    jitter = np.random.default_rng(seed).choice([-30, 0, 30], 100) * (np.arange(100) % 4 == 2)
    frames = [((20 * n + jump * (n >= at) + jitter[n]) / 1000, np.full((20, 1), n + 1)) for n in range(100)]
    for in_sync in (True, False):
        samples = np.concatenate([*placed(frames, 1000, in_sync, Path("a"), [])])
        kept = 2000 + min(jump, 0) * in_sync
        assert np.count_nonzero(samples) == pytest.approx(kept, abs=15)
        assert len(samples) == pytest.approx(kept + max(jump, 0), abs=15)
