import pytest

from ssmlib.lab import corpus, peers, summary
from ssmlib.lab.book.ledger import Record
from ssmlib.metrics import score


def claim(ours, verdict):
    return {"where": "§1", "published": "", "ours": ours, "verdict": verdict}


def test_a_quick_run_shows_the_committed_verdicts_and_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr("ssmlib.lab.book.ledger.COMMITTED", tmp_path / "committed")
    claims = {"kept": claim("+2", "holds"), "since dropped": claim("+1", "holds")}
    Record("03_a", "full", "thesis", claims=claims).save(tmp_path / "committed")
    claims = {"kept": claim("-9", ""), "new": claim("+9", "")}
    items = dict.fromkeys(["Table 2", "Table 3"], "tables-2-3")
    Record("03_a", "quick", "bundled", claims=claims, regenerates=items, provenance={"date": ""}).save(
        tmp_path / "records"
    )
    table = summary.claims(tmp_path)[["claim", "ours", "verdict", "run"]]
    assert table.to_numpy().tolist() == [
        ["kept", "+2", "holds", "committed"],
        ["new", "", summary.UNDECIDED, ""],
    ]
    found, missing = summary.index_markdown(summary.index(tmp_path)).splitlines()[2:]
    assert "[2–3](03_a.ipynb#tables-2-3)" in found
    assert "4–148" in missing


@pytest.mark.parametrize("name", peers.installed())
def test_a_peers_output_is_aligned(name):
    (mixture,) = corpus().conditions(["WGN"], ["H"], seconds=2, rate=20_000)
    output = peers.installed()[name](mixture.noisy, mixture.rate)

    def match(shift):
        return score(mixture.clean[8:-8], output[8 + shift : len(output) - 8 + shift], 20_000, "si_sdr")[
            "si_sdr"
        ]

    assert match(0) > max(match(-4), match(4))
