"""What a chapter shows: prose, listings, players, and captioned figures and tables, which it also saves."""

import html
import inspect
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.lab.book import diagrams, folders, plots, published, tables
from ssmlib.lab.book.ledger import Record
from ssmlib.lab.corpora.recordings import Corpus

Stated: TypeAlias = str | pd.DataFrame | pd.Series | None
"""The sizes that a caption states: text, those of some results, or by default every size used so far."""


def say(text: str) -> None:
    """Markdown prose, for sentences that hold computed numbers."""
    _show(_with_minus_signs(inspect.cleandoc(text)))


def listing(*objects: Any) -> None:
    """The library's own code for these functions or classes."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(inspect.unwrap(item))) for item in objects)
    _show(f"```python\n{code}```")


class Page:
    """Captions are Markdown. `source` says what an output regenerates, such as "Tables 8-9" or
    "Paper Figure 3". `name` is its file's name and its anchor; without one, `source` serves.
    Only where cells can be `rerun` does an output replace an earlier one; elsewhere its name gets a number.
    """

    def __init__(self, record: Record, corpus: Corpus, out: Path, rerun: bool) -> None:
        self._record, self._corpus, self._out, self._rerun = record, corpus, out, rerun
        self._captions: dict[str, str] = {}

    def listen(self, signals: Mapping[str, Array], rate: int | None = None) -> None:
        """Audio players that share one gain."""
        absent = f"*The HTML book has audio players here: {tables.plain(', '.join(signals))}.*"
        _show(absent, plots.players(signals, rate or self._corpus.rate))

    def figure(
        self, figure: Figure, caption: str, source: str | None = None, sizes: Stated = None, *, name: str = ""
    ) -> None:
        """Show a figure and save it as PNG."""
        name, image = self._anchor(name, caption, source), plots.png(figure)
        file = self._out / "figures" / self._record.chapter / f"{name}.png"
        folders.write(file, image)
        display({"image/png": image}, metadata={"ssmlib": {"figure": file.name}}, raw=True)
        _show_caption(_headline(caption, source), self._circumstances(sizes))

    def diagram(self, text: str, caption: str, source: str | None = None, *, name: str = "") -> None:
        """A block diagram; `diagrams.diagram` describes the text."""
        self.figure(diagrams.diagram(text), caption, source, "", name=name)

    def spectrograms(
        self,
        signals: Mapping[str, Array],
        caption: str,
        source: str | None = None,
        rate: int | None = None,
        *,
        name: str = "",
    ) -> None:
        rate = rate or self._corpus.rate
        sizes = f"{max(map(len, signals.values())) / rate:.3g} s at {rate / 1000:g} kHz"
        self.figure(plots.spectrograms(signals, rate), caption, source, sizes, name=name)

    def table(
        self,
        frame: pd.DataFrame | pd.Series,
        caption: str,
        source: str | None = None,
        sizes: Stated = None,
        *,
        name: str = "",
        digits: tables.Digits = 2,
        collapsed: bool = False,
        compare: bool = True,
    ) -> None:
        """Show a table and save it as CSV, with the source's numbers in brackets where the rows match.

        Rows match on (condition, method). Where nothing matches, the published table follows ours. A table
        from `rank` meets the published ranking. `compare=False` shows ours alone.
        """
        ours, name = pd.DataFrame(frame), self._anchor(name, caption, source)
        ranked, folder = ours.index.names[-1] == "place", self._out / "tables" / self._record.chapter
        items = [item for item in published.items(source) if "Table" in item] if source and compare else []
        printed = {item: published.table(item.split()[-1], ranked) for item in items}
        parts = {
            i: part for i, theirs in printed.items() if (part := tables.beside(ours, theirs)) is not None
        }
        for item, part in parts.items():
            tables.write_csv(part, folder / f"{_slug(item)}{'-ranking' * ranked}.csv")
        shown, note = [ours], ""
        if not parts or sum(map(len, parts.values())) != len(ours):
            tables.write_csv(ours, folder / f"{name}.csv")
        if parts:
            matched = pd.concat(parts.values())
            shown = [pd.concat([matched, ours[~ours.index.isin(matched.index)]])]
            doubtful = any(printed[item][published.UNCERTAIN].any() for item in parts)
            note = "Published values are in brackets" + "; ? marks a row damaged in the scan" * doubtful + "."
        elif found := [theirs for theirs in printed.values() if len(theirs)]:
            shown.append(pd.concat(found).drop(columns=published.UNCERTAIN))
            note = "The published table follows ours."
        headline = _headline(caption, source)
        circumstances = self._circumstances(frame if sizes is None and frame.attrs else sizes)
        page = "".join(tables.to_html(part, digits) for part in shown)
        markdown = "\n\n".join(tables.to_markdown(part, digits) for part in shown)
        if collapsed:
            opening = f"<details><summary>{html.escape(headline.replace('**', ''))}</summary>"
            small_print = f"{note} {circumstances}"
            page = f'{opening}<p class="book-caption">{html.escape(small_print)}</p>{page}</details>'
            markdown = f"{opening}\n\n{tables.plain(small_print)}\n\n{markdown}\n\n</details>"
        else:
            _show_caption(f"{headline} {note}".strip(), circumstances)
        _show(markdown, page)

    def _anchor(self, name: str, caption: str, source: str | None) -> str:
        """Mark an output's place, and return its name. One with none takes its caption's first words."""
        require(bool(re.fullmatch(r"[\w-]*", name)), f"a name holds letters, digits, - and _, not {name!r}")
        stem = name or _slug(source or " ".join(re.sub(r"\$.*?\$|[\d.]+", "", caption).split()[:6]))
        taken = {n for n, text in self._captions.items() if not (self._rerun and (name or text == caption))}
        name = next(n for n in (stem, *(f"{stem}-{i + 2}" for i in range(len(taken)))) if n not in taken)
        self._captions[name] = caption
        for item in published.items(source) if source else ():
            self._record.regenerates.setdefault(item, name)
        self._record.save(self._out / "records")
        _show(*[f'<a id="{name}"></a>'] * 2)
        return name

    def _circumstances(self, sizes: Stated) -> str:
        """The profile, data and sizes that a caption ends with, as plain text."""
        record, roles = self._record, self._corpus.roles
        if sizes is None:
            used = {n: v if isinstance(v, tuple) else [v] for n, v in record.sizes.items()}
            used.pop("listening_seconds", None)
            cast = {n.replace("_", " "): ", ".join(roles.get(x, str(x)) for x in v) for n, v in used.items()}
            sizes = "; ".join(map(" ".join, cast.items())) or f"{self._corpus.rate} Hz"
        sizes = sizes if isinstance(sizes, str) else sizes.attrs["sizes"]
        changed = "".join(f"; {key}={value}" for key, value in record.settings.items())
        return f"({record.profile} profile, {record.data} data: {sizes}{changed}.)" if sizes else ""


def _show(markdown: str, page: str = "", **metadata: Any) -> None:
    """The export takes the Markdown. Notebooks and the site take the HTML, if there is any."""
    display({"text/markdown": markdown} | ({"text/html": page} if page else {}), metadata=metadata, raw=True)


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(?<=[\s(])-(?=\d)", "−", text)


def _headline(caption: str, source: str | None) -> str:
    origin = (source or "").replace("Table 2.2", "§2.2").replace("-", "–")
    lead = f"**{'' if origin.startswith('Paper') else 'Thesis '}{origin}.** " if source else ""
    return lead + " ".join(caption.split())


def _show_caption(text: str, circumstances: str) -> None:
    small_print = f" *{tables.plain(circumstances)}*" * bool(circumstances)
    _show(_with_minus_signs(text) + small_print, ssmlib={"caption": True})


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower())) or "output"
