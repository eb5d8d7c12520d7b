"""The equivalents of Ma's Tables 1 to 4 and of the paper's grade shares, from study records."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from CervixAutoSegLib.evaluation.scores import METRICS
from CervixAutoSegLib.evaluation.table import Row, Table
from CervixAutoSegLib.imaging.names import spelling_of
from CervixAutoSegLib.study.records import GRADES, SENIORITIES, Record
from CervixAutoSegLib.study.statistics import MEAN_HEADINGS, PAIRED_HEADINGS, mean_of, paired

_HEADINGS = {name: heading for name, heading, _ in METRICS}
MAS_METRICS = {name: _HEADINGS[name] for name in ("dsc", "msd_mm", "hd_mm", "hd95_mm")}
MODES = ("manual", "assisted")
_PAIRS = "Readings of one case are not independent, and nothing corrects for that or for the number of tests."


def with_one_spelling(records: Sequence[Record]) -> list[Record]:
    """Readers type one name in several ways; the first is kept."""
    structures, readers = dict[str, str](), dict[str, str]()
    return [
        replace(
            each,
            structure=structures.setdefault(spelling_of(each.structure), each.structure),
            reader=readers.setdefault(each.reading[1], each.reader),
        )
        for each in records
    ]


def tables_of(records: Sequence[Record]) -> dict[str, Table]:
    """By a name that suits a file."""
    return {
        "table-1-model": Table(
            "Table 1. The automatic contours against the reference",
            ("Structure", "Model", "Metric", *MEAN_HEADINGS),
            list(_model(records)),
            "Each case counts once, however many read it. A structure that the model missed is not in it.",
        ),
        "table-2-assistance": Table(
            "Table 2. Readers without and with assistance",
            (
                "Structure",
                "Readers",
                "Metric",
                "Manual",
                "Manual SD",
                "Assisted",
                "Assisted SD",
                *PAIRED_HEADINGS,
            ),
            list(_assistance(records)),
            f"The difference is assisted minus manual, for one reader on one case. {_PAIRS}",
        ),
        "table-3-readers": Table(
            "Table 3. Each reader and the model on each case",
            ("Structure", "Patient", "Drawn by", "How", *MAS_METRICS.values()),
            list(_readers(records)),
        ),
        "table-4-times": Table(
            "Table 4. Time for a structure",
            ("Structure", "Drawn by", "How", "Unit", *MEAN_HEADINGS),
            list(_times(records)),
            "A reader's time is active time. The model's is its whole run, for all of its structures.",
        ),
        "model-against-readers": Table(
            "The model against manual contours",
            ("Structure", "Readers", "Model", "Metric", *PAIRED_HEADINGS),
            list(_model_against_readers(records)),
            f"The difference is the model minus a reader, on one case. {_PAIRS}",
        ),
        "grades": Table(
            "Grades of the automatic contours",
            ("Structure", "n", *(f"Grade {grade}, %" for grade in GRADES)),
            list(_grades(records)),
            " ".join(f"{grade}: {meaning}." for grade, meaning in GRADES.items()),
        ),
        "editing-over-time": Table(
            "Editing over time",
            ("Structure", "Month", "n", "Active minutes", "DSC to the automatic contour"),
            list(_months(records)),
            "Means over assisted readings. Less editing can mean a better model, or less careful review.",
        ),
    }


def grouped(records: Iterable[Record], key: Callable[[Record], Any]) -> list[tuple[Any, list[Record]]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return sorted(groups.items())


def model_runs(records: Iterable[Record]) -> list[Record]:
    """One record for each case, structure and model."""
    runs = (each for each in records if each.model)
    ranked = sorted(runs, key=lambda each: bool(each.automatic_against_reference))
    return list({(each.scan, each.structure, model_of(each)): each for each in ranked}.values())


def model_of(record: Record) -> str:
    return f"{record.model} ({record.model_sha256[:8]})"


def by_seniority(records: Iterable[Record]) -> Iterator[tuple[str, str, list[Record]]]:
    for (structure, rank), own in grouped(records, lambda r: (r.structure, SENIORITIES.index(r.seniority))):
        yield structure, SENIORITIES[rank], own


def value_of(record: Record, metric: str) -> float | None:
    return record.active_seconds / 60 if metric == "minutes" else record.against_reference.get(metric)


def known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _model(records: Sequence[Record]) -> Iterator[Row]:
    for key, own in grouped(model_runs(records), lambda each: (each.structure, model_of(each))):
        for metric, heading in MAS_METRICS.items():
            if values := known(each.automatic_against_reference.get(metric) for each in own):
                yield *key, heading, *mean_of(values)


def _assistance(records: Sequence[Record]) -> Iterator[Row]:
    for structure, seniority, own in by_seniority(records):
        for metric, heading in (MAS_METRICS | {"minutes": "Active minutes"}).items():
            manual, assisted = (
                {r.reading: v for r in own if r.assisted == mode and (v := value_of(r, metric)) is not None}
                for mode in (False, True)
            )
            if manual or assisted:
                means = (number for each in (manual, assisted) for number in mean_of([*each.values()])[1:3])
                pairs = [
                    (value, assisted[reading]) for reading, value in manual.items() if reading in assisted
                ]
                yield structure, seniority, heading, *means, *paired(pairs)


def _readers(records: Sequence[Record]) -> Iterator[Row]:
    for (structure, patient, _), own in grouped(records, lambda r: (r.structure, r.patient_id, r.scan)):
        drawn = [(model_of(each), "automatic", each.automatic_against_reference) for each in model_runs(own)]
        ordered = sorted(own, key=lambda each: (each.assisted, each.reader))
        drawn += [(each.reader, MODES[each.assisted], each.against_reference) for each in ordered]
        yield from ((structure, patient, who, how, *map(of.get, MAS_METRICS)) for who, how, of in drawn if of)


def _times(records: Sequence[Record]) -> Iterator[Row]:
    for key, own in grouped(model_runs(records), lambda each: (each.structure, model_of(each))):
        yield *key, "automatic", "seconds", *mean_of(known(each.model_seconds for each in own))
    for structure, seniority, own in by_seniority(records):
        for assisted, same in grouped(own, lambda each: each.assisted):
            yield (
                structure,
                seniority,
                MODES[assisted],
                "minutes",
                *mean_of([r.active_seconds / 60 for r in same]),
            )


def _model_against_readers(records: Sequence[Record]) -> Iterator[Row]:
    models = grouped(model_runs(records), model_of)
    for structure, seniority, own in by_seniority(each for each in records if not each.assisted):
        for model, runs in models:
            automatic = {r.scan: r.automatic_against_reference for r in runs if r.structure == structure}
            for metric, heading in MAS_METRICS.items():
                both = ((value_of(each, metric), automatic.get(each.scan, {}).get(metric)) for each in own)
                if pairs := [(ours, its) for ours, its in both if ours is not None and its is not None]:
                    yield structure, seniority, model, heading, *paired(pairs)


def _grades(records: Sequence[Record]) -> Iterator[Row]:
    graded = [each for each in records if each.grade]
    groups = grouped(graded, lambda each: each.structure)
    for structure, own in groups + [("All", graded)] * (len(groups) > 1):
        yield structure, len(own), *(100 * fmean(each.grade == grade for each in own) for grade in GRADES)


def _months(records: Sequence[Record]) -> Iterator[Row]:
    for key, own in grouped((r for r in records if r.assisted), lambda r: (r.structure, f"{r.moment:%Y-%m}")):
        kept = known(each.against_automatic.get("dsc") for each in own)
        yield *key, len(own), fmean(each.active_seconds / 60 for each in own), fmean(kept) if kept else None
