import base64
import io
import os
import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from ssmlib.lab import Book, average, cacheable, plots, tables
from ssmlib.lab.book import diagrams
from ssmlib.lab.book.ledger import read_records


@pytest.fixture
def page(tmp_path, monkeypatch, results_cache):
    """What the book displays. The committed verdicts are the records in tmp_path/committed."""
    shown = []
    monkeypatch.setenv("SSMLIB_OUT", str(tmp_path / "out"))
    monkeypatch.setattr("ssmlib.lab.book.ledger.COMMITTED", tmp_path / "committed")
    monkeypatch.setattr("ssmlib.lab.book.page.display", lambda data, **options: shown.append(data))
    return shown


def test_a_table_stands_beside_the_published_one_and_is_saved(page):
    book = Book("chapter")
    results = book.run({"DKF": "specsub"}, book.conditions(seconds=1), measures=["snr"])
    book.table(average(results, "condition"), "Caption.", "Tables 36-39")
    assert "2 × 1 s at 16 kHz; noise white; level L, H" in page[-2]["text/markdown"]
    assert f"| DKF | {results.snr[1]:.2f} (8.2) |" in page[-1]["text/markdown"]
    saved = pd.read_csv(book.out / "tables/chapter/table-37.csv")
    assert list(saved["published snr"]) == [0.1, 8.2]
    assert list(saved.snr) == pytest.approx(list(results.snr[:2]), abs=1e-3)
    assert read_records(book.out / "records")["chapter"].regenerates["Table 37"] == "tables-36-39"


def test_file_names_stay_text(page):
    book = Book("chapter")
    book.table(pd.DataFrame({"snr": [1.0, -2.0]}, index=["=1+1", "<b>a|b</b>"]), "Files.")
    assert "<b>" not in page[-1]["text/html"]
    assert r"\<b\>a\|b\</b\>" in page[-1]["text/markdown"]
    assert (book.out / "tables/chapter/files.csv").read_text().splitlines()[1:] == [
        "'=1+1,1",
        "<b>a|b</b>,-2",
    ]


def test_only_a_full_run_on_the_thesis_data_gives_verdicts(page, tmp_path):
    def verdict_shown(profile, data, advantage):
        book = Book("chapter", profile, data)
        book.claim("A beats B.", "§1", pd.Series([advantage], name="snr"))
        return book, re.findall(r"\*\*([a-z ]+)\*\*", page[-1]["text/markdown"])

    assert verdict_shown("full", "bundled", 1)[1] == []
    assert verdict_shown("full", "thesis", 0.2)[1] == ["inconclusive"]
    book, verdicts = verdict_shown("full", "thesis", -1)
    book.record.save(tmp_path / "committed")
    assert verdicts == verdict_shown("quick", "thesis", 1)[1] == ["does not hold"]
    assert "Committed run" in page[-1]["text/markdown"]


def test_settings_change_a_named_method(page, monkeypatch, mixtures):
    usual = Book("chapter").outputs(["lmmse"], mixtures[0])["lmmse"]
    monkeypatch.setenv("SSMLIB_SET", "{'lmmse.overlap': 4}")
    book = Book("chapter", "full", "thesis")
    assert not np.allclose(book.outputs(["lmmse"], mixtures[0])["lmmse"], usual)
    assert not book.record.decisive


def test_jobs_are_mapped_and_one_that_uses_the_book_runs_here(page, monkeypatch):
    monkeypatch.setenv("SSMLIB_JOBS", "2")
    book = Book("chapter")
    assert book.map(lambda x, y, scale: scale * (x + y), [1, 2], [10, 20], scale=2) == [22, 44]
    assert book.map(cacheable(lambda _: (book.rate, os.getpid())), [1, 2]) == [(16_000, os.getpid())] * 2


def test_outputs_and_jobs_follow_a_file_that_changes(page, mixtures, tmp_path):
    def scaled(noisy, rate, name="gain"):
        return noisy * np.load(f"{tmp_path}/{name}.npy")

    book = Book("chapter")
    for gain in (1.0, 0.1):
        np.save(tmp_path / "gain.npy", gain)
        assert book.compute(scaled, 1, 0) == gain
        assert np.array_equal(book.outputs([scaled], mixtures[0])["scaled"], gain * mixtures[0].noisy)


def test_a_speed_is_kept_for_its_own_processor_only(page, mixtures, monkeypatch):
    book = Book("chapter")
    first, again = (book.speed(["specsub"], mixtures[0]).item() for _ in range(2))
    monkeypatch.setattr("ssmlib.lab.experiments.timing.get_host_cpu_name", lambda: "another")
    assert first == again != book.speed(["specsub"], mixtures[0]).item()


def test_an_output_is_saved_under_its_name_whatever_its_caption(page):
    book = Book("chapter")
    for snr in (1.0, 2.0):
        book.table(pd.Series([snr], name="snr"), f"It scores {snr}.", name="scores")
    book.diagram("in | out", "Two signals.", "Figure 1", name="signals")
    saved = sorted(file.name for file in book.out.glob("*/chapter/*"))
    assert (saved, book.record.regenerates) == (["scores.csv", "signals.png"], {"Figure 1": "signals"})
    assert pd.read_csv(book.out / "tables/chapter/scores.csv").snr.item() == 2
    with pytest.raises(ValueError, match="a name holds letters"):
        book.table(pd.Series([1.0]), "Elsewhere.", name="../scores")


def test_players_share_one_gain(mixtures):
    html = plots.players({"loud": mixtures[0].clean, "soft": mixtures[0].clean / 10}, 20_000)
    loud, soft = (
        soundfile.read(io.BytesIO(base64.b64decode(data)))[0] for data in re.findall('base64,(.*?)"', html)
    )
    assert loud.std() / soft.std() == pytest.approx(10, rel=0.05)


def test_a_diagram_has_its_blocks_and_arrows_and_refuses_an_unknown_name():
    figure = diagrams.diagram("in | [gain $|g|$] | (+)\nin -> gain -> + : x")
    assert {"in", "gain $|g|$", "+", "x"} <= {text.get_text() for text in figure.texts}
    assert len(figure.artists) == 2
    with pytest.raises(ValueError, match="'out' must begin"):
        diagrams.diagram("in | [gain]\nin -> out")


@pytest.mark.parametrize(
    ("evidence", "stated"),
    [
        (pd.Series([-0.0526], name="snr"), "−0.05 dB SNR, within the threshold of 0.3."),
        (pd.Series([0.5, 0.7, 0.6], name="snr"), "+0.60 ± 0.25 dB SNR."),
        (pd.Series([0.0171], name="stoi"), "+0.017 STOI."),
    ],
)
def test_a_claim_states_its_figure_and_a_threshold_that_it_misses(page, evidence, stated):
    Book("chapter").claim("A beats B.", "§1", evidence)
    assert f"This run: {stated}" in page[-1]["text/markdown"]


def test_a_folded_table_keeps_its_caption_and_sizes_as_text(page):
    Book("chapter").table(pd.Series([1.0], name="snr"), "All <i>rows.", sizes="<b>.wav", collapsed=True)
    assert "<summary>All &lt;i&gt;rows.</summary>" in page[-1]["text/html"]
    assert "&lt;b&gt;.wav" in page[-1]["text/html"] and r"\<b\>.wav" in page[-1]["text/markdown"]


def test_a_job_that_two_experiments_share_is_charged_once(page):
    book = Book("chapter")
    first, _ = (book.run(["specsub"], book.conditions(seconds=1), measures=["wpesq"]) for _ in range(2))
    assert book.record.cpu_seconds == pytest.approx(first.cpu_seconds.sum(), abs=0.011)
    assert book.record.grids[1]["cpu_seconds"] <= 0.01 < book.record.grids[0]["cpu_seconds"]


def test_a_bar_in_any_markdown_cell_is_escaped_once():
    table = tables.markdown_table(["claim", "ours"], [["a|b", tables.plain("|c|")]])
    assert table.splitlines()[-1] == r"| a\|b | \|c\| |"
