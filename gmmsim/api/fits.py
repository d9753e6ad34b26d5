"""Fitting a mixture to the user's data."""

import os
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from gmmsim.api.outputs import checked_output
from gmmsim.errors import InputError
from gmmsim.fitting.fit import fit_sample
from gmmsim.fitting.read.source import Reading, read
from gmmsim.fitting.result import Fit
from gmmsim.mixture import mixture_file


def fit(
    data: str | os.PathLike[str] | ArrayLike,
    column: str | int | Sequence[str | int] | None = None,
    *,
    counts: str | int | ArrayLike | None = None,
    method: str = "mle",
    components: int | str | range = 2,
    covariance: str = "full",
    classes: str | None = None,
    ends: str | None = None,
    sheppard: bool = True,
    delimiter: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    plot: str | os.PathLike[str] | None = None,
    save_mixture: str | os.PathLike[str] | None = None,
    starts: int | None = None,
    weights: str | int | ArrayLike | None = None,
    sample_size: int | None = None,
    sheet: str | None = None,
    posteriors: str | os.PathLike[str] | None = None,
) -> Fit:
    """Fit a Gaussian mixture to a file's columns, a data frame, or an array (n,) or (n, d).

    The arguments are the flags of `gmmsim fit`; docs/fitting.md describes them.
    """
    plot = _output("--plot", plot, (".png", ".pdf", ".svg"), data)
    save_mixture = _output("--save-mixture", save_mixture, (".yaml", ".yml"), data)
    posteriors = _output("--posteriors", posteriors, (".csv",), data)

    reading = Reading(
        column, counts, classes, ends, delimiter, decimal, missing, weights, sample_size, sheet
    )
    sample, table = read(data, reading)
    if posteriors is not None and sample.edges is not None:
        raise InputError("--posteriors is for rows of values, not for classes.")
    found = fit_sample(sample, method, components, covariance, starts, sheppard=sheppard)

    if posteriors is not None:
        from gmmsim.reports.tables.posteriors import write_posteriors

        write_posteriors(table, reading.codes, found, posteriors)
    if save_mixture is not None:
        mixture_file.save(found.mixture, save_mixture)
    if plot is not None:
        from gmmsim.reports.figures.fit_figure import draw_fit  # Matplotlib is slow to import

        draw_fit(sample, found, plot)
    return found


def _output(
    flag: str, given: str | os.PathLike[str] | None, suffixes: Sequence[str], data: object
) -> Path | None:
    path = None if given is None else checked_output(flag, given, suffixes)
    if path and isinstance(data, str | os.PathLike) and path.resolve() == Path(data).resolve():
        raise InputError(f"{flag} needs a new file, and {path} is the data.")
    return path
