"""The fit command."""

import math
from argparse import Namespace
from dataclasses import fields
from typing import Any

import numpy as np

import gmmsim
from gmmsim.cli.output import print_json
from gmmsim.fitting.result import Fit
from gmmsim.reports.tables.text_table import TextTable


def fit_options(arguments: Namespace) -> dict[str, Any]:
    """The flags that were given, as the keywords of `gmmsim.fit`."""
    names = "counts weights sample_size classes ends delimiter decimal missing sheet"
    names += " method components covariance starts"
    given = {name: getattr(arguments, name) for name in names.split()}
    given["sheppard"] = False if arguments.no_sheppard else None
    return {name: value for name, value in given.items() if value is not None}


def fit(arguments: Namespace) -> None:
    saved, plot = arguments.save_mixture, arguments.plot
    options: dict[str, Any] = ({"covariance": "diagonal"} if saved else {}) | fit_options(arguments)
    found = gmmsim.fit(
        arguments.file,
        arguments.column,
        plot=plot,
        save_mixture=saved,
        posteriors=arguments.posteriors,
        **options,
    )
    paths = {"mixture_file": saved, "figure": plot, "posteriors": arguments.posteriors}
    written = {key: str(path) for key, path in paths.items() if path}

    if arguments.json:
        content = {
            each.name: getattr(found, each.name) for each in fields(found) if each.name != "mixture"
        }
        several = {"covariances": found.mixture.covariances.tolist()} if found.mixture.d > 1 else {}
        print_json(content | several | written)
        return
    print(components_table(found).as_text())
    if found.bic is not None:
        print(f"\nlog-likelihood {found.log_likelihood:.3f}, BIC {found.bic:.1f}")
    if found.table:
        print(f"\n{_bic_table(found).as_text()}\n")
    if found.candidates:
        print(f"\n{_candidates(found).as_text()}\n")
    for line in (
        *found.notes,
        *(f"{name.replace('_', ' ')}: {path}" for name, path in written.items()),
    ):
        print(line)


def components_table(found: Fit) -> TextTable:
    mixture, rows = found.mixture, []

    def cells(name: str, at: tuple[int, ...], value: Any, scale: float) -> list[str]:
        limits: Any = (
            found.intervals and np.reshape(found.intervals[name], (len(mixture.weights), -1, 2))[at]
        )
        ends = (
            "–"
            if found.intervals is None
            else f"[{_number(limits[0], scale)}, {_number(limits[1], scale)}]"
        )
        return [_number(value, scale), ends]

    for component, column in np.ndindex(mixture.means.shape):
        at, scale = (component, column), mixture.stds[:, column].min()
        weight = cells("weights", (component, 0), mixture.weights[component], 0.5)
        first = [str(component + 1), *weight] if column == 0 else [""] * 3
        name = [found.columns[column]] if mixture.d > 1 else []
        rows.append(
            [
                *first,
                *name,
                *cells("means", at, mixture.means[at], scale),
                *cells("stds", at, mixture.stds[at], scale),
            ]
        )
    size = "shares" if found.bic is None else f"{found.n:,} observations"
    header = [
        "",
        "weight",
        "95% interval",
        *["column"] * (mixture.d > 1),
        "mean",
        "95% interval",
        "std",
        "95% interval",
    ]
    return TextTable(
        f"{', '.join(found.columns)}: {size}, fitted by {found.method}",
        header,
        rows,
    )


def _bic_table(found: Fit) -> TextTable:
    rows = [
        [
            str(each["components"]),
            *(
                ("degenerate", "–")
                if each["bic"] is None
                else (f"{each['log_likelihood']:.2f}", f"{each['bic']:.1f}")
            ),
            "←" * (each["components"] == len(found.weights)),
        ]
        for each in found.table
    ]
    return TextTable("The lowest BIC is chosen", ["components", "log-likelihood", "BIC", ""], rows)


def _candidates(found: Fit) -> TextTable:
    scale = float(found.mixture.stds.min())
    rows = [
        [
            f"{each['weights'][0]:.5f}",
            *(_number(value, scale) for value in (*each["means"], *each["stds"])),
            f"{each['sixth_moment_gap']:.4g}",
        ]
        for each in found.candidates
    ]
    header = ["weight 1", "mean 1", "mean 2", "std 1", "std 2", "sixth moment − data's"]
    return TextTable(
        "Every mixture with the same five moments; the sixth picks the first", header, rows
    )


def _number(value: float, scale: float) -> str:
    """To the fourth digit of `scale`."""
    if not math.isfinite(value):
        return "unbounded"
    decimals = 3 - math.floor(math.log10(scale))
    return (
        f"{value:.{max(decimals, 0)}f}" if decimals < 10 and abs(value) < 1e15 else f"{value:.8g}"
    )
