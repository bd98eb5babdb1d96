from pathlib import Path

import numpy as np
import pytest

from ssmlib import media

PICTURE = "-f lavfi -i testsrc=d=4:s=64x48:r=25,format=yuv420p"
LMMSE = ("--method", "lmmse")


def packets(ffmpeg, name, stream):
    return ffmpeg(f"-i {name} -map 0:{stream} -c copy -f md5 -")


def heard(ffmpeg, name, track=0):
    """A track as it plays, from the first frame of the picture."""
    video = next(one for one in ffmpeg.probe(name)["streams"] if one["codec_type"] == "video")
    timing = (
        f"asetpts=PTS-{video['start_time']}/TB,aresample=48000:min_comp=0.001:min_hard_comp=0.005:first_pts=0"
    )
    return ffmpeg.samples(name, f"-copyts -map 0:a:{track} -ac 1 -af {timing}")


@pytest.mark.parametrize(("picture_late", "sound_late"), [(0, 0), (0, 0.5), (0.4, 0)])
@pytest.mark.parametrize(
    ("options", "output"),
    [
        ("a.mp4", "b.mp4"),
        ("-c:a pcm_s24le a.mov", "b.mov"),
        ("-c:a aac a.mkv", "b.mkv"),
        ("-c:a libvorbis a.mkv", "b.mkv"),
        ("-c:v libvpx -c:a libopus a.webm", "b.webm"),
        ("-c:v libx264 -c:a ac3 a.ts", "b.ts"),
        ("-c:v libx264 -c:a ac3 a.ts", "b.mp4"),
        ("-c:a aac a.mkv", "b.mp4"),
        ("a.mp4", "b.mkv"),
    ],
)
def test_the_picture_is_copied_and_stays_in_sync(
    ffmpeg, rewrite, lag, options, output, picture_late, sound_late
):
    ffmpeg(f"-itsoffset {picture_late} {PICTURE} -itsoffset {sound_late} -i speech.wav -vsync 0 {options}")
    rewrite(name := options.split()[-1], output)
    frames = [ffmpeg(f"-i {one} -map 0:v -vsync 0 -f md5 -") for one in (name, output)]
    assert frames[0] == frames[1]
    if name[1:] == output[1:] != ".ts":
        assert packets(ffmpeg, output, "v") == packets(ffmpeg, name, "v")
    before, after = heard(ffmpeg, name), heard(ffmpeg, output)
    assert abs(lag(before, after)) <= 96  # Matroska's clock counts milliseconds
    assert abs(len(after) - len(before)) <= 1536


@pytest.mark.parametrize("name", ["a.avi", "a.mxf", "a.ogv", "a.flv", "a.mts"])
def test_other_containers(ffmpeg, rewrite, lag, name):
    ffmpeg(f"{PICTURE} -i speech.wav {'-c:a aac' * (name == 'a.flv')} {name}")
    rewrite(name, output := f"b{name[1:]}")
    assert packets(ffmpeg, output, "v") == packets(ffmpeg, name, "v")
    assert abs(lag(heard(ffmpeg, name), heard(ffmpeg, output))) <= 96


def test_everything_else_in_a_video_is_kept(ffmpeg, cli):
    Path("a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    Path("marks").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=3\ntitle=One\n")
    streams = "-map 0 -map 1 -map 2 -map_metadata 3 -c:s mov_text -metadata:s:a language=fra"
    ffmpeg(
        f"{PICTURE} -i speech.wav -i a.srt -i marks {streams} -c:v libx265 -x265-params log-level=none up.mov"
    )
    ffmpeg(
        "-i up.mov -map 0 -map -0:d -c copy -tag:v hvc1 -metadata:s:v rotate=90 -timecode 01:02:03:04 a.mov"
    )
    result = cli("enhance", "a.mov", "-o", "b.mov", *LMMSE)
    assert result.exit_code == 0 and ".mov" not in result.stderr

    def summary(name):
        found = ffmpeg.probe(name)
        keys = ("codec_tag_string", "side_data_list", "r_frame_rate", "color_range", "disposition")
        tags = [[one["tags"].get(key) for key in ("timecode", "language")] for one in found["streams"][:3]]
        chapters = [(one["start_time"], one["end_time"], one["tags"]) for one in found["chapters"]]
        return [[one.get(key) for key in keys] for one in found["streams"]], tags, chapters

    assert summary("b.mov") == summary("a.mov")
    assert packets(ffmpeg, "b.mov", "s") == packets(ffmpeg, "a.mov", "s")


def test_a_matroska_file_keeps_its_subtitles_and_attachments(ffmpeg, rewrite):
    Path("a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    ffmpeg(f"{PICTURE} -i speech.wav -i a.srt -attach a.srt -metadata:s:t mimetype=text/plain a.mkv")
    assert not rewrite("a.mkv", "b.mkv")
    assert ffmpeg("-i b.mkv -f srt -") == ffmpeg("-i a.mkv -f srt -")
    assert Path("a.srt").read_bytes() in Path("b.mkv").read_bytes()
    assert "subtitle stream 2" in rewrite("a.mkv", "b.mp4")[0]


@pytest.mark.parametrize(
    ("option", "cleaned"), [((), [1]), (("--track", 1), [0]), (("--track", "all"), [0, 1])]
)
def test_tracks_are_cleaned_as_chosen_and_the_others_copied(ffmpeg, cli, lag, option, cleaned):
    second = "-itsoffset 0.3 -i speech.wav -map 0 -map 1 -map 2 -disposition:a:0 0 -disposition:a:1 default"
    ffmpeg(f"{PICTURE} -i speech.wav {second} -c:a flac a.mkv")
    result = cli("enhance", "a.mkv", "-o", "b.mkv", *option, *LMMSE)
    assert ("cleaned audio track 2 of 2" in result.stderr) == (not option)
    for track in (0, 1):
        before, after = heard(ffmpeg, "a.mkv", track), heard(ffmpeg, "b.mkv", track)
        assert lag(before, after) == 0
        assert after.std() < 0.97 * before.std() if track in cleaned else np.array_equal(after, before)


def test_kept_times_are_the_pictures(ffmpeg, cli, speech):
    ffmpeg(f"{PICTURE} -itsoffset 0.5 -i speech.wav -c:a flac a.mkv")
    cli("enhance", "a.mkv", "-o", "b.wav", "--keep", "1-2", *LMMSE)
    samples = media.read("b.wav")[0]
    assert len(samples) == 24000 + len(speech) and not samples[:24000].any()
    assert np.array_equal(samples[48000:96000], speech[24000:72000])


@pytest.mark.parametrize(
    ("speed", "timecode", "samples"),
    [("25", "01:00:00:05", 172_809_600), ("30000/1001", "01:00:00;00", 172_799_827)],
)
def test_a_videos_timecode_reaches_its_wav(ffmpeg, rewrite, speed, timecode, samples):
    ffmpeg(f"{PICTURE} -i speech.wav -r {speed} -timecode '{timecode}' a.mov")
    rewrite("a.mov", "b.wav")
    assert int(ffmpeg.probe("b.wav")["time_reference"]) == samples


def test_refusals(ffmpeg, cli):
    ffmpeg(f"{PICTURE} -i speech.wav -map 0 -map 1 -map 1 a.mp4"), ffmpeg(f"{PICTURE} mute.mp4")
    for arguments, cause in {
        "a.mp4 -o b.webm": "cannot hold video stream 0 (h264)",
        "a.mp4 -o b.wav --track all": "one audio track",
        "mute.mp4 -o b.mp4": "no audio",
    }.items():
        assert cause in cli("enhance", *arguments.split(), *LMMSE).stderr
    assert not [*Path().glob("b.*"), *Path().glob(".*")]


def test_a_clip_cut_between_key_frames_shows_and_plays_the_same(ffmpeg, rewrite, lag):
    ffmpeg(f"{PICTURE} -i speech.wav whole.mp4"), ffmpeg("-ss 1.3 -i whole.mp4 -c copy a.mp4")
    rewrite("a.mp4", "b.mp4")
    assert ffmpeg("-i b.mp4 -an -f framemd5 -") == ffmpeg("-i a.mp4 -an -f framemd5 -")
    assert abs(lag(heard(ffmpeg, "a.mp4"), heard(ffmpeg, "b.mp4"))) <= 1


@pytest.mark.parametrize(("name", "output"), [("a.mov", "b.mov"), ("a.mkv", "b.mkv"), ("a.mkv", "b.mp4")])
def test_an_anamorphic_picture_keeps_its_shape(ffmpeg, rewrite, name, output):
    ffmpeg(f"{PICTURE} -i speech.wav square.mp4"), ffmpeg(f"-i square.mp4 -c copy -aspect 16:9 {name}")
    rewrite(name, output)
    assert ffmpeg.probe(output)["streams"][0]["display_aspect_ratio"] == "16:9"
