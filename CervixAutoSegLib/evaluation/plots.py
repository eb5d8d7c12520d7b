"""Box plots, learning curves and plots over time."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

Curves = Mapping[str, Sequence[Sequence[float]]]  # by network: points of minutes and loss

_WIDTH, _ROW_HEIGHT, _DPI = 11.0, 3.0, 110
_BLUE, _ORANGE = "#2563a8", "#d9730d"


def box_plots(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """A panel for each title, with a box for each name that has values."""
    boxes = max(map(len, panels.values()))
    figure, places = _figure(len(panels), columns=4 if boxes <= 3 else 2 if boxes <= 7 else 1)
    for axes, (title, groups) in zip(places, panels.items(), strict=True):
        shown = {name: values for name, values in groups.items() if values}
        for place, values in enumerate(shown.values()):
            axes.boxplot(values, positions=[place], widths=0.5, whis=1.5, medianprops={"color": _ORANGE})
            axes.plot([place] * len(values), values, ".", color=_BLUE, alpha=0.35)
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(shown) > 8 else {}
        axes.set_xticks(range(len(shown)), list(shown), parse_math=False, **slant)
        axes.set_title(title, loc="left", fontsize=11)
    return figure


def learning_curves(training: Curves, held_out: Curves) -> Figure:
    figure, places = _figure(len(training), columns=3)
    for axes, name in zip(places, training, strict=True):
        for curves, label, colour in ((training, "Training", _BLUE), (held_out, "Held out", _ORANGE)):
            if name in curves:
                axes.plot(*zip(*curves[name], strict=True), ".-", color=colour, label=label)
        axes.set(xlabel="Minutes", ylabel="Loss", ylim=(0, 1.3 * max(loss for _, loss in training[name])))
        axes.set_title(name, loc="left", fontsize=11, parse_math=False)
    places[0].legend(frameon=False)
    return figure


def time_lines(lines: Mapping[str, Sequence[tuple[datetime, float]]], unit: str) -> Figure:
    figure, (axes,) = _figure(1, columns=1)
    handles = [axes.plot(*zip(*points, strict=True), "o", alpha=0.6)[0] for points in lines.values()]
    legend = axes.legend(handles, [""] * len(lines), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(text=name, parse_math=False)
    axes.set(ylabel=unit, ylim=(0, None))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    return figure


def _figure(panels: int, columns: int) -> tuple[Figure, list[Axes]]:
    columns = min(columns, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(_WIDTH, rows * _ROW_HEIGHT), dpi=_DPI, layout="constrained")
    places = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for axes in places:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    return figure, places
