"""A method's speed and delay, and the processor that the speed is true of."""

import platform
import re
import time
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from ssmlib.adapter.choice import MethodLike
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.experiments.evaluation import output
from ssmlib.lab.experiments.methods import Method
from ssmlib.stream import Adapter


def processor() -> str:
    """Its model and its design. Virtual machines give one model name to several designs."""
    cpu = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    return f"{model[1] if model else platform.processor() or platform.machine()} ({get_host_cpu_name()})"


def real_time_factor(method: Method, mixture: Mixture, processor: str) -> float:
    """Seconds of audio for each second of this core. `processor` is there to enter the job's key."""
    start = 3 * (mixture.rate // 4)
    output(method, Mixture(mixture.clean[:start], mixture.noise[:start], mixture.rate))  # compiles

    def once() -> float:
        began, runs = time.process_time(), 0
        while (spent := time.process_time() - began) < 0.04:
            output(method, mixture)
            runs += 1
        return runs * mixture.seconds / spent

    return max(once() for _ in range(4))  # the first calls of some peers are twice as slow


def delay_ms(method: MethodLike, rate: int) -> float | None:
    """None for a method that needs the whole signal. A function may state its own, as the peers do."""
    adapter = Adapter(rate, method)
    return getattr(method, "delay_ms", None) if adapter.enhancer.max_seconds else 1000 * adapter.delay / rate
