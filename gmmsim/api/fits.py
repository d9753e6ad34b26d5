"""Fitting a mixture to the user's data."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from numpy.typing import ArrayLike

from gmmsim.api.declaration import command
from gmmsim.api.outputs import checked_output
from gmmsim.errors import InputError
from gmmsim.fitting.fit import fit_sample
from gmmsim.fitting.read.source import TableOptions, read
from gmmsim.fitting.result import Fit
from gmmsim.mixture import mixture_file


@command()
def fit(
    data: str | os.PathLike[str] | ArrayLike,
    column: str | int | Sequence[str | int] | None = None,
    *,
    counts: str | int | ArrayLike | None = None,
    method: Literal["mle", "moments", "pearson"] = "mle",
    components: int | str | range = "auto",
    covariance: Literal["full", "diagonal", "tied", "spherical"] = "full",
    classes: Literal["midpoints", "upper", "lower", "values"] | None = None,
    ends: Literal["open", "closed"] | None = None,
    sheppard: bool = True,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Sequence[str] = (),
    plot: str | os.PathLike[str] | None = None,
    save_mixture: str | os.PathLike[str] | None = None,
    starts: int | None = None,
    weights: str | int | ArrayLike | None = None,
    sample_size: int | None = None,
    sheet: str | None = None,
    posteriors: str | os.PathLike[str] | None = None,
    rows: str | None = None,
    below: float | None = None,
    above: float | None = None,
) -> Fit:
    """Say whether your data hold groups, and fit a Gaussian mixture to them.

    It reads Parquet, spreadsheets, and text separated by commas, semicolons, tabs, bars or spaces,
    gzipped or not. It copes with decimal commas, thousands separators, titles, comments, blank rows
    and a missing header. Rows with a missing value, hidden rows and constant columns are left out,
    and listed. The limits are 4 GB a file, 100 million values, 100 columns and 20 components.

    Args:
        data: A text table, a spreadsheet or a Parquet file. In Python, also a data frame, or an
            array (n,) or (n, d).
        column: A name in any letter case, a number from 1, or a range such as 2-5 or height:weight.
            Several may be given. It may be left out when only one column is numeric.
        counts: For a frequency table, the column that says how often each value occurs. Counts that
            are not whole are shares. Running totals are recognised.
        method: mle is maximum likelihood, with intervals from the profile likelihood or the
            observed information. moments fits two components to the moments, and pearson two of one
            column, listing every candidate; their intervals are from the bootstrap.
        components: A number, a range such as 2-5, or auto, which goes from 1 to 9 until two in a
            row are no better. The lowest BIC is chosen, but auto gives one component for one group.
            The moment methods, and shares with no sample size, take 2.
        covariance: The form of each component's covariance matrix; tied is one for them all.
        classes: What a frequency table's values are. Left out, evenly spaced values are midpoints,
            those that end in Inf or start with -Inf are upper or lower edges, and uneven ones are
            exact values. Labels such as 10-20, <10 or 30+, and two columns of edges, need no
            option.
        ends: Whether a frequency table's outer classes are unbounded.
        sheppard: Whether the moment methods apply Sheppard's corrections to classes of equal width,
            as they do by default.
        delimiter: What separates the columns, where the file is ambiguous: , ; | tab space or none.
        decimal: The decimal mark, where the file is ambiguous.
        missing: A code for a missing value, as in --missing=-999, besides an empty cell, NA, NaN,
            null, -, ? and the like. Several may be given.
        plot: Draw the fit into this .png, .pdf or .svg file. The flag alone writes fit.png.
        save_mixture: Write the mixture to this .yaml file, for use as problem.mixture.
        starts: How many random starts. Default: 6 for two components, and otherwise up to 90, as
            the size allows.
        weights: The column of survey weights. The rows count as Kish's effective sample size.
        sample_size: The total, if the counts are shares. Without it they give no intervals.
        sheet: Of a spreadsheet. Default: the first visible one that has the table.
        posteriors: Write every row to this .csv file, with its likeliest component and each one's
            probability.
        rows: The lines of a file, or the rows of a sheet, that hold the table and its header, such
            as 3-200 or 3-. In Parquet or a data frame, the rows of data, from 1.
        below: A limit of detection, for one column: values at or below it, and cells such as <LOD
            or ND, are known only to be so low. Cells such as <1.0, and a pile of rows at the least
            value, need no option.
        above: A ceiling, in the same way.

    Returns:
        The verdict and the mixture, with its intervals and cautions.
    """
    plot = _output("--plot", plot, (".png", ".pdf", ".svg"), data)
    save_mixture = _output("--save-mixture", save_mixture, (".yaml", ".yml"), data)
    posteriors = _output("--posteriors", posteriors, (".csv",), data)

    options = TableOptions(
        column=column,
        counts=counts,
        classes=classes,
        ends=ends,
        delimiter=delimiter,
        decimal=decimal,
        missing=missing,
        weights=weights,
        sample_size=sample_size,
        sheet=sheet,
        rows=rows,
        below=below,
        above=above,
    )
    sample, table = read(data, options)
    if posteriors is not None and sample.edges is not None:
        raise InputError("--posteriors is for rows of values, not for classes.")
    found = fit_sample(sample, method, components, covariance, starts, sheppard=sheppard)

    if posteriors is not None:
        from gmmsim.reports.tables.posteriors import write_posteriors

        write_posteriors(table, options.codes, found, posteriors)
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
