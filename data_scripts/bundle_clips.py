"""Rebuild the clips in ssmlib/data/speech and ssmlib/data/noise. Needs ffmpeg and dpkg.

apt-get download pocketsphinx-testdata asterisk-core-sounds-{en,es,fr,it,ru}-g722
python data_scripts/bundle_clips.py FOLDER_WITH_THE_DEBS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ssmlib._sources import DATA
from ssmlib.lab.corpora.editing import faded, trimmed
from ssmlib.lab.corpora.synthetic import babble

RATE = 16_000
ASTERISK, SPHINX = "usr/share/asterisk/sounds", "usr/share/pocketsphinx/test/data"
LIBRIVOX = f"{SPHINX}/librivox/sense_and_sensibility_01_austen_64kb"
SENTENCES = {  # women and men in turn
    "01_female_en": f"{ASTERISK}/en_US_f_Allison/conf-onlyperson.g722",
    "02_male_en": f"{LIBRIVOX}-0930.wav",
    "03_female_fr": f"{ASTERISK}/fr_CA_f_June/conf-onlyperson.g722",
    "04_male_it": f"{ASTERISK}/it_IT_m_Carlo/conf-onlyperson.g722",
    "05_female_ru": f"{ASTERISK}/ru_RU_f_IvrvoiceRU/conf-invalid.g722",
    "06_male_en": f"{SPHINX}/cards/005.wav",
    "07_female_en": f"{ASTERISK}/en_US_f_Allison/pbx-invalid.g722",
    "08_male_en": f"{LIBRIVOX}-0890.wav",
    "09_female_fr": f"{ASTERISK}/fr_CA_f_June/pbx-invalid.g722",
    "10_male_it": f"{ASTERISK}/it_IT_m_Carlo/pbx-invalid.g722",
    "11_female_ru": f"{ASTERISK}/ru_RU_f_IvrvoiceRU/pbx-invalid.g722",
    "12_male_en": f"{LIBRIVOX}-0880.wav",
}
BABBLERS = ("es_MX_f_Allison", "fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU", "it_IT_m_Carlo")


def decode(file: Path) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", str(file), "-f", "f64le", "-ar", str(RATE), "-"]
    return np.frombuffer(subprocess.run(command, check=True, capture_output=True).stdout)


def write(path: Path, audio: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, 0.7 * audio / np.abs(audio).max(), RATE, "PCM_16")


def main(debs: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for package in debs.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
        for name, file in SENTENCES.items():
            write(DATA / "speech" / f"{name}.flac", faded(trimmed(decode(root / file), RATE), RATE))
        readings = [decode(root / ASTERISK / talker / "demo-instruct.g722") for talker in BABBLERS]
    # Playing each reading at four speeds turns five voices into twenty.
    voices = [
        soxr.resample(reading, RATE * speed, RATE)
        for reading in readings
        for speed in (0.8, 0.88, 0.94, 1.07)
    ]
    write(DATA / "noise" / "babble.flac", babble(voices, 30 * RATE, np.random.default_rng(0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
