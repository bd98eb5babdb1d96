"""The learned filters beside DeepFilterNet3, with two opinion scores that no loss of ours imitates.

python benchmarks/judged.py [DATA [METHOD ...]] [--rate 48000] [--clips N] [--no-opinions]

DATA is as for `ssmlib report`: a folder with clean/ and noisy/, or with speech/ and noise/. A method gets
each clip at --rate. SI-SDR and the SNR above 8 kHz are taken at that rate, and the other measures at 16 kHz.
"""

import argparse

import numpy as np
import pandas as pd
import soxr
from timing import size

import ssmlib
from ssmlib._types import Array
from ssmlib.lab import Mixture, corpus, peers
from ssmlib.metrics import opinion

METHODS = ["noisy", "learned-smoother", "learned", "learned-live", "DeepFilterNet3"]


def high_band_snr(clean: Array, test: Array, rate: int) -> float:
    high = np.fft.rfftfreq(len(clean), 1 / rate) > 8000
    speech, error = (np.linalg.norm(np.fft.rfft(x)[high]) for x in (clean, test - clean))
    return float(20 * np.log10(speech / error))


def scores(clip: Mixture, name: str, opinions: bool) -> dict[str, float]:
    method = peers.installed().get(name, name)
    speech = clip.noisy if name == "noisy" else ssmlib.enhance(clip.noisy, clip.rate, method)
    row = dict(ssmlib.score(clip.clean, speech, clip.rate, ["wpesq", "stoi", "si_sdr"]))
    if clip.rate > opinion.RATE:
        row["snr_above_8_khz"] = high_band_snr(clip.clean, speech, clip.rate)
        speech = soxr.resample(speech, clip.rate, opinion.RATE)
    if opinions:
        row |= {"dnsmos_ovrl": opinion.dnsmos_ovrl(speech), "distillmos": opinion.distillmos(speech)}
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="bundled")
    parser.add_argument("methods", nargs="*", default=size(METHODS, METHODS[1:2]))
    parser.add_argument("--rate", type=int, default=opinion.RATE)
    parser.add_argument("--clips", type=int, default=size(None, 1), help="all, by default")
    parser.add_argument(
        "--no-opinions", dest="opinions", action="store_false", help="they take most of the time"
    )
    args = parser.parse_args()
    material = corpus(args.data)
    clips = material.clips(args.clips or material.clip_count, args.rate)
    means = {
        name: pd.DataFrame(scores(clip, name, args.opinions) for clip in clips).mean()
        for name in args.methods
    }
    print(f"{material.name}, {len(clips)} clips\n{pd.DataFrame(means).T.round(3).to_string()}")
