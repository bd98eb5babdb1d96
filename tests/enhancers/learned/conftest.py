import numpy as np
import pytest

from ssmlib.lab import corpus


@pytest.fixture(scope="session")
def mixture():
    return corpus().conditions(["WGN"], ["L"], seconds=3)[0]


@pytest.fixture(scope="session")
def talk():
    """Bundled sentences, one after another, at a level in dB."""

    def sentences(*indices, db=-26):
        speech = np.concatenate([corpus().sentence(index, 16_000) for index in indices])
        return speech * 10 ** (db / 20) / speech.std()

    return sentences


@pytest.fixture(scope="session")
def noise():
    def of(role, samples, db):
        x = corpus().noise(role, samples, 16_000)
        return x * 10 ** (db / 20) / x.std()

    return of
