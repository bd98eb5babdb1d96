"""The two-step all-pole fit against scipy.optimize.minimize, from the same start to the same cost."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.signal import welch
from timing import compare, report

from ssmlib.dsp.allpole import evaluate, fit
from ssmlib.lab import corpus

ORDER = 10


def objective(x: np.ndarray, psd: np.ndarray, cost: str) -> tuple[float, np.ndarray]:
    """SciPy gets the compiled cost and its exact gradient, so only the searches differ."""
    here = evaluate(psd, x[:-1], np.exp(x[-1]), cost)
    return here.cost, np.append(here.gradient, here.by_log_variance)


def main() -> None:
    psd = welch(corpus().noise("CAF", 16_000), nperseg=512, detrend=False)[1]
    psd /= np.trapezoid(psd) / 256
    start = fit(psd, ORDER, "yw")
    x = np.append(start.coefficients, np.log(start.variance))
    for cost in ("rms", "cosh", "mse"):
        theirs = partial(minimize, objective, x, args=(psd, cost), jac=True)
        goal = theirs().fun * (1 + 1e-6)
        costs = fit(psd, ORDER, cost).costs
        report(f"{cost}: our final cost over SciPy's", costs[-1] / goal, most=1)
        ours = partial(fit, psd, ORDER, cost, iterations=int(np.sum(costs > goal)))
        compare(f"{cost}: time to SciPy's cost, order {ORDER}, 257 bins", ours, theirs, least=20)


if __name__ == "__main__":
    main()
