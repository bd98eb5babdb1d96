"""The step of `companion`, turned on its side: sixteen small Kalman filters at once, one a particle.

A filter is its mean followed by one triangle of its covariance. Row j of the triangle holds the
covariances of sample j with the samples before it among the first L, and ends with its own variance.
"""

from ssmlib._jit import inline
from ssmlib.filters.companion import Layout
from ssmlib.filters.simd import Strip, Vector, below, full

# In strong rumble a covariance is nearly singular, and float32 rounding would turn it indefinite. Raising
# its diagonal by a little more than the rounding keeps it positive.
LOADING = 1 + 4e-6


def filter_fields(layout: Layout) -> int:
    return layout.length + sum(min(j, layout.rows) + 1 for j in range(layout.length))


@inline
def row_start(layout: Layout, j: int) -> int:
    """Where row j of the triangle starts, counted from the start of the filter."""
    full_rows = min(j, layout.rows)
    return layout.length + full_rows * (full_rows + 1) // 2 + (j - full_rows) * (layout.rows + 1)


@inline
def _multiply(f: Strip, layout: Layout, slope: Strip, count: int, out: Strip) -> None:
    """out = P s, for a slope s on the first `count` samples."""
    row = below(f, layout.length)
    for j in range(count):
        product, own = row[j] * slope[j], slope[j]
        for i in range(j):
            product += row[i] * slope[i]
            out[i] += row[i] * own
        out[j] = product
        row = below(row, j + 1)
    for j in range(count, layout.length):
        product = full(f, 0)
        for i in range(count):
            product += row[i] * slope[i]
        out[j] = product
        row = below(row, min(j, layout.rows) + 1)


@inline
def advance(
    f: Strip,
    layout: Layout,
    a: Strip,
    order: int,
    drive: float,
    q: Vector,
    noise: tuple,
    z: float,
    work: Strip,
) -> tuple:
    """One prediction and update. Returns the innovation and its variance.

    `drive` is the mean of the excitation and `q` its variance. `noise` is (b, σv², the past noisy
    samples). `work` has three rows for each sample of the state.
    """
    b, r, past = noise
    column, cross, mix = work, work, below(work, 2 * layout.length)
    _multiply(f, layout, a, order, column)
    predicted, prior = full(f, drive), q
    for m in range(order):
        predicted += a[m] * f[m]
        prior += a[m] * column[m]
    innovation, newest, variance = z - predicted, prior, prior

    if layout.noise_order:
        cross, first = below(work, layout.length), layout.samples if layout.augmented else 0
        for m in range(first):
            mix[m] = 0
        for m in range(len(b)):
            mix[first + m] = b[m] if layout.augmented else -b[m]
            innovation -= mix[first + m] * f[first + m] + (0 if layout.augmented else b[m] * past[m])
        _multiply(f, layout, mix, first + len(b), cross)
        for j in range(layout.length):
            cross[j] += column[j]
        for m in range(first, first + len(b)):
            newest += mix[m] * column[m]
            variance += mix[m] * (column[m] + cross[m])
    variance = max(variance, q) + r
    precision = 1 / variance

    for j in range(layout.length - 1, 0, -1):  # shift and update in one pass
        new, old = below(f, row_start(layout, j)), below(f, row_start(layout, j - 1))
        last, gain = min(j, layout.rows), cross[j - 1] * precision
        f[j] = f[j - 1] + gain * innovation
        new[0] = column[j - 1] - gain * newest
        for i in range(1, last):
            new[i] = old[i - 1] - gain * cross[i - 1]
        new[last] = LOADING * old[min(j - 1, layout.rows)] - gain * cross[j - 1]
    gain = newest * precision
    f[0], f[layout.length] = predicted + gain * innovation, LOADING * prior - gain * newest

    if layout.augmented:  # n(k) = z(k) − x(k)
        n = layout.samples
        own = below(f, row_start(layout, n))
        f[n], own[n] = z - f[0], f[layout.length]
        for j in range(n):
            own[j] = -f[row_start(layout, j)]
        for j in range(n + 1, layout.length):
            f[row_start(layout, j) + n] = -f[row_start(layout, j)]
    return innovation, variance
