"""What a file carries besides its samples."""

import struct
from pathlib import Path

import pytest
import soundfile

from ssmlib.media.chunks import Chunk

TITLE = "Réunion 会議 Встреча"
MARKS = ";FFMETADATA1\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/10\nSTART={start}\nEND={end}\ntitle={title}\n"
    for start, end, title in ((0, 17, "One"), (17, 40, "Deux é"))
)


@pytest.mark.parametrize(
    "names",
    [
        *[
            f"a.{suffix} b.{suffix}"
            for suffix in ["mp3", "flac", "ogg", "opus", "m4a", "aiff", "wav", "mka", "wv"]
        ],
        *[f"a.flac b.{suffix}" for suffix in ["mp3", "ogg", "opus", "m4a", "aiff", "wav", "webm", "caf"]],
        *[f"a.{suffix} b.flac" for suffix in ["mp3", "opus", "m4a", "wav"]],
    ],
)
def test_tags_in_any_script_are_kept(ffmpeg, rewrite, names):
    name, output = names.split()
    tags = f"-metadata 'title={TITLE}' -metadata album=Talks -metadata track=3/12"
    ffmpeg(f"-i speech.wav -write_id3v2 1 {tags} {name}")
    assert not rewrite(name, output)
    assert [ffmpeg.probe(output)[key] for key in ("title", "album", "track")] == [TITLE, "Talks", "3/12"]


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a"])
@pytest.mark.parametrize("suffix", ["mp3", "m4a", "flac", "ogg", "opus", "mka", "wav"])
def test_chapters_and_cover_art_are_kept(ffmpeg, rewrite, name, suffix):
    Path("marks").write_text(MARKS, encoding="utf-8")
    ffmpeg("-f lavfi -i testsrc=s=64x48 -frames 1 cover.png")
    maps = "-map 0 -map 1 -map_metadata 2 -c:v copy -disposition:v attached_pic"
    ffmpeg(f"-i speech.wav -i cover.png -i marks {maps} {name}")
    output = f"b.{suffix}"
    assert not rewrite(name, output)
    chapters = ffmpeg.probe(output)["chapters"]
    assert [one["tags"]["title"] for one in chapters] == ["One", "Deux é"]
    assert float(chapters[1]["start_time"]) == pytest.approx(1.7, abs=0.001)
    assert ffmpeg(f"-i {output} -map 0:v -c copy -f image2pipe -") == Path("cover.png").read_bytes()


def test_a_wavs_chunks_are_kept_in_their_order(speech, rewrite):
    bext = Chunk(b"bext", bytes(338) + struct.pack("<Q", 2**33) + bytes(256)).packed()
    cue = Chunk(b"cue ", struct.pack("<III4s8xI", 1, 1, 500, b"data", 500)).packed()
    after = (
        Chunk(b"iXML", b"<BWFXML><SCENE>12A</SCENE></BWFXML>").packed()
        + cue
        + Chunk(b"mine", b"odd").packed()
    )
    plain = Path("speech.wav").read_bytes()
    body = b"WAVE" + plain[12:36] + bext + plain[36:] + after
    Path("a.wav").write_bytes(Chunk(b"RIFF", body).packed())
    assert not rewrite("a.wav", "b.wav")
    assert Path("b.wav").read_bytes() == Path("a.wav").read_bytes()
    assert rewrite("a.wav", "b.flac") == ["has no place for the iXML chunk"]


def test_the_timecode_survives_a_trip_through_flac(ffmpeg, rewrite):
    ffmpeg("-i speech.wav -write_bext 1 -metadata time_reference=172800000 -metadata description=Take3 a.wav")
    rewrite("a.wav", "b.flac"), rewrite("b.flac", "c.wav")
    assert [ffmpeg.probe("c.wav")[key] for key in ("time_reference", "comment")] == ["172800000", "Take3"]


def test_an_aiffs_markers_are_kept(speech, rewrite):
    soundfile.write("a.aiff", speech, 48000)
    marks = Chunk(b"MARK", struct.pack(">HHI6p", 1, 1, 500, b"Slate")).packed("big")
    Path("a.aiff").write_bytes(Chunk(b"FORM", Path("a.aiff").read_bytes()[8:] + marks).packed("big"))
    rewrite("a.aiff", "b.aiff")
    assert marks in Path("b.aiff").read_bytes() and soundfile.info("b.aiff").frames == len(speech)


def test_an_mp3s_own_tags_are_kept_byte_for_byte(speech, rewrite):
    soundfile.write("a.mp3", speech, 48000)
    rating = b"POPM" + struct.pack(">IH", 4, 0) + b"me\0\xc4"
    item = struct.pack("<II", 4, 0) + b"Mood\0calm"
    header, footer = (
        struct.pack("<8s4I8x", b"APETAGEX", 2000, len(item) + 32, 1, flags << 29) for flags in (5, 4)
    )
    trailer = header + item + footer + b"TAG" + b"Title".ljust(125, b"\0")
    Path("a.mp3").write_bytes(b"ID3\3\0\0\0\0\0\x0e" + rating + Path("a.mp3").read_bytes() + trailer)
    rewrite("a.mp3", "b.mp3")
    written = Path("b.mp3").read_bytes()
    assert written.startswith(b"ID3\3") and written[10:].startswith(rating) and written.endswith(trailer)
    assert soundfile.info("b.mp3").frames == len(speech)


def test_an_mp4s_custom_tags_are_kept(ffmpeg, rewrite):
    ffmpeg("-i speech.wav -movflags use_metadata_tags -metadata com.example.scene=12A a.mp4")
    assert not rewrite("a.mp4", "b.mp4") and ffmpeg.probe("b.mp4")["com.example.scene"] == "12A"


def test_what_a_format_cannot_hold_is_named(ffmpeg, rewrite):
    Path("marks").write_text(MARKS, encoding="utf-8")
    ffmpeg("-i speech.wav -i marks -map_metadata 1 -metadata title=Talk a.mp3")
    assert rewrite("a.mp3", "b.sph") == ["has no place for the tag title; the chapters or markers"]


def test_a_flacs_own_blocks_are_kept_byte_for_byte(speech, rewrite):
    with soundfile.SoundFile("a.flac", "w", 48000, 1) as file:
        file.title = TITLE
        file.write(speech)
    plain, block = Path("a.flac").read_bytes(), b"\2\0\0\x08riffiXML"
    Path("a.flac").write_bytes(plain[:42] + block + plain[42:])
    assert not rewrite("a.flac", "b.flac") and Path("b.flac").read_bytes()[42:].startswith(block)
    with soundfile.SoundFile("b.flac") as file:
        assert file.title == TITLE and (file.read() == speech).all()
