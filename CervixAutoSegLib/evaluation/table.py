"""A table of results, which a terminal, a spreadsheet, a page and the panel can each show."""

from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | int | float | None
Row = tuple[Cell, ...]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    note: str = ""

    @property
    def texts(self) -> list[list[str]]:
        return [
            [_text(cell, heading) for cell, heading in zip(row, self.headings, strict=True)]
            for row in self.rows
        ]


def _text(cell: Cell, heading: str) -> str:
    if not isinstance(cell, float):
        return "–" if cell is None else str(cell)
    if heading == "p" and cell < 0.001:
        return "< 0.001"
    decimals = 1 if heading.endswith("%") or abs(cell) >= 100 else 2 if abs(cell) >= 1 else 3
    return f"{cell:z.{decimals}f}"
