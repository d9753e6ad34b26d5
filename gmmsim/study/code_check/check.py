"""The check before a run adds to a store: replay a few of its trials, and refuse if they differ."""

import logging
import shlex
from contextlib import closing, suppress
from functools import partial

from gmmsim import waiting
from gmmsim.engine import machine
from gmmsim.errors import InputError
from gmmsim.store.agreement import Row
from gmmsim.store.media.location import Location
from gmmsim.store.runs import last_of
from gmmsim.store.store import Store, has_store
from gmmsim.study.code_check.judge import Judge
from gmmsim.study.code_check.libraries import changed_libraries
from gmmsim.study.code_check.sample import choose_sample
from gmmsim.study.replay import Replayer, ReplayFailed, stored_cell
from gmmsim.study.study import Study

log = logging.getLogger(__name__)

_VALUES_NAMED = 8


def check_same_results(
    study: Study, out: Location, fingerprint: str, accepted: str | None = None
) -> bool:
    """Raise InputError if that store has rows that the study's code would not give. Only reads.

    Code that has not changed is checked too, more briefly, since a file that it reads may have.
    Gives whether the user has overruled the check, which holds until the code changes again.
    """
    if not has_store(out):
        return False
    store = Store(out)
    runs = store.runs()
    unchanged = last_of(runs).code == fingerprint
    if accepted == fingerprint or (unchanged and last_of(runs).overruled):
        return True
    with waiting.step(lambda: "replaying stored trials, to check them against today's code"):
        # Rows of a user's function or data file are checked when a study next names it.
        fits = partial(_fits_in, machine.memory() / 2, study)
        sample = choose_sample(store, study.experiment.can_run, fits, brief=unchanged)
        if sample is None or (unchanged and not sample.rows):
            return False
        objection = _objection(study, out, sample.rows, unchanged=unchanged)
    if objection:
        refusal = _refusal(out, fingerprint, objection, unchanged=unchanged)
        raise InputError("\n".join(filter(None, (refusal, changed_libraries(runs)))))
    if sample.too_costly and not unchanged:
        values = [f"{study.experiment.key(name)}={value}" for name, value in sample.too_costly]
        log.warning(
            "%s was made by other code. %s replayed trials agree with it, but those with %s are "
            "too costly to replay. If the change alters them, choose another out.",
            *(out, len(sample.rows), ", ".join(values[:_VALUES_NAMED])),
        )
    return False


def _fits_in(memory: float, study: Study, row: Row) -> bool:
    """A cluster's head may be far smaller than its workers."""
    with suppress(Exception):  # the replay will show what is wrong with these settings
        return study.experiment.demands(stored_cell(study.experiment, row))[1] < memory
    return True


def _objection(study: Study, out: Location, rows: list[Row], *, unchanged: bool) -> str | None:
    if not rows:
        return "none of its trials fits in this machine's memory, so none could be replayed"
    # Code that has run in this process before needs no worker to guard against it.
    here = unchanged and study.backend.name == "serial"
    with closing(Replayer(study.experiment, here=here)) as replayer:
        judge = Judge(study.experiment, study.rule, replayer)
        try:
            objection = judge.objection(rows)
        except ReplayFailed as failure:
            if failure.died or not unchanged:
                return str(failure)
            # A slower or a busier machine than the one that ran it.
            log.warning("%s could not be checked by a replay: %s.", out, failure)
            return None
    if objection is None and study.rule.metric in judge.erratic:
        log.warning(
            "%s differs each time that a trial is run, so the rows of %s could be checked against "
            "today's code only by their success rate.",
            *(study.rule.metric, out),
        )
    return objection


def _refusal(location: Location, fingerprint: str, objection: str, *, unchanged: bool) -> str:
    out = shlex.quote(str(location))
    if unchanged:
        return (
            f"out={out} is not reproduced, though its code is the same: {objection}.\n"
            "A file that the code reads may have changed, so nothing was run. You can:\n"
            "  - put the old file back, or choose another out;\n"
            "  - declare the file as a gmmsim.DataFile setting, which keeps its versions apart;\n"
            f"  - if you know that the results are the same, add accept_code={fingerprint}"
        )
    return (
        f"out={out} was made by other code, and today's does not reproduce it: {objection}.\n"
        "Old and new rows could give a wrong answer together, so nothing was changed. You can:\n"
        "  - choose another out, and raise the experiment's `version` so that none is mixed up;\n"
        "  - undo the change, or make it a new setting that records the old way as `before`;\n"
        f"  - read the old results as they are, with `gmmsim report {out}`;\n"
        f"  - remove only the cells that it alters, with `gmmsim drop {out} --where ...`;\n"
        f"  - if you know that the results are the same, add accept_code={fingerprint}"
    )
