"""The learned filters: speed against RNNoise at 16 kHz, and what they do to clean speech."""

from functools import partial

import numpy as np
from quality import clips
from timing import report, seconds

import ssmlib
from ssmlib.lab import corpus, peers


def main() -> None:
    mixture = corpus().conditions(["CAF"], ["M"], 20)[0]
    rnnoise = peers.installed().get("RNNoise")
    theirs = seconds(partial(rnnoise, mixture.noisy, mixture.rate)) if rnnoise else None
    for name, target in (("learned", 10), ("learned-live", 3)):
        ours = seconds(partial(ssmlib.enhance, mixture.noisy, mixture.rate, name))
        report(f"{name}, against real time", mixture.seconds / ours)
        if theirs:
            report(f"{name}, against pyrnnoise", theirs / ours, least=target)
    sentences = [clip.clean for clip in clips()]
    for name, target in (("learned", 4.2), ("learned-live", None)):
        scores = [ssmlib.score(x, ssmlib.enhance(x, 16_000, name), 16_000, ["wpesq"]) for x in sentences]
        pesq = [row["wpesq"] for row in scores]
        report(f"{name}, clean speech, mean PESQ", np.mean(pesq), "", least=target)
        report(f"{name}, clean speech, lowest PESQ", min(pesq), "")


if __name__ == "__main__":
    main()
