"""Refusing options and samples that cannot be fitted together."""

import re

import numpy as np

from gmmsim.errors import InputError, check_choice
from gmmsim.mixture.best_fit.sample import Sample
from gmmsim.mixture.parameters import COVARIANCES, DENSE

MAX_COLUMNS = 100
MAX_COMPONENTS = 20
MAX_STARTS = 1000
AUTO = range(1, 10)

Components = int | str | range


def checked_counts(
    sample: Sample, method: str, components: Components, covariance: str, starts: int | None
) -> range:
    """The numbers of components to try, once the options are known to suit the sample."""
    check_choice("method", method, ("mle", "moments", "pearson"))
    check_choice("covariance", covariance, COVARIANCES)
    can_choose = method == "mle" and sample.is_sized
    counts = _counts(2 if components == "auto" and not can_choose else components)
    is_constrained = covariance == "tied" or (covariance != "full" and len(sample.names) > 1)
    if method != "mle" and is_constrained:
        raise InputError(f"{covariance} covariances need --method mle.")
    if starts is not None and not (isinstance(starts, int) and 1 <= starts <= MAX_STARTS):
        raise InputError(f"--starts must be from 1 to {MAX_STARTS:,}, got {starts}.")
    if len(counts) > 1 and not can_choose:
        raise InputError("choosing the number of components needs --method mle, and a sample size.")
    _refuse_unusable(sample, method, counts[0], covariance)
    return counts


def can_fit(sample: Sample, components: int, covariance: str) -> bool:
    try:
        _refuse_unusable(sample, "mle", components, covariance)
    except InputError:
        return False
    return True


def _counts(components: Components) -> range:
    if components == "auto":
        return AUTO
    counts = components if isinstance(components, range) else range(0)
    if match := re.fullmatch(r"(\d+)(?:(?:-|:|\.\.)(\d+))?", str(components)):
        counts = range(int(match[1]), int(match[2] or match[1]) + 1)
    if not (counts and 1 <= counts[0] <= counts[-1] <= MAX_COMPONENTS):
        raise InputError(
            f"--components must be from 1 to {MAX_COMPONENTS}, a range such as 2-5, or auto; "
            f"got {components}."
        )
    return counts


def _refuse_unusable(sample: Sample, method: str, components: int, covariance: str) -> None:
    d = sample.x.shape[1]
    if method != "mle" and components != 2:
        raise InputError(f"--method {method} fits two components. Use mle for {components}.")
    most = 1 if method == "pearson" else MAX_COLUMNS
    if d > most:
        raise InputError(f"--method {method} cannot fit {d} columns; the limit is {most}.")
    needed = components * (2 + (d if covariance in DENSE else 1))
    if sample.n < needed:
        raise InputError(
            f"too few rows: to fit {_gaussians(components)} takes {needed} values, and there are "
            f"{sample.n}."
        )
    if method != "mle" and d > 1 and sample.counts is not None and np.any(sample.counts % 1):
        raise InputError(f"--method {method} takes no weights with several columns. Use mle.")
    seen = sample.x if sample.counts is None else sample.x[sample.counts > 0]
    for name, values in zip(sample.names, seen.T, strict=True):
        if values.min() == values.max():
            raise InputError(f"{name} is constant: every value is {values[0]:g}.")
        if np.abs(values).max() > 1e140:
            raise InputError(f"{name} has values beyond 1e140; rescale it.")
        least = 3 * components if d == 1 else 2
        if len(np.unique(values[:1000])) >= least:
            continue  # which spares sorting a long column
        gaps = np.diff(np.unique(values))
        # The empty classes on either side of a hole say something too.
        if len(gaps) + 1 + 2 * np.count_nonzero(gaps > 2.5 * gaps.min()) < least:
            raise InputError(
                f"{name} takes only {len(gaps) + 1} distinct values, too few to fit "
                f"{_gaussians(components)}."
            )


def _gaussians(count: int) -> str:
    return "a Gaussian" if count == 1 else f"{count} components"
