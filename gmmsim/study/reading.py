"""Opening a store together with the experiment that filled it, if that may be run."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gmmsim.errors import InputError
from gmmsim.experiments.code import is_built_in
from gmmsim.experiments.loader import load_experiment, load_function
from gmmsim.results.opinions import Untrusted
from gmmsim.results.reading import AS_LAST_RUN, Reading
from gmmsim.results.snapshot import Results
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.experiment import Experiment
from gmmsim.spec.settings import Setting, Value, names_a_function
from gmmsim.store.layout import SCALAR_KINDS, Layout
from gmmsim.store.media.location import Out
from gmmsim.store.runs import Run, last_of
from gmmsim.store.selection import open_store
from gmmsim.store.store import Store
from gmmsim.study.trust import Permission, permitted_code

log = logging.getLogger(__name__)


def read_results(
    out: Out, reading: Reading = AS_LAST_RUN, experiment: Experiment | None = None
) -> Results:
    given, store = Permission(reading.trust, reading.config_dir), open_store(out, reading.where)
    # What `run` returns knows its experiment, even one that has no file.
    experiment = experiment or getattr(out, "experiment", None)
    if experiment is not None:
        return Results(store, reading, with_data_files(experiment, store, given))
    try:
        experiment = experiment_of(store, given)
    except InputError as error:
        # Nothing can bring back an experiment that has no file, or an earlier built-in one.
        source = _last_run(store).experiment
        if given.is_given and source and not is_built_in(source):
            raise
        if source and not isinstance(error, Untrusted):
            log.warning("only what the run computed is known of theory and doubts: %s", error)
        return Results(store, reading, why_not=error)
    return Results(store, reading, experiment)


def experiment_of(store: Store, given: Permission) -> Experiment:
    """Load what the last run named, if that is permitted. Refuses code that has moved on."""
    run = _last_run(store)
    source = run.experiment
    if not source:
        raise InputError("no experiment file is named; one made in Python leaves none on record.")
    if is_built_in(source):
        experiment = load_experiment(source)
    else:
        code = permitted_code(store, run, source, given)
        experiment = load_experiment(code.entry, code.root)
    experiment = with_stored_parameters(experiment, store)
    if reason := Layout.of(experiment).why_not_continuing(store.layout):
        raise InputError(f"{store.location} does not match the experiment's code: {reason}.")
    return with_data_files(experiment, store, given)


def ready_for(store: Store, row: Mapping[str, Value], given: Permission) -> Experiment:
    """The experiment, with the functions and the data that one stored trial needs."""
    experiment, functions = experiment_of(store, given), {}
    for name, field in experiment.settings.items():
        value = row.get(name)
        if field.or_function and names_a_function(value):
            run = last_of([run for run in store.runs() if value in run.functions])
            code = permitted_code(store, run, run.functions.get(str(value), str(value)), given)
            functions[str(value)] = load_function(code.entry, code.root)
        elif field.is_file and value is not None:
            experiment.data_file(str(value)).load()
    return experiment.with_functions(functions)


def with_stored_parameters(experiment: Experiment, store: Store) -> Experiment:
    """With the columns that users' functions have added to the store. None of them is loaded."""
    stored = {
        column.name: Setting(column.name, SCALAR_KINDS[column.type], label=column.label)
        for column in store.layout.columns
        if (column.role, column.default) == ("method", [None])
        and column.name not in experiment.settings
    }
    if not stored or not any(run.functions for run in store.runs()):
        return experiment
    return replace(experiment, parameters={"": stored, **experiment.parameters})


def with_data_files(experiment: Experiment, store: Store, given: Permission) -> Experiment:
    """With where to look for each data file of the store. None is read until it is asked for."""
    recorded: dict[str, list[Path]] = {}
    for run in store.runs():
        for identity, path in run.data_files.items():
            recorded.setdefault(identity, []).insert(0, Path(path))
    files = {}
    for identity, paths in recorded.items():
        folders = filter(None, (given.folder, Path.cwd()))
        nearby = [folder / path.name for folder in folders for path in paths]
        files[identity] = DataFile(identity, paths[0].name, [*nearby, *paths])
    return (
        replace(experiment, data_files=files | dict(experiment.data_files)) if files else experiment
    )


def _last_run(store: Store) -> Run:
    return (store.runs() or [Run("", [], {"experiment": store.layout.experiment})])[-1]
