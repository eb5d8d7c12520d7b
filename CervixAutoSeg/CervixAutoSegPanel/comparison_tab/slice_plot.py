"""The largest distance from the reference on each slice."""

from collections.abc import Callable, Sequence

import qt

from CervixAutoSegLib.evaluation.metrics import SliceAgreement

_HEIGHT, _MARGIN = 104, 4
_BARS = "#e8862a"


class SlicePlot(qt.QWidget):
    """Bars for the edited contour, and a line for the automatic one. A click goes to that slice."""

    def __init__(self, on_click: Callable[[int], None]) -> None:
        super().__init__()
        self.objectName = "slicePlot"
        self.toolTip = "The largest distance from the reference on each slice. Click to go to a slice."
        self.setFixedHeight(_HEIGHT)
        self.setCursor(qt.QCursor(qt.Qt.PointingHandCursor))
        self._on_click = on_click
        self._automatic: dict[int, float] = {}
        self._edited: dict[int, float] = {}

    def show_slices(self, automatic: Sequence[SliceAgreement], edited: Sequence[SliceAgreement]) -> None:
        self._automatic, self._edited = (
            {s.slice_number: s.max_distance_mm for s in each} for each in (automatic, edited)
        )
        self.update()

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        if numbers := self._numbers():
            self._on_click(numbers[min(max(event.x() * len(numbers) // self.width, 0), len(numbers) - 1)])

    def paintEvent(self, _event: qt.QPaintEvent) -> None:
        if not (numbers := self._numbers()):
            return
        most = max([*self._automatic.values(), *self._edited.values(), 1])
        line, step = self.fontMetrics().height(), self.width / len(numbers)
        floor, scale = _HEIGHT - line, (_HEIGHT - 2 * line - _MARGIN) / most
        painter = qt.QPainter(self)
        painter.setPen(self.palette.color(qt.QPalette.WindowText))
        for place, number in enumerate(numbers):
            height = scale * self._edited.get(number, 0)
            painter.fillRect(
                qt.QRectF(place * step, floor - height, max(step - 1, 1), height), qt.QColor(_BARS)
            )
            if number in self._automatic:
                level = floor - scale * self._automatic[number]
                painter.drawLine(qt.QLineF(place * step, level, (place + 1) * step, level))
        key = ": bars edited, lines automatic" if self._automatic else ""
        for text, corner in (
            (f"Distance by slice, up to {most:.1f} mm{key}", qt.Qt.AlignTop | qt.Qt.AlignLeft),
            (f"Slice {numbers[0]}", qt.Qt.AlignBottom | qt.Qt.AlignLeft),
            (f"{numbers[-1]}", qt.Qt.AlignBottom | qt.Qt.AlignRight),
        ):
            painter.drawText(self.rect, corner, text)
        painter.end()

    def _numbers(self) -> range:
        used = [*self._automatic, *self._edited]
        return range(min(used), max(used) + 1) if used else range(0)
