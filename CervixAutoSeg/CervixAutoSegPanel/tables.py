"""Filling table widgets."""

from collections.abc import Callable, Mapping, Sequence
from html import escape

import qt

from CervixAutoSegPanel.part import NoWheel, choose, offer

_MOST_ROWS_SHOWN = 12


class Sheet:
    """A table that is as tall as its rows. It is only touched where it changes, so open lists stay open."""

    def __init__(self, widget: qt.QTableWidget, *, stretched: int | None = 0) -> None:
        self.widget, self._stretched = widget, stretched
        self._shown: object = None
        self._no_wheel = NoWheel()
        self._handlers: dict[tuple[int, int], Callable[[str], None]] = {}
        rows = widget.verticalHeader()
        rows.visible, rows.minimumSectionSize = False, 1
        rows.defaultSectionSize = widget.fontMetrics().height() + 9
        widget.horizontalHeader().highlightSections = False

    def fill(self, headings: Sequence[str], rows: Sequence[Sequence[str]], tips: Sequence[str] = ()) -> None:
        """`tips` has one for each row."""
        table = self.widget
        if (headings, rows) == self._shown:
            return
        self._shown = headings, rows
        table.rowCount, table.columnCount = len(rows), len(headings)
        table.setHorizontalHeaderLabels(list(headings))
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                if not table.item(number, column):
                    table.setItem(number, column, qt.QTableWidgetItem())
                item = table.item(number, column)
                item.setText(text)
                item.setToolTip(f"<p>{escape(tips[number] if tips else text)}</p>" if text else "")
                item.setTextAlignment(
                    qt.Qt.AlignVCenter | (qt.Qt.AlignHCenter if column else qt.Qt.AlignLeft)
                )
        header = table.horizontalHeader()
        header.setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        height = header.sizeHint.height() + 2 * table.frameWidth
        if self._stretched is None:
            height += table.horizontalScrollBar().sizeHint.height()
        else:
            header.setSectionResizeMode(self._stretched, qt.QHeaderView.Stretch)
        table.setFixedHeight(
            height + table.verticalHeader().defaultSectionSize * min(len(rows), _MOST_ROWS_SHOWN)
        )

    def choice(
        self, row: int, column: int, labels: Mapping[str, str], chosen: str, handler: Callable[[str], None]
    ) -> None:
        """Put a list in a cell."""
        combo = self.widget.cellWidget(row, column)
        if not combo:
            combo = qt.QComboBox(self.widget)
            combo.objectName = f"{self.widget.objectName}-{row}"
            combo.installEventFilter(self._no_wheel)
            combo.connect("activated(int)", lambda index: self._handlers[row, column](combo.itemData(index)))
            self.widget.setCellWidget(row, column, combo)
        self._handlers[row, column] = handler
        combo.enabled = len(labels) > 1
        offer(combo, labels)
        choose(combo, chosen)


def as_clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
