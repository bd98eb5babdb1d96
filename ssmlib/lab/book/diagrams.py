"""Block diagrams from a few lines of text."""

import re
import textwrap
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

_SHAPES: dict[str, dict[str, Any]] = {
    "[": {"boxstyle": "round,pad=0.5", "facecolor": "#e3f0f9", "edgecolor": "#0072b2"},
    "(": {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": "#333333"},
}
_BARE = {"boxstyle": "square,pad=0.25", "facecolor": "none", "edgecolor": "none"}
_GAP_INCHES, _ROW_INCHES = 0.5, 0.95


def _wrapped(text: str) -> str:
    """Without its `#suffix`, on short lines that never break inside maths."""
    guarded = re.sub(r"\$.*?\$", lambda maths: maths[0].replace(" ", "\0"), text.partition("#")[0])
    lines = textwrap.wrap(guarded, 14, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).replace("\0", " ")


def _find(name: str, places: dict[str, tuple[int, int]]) -> str:
    matches = [name] if name in places else [node for node in places if node.startswith(name)]
    if len(matches) != 1:
        raise ValueError(f"{name!r} must begin the name of exactly one of {list(places)}")
    return matches[0]


def diagram(text: str) -> Figure:
    """Lay out blocks in a grid, then join them with arrows.

    A line with `|` is a row of cells: `[a block]`, `(+)` for a circle, bare text for a signal, or empty.
    A line with arrows joins cells, each named by the start of its text. `->` turns by going sideways
    first, and `~>` by going up or down first. ` : text` labels the line's last arrow, and a `#suffix`
    tells equal names apart.

    >>> figure = diagram('''
    ...     noisy | [Kalman filter] | speech
    ...           | [AR fit]        |
    ...     noisy -> Kalman -> speech
    ...     speech ~> AR -> Kalman : coefficients
    ... ''')
    """
    lines = [line for line in text.splitlines() if line.strip()]
    links = [line for line in lines if re.search("[-~]>", line)]
    rows = [re.split(r"\|(?=(?:[^$]*\$[^$]*\$)*[^$]*$)", line) for line in lines if line not in links]
    figure = plt.figure(layout="none")
    places, nodes, widths = {}, {}, np.zeros(max(map(len, rows)))
    for row, cells in enumerate(rows):
        for column, cell in enumerate(map(str.strip, cells)):
            if cell:
                name, box = cell[1:-1] if cell[0] in _SHAPES else cell, _SHAPES.get(cell[0], _BARE)
                node = figure.text(0, 0, _wrapped(name), ha="center", va="center", bbox=box, zorder=1)
                node.set_transform(figure.dpi_scale_trans)
                places[name], nodes[name] = (row, column), node
                widths[column] = max(widths[column], node.get_window_extent().width / figure.dpi + 0.15)
    centres = np.cumsum(widths + _GAP_INCHES) - (widths + _GAP_INCHES) / 2
    figure.set_size_inches(widths.sum() + _GAP_INCHES * len(widths), _ROW_INCHES * len(rows) + 0.3)
    for name, (row, column) in places.items():
        nodes[name].set_position((centres[column], _ROW_INCHES * (len(rows) - row - 0.5) + 0.15))

    arrows = {}
    for line in links:
        chain, _, label = line.partition(" : ")
        tokens = [token.strip() for token in re.split("([-~]>)", chain)]
        pairs = list(pairwise(_find(name, places) for name in tokens[::2]))
        for pair, kind in zip(pairs, tokens[1::2], strict=True):
            arrows[pair] = kind, label.strip() if pair == pairs[-1] else ""
    for (start, end), (kind, label) in arrows.items():
        (top, bottom), (left, right) = np.sort([places[start], places[end]], axis=0).T
        inside = sum(top <= row <= bottom and left <= column <= right for row, column in places.values())
        route = "turn" if top < bottom and left < right else "round" if inside > 2 else "straight"
        _arrow(figure, nodes[start], nodes[end], route, kind, label, two_way=(end, start) in arrows)
    return figure


def _arrow(figure: Figure, start: Any, end: Any, route: str, kind: str, label: str, two_way: bool) -> None:
    a, b = np.array(start.get_position()), np.array(end.get_position())
    length = np.hypot(*(b - a))
    right = np.array([b[1] - a[1], a[0] - b[0]]) / length  # a unit step to the right of travel
    if route == "turn":
        style = "angle,angleA=0,angleB=90,rad=4" if kind == "->" else "angle,angleA=90,angleB=0,rad=4"
        spot, side = np.array([(a[0] + b[0]) / 2, (a if kind == "->" else b)[1]]), np.array([0, 1])
    elif route == "round":
        style, spot, side = f"bar,fraction={0.45 / length}", (a + b) / 2 + 0.45 * right, right
    else:
        a, b = a + 0.09 * right * two_way, b + 0.09 * right * two_way
        style, spot, side = "arc3", (a + b) / 2, right if two_way else np.abs(right)
    look: dict[str, Any] = {"transform": figure.dpi_scale_trans, "color": "#333333", "zorder": 2}
    arrow = FancyArrowPatch(tuple(a), tuple(b), arrowstyle="-|>", connectionstyle=style, **look)
    arrow.set(patchA=start.get_bbox_patch(), patchB=end.get_bbox_patch(), mutation_scale=11)
    figure.add_artist(arrow)
    horizontal, vertical = np.rint(side).astype(int)
    align = {"ha": ("center", "left", "right")[horizontal], "va": ("center", "bottom", "top")[vertical]}
    x, y = spot + 0.04 * side
    figure.text(x, y, label, size=8, fontdict=look | align)
