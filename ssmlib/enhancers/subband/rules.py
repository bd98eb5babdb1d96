"""Two cheap ways to remove more noise from a subband enhancer's output (§8.4)."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.masking import bark, masking_threshold

POST_EXPONENT = 1.15  # p of eq. 95
OVERESTIMATE = 2.0  # of the noise, under the second masking rule
LOUDEST_SPL = 10**8.5  # the loudest recent speech is taken to be heard at 85 dB
FORGETTING_DB_PER_SECOND = 0.5


def post_gain(speech: Array, noise: Array) -> Array:
    """Eq. 94–95, from the power of the enhanced speech and of the noise. All are (frames, bands)."""
    overall = speech.sum(axis=1, keepdims=True) / noise.sum(axis=1, keepdims=True)
    ratio = np.maximum(speech / noise, overall)
    return (ratio / (1 + ratio)) ** (POST_EXPONENT / 2)


class MaskingRules:
    """§8.4.2's rules, on a spectral-subtraction estimate of the speech.

    A file does not say how loud it will be played, so levels count from the loudest recent frame.
    `shares`, shape (bins, bands), averages a spectrum over each band.
    """

    def __init__(self, rate: int, hop: int, shares: Array) -> None:
        self._rate, self._shares = rate, shares
        self._fall_db = FORGETTING_DB_PER_SECOND * hop / rate
        self._loudest_db = -np.inf
        # The threshold bounds the power in a whole critical band, so each bin may have only its share of it.
        self._barks_per_bin = np.minimum(np.gradient(bark(np.linspace(0, rate / 2, len(shares)))), 1)

    def update(self, power: Array, noise: Array) -> tuple[Array, Array]:
        """Where the noise is masked (rule 1) and where the speech is (rule 2), each (frames, bands)."""
        speech = np.maximum(power - 2 * noise, 0.01 * noise)
        fallen = self._fall_db * np.arange(1, len(power) + 1)
        risen = np.append(self._loudest_db, 10 * np.log10(speech.sum(axis=1)) + fallen)
        loudest_db = np.maximum.accumulate(risen)[1:] - fallen
        self._loudest_db = loudest_db[-1]
        to_spl = LOUDEST_SPL / 10 ** (loudest_db[:, None] / 10)
        threshold = masking_threshold(speech * to_spl, self._rate) * self._barks_per_bin / to_spl
        speech, noise, threshold = (spectrum @ self._shares for spectrum in (speech, noise, threshold))
        return (noise < threshold) & (threshold < speech), (speech < threshold) & (threshold < noise)
