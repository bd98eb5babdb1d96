import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import ssmlib
from ssmlib import media
from ssmlib.media import wave_writer

LMMSE = ("--method", "lmmse")


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        *[
            ("a.wav", "WAV", one)
            for one in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
        ],
        ("Réunion d'été.WAV", "WAVEX", "PCM_24"),
        ("a.rf64", "RF64", "PCM_24"),
        ("a.w64", "W64", "PCM_24"),
        ("a.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
        ("a.aiff", "AIFF", "FLOAT"),
        ("a.caf", "CAF", "PCM_24"),
        ("a.au", "AU", "ULAW"),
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
def test_another_container_gets_the_nearest_sample_format(
    rewrite, noisy, name, container, subtype, output, kept
):
    soundfile.write(name, noisy, 16000, subtype, format=container)
    rewrite(name, output)
    assert (soundfile.info(output).format, soundfile.info(output).subtype) == (output[2:].upper(), kept)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24"])
@pytest.mark.parametrize("suffix", ["wav", "w64", "aiff", "caf", "au", "sph", "flac", "wv", "mov", "mka"])
def test_a_lossless_format_changes_no_sample(rewrite, noisy, suffix, subtype):
    soundfile.write("a.wav", np.r_[noisy[:9999], -1, 1], 16000, subtype)
    rewrite("a.wav", f"b.{suffix}")
    assert np.array_equal(media.read(f"b.{suffix}")[0], soundfile.read("a.wav")[0])


@pytest.mark.parametrize("rate", [16000, 44100, 96000])
@pytest.mark.parametrize("suffix", ["mp3", "ogg", "opus", "m4a", "webm", "mp2", "aac", "ac3"])
def test_a_lossy_output_is_on_time_from_any_rate(ffmpeg, rewrite, lag, rate, suffix):
    ffmpeg(f"-i speech.wav -t 1.2345 -ar {rate} a.wav")
    rewrite("a.wav", name := f"b.{suffix}")
    before, (after, own_rate) = media.read("a.wav")[0], media.read(name)
    assert abs(lag(before, ffmpeg.samples(name, f"-ar {rate}"))) <= 1
    padding = 1536 if suffix in ("mp2", "aac", "ac3") else 0  # whole frames
    assert -1 <= len(after) - len(before) * own_rate / rate <= 1 + padding


@pytest.mark.parametrize(
    ("options", "output", "kbps", "expected"),
    [
        ("-b:a 320k a.mp3", "b.mp3", None, 320),
        ("-b:a 48k a.mp3", "b.mp3", None, 48),
        ("-abr 1 -b:a 150k a.mp3", "b.mp3", None, 150),
        ("-b:a 384k a.mp2", "b.mp2", None, 384),
        ("-b:a 448k a.ac3", "b.ac3", None, 448),
        ("-b:a 160k a.m4a", "b.m4a", None, 160),
        ("-b:a 40k -vbr off a.opus", "b.opus", None, 40),
        ("-b:a 160k -vbr off a.webm", "b.mp3", None, 160),
        ("-q:a 8 a.ogg", "b.ogg", None, 256),
        ("-b:a 320k a.mp3", "b.mp3", 96, 96),
        ("a.flac", "b.ogg", 128, 128),
        ("a.flac", "b.mp3", None, 192),
    ],
)
def test_the_bit_rate_is_the_inputs_or_the_one_asked_for(ffmpeg, rewrite, options, output, kbps, expected):
    ffmpeg(f"-i speech.wav -filter_complex asplit[a][b];[b]areverse[c];[a][c]join {options}")
    rewrite(options.split()[-1], output, kbps=kbps)
    found = ffmpeg.probe(output)
    assert int(found.get("bit_rate", found["format"]["bit_rate"])) / 1000 == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("length", [0, 1, 160])
@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "ogg"])
def test_very_short_files(cli, noisy, length, suffix):
    soundfile.write("a.wav", noisy[:length], 16000)
    assert cli("enhance", "a.wav", "-o", f"b.{suffix}").exit_code == 0
    assert len(media.read(f"b.{suffix}")[0]) == length


@pytest.mark.parametrize("output", ["b.flac", "b.sph", "b.mp2", "b.mp3"])
def test_output_that_would_clip_is_refused_and_the_way_out_works(cli, noisy, output):
    soundfile.write("a.wav", 4 * noisy, 16000, "FLOAT")
    result = cli("enhance", "a.wav", "-o", output, "--max-attenuation", 0, *LMMSE)
    assert result.exit_code == 1 and "would clip" in result.stderr and ".wav" in result.stderr
    assert os.listdir() == ["a.wav"]


def test_a_clipped_input_comes_out_whole_as_floats(cli, noisy):
    soundfile.write("a.wav", np.clip(4 * noisy, -1, 1), 16000)
    assert "--float" in cli("enhance", "a.wav", "-o", "b.wav", *LMMSE).stderr
    assert cli("enhance", "a.wav", "-o", "b.wav", "--float", *LMMSE).exit_code == 0
    assert np.allclose(
        soundfile.read("b.wav")[0], ssmlib.enhance(*soundfile.read("a.wav"), "lmmse"), atol=1e-6
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e60])
@pytest.mark.parametrize("output", ["b.wav", "b.flac", "b.ogg", "b.m4a", "b.sph"])
def test_no_sample_that_is_not_finite_reaches_a_file(noisy, output, value):
    soundfile.write("a.wav", noisy, 16000, "FLOAT")
    with (
        media.Source(Path("a.wav")) as source,
        pytest.raises(media.AudioError, match=r"not finite at 2\.00 s"),
    ):
        media.write(Path(output), [(source, [noisy[:, None], np.full((9, 1), value)])])
    assert os.listdir() == ["a.wav"]


def test_a_file_that_fails_midway_leaves_nothing(cli, noisy):
    soundfile.write("nan.wav", np.r_[np.tile(noisy, 3), np.nan], 16000, "FLOAT")
    soundfile.write("cut.flac", np.tile(noisy, 3), 16000)
    os.truncate("cut.flac", Path("cut.flac").stat().st_size - 999)
    result = cli("enhance", "nan.wav", "cut.flac", "-o", "out", *LMMSE)
    assert f"nan.wav: audio must be finite, but is nan at index {3 * len(noisy)}" in result.stderr
    assert "cut.flac: the file is damaged" in result.stderr
    assert not os.listdir("out")


def test_a_wav_that_outgrows_its_header_becomes_rf64(rewrite, speech, monkeypatch):
    monkeypatch.setattr(wave_writer, "LARGEST", 100_000)
    rewrite("speech.wav", "b.wav")
    assert soundfile.info("b.wav").format == "RF64" and np.array_equal(soundfile.read("b.wav")[0], speech)


def speakers_of(ffmpeg, name, channels):
    """Each channel's tone, in WAV's order of speakers."""
    return abs(np.fft.rfft(ffmpeg.samples(name, channels=channels), 48000, axis=0)).argmax(0).tolist()


@pytest.mark.parametrize(
    ("layout", "channels", "names"),
    [
        *[("4.0", 4, f"a.wav b.{suffix}") for suffix in ("wav", "flac", "m4a", "w64")],
        *[("5.1", 6, f"a.{suffix} b.wav") for suffix in ("ogg", "opus", "m4a", "flac")],
        *[("5.1", 6, f"a.wav b.{suffix}") for suffix in ("ogg", "opus", "m4a", "flac", "mov")],
        *[("7.1", 8, f"a.wav b.{suffix}") for suffix in ("wav", "ogg", "opus", "flac")],
        ("5.0", 5, "a.wav b.opus"),
        ("6.1", 7, "a.wav b.opus"),
        ("2.1", 3, "a.flac b.wav"),
    ],
)
def test_each_channel_keeps_its_speaker(ffmpeg, rewrite, layout, channels, names):
    (name, output), tones = names.split(), list(range(40, 40 + 10 * channels, 10))
    soundfile.write("tones.wav", 0.2 * np.sin(2 * np.pi * np.outer(np.arange(48000) / 48000, tones)), 48000)
    ffmpeg(f"-i tones.wav -af channelmap=channel_layout={layout} {name}")
    assert not rewrite(name, output)
    assert ffmpeg.probe(output)["channel_layout"] == layout and speakers_of(ffmpeg, output, channels) == tones


@pytest.mark.parametrize("output", ["b.ogg", "b.mp3"])
def test_a_format_that_would_move_a_speaker_is_refused(ffmpeg, rewrite, output):
    ffmpeg("-i speech.wav -af aformat=channel_layouts=2.1 a.wav")
    with pytest.raises(media.AudioError, match=r"cannot hold the channels \(2\.1\)"):
        rewrite("a.wav", output)


@pytest.mark.parametrize("output", ["b.m4a", "b.opus"])
def test_a_microphone_is_not_taken_for_the_lfe(rewrite, speech, output):
    soundfile.write("a.wav", np.stack([np.roll(speech[:48000], 999 * n) for n in range(6)], 1), 48000)
    rewrite("a.wav", output)
    assert media.read(output)[0].std(axis=0) == pytest.approx([speech[:48000].std()] * 6, rel=0.1)
