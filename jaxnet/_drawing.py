"""Plots of plain arrays. matplotlib is imported on first use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Band(NamedTuple):
    """A curve with its central 50% and 95%, each as (low, high) rows."""

    label: str
    x: np.ndarray
    mean: np.ndarray
    inner: np.ndarray
    outer: np.ndarray


def panels(count: int) -> np.ndarray:
    """A new figure with `count` Axes in a grid."""
    import matplotlib.pyplot as plt

    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(4.6 * columns, 3.5 * rows), layout="constrained")
    return np.array([figure.add_subplot(rows, columns, i + 1) for i in range(count)])


def draw_bands(
    ax: "Axes", bands: Sequence[Band], reference: float, x_label: str, y_label: str, legend: bool
) -> None:
    """Curves with their spread, over a dashed line at the whole graph's value."""
    handles = []
    for band in bands:
        (line,) = ax.plot(band.x, band.mean, marker="o", markersize=4, label=band.label)
        handles.append(line)
        for (low, high), alpha, width in ((band.outer, 0.15, 6), (band.inner, 0.3, 6)):
            if len(set(band.x)) == len(band.x) > 1:
                ax.fill_between(band.x, low, high, color=line.get_color(), alpha=alpha, linewidth=0)
            else:
                ax.vlines(
                    band.x, low, high, color=line.get_color(), alpha=2 * alpha, linewidth=width
                )
    if np.isfinite(reference):
        handles.append(
            ax.axhline(reference, color="0.3", linestyle="--", linewidth=1, label="whole graph")
        )
    # Users' names stay text: a$b$ is not a formula.
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        box = ax.legend(
            handles=handles,
            title="mean, central 50% and 95%",
            frameon=False,
            fontsize="small",
            title_fontsize="small",
        )
        for text in box.get_texts():
            text.set_parse_math(False)
