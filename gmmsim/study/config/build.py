"""Checking a composed config, and turning it into a Study."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.errors import InputError, suggestion
from gmmsim.experiments.code import Code
from gmmsim.experiments.loader import load_experiment, locate, with_functions
from gmmsim.mixture.mixture_file import canonical_text
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Setting, Value, build, names_a_function, setting, settings_of
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import location_of
from gmmsim.store.rule import checked_rule
from gmmsim.study.config.compose import Composed
from gmmsim.study.config.keys import SWEPT_SECTIONS
from gmmsim.study.config.values import axis_values
from gmmsim.study.plots import parse_plots, warn_of_unused_keys
from gmmsim.study.search_range import search_ends, searched_setting
from gmmsim.study.study import Study
from gmmsim.study.sweep import MAX_CELLS, Sweep

_TEXTS = ("experiment", "topic", "description", "plots")  # never interpolated, so ${\mu}$ is safe


@dataclass(frozen=True)
class _Success:
    metric: str
    threshold: str | None = None
    direction: Literal["below", "above"] = "below"
    equals: str | None = None


@dataclass(frozen=True)
class _Top:
    study: str
    out: str
    trials: int = setting(minimum=1)
    seed: int = setting(minimum=0)
    retry_errors: bool = False


def build_study(composed: Composed, command: Sequence[str]) -> Study:
    config = composed.config
    experiment, source = _experiment(config["experiment"], composed.places)
    plain = {key: value for key, value in config.items() if key not in _TEXTS}
    resolved = _resolved(plain, ["study", "out", "trials", "seed", "retry_errors"])
    top = build(_Top, resolved, "")
    if not top.out:
        raise InputError("out must name a directory.")
    sections = _resolved(plain, ["success", "search", "backend"])
    search = build(SearchSettings, sections["search"], "search")
    success = build(_Success, sections["success"], "success")
    layout = Layout.of(experiment)
    warn_of_unused_keys(parse_plots(config["plots"], layout, experiment.shapes))
    data_files: dict[str, DataFile] = {}
    sweep = _sweep(plain, experiment, composed, search, data_files)
    sweep, functions = _named_by_file(sweep, experiment, composed)
    codes = {each: Code.named_by(each) for each in (source, *functions.values())}
    rule = checked_rule(layout, **asdict(success), level=search.level, prefix="success.")
    return Study(
        name=top.study,
        experiment=replace(with_functions(experiment, functions), data_files=data_files),
        sweep=sweep,
        functions=functions,
        codes={each: code for each, code in codes.items() if code},
        files=_mixture_files(plain, experiment, composed)
        | {identity: file.places[0] for identity, file in data_files.items()},
        rule=replace(rule, fails_on=experiment.fails_on(rule.metric)),
        search=search,
        trials=top.trials,
        seed=top.seed,
        out=location_of(top.out),
        backend=build(BackendSettings, sections["backend"], "backend"),
        retry_errors=top.retry_errors,
        config=config | resolved | sections | {"experiment": source},
        command=tuple(command),
    )


def settings_under(section: str, composed: Composed) -> dict[str, Setting]:
    experiment, _ = _experiment(composed.config["experiment"], composed.places)
    classes = {"success": _Success, "search": SearchSettings, "backend": BackendSettings}
    classes |= {"problem": experiment.Problem, "method": experiment.Method}
    return settings_of(classes[section]) if section in classes else {}


def _experiment(given: Any, places: Sequence[Path]) -> tuple[Experiment, str]:
    if isinstance(given, Experiment):
        return given, ""  # it has no source to record
    source = locate(str(given), places)
    return load_experiment(source), source


def _sweep(
    config: dict[str, Any],
    experiment: Experiment,
    composed: Composed,
    search: SearchSettings,
    data_files: dict[str, DataFile],
) -> Sweep:
    """The files that settings name are added to `data_files`."""
    axes: dict[str, list[Value]] = {}
    links, searched = [], []
    for section in SWEPT_SECTIONS:
        for name, value in config[section].items():
            key = f"{section}.{name}"
            if name not in experiment.settings or experiment.key(name) != key:
                raise InputError(
                    f"{key} is not a setting of the {experiment.name} experiment. "
                    + _nearest_setting(str(name), experiment)
                )
            if experiment.settings[name].kind in (int, float) and str(value) == "auto":
                searched.append(name)
            elif experiment.settings[name].is_file:
                paths = axis_values(value, experiment.settings[name], key)
                files = [
                    None if path is None else _data_file(str(path), key, composed) for path in paths
                ]
                data_files |= {file.identity: file for file in files if file}
                axes[name] = list(dict.fromkeys(file.identity if file else None for file in files))
            elif isinstance(value, str) and "${" in value:
                links.append(name)
            else:
                value = _beside_study(value, key, composed)
                axes[name] = axis_values(value, experiment.settings[name], key)
    if (cells := math.prod(map(len, axes.values()))) > MAX_CELLS:
        sizes = " × ".join(f"{len(v):,} {experiment.key(n)}" for n, v in axes.items() if len(v) > 1)
        raise InputError(f"the sweep has {cells:,} cells ({sizes}); the limit is {MAX_CELLS:,}.")
    along = searched_setting(searched, experiment, search)
    origin = search_ends(experiment, along, search)[0] if along else None
    sweep = Sweep(axes, along, origin, _follower(config, experiment, links))
    if experiment.complete is not None:
        _refuse_overridden(sweep, experiment, composed.typed)
    return sweep


def _data_file(given: str, key: str, composed: Composed) -> DataFile:
    paths = (place / os.path.expanduser(given) for place in composed.places)
    try:
        return DataFile.read(next(path for path in paths if path.is_file()))
    except StopIteration:
        places = " or ".join(map(str, composed.places))
        raise InputError(f"{key}: there is no file {given} in {places}.") from None
    except OSError as error:
        raise InputError(f"{key}: {given} cannot be read: {error.strerror}.") from None


def _named_by_file(
    sweep: Sweep, experiment: Experiment, composed: Composed
) -> tuple[Sweep, dict[str, str]]:
    """A function goes by its file's name alone, so that rows do not depend on where that lies.

    Also returns the full source of each.
    """
    sources: dict[str, str] = {}

    def short(name: str, value: Value) -> Value:
        if not (experiment.settings[name].or_function and names_a_function(value)):
            return value
        source = locate(str(value), composed.places, experiment.key(name))
        if sources.setdefault(own := Path(source).name, source) != source:
            raise InputError(
                f"{sources[own]} and {source} would both be stored as {own}. Rename one."
            )
        return own

    axes = {name: [short(name, each) for each in values] for name, values in sweep.axes.items()}
    return replace(sweep, axes=axes), sources


def _mixture_files(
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


def _nearest_setting(name: str, experiment: Experiment) -> str:
    hint = suggestion(name, experiment.settings)
    nearest = hint.removeprefix("Did you mean ").removesuffix("?")
    return f"Did you mean {experiment.key(nearest)}?" if nearest in experiment.settings else hint


def _beside_study(value: Any, key: str, composed: Composed) -> Any:
    """A YAML file that a study names may lie beside that study."""
    if isinstance(value, list):
        return [_beside_study(item, key, composed) for item in value]
    if key not in composed.typed and isinstance(value, str) and value.endswith((".yaml", ".yml")):
        return next((str(p / value) for p in composed.places if (p / value).is_file()), value)
    return value


def _follower(
    config: dict[str, Any], experiment: Experiment, links: list[str]
) -> Callable[[dict[str, Value]], dict[str, Value]]:
    """Resolves the interpolated settings anew for each combination of the axes."""

    def follow(values: dict[str, Value]) -> dict[str, Value]:
        if not links:
            return values
        defaults = {name: field.default for name, field in experiment.settings.items()}
        known = {n: v for n, v in (defaults | values).items() if isinstance(v, Value)}
        tree: dict[str, Any] = {key: config[key] for key in ("seed", "trials", "study")}
        for section in SWEPT_SECTIONS:
            names = [
                name for name in experiment.settings if experiment.key(name).startswith(section)
            ]
            tree[section] = {n: known[n] for n in names if n in known}
            tree[section] |= {name: config[section][name] for name in names if name in links}
        linked = _resolved(tree, [experiment.key(name) for name in links])
        return values | {
            name: experiment.settings[name].coerce(
                linked[experiment.key(name)], experiment.key(name)
            )
            for name in links
        }

    return follow


def _refuse_overridden(sweep: Sweep, experiment: Experiment, typed: frozenset[str]) -> None:
    """A value that the user typed is never dropped in silence."""
    assert experiment.complete is not None
    for given in sweep:
        for name, value in experiment.complete(dict(given)).items():
            if experiment.key(name) in typed and given.get(name, value) != value:
                fixed = "has no effect" if value is None else f"is fixed at {value}"
                raise InputError(
                    f"{experiment.key(name)}={given[name]} cannot be used: with the other "
                    f"settings it {fixed}. Leave it out."
                )


def _resolved(config: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    found = {}
    for key in keys:
        try:
            if key in config and "${" not in repr(config[key]):
                found[key] = config[key]
                continue
            tree = OmegaConf.create(config, flags={"allow_objects": True})
            value = OmegaConf.select(tree, key)
            found[key] = OmegaConf.to_object(value) if OmegaConf.is_config(value) else value
        except (OmegaConfBaseException, RecursionError) as error:
            raise InputError(f"{key} cannot be resolved: {str(error).splitlines()[0]}.") from None
    return found
