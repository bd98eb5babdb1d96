"""From the grid's rows to the thesis's summaries: averages, gains, rankings (§2.3) and differences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ssmlib.metrics.scoring import LOWER_IS_BETTER, MEASURES, THESIS_MEASURES

NOISY = "Noisy"


def measures_in(frame: pd.DataFrame) -> list[str]:
    return [column for column in frame.columns if column in MEASURES]


def average(results: pd.DataFrame, by: str | Sequence[str] | None = "range") -> pd.DataFrame:
    """Mean scores, indexed by the tags in `by` and then by method.

    `range` gives the VL/L and M/H averages, `condition` one block for each of L-WGN, H-CAF and so on, and
    None one row for each method, as does `range` for mixtures that have none.
    A missing score leaves its mean missing.
    """
    by = None if by == "range" and by not in results else by
    keys = [by] if isinstance(by, str) else list(by or ())
    return results.groupby([*keys, "method"], sort=False)[measures_in(results)].mean(skipna=False)


def gains(table: pd.DataFrame, over: str = NOISY) -> pd.DataFrame:
    """A table from `average`, less the row of method `over` in each block."""
    if table.index.nlevels == 1:
        return table.drop(over) - table.loc[over]
    others = table.drop(over, level=-1)
    return others - table.xs(over, level=-1).loc[others.index.droplevel(-1)].to_numpy()


def rank(table: pd.DataFrame) -> pd.DataFrame:
    """In each block of a table from `average`, the methods from best to worst by each thesis measure."""
    if table.index.nlevels > 1:
        blocks = table.index.unique(0)
        return pd.concat({block: rank(table.loc[block]) for block in blocks}, names=table.index.names[:1])
    scores = table.drop(NOISY, errors="ignore")
    names = [name for name in THESIS_MEASURES if name in table] or measures_in(table)
    orders = {n: scores[n].sort_values(ascending=n in LOWER_IS_BETTER, kind="stable").index for n in names}
    ranking = pd.DataFrame(orders, index=pd.RangeIndex(1, len(scores) + 1, name="place"))
    ranking.attrs = dict(table.attrs)
    return ranking


def top(ranking: pd.DataFrame, lines: int) -> pd.Series:
    """How many entries each method has in the first `lines` of a ranking, most first."""
    return ranking[ranking.index.get_level_values(-1) <= lines].stack().value_counts()


def difference(results: pd.DataFrame, first: str, second: str, measure: str) -> pd.Series:
    """How much better `first` scores than `second`: the mean for each sentence, or else for each seed."""
    repeat = "sentence" if "sentence" in results else "seed"
    means = results.groupby([repeat, "method"])[measure].mean(skipna=False).unstack()
    return ((means[first] - means[second]) * (-1 if measure in LOWER_IS_BETTER else 1)).rename(measure)


def half_width(values: Any) -> float:
    """Half the 95% Student interval of the mean; zero for a single value."""
    samples = np.atleast_1d(np.asarray(values, dtype=float))
    if len(samples) < 2:
        return 0.0
    return float(stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / np.sqrt(len(samples)))
