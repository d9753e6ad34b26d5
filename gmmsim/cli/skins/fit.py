"""Printing a fitted mixture."""

import math
import os
import textwrap
from dataclasses import fields
from typing import Any

import numpy as np

import gmmsim
from gmmsim.cli.output import print_json
from gmmsim.fitting.result import Fit
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.numbers import written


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
        content = {each.name: getattr(found, each.name) for each in fields(found) if each.repr}
        several = {"covariances": found.mixture.covariances.tolist()} if found.mixture.d > 1 else {}
        print_json(content | several | written)
        return
    print(textwrap.fill(found.summary, 100), components_table(found).as_text(), sep="\n\n")
    if found.bic is not None:
        print(f"\nlog-likelihood {found.log_likelihood:.3f}, BIC {found.bic:.1f}")
    if found.table:
        print(f"\n{_bic_table(found).as_text()}\n")
    if found.candidates:
        print(f"\n{_candidates(found).as_text()}\n")
    for note in found.notes:
        print(note)
    for name, path in written.items():
        print(f"{name.replace('_', ' ')}: {path}")


def components_table(found: Fit) -> TextTable:
    mixture = found.mixture
    has_several_columns = mixture.d > 1

    def with_interval(name: str, component: int, column: int, scale: float) -> list[str]:
        shape = (len(mixture.weights), -1)
        value = np.reshape(getattr(found, name), shape)[component, column]
        if found.intervals is None:
            return [_number(value, scale), "–"]
        low, high = np.reshape(found.intervals[name], (*shape, 2))[component, column]
        return [_number(value, scale), f"[{_number(low, scale)}, {_number(high, scale)}]"]

    rows = []
    for component, column in np.ndindex(mixture.means.shape):
        row = ["", "", ""]
        if column == 0:
            row = [str(component + 1), *with_interval("weights", component, 0, scale=0.5)]
        if has_several_columns:
            row.append(found.columns[column])
        for name in ("means", "stds"):
            row += with_interval(name, component, column, mixture.stds[:, column].min())
        rows.append(row)

    header = ["", "weight", "95% interval", "mean", "95% interval", "std", "95% interval"]
    if has_several_columns:
        header.insert(3, "column")
    size = "shares" if found.bic is None else f"{found.n:,} observations"
    return TextTable(f"{', '.join(found.columns)}: {size}, fitted by {found.method}", header, rows)


def _bic_table(found: Fit) -> TextTable:
    rows = []
    for each in found.table:
        scores = ["degenerate", "–"]
        if each["bic"] is not None:
            scores = [f"{each['log_likelihood']:.2f}", f"{each['bic']:.1f}"]
        mark = "←" if each["components"] == len(found.weights) else ""
        rows.append([str(each["components"]), *scores, mark])
    return TextTable(
        "Gaussian mixtures; a lower BIC is better",
        ["components", "log-likelihood", "BIC", ""],
        rows,
    )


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
    return written(value, 4, scale=scale) if math.isfinite(value) else "unbounded"
