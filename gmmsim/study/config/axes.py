"""From the problem and method sections to a sweep, with the files that its settings name."""

import difflib
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.errors import InputError, suggestion
from gmmsim.experiments.loader import locate
from gmmsim.mixture.mixture_file import canonical_text
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Setting, Value, names_a_function
from gmmsim.study.config.compose import Composed
from gmmsim.study.config.keys import SWEPT_SECTIONS
from gmmsim.study.config.links import follower
from gmmsim.study.config.values import axis_values
from gmmsim.study.per import N_PER_UNIT, Per
from gmmsim.study.search_range import search_ends, searched_setting
from gmmsim.study.sweep import MAX_CELLS, Sweep


def sweep_of(
    config: dict[str, Any],
    experiment: Experiment,
    composed: Composed,
    search: SearchSettings,
    per: Per | None,
) -> tuple[Sweep, dict[str, DataFile]]:
    """Also returns the data files that settings name, by identity."""
    axes: dict[str, list[Value]] = {}
    data_files: dict[str, DataFile] = {}
    links, searched = [], []
    for section in SWEPT_SECTIONS:
        for name, value in config[section].items():
            key = f"{section}.{name}"
            field = _setting(experiment, name, key)
            if field.kind in (int, float) and str(value) == "auto":
                searched.append(name)
            elif field.is_file:
                files = [_data_file(path, key, composed) for path in axis_values(value, field, key)]
                data_files |= {file.identity: file for file in files if file}
                axes[name] = list(dict.fromkeys(file.identity if file else None for file in files))
            elif isinstance(value, str) and "${" in value:
                if per and name == "n":
                    raise InputError(f"problem.n cannot follow {value} and be per {per.name} too.")
                links.append(name)
            elif per and name == "n":
                axes[name] = axis_values(value, N_PER_UNIT, key)
            else:
                axes[name] = axis_values(_beside_study(value, key, composed), field, key)
    _check_size(axes, experiment)
    along = searched_setting(searched, experiment, search)
    origin = None
    if along:
        # With `per`, each curve has a range of n of its own, which the study works out.
        origin = 1 if per and along == "n" else search_ends(experiment, along, search)[0]
    sweep = Sweep(axes, along, origin, follower(config, experiment, links), per)
    if experiment.complete is not None:
        _refuse_overridden(sweep, replace(experiment, data_files=data_files), composed.typed)
    return sweep, data_files


def _setting(experiment: Experiment, name: str, key: str) -> Setting:
    if name in experiment.settings and experiment.key(name) == key:
        return experiment.settings[name]
    nearest = difflib.get_close_matches(str(name), experiment.settings, n=1)
    if nearest:  # with its section, which may be what was wrong
        hint = f"Did you mean {experiment.key(nearest[0])}?"
    else:
        hint = suggestion(str(name), experiment.settings)
    raise InputError(f"{key} is not a setting of the {experiment.name} experiment. {hint}")


def _check_size(axes: dict[str, list[Value]], experiment: Experiment) -> None:
    lengths = {experiment.key(name): len(values) for name, values in axes.items()}
    if (cells := math.prod(lengths.values())) > MAX_CELLS:
        sizes = " × ".join(f"{length:,} {key}" for key, length in lengths.items() if length > 1)
        raise InputError(f"the sweep has {cells:,} cells ({sizes}); the limit is {MAX_CELLS:,}.")


def _data_file(given: Value, key: str, composed: Composed) -> DataFile | None:
    if given is None:
        return None
    try:
        for place in composed.places:
            if (path := place / os.path.expanduser(str(given))).is_file():
                return DataFile.read(path)
    except OSError as error:
        raise InputError(f"{key}: {given} cannot be read: {error.strerror}.") from None
    places = " or ".join(map(str, composed.places))
    raise InputError(f"{key}: there is no file {given} in {places}.")


def named_by_file(
    config: dict[str, Any], experiment: Experiment, composed: Composed
) -> tuple[dict[str, Any], dict[str, str]]:
    """A function goes by its file's name alone, so that rows do not depend on where that lies.

    Also returns the full source of each.
    """
    sources: dict[str, str] = {}

    def short(name: str, value: Value) -> Value:
        if not names_a_function(value):
            return value
        source = locate(str(value), composed.places, experiment.key(name))
        if sources.setdefault(own := Path(source).name, source) != source:
            raise InputError(
                f"{sources[own]} and {source} would both be stored as {own}. Rename one."
            )
        return own

    for name, field in experiment.settings.items():
        key = experiment.key(name)
        section = key.partition(".")[0]
        if field.or_function and ".py" in str(given := config[section].get(name)):
            values = [short(name, each) for each in axis_values(given, field, key)]
            config = config | {section: config[section] | {name: values}}
    return config, sources


def mixture_files(
    config: dict[str, Any], experiment: Experiment, composed: Composed
) -> dict[str, Path]:
    """The file behind each mixture that came from one. A store keeps the content."""
    files = {}
    for name, field in experiment.settings.items():
        if field.parse is canonical_text:
            key = experiment.key(name)
            given = _beside_study(config[key.partition(".")[0]].get(name), key, composed)
            for each in given if isinstance(given, list | tuple) else [given]:
                if isinstance(each, str | Path) and not str(each).startswith(("{", "${")):
                    files[field.coerce(each, key)] = Path(each).expanduser()
    return files


def _beside_study(value: Any, key: str, composed: Composed) -> Any:
    """A YAML file that a study names may lie beside that study."""
    if isinstance(value, list):
        return [_beside_study(item, key, composed) for item in value]
    if key not in composed.typed and isinstance(value, str) and value.endswith((".yaml", ".yml")):
        return next((str(p / value) for p in composed.places if (p / value).is_file()), value)
    return value


def _refuse_overridden(sweep: Sweep, experiment: Experiment, typed: frozenset[str]) -> None:
    """A value that the user typed is never dropped in silence."""
    for given in sweep:
        for name, value in experiment.completed(given).items():
            if experiment.key(name) in typed and given.get(name, value) != value:
                fixed = "has no effect" if value is None else f"is fixed at {value}"
                raise InputError(
                    f"{experiment.key(name)}={given[name]} cannot be used: with the other "
                    f"settings it {fixed}. Leave it out."
                )
