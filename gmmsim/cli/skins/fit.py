"""Printing a fitted mixture."""

import math
import os
from dataclasses import fields
from typing import Any

import numpy as np

import gmmsim
from gmmsim.cli.output import print_json
from gmmsim.fitting.result import Fit
from gmmsim.reports.tables.text_table import TextTable


def fit(data: os.PathLike[str], *, json: bool = False, **keywords: Any) -> None:
    """
    Args:
        covariance: Each component's covariance matrix; tied is one for them all. With
            `save_mixture` it is diagonal, unless you choose another.
    """
    if "save_mixture" in keywords:
        keywords.setdefault("covariance", "diagonal")
    found = gmmsim.fit(data, **keywords)
    paths = {
        "mixture_file": keywords.get("save_mixture"),
        "figure": keywords.get("plot"),
        "posteriors": keywords.get("posteriors"),
    }
    written = {key: str(path) for key, path in paths.items() if path}

    if json:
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
