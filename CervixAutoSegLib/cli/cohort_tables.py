"""A surveyed archive, a plan and a model's scores in a terminal."""

from collections.abc import Mapping, Sequence

from CervixAutoSegLib.cli.terminal import plain_console, print_lines, table_of
from CervixAutoSegLib.evaluation.scores import METRICS, Score, as_text, summarise

_SHOWN = METRICS[:5]


def print_scores(groups: Mapping[str, Sequence[Score]]) -> None:
    console = plain_console()
    for title, scores in groups.items():
        for target, own in summarise(scores).items():
            spreads = [(heading, own[metric], style) for metric, heading, style in _SHOWN]
            spreads += [("DSC, a miss as 0", own["dsc_with_misses"], ".3f")] * bool(own["missed"])
            spreads += [(f"DSC of {name}", each, ".3f") for name, each in own.get("networks", {}).items()]
            print_lines(["", f"{title}. {target}: {own['cases']} scored, {own['missed']} missed"])
            rows = ((heading, *as_text(spread, style)) for heading, spread, style in spreads)
            console.print(table_of(("", "Mean ± SD", "Median"), rows))
