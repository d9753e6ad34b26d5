"""Opening a store for the functions that take a user's labels."""

from collections.abc import Mapping
from typing import Any

from gmmsim.errors import InputError
from gmmsim.reports.tables.latex import check_maths
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label
from gmmsim.store.media.location import Out
from gmmsim.study.reading import read_results


def read_labelled(out: Out, *, labels: Mapping[str, str] | None = None, **reading: Any) -> Results:
    results = read_results(out, labels=checked_labels(labels), **reading)
    results.names.check_used(point.values for point in results.points)
    return results


def checked_labels(labels: Mapping[str, str] | None) -> Mapping[str, str]:
    if not isinstance(labels := labels or {}, Mapping):
        raise InputError(f"labels must be a mapping, such as {{'d': '$d$'}}, got {labels!r}.")
    for label in labels.values():
        check_maths(Label(label), "--label")
    return labels
