"""The named fullband methods. Their settings were chosen on the development set."""

from ssmlib.dsp.trackers import GerkmannHendriks
from ssmlib.enhancers.cores import dual, em, gradient, joint, neural, rbpf
from ssmlib.enhancers.cores.averaged import Averaged
from ssmlib.enhancers.cores.base import Core
from ssmlib.enhancers.fullband import Fullband


def _blind(core: Core) -> Fullband:
    return Fullband(core, GerkmannHendriks(), noise_order=10)


DKF = _blind(dual.DKF())
DEKF = _blind(dual.DEKF())
DUKF = _blind(dual.DUKF())
JUKF = _blind(joint.JUKF())
KEM = _blind(em.KEM(iterations=4))
KEM_BURG = _blind(em.KEM(fit="burg"))
KGD = _blind(gradient.KGD())
RBPF = _blind(Averaged(rbpf.RBPF(particles=128)))
NPF = _blind(Averaged(neural.NPF(particles=256, neurons=2)))
DUAL_NPF = _blind(Averaged(neural.NPF(particles=256, dual=True, neurons=2, leak=3e-3, level_step=0.1)))
