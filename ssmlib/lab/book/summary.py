"""The whole book at a glance: every claim's verdict, and where each table and figure is regenerated."""

from itertools import groupby
from pathlib import Path

import pandas as pd

from ssmlib.lab.book import published
from ssmlib.lab.book.ledger import committed_records, finished_records
from ssmlib.lab.book.tables import markdown_table

UNDECIDED = "awaits a full run"


def claims(out: Path) -> pd.DataFrame:
    """One row a claim. The verdict is this run's if it can give one, and otherwise the committed run's."""
    current, committed = finished_records(out), committed_records()
    rows = []
    for chapter, record in sorted((committed | current).items()):
        earlier = committed[chapter].claims if chapter in committed else {}
        for text, entry in record.claims.items():
            decided_now = chapter in current and entry["verdict"]
            shown = entry if decided_now else earlier.get(text, entry | {"ours": "", "verdict": UNDECIDED})
            run = "this run" if decided_now else "committed" if text in earlier else ""
            rows.append({"chapter": chapter, "claim": text, **shown, "run": run})
    return pd.DataFrame(rows, columns=["chapter", "where", "claim", "published", "ours", "verdict", "run"])


def claims_markdown(table: pd.DataFrame) -> str:
    """A table for each chapter."""
    parts = []
    for chapter, group in table.groupby("chapter"):
        claims = group.itertuples()
        rows = [[f"{r.claim} ({r.where})", r.published, r.ours, f"**{r.verdict}**"] for r in claims]
        origin = ", verdicts of the committed run" * any(group["run"] == "committed")
        parts.append(f"**{_link(str(chapter))}**{origin}")
        parts.append(markdown_table(["Claim", "Published", "Ours", "Verdict"], rows))
    return "\n\n".join(parts)


def _link(chapter: str, anchor: str = "", text: str = "") -> str:
    text = text or f"Chapter {chapter.partition('_')[0].removeprefix('0')}"
    return f"[{text}]({chapter}.ipynb{anchor and '#'}{anchor})"


def index(out: Path) -> dict[str, tuple[str, str] | None]:
    """The chapter and anchor of each table and figure of the sources; None for one that is missing."""
    places: dict[str, tuple[str, str] | None] = dict.fromkeys(published.ITEMS)
    for chapter, record in sorted((committed_records() | finished_records(out)).items(), reverse=True):
        places |= {item: (chapter, anchor) for item, anchor in record.regenerates.items()}
    return places


def index_markdown(places: dict[str, tuple[str, str] | None]) -> str:
    """One row a chapter. Neighbouring items that are shown together share a link."""
    found: dict[str, dict[str, list[str]]] = {}
    for (kind, place), items in groupby(places, lambda item: (item.rpartition(" ")[0], places[item])):
        numbers = [item.rpartition(" ")[2].replace("2.2", "§2.2") for item in items]
        text = "paper's " * kind.startswith("Paper") + "–".join(dict.fromkeys([numbers[0], numbers[-1]]))
        row = found.setdefault(_link(place[0]) if place else "**Missing**", {"Table": [], "Figure": []})
        row[kind.split()[-1]].append(_link(*place, text) if place else text)
    order = sorted(found, key=lambda name: name.partition("(")[2] or "~")
    rows = [[name, *map(", ".join, found[name].values())] for name in order]
    return markdown_table(["Where", "Tables", "Figures"], rows)
