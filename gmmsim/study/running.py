"""Running a study into its store, and keeping the record of the run."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from gmmsim import interrupts, version, waiting
from gmmsim.engine import machine
from gmmsim.engine.backends.choose import open_backend
from gmmsim.engine.collect import Collector
from gmmsim.engine.committer import Committer
from gmmsim.engine.progress import Progress
from gmmsim.files import console
from gmmsim.spec.labels import digest
from gmmsim.store.layout import Layout
from gmmsim.store.runs import Run, now
from gmmsim.store.spool import send_spooled
from gmmsim.store.writing import WritableStore, open_for_writing
from gmmsim.study.blames import ledger_for
from gmmsim.study.code_check.check import check_same_results
from gmmsim.study.code_check.fingerprint import code_fingerprint
from gmmsim.study.curve_search import search_curves
from gmmsim.study.driver import Grid, drive
from gmmsim.study.study import Study
from gmmsim.study.surface_search import search_surfaces
from gmmsim.study.trust import vouch_for

_SECONDS_BETWEEN_REFRESHES = 0.25


@dataclass(frozen=True)
class TrialCounts:
    """`crashed` counts the wanted trials with an error row, from this run or an earlier one."""

    new: int
    crashed: int


def run_study(study: Study, *, quiet: bool = False) -> TrialCounts:
    """Run what a checked study wants and its store lacks."""
    progress = Progress(quiet=quiet)
    code = code_fingerprint(study.experiment)
    with console.unfailing("stdout", "stderr"), interrupts.remembered(), ExitStack() as stack:
        # Before the store is opened for writing, which adds any columns that the new code has.
        overruled = check_same_results(study, study.out, code, study.config.get("accept_code"))
        store = stack.enter_context(open_for_writing(study.out, Layout.of(study.experiment)))
        sent = send_spooled(store, code, lambda spool: check_same_results(study, spool, code))
        if study.retry_errors:
            store.forget_errors()
        ledger = ledger_for(study, store)
        committer = Committer(store)
        stack.enter_context(
            _recorded(
                study,
                code,
                overruled,
                store,
                added=lambda: sent + committer.stored,
                is_complete=lambda: collector.is_complete,
            )
        )
        backends = stack.enter_context(ExitStack())  # closed after the last commit
        stack.enter_context(committer.running())
        stack.callback(progress.close)
        stack.enter_context(waiting.repeating(progress.refresh, _SECONDS_BETWEEN_REFRESHES))
        collector = Collector(
            study.experiment,
            ledger,
            committer,
            lambda: backends.enter_context(open_backend(study.backend, study.experiment)),
            progress,
            study.backend,
        )
        crashed = _run_plans(study, collector)
    return TrialCounts(sent + committer.stored, crashed)


def _run_plans(study: Study, collector: Collector) -> int:
    if study.sweep.along is None:
        return drive([Grid(study.cells, study.trials)], collector)
    if study.search.strategy == "surface":
        return search_surfaces(study, collector)
    return search_curves(study, collector)


@contextmanager
def _recorded(
    study: Study,
    code: str,
    overruled: bool,
    store: WritableStore,
    added: Callable[[], int],
    is_complete: Callable[[], bool],
) -> Iterator[None]:
    """Keep this invocation's record, and complete it however the run ends."""
    experiment = study.experiment
    run = Run(
        started=now(),
        command=list(study.command),
        config=study.config,
        defaults=experiment.changed_defaults,
        wanted=None if study.sweep.along else study.trials * len(study.cells),
        search=study.search_aim(),
        doubts=bool(experiment.doubt or experiment.blame),
        fails_on={
            name: each.fails_on for name, each in experiment.metrics.items() if each.fails_on
        },
        code=code,
        overruled=overruled,
        functions=study.functions,
        sources=vouch_for(store, study.codes),
        data_files={identity: str(study.files[identity]) for identity in experiment.data_files},
        names={digest(text): path.name for text, path in study.files.items()},
        versions=version.versions(),
        machine=machine.description(),
    )
    store.record_run(run)
    began, ended = time.monotonic(), "failed"
    try:
        yield
        ended = "finished" if is_complete() else "out of time"
    except KeyboardInterrupt:
        ended = "interrupted"
        raise
    finally:
        seconds = time.monotonic() - began
        with suppress(OSError):  # on a full disk, the error that stopped the run matters more
            store.record_run(replace(run, ended=ended, seconds=seconds, new_trials=added()))
