"""Finding the image series among files. Only headers are read."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from CervixAutoSegLib.dicom.b_values import nominal_b_values
from CervixAutoSegLib.dicom.elements import damaged
from CervixAutoSegLib.dicom.headers import Frame, Header
from CervixAutoSegLib.dicom.kinds import Kind, kind_of, main_frames, records_b_values
from CervixAutoSegLib.dicom.search import search
from CervixAutoSegLib.dicom.stack import NoVolumeError, Stack, describe_slice, stack_frames
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid

_DIFFUSION = ("dwi", "computed-dwi")
_MOST_LOCALISERS = 2  # from the front and from the side


@dataclass(frozen=True, eq=False)
class Series:
    """A series that cannot be used is listed too: `problem` says why, and `grid` raises that."""

    uid: str
    kind: Kind
    description: str
    date: str  # YYYYMMDD
    patient_id: str
    frame_of_reference_uid: str
    b_values: tuple[float, ...]  # ascending; none unless it is diffusion and they are recorded
    headers: tuple[Header, ...] = field(repr=False)
    stacked: Stack | None = field(default=None, repr=False)
    problem: str | None = None
    is_picture: bool = False  # a localiser, screen capture, mosaic or lone slice: no volume, even if sound
    notes: tuple[str, ...] = ()
    companions: tuple[Series, ...] = field(default=(), repr=False)  # its other b-values, filed as series

    @property
    def modality(self) -> str:
        """As `Scan.modality`: "CT", "DWI", or else DICOM's own code."""
        return "DWI" if self.kind in _DIFFUSION else self.headers[0].modality

    @property
    def number(self) -> str:
        return self.headers[0].series_number

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(header.path for header in self.headers)

    @property
    def stack(self) -> Stack:
        if self.problem or not self.stacked:
            raise InputError(self.problem)
        return self.stacked

    @property
    def grid(self) -> Grid:
        return self.stack.grid

    @property
    def title(self) -> str:
        """Tells it from the patient's other scans in a table. A description may name her."""
        return " ".join(filter(None, (self.modality, self.number, self.date)))

    @property
    def label(self) -> str:
        """How messages name it."""
        weighting = f", b = {', '.join(f'{b:g}' for b in self.b_values)}" if self.b_values else ""
        return f"{self.uid} ({self.modality} {self.description!r}{weighting})"


def find_series(source: Path | Iterable[Path]) -> list[Series]:
    """The image series in a folder, searched recursively, or among files; by patient, date and number."""
    return series_in(search(source))


def series_in(found: Sequence[Header]) -> list[Series]:
    """`find_series` for headers that are already read."""
    by_uid = defaultdict(list)
    for header in found:
        if header.series_uid and header.is_image:
            by_uid[header.series_uid].append(header)
    everyone = [_series(headers) for headers in by_uid.values()]
    nameless = [header for header in found if header.problem and not header.series_uid]
    everyone = [_beside_unreadable_files(series, everyone, nameless) for series in everyone]
    everyone = [replace(s, kind="computed-dwi") if _made_from_sibling(s, everyone) else s for s in everyone]
    everyone = [replace(series, companions=_companions(series, everyone)) for series in everyone]
    return sorted(everyone, key=lambda series: (series.patient_id, series.date, series.number.zfill(12)))


def preferred(fitting: list[Series], b_value: float | None) -> list[Series]:
    """Drop what nobody would mean. A damaged series stays, so that another is never taken in its place."""
    fitting = [series for series in fitting if not series.is_picture] or fitting
    acquired = {series.frame_of_reference_uid for series in fitting if series.kind == "dwi"}
    fitting = [s for s in fitting if s.kind != "computed-dwi" or s.frame_of_reference_uid not in acquired]
    if all(series.uid in {each.uid for each in fitting[0].companions} for series in fitting[1:]):
        if len(fitting) > 1 and b_value is not None:
            return [min(fitting, key=lambda series: abs(series.b_values[0] - b_value))]
        return [max(fitting, key=lambda series: series.b_values)]
    return fitting


def _series(headers: list[Header]) -> Series:
    headers = sorted(headers, key=lambda header: not header.frames)
    first = headers[0]
    frames = main_frames([frame for header in headers for frame in header.frames])
    kind = kind_of(first, frames)
    nominal = {}
    if kind in _DIFFUSION and records_b_values(frames):
        nominal = nominal_b_values(frame.b_value or 0 for frame in frames)  # b = 0 often goes unrecorded
        frames = [replace(frame, b_value=nominal[frame.b_value or 0]) for frame in frames]
    series = Series(
        first.series_uid,
        kind,
        first.description,
        first.date,
        first.patient_id,
        first.frame_of_reference_uid,
        b_values=tuple(sorted(set(nominal.values()))),
        headers=tuple(headers),
    )
    try:
        _check_files(series, frames)
        stack = stack_frames(frames, repeated=kind in _DIFFUSION)
        notes = stack.notes + _check_repeats(series, stack)
    except (InputError, OSError) as error:
        is_picture = isinstance(error, NoVolumeError) or _too_little_for_a_volume(headers)
        return replace(series, problem=str(error), is_picture=is_picture)
    return replace(series, stacked=stack, notes=notes, is_picture=len(stack.slices) == 1)


def _too_little_for_a_volume(headers: Sequence[Header]) -> bool:
    name = headers[0].class_name
    return "Secondary Capture" in name or (len(headers) <= _MOST_LOCALISERS and "Enhanced" not in name)


def _check_files(series: Series, frames: Sequence[Frame]) -> None:
    for header in series.headers:
        if header.problem:
            raise InputError(header.problem)
    if not frames:
        raise NoVolumeError(
            f"Series {series.label} is a localiser, a screen capture or another picture that is no volume."
        )
    if "MOSAIC" in frames[0].image_type:
        raise NoVolumeError(
            f"Series {series.label} is stored as mosaics, which are not read; "
            "export it as single slices or enhanced DICOM, or use the scanner's trace-weighted series."
        )
    used = {frame.path for frame in frames}
    for header in series.headers:
        if not header.frames and header.sop_class == frames[0].sop_class:
            raise damaged(header.path, "it lacks its position, orientation or pixel size")
        identity = header.patient_id, header.frame_of_reference_uid
        if header.path in used and identity != (series.patient_id, series.frame_of_reference_uid):
            raise InputError(
                f"{header.path} is of patient {identity[0]!r}, frame of reference {identity[1]}, but its "
                f"series of {series.patient_id!r}, frame of reference {series.frame_of_reference_uid}."
            )
    instances: dict[object, Frame] = {}
    numbered = len({frame.instance for frame in frames}) > 1
    for frame in frames:
        twin = instances.setdefault((frame.instance, frame.index), frame)
        if numbered and twin.position != frame.position and twin.path.parent != frame.path.parent:
            raise InputError(
                f"{twin.path.parent} and {frame.path.parent} hold different scans under one series UID; "
                "open one of the two folders."
            )


def _check_repeats(series: Series, stack: Stack) -> tuple[str, ...]:
    """Every slice needs every b-value. One that only lacks a direction or a repeat gets a note."""
    counts = [Counter(frame.b_value if series.b_values else None for frame in each) for each in stack.slices]
    notes = []
    for b in series.b_values or (None,):
        found = [count[b] for count in counts]
        if min(found) < max(found):
            place = describe_slice(stack.grid, found.index(min(found)))
            weighting = "" if b is None else f" at b = {b:g}"
            message = f"Series {series.uid} has {min(found)} of {max(found)} images{weighting} on {place}"
            if b is None or not min(found):
                raise InputError(f"{message}; export it again.")
            notes.append(f"{message}.")
    return tuple(notes)


def _beside_unreadable_files(
    series: Series, everyone: Sequence[Series], nameless: Sequence[Header]
) -> Series:
    """Decide whether a file too damaged to name its series was one of this one's."""
    first = series.headers[0]
    nameless = [header for header in nameless if header.sop_class in ("", first.sop_class)]
    folders = {path.parent for path in series.files} if nameless else set()
    if not (nameless := [header for header in nameless if header.path.parent in folders]):
        return series
    incomplete = not series.stacked or series.stacked.has_gap
    alone = not any(
        other is not series
        and other.headers[0].sop_class == first.sop_class
        and other.files[0].parent in folders
        for other in everyone
    )
    for header in nameless:
        if incomplete or (alone and header.was_dicom):
            return replace(series, problem=header.problem)
    note = (
        f"{nameless[0].path.name} could not be read; if it was an end slice of this series, that is missing."
    )
    return replace(series, notes=(*series.notes, note))


def _same_protocol(series: Series, other: Series) -> bool:
    """Whether two acquired diffusion series differ in their b-values alone."""
    return (
        series.kind == other.kind == "dwi"
        and bool(series.b_values and other.b_values)
        and not set(series.b_values) & set(other.b_values)
        and not (series.problem or other.problem)
        and (series.patient_id, series.date) == (other.patient_id, other.date)
        and series.frame_of_reference_uid == other.frame_of_reference_uid
        and series.headers[0].timing == other.headers[0].timing
        and series.grid.matches(other.grid)
    )


def _made_from_sibling(series: Series, everyone: Sequence[Series]) -> bool:
    """A computed image carries the acquisition time of the multi-b series that it was made from."""
    time = series.headers[0].acquisition_time
    return len(series.b_values) == 1 and any(
        len(other.b_values) > 1
        and _same_protocol(series, other)
        and time in {header.acquisition_time for header in other.headers}
        and "DERIVED" in series.stack.slices[0][0].image_type
        for other in everyone
    )


def _companions(series: Series, everyone: Sequence[Series]) -> tuple[Series, ...]:
    if len(series.b_values) != 1:
        return ()
    others = [other for other in everyone if len(other.b_values) == 1 and _same_protocol(series, other)]
    repeats = len({other.b_values for other in others}) < len(others)  # Which belong together is unknown.
    return () if repeats else tuple(others)
