"""Weights files: NumPy archives of a network's parameters, in half precision, and how to run it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ssmlib._types import Array

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained network.

    Attributes
    ----------
    parameters : by the PyTorch model's names.
    mask : the transition is held at zero.
    smooth : each bin's estimate waits for the next frame.
    error_share : the samples' squared error over the bins', since overlap-add averages some of it away.
    """

    parameters: dict[str, Array]
    hop_ms: float
    mask: bool
    smooth: bool
    error_share: float = 1.0

    @property
    def looks_ahead(self) -> bool:
        return self.smooth or any(name.startswith("backwards") for name in self.parameters)


_SETTINGS = [field.name for field in fields(Weights)[1:]]


def write(path: Path, weights: Weights) -> None:
    arrays: dict[str, Any] = {name: value.astype(np.float16) for name, value in weights.parameters.items()}
    with path.open("wb") as file:
        np.savez_compressed(
            file, format=FORMAT, **{name: getattr(weights, name) for name in _SETTINGS}, **arrays
        )


def read(path: Path) -> Weights:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        if (version := int(arrays.pop("format"))) == FORMAT:
            settings = {name: arrays.pop(name).item() for name in _SETTINGS}
            return Weights(arrays, **settings)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise ValueError(f"{path} is not a weights file written by train_learned.py") from error
    raise ValueError(f"{path} has weights of format {version}, and this ssmlib reads {FORMAT}: upgrade it")
