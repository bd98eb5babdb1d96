"""Cores sized for subbands, the thesis's final recipe, and the named subband methods.

A band's sample lasts 32 (or 4) of the input's, so memories are shorter and drifts larger than the cores'
fullband defaults. The orders and neurons are the thesis's; the rest was chosen on the development set.
"""

from typing import Any

from ssmlib.dsp.trackers import GerkmannHendriks, Tracker
from ssmlib.enhancers.base import Enhancer
from ssmlib.enhancers.baselines.subtraction import SpectralSubtraction
from ssmlib.enhancers.combine import Combine
from ssmlib.enhancers.cores.averaged import Averaged
from ssmlib.enhancers.cores.base import Core
from ssmlib.enhancers.cores.dual import DEKF, DKF, DUKF
from ssmlib.enhancers.cores.em import KEM
from ssmlib.enhancers.cores.guided import GuidedKF
from ssmlib.enhancers.cores.neural import NPF
from ssmlib.enhancers.cores.rbpf import RBPF
from ssmlib.enhancers.subband.extension import BandwidthExtension
from ssmlib.enhancers.subband.guide import Guide
from ssmlib.enhancers.subband.structure import Range, Subband

_DUAL: dict[str, Any] = {"order": 1, "lag": 3, "drift": 0.01, "memory": 20, "margin": 0.3, "floor": 0.08}
_EM: dict[str, Any] = {"order": 1, "lag": 3, "iterations": 2, "context": 16, "subtraction": 1, "floor": 0.1}
_PARTICLE: dict[str, Any] = {"particles": 48, "floor": 0.04}

CORES_32: dict[str, Core] = {
    "DKF": DKF(**_DUAL),
    "DEKF": DEKF(neurons=4, **_DUAL),
    "DUKF": DUKF(neurons=1, **_DUAL),
    "KEM": KEM(**_EM),
    "KEM-Burg": KEM(fit="burg", **_EM),
    "RBPF": Averaged(RBPF(order=1, lag=4, drift=0.05, level_step=0.15, **_PARTICLE)),
    "NPF": Averaged(
        NPF(order=3, neurons=2, lag=4, drift=0.02, output_drift=0.005, level_step=0.18, **_PARTICLE)
    ),
}
"""For 32 bands with one noise level each (§8.2.2)."""

CORES_4: dict[str, Core] = {
    "DKF": DKF(order=4, lag=8, drift=0.01, memory=100, margin=0.4, floor=0.1),
    "KEM-Burg": KEM(order=4, lag=8, fit="burg", iterations=2, context=64, subtraction=1.5, floor=0.02),
    "RBPF": Averaged(RBPF(order=4, lag=8, drift=0.008, level_step=0.04, **_PARTICLE)),
}
"""For 4 bands with noise of order 4 (§8.2.1)."""

STANDALONE = Averaged(RBPF(order=1, lag=4, drift=0.015, level_step=0.35, noise_step=0.01, **_PARTICLE))
"""For 32 bands without a noise tracker (§8.3)."""


def thesis_final(
    tracker: Tracker,
    *,
    neural: bool = True,
    masking: bool = True,
    combined: bool = True,
    extended: bool = True,
    post: bool = False,
    rumble: bool = False,
) -> Enhancer:
    """The algorithm of §9.1.1, which has `ThesisTracker`. Each keyword switches one of its parts.

    `rumble` is not in the thesis: it gives the bands below 400 Hz a coloured noise model.
    """
    core = CORES_32["KEM-Burg"]
    ranges = (Range(1875, 4375, CORES_32["NPF"]),) * neural + (Range(0, 400, core, noise_order=4),) * rumble
    method: Enhancer = Subband(core, masking=masking, post=post, tracker=tracker, ranges=ranges)
    if combined:
        method = Combine(method, SpectralSubtraction(tracker))
    return BandwidthExtension(method, averaged=True) if extended else method


_NAMED: dict[str, Any] = {"lag": 3, "drift": 0.025, "memory": 18, "margin": 0.1, "floor": 0.3}
SUBBAND_DKF = Subband(
    DKF(order=1, **_NAMED),
    ranges=(Range(0, 1500, DKF(order=3, **_NAMED), noise_order=4),),  # higher up, more poles gain nothing
    post=True,
    tracker=GerkmannHendriks(smoothing_seconds=0.15),
)
GUIDED = Subband(
    GuidedKF(order=6, lag=12),
    noise_order=3,
    tracker=GerkmannHendriks(smoothing_seconds=0.2),
    guide=Guide(),
    hop_ms=12,
    overlap=4,
)
FINAL = Combine(GUIDED, SUBBAND_DKF, share=0.65)
