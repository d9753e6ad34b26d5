"""Whether code that has changed still gives a store's rows, judged by replaying a few of them."""

import logging
import math
import shlex
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import pyarrow as pa
from scipy.special import bdtr

from gmmsim import waiting
from gmmsim.engine import machine
from gmmsim.errors import InputError
from gmmsim.store.runs import last_of
from gmmsim.store.store import Store, has_store
from gmmsim.study.libraries import changed_libraries
from gmmsim.study.replay import Replayer, ReplayFailed, stored_cell
from gmmsim.study.spot_sample import Row, choose_sample
from gmmsim.study.study import Study

log = logging.getLogger(__name__)

# A relative difference that moves no boundary, and is above single precision's rounding.
_NEGLIGIBLE = 1e-4
# From double precision's rounding, as a long sum gathers it, up to that of single precision.
_NUDGES = (1e-13, 1e-12, 3e-12, 1e-11, 3e-11, 1e-10, 3e-10, 1e-9, 1e-8, 2e-7)
# Rounding explains a difference of up to this many times what a nudge brings about.
_MARGIN = 30
_REPEATED_TRIALS = 8
# The time for explaining differences, after which a trial is nudged only once.
_NUDGING_SECONDS = 60.0
_BY_CHANCE = 1e-3


def check_same_results(study: Study, fingerprint: str) -> bool:
    """Raise InputError if the study's store has rows that its code would not give. Only reads.

    Code that has not changed is checked too, more briefly, since a file that it reads may have.
    Gives whether the user has overruled the check, which holds until the code changes again.
    """
    if not has_store(study.out):
        return False
    store = Store(study.out)
    last = last_of(store.runs())
    unchanged = last.code == fingerprint
    if fingerprint == study.config.get("accept_code") or (unchanged and last.overruled):
        return True
    with waiting.step(lambda: "replaying stored trials, to check them against today's code"):
        # Rows of a user's function or data file are checked when a study next names it.
        fits = partial(_fits_in, machine.memory() / 2, study)
        sample = choose_sample(store, study.experiment.can_run, fits, brief=unchanged)
        if sample is None or (unchanged and not sample.rows):
            return False
        # Code that has run in this process before needs no worker to guard against it.
        here = unchanged and study.backend.name == "serial"
        with closing(Replayer(study.experiment, here=here)) as replayer:
            objection = _objection(study, sample.rows, replayer, unchanged)
    if objection:
        refusal = _refusal(study, fingerprint, objection, unchanged)
        raise InputError("\n".join(filter(None, (refusal, changed_libraries(store.runs())))))
    if sample.too_costly and not unchanged:
        values = ", ".join(f"{study.experiment.key(n)}={v}" for n, v in sample.too_costly[:8])
        log.warning(
            "%s was made by other code. %s replayed trials agree with it, but those with %s are "
            "too costly to replay. If the change alters them, choose another out.",
            *(study.out, len(sample.rows), values),
        )
    return False


def _fits_in(memory: float, study: Study, row: Row) -> bool:
    """A cluster's head may be far smaller than its workers."""
    with suppress(Exception):  # the replay will show what is wrong with these settings
        return study.experiment.demands(stored_cell(study.experiment, row))[1] < memory
    return True


def _objection(study: Study, rows: list[Row], replayer: Replayer, unchanged: bool) -> str | None:
    if not rows:
        return "none of its trials fits in this machine's memory, so none could be replayed"
    try:
        pairs = list(_replayed(rows, replayer))
    except ReplayFailed as failure:
        if unchanged and not failure.died:  # a slower or a busier machine than the one that ran it
            log.warning("%s could not be checked by a replay: %s.", study.out, failure)
            return None
        return str(failure)
    metrics = study.experiment.metrics
    names = ["status", *(n for n in metrics if n == study.rule.metric or not metrics[n].incidental)]
    differing = [pair for pair in pairs if _differences(*pair, names)]
    if not differing:
        return None
    differing.sort(key=lambda pair: pair[0]["seconds"])
    erratic = _erratic_metrics(differing, names, replayer)
    steady, deadline = [n for n in names if n not in erratic], replayer.seconds + _NUDGING_SECONDS
    for stored, new in differing:
        nudges = _NUDGES if replayer.seconds + stored["seconds"] < deadline else _NUDGES[-3:-2]
        if unexplained := _not_from_rounding(stored, new, steady, nudges, replayer):
            name = study.rule.metric if study.rule.metric in unexplained else unexplained[0]
            change = f"its {name} was {stored[name]!s:.60}, and is now {new[name]!s:.60}"
            count = sum(bool(_differences(*pair, steady)) for pair in differing)
            return (
                f"{count} of {len(pairs)} replayed trials differ. Take {stored['trial_id']}: "
                + (f"it now fails with {new['error']}" if name == "status" else change)
            )
    if study.rule.metric in erratic:
        log.warning(
            "%s differs each time that a trial is run, so the rows of %s could be checked against "
            "today's code only by their success rate.",
            *(study.rule.metric, study.out),
        )
    return _shift_in_successes(study, pairs)


def _replayed(rows: list[Row], replayer: Replayer) -> Iterator[tuple[Row, Row]]:
    """Stored and new rows. One trial may fail to give any, as a chaotic one can by taking long."""
    # Code that has become much slower gets through fewer of them.
    allowed, failures = 3 * sum(row["seconds"] for row in rows) + 10.0, 0
    for stored in rows:
        before = replayer.seconds
        try:
            yield stored, replayer.run(stored)
        except ReplayFailed as failure:
            failures, allowed = failures + 1, allowed + replayer.seconds - before
            if failures > 1 or len(rows) == 1 or failure.died:
                raise
        if replayer.seconds > allowed:
            return


def _erratic_metrics(
    pairs: list[tuple[Row, Row]], names: list[str], replayer: Replayer
) -> set[str]:
    """Those that differ between two runs of today's code, as a timing does."""
    erratic, deadline = set[str](), replayer.seconds + _NUDGING_SECONDS / 10
    replayer.replace_worker()
    for stored, new in pairs[:_REPEATED_TRIALS]:
        with suppress(ReplayFailed):
            erratic.update(_differences(new, replayer.run(stored), names))
        if replayer.seconds > deadline:
            break
    return erratic


def _not_from_rounding(
    stored: Row, new: Row, names: list[str], nudges: tuple[float, ...], replayer: Replayer
) -> list[str]:
    """The columns that differ by far more than they move when the trial is nudged."""
    gaps = _differences(stored, new, names)
    for nudge in nudges:
        if not gaps:
            break
        try:
            moved = replayer.run(stored, nudge)
        except ReplayFailed:
            break
        if moved["status"] == "ok" or new["status"] != "ok":
            gaps = {n: gap for n, gap in gaps.items() if gap > _MARGIN * _gap(new[n], moved[n])}
    return list(gaps)


def _shift_in_successes(study: Study, pairs: list[tuple[Row, Row]]) -> str | None:
    """Chaos and chance turn as many failures into successes as the reverse. An edit need not."""
    rule = study.rule
    scored = [pair for pair in pairs if None not in (row.get(rule.metric) for row in pair)]
    if not scored:
        return None
    before, after = (
        rule.judge(pa.table({name: [row[name] for row in rows] for name in rule.columns}))[1]
        for rows in zip(*scored, strict=True)
    )
    gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
    if gained + lost == 0 or 2 * bdtr(min(gained, lost), gained + lost, 0.5) > _BY_CHANCE:
        return None
    return f"{before.sum()} of {len(scored)} replayed trials had succeeded; now {after.sum()} do"


def _differences(old: Row, new: Row, names: list[str]) -> dict[str, float]:
    if old["status"] != new["status"]:
        return {"status": 1.0} if "status" in names else {}
    # A null may stand for a metric that was added after the row was made.
    gaps = {name: _gap(old[name], new[name]) for name in names if old.get(name) is not None}
    return {name: gap for name, gap in gaps.items() if gap > _NEGLIGIBLE}


def _gap(old: Any, new: Any) -> float:
    """The difference relative to the larger, or 1 where there is no such thing as a small one."""
    if isinstance(old, list) and isinstance(new, list):
        return max(map(_gap, old, new), default=0.0) if len(old) == len(new) else 1.0
    if old == new or (old != old and new != new):  # NaN equals nothing
        return 0.0
    if all(type(each) in (int, float) and math.isfinite(each) for each in (old, new)):
        return min(abs(old - new) / max(abs(old), abs(new)), 1.0)
    return 1.0


def _refusal(study: Study, fingerprint: str, objection: str, unchanged: bool) -> str:
    out = shlex.quote(str(study.out))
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
