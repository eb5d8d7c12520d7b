"""A comparison as tables in a terminal."""

from collections.abc import Iterable, Sequence

from rich.table import Table

from CervixAutoSegLib.cli.terminal import plain, plain_console, table_of
from CervixAutoSegLib.evaluation.metrics import DEFINITIONS
from CervixAutoSegLib.evaluation.pairing import quoted
from CervixAutoSegLib.evaluation.scores import METRICS
from CervixAutoSegLib.jobs.compare import Comparison

# The field, its heading and its format.
_SCORES = (*METRICS[:5], ("hd_slice_number", "HD on slice", "d"))
_EXTENTS = METRICS[5:]
_PROFILE = (
    ("z_mm", "z, mm", "z.1f"),
    ("reference_area_mm2", "Reference, mm²", ".0f"),
    ("test_area_mm2", "Test, mm²", ".0f"),
    ("dsc", "DSC", ".3f"),
    ("max_distance_mm", "Distance, mm", ".1f"),
    ("apl_mm", "APL, mm", ".0f"),
)


def print_comparison(comparison: Comparison, *, slices: bool = False) -> None:
    console = plain_console()
    rows = [
        (plain(p.reference if p.reference == p.test else f"{p.reference} = {p.test}"), p.agreement)
        for p in comparison.pairs
    ]
    for columns in (_SCORES, _EXTENTS):
        console.print(_table("Reference = test", columns, rows), "")
    for label, agreement in rows if slices else ():
        if agreement.slices:
            profile = [(str(each.slice_number), each) for each in agreement.slices]
            console.print(label, _table("Slice", _PROFILE, profile), "")
    remarks = [f"{label}: not defined, as {each.not_defined}." for label, each in rows if each.not_defined]
    remarks += [f"{each.question} Say so with --pair." for each in comparison.ambiguities]
    for side, names in (("reference", comparison.unpaired_references), ("test", comparison.unpaired_tests)):
        if names:
            remarks.append(f"Not paired in the {side}: {quoted(names)}.")
    for remark in (*remarks, *comparison.notes):
        console.print(plain(remark), soft_wrap=True)
    console.print(*DEFINITIONS.values(), f"The tolerance is {rows[0][1].tolerance_mm:g} mm.", style="dim")


def _table(
    heading: str, columns: Sequence[tuple[str, str, str]], rows: Iterable[tuple[str, object]]
) -> Table:
    cells = (
        [
            label,
            *(
                "-" if (value := getattr(row, field)) is None else f"{value:{style}}"
                for field, _, style in columns
            ),
        ]
        for label, row in rows
    )
    return table_of([heading, *(_in_two_lines(title) for _, title, _ in columns)], cells)


def _in_two_lines(heading: str) -> str:
    first, _, last = heading.rpartition(" ")
    return f"{first.rstrip(',')}\n{last}" if first else heading
