"""Going through an archive once, to learn which cases it holds and what must be left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.dicom_archive import find_in_dicom
from CervixAutoSegLib.cohort.file_archive import IMAGES, LABELS, find_in_files
from CervixAutoSegLib.cohort.found import LeftOut, Names
from CervixAutoSegLib.cohort.targets import Parts, Wanted
from CervixAutoSegLib.contouring.result import Progress, no_progress
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.pairing import quoted

Cohort = Path | str | Sequence[Path | str]  # a folder, or DICOM files
_MOST_LISTED = 30


@dataclass(frozen=True, eq=False)
class Survey:
    targets: tuple[Wanted, ...]
    modality: str | None  # None for files that do not say, and are not CT
    cases: tuple[Case, ...]
    left_out: tuple[LeftOut, ...]
    names: Counter[str]  # in how many structure sets or label files each name was seen

    @property
    def patients(self) -> set[str]:
        return {case.patient for case in self.cases}

    @property
    def description(self) -> str:
        kind = f"{self.modality} " if self.modality else ""
        return f"{len(self.cases)} usable {kind}cases of {len(self.patients)} patients"

    @property
    def lines(self) -> list[str]:
        """For the person who runs it. They may name a folder, so they are stored nowhere."""
        lines = [f"Found {self.description}."]
        for target in self.targets:
            matches = self.matches(target.name)
            names = ", ".join(f'"{" + ".join(parts)}" in {count}' for parts, count in matches.most_common())
            lacking = len(self.cases) - matches.total()
            lines.append(
                f"  {target.name}: {names or 'in no case'}" + f"; unknown in {lacking}" * bool(lacking)
            )
        lines += [f"  Other names: {quoted(self.unused_names)}"] * bool(self.unused_names)
        lines += ["Left out:"] * bool(self.left_out)
        for each in self.left_out:
            place = f" in {each.folder}" if each.folder else ""
            lines.append(f"  {each.patient or 'No patient ID'}, {each.what}{place}: {each.reason}")
        return lines

    def matches(self, target: str) -> Counter[Parts]:
        """In how many cases each name stood for `target`."""
        return Counter(parts for case in self.cases if (parts := case.source.matched.get(target)))

    @property
    def unused_names(self) -> list[str]:
        """The commonest of them, first."""
        used = {name for target in self.targets for parts in self.matches(target.name) for name in parts}
        return [name for name, _ in self.names.most_common() if name not in used][:_MOST_LISTED]

    def require_cases_of(self, targets: Sequence[str]) -> None:
        """At least one of `targets` must be in some case."""
        if not any(map(self.matches, targets)):
            names = f"; the archive's names are {quoted(self.unused_names)}" if self.unused_names else ""
            raise InputError(
                f"No usable case has {' or '.join(targets)}{names}. Give its names there as "
                f"--target {targets[0]}=ALIAS,..."
            )

    def without(self, reasons: dict[Case, str]) -> "Survey":
        left_out = (case.source.left_out(reason) for case, reason in reasons.items())
        cases = tuple(case for case in self.cases if case not in reasons)
        return replace(self, cases=cases, left_out=(*self.left_out, *left_out))


def survey(
    cohort: Cohort,
    targets: Sequence[Wanted],
    *,
    modality: str | None = None,
    b_value: float | None = None,
    progress: Progress = no_progress,
) -> Survey:
    """Every case is read, so whatever is listed can be used. By default the commonest modality is taken."""
    advance = partial(progress, "Reading the archive")
    root = Path(cohort) if isinstance(cohort, str | PathLike) else None
    if root and not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    advance(0)
    finds = (
        find_in_files(root, targets, modality, advance)
        if root and (root / IMAGES).is_dir()
        else find_in_dicom(root or cohort, targets, modality, b_value, advance)
    )
    cases, left_out, names = [], [], Counter[str]()
    for found in finds:
        if isinstance(found, Names):
            names.update(found.names)
        elif isinstance(found, LeftOut):
            left_out.append(found)
        else:
            try:
                cases.append(Case.of(*found))
            except InputError as error:
                left_out.append(found[0].left_out(str(error)))
    if not (cases or left_out):
        raise InputError(f"{root or 'The cohort'} holds neither DICOM nor cases in {IMAGES}/ and {LABELS}/.")
    if cases and modality is None:
        modality = Counter(case.source.modality for case in cases).most_common(1)[0][0]
    whole = Survey(tuple(targets), modality, tuple(cases), tuple(left_out), names)
    return whole.without(_unfit(cases, modality))


def _unfit(cases: Sequence[Case], modality: str | None) -> dict[Case, str]:
    """A scan that is there twice could land on both sides of a split."""
    reasons, first = {}, dict[str, Case]()
    for case in sorted(cases, key=lambda case: -len(case.outlines)):
        if (own := case.source.modality) != modality:
            reasons[case] = f"It is {_named(own)}, and the cohort is {_named(modality)}."
        elif (twin := first.setdefault(case.image_digest, case)) is not case:
            reasons[case] = f"It is the same image as {twin.source.title}."
    return reasons


def _named(modality: str | None) -> str:
    return modality or "not in Hounsfield units"
