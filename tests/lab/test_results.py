import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ssmlib.lab import average, difference, gains, half_width, published, rank, top
from ssmlib.lab.book.claims import FAILS, HOLDS, INCONCLUSIVE, judge


def appendix(numbers):
    """Published per-condition tables, as the grid would give them."""
    rows = pd.concat(map(published.table, numbers)).reset_index()
    return rows.assign(range=np.where(rows.condition.str.contains("L-"), "VL/L", "M/H"), seed=0)


def test_every_numeric_table_of_the_sources_is_there():
    numbers = [item.split()[-1] for item in published.ITEMS if "Table" in item]
    empty = [n for n in numbers if published.table(n).empty and published.table(n, ranking=True).empty]
    assert empty == ["13", "14", "15", "27"]  # formulas and a glossary


@pytest.mark.parametrize(
    ("numbers", "summary"), [(range(133, 149), 33), (range(133, 149), 34), (range(44, 48), 8), ([48], 9)]
)
def test_averaging_the_thesis_appendix_gives_its_summaries(numbers, summary):
    ours, theirs = average(appendix(numbers)), published.table(summary)
    shared = ours.index.intersection(theirs.index)
    assert len(shared) >= 2
    assert ours.snr[shared].to_numpy() == pytest.approx(theirs.snr[shared].to_numpy(), abs=0.06)


def test_ranking_finds_the_thesis_winner_in_coloured_noise():
    means = average(appendix(range(49, 65)).query("not method.str.endswith('-R')"))
    ranking = rank(means)
    assert list(ranking.snr["VL/L"]) == list(published.table(18, ranking=True).snr["VL/L"])
    assert top(ranking, lines=1).index[0] == "RBPF"


def test_gains_and_differences_agree_with_the_thesis():
    results = appendix(range(133, 149))
    assert gains(average(results)).snr["VL/L", "Proposed"] == pytest.approx(6.48 + 4.45, abs=0.06)
    low = results.query("range == 'VL/L'")
    assert difference(low, "Proposed", "LMMSE", "snr").item() == pytest.approx(6.48 - 3.86, abs=0.06)
    assert difference(low.assign(cd=low.snr), "Proposed", "LMMSE", "cd").item() < 0


def test_the_interval_is_students():
    values = np.array([1.0, 2.5, 0.3, 4.0])
    assert values.mean() + half_width(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval().high
    )


@pytest.mark.parametrize(
    ("advantage", "equal", "verdict"),
    [
        (0.5, False, HOLDS),
        (-0.5, False, FAILS),
        (0.2, False, INCONCLUSIVE),
        ([2, -1, 1], False, INCONCLUSIVE),
        ([1.0, 1.1, 0.9], False, HOLDS),
        (np.nan, False, INCONCLUSIVE),
        (-0.2, True, HOLDS),
        (0.5, True, FAILS),
        ([1, -1], True, INCONCLUSIVE),
    ],
)
def test_verdicts(advantage, equal, verdict):
    assert judge(advantage, threshold=0.3, equal=equal) == verdict


def test_references_to_the_sources_are_expanded_or_refused():
    assert published.items("Tables 8-9, 12") == ["Table 8", "Table 9", "Table 12"]
    assert published.items("Paper Tables I-II") == ["Paper Table I", "Paper Table II"]
    with pytest.raises(ValueError, match="not in the sources"):
        published.items("Figure 34")
