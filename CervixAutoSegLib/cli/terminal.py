"""Printing users' text as text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table


def plain_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def plain(text: str) -> str:
    """A name may hold control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)


def print_lines(lines: Iterable[str]) -> None:
    print("\n".join(map(plain, lines)), flush=True)


def table_of(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A column of names, and columns of numbers."""
    numbers = (Column(title, justify="right", no_wrap=True) for title in headings[1:])
    names = Column(headings[0], overflow="fold")
    table = Table(names, *numbers, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for row in rows:
        table.add_row(*map(plain, row))
    return table
