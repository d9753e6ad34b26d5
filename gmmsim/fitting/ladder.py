"""The maxima for each number of components, found as they are needed, and the best number."""

from dataclasses import replace
from typing import Any

import numpy as np

from gmmsim.fitting.checks import AUTO, can_fit
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Mixture
from gmmsim.mixture.best_fit import climbs
from gmmsim.mixture.likelihood import Maximum

# `auto` stops once so many numbers of components in a row are no better.
_PATIENCE = 2
_HOPELESS = 6.0  # in BIC
# A component of fewer rows is an accident, if it is within so many stds of another.
_FEW_ROWS, _WITHIN = 10, 4.0


class Ladder:
    """A long column is climbed as a fine histogram, and only the chosen number on every row."""

    def __init__(self, standard: Standardised, starts: int | None) -> None:
        self.standard, self._starts, sample = standard, starts, standard.sample
        is_line = sample.x.shape[1] == 1
        self._climbed = sample.summary(np.random.default_rng(0)) if is_line else sample
        self._found: dict[int, list[Maximum]] = {}
        self._glanced: set[int] = set()

    def maxima(self, count: int, *, insist: bool = False) -> list[Maximum]:
        """The best first; none if every one is degenerate."""
        if count not in self._found or count in self._glanced:
            covariance = self.standard.covariance
            found = climbs.maxima(self._climbed, count, covariance, self._starts, insist=insist)
            self._keep(count, found)
            self._glanced.discard(count)
        return self._found[count]

    def finished(self, count: int, *, is_chosen: bool = False) -> list[Maximum]:
        """On every row. A number that `best` chose was not chosen for its accidents."""
        sample, found = self.standard.sample, self.maxima(count)
        found = (is_chosen and self._sound(count)) or found
        if self._climbed is sample:
            return found
        data, covariance = sample.observations(), self.standard.covariance
        found = [climbs.finish(data, sample.n, each.mixture, covariance) for each in found]
        found = [replace(each, mixture=each.mixture.ordered()) for each in found]
        return sorted(found, key=lambda each: -each.log_likelihood)

    def best(self, counts: range) -> int:
        """The number with the least BIC."""
        best = counts[0]
        self.maxima(best, insist=len(counts) == 1)
        for count in counts[1:]:
            if not can_fit(self.standard.own, count, self.standard.covariance):
                break
            if not (counts is AUTO and self._is_hopeless(count, best)):
                self.maxima(count)
            best = min(best, count, key=self._bic)
            if counts is AUTO and count >= best + _PATIENCE:
                break
        return best

    def best_split(self) -> Mixture | None:
        """Of those that were tried with more than one component."""
        counts = [count for count in self._found if count > 1 and self._sound(count)]
        return self._sound(min(counts, key=self._bic))[0].mixture if counts else None

    def table(self) -> list[dict[str, Any]]:
        rows = []
        for count in sorted(self._found):
            row: dict[str, Any] = {"components": count, "log_likelihood": None, "bic": None}
            for best in self._sound(count)[:1]:
                row["log_likelihood"] = best.log_likelihood - self.standard.jacobian
                row["bic"] = self._bic(count)
            rows.append(row)
        return rows

    def _keep(self, count: int, found: list[Maximum]) -> None:
        standard = self.standard
        if self._climbed is not standard.sample:
            found = [
                replace(each, log_likelihood=standard.log_likelihood(each.mixture))
                for each in found
            ]
        self._found[count] = found

    def _is_hopeless(self, count: int, best: int) -> bool:
        """Whether a glance falls short by more than a search could make up.

        Most of the time would otherwise go on the flat likelihood of too many components.
        """
        standard = self.standard
        if count in self._found or count <= 2 or self._climbed.x.shape[1] > 1:
            return False
        self._keep(count, climbs.glance(self._climbed, count, standard.covariance, self._starts))
        self._glanced.add(count)
        return self._bic(count) > self._bic(best) + _HOPELESS

    def _bic(self, count: int) -> float:
        found = self._sound(count)
        return self.standard.bic(count, found[0].log_likelihood) if found else np.inf

    def _sound(self, count: int) -> list[Maximum]:
        return [each for each in self._found[count] if not self._is_accident(each.mixture)]

    def _is_accident(self, mixture: Mixture) -> bool:
        """A few close rows can always be had, and BIC does not allow for looking for them."""
        n, count = self.standard.sample.n, len(mixture.weights)
        is_small = mixture.weights * n < min(_FEW_ROWS + mixture.d, n / count / 2)
        gaps = mixture.means.T - mixture.means[:, :, None]
        distances = np.linalg.norm(np.linalg.solve(mixture.factors, gaps), axis=1)
        return bool((is_small & ((distances < _WITHIN).sum(axis=0) > 1)).any())
