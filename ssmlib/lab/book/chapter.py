"""The one object that a chapter works with."""

import ast
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import matplotlib.pyplot as plt
from IPython.core.getipython import get_ipython

from ssmlib.enhancers.base import require_choice
from ssmlib.lab.book import plots
from ssmlib.lab.book.bench import Bench
from ssmlib.lab.book.claims import claim
from ssmlib.lab.book.folders import DEFAULT_OUT, claim_folder
from ssmlib.lab.book.ledger import Record
from ssmlib.lab.book.page import Page, listing, say
from ssmlib.lab.book.profiles import Sizes
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.corpora.recordings import WHITE, corpus
from ssmlib.lab.experiments.jobs import Runner


def _assigned(source: str) -> list[str]:
    nodes = ast.walk(ast.parse(source))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, and the chapter would run with the default."""
    cells = getattr(get_ipython(), "user_ns", {}).get("In", [])
    for position, cell in enumerate(cells):
        for name in _assigned(cell) if cell.startswith("# Parameters\n") else ():
            require_choice("a notebook parameter", name, _assigned("\n".join(cells[:position])))


class Book:
    """A chapter's profile, data, sizes and output folder, and the way to its bench, its page and the ledger.

    `ssmlib report` sets the rest through the environment.
    """

    def __init__(self, chapter: str, profile: str = "quick", data: str | Path = "bundled") -> None:
        _refuse_unknown_parameters()
        reported = os.environ.get("SSMLIB_CHAPTER")  # the file's name, which a copied chapter does not state
        chapter = reported or chapter
        self.profile, self.sizes, self.corpus = profile, Sizes(profile), corpus(data)
        self.rate = self.corpus.rate
        self.out = claim_folder(Path(os.environ.get("SSMLIB_OUT", DEFAULT_OUT)))
        data_name = str(data) if data in ("bundled", "thesis") else f"{self.corpus.name}/"
        settings = ast.literal_eval(os.environ.get("SSMLIB_SET", "{}"))
        self.record = Record(chapter, profile, data_name, settings=settings, sizes=self.sizes.used)
        self.record.save(self.out / "records")
        progress = Path(folder, chapter) if (folder := os.environ.get("SSMLIB_PROGRESS")) else None
        workers, scheduler = int(os.environ.get("SSMLIB_JOBS", 1)), os.environ.get("SSMLIB_SCHEDULER")
        plt.switch_backend(plt.get_backend())  # the inline back end sets its own style when it loads
        plt.style.use(plots.STYLE)

        bench = Bench(self.record, Runner(workers, scheduler, progress), self.out)
        page = Page(self.record, self.corpus, self.out, rerun=not reported)
        self.run, self.map, self.compute = bench.run, bench.map, bench.compute
        self.outputs, self.speed, self.delays = bench.outputs, bench.speed, bench.delays
        self.say, self.source, self.listen, self.table = say, listing, page.listen, page.table
        self.figure, self.diagram, self.spectrograms = page.figure, page.diagram, page.spectrograms
        self.claim = partial(claim, self.record, self.out)

    def __reduce__(self) -> NoReturn:
        raise TypeError("`book` cannot be pickled, so a job that uses it runs here and is not cached")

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
            coloured = () if noises == "white" else self.sizes.coloured_noises
            noises = WHITE * (noises != "coloured") + coloured
        levels = levels or self.sizes.levels
        return self.corpus.conditions(noises, levels, seconds or self.sizes.seconds, rate)

    def example(
        self, condition: str = "L-WGN", seconds: float | None = None, rate: int | None = None
    ) -> Mixture:
        """One sentence in one condition, to look at and listen to."""
        level, _, noise = condition.partition("-")
        return self.conditions([noise], [level], seconds or self.sizes.listening_seconds, rate)[0]
