"""Rebuild the head responses in ssmlib/data/kemar. Needs dpkg, and h5py from PyPI.

apt-get download libmysofa1
python data_scripts/extract_kemar.py libmysofa1_*.deb
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

from ssmlib.lab.corpora.spatial import KEMAR, KEMAR_RATE, STEP

SOFA = "usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa"
TAPS = slice(16, 272)  # from just before the earliest arrival


def main(package: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["dpkg", "-x", package, scratch], check=True)
        with h5py.File(Path(scratch, SOFA)) as sofa:
            assert sofa["Data.SamplingRate"][0] == KEMAR_RATE
            positions, responses = sofa["SourcePosition"][:, :2].tolist(), sofa["Data.IR"][:]
    # SOFA's azimuth turns to the left, and ours to the right.
    rows = [positions.index([-azimuth % 360, 0]) for azimuth in range(0, 360, STEP)]
    np.save(KEMAR, responses[rows, :, TAPS].astype(np.float32))


if __name__ == "__main__":
    main(sys.argv[1])
