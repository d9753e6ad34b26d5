"""Checking a composed config, and turning it into a Study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from gmmsim.analysis.curve.search import SearchSettings
from gmmsim.engine.backends.settings import BackendSettings
from gmmsim.errors import InputError
from gmmsim.experiments.code import Code
from gmmsim.experiments.loader import load_experiment, locate, with_functions
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Setting, build, setting, settings_of
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import location_of
from gmmsim.store.rule import checked_rule
from gmmsim.study.config.axes import mixture_files, named_by_file, sweep_of
from gmmsim.study.config.compose import Composed
from gmmsim.study.config.links import resolved
from gmmsim.study.per import Per
from gmmsim.study.plots import parse_plots, warn_of_unused_keys
from gmmsim.study.study import Study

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
    per: str | None = None


def build_study(composed: Composed, command: Sequence[str]) -> Study:
    config = composed.config
    experiment, source = _experiment(config["experiment"], composed.places)
    plain = {key: value for key, value in config.items() if key not in _TEXTS}
    top_keys = resolved(plain, ["study", "out", "trials", "seed", "retry_errors", "per"])
    top = build(_Top, top_keys, "")
    if not top.out:
        raise InputError("out must name a directory.")
    sections = resolved(plain, ["success", "search", "backend"])
    search = build(SearchSettings, sections["search"], "search")
    success = build(_Success, sections["success"], "success")
    plain, functions = named_by_file(plain, experiment, composed)
    experiment = with_functions(experiment, functions)
    layout = Layout.of(experiment)
    warn_of_unused_keys(parse_plots(config["plots"], layout, experiment.shapes))
    per = None if top.per is None else Per(experiment, top.per.rpartition(".")[2])
    sweep, data_files = sweep_of(plain, experiment, composed, search, per)
    codes = {each: Code.named_by(each) for each in (source, *functions.values())}
    rule = checked_rule(layout, **asdict(success), level=search.level, prefix="success.")
    return Study(
        name=top.study,
        experiment=replace(experiment, data_files=data_files),
        sweep=sweep,
        functions=functions,
        codes={each: code for each, code in codes.items() if code},
        files=mixture_files(plain, experiment, composed)
        | {identity: file.places[0] for identity, file in data_files.items()},
        rule=replace(rule, fails_on=experiment.fails_on(rule.metric)),
        search=search,
        trials=top.trials,
        seed=top.seed,
        out=location_of(top.out),
        backend=build(BackendSettings, sections["backend"], "backend"),
        retry_errors=top.retry_errors,
        config=config | top_keys | sections | {"experiment": source},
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
