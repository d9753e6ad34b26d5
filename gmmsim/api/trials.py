"""A store's rows."""

import pyarrow as pa

from gmmsim.store.media.location import Out
from gmmsim.store.order import sort_keys
from gmmsim.store.selection import open_store
from gmmsim.store.where import Where


def load(out: Out, *, where: Where | None = None) -> pa.Table:
    """Every trial of a store, once, in order of its settings.

    Args:
        out: The store: its directory, its bucket's URL, or a `Run`.
        where: Only the trials that meet these conditions, as for `boundary`.

    Returns:
        An Arrow table with a row for each trial. Its `to_pandas()` makes a data frame.
    """
    store = open_store(out, where)
    return store.read().sort_by(sort_keys(store.layout))
