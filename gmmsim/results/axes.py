"""Checking the setting, the value and the metric that a user asks to see results by."""

from collections.abc import Sequence

from gmmsim.errors import InputError, suggestion
from gmmsim.results.snapshot import Results
from gmmsim.spec.labels import shown
from gmmsim.spec.matching import value_meant
from gmmsim.spec.settings import Value


def varying_setting(results: Results, key: str, varying: Sequence[str]) -> str:
    """The name in a key such as problem.d."""
    if (name := key.rpartition(".")[2]) not in varying:
        hint = suggestion(name, varying) if varying else "No setting does."
        scope = "among the selected trials" if results.selection else "in this store"
        raise InputError(f"{name} is not a setting that varies {scope}. {hint}")
    return name


def check_measured(results: Results, metric: str) -> None:
    if metric not in (known := [*results.layout.scores, "seconds"]):
        raise InputError(f"--of {metric} is not a numeric metric. {suggestion(metric, known)}")


def reference_among(reference: Value, setting: str, values: Sequence[Value]) -> Value:
    """The value that --reference names."""
    try:
        meant = value_meant(reference, values)
    except InputError as error:
        raise InputError(f"--reference {error}") from None
    if not meant:
        known = ", ".join(map(shown, values))
        raise InputError(f"--reference must be one value of {setting}: {known}.")
    return meant[0]
