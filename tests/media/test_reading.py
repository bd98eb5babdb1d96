import http.server
import os
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

from ssmlib import media


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *[("WAV", one, "FILE") for one in ("PCM_U8", "PCM_24", "DOUBLE", "ALAW", "IMA_ADPCM", "G721_32")],
        *[("WAV", one, "BIG") for one in ("PCM_16", "PCM_24", "FLOAT")],
        *[(one, "PCM_24", "FILE") for one in ("WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC")],
        ("NIST", "PCM_16", "BIG"),
        ("AU", "PCM_16", "LITTLE"),
        ("OGG", "VORBIS", "FILE"),
    ],
)
@pytest.mark.parametrize("length", [1001, 31_999])
def test_the_samples_are_libsndfiles(noisy, container, subtype, endian, length):
    soundfile.write("a.bin", noisy[:length], 16000, subtype, endian, container)
    samples, rate = media.read("a.bin")
    assert rate == 16000 and np.array_equal(samples, soundfile.read("a.bin")[0])


@pytest.mark.parametrize(
    "steps",
    [
        "-metadata title=Interview -write_id3v1 1 in.mp3",
        "-af afade=out:0:48000:curve=exp -ar 16000 -q:a 7 -write_xing 0 in.mp3",
        "-ar 44100 a.mp4; -i a.mp4 -c copy a.mkv; -i a.mkv in.opus",
        "whole.opus; -ss 1.3 -i whole.opus -c copy in.opus",
        "-c:a alac in.caf",
        "-c:a libmp3lame in.wav",
        "-movflags frag_keyframe+empty_moov in.mp4",
        "-live 1 in.webm",
        *[
            f"in.{suffix}"
            for suffix in ["oga", "m4a", "webm", "aac", "mp2", "wv", "ac3", "wma", "mka", "ts", "spx", "tta"]
        ],
    ],
)
def test_what_a_player_plays_is_read_whole(ffmpeg, lag, steps):
    for step in f"-i speech.wav {steps}".split(";"):
        ffmpeg(step)
    samples, rate = media.read(name := steps.split()[-1])
    played = ffmpeg.samples(name, f"-ar {rate}")
    slack = 0.05 if name == "in.wma" else 0.025  # versions differ in the padding that they drop
    assert len(samples) / rate == pytest.approx(len(played) / rate, abs=slack)
    assert abs(lag(played, samples)) <= slack * rate


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav"])
def test_pieces_of_any_size_hold_the_same_samples(noisy, name):
    soundfile.write(name, noisy, 16000)
    with media.Source(Path(name)) as source:
        pieces = [*source.pieces(999)]
    assert {len(piece) for piece in pieces[:-1]} == {999}
    assert np.allclose(np.concatenate(pieces)[:, 0], soundfile.read(name)[0], atol=1e-5)


@pytest.mark.parametrize("name", ["joined.mp3", "joined.ogg", "joined.opus"])
def test_joined_files_are_read_to_the_end(ffmpeg, lag, speech, name):
    ffmpeg("-f lavfi -i nullsrc=s=200x200,geq=random(1)*255:128:128 -frames 1 -q 1 cover.jpg")
    cover = "-i cover.jpg -map 0 -map 1 -c:v copy -write_id3v1 1" * name.endswith("mp3")
    parts = []
    for seconds in (1, 4):
        ffmpeg(f"-t {seconds} -i speech.wav {cover} -metadata title=Part {name}")
        parts.append(Path(name).read_bytes())
    Path(name).write_bytes(b"".join(parts))
    samples = media.read(name)[0]
    assert 5 <= len(samples) / 48000 < 5.1 and 1 <= lag(speech, samples) / 48000 < 1.08


def test_joined_files_of_two_rates_are_refused(noisy):
    parts = []
    for rate in (16000, 44100):
        soundfile.write("a.mp3", noisy, rate)
        parts.append(Path("a.mp3").read_bytes())
    Path("a.mp3").write_bytes(b"".join(parts))
    with pytest.raises(media.AudioError, match="sample rate or the channels change at 2"):
        media.read("a.mp3")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("my talk.m4a", b"\0\0\0\x20ftypM4A " + bytes(99), "index is missing"),
        ("film.mkv", b"\x1a\x45\xdf\xa3" + bytes(99), "header is damaged"),
        ("cut.wav", b"RIFF\0\0\0\0WAVEfmt ", "header is damaged"),
        *[
            (f"text.{one}", b"hello, world\n" * 20, "not an audio file")
            for one in ("wav", "raw", "mp3", "flac")
        ],
        ("empty.wav", b"", "empty"),
        ("missing.wav", None, "No such file"),
    ],
)
def test_an_unreadable_file_gets_one_line(cli, capfd, name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    result = cli("enhance", name, "-o", "out.wav", "-m", "lmmse")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and line.startswith(name) and cause in line
    assert set(os.listdir()) <= {name} and not capfd.readouterr().err


@pytest.mark.parametrize("name", ["take:1.flac", "100%d.flac", "a?b#c.flac", os.fsdecode(b"caf\xe9.flac")])
def test_a_name_is_only_a_name(speech, rewrite, name):
    rewrite("speech.wav", name)
    assert np.array_equal(media.read(name)[0], speech)


def test_only_the_named_local_file_is_opened(speech):
    requests = []

    class Recorder(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    soundfile.write("a.mp3", speech, 48000)
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.mp3"
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{address}\n#EXT-X-ENDLIST\n"
        )
        Path("list.wav").write_text("ffconcat version 1.0\nfile a.mp3\n")
        for name in (address, "list.m3u8", "list.wav"):
            with pytest.raises(media.AudioError):
                media.read(name)
        server.shutdown()
    assert not requests
