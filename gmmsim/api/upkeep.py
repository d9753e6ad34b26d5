"""Changing a store other than by running trials."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.errors import InputError, RunError
from gmmsim.store.drop import drop as drop_trials
from gmmsim.store.media.location import Location, Out, location_of
from gmmsim.store.merge import merge as merge_stores
from gmmsim.store.repair import repair as repair_store
from gmmsim.store.where import Where


@command(like="boundary")
def repair(out: Out) -> list[Location]:
    """Set the damaged parts of a store aside.

    Running the study again then recomputes their trials.

    Returns:
        Where the parts went.
    """
    with _changing(out):
        return repair_store(out)


@command(like="boundary")
def merge(
    stores: Out | Iterable[Out], output: Out, *, where: Where | None = None
) -> dict[str, Any]:
    """Join stores of one experiment.

    Args:
        stores: The stores to copy from, which stay as they are.
        output: The store that gets their trials. It may exist already.

    Returns:
        How many `trials` it then has, how many were `added`, and how many rows were `repeated`.
    """
    outs = [stores] if isinstance(stores, str | os.PathLike) else list(stores)
    if not outs:
        raise InputError("merge needs at least one store.")
    with _changing(output):
        return asdict(merge_stores(outs, output, where))


@command(like="boundary")
def drop(
    out: Out, where: Where, *, confirm: Callable[[dict[str, Any]], bool] = lambda summary: True
) -> dict[str, Any]:
    """Remove the trials of a mistaken sweep, for good.

    Args:
        where: Remove the trials that meet a condition, such as mu1=50 or n=100..1000, written as
            for `boundary`. If several are given, all must hold.

    Python only:
        confirm: Is shown the result beforehand, and can refuse by returning False. Without it,
            nothing is asked.

    Returns:
        The number of those `trials`, their `cells` and `settings`, the number `kept`, and whether
        they were `dropped`.
    """
    with _changing(out):
        return asdict(drop_trials(out, where, lambda chosen: confirm(asdict(chosen))))


@contextmanager
def _changing(out: Out) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(
            f"cannot write to {location_of(out)}: {error.strerror or error}. Once that is mended, "
            "the same command finishes the work."
        ) from None
