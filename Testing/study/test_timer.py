from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from CervixAutoSegLib.study.timer import EditTimer, in_all


def played(*events):
    """A number is a sign of the user, (number, names...) an edit, and None a pause."""
    timer = EditTimer()
    for event in events:
        if isinstance(event, tuple):
            timer.book(event[1:], event[0])
        else:
            timer.stop() if event is None else timer.notice(event)
    return {name: (own.active_seconds, own.elapsed_seconds) for name, own in timer.timings.items()}


def test_it_counts_from_the_first_edit_to_the_last():
    assert played(90, 95, (100, "A"), 110, (125, "A"), 130, 150) == {"A": (25, 25)}


def test_a_break_is_elapsed_but_not_active():
    assert played((0, "A"), 10, 610, (615, "A")) == {"A": (15, 615)}


def test_a_pause_lasts_until_the_next_edit():
    assert played((0, "A"), (5, "A"), None, 10, 20, (25, "A"), (27, "A")) == {"A": (7, 27)}


def test_the_search_for_a_fault_is_booked_to_the_structure_that_has_it():
    assert played((0, "A"), (10, "A"), 30, 50, (60, "B"), (64, "A", "B")) == {"A": (12, 64), "B": (52, 54)}


def test_a_clock_that_is_set_back_takes_no_time_away():
    assert played((3600, "A"), (3610, "A"), (15, "A"), (20, "A"))["A"] == (15, 15)


@given(st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["", "A", "B"])), max_size=30))
def test_active_time_is_the_short_gaps_between_the_first_and_the_last_edit(events):
    timer, moments = EditTimer(), list(accumulate(gap for gap, _ in events))
    for moment, (_, name) in zip(moments, events, strict=True):
        timer.book([name], moment) if name else timer.notice(moment)
    edits = [number for number, (_, name) in enumerate(events) if name] or [0]
    total = in_all(list(timer.timings.values()))
    assert total.active_seconds == sum(gap for gap, _ in events[edits[0] + 1 : edits[-1] + 1] if gap <= 30)
    assert total.active_seconds <= total.elapsed_seconds
