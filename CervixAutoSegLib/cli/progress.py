"""A progress bar on standard error, which leaves nothing behind."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from CervixAutoSegLib.contouring import result

_LOG_SECONDS = 60


@contextmanager
def progress_bar(*, logged: bool = False) -> Iterator[result.Progress]:
    """`logged` is for jobs of minutes or hours: without a terminal, they print a line now and then."""
    console, last = Console(stderr=True), ("", 0.0)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(
        *columns,
        *[TimeRemainingColumn()] * logged,
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task("", total=1)

    def progress(stage: str, share_done: float) -> None:
        nonlocal last
        now = stage.partition(":")[0], monotonic()
        if console.is_terminal:
            bar.update(task, description=stage, completed=share_done)
            bar.start()  # Only now, as under torchrun all but one process stay silent.
        elif logged and (now[0] != last[0] or now[1] - last[1] >= _LOG_SECONDS):
            print(f"{stage} ({share_done:.0%})", file=sys.stderr)
            last = now

    try:
        yield progress
    finally:
        bar.live.stop()
