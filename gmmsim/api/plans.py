"""From a pilot, or a mixture file, to the sample size that a goal needs."""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim.analysis.rates import wilson
from gmmsim.api.declaration import command
from gmmsim.api.fits import fit
from gmmsim.api.studies import Run, run
from gmmsim.errors import InputError
from gmmsim.experiments.any_mixture.pilot import TEST_SIZE, Goal, allowed_sizes, recording_of
from gmmsim.fitting.read.source import TableOptions, read
from gmmsim.fitting.result import Fit
from gmmsim.fitting.standardised import Standardised
from gmmsim.mixture import Mixture, mixture_file
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.moments import detection
from gmmsim.mixture.recording import Recording
from gmmsim.store.media.location import Location
from gmmsim.study.reading import read_results

# A pilot is too small to plan from if the sizes that it allows span more than this factor.
_USABLE_RANGE = 20
# Up to this n, trials are so cheap that it is made sure of, by as many as allow so many failures.
_FEW, _FAILURES_ALLOWED = 100, 15
_POWERS_SHOWN = (0.5, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Power:
    """What `power` returns: the sample size that a goal needs.

    Attributes:
        goal: The goal, in words.
        level: The share of studies that must meet it.
        status: found, or why there is no `n_star`, as for `boundary`. With below_range, `high`
            observations are enough.
        n_star: The sample size, if the pilot's fit is the truth; None if the pilot's range is open.
        low: The lower end of the simulation's 95% interval.
        high: Its upper end.
        theory: The sample size that theory predicts.
        pilot_low: The least sample size among the mixtures that the pilot's likelihood allows.
        pilot_high: The greatest. It is infinite, and null in JSON, if they include groups that
            cannot be told apart.
        pilot_too_small: That range is open, or spans over twenty times and passes 100.
        pilot_rows_needed: If it is open: about how large a pilot would close it, if the groups are
            as far apart as they look.
        pilot_p_value: With `detect`, that test on the pilot itself.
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
    pilot_rows_needed: int | None = None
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

    It fits the pilot, and finds the range of sizes over all mixtures that the pilot allows. Unless
    that is open above, it then searches for the n at which enough simulated studies meet the goal.
    The store and the report go to results/power/. The simulated studies have the rounding and the
    limits of a pilot of one column. They fit full or diagonal covariances, so a tied or spherical
    form does not carry over.

    Args:
        data: A pilot, as `fit` takes it, or a mixture's .yaml file. In Python, also a `Mixture`.
        means_within: The goal that maximum likelihood puts every mean within this distance of the
            truth, in the data's units.
        detect: The goal that a test at the 5% level rejects one Gaussian. It is Neyman's smooth
            test with four terms. With several columns it looks along
            the direction in which the pilot's fit is least Gaussian.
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
    if not (TEST_SIZE if detect else 0) < level < 1:
        raise InputError(
            f"--level must be below 1, and above {TEST_SIZE if detect else 0}; got {level}."
        )
    goal = Goal(means_within, level)
    answer = Power(goal.in_words(), level, "undetermined")
    is_file = isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in (".yaml", ".yml")
    if is_file or isinstance(data, Mixture):
        mixture = _given_mixture(data, column, fitting)
        if detect and len(mixture.weights) == 1:
            return replace(answer, cautions=["One Gaussian cannot be told from itself."])
        form = _form(mixture, fitting)
        return _simulated(answer, partial(_search, mixture, form, None, goal, quiet), overrides)

    pilot, standard = _pilot(data, column, fitting)
    form, recording = _form(pilot.mixture, fitting), recording_of(standard.own)
    answer = replace(answer, cautions=list(pilot.cautions), fit=pilot)
    allowed = None
    if pilot.bic is not None:
        is_one_asked = str(fitting.get("components")) == "1" and not detect
        allowed = allowed_sizes(pilot, standard, goal, form, is_one_asked=is_one_asked)
        if detect and pilot.mixture.d == 1:
            answer = replace(answer, pilot_p_value=_p_value(standard.own))
    if allowed and math.isinf(allowed.high):
        return replace(
            answer,
            pilot_low=allowed.low if 0 < allowed.low < math.inf else None,
            pilot_high=math.inf,
            pilot_too_small=True,
            pilot_rows_needed=allowed.rows if pilot.shape in (None, "gaussian") else None,
        )

    search = partial(_search, pilot.mixture, form, recording, goal, quiet)
    answer = _simulated(answer, search, overrides)
    if allowed is None:
        return replace(answer, cautions=[*answer.cautions, "The pilot's own doubt is not known."])
    # Theory is for large n. Where the simulation disagrees with it, the range takes in both.
    at_fit = goal.needs(pilot.mixture, form, recording)
    least, most = answer.low or answer.n_star or at_fit, answer.high
    if most is None:
        return answer
    low, high = allowed.low * min(least / at_fit, 1), allowed.high * max(most / at_fit, 1)
    return replace(
        answer,
        pilot_low=low,
        pilot_high=high,
        pilot_too_small=high > max(_USABLE_RANGE * low, _FEW),
    )


def _search(
    mixture: Mixture,
    form: str,
    recording: Recording | None,
    goal: Goal,
    quiet: bool,
    overrides: Sequence[str],
) -> Run:
    """Goals that can share trials share a store."""
    detect, problem = goal.means_within is None, {}
    if recording:
        # The experiment rounds to whole steps from 0. No goal minds a shift.
        shift = math.remainder(recording.origin, recording.step)
        shift = shift if abs(shift) > 1e-3 * recording.step else 0.0
        mixture = mixture.rescaled(1, -shift)
        limits = {"below": recording.below - shift, "above": recording.above - shift}
        problem = {key: value for key, value in limits.items() if math.isfinite(value)}
        problem["rounding"] = recording.step
    text = f"{mixture_file.canonical_text(mixture)} {detect} {form}{problem or ''}"
    method = ("method.test=true", "method.components=1") if detect else ()
    return run(
        "study=power",
        f"out=results/power/{hashlib.sha256(text.encode()).hexdigest()[:10]}",
        f"success.metric={'p_value' if detect else 'mean_error'}",
        f"success.threshold={goal.means_within or TEST_SIZE}",
        f"search.level={goal.level}",
        f"method.covariance={form}",
        *method,
        *overrides,
        problem={"mixture": mixture, **problem},
        quiet=quiet,
    )


def _simulated(
    answer: Power, search: Callable[[Sequence[str]], Run], overrides: Sequence[str]
) -> Power:
    """Where the least n that can be simulated is about enough, the answer is "at most"."""
    done = search(overrides)
    found, level = _with_search(answer, done), answer.level
    if found.status not in ("undetermined", "below_range"):
        return found
    counts = read_results(done).curves[0].counts
    for n in counts.at[(counts.rates > level) & (counts.at <= _FEW)]:
        trials = math.ceil(_FAILURES_ALLOWED / (1 - level))
        more = search([*overrides, f"problem.n={n:.0f}", f"trials={trials}"])
        counts = read_results(more).curves[0].counts
        if (wilson(counts.successes, counts.trials)[0][counts.at == n] > level).all():
            found = _with_search(answer, more)
            return replace(
                found,
                status="below_range",
                n_star=None,
                low=None,
                high=float(n),
                curve=[],
                cautions=answer.cautions,
            )
    return found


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


def _pilot(data: Any, column: Any, fitting: dict[str, Any]) -> tuple[Fit, Standardised]:
    pilot = fit(data, column, **fitting)
    own = {each.name: fitting[each.name] for each in fields(TableOptions) if each.name in fitting}
    sample = read(data, TableOptions(column, **own))[0]
    return pilot, Standardised(sample, fitting.get("covariance", "full"))


def _form(mixture: Mixture, fitting: dict[str, Any]) -> str:
    is_diagonal = mixture.correlations is None and fitting.get("covariance") == "diagonal"
    return "diagonal" if is_diagonal else "full"


def _given_mixture(data: Any, column: Any, fitting: dict[str, Any]) -> Mixture:
    unused = [name for name in fitting if name != "covariance"]
    if column:
        unused.append("column")
    if unused:
        raise InputError(
            f"a mixture is not fitted, so --{unused[0].replace('_', '-')} has no effect."
        )
    try:
        return mixture_file.from_text(mixture_file.canonical_text(data))
    except InputError as error:
        raise InputError(f"{data} {error}") from None


def _p_value(sample: Sample) -> float | None:
    if sample.edges is not None:
        return detection.p_value_of_classes(sample.every_class())
    return detection.p_value(sample.x[:, 0]) if sample.counts is None else None


def _power_curve(sizes: np.ndarray, rates: np.ndarray, level: float) -> list[dict[str, float]]:
    shown = [each for each in sorted({*_POWERS_SHOWN, level}) if rates[0] <= each <= rates[-1]]
    return [
        {"n": float(np.exp(np.interp(each, rates, np.log(sizes)))), "power": each} for each in shown
    ]
