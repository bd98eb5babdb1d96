"""Objective measures of speech quality and intelligibility, one a file."""

from ssmlib.metrics.scoring import (
    LOWER_IS_BETTER,
    MEASURES,
    THESIS_MEASURES,
    Reference,
    Scores,
    score,
)

__all__ = ["LOWER_IS_BETTER", "MEASURES", "THESIS_MEASURES", "Reference", "Scores", "score"]
