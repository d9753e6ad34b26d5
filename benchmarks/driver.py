"""The driver's own time for each batch on Ray, with as many in flight as a large cluster has."""

import tempfile
import time
from types import SimpleNamespace
from typing import Any
from unittest import mock

from benchmarks.sweeps import MILLION
from benchmarks.timing import Lines
from gmmsim.engine.batch import Batch
from gmmsim.engine.collect import batch_seconds
from gmmsim.study.config.plan import plan_study
from gmmsim.study.running import run_study

# Ten seconds of trials as long as the default study's.
_TRIALS_IN_A_BATCH = 100
_BATCHES = 10_000


def driver() -> Lines:
    from gmmsim.engine.backends.ray.backend import RayBackend

    for cores in (100, 2000):
        each = _seconds_a_batch(RayBackend, in_flight=2 * cores)
        cluster: Any = SimpleNamespace(
            cores=lambda cores=cores: cores,
            shortest_batch_seconds=RayBackend.shortest_batch_seconds,
        )
        length = batch_seconds(cluster)
        yield (
            f"Batches of {_TRIALS_IN_A_BATCH} rows, {2 * cores:,} in flight as on {cores:,} cores",
            f"**{1e3 * each:.2f} ms** each; they last {length:g} s there, so the driver is "
            f"{cores * each / length:.0%} busy",
        )


def _seconds_a_batch(backend: Any, in_flight: int) -> float:
    """Processor time of all the driver's threads, Ray's and the writer's too, once under way."""
    submit, clock = backend.submit, []

    def timed(self: Any, ticket: int, batch: Batch) -> None:
        clock.append(time.process_time())
        submit(self, ticket, batch)

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.multiple(backend, submit=timed, slots=lambda _: in_flight),
        # Near-empty trials would otherwise go in batches of thousands.
        mock.patch("gmmsim.engine.backlog._MOST_TRIALS_IN_A_BATCH", _TRIALS_IN_A_BATCH),
    ):
        trials = f"trials={(_BATCHES + 2 * in_flight) * _TRIALS_IN_A_BATCH // 100}"
        study = plan_study((*MILLION, trials, "backend=ray"), {"out": out}, None)
        run_study(study, quiet=True)
    # The first batches, sent before any has come back, hold one trial each.
    steady = clock[2 * in_flight :]
    return (steady[-1] - steady[0]) / (len(steady) - 1)
