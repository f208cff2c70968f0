"""Plots of plain arrays. matplotlib is imported on first use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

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
    ax: "Axes", bands: Sequence[Band], reference: float, x_label: str, y_label: str
) -> None:
    """Curves with their spread, over a dashed line at the whole graph's value."""
    for band in bands:
        (line,) = ax.plot(band.x, band.mean, marker="o", markersize=4, label=band.label)
        for (low, high), alpha in ((band.outer, 0.15), (band.inner, 0.3)):
            if len(set(band.x)) == len(band.x) > 1:
                ax.fill_between(band.x, low, high, color=line.get_color(), alpha=alpha, linewidth=0)
            else:
                ax.vlines(band.x, low, high, color=line.get_color(), alpha=2 * alpha, linewidth=6)
    if np.isfinite(reference):
        ax.axhline(reference, color="0.3", linestyle="--", linewidth=1, label="whole graph")
    # Users' names stay text: a$b$ is not a formula.
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def add_legend(ax: "Axes", above_figure: bool) -> None:
    """Name the curves of `ax`: in it, or clear of the data if the figure is ours."""
    handles = ax.get_legend_handles_labels()[0]
    style: dict[str, Any] = {
        "title": "mean, with central 50% and 95%",
        "fontsize": "small",
        "title_fontsize": "small",
    }
    if above_figure:
        letters = 13 * ax.get_figure(root=True).get_figwidth()  # pyright: ignore
        columns = max(int(letters // max(len(str(x.get_label())) + 8 for x in handles)), 1)
        box = cast(Any, ax.figure).legend(
            handles=handles, loc="outside upper center", ncols=columns, frameon=False, **style
        )
    else:
        box = ax.legend(handles=handles, **style)
    for text in box.get_texts():
        text.set_parse_math(False)
