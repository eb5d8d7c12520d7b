"""The `cervixautoseg` command. Subcommands import their work when they run, so that help is instant."""

import io
import signal
import sys

import typer

from CervixAutoSegLib.cli.compare import compare
from CervixAutoSegLib.cli.contour import contour
from CervixAutoSegLib.cli.convert import convert
from CervixAutoSegLib.cli.demo import demo
from CervixAutoSegLib.cli.evaluate import evaluate
from CervixAutoSegLib.cli.inspect import inspect
from CervixAutoSegLib.cli.phantoms import phantoms
from CervixAutoSegLib.cli.process import tune_process
from CervixAutoSegLib.cli.study import study
from CervixAutoSegLib.cli.train import train
from CervixAutoSegLib.cli.train_starter import train_starter
from CervixAutoSegLib.errors import FORESEEN, explained

app = typer.Typer(
    help="Draft cervical cancer radiotherapy contours for a physician to review. Not a medical device.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks print local variables, patient names among them
)
for command in (demo, inspect, contour, convert, compare, train, evaluate, study, phantoms, train_starter):
    app.command()(command)


def main() -> None:
    tune_process()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except FORESEEN as error:
        sys.exit(explained(error))
