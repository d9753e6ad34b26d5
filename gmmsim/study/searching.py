"""What curve and surface searches share: where they start, and waiting for their trials."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from gmmsim.analysis.curve.search import DEFAULT_START
from gmmsim.engine.collect import Collector
from gmmsim.results.theory import predicted_n
from gmmsim.spec.experiment import Cell
from gmmsim.study.study import Study

log = logging.getLogger(__name__)


class _Waiter(Protocol):
    waiting: dict[str, range]  # trial numbers, by cell id


S = TypeVar("S", bound=_Waiter)


def starting_value(study: Study, base: Cell) -> float | None:
    """Where the search of one of `study.cells` begins. Along n, there is always a value."""
    axis, start = study.search_axis(base), study.search.start
    if axis.is_samples and start is None:
        start = predicted_n(study.experiment, base.values, study.rule) or DEFAULT_START
    return None if start is None else min(max(start, axis.lowest), axis.highest)


def served(study: Study, collector: Collector, searches: Sequence[S]) -> Iterator[S]:
    """Each search as a cell that it waits for is complete, until none waits or time runs out."""
    owners: dict[str, dict[S, None]] = defaultdict(dict)

    def enrol(search: S) -> None:
        for cell_id in search.waiting:
            owners[cell_id][search] = None

    for search in searches:
        enrol(search)
    for cell in collector.collect(study.search.max_seconds):
        for search in owners.pop(cell.id):
            # Where two curves meet in a cell, it has served only one of them so far.
            if collector.want(cell, search.waiting[cell.id]):
                owners[cell.id][search] = None
                continue
            del search.waiting[cell.id]
            round_is_over = not search.waiting
            yield search
            if round_is_over:  # the caller has begun the next
                enrol(search)
    if owners:
        log.warning("search.max_seconds ran out; the same command carries the search on.")
