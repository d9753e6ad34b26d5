"""A study beside the earlier runs of its store, whose defaults or files may have been others."""

import logging
import shlex
from dataclasses import MISSING, replace
from typing import Any

from gmmsim.errors import InputError
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Value, spelt
from gmmsim.store.runs import Run
from gmmsim.store.store import Store, has_store
from gmmsim.study.config.values import axis_values
from gmmsim.study.reading import with_stored_parameters
from gmmsim.study.study import Study

log = logging.getLogger(__name__)

Axes = dict[str, list[Value]]


def continuing(study: Study) -> Study:
    """The study as it goes on from its store. Says so if its command now means other cells."""
    if not has_store(study.out):
        return study
    store = Store(study.out)
    if store.layout.experiment != study.experiment.name:
        return study  # which its check refuses
    study = replace(study, experiment=with_stored_parameters(study.experiment, store))
    runs = [run for run in store.runs() if not run.is_upkeep]
    study = _with_axes(study, _idle_changes(study, runs))
    if runs and (changed := _changes(study, runs[-1])):
        log.warning("%s", _notice(study, changed))
    return study


def _idle_changes(study: Study, runs: list[Run]) -> Axes:
    """A new default that has no effect here is no reason to run the stored cells again."""
    experiment, kept = study.experiment, {}
    for name in experiment.changed_defaults.keys() & study.unused - study.named:
        before = experiment.settings[name].before
        if any(before in _values(experiment, name, _given(experiment, name, run)) for run in runs):
            kept[name] = [before]
    return kept


def _changes(study: Study, run: Run) -> Axes:
    """The earlier values that today's lack, of the settings that neither command names."""
    if any(run.config.get(key) != study.config[key] for key in ("study", "size")):
        return {}
    experiment, changed = study.experiment, {}
    today = replace(run, config=study.config, defaults=experiment.changed_defaults)
    typed = {word.partition("=")[0].lstrip("+~") for word in (*run.command, *study.command)}
    for name in experiment.settings:
        key = experiment.key(name)
        old, new = (_given(experiment, name, each) for each in (run, today))
        if old != new and not typed & {key, key.partition(".")[0]}:
            was, now = _values(experiment, name, old), _values(experiment, name, new)
            if now and set(was) - set(now):
                changed[name] = was
    if not changed:
        return {}
    idle = _with_axes(study, changed).unused
    return {name: values for name, values in changed.items() if name not in idle}


def _given(experiment: Experiment, name: str, run: Run) -> Any:
    """A setting as a run's config had it, or else its default at the time."""
    section = run.config.get(experiment.key(name).partition(".")[0], {})
    return section.get(name, run.defaults.get(name, experiment.settings[name].before))


def _values(experiment: Experiment, name: str, given: Any) -> list[Value]:
    """None for a setting that is searched or follows another, or whose values are now refused."""
    if given is MISSING or "${" in str(given):
        return []
    try:
        return axis_values(given, experiment.settings[name], name)
    except InputError:
        return []


def _with_axes(study: Study, axes: Axes) -> Study:
    if not axes:
        return study
    config = dict(study.config)
    for name, values in axes.items():
        section = study.experiment.key(name).partition(".")[0]
        config[section] = config[section] | {name: values}
    sweep = replace(study.sweep, axes={**study.sweep.axes, **axes})
    return replace(study, sweep=sweep, config=config)


def _notice(study: Study, changed: Axes) -> str:
    lines, overrides = [], []
    for name, values in changed.items():
        key, was = study.experiment.key(name), ",".join(map(spelt, values))
        now = study.sweep.axes.get(name, [study.experiment.settings[name].default])
        lines.append(f"  {key} was {was}, and is now {','.join(map(spelt, now))}\n")
        overrides.append(f"{key}={was}")
    return (
        f"this command now means other cells than those last run in {study.out}:\n{''.join(lines)}"
        "The stored trials stay, as curves of their own. To resume them instead, add:\n"
        f"  {shlex.join(overrides)}"
    )
