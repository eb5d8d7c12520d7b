"""Cases in a planning system's export. One patient's headers are in memory at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

from pydicom.uid import RTStructureSetStorage

from CervixAutoSegLib.cohort.found import Found, Labelled, LeftOut, Names, Source
from CervixAutoSegLib.cohort.targets import Parts, Wanted
from CervixAutoSegLib.dicom.contours import BETWEEN_SLICES
from CervixAutoSegLib.dicom.headers import Header
from CervixAutoSegLib.dicom.patients import Patients, without_folders
from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.rtstruct import Summary, read_rtstruct, summarise_rtstruct
from CervixAutoSegLib.dicom.search import each_header
from CervixAutoSegLib.dicom.series import Series, find_series, preferred, series_in
from CervixAutoSegLib.errors import FORESEEN, InputError, explained
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.models.catalogue import PROVENANCE


@dataclass(frozen=True, eq=False)
class _Drawing:
    """One target in one structure set."""

    path: Path
    summary: Summary
    parts: Parts
    mask: Mask

    @property
    def rank(self) -> tuple[bool, str]:
        return self.summary.approval == "APPROVED", self.summary.saved


def find_in_dicom(
    root: Path | Iterable[Path | str],
    targets: Sequence[Wanted],
    modality: str | None,
    b_value: float | None,
    progress: Callable[[float], None],
) -> Iterator[Found]:
    patients = Patients.among(each_header(root))
    for header in patients.nameless:
        reason = without_folders(str(header.problem), [header])
        yield LeftOut(header.patient_id, "a file", reason, header.path.parent)
    for share_done, patient, headers in patients.each():
        progress(share_done)
        for found in _of_patient(patient, headers, targets, modality, b_value):
            if isinstance(found, LeftOut):
                found = replace(found, reason=without_folders(found.reason, headers))
            yield found


def _of_patient(
    patient: str,
    headers: Sequence[Header],
    targets: Sequence[Wanted],
    modality: str | None,
    b_value: float | None,
) -> Iterator[Found]:
    everyone = series_in(headers)
    paths = [each.path for each in headers if each.sop_class == RTStructureSetStorage and each.series_uid]
    unrelated = 0
    drawings: dict[Series, dict[str, list[_Drawing]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        try:
            summary = summarise_rtstruct(path)
            drawn_on = {each.modality for each in everyone if each.uid in summary.series_uids}
            if modality and drawn_on and modality not in drawn_on and not _names_for(targets, summary):
                unrelated += 1  # Listing each patient's other examinations would bury what matters.
                continue
            yield Names(summary.names)
            series, drawn, remarks = _read_set(path, summary, everyone, targets, modality, b_value)
        except FORESEEN as error:
            yield LeftOut(patient, path.name, explained(error))
            continue
        for target in targets:
            try:
                if chosen := target.among(drawn):
                    drawings[series][target.name].append(_Drawing(path, summary, *chosen))
                elif reasons := [remarks[name] for name in _names_for([target], summary) if name in remarks]:
                    raise InputError(" ".join(reasons))
            except InputError as error:
                yield LeftOut(patient, f"{target.name} in {path.name}", str(error))
    if unrelated == len(paths):
        yield LeftOut(
            patient,
            f"{len(everyone)} series",
            f"There is no structure set{f' on {modality}' if paths else ''}.",
        )
    for series, by_target in drawings.items():
        yield from _case(series, by_target, b_value)


def _read_set(
    path: Path,
    summary: Summary,
    everyone: Sequence[Series],
    targets: Sequence[Wanted],
    modality: str | None,
    b_value: float | None,
) -> tuple[Series, dict[str, Mask], dict[str, str]]:
    """The series, the usable masks that may be targets, and why each other such name is of no use."""
    if summary.approval == "REJECTED":
        raise InputError("It was rejected.")
    if not (names := _names_for(targets, summary)):
        raise InputError("None of its names fits a target.")
    series, is_named = _drawn_on(summary, everyone, modality, b_value)
    read = read_rtstruct(path, series, only=names)
    if not is_named and any(BETWEEN_SLICES in note for note in read.notes):
        raise InputError("The series that it was drawn on is not in the export.")
    remarks = {name: f"{name!r} {reason}." for name, reason in read.skipped}
    if summary.approval != "APPROVED":
        drafts = filter(_is_unedited_draft, read.structures)
        remarks |= {each.name: f"{each.name!r} is a model's draft that nobody edited." for each in drafts}
    return series, {each.name: each.mask for each in read.structures if each.name not in remarks}, remarks


def _names_for(targets: Sequence[Wanted], summary: Summary) -> list[str]:
    """All that could stand for a target, since the best fit may turn out to be empty."""
    joined = {name for target in targets for parts in target.candidates(summary.names)[0] for name in parts}
    return [n for n in summary.names if n in joined or any(any(each.candidates([n])) for each in targets)]


def _is_unedited_draft(structure: Structure) -> bool:
    return structure.algorithm == "AUTOMATIC" and bool(PROVENANCE.search(structure.provenance))


def _drawn_on(
    summary: Summary, everyone: Sequence[Series], modality: str | None, b_value: float | None
) -> tuple[Series, bool]:
    """The series, and whether the set names it. An ADC map stands for the diffusion series on its grid."""
    in_frame = [each for each in everyone if each.frame_of_reference_uid in summary.frame_of_reference_uids]
    named = [each for each in everyone if each.uid in summary.series_uids]
    found = named or [each for each in in_frame if not each.is_picture]
    if not found:
        raise InputError("The series that it was drawn on is not in the export.")
    fitting = [each for each in found if modality in (None, each.modality)]
    if modality == "DWI" and [each.kind for each in named] in (["adc"], ["computed-dwi"]):
        diffusion = (each for each in in_frame if each.modality == "DWI" and not each.problem)
        fitting = [each for each in diffusion if each.grid.matches(named[0].grid)]
    if not fitting:
        raise InputError(f"It was drawn on {found[0].modality}, not {modality}.")
    series, *others = preferred(fitting, b_value)
    if others:
        raise InputError(f"It does not say which of {len(others) + 1} series it was drawn on.")
    return series, bool(named)


def _case(series: Series, by_target: Mapping[str, list[_Drawing]], b_value: float | None) -> Iterator[Found]:
    """Each target comes from an approved structure set if there is one, and from the latest of those."""
    patient, label = series.patient_id, series.title
    chosen = {}
    for name, drawings in by_target.items():
        best = max(drawings, key=lambda each: each.rank)
        rivals = [each for each in drawings if not each.mask.same_voxels(best.mask)]
        if tied := [each.path.name for each in rivals if each.rank == best.rank]:
            reason = f"{best.path.name} and {tied[0]} differ, and neither is approved or later; remove one."
            yield LeftOut(patient, f"{name} on {label}", reason)
            continue
        chosen[name] = best
        for each in rivals:
            why = "is approved" if best.rank[0] > each.rank[0] else "is later"
            yield LeftOut(patient, f"{name} in {each.path.name}", f"{best.path.name} {why}.")
    if not chosen:
        return
    try:
        labelled = Labelled(read_scan(series, b_value=b_value), {n: each.mask for n, each in chosen.items()})
    except FORESEEN as error:
        yield LeftOut(patient, label, explained(error))
        return
    files = tuple(str(file) for each in (series, *series.companions) for file in each.files)
    load = partial(_load, files, series.uid, b_value, {n: (d.path, d.parts) for n, d in chosen.items()})
    yield Source(patient, label, series.modality, {n: d.parts for n, d in chosen.items()}, load), labelled


def _load(
    files: Sequence[str], uid: str, b_value: float | None, sets: Mapping[str, tuple[Path, Parts]]
) -> Labelled:
    series = next((each for each in find_series(map(Path, files)) if each.uid == uid), None)
    if series is None:
        raise InputError("Its files have gone from the archive.")
    masks = {}
    for name, (path, parts) in sets.items():
        if len(structures := read_rtstruct(path, series, only=parts).structures) != len(parts):
            raise InputError(f"{path.name} has changed.")
        masks[name] = reduce(Mask.union, (each.mask for each in structures))
    return Labelled(read_scan(series, b_value=b_value), masks)
