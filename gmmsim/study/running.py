"""Running a study into its store, and keeping the record of the run."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gmmsim import interrupts, version
from gmmsim.engine import machine
from gmmsim.engine.backends.choose import open_backend
from gmmsim.engine.collect import Collector
from gmmsim.engine.committer import Committer
from gmmsim.engine.progress import Progress
from gmmsim.files import console
from gmmsim.spec.labels import digest
from gmmsim.store.layout import Layout
from gmmsim.store.ledger import Ledger
from gmmsim.store.runs import Run, now
from gmmsim.store.spool import send_spooled
from gmmsim.store.writing import WritableStore, open_for_writing
from gmmsim.study.curve_search import run_searches
from gmmsim.study.fingerprint import code_fingerprint
from gmmsim.study.spot_check import check_same_results
from gmmsim.study.study import Study
from gmmsim.study.surface_search import run_surface_search
from gmmsim.study.trust import vouch_for

_SEARCHES = {"curves": run_searches, "surface": run_surface_search}


@dataclass(frozen=True)
class Tally:
    """`crashed` counts the wanted trials with an error row, from this run or an earlier one."""

    new: int
    crashed: int


def run_study(study: Study, *, quiet: bool = False) -> Tally:
    """Run what a checked study wants and its store lacks."""
    progress = Progress(quiet=quiet)
    with console.unfailing("stdout", "stderr"), interrupts.remembered(), ExitStack() as stack:
        # Before the store is opened for writing, which adds any columns that the new code has.
        overruled = check_same_results(study, code := code_fingerprint(study.experiment))
        store = stack.enter_context(open_for_writing(study.out, Layout.of(study.experiment)))
        sent = _send_spooled(study, code, store)
        if study.retry_errors:
            store.forget_errors()
        ledger = Ledger(study.rule, store)
        committer = Committer(store)
        stack.enter_context(
            _recorded(study, code, overruled, store, lambda: sent + committer.stored)
        )
        backends = stack.enter_context(ExitStack())  # closed after the last commit
        stack.enter_context(committer.running())
        stack.callback(progress.close)
        collector = Collector(
            study.experiment,
            ledger,
            committer,
            lambda: backends.enter_context(open_backend(study.backend, study.experiment)),
            progress,
            study.backend,
        )
        run = _SEARCHES[study.search.strategy] if study.sweep.along else _run_grid
        crashed = run(study, collector)
    return Tally(sent + committer.stored, crashed)


def _send_spooled(study: Study, code: str, store: WritableStore) -> int:
    def vouch(spool: Path) -> None:
        config = study.config | {"accept_code": None}  # what was accepted is the store's rows
        check_same_results(replace(study, out=spool, config=config), code)

    return send_spooled(store, code, vouch)


def _run_grid(study: Study, collector: Collector) -> int:
    for cell in study.cells:
        collector.want(cell, range(study.trials))
    for _ in collector.collect():
        pass
    return sum(collector.ledger.crashes(cell, range(study.trials)) for cell in study.cells)


@contextmanager
def _recorded(
    study: Study, code: str, overruled: bool, store: WritableStore, added: Callable[[], int]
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
        ended = "finished"
    except KeyboardInterrupt:
        ended = "interrupted"
        raise
    finally:
        seconds = time.monotonic() - began
        with suppress(OSError):  # on a full disk, the error that stopped the run matters more
            store.record_run(replace(run, ended=ended, seconds=seconds, new_trials=added()))
