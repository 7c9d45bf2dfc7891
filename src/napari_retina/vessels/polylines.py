"""Many polylines in one array, so that all of them are resampled, smoothed and summed at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy


@dataclass(frozen=True, eq=False)
class Polylines:
    """Each line has two points or more."""

    places: np.ndarray
    counts: np.ndarray

    @cached_property
    def first(self) -> np.ndarray:
        return self.last - self.counts + 1

    @cached_property
    def last(self) -> np.ndarray:
        return np.cumsum(self.counts) - 1

    @cached_property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def rank(self) -> np.ndarray:
        """Each point's position within its line."""
        return np.arange(len(self.places)) - self.first[self.owner]

    @cached_property
    def steps(self) -> np.ndarray:
        """From the point before; zero at a line's start."""
        return np.diff(self.places, prepend=0) * (self.rank > 0)

    @cached_property
    def along(self) -> np.ndarray:
        """The distance from the line's start."""
        total = np.cumsum(abs(self.steps))
        return total - total[self.first][self.owner]

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.along[self.last]

    @cached_property
    def shares(self) -> np.ndarray:
        """The length that each point stands for."""
        return (abs(self.steps) + abs(np.roll(self.steps, -1))) / 2

    @cached_property
    def tangents(self) -> np.ndarray:
        return unit(self.steps + np.roll(self.steps, -1))

    def span(self, line: int) -> slice:
        return slice(self.first[line], self.last[line] + 1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first, dtype=np.result_type(values, int)) if len(values) else values

    def means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """NaN for a line without weight."""
        return quotient(self.sums(np.where(weights > 0, values, 0) * weights), self.sums(weights))

    def bounds(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each line's first and last chosen point; its last and first point where none is chosen."""
        index = np.arange(len(chosen))
        return (
            np.minimum.reduceat(np.where(chosen, index, self.last[self.owner]), self.first),
            np.maximum.reduceat(np.where(chosen, index, self.first[self.owner]), self.first),
        )

    def filled(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Interpolate between each line's known values, and hold them to its ends. Zero where none is known."""
        if not known.any():
            return np.zeros_like(values)
        low, high = (bound[self.owner] for bound in self.bounds(known))
        return np.interp(np.arange(len(values)).clip(low, high), np.flatnonzero(known), values[known]) * (low <= high)

    def resampled(self, spacing: float) -> tuple["Polylines", np.ndarray]:
        """Evenly spaced lines, and where each new point lies among the old ones, as a fractional index."""
        even = Polylines(np.empty(0), np.maximum(np.round(self.lengths / spacing).astype(int), 1) + 1)
        rank = np.arange(even.counts.sum()) - even.first[even.owner]
        offsets = np.cumsum(self.lengths + 1) - self.lengths
        wanted = offsets[even.owner] + rank * (self.lengths / (even.counts - 1))[even.owner]
        index = np.arange(len(self.places))
        source = np.interp(wanted, offsets[self.owner] + self.along, index)
        source[even.first], source[even.last] = self.first, self.last
        return Polylines(np.interp(source, index, self.places), even.counts), source

    def blurred(self, values: np.ndarray, sigma: float, sharp: bool = False) -> np.ndarray:
        """Gaussian smoothing along each line that keeps its end values. ``sharp`` also keeps the radius of bends."""
        reach, gaps = int((4.5 if sharp else 3) * sigma + 1), (self.counts - 1)[self.owner]
        start, end = values[self.first][self.owner], values[self.last][self.owner]
        straight = start + (end - start) * self.rank / gaps
        # Past its ends a line continues as its own point reflection.
        owner = np.repeat(np.arange(len(self.counts)), self.counts + 2 * reach)
        half = (self.counts - 1)[owner]
        phase = (np.arange(len(owner)) - (self.first[owner] + (2 * owner + 1) * reach)) % (2 * half)
        padded = (values - straight)[self.first[owner] + np.minimum(phase, 2 * half - phase)] * np.sign(half - phase)
        smooth = scipy.ndimage.gaussian_filter1d(padded, sigma, truncate=3)
        if sharp:
            smooth += scipy.ndimage.gaussian_filter1d(padded - smooth, sigma, truncate=3)
        return straight + smooth[np.arange(len(values)) + (2 * self.owner + 1) * reach]

    def smoothed(self, sigma: float, sharp: bool = False) -> "Polylines":
        return Polylines(self.blurred(self.places, sigma, sharp), self.counts)


def unit(vectors: np.ndarray) -> np.ndarray:
    size = abs(vectors)
    return np.divide(vectors, size, out=np.ones_like(vectors), where=size > 0)


def quotient(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return part * (1 / np.where(whole > 0, whole, np.nan))
