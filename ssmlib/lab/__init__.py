"""The laboratory behind the book: data, the cached grid of experiments, and what chapters show."""

from ssmlib.lab.corpora import COLOURED, LEVELS, WHITE, corpus
from ssmlib.lab.development import development
from ssmlib.lab.mixtures import Mixture, mix

__all__ = ["COLOURED", "LEVELS", "WHITE", "Mixture", "corpus", "development", "mix"]
