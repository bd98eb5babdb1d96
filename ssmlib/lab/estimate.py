"""What a profile will cost, scaled from what the `full` profile does."""

import math
from collections.abc import Iterable

from ssmlib.lab.ledger import committed_records
from ssmlib.lab.profiles import PROFILES, SIZES

# Rough core-seconds of each chapter in `full`, split by the sizes that each part is proportional to.
FULL_COSTS: dict[str, dict[str, float]] = {
    "00_listen_first": {"": 5},
    "01_methodology": {"": 50},
    "02_kalman_to_particles": {"": 1, "toy_runs": 50},
    "03_background": {"": 190, "particles particle_runs": 330, "particle_runs": 50, "seconds": 200},
    "04_low_cost_tricks": {
        "": 10,
        "seconds": 25,
        "particles": 60,
        "cloud_seconds": 10,
        "cloud_seconds cloud_runs cloud_sizes": 180,
        "cloud_seconds histogram_runs histogram_particles": 230,
    },
    "05_colored_noise": {"seconds": 35, "particles": 175},
    "06_neural_pf": {
        "seconds": 50,
        "particles": 80,
        "npf_particles": 530,
        "cloud_seconds": 15,
        "cloud_seconds particle_counts": 180,
    },
    "07_psd_modelling": {"": 330},
    "08_subbands": {"seconds": 210, "particles": 90},
    "09_final_algorithm": {"": 400},
    "10_excitation_and_binaural": {
        "": 150,
        "azimuths": 60,
        "particles": 70,
        "particles oracle_seeds": 330,
    },
    "11_modulation_domain": {"sentences": 150, "sentences sentence_snrs": 375},
    "12_learned_kalman": {"": 5, "learned_sentences learned_snrs": 340},
    "13_scoreboard": {"scoreboard_clips": 480, "timed_seconds": 10},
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
    total = sum(filter(None, hours.values()))
    return "\n".join(
        [f"The published profile will take about {total:.2f} core-hours, less what is cached:", *lines]
    )
