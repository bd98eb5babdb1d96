"""One score from the sections of a long signal, so that memory does not grow with its length."""

from collections.abc import Callable

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.asnr import RANGE_DB
from ssmlib.metrics.blocks import energies
from ssmlib.metrics.signal import NoSpeech, Signal, Unscorable, inner

Measure = Callable[[Signal, Signal], float]

FRAME_SECONDS = 0.0256
SPEECH_RANGE_DB = 40  # STOI's: weaker frames, counted from the loudest, are pauses
OF_SPEECH = {"stoi", "csii", "bsd"}  # pauses add nothing to these
OF_SOUND = {"llr", "wss", "cd"}  # and digital silence nothing to these


class Pool:
    """The scores of one channel. `snr` and `si_sdr` are exact; the others are weighted means of sections."""

    def __init__(self, measures: dict[str, Measure]) -> None:
        self._measures = measures
        self._values: dict[str, dict[int, float]] = {name: {} for name in measures}
        self._reasons: dict[str, Unscorable] = {}
        self._levels: list[Array] = []
        self._plane: list[tuple[float, float, float]] = []  # ‖clean‖, and the test along and across it

    @property
    def is_silent(self) -> bool:
        """Whether the reference is."""
        return not any(norm for norm, _, _ in self._plane)

    def add(self, clean: Signal, test: Signal) -> None:
        """Score the next section."""
        section, norm = len(self._levels), np.sqrt(inner(clean.samples, clean.samples))
        self._levels.append(energies(clean.samples, round(FRAME_SECONDS * clean.rate)))
        gain = inner(clean.samples, test.samples) / norm**2 if norm else 0.0
        rest = test.samples - gain * clean.samples
        self._plane.append((norm, gain * norm, np.sqrt(inner(rest, rest))))
        del rest
        for name, measure in self._measures.items():
            try:
                if norm and name not in ("snr", "si_sdr"):
                    self._values[name][section] = measure(clean, test)
                elif name == "asnr":
                    self._values[name][section] = RANGE_DB[0]
            except Unscorable as reason:
                if name not in self._reasons or not isinstance(reason, NoSpeech):
                    self._reasons[name] = type(reason)(str(reason))  # its traceback would keep the section

    def value(self, name: str) -> float:
        """Sections without speech are left out. Any other failure in one is the whole signal's."""
        if name in ("snr", "si_sdr"):
            # Two coordinates a section keep every inner product of the two signals.
            norm, along, across = np.transpose(self._plane)
            return self._measures[name](Signal(np.r_[norm, 0 * norm], 1), Signal(np.r_[along, across], 1))
        values, reason = self._values[name], self._reasons.get(name)
        if reason and not (values and isinstance(reason, NoSpeech)):
            raise reason
        loudest = max(levels.max() for levels in self._levels)
        least = (
            loudest * 10 ** (-SPEECH_RANGE_DB / 10) if name in OF_SPEECH else 0 if name in OF_SOUND else -1
        )
        weights = [np.sum(self._levels[section] > least) for section in values]
        if not any(weights):
            raise NoSpeech("no section of the reference holds enough speech")
        return float(np.average(list(values.values()), weights=weights))
