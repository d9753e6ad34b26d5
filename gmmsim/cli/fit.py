"""The fit command."""

import math
from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from gmmsim import mixture_file
from gmmsim.cli.store import print_json
from gmmsim.errors import InputError
from gmmsim.fitting.fit import Fit, fit_sample
from gmmsim.fitting.source import read_sample
from gmmsim.mixture import Mixture
from gmmsim.report.tables import Table


def fit(arguments: Namespace) -> None:
    saved, plot = arguments.save_mixture, arguments.plot
    _check_output("--save-mixture", saved, (".yaml", ".yml"), arguments.file)
    _check_output("--plot", plot, (".png", ".pdf", ".svg"), arguments.file)
    if saved and arguments.covariance == "full":
        raise InputError("--save-mixture writes diagonal covariances; leave out --covariance full.")
    sample = read_sample(
        arguments.file,
        arguments.column,
        arguments.counts,
        arguments.classes,
        arguments.ends,
        arguments.delimiter,
        arguments.decimal,
        arguments.missing or (),
    )
    sample = replace(sample, width=0.0) if arguments.no_sheppard else sample
    covariance = arguments.covariance or ("diagonal" if saved else "full")
    found = fit_sample(sample, arguments.method, arguments.components, covariance)
    written = {}
    if saved:
        mixture_file.save(
            Mixture(found.mixture.weights, found.mixture.means, found.mixture.stds), saved
        )
        written["mixture_file"] = str(saved)
    if plot:
        from gmmsim.report.fit_figure import draw_fit

        draw_fit(sample, found, plot)
        written["figure"] = str(plot)
    if arguments.json:
        content = {
            each.name: getattr(found, each.name) for each in fields(found) if each.name != "mixture"
        }
        several = {"covariances": found.mixture.covariances.tolist()} if found.mixture.d > 1 else {}
        print_json(content | several | written)
        return
    print(_components(found).as_text())
    print(f"\nlog-likelihood {found.log_likelihood:.3f}")
    if found.candidates:
        print(f"\n{_candidates(found).as_text()}\n")
    for line in (
        *found.notes,
        *(f"{name.replace('_', ' ')}: {path}" for name, path in written.items()),
    ):
        print(line)


def _check_output(flag: str, path: Path | None, suffixes: tuple[str, ...], source: Path) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes or path.resolve() == source.resolve():
        raise InputError(f"{flag} needs a new file ending in {' or '.join(suffixes)}, got {path}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(
            f"{flag} {path} cannot be written: it is not a file in an existing directory."
        )


def _components(found: Fit) -> Table:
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
    return Table(
        f"{', '.join(found.columns)}: {found.n:,} observations, fitted by {found.method}",
        header,
        rows,
    )


def _candidates(found: Fit) -> Table:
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
    return Table(
        "Every mixture with the same five moments; the sixth picks the first", header, rows
    )


def _number(value: float, scale: float) -> str:
    """To the fourth digit of `scale`."""
    decimals = 3 - math.floor(math.log10(scale))
    return (
        f"{value:.{max(decimals, 0)}f}" if decimals < 10 and abs(value) < 1e15 else f"{value:.8g}"
    )
