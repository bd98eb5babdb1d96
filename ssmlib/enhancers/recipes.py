"""The named fullband methods. Their settings were chosen on the development set."""

from typing import Any

from ssmlib.dsp.trackers import GerkmannHendriks
from ssmlib.enhancers.cores import dual, em, gradient, joint, neural, rbpf
from ssmlib.enhancers.cores.averaged import Averaged
from ssmlib.enhancers.cores.base import Core
from ssmlib.enhancers.fullband import Fullband

_ADAPTIVE: dict[str, Any] = {"lag": 31, "drift": 6e-3, "margin": 0.0, "floor": 0.05}
_NEURAL: dict[str, Any] = {"particles": 256, "neurons": 1, "level_step": 0.08, "floor": 0.03}


def _blind(core: Core, noise_order: int = 12) -> Fullband:
    return Fullband(core, GerkmannHendriks(), noise_order)


DKF = _blind(dual.DKF(**_ADAPTIVE))
DEKF = _blind(dual.DEKF(**_ADAPTIVE))
DUKF = _blind(dual.DUKF(**_ADAPTIVE))
JUKF = _blind(joint.JUKF())
KEM = _blind(em.KEM(order=24, lag=47, iterations=2, floor=0.05), noise_order=16)
KEM_BURG = _blind(em.KEM(fit="burg", order=24, lag=47, iterations=2, floor=0.05), noise_order=16)
KGD = _blind(gradient.KGD(lag=31, step=0.002, floor=0.05))
RBPF = _blind(Averaged(rbpf.RBPF(order=10, particles=96, floor=0.03)), noise_order=10)
NPF = _blind(Averaged(neural.NPF(**_NEURAL)), noise_order=6)
DUAL_NPF = _blind(Averaged(neural.NPF(dual=True, **_NEURAL)))
