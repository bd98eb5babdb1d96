"""The learned filters against RNNoise, on 20 s of speech in babble at 16 kHz."""

from functools import partial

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


if __name__ == "__main__":
    main()
