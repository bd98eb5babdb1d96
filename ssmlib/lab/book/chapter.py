"""The one object that a chapter works with: it runs experiments, shows them and keeps the ledger."""

import ast
import html
import inspect
import os
import re
import textwrap
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from ssmlib._types import Array
from ssmlib.enhancers.base import require_choice
from ssmlib.lab.book import diagrams, ledger, plots, published, tables
from ssmlib.lab.book.folders import DEFAULT_OUT, claim_folder
from ssmlib.lab.book.profiles import Sizes
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.corpora.recordings import WHITE, corpus
from ssmlib.lab.experiments import grid
from ssmlib.lab.experiments.evaluation import output
from ssmlib.lab.experiments.identity import identity
from ssmlib.lab.experiments.jobs import Job, Runner
from ssmlib.lab.experiments.results import NOISY
from ssmlib.stream import Adapter


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, and the chapter would run with the default."""
    cells = getattr(get_ipython(), "user_ns", {}).get("In", [])
    for position, cell in enumerate(cells):
        if cell.startswith("# Parameters\n"):
            known, given = (_assigned(text) for text in ("\n".join(cells[:position]), cell))
            for name in given:
                require_choice("a notebook parameter", name, known)


def _assigned(source: str) -> list[str]:
    nodes = ast.walk(ast.parse(source))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _real_time_factor(method: Any, mixture: Mixture) -> float:
    start = mixture.rate // 4
    output(method, Mixture(mixture.clean[: 3 * start], mixture.noise[: 3 * start], mixture.rate))  # compiles

    def once() -> float:
        began, runs = time.process_time(), 0
        while (spent := time.process_time() - began) < 0.04:
            output(method, mixture)
            runs += 1
        return runs * mixture.seconds / spent

    return max(once() for _ in range(4))  # the first calls of some peers are twice as slow


def _delay_ms(method: Any, rate: int) -> float | None:
    adapter = Adapter(rate, method)
    return getattr(method, "delay_ms", None) if adapter.enhancer.max_seconds else 1000 * adapter.delay / rate


class Book:
    """A chapter's profile, data, sizes and output folder.

    `ssmlib report` sets the rest through SSMLIB_OUT, SSMLIB_JOBS, SSMLIB_SCHEDULER and SSMLIB_SET.

    Captions are Markdown.
    `source` names what an output regenerates, such as "Tables 8-9" or "Paper Figure 3". `sizes`
    is text, or the results that were plotted; by default a caption states every size used so far.
    """

    def __init__(self, chapter: str, profile: str = "quick", data: str | Path = "bundled") -> None:
        _refuse_unknown_parameters()
        self.profile, self.sizes, self.corpus = profile, Sizes(profile), corpus(data)
        self.rate = self.corpus.rate
        self.out = claim_folder(Path(os.environ.get("SSMLIB_OUT", DEFAULT_OUT)))
        data_name = str(data) if data in ("bundled", "thesis") else f"{self.corpus.name}/"
        self.record = ledger.Record(chapter, profile, data_name, sizes=self.sizes.used)
        self.record.settings = ast.literal_eval(os.environ.get("SSMLIB_SET", "{}"))
        self._overrides = grid.configured(self.record.settings)
        self._committed = ledger.committed_records().get(chapter)
        self._names: dict[str, str] = {}
        self._save()
        progress = self.out / "records" / f"{chapter}.progress" if "SSMLIB_OUT" in os.environ else None
        workers, scheduler = int(os.environ.get("SSMLIB_JOBS", 1)), os.environ.get("SSMLIB_SCHEDULER")
        self.runner = Runner(workers, scheduler, progress)
        plt.switch_backend(plt.get_backend())  # the inline back end sets its own style when it loads
        plt.rcParams.update(plots.STYLE)

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("a cached job cannot use `book`: pass it the values that it needs as arguments")

    def _save(self) -> None:
        self.record.save(self.out / "records")

    # Data

    def conditions(
        self,
        noises: str | Iterable[str] = "white",
        levels: Sequence[str] | None = None,
        seconds: float | None = None,
        rate: int | None = None,
    ) -> list[Mixture]:
        """This profile's conditions of §2.2 in "white", "coloured" or "all" noises, or in those listed."""
        if isinstance(noises, str):
            require_choice("noises", noises, ("white", "coloured", "all"))
            noises = WHITE * (noises != "coloured") + (
                () if noises == "white" else self.sizes.coloured_noises
            )
        return self.corpus.conditions(
            noises, levels or self.sizes.levels, seconds or self.sizes.seconds, rate
        )

    def example(
        self, condition: str = "L-WGN", seconds: float | None = None, rate: int | None = None
    ) -> Mixture:
        """One sentence in one condition, to look at and listen to."""
        level, _, noise = condition.partition("-")
        return self.conditions([noise], [level], seconds or self.sizes.listening_seconds, rate)[0]

    # Experiments, all cached

    def run(self, methods: grid.Methods, mixtures: Iterable[Mixture], **options: Any) -> pd.DataFrame:
        """`grid.run`, whose options are `seeds` and `measures`."""
        results = grid.run(grid.labelled(methods, self._overrides), mixtures, runner=self.runner, **options)
        self._log(results.attrs["sizes"], seeds=results["seed"].nunique())
        return results

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **shared: Any) -> list[Any]:
        """Like the built-in `map`, in parallel. Every call also gets the keywords in `shared`."""
        jobs = [grid.job(function, *row, **shared) for row in zip(*arguments, strict=True)]
        return self._results(getattr(function, "__name__", "job"), jobs)

    def compute(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """One cached call."""
        return self._results(getattr(function, "__name__", "job"), [grid.job(function, *args, **kwargs)])[0]

    def outputs(self, methods: grid.Methods, mixture: Mixture, seed: int = 0) -> dict[str, Array]:
        """The clean speech, the noisy input and each method's output, by label."""
        jobs = self._jobs(output, methods, mixture, seed)
        enhanced = dict(zip(jobs, self._results("output", list(jobs.values())), strict=True))
        return {"Clean": mixture.clean, NOISY: mixture.noisy, **enhanced}

    def speed(self, methods: grid.Methods, mixture: Mixture) -> pd.Series:
        """Seconds of audio for each second of one core, once compiled.

        The methods take turns in this process: side by side on workers, they would slow each other.
        """
        jobs = self._jobs(_real_time_factor, methods, mixture)
        timed = Runner(progress_file=self.runner.progress_file).run(list(jobs.values()))
        return pd.Series([done.result for done in timed], list(jobs), name="× real time")

    def delays(self, methods: grid.Methods, rate: int = 16_000) -> pd.Series:
        """Milliseconds from input to output; NaN for a method that needs the whole signal."""
        chosen = grid.labelled(methods, self._overrides)
        return pd.Series(
            {label: _delay_ms(m, rate) for label, m in chosen.items()}, dtype=float, name="delay (ms)"
        )

    def _jobs(self, function: Any, methods: grid.Methods, mixture: Mixture, *args: Any) -> dict[str, Job]:
        chosen, shared = grid.labelled(methods, self._overrides), identity((function, mixture.digest, args))
        return {
            label: Job(
                identity((shared, grid.method_key(method, mixture.rate))),
                partial(function, method, mixture, *args),
            )
            for label, method in chosen.items()
        }

    def _results(self, name: str, jobs: list[Job]) -> list[Any]:
        outcomes = self.runner.run(jobs)
        self._log(f"{len(jobs)} × {name}")
        return [done.result for done in outcomes]

    def _log(self, sizes: str, seeds: int = 1) -> None:
        """A job that two experiments share is charged to the first."""
        cost = max(0.0, sum(self.runner.costs.values()) - self.record.cpu_seconds)
        self.record.grids.append({"sizes": sizes, "seeds": seeds, "cpu_seconds": round(cost, 2)})
        self._save()

    # The page

    def say(self, text: str) -> None:
        """Markdown prose, for sentences that hold computed numbers."""
        display({"text/markdown": _with_minus_signs(inspect.cleandoc(text))}, raw=True)

    def source(self, *objects: Any) -> None:
        """The library's own code for these functions or classes."""
        code = "\n\n".join(textwrap.dedent(inspect.getsource(inspect.unwrap(item))) for item in objects)
        display({"text/markdown": f"```python\n{code}```"}, raw=True)

    def listen(self, signals: Mapping[str, Array], rate: int | None = None) -> None:
        """Audio players that share one gain."""
        absent = f"*The HTML book has audio players here: {tables.plain(', '.join(signals))}.*"
        display({"text/html": plots.players(signals, rate or self.rate), "text/markdown": absent}, raw=True)

    def figure(self, figure: Figure, caption: str, source: str | None = None, sizes: Any = None) -> None:
        """Show a figure and save it as PNG."""
        name, image = self._register(caption, source), plots.png(figure)
        file = self.out / "figures" / self.record.chapter / f"{name}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(image)
        self._anchor(name)
        display({"image/png": image}, metadata={"ssmlib": {"figure": file.name}}, raw=True)
        _show_caption(_headline(caption, source), self._circumstances(sizes))

    def diagram(self, text: str, caption: str, source: str | None = None) -> None:
        """A block diagram; `diagrams.diagram` describes the text."""
        self.figure(diagrams.diagram(text), caption, source, sizes="")

    def spectrograms(
        self, signals: Mapping[str, Array], caption: str, source: str | None = None, rate: int | None = None
    ) -> None:
        rate = rate or self.rate
        seconds = max(map(len, signals.values())) / rate
        self.figure(
            plots.spectrograms(signals, rate), caption, source, f"{seconds:.3g} s at {rate / 1000:g} kHz"
        )

    def table(
        self,
        frame: pd.DataFrame | pd.Series,
        caption: str,
        source: str | None = None,
        sizes: Any = None,
        *,
        labels: Mapping[str, str] | None = None,
        digits: tables.Digits = 2,
        collapsed: bool = False,
        compare: bool = True,
    ) -> None:
        """Show a table and save it as CSV, with the source's numbers in brackets where the rows match.

        Rows match on (condition, method); `labels` translates our labels into the source's. Where nothing
        matches, the published table follows ours. A table from `rank` meets the published ranking.
        `compare=False` shows ours alone.
        """
        ours, name = pd.DataFrame(frame), self._register(caption, source)
        ranked, folder = ours.index.names[-1] == "place", self.out / "tables" / self.record.chapter
        items = [item for item in published.items(source) if "Table" in item] if source and compare else []
        printed = {item: published.table(item.split()[-1], ranked) for item in items}
        joined = {item: tables.beside(ours, theirs, labels or {}) for item, theirs in printed.items()}
        parts = {item: part for item, part in joined.items() if part is not None}
        for item, part in parts.items():
            tables.write_csv(part, folder / f"{_slug(item)}{'-ranking' * ranked}.csv")
        shown = [pd.concat(parts.values())] if parts else [ours]
        if not parts or len(shown[0]) != len(ours):
            tables.write_csv(ours, folder / f"{name}.csv")
        headline, note = _headline(caption, source), ""
        circumstances = self._circumstances(frame if sizes is None and frame.attrs else sizes)
        if parts:
            shown = [pd.concat([shown[0], ours[~ours.index.isin(shown[0].index)]])]
            doubtful = any(printed[item][published.UNCERTAIN].any() for item in parts)
            note = "Published values are in brackets" + "; ? marks a row damaged in the scan" * doubtful + "."
        elif found := [theirs for theirs in printed.values() if len(theirs)]:
            shown.append(pd.concat(found).drop(columns=published.UNCERTAIN))
            note = "The published table follows ours."
        self._anchor(name)
        page = "".join(tables.to_html(part, digits) for part in shown)
        markdown = "\n\n".join(tables.to_markdown(part, digits) for part in shown)
        if collapsed:
            opening = f"<details><summary>{html.escape(headline.replace('**', ''))}</summary>"
            small_print = f"{note} {circumstances}"
            page = f'{opening}<p class="book-caption">{html.escape(small_print)}</p>{page}</details>'
            markdown = f"{opening}\n\n{tables.plain(small_print)}\n\n{markdown}\n\n</details>"
        else:
            _show_caption(f"{headline} {note}".strip(), circumstances)
        display({"text/html": page, "text/markdown": markdown}, raw=True)

    def _register(self, caption: str, source: str | None) -> str:
        """A file name and anchor that only this caption has."""
        stem = _slug(source or " ".join(re.sub(r"\$.*?\$|[\d.]+", "", caption).split()[:6]))
        names = (stem if n == 1 else f"{stem}-{n}" for n in range(1, len(self._names) + 2))
        name = next(name for name in names if self._names.setdefault(name, caption) == caption)
        for item in published.items(source) if source else ():
            self.record.regenerates.setdefault(item, name)
        self._save()
        return name

    def _anchor(self, name: str) -> None:
        anchor = f'<a id="{name}"></a>'
        display({"text/html": anchor, "text/markdown": anchor}, raw=True)

    def _circumstances(self, sizes: Any) -> str:
        """The profile, data and sizes that a caption ends with, as plain text."""
        if sizes is None:
            used = {name: value for name, value in self.sizes.used.items() if name != "listening_seconds"}
            listed = {n: np.ravel(np.array(v, dtype=object)) for n, v in used.items()}
            cast = {n: ", ".join(self.corpus.roles.get(x, str(x)) for x in v) for n, v in listed.items()}
            sizes = "; ".join(f"{n.replace('_', ' ')} {v}" for n, v in cast.items()) or f"{self.rate} Hz"
        sizes = sizes if isinstance(sizes, str) else sizes.attrs["sizes"]
        changed = "".join(f"; {key}={value}" for key, value in self.record.settings.items())
        return f"({self.profile} profile, {self.record.data} data: {sizes}{changed}.)" if sizes else ""

    # The ledger

    def claim(
        self,
        text: str,
        where: str,
        evidence: Any = None,
        published_figure: str = "",
        *,
        ours: str = "",
        unit: str = "",
        threshold: float | None = None,
        equal: bool = False,
    ) -> None:
        """Enter a claim of the sources in the ledger, and show its verdict.

        `text` identifies the claim, so it holds no computed number. `evidence` is what the claim says is
        positive (or, with `equal`, negligible): a number, or one for each seed or sentence, as from
        `difference`, which brings Table 1's threshold with it. A bool settles the claim outright, and
        None marks it as not testable.
        """
        if evidence is None:
            verdict = ledger.UNTESTABLE
        elif isinstance(evidence, bool | np.bool_):
            verdict = ledger.HOLDS if evidence else ledger.FAILS
        else:
            measure = str(getattr(evidence, "name", ""))
            threshold = published.threshold(measure) if threshold is None else threshold
            verdict = ledger.judge(evidence, threshold, equal)
            unit = unit or "dB " * (measure in ("snr", "asnr", "si_sdr")) + tables.HEADINGS.get(measure, "")
            ours = ours or ledger.describe(evidence, unit, 0 if equal else threshold)
        entry = {"where": where, "published": published_figure, "ours": ours, "verdict": verdict}
        binding = self.record.decisive or evidence is None
        self.record.claims[text] = entry if binding else entry | {"verdict": ""}
        self._save()
        committed = self._committed.claims.get(text) if self._committed else None
        facts = {"Published": published_figure, "This run": ours}
        if binding:
            facts["Verdict"] = f"**{verdict}**"
        elif committed:
            facts["Committed run on the thesis data"] = ", ".join(
                filter(None, (committed["ours"], f"**{committed['verdict']}**"))
            )
        else:
            facts["Verdict"] = "none, since it takes a `full` run on the thesis data"
        stated = " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact)
        self.say(f"> **Claim ({where}).** {text}\n>\n> {stated}")


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(?<=[\s(])-(?=\d)", "−", text)


def _headline(caption: str, source: str | None) -> str:
    origin = (source or "").replace("Table 2.2", "§2.2").replace("-", "–")
    lead = f"**{'' if origin.startswith('Paper') else 'Thesis '}{origin}.** " if source else ""
    return lead + " ".join(caption.split())


def _show_caption(text: str, circumstances: str) -> None:
    text = _with_minus_signs(text) + f" *{tables.plain(circumstances)}*" * bool(circumstances)
    display({"text/markdown": text}, metadata={"ssmlib": {"caption": True}}, raw=True)


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower())) or "output"
