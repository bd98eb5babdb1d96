"""The codebook search for the excitation that §10.1 sketches, by analysis and synthesis of spectra.

A codeword is the power spectrum of an excitation: white noise, alone or through a long-term predictor
1 / (1 − β z^−T). Power spectra hold no phase, so the search finds how the excitation's power is spread,
and not its waveform.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp import allpole
from ssmlib.dsp.stft import Stft, root_hann
from ssmlib.enhancers.base import require, require_choice
from ssmlib.enhancers.baselines.gain import GainRule, SpectralGain
from ssmlib.enhancers.baselines.mmse import LogMMSE

PITCH_HZ = (70, 400)
VOICING = (0.5, 0.9)  # β
VOICED_BELOW_HZ = 4000  # a voice's harmonics blur with frequency, and are gone by here
LEAST_GAIN = 0.05


def codebook(size: int, rate: int, pitches: int) -> tuple[Array, Array]:
    """Each codeword's pitch in Hz (0 for white noise), and its spectrum in root-Hann frames of `size`."""
    window, hertz = root_hann(size), np.fft.rfftfreq(size, 1 / rate)
    overlap = np.correlate(window, window, "full")[size - 1 :] / (window @ window)
    voiced = np.maximum(1 - hertz / VOICED_BELOW_HZ, 0)
    entries = {(0.0, 0.0): np.ones(len(hertz))}
    for pitch in np.geomspace(*PITCH_HZ, pitches):
        echoes = np.arange(1, size * pitch / rate)
        harmonic = np.maximum(hertz / pitch, 0.5)  # no tooth at 0 Hz: it would pass only rumble
        ripples = np.cos(2 * np.pi * np.outer(echoes, harmonic))
        for beta in VOICING:  # the predictor's autocorrelation is β^m at lag mT; the window tapers it
            heights = beta**echoes * np.interp(echoes * rate / pitch, np.arange(size), overlap)
            entries[pitch, beta] = 1 + voiced * 2 * (heights @ ripples)
    return np.array([pitch for pitch, _ in entries]), np.array(list(entries.values()), np.float32)


def mismatch(noisy: Array, envelope: Array, codewords: Array) -> Array:
    """Each codeword's Itakura–Saito distance, up to a constant. Powers are in units of the noise's."""
    model = envelope.astype(np.float32) * codewords + 1
    return (noisy.astype(np.float32) / model + np.log(model)).sum(axis=-1)


@dataclass(frozen=True)
class CodebookSearch(SpectralGain):
    """Fit an all-pole envelope, search for its excitation, and apply that model's Wiener filter.

    Parameters
    ----------
    order : of the envelope, which is fitted to a log-MMSE estimate of the speech.
    pitches : long-term predictor lags in the codebook. With 0 the excitation is always white.
    decision : keep the "best" codeword, or "average" the filters of all, weighted by their likelihood.
    """

    order: int = 20
    pitches: int = 160
    decision: str = "average"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            1 <= self.order <= 32 and 0 <= self.pitches <= 2000, "need order 1 to 32 and pitches 0 to 2000"
        )
        require_choice("decision", self.decision, ("best", "average"))

    @property
    def max_rate(self) -> int:
        return 24_000

    @property
    def label(self) -> str:
        return f"Codebook, {self.decision}" if self.pitches else "White excitation"

    def envelope(self, stft: Stft, rate: int) -> GainRule:
        """A fresh map from the noisy power and the noise power to the speech's all-pole spectrum."""
        return partial(self._fit, LogMMSE(snr="cepstral").rule(stft, rate))

    def _fit(self, pre_clean: GainRule, power: Array, noise: Array) -> Array:
        models = zip(*allpole.fit_many(pre_clean(power, noise) ** 2 * power, self.order), strict=True)
        return np.array([allpole.spectrum(*model, power.shape[1]) for model in models])

    def rule(self, stft: Stft, rate: int) -> GainRule:
        fit, (_, codewords) = self.envelope(stft, rate), codebook(stft.size, rate, self.pitches)
        voiced = slice(round(VOICED_BELOW_HZ * stft.size / rate))
        return partial(self._gains, fit, voiced, np.ascontiguousarray(codewords[:, voiced]))

    def _gains(self, fit: GainRule, voiced: slice, codewords: Array, power: Array, noise: Array) -> Array:
        envelopes = fit(power, noise) / noise
        wiener = envelopes / (envelopes + 1)
        rows = (part[:, voiced] for part in (wiener, power / noise, envelopes))
        for gain, noisy, envelope in zip(*rows, strict=True):
            cost = mismatch(noisy, envelope, codewords)
            weights = np.exp(cost.min() - cost)
            likely = np.flatnonzero(weights > 1e-3) if self.decision == "average" else [cost.argmin()]
            speech = envelope * codewords[likely]
            gain[:] = np.average(speech / (speech + 1), axis=0, weights=weights[likely])
        return np.maximum(wiener, LEAST_GAIN)
