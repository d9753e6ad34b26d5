"""Trials as whole numbers: a cell's number in the high bits, and the trial's in the low.

A cell's trials are numbered in a row, so a row group is summed up by a few spans of these keys.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gmmsim.spec.experiment import CELL_ID_LENGTH
from gmmsim.store.rule import Mask

Keys = NDArray[np.int64]
Spans = NDArray[np.int64]  # shape (spans, 2): the first key, and one past the last

KEY_COLUMNS = ["trial_id", "trial"]
NO_SPANS: Spans = np.zeros((0, 2), np.int64)
_TRIAL_BITS = 36


def cells_in(table: pa.Table) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct cell ids, and each row's index among them."""
    ids = pc.utf8_slice_codeunits(table["trial_id"], 0, CELL_ID_LENGTH).combine_chunks()
    encoded = ids.dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


class CellNumbers:
    """Numbers the cells in the order in which they are met."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def of(self, table: pa.Table) -> Keys:
        """The number of each row's cell."""
        ids, indices = cells_in(table)
        numbers = [self._numbers.setdefault(each, len(self._numbers)) for each in ids]
        return np.array(numbers, np.int64)[indices]

    def keys(self, table: pa.Table) -> Keys:
        """The key of each row's trial."""
        trials = table["trial"].fill_null(0).to_numpy() & ((1 << _TRIAL_BITS) - 1)
        return self.of(table) << _TRIAL_BITS | trials


class Given:
    """The trials that a scan has given, so that it gives none again if it has to start over."""

    def __init__(self) -> None:
        self._cells = CellNumbers()
        self._spans = [NO_SPANS]
        self._earlier = NO_SPANS

    def new_rows(self, table: pa.Table) -> pa.Table:
        keys = self._cells.keys(table)
        if len(self._earlier):
            new = ~within(keys, self._earlier)
            table, keys = table.filter(new), keys[new]
        self._spans.append(spans_of(keys))
        return table

    def start_over(self) -> None:
        self._earlier = np.sort(np.concatenate(self._spans), axis=0)


def spans_of(keys: Keys) -> Spans:
    """A key that is there twice ends one span and begins another."""
    keys = np.sort(keys)
    begins = np.diff(keys, prepend=-2) != 1
    return np.column_stack([keys[begins], keys[np.roll(begins, -1)] + 1])


def meet(spans: Spans, others: Spans) -> Mask:
    """Which of the spans share a key with the others, which are sorted and do not overlap."""
    begun = np.searchsorted(others[:, 0], spans[:, 1])
    return begun > np.searchsorted(others[:, 1], spans[:, 0], side="right")


def within(keys: Keys, spans: Spans) -> Mask:
    return meet(np.column_stack([keys, keys + 1]), spans)
