import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import ssmlib


@pytest.fixture
def folders(clean):
    pairs = {"=1+1": (clean, 0.9 * clean), "b": (clean, 0.99 * clean), "silent": (0 * clean, clean)}
    for folder, suffix, side in (("clean", "wav", 0), ("test", "aiff", 1)):
        Path(folder).mkdir()
        for name, pair in pairs.items():
            soundfile.write(f"{folder}/{name}.{suffix}", pair[side], 16000, "FLOAT")
    return "score", "clean", "test", "--measure", "snr", "--jobs", 1


def test_two_files_give_the_library_s_scores(cli, clean, noisy):
    for name, samples in (("clean.wav", clean), ("noisy.wav", noisy)):
        soundfile.write(name, samples, 16000, "DOUBLE")
    result = json.loads(cli("score", "clean.wav", "noisy.wav", "--json").stdout)
    assert result["mean"] == pytest.approx(ssmlib.score(clean, noisy, 16000))


def test_a_missing_value_has_its_reason_and_is_not_in_the_mean(cli, folders):
    result = json.loads(cli(*folders, "--json").stdout)
    assert (result["mean"], result["count"]) == ({"snr": pytest.approx(30, abs=1e-3)}, {"snr": 2})
    assert result["files"][2]["scores"] == {"snr": None} and "silent" in result["files"][2]["reasons"]["snr"]
    table = cli(*folders).stdout
    assert "30.000  2 of 3" in table and "silent.aiff: snr: the reference is silent" in table


def test_csv_keeps_file_names_as_text(cli, folders):
    rows = list(csv.DictReader(io.StringIO(cli(*folders, "--csv").stdout)))
    assert [row["file"] for row in rows] == ["'=1+1.aiff", "b.aiff", "silent.aiff", "mean", "count"]
    assert rows[2]["snr"] == "" and "silent" in rows[2]["missing"] and rows[4]["snr"] == "2"


def test_workers_do_not_change_the_result(cli, folders):
    assert cli(*folders, "--csv", "--jobs", 2).stdout == cli(*folders, "--csv").stdout


@pytest.mark.parametrize(
    ("name", "length", "rate", "cause"),
    [
        ("b.aiff", 32000, 8000, "8000 Hz"),
        ("b.aiff", 999, 16000, "length"),
        ("c.wav", 9, 16000, "no reference"),
    ],
)
def test_a_pair_that_does_not_match_is_named_and_the_others_are_scored(
    cli, folders, name, length, rate, cause
):
    soundfile.write(f"test/{name}", np.ones(length) / 2, rate)
    result = cli(*folders)
    assert result.exit_code == 1 and f"test/{name}" in result.stderr and cause in result.stderr
    assert "snr" in result.stdout


def test_a_clip_too_short_for_pesq(cli, clean):
    soundfile.write("a.wav", clean[8000:10000], 16000)
    [row] = json.loads(cli("score", "a.wav", "a.wav", "--json").stdout, parse_constant=pytest.fail)["files"]
    assert row["scores"]["wpesq"] is None and row["reasons"]["wpesq"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clean test/b.aiff", "two files or two folders"),
        ("clean tset", "tset"),
        ("clean test --measure pesk", "wpesq"),
    ],
)
def test_refusals(cli, folders, arguments, cause):
    result = cli("score", *arguments.split())
    assert result.exit_code and cause in result.stderr


@pytest.mark.parametrize(("delay", "extra"), [(320, 0), (320, 320), (-100, -100), (0, 3), (0, -160)])
def test_a_delay_and_a_few_samples_are_removed_and_reported(cli, clean, noisy, delay, extra):
    shifted = np.r_[np.zeros(max(delay, 0)), noisy[max(-delay, 0) :], np.zeros(9)][: len(clean) + extra]
    for name, samples in (("clean.wav", clean), ("late.wav", shifted)):
        soundfile.write(name, samples, 16000, "DOUBLE")
    command = "score", "clean.wav", "late.wav", "--measure", "snr"
    [row] = json.loads(cli(*command, "--json").stdout)["files"]
    common = slice(max(-delay, 0), len(clean) + min(extra - delay, 0))
    assert (row["delay"], row["extra"]) == (delay, extra)
    assert row["scores"] == pytest.approx(ssmlib.score(clean[common], noisy[common], 16000, ["snr"]))
    assert next(csv.DictReader(io.StringIO(cli(*command, "--csv").stdout)))["delay"] == str(delay)
    note = {320: "320 samples late", -100: "100 samples early", 0: "of another length"}[delay]
    assert f"late.wav: {note}" in cli(*command).stdout


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.ones((32000, 2)), "2 channels"), (np.r_[np.ones(31999), np.nan], "index 31999")],
)
def test_other_channels_and_nan_are_refused(cli, folders, samples, cause):
    soundfile.write("test/b.aiff", samples, 16000, "FLOAT")
    result = cli(*folders)
    assert result.exit_code == 1 and "test/b.aiff" in result.stderr and cause in result.stderr
