"""Cores, the structures that hold them, and the baselines.

A name is imported when it is first used, so that one method does not load the kernels of all.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "base": ["Enhancer", "Processor"],
    "cores.base": ["Core", "Estimate", "NoiseModel"],
    # Cores
    "cores.dual": ["DKF", "DEKF", "DUKF"],
    "cores.joint": ["JUKF"],
    "cores.em": ["KEM"],
    "cores.gradient": ["KGD"],
    "cores.rbpf": ["RBPF"],
    "cores.neural": ["NPF"],
    "cores.averaged": ["Averaged"],
    # Structures
    "fullband": ["Fullband"],
    "combine": ["Combine"],
    # Subband and bandwidth extension
    "subband.structure": ["Range", "Subband"],
    "cores.guided": ["GuidedKF"],
    "subband.guide": ["Guide"],
    "subband.extension": ["BandwidthExtension"],
    # Binaural
    "binaural.subband": ["Binaural"],
    "binaural.particle": ["BinauralRBPF"],
    "codebook": ["CodebookSearch"],
    # Baselines
    "baselines.mmse": ["LogMMSE", "MMSE"],
    "baselines.subspace": ["KLT"],
    "baselines.subtraction": ["MultibandSubtraction", "SpectralSubtraction"],
    "baselines.wavelet": ["WaveletPacket"],
    # Modulation domain
    "modulation.enhancer": ["ModulationKalman"],
    # Learned
    "learned.enhancer": ["Learned"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
