"""How large each experiment is in each profile."""

from typing import Any

from ssmlib.enhancers.base import require_choice
from ssmlib.lab.corpora.recordings import COLOURED, LEVELS

PROFILES = ("quick", "full", "published")

SIZES: dict[str, tuple[Any, Any, Any]] = {
    # name: (quick, full, published)
    "seconds": (3, 30, 30),
    "listening_seconds": (4, 4, 4),
    "levels": (("L", "H"), LEVELS, LEVELS),
    "coloured_noises": (("FAC",), COLOURED, COLOURED),
    "particles": (128, 512, 1000),
    "npf_particles": (128, 2048, 10_000),
    # Chapter 02
    "toy_runs": (5, 200, 200),
    # Chapters 03 to 06
    "particle_runs": (1, 10, 10),  # seeds averaged in white noise
    "cloud_seconds": (1, 2, 30),  # Table 12, Figures 5 and 11
    "cloud_sizes": ((16, 100), (100, 200, 400, 600, 1000, 1500), (100, 200, 400, 600, 1000, 1500)),
    "cloud_runs": (2, 10, 10),
    "histogram_particles": (32, 1200, 1200),
    "histogram_runs": (24, 200, 1000),
    "particle_counts": ((32, 128, 512), (32, 128, 512, 2048, 8192), (100, 300, 1000, 3000, 10_000)),
    # Chapter 10
    "oracle_seeds": (1, 5, 10),
    "azimuths": ((0, 60), (-60, 0, 30, 60), (-90, -60, -30, 0, 30, 60, 90)),
    # Chapter 11
    "sentences": (1, 20, 40),
    "sentence_snrs": ((-5, 5, 15), (-20, -10, 0, 10, 20, 30), tuple(range(-20, 31, 5))),
    # Chapter 12
    "learned_sentences": (2, 24, 40),
    "learned_snrs": ((0, 10), (-5, 0, 5, 10, 15), (-5, 0, 5, 10, 15)),
    # Chapter 13
    "scoreboard_clips": (8, 140, 350),
    "own_clips": (10, None, None),  # from a folder of one's own; None takes them all
    "timed_seconds": (1, 10, 30),
}


class Sizes:
    """One profile's column of SIZES, as attributes. It remembers which were used, for the captions."""

    def __init__(self, profile: str) -> None:
        require_choice("profile", profile, PROFILES)
        self._column = PROFILES.index(profile)
        self.used: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in SIZES:
            raise AttributeError(f"there is no size {name!r}; choose from {', '.join(SIZES)}")
        return self.used.setdefault(name, SIZES[name][self._column])
