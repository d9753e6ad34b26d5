"""From a pilot, or a mixture file, to the sample size that a goal needs."""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim.api.declaration import command
from gmmsim.api.fits import fit
from gmmsim.api.studies import Run, run
from gmmsim.errors import InputError
from gmmsim.experiments.any_mixture.pilot import pilot_factors
from gmmsim.experiments.any_mixture.theory import error_quantile
from gmmsim.fitting.read.source import TableOptions, read
from gmmsim.fitting.result import Fit
from gmmsim.mixture import Mixture, mixture_file
from gmmsim.mixture.moments import detection
from gmmsim.store.media.location import Location
from gmmsim.study.reading import read_results

_TEST_SIZE = 0.05
# A pilot is too small to plan from if the sizes that it allows span more than this factor.
_USABLE_RANGE = 20
_POWERS_SHOWN = (0.5, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Power:
    """What `power` returns: the sample size that a goal needs.

    Attributes:
        goal: The goal, in words.
        level: The share of studies that must meet it.
        status: found, or why there is no answer, as for `boundary`.
        n_star: The sample size, if the pilot's fit is the truth.
        low: The lower end of the simulation's 95% interval.
        high: Its upper end.
        theory: The sample size that theory predicts.
        pilot_low: The lower end of the 95% range that the uncertainty of the pilot's fit allows,
            which is often far wider. Simulated pilots are refitted, and theory scales the answer to
            each.
        pilot_high: Its upper end.
        pilot_too_small: That range spans over twenty times; or the pilot is one Gaussian, which
            gets no answer at all.
        pilot_p_value: With `detect`, that test on the pilot itself. It is never below 1/4,001.
        curve: Mappings of `n` and `power`, near the answer.
        cautions: Sentences to read beside the answer.
        figure: The search's figure.
        report: The search's report.
        fit: The pilot's fit.
    """

    goal: str
    level: float
    status: str
    n_star: float | None = None
    low: float | None = None
    high: float | None = None
    theory: float | None = None
    pilot_low: float | None = None
    pilot_high: float | None = None
    pilot_too_small: bool = False
    pilot_p_value: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    figure: Location | None = None
    report: Location | None = None
    fit: Fit | None = field(default=None, repr=False)


@command(like="fit", without=["plot", "save_mixture", "posteriors"])
def power(
    data: Any,
    column: str | int | Sequence[str | int] | None = None,
    *,
    means_within: float | None = None,
    detect: bool = False,
    level: float = 0.9,
    overrides: Sequence[str] = (),
    quiet: bool = False,
    **fitting: Any,
) -> Power:
    """The sample size that a goal needs, from a pilot's data.

    It fits the pilot, and then searches for the n at which enough simulated studies meet the goal.
    The store and the report go to results/power/. The simulated studies fit full or diagonal
    covariances to unrounded values, so a pilot's tied or spherical form and its rounding do not
    carry over.

    Args:
        data: A pilot, as `fit` takes it, or a mixture's .yaml file. In Python, also a `Mixture`.
        means_within: The goal that maximum likelihood puts every mean within this distance of the
            truth, in the data's units.
        detect: The goal that a test at the 5% level rejects one Gaussian. It is Neyman's smooth
            test with four terms, calibrated on 4,000 simulated samples. With several columns it
            looks along the direction in which the pilot's fit is least Gaussian.
        level: The share of studies that must meet the goal.
        overrides: For the search, such as backend=local or search.precision=0.1.

    Python only:
        quiet: Show no progress.

    Returns:
        The sample size, with the range that the pilot allows.
    """
    if detect == (means_within is not None):
        raise InputError("give one goal: --means-within X, or --detect.")
    if means_within is not None and not 0 < means_within < math.inf:
        raise InputError(f"--means-within must be a positive number, got {means_within}.")
    if not (_TEST_SIZE if detect else 0) < level < 1:
        raise InputError(
            f"--level must be below 1, and above {_TEST_SIZE if detect else 0}; got {level}."
        )
    pilot, mixture = _pilot(data, column, fitting)
    goal = (
        "tell the mixture from one Gaussian at the 5% level"
        if detect
        else f"learn every mean to within {means_within:g}"
    )
    answer = Power(
        goal, level, "undetermined", cautions=list(pilot.cautions) if pilot else [], fit=pilot
    )
    if detect and pilot and mixture.d == 1:
        answer = replace(answer, pilot_p_value=_p_value(data, column, fitting))
    if (pilot and pilot.one_gaussian) or (detect and len(mixture.weights) == 1):
        advice = (
            "Nothing can be planned from one Gaussian. Take a larger pilot, or give a mixture file "
            "of what you expect."
        )
        return replace(
            answer, pilot_too_small=pilot is not None, cautions=[*answer.cautions, advice]
        )

    is_diagonal = mixture.correlations is None and fitting.get("covariance") == "diagonal"
    form = "diagonal" if is_diagonal else "full"
    done = _search(mixture, form, means_within, level, overrides, quiet)
    answer = _with_search(answer, done)
    if pilot is None or answer.n_star is None:
        return answer

    def needed(each: Mixture) -> float:
        if detect:
            return detection.samples_needed(each, _TEST_SIZE, level)
        return error_quantile(each, form, False, "mean_error", level) ** 2

    if pilot.bic is None or answer.theory is None:
        return replace(
            answer, cautions=[*answer.cautions, "The doubt in the pilot's fit is not known."]
        )
    low, high = pilot_factors(mixture, pilot.n, form, needed)
    return replace(
        answer,
        pilot_low=min(low * answer.n_star, answer.low or math.inf),
        pilot_high=max(high * answer.n_star, answer.high or 0),
        pilot_too_small=not high < _USABLE_RANGE * low,
    )


def _search(
    mixture: Mixture,
    form: str,
    means_within: float | None,
    level: float,
    overrides: Sequence[str],
    quiet: bool,
) -> Run:
    """With no `means_within`, the goal is to detect. Goals that can share trials share a store."""
    detect = means_within is None
    text = mixture_file.canonical_text(mixture)
    name = hashlib.sha256(f"{text} {detect} {form}".encode()).hexdigest()[:10]
    method = ("method.test=true", "method.components=1") if detect else ()
    return run(
        "study=power",
        f"out=results/power/{name}",
        f"success.metric={'p_value' if detect else 'mean_error'}",
        f"success.threshold={means_within or _TEST_SIZE}",
        f"search.level={level}",
        f"method.covariance={form}",
        *method,
        *overrides,
        problem={"mixture": mixture},
        quiet=quiet,
    )


def _with_search(answer: Power, done: Run) -> Power:
    if len(done.boundaries) != 1:
        raise InputError(f"{done.out} now holds several curves. See them with `gmmsim boundary`.")
    (found,) = done.boundaries
    (curve,) = read_results(done).curves
    fitted = curve.boundary.fitted
    return replace(
        answer,
        **{key: found[key] for key in ("status", "n_star", "low", "high", "theory")},
        curve=_power_curve(*fitted, answer.level) if fitted and found["n_star"] else [],
        cautions=[*answer.cautions, *found["cautions"]],
        figure=next(iter(done.figures), None),
        report=done.report,
    )


def _pilot(data: Any, column: Any, fitting: dict[str, Any]) -> tuple[Fit | None, Mixture]:
    is_file = isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in (".yaml", ".yml")
    if not (is_file or isinstance(data, Mixture)):
        pilot = fit(data, column, **fitting)
        return pilot, pilot.mixture
    unused = [name for name in fitting if name != "covariance"]
    if column:
        unused.append("column")
    if unused:
        raise InputError(
            f"a mixture is not fitted, so --{unused[0].replace('_', '-')} has no effect."
        )
    try:
        return None, mixture_file.from_text(mixture_file.canonical_text(data))
    except InputError as error:
        raise InputError(f"{data} {error}") from None


def _p_value(data: Any, column: Any, fitting: dict[str, Any]) -> float | None:
    own = {each.name: fitting[each.name] for each in fields(TableOptions) if each.name in fitting}
    sample = read(data, TableOptions(column, **own))[0]
    return detection.p_value(sample.x[:, 0]) if sample.counts is None else None


def _power_curve(sizes: np.ndarray, rates: np.ndarray, level: float) -> list[dict[str, float]]:
    shown = [each for each in sorted({*_POWERS_SHOWN, level}) if rates[0] <= each <= rates[-1]]
    return [
        {"n": float(np.exp(np.interp(each, rates, np.log(sizes)))), "power": each} for each in shown
    ]
