"""What a profile will cost, scaled from what the `full` profile does."""

import math
from collections.abc import Iterable

from ssmlib.lab.book.ledger import committed_records
from ssmlib.lab.book.profiles import PROFILES, SIZES

# Each chapter's core-seconds in `full`, split by the sizes that each part is proportional to.
FULL_COSTS: dict[str, dict[str, float]] = {
    "00_listen_first": {"": 10},
    "01_methodology": {"": 45},
    "02_kalman_to_particles": {"toy_runs": 50},
    "03_background": {"": 450, "particles particle_runs": 235, "particle_runs": 75},
    "04_low_cost_tricks": {
        "": 65,
        "particles": 215,
        "cloud_seconds cloud_runs cloud_sizes": 140,
        "cloud_seconds histogram_runs histogram_particles": 210,
    },
    "05_colored_noise": {"": 90, "particles": 290},
    "06_neural_pf": {"": 130, "particles": 140, "npf_particles": 3700, "cloud_seconds particle_counts": 115},
    "07_psd_modelling": {"": 270},
    "08_subbands": {"": 380, "particles": 110},
    "09_final_algorithm": {"": 240},
    "10_excitation_and_binaural": {"": 175, "azimuths": 80, "particles": 405, "particles oracle_seeds": 545},
    "11_modulation_domain": {"sentences": 155, "sentences sentence_snrs": 575},
    "12_learned_kalman": {"": 5, "learned_sentences learned_snrs": 400},
    "13_scoreboard": {"scoreboard_clips": 470},
}
_PARTICLE_LISTS = ("cloud_sizes", "particle_counts")  # these cost their sum, and other lists their length


def _amount(name: str, profile: str) -> float:
    size = SIZES[name][PROFILES.index(profile)]
    return sum(size) if name in _PARTICLE_LISTS else len(size) if isinstance(size, tuple) else size


def core_hours(chapter: str, profile: str = "published") -> float:
    """The experiments of one chapter, on the thesis data. The committed run, if any, sets the total."""
    parts, record = FULL_COSTS[chapter], committed_records().get(chapter)
    scaled = sum(
        seconds * math.prod(_amount(name, profile) / _amount(name, "full") for name in names.split())
        for names, seconds in parts.items()
    )
    correction = record.cpu_seconds / sum(parts.values()) if record and record.profile == "full" else 1
    return scaled * correction / 3600


def announcement(chapters: Iterable[str]) -> str:
    """A line for each chapter, and the total."""
    hours = {chapter: core_hours(chapter) if chapter in FULL_COSTS else None for chapter in chapters}
    lines = [f"  {chapter:<30}{'unknown' if h is None else f'{h:7.2f}'}" for chapter, h in hours.items()]
    heading = f"The published profile will take about {sum(filter(None, hours.values())):.2f} core-hours"
    return "\n".join([f"{heading}, less what is cached:", *lines])
