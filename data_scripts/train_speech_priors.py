"""Train the modulation-domain filter's global priors on the 251 LibriSpeech utterances.

python data_scripts/train_speech_priors.py     # needs scikit-learn; a few seconds
"""

import numpy as np
import soundfile
from scipy.ndimage import median_filter
from sklearn.mixture import GaussianMixture
from tqdm import tqdm

from ssmlib.dsp.level import active_level
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.modulation import priors
from ssmlib.lab.corpora import downloads

COMPONENTS = 4
LEAST_VARIANCE = 0.5
SMOOTHING_BINS = 7  # some of the recordings hold steady tones, which are not speech
QUANTILES = 1_000  # these stand in for each bin's 100,000 frames


def log_powers(path: str) -> np.ndarray:
    """Every other frame of one utterance, relative to its active level."""
    speech, rate = soundfile.read(downloads.fetch(path))
    assert rate == priors.RATE
    power = abs(Stft.at(rate).analyse(speech)[1::2]) ** 2
    return np.log(power[power.all(axis=1)] / active_level(speech, rate)).astype(np.float32)


def fit(values: np.ndarray) -> np.ndarray:
    """Weights, means and variances, each (components,), from the quietest component up."""
    points = np.sort(values)[((np.arange(QUANTILES) + 0.5) * len(values) / QUANTILES).astype(int)]
    mixture = GaussianMixture(
        COMPONENTS, covariance_type="spherical", reg_covar=LEAST_VARIANCE, random_state=0
    )
    mixture.fit(points[:, None].astype(float))
    means = mixture.means_[:, 0]
    return np.array([mixture.weights_, means, mixture.covariances_])[:, np.argsort(means)]


def main() -> None:
    frames = np.concatenate(
        [log_powers(path) for path in tqdm(downloads.listing("librispeech"), unit="file")]
    )
    mixtures = np.array([fit(values) for values in tqdm(frames.T, unit="bin")])
    mixtures = median_filter(mixtures, SMOOTHING_BINS, mode="nearest", axes=0)
    mixtures[:, 0] /= mixtures[:, 0].sum(axis=1, keepdims=True)
    np.save(priors.FILE, np.ascontiguousarray(mixtures.T, np.float32))


if __name__ == "__main__":
    main()
