"""Opening a store for the functions that take a user's labels."""

from collections.abc import Mapping

from gmmsim.errors import InputError
from gmmsim.reports.tables.latex import check_maths
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import Label
from gmmsim.store.media.location import Out
from gmmsim.study.reading import read_results


def read_labelled(out: Out, reading: Reading) -> Results:
    checked_labels(reading.labels)
    results = read_results(out, reading)
    results.names.check_used(tally.values for tally in results.tallies)
    return results


def checked_labels(labels: Mapping[str, str] | None) -> Mapping[str, str]:
    if not isinstance(labels := labels or {}, Mapping):
        raise InputError(f"labels must be a mapping, such as {{'d': '$d$'}}, got {labels!r}.")
    for label in labels.values():
        check_maths(Label(label), "--label")
    return labels
