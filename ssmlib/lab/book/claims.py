"""Verdicts on the claims of the sources."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ssmlib.lab.book import published, tables
from ssmlib.lab.book.ledger import Record, committed_records
from ssmlib.lab.book.page import say
from ssmlib.lab.experiments.results import half_width

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable"


def judge(advantage: ArrayLike, threshold: float = 0.0, equal: bool = False) -> str:
    """The verdict on a claim that a quantity is positive or, with `equal`, that it is negligible.

    `advantage` holds one value for each seed or sentence. A mean within their 95% interval of zero, or
    smaller than `threshold`, shows no difference.
    """
    mean, spread = float(np.mean(np.asarray(advantage, dtype=float))), half_width(advantage)
    if equal and abs(mean) + spread <= threshold:
        return HOLDS
    if not abs(mean) > spread or abs(mean) < threshold:
        return INCONCLUSIVE
    return HOLDS if mean > 0 and not equal else FAILS


def describe(advantage: ArrayLike, unit: str, threshold: float = 0.0) -> str:
    """The mean and its interval in words, with the threshold if the mean falls short of it."""
    mean, spread = float(np.mean(np.asarray(advantage, dtype=float))), half_width(advantage)
    size = max(abs(mean), spread)
    digits = 0 if size >= 10 else 2 if size >= 0.1 or unit.startswith("dB") else 3
    text = f"{mean:+z.{digits}f}{f' ± {spread:.{digits}f}' * (spread > 0)} {unit}".strip()
    return text + f", within the threshold of {threshold:.2g}" * bool(abs(mean) < threshold)


def claim(
    record: Record,
    out: Path,
    text: str,
    where: str,
    evidence: ArrayLike | None = None,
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
        verdict = UNTESTABLE
    elif isinstance(evidence, bool | np.bool_):
        verdict = HOLDS if evidence else FAILS
    else:
        measure = str(getattr(evidence, "name", ""))
        threshold = published.threshold(measure) if threshold is None else threshold
        verdict = judge(evidence, threshold, equal)
        unit = unit or "dB " * (measure in ("snr", "asnr", "si_sdr")) + tables.HEADINGS.get(measure, "")
        ours = ours or describe(evidence, unit, 0 if equal else threshold)
    entry = {"where": where, "published": published_figure, "ours": ours, "verdict": verdict}
    binding = record.decisive or evidence is None
    record.claims[text] = entry if binding else entry | {"verdict": ""}
    record.save(out / "records")
    earlier = committed_records().get(record.chapter)
    committed = earlier and earlier.claims.get(text)
    facts = {"Published": published_figure, "This run": ours}
    if binding:
        facts["Verdict"] = f"**{verdict}**"
    elif committed:
        figure = f"{committed['ours']}, " * bool(committed["ours"])
        facts["Committed run on the thesis data"] = f"{figure}**{committed['verdict']}**"
    else:
        facts["Verdict"] = "none, since it takes a `full` run on the thesis data"
    stated = " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact)
    say(f"> **Claim ({where}).** {text}\n>\n> {stated}")
