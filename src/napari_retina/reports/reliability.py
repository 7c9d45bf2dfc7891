"""Agreement statistics: the intraclass correlation, Bland and Altman's limits, and Cohen's kappa."""

from typing import NamedTuple

import numpy as np
import scipy

TWO_WAY = "ICC(2,1): two-way random effects, absolute agreement, single measurement"
ONE_WAY = "ICC(1,1): one-way random effects, single measurement"
MIN_SUBJECTS = 3


class Interval(NamedTuple):
    """An estimate with its 95 % interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def icc_two_way(ratings: np.ndarray) -> Interval:
    """Subjects by methods. The interval is McGraw and Wong's."""
    n, k = ratings.shape
    if n < MIN_SUBJECTS or np.ptp(ratings) == 0:
        return Interval()
    subjects, methods = k * ratings.mean(1).var(ddof=1), n * ratings.mean(0).var(ddof=1)
    residuals = ratings - ratings.mean(1, keepdims=True) - ratings.mean(0) + ratings.mean()
    error = (residuals**2).sum() / ((n - 1) * (k - 1))
    if error + methods < 1e-15 * subjects:
        return Interval(1, 1, 1)
    icc = (subjects - error) / (subjects + (k - 1) * error + k * (methods - error) / n)
    a, b = k * icc / (n * (1 - icc)) * methods, (1 + k * icc * (n - 1) / (n * (1 - icc))) * error
    with np.errstate(invalid="ignore", divide="ignore"):
        freedom = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
        lower, upper = scipy.special.fdtri(n - 1, freedom, 0.975), scipy.special.fdtri(freedom, n - 1, 0.975)
        rest = k * methods + (k * n - k - n) * error
        low = n * (subjects - lower * error) / (lower * rest + n * subjects)
    return Interval(icc, low, n * (upper * subjects - error) / (rest + n * upper * subjects))


def icc_one_way(groups: list[np.ndarray]) -> Interval:
    """Each subject's repeats, which need not be equally many."""
    n, sizes = len(groups), np.array([len(group) for group in groups])
    if n < MIN_SUBJECTS or np.ptp(everything := np.concatenate(groups)) == 0:
        return Interval()
    between = sum(len(group) * (group.mean() - everything.mean()) ** 2 for group in groups) / (n - 1)
    if not (within := within_variance(groups)):
        return Interval(1, 1, 1)
    k, freedom = (sizes.sum() - (sizes**2).sum() / sizes.sum()) / (n - 1), sizes.sum() - n
    ratios = (
        between
        / within
        * np.array([1, 1 / scipy.special.fdtri(n - 1, freedom, 0.975), scipy.special.fdtri(freedom, n - 1, 0.975)])
    )
    return Interval(*((ratios - 1) / (ratios + k - 1)))


def within_variance(groups: list[np.ndarray]) -> float:
    return sum(len(group) * group.var() for group in groups) / sum(len(group) - 1 for group in groups)


def limits_of_agreement(differences: np.ndarray) -> Interval:
    """The bias, and the limits that hold 95 % of the differences."""
    if len(differences) < 2:
        return Interval()
    bias, reach = differences.mean(), 1.96 * differences.std(ddof=1)
    return Interval(bias, bias - reach, bias + reach)


def cohens_kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Of two boolean arrays; NaN where both are all one value."""
    p, q = first.mean(), second.mean()
    by_chance = p * q + (1 - p) * (1 - q)
    return float(((first == second).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else np.nan
