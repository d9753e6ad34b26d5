"""The n at which the students of several teachers, pooled, meet a success rule."""

import math
from dataclasses import dataclass, field

import numpy as np

from gmmsim.experiments.committee.theory.replica.student import Student
from gmmsim.spec.prediction import Prediction

_REFINEMENTS = 2
# The quadrature has settled once four times the points move n* by less than this factor.
# Most of that move is the error of the fewer.
_SETTLED = 1.08
# As factors: the least step in n, and the widest gap within which n* is interpolated.
_STRIDE, _BRACKET = 1.2, 1.25
# A teacher whose every draw is this many times the threshold is not followed to fewer samples.
_HOPELESS = 1.3
# The learning curve begins this far above the first guess. n* is sought this far above that.
_ABOVE_THE_GUESS, _FURTHEST = 16, 1e6

NAME = "replica theory"
NOT_SETTLED = "The quadrature has not settled: more points still move n*."
_NO_FIXED_POINT = (
    "No fixed point was found where the rule would be met. The loss may have no minimum near the "
    "teacher there."
)


class _Withheld(Exception):
    """Its text says why."""


@dataclass
class _Pool:
    """`quantiles` has the metric's, at the level, for each n that has been tried."""

    students: list[Student]
    metric: str
    threshold: float
    level: float
    quantiles: dict[float, float] = field(default_factory=dict)

    def refined(self) -> "_Pool":
        students = [student.refined() for student in self.students]
        return _Pool(students, self.metric, self.threshold, self.level)

    def succeeds(self, n: float) -> bool:
        """A teacher with no fixed point counts as a failure."""
        if n not in self.quantiles:
            draws = []
            for student in self.students:
                if solved := student.solve(n):
                    draws.append(student.draws(solved, self.metric))
                    if draws[-1].min() > _HOPELESS * self.threshold:
                        student.least_n = n
            level = self.level * len(self.students) / max(len(draws), 1e-9)
            self.quantiles[n] = float(np.quantile(draws, level)) if level < 1 else math.inf
        return self.quantiles[n] <= self.threshold

    def crossing(self, n: float) -> float:
        """Step from n until the level is passed, and then bisect."""
        low = high = n
        while not self.succeeds(high):
            low, high = high, high * max(high / n, _STRIDE)
            if high > _FURTHEST * n:
                raise _Withheld(self._why_never(low))
        while self.succeeds(low):
            low, high = low / self._stride(low), low
            if low < 1:
                raise _Withheld("Any number of samples is predicted to meet the rule.")
        while high / low > _BRACKET or (self.quantiles[low] == math.inf and high / low > 1.03):
            middle = math.sqrt(low * high)
            low, high = (low, middle) if self.succeeds(middle) else (middle, high)
        if self.quantiles[low] == math.inf or self._is_mostly_unknown(high):
            raise _Withheld(_NO_FIXED_POINT)
        logs = np.log([[self.quantiles[each], each] for each in (high, low)]).T
        return math.exp(np.interp(math.log(self.threshold), *logs))

    def replicon(self, n: float) -> float:
        """Its quantile over the teachers, between the n that have been tried."""
        tried = sorted(self.quantiles)
        found = [[student.solve(each) for student in self.students] for each in tried]
        replicons = [[each.replicon if each else 1e9 for each in row] for row in found]
        logs = np.log(np.quantile(replicons, self.level, axis=1))
        return math.exp(np.interp(math.log(n), np.log(tried), logs))

    def _stride(self, n: float) -> float:
        """Halve n, but shorten the steps near the crossing, below which solving is slow."""
        if not (above := [each for each in self.quantiles if each > n]):
            return 2 if self.quantiles[n] < self.threshold / 1.5 else _STRIDE
        slope = math.log(self.quantiles[n] / self.quantiles[min(above)], min(above) / n)
        to_go = math.log(self.threshold / self.quantiles[n]) / max(slope, 1e-9)
        return math.exp(np.clip(0.6 * to_go, math.log(_STRIDE), math.log(2)))

    def _is_mostly_unknown(self, n: float) -> bool:
        """Whether most of the failures that the level allows are only a lack of fixed points."""
        lost = [student.lost_at >= n for student in self.students]
        return bool(np.mean(lost) > (1 - self.level) / 2)

    def _why_never(self, n: float) -> str:
        if self._is_mostly_unknown(n) or (least := self.quantiles[n]) == math.inf:
            return _NO_FIXED_POINT
        return f"No n is predicted to meet the rule: the metric levels off at {least:.3g}."


def boundary(
    students: list[Student], metric: str, threshold: float, level: float, guess: float
) -> Prediction:
    """The greatest n at which the rule fails, with the learning curve, or why there is none."""
    coarse = _Pool(students, metric, threshold, level)
    try:
        n_star, fine = _settled(coarse, coarse.crossing(_ABOVE_THE_GUESS * guess))
        if fine.replicon(n_star) > 1:
            raise _Withheld(
                "The replicon is above 1 at the boundary, so the minimum that the theory describes "
                "is unstable."
            )
    except _Withheld as reason:
        return Prediction(kind="replica", cautions=(str(reason),))
    least, most = min(fine.quantiles), max(fine.quantiles)
    curve = {n: value for n, value in coarse.quantiles.items() if not least / 1.1 < n < most * 1.1}
    curve |= fine.quantiles
    stable = ((n, curve[n]) for n in sorted(curve) if n >= n_star or coarse.replicon(n) < 1)
    finite = tuple((n, value) for n, value in stable if value < math.inf)
    return Prediction(n_star, "replica", name=NAME, curve=finite)


def _settled(pool: _Pool, n_star: float) -> tuple[float, _Pool]:
    for _ in range(_REFINEMENTS):
        pool, earlier = pool.refined(), n_star
        n_star = pool.crossing(earlier * math.sqrt(_STRIDE))
        if 1 / _SETTLED < n_star / earlier < _SETTLED:
            return n_star, pool
    raise _Withheld(NOT_SETTLED)
