"""Means and paired differences, each with its 95% confidence interval from Student's t."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

MEAN_HEADINGS = ("n", "Mean", "SD", "95% CI from", "95% CI to")
PAIRED_HEADINGS = ("Pairs", "Difference", "95% CI from", "95% CI to", "p")

Numbers = tuple[int | float | None, ...]
_NO_SPREAD = 1e-9  # below this, the values differ only by rounding


def mean_of(values: Sequence[float]) -> Numbers:
    """As `MEAN_HEADINGS`. What too few values leave undefined is None."""
    if len(values) < 2:
        return len(values), values[0] if values else None, None, None, None
    mean, deviation = float(np.mean(values)), float(np.std(values, ddof=1))
    reach = float(stdtrit(len(values) - 1, 0.975)) * deviation / len(values) ** 0.5
    return len(values), mean, deviation, mean - reach, mean + reach


def paired(pairs: Sequence[tuple[float, float]]) -> Numbers:
    """As `PAIRED_HEADINGS`, for the second minus the first. The test is two-tailed."""
    differences = [second - first for first, second in pairs]
    count, mean, deviation, low, high = mean_of(differences)
    if mean is None or deviation is None or deviation <= _NO_SPREAD:
        return count, mean, low, high, None
    t = abs(mean) / deviation * len(pairs) ** 0.5
    return count, mean, low, high, float(2 * stdtr(len(pairs) - 1, -t))
