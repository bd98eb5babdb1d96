"""Cores, the structures that hold them, and the baselines.

A name is imported when it is first used, so that one method does not load the kernels of all.
"""

from ssmlib._lazy import lazy_getattr

_MODULES = {
    "base": ["Enhancer", "Processor"],
    "cores.base": ["Core", "Estimate", "NoiseModel"],
    "cores.dual": ["DKF", "DEKF", "DUKF"],
    "cores.joint": ["JUKF"],
    "cores.em": ["KEM"],
    "cores.gradient": ["KGD"],
    "cores.rbpf": ["RBPF"],
    "cores.neural": ["NPF"],
    "cores.averaged": ["Averaged"],
    "fullband": ["Fullband"],
    "combine": ["Combine"],
    "subband.structure": ["Range", "Subband"],
    "cores.guided": ["GuidedKF"],
    "subband.guide": ["Guide"],
    "subband.extension": ["BandwidthExtension"],
    "binaural.subband": ["Binaural"],
    "binaural.particle": ["BinauralRBPF"],
    "codebook": ["CodebookSearch"],
    "baselines.mmse": ["LogMMSE", "MMSE"],
    "baselines.subspace": ["KLT"],
    "baselines.subtraction": ["MultibandSubtraction", "SpectralSubtraction"],
    "baselines.wavelet": ["WaveletPacket"],
    "modulation.enhancer": ["ModulationKalman"],
    "learned.enhancer": ["Learned"],
}
__all__ = [name for names in _MODULES.values() for name in names]
__getattr__ = lazy_getattr(__name__, _MODULES)
