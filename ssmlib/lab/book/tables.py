"""Our tables beside the published ones, as HTML, Markdown and CSV."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssmlib._csv import inert
from ssmlib.lab.book import folders, published

HEADINGS = {
    **{name: name.upper() for name in ("snr", "asnr", "csii", "wpesq", "stoi", "llr", "wss", "bsd", "cd")},
    **{name: name.title() for name in ("csig", "cbak", "covl")},
    **{f"{name}_8k": f"{name.title()} 8k" for name in ("csig", "cbak", "covl")},
    "si_sdr": "SI-SDR",
    "pesq_nb": "PESQ-NB",
}
_PUBLISHED = "published "
_NARROW_COLUMNS = 4  # so few leave room for the published value beside ours
_LONG_LABEL = 18  # characters, above which a cell may wrap

Digits = int | Mapping[str, int]
"""Decimals for all columns, or by column, with 2 for those not named."""


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|$&{}])", r"\\\1", " ".join(str(text).split()))


def beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame | None:
    """Our rows in the published conditions, with a "published ..." column for each measure in both.

    None if no row or no column is in both.
    """
    if theirs.empty or ours.index.nlevels > 2:
        return None
    conditions = theirs.index.unique(0)
    if ours.index.nlevels == 2:
        ours = ours[ours.index.isin(conditions, level=0)]
        keys = list(ours.index)
    else:
        keys = [(conditions[0], row) for row in ours.index if len(conditions) == 1]
    shared = [column for column in ours.columns if column in theirs.columns]
    if not shared or not any(key in theirs.index for key in keys):
        return None
    matched = theirs.reindex(keys)[[*shared, published.UNCERTAIN]].set_axis(ours.index)
    return pd.concat([ours, matched.add_prefix(_PUBLISHED)], axis=1)


def _text(value: Any, digits: int) -> str:
    if isinstance(value, float | np.floating):
        return "–" if np.isnan(value) else f"{value:z.{digits}f}".replace("-", "−")
    return str(value)


def _cells(frame: pd.DataFrame, digits: Digits) -> tuple[list[str], list[list[tuple[str, str]]]]:
    """The headings, and each row's cells as (ours, published)."""
    columns = [column for column in frame.columns if not str(column).startswith(_PUBLISHED)]
    indexed = not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None
    levels = [str(name or "") for name in frame.index.names] if indexed else []
    numbers = frame.filter(like=_PUBLISHED).select_dtypes(float).fillna(0).to_numpy()
    printed_digits = next((n for n in range(4) if np.allclose(numbers, numbers.round(n))), 4)
    rows, above = [], ()
    for index, row in zip(frame.index, frame.to_dict("records"), strict=True):
        keys = (index if isinstance(index, tuple) else (index,)) if indexed else ()
        repeated = [keys[: i + 1] == above[: i + 1] for i in range(len(keys))]
        cells = [("" if same else str(key), "") for key, same in zip(keys, repeated, strict=True)]
        doubt = "?" if row.get(_PUBLISHED + published.UNCERTAIN) is True else ""
        for column in columns:
            theirs = row.get(f"{_PUBLISHED}{column}", np.nan)
            printed = _text(theirs, printed_digits)
            decimals = digits if isinstance(digits, int) else digits.get(column, 2)
            cells.append((_text(row[column], decimals), "" if pd.isna(theirs) else f"{printed}{doubt}"))
        rows.append(cells)
        above = keys
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in columns]
    return levels + [HEADINGS.get(name, name) for name in names], rows


def to_html(frame: pd.DataFrame, digits: Digits) -> str:
    headings, rows = _cells(frame, digits)
    gap = "<br>" if len(headings) > _NARROW_COLUMNS else " "
    words = [any(re.search("[A-Za-z]{2}", row[i][0]) for row in rows) for i in range(len(headings))]

    def cell(tag: str, column: int, ours: str, theirs: str = "") -> str:
        printed = f'{gap}<small style="opacity:.65">({html.escape(theirs)})</small>' if theirs else ""
        kind = "sentence" if len(ours) > _LONG_LABEL else "words"
        return f"<{tag}{f' class={kind}' * words[column]}>{html.escape(ours)}{printed}</{tag}>"

    def line(row: list[tuple[str, str]]) -> str:
        opens_block = frame.index.nlevels > 1 and bool(row[0][0])
        cells = "".join(cell("td", column, *texts) for column, texts in enumerate(row))
        return f"<tr{' class=block' * opens_block}>{cells}</tr>"

    head, body = "".join(cell("th", *pair) for pair in enumerate(headings)), "".join(map(line, rows))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="scores tex2jax_ignore mathjax_ignore">{table}</div>'


def markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    """From cells that are Markdown already. A bare | would end its cell, so it is escaped."""
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def to_markdown(frame: pd.DataFrame, digits: Digits) -> str:
    headings, rows = _cells(frame, digits)
    cells = [[plain(f"{ours} ({theirs})" if theirs else ours) for ours, theirs in row] for row in rows]
    return markdown_table(list(map(plain, headings)), cells)


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    flat = frame.reset_index(drop=frame.index.names == [None] and isinstance(frame.index, pd.RangeIndex))
    flat = flat.map(lambda value: inert(value) if isinstance(value, str) else value)
    folders.write(file, flat.to_csv(index=False, float_format="%.5g").encode())
