"""The numbers printed in the thesis and the paper."""

import json
import re

import pandas as pd

from ssmlib._sources import DATA

UNCERTAIN = "uncertain"
ITEMS = (
    *(f"Table {number}" for number in (1, "2.2", *range(2, 149))),  # "2.2": the unnumbered tables of §2.2
    *(f"Figure {number}" for number in range(1, 34)),
    *(f"Paper Table {number}" for number in ("I", "II")),
    *(f"Paper Figure {number}" for number in range(1, 11)),
)
"""Every table and figure of the two sources."""

_TABLES = json.loads((DATA / "published.json").read_text(encoding="utf-8"))


def items(source: str) -> list[str]:
    """The items in a reference such as "Tables 8-9", "Figures 2, 3" or "Paper Table I"."""
    kind, numbers = re.sub(r"(Table|Figure)s? ", r"\1|", source).partition("|")[::2]
    found = []
    for span in numbers.replace("–", "-").split(","):
        first, _, last = span.strip().partition("-")
        chosen = range(int(first), int(last) + 1) if last.isdigit() else filter(None, (first, last))
        found += [f"{kind} {number}" for number in chosen]
    if not found or not set(found) <= set(ITEMS):
        raise ValueError(f"{source!r} is not in the sources; write it like 'Tables 8-9' or 'Paper Figure 3'")
    return found


def table(number: int | str, ranking: bool = False) -> pd.DataFrame:
    """A published table, indexed by condition and method; empty if it holds no such numbers.

    `uncertain` marks the rows that are damaged in the scanned source. With `ranking`, the ordered names.
    """
    stored = _TABLES.get(f"{number} ranking" if ranking else str(number))
    if stored is None:
        return pd.DataFrame()
    index = ["condition", "place" if ranking else "method"]
    frame = pd.DataFrame(stored["rows"], columns=index + stored["columns"])
    frame[UNCERTAIN] = frame.index.isin(stored["uncertain"])
    return frame.set_index(index)


def threshold(measure: str) -> float:
    """The smallest difference that the thesis's author could hear (Table 1), or 0 where it gives none."""
    return float(table(1).iloc[0].get(measure, 0))
