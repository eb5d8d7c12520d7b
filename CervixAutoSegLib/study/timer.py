"""How long contours were worked on. The clock is passed in, so nothing here waits or ticks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

IDLE_SECONDS = 30  # a longer stretch with no sign of the user is a break


@dataclass(frozen=True)
class Timing:
    """One structure's. Moments are seconds since 1970."""

    first_edit: float
    last_edit: float
    active_seconds: float = 0.0
    edits: int = 0

    @property
    def elapsed_seconds(self) -> float:
        return max(self.last_edit - self.first_edit, self.active_seconds)


@dataclass
class EditTimer:
    """The active time that leads up to an edit is booked to what was edited, as looking is part of editing.

    So counting starts with the first edit and ends with the last, and nobody has to stop it.
    """

    timings: Mapping[str, Timing] = field(default_factory=dict)
    _last_sign: float | None = None  # None while stopped
    _unbooked_seconds: float = 0.0

    def is_counting(self, now: float) -> bool:
        return self._last_sign is not None and 0 <= now - self._last_sign <= IDLE_SECONDS

    @property
    def is_stopped(self) -> bool:
        return self._last_sign is None

    def notice(self, now: float) -> None:
        """The user moved the mouse or went to another slice."""
        if self._last_sign is not None:
            self._unbooked_seconds += (now - self._last_sign) * self.is_counting(now)
            self._last_sign = now

    def book(self, structures: Sequence[str], now: float) -> None:
        """An edit, an undo or a redo. One that changes several structures is shared among them."""
        self.notice(now)
        share, changed = self._unbooked_seconds / len(structures), {}
        for name in structures:
            own = self.timings.get(name, Timing(now - share, now))
            changed[name] = replace(
                own, last_edit=now, active_seconds=own.active_seconds + share, edits=own.edits + 1
            )
        self.timings, self._last_sign, self._unbooked_seconds = {**self.timings, **changed}, now, 0.0

    def stop(self) -> None:
        """Until the next edit."""
        self._last_sign, self._unbooked_seconds = None, 0.0


def in_all(timings: Sequence[Timing]) -> Timing:
    return Timing(
        min((each.first_edit for each in timings), default=0),
        max((each.last_edit for each in timings), default=0),
        sum(each.active_seconds for each in timings),
        sum(each.edits for each in timings),
    )
