"""A store's trials in order of their settings, without holding them all."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmmsim import waiting
from gmmsim.store.keys import CellNumbers, Keys
from gmmsim.store.layout import Layout
from gmmsim.store.parts import retried, rows_at_once
from gmmsim.store.store import Store


def sort_keys(layout: Layout) -> list[tuple[str, str]]:
    """The settings, with n last so that a curve stays together, and then the seed and the trial."""
    settings = sorted(layout.settings, key=lambda name: name == "n")
    return [(name, "ascending") for name in (*settings, "seed", "trial")]


def in_order(store: Store) -> Iterator[pa.Table]:
    """Every trial once. The rows are dealt into piles in a temporary file, and each is sorted.

    The store has been read, and any fault in it raised, by the time that this returns.
    """
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        with waiting.step(lambda: f"sorting the trials of {store.location}"):
            piles = retried(store.location, lambda: _deal(store, file))
        stack.pop_all()
    return _sorted_piles(file, piles, store.layout)


def _sorted_piles(
    file: IO[bytes], piles: dict[int, list[int]], layout: Layout
) -> Iterator[pa.Table]:
    with file:
        reader = pa.ipc.open_file(file)
        for _, pieces in sorted(piles.items()):
            pile = pa.Table.from_batches(map(reader.get_batch, pieces))
            yield pile.sort_by(sort_keys(layout))


def _deal(store: Store, file: IO[bytes]) -> dict[int, list[int]]:
    """For each pile, the numbers of its record batches in the file."""
    parts, cells = store.live_parts(), CellNumbers()
    keys = sort_keys(store.layout)
    columns = ["trial_id", *(name for name, _ in keys)]
    starts = _cell_starts(store.scan_parts(parts, columns), cells, keys)
    pile_rows = rows_at_once(parts)
    piles, written = defaultdict(list), 0
    file.seek(0)
    file.truncate()
    packed = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_file(file, store.layout.schema, options=packed) as writer:
        for table in store.scan_parts(parts):
            pile_of_row = (starts[cells.of(table)] + table["trial"].to_numpy()) // pile_rows
            for pile in np.unique(pile_of_row):
                for batch in table.filter(pile_of_row == pile).to_batches():
                    writer.write_batch(batch)
                    piles[int(pile)].append(written)
                    written += 1
    return piles


def _cell_starts(
    tables: Iterator[pa.Table], cells: CellNumbers, keys: list[tuple[str, str]]
) -> Keys:
    """Where each cell would begin in the order, if no trial number were missing."""
    firsts, lengths = [], np.zeros(0, np.int64)
    for table in tables:
        known, numbers = len(cells), cells.of(table)
        distinct, rows = np.unique(numbers, return_index=True)
        firsts.append(table.take(rows[distinct >= known]))
        lengths = np.pad(lengths, (0, len(cells) - known))
        np.maximum.at(lengths, numbers, table["trial"].to_numpy() + 1)
    starts = np.zeros_like(lengths)
    if firsts:
        order = pc.sort_indices(pa.concat_tables(firsts), keys).to_numpy()
        starts[order] = np.cumsum(lengths[order]) - lengths[order]
    return starts
