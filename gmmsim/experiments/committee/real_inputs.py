"""The rows of a user's table, as inputs in place of a mixture's."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmsim.errors import InputError
from gmmsim.mixture import Array
from gmmsim.spec.data_file import DataFile

# As a share of the largest variance. Below it, rows do not vary in that direction.
_FLAT = 1e-12


class Table(NamedTuple):
    """x (rows, d) are the numeric columns, by `names`. `notes` say what the reader left out."""

    x: Array
    names: list[str]
    notes: list[str]


@lru_cache(maxsize=4)
def table(file: DataFile) -> Table:
    from gmmsim.fitting.read.source import TableOptions, read  # slow to import

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(file.content)
        try:
            sample, _ = read(path, TableOptions(column="*"))
        except InputError as error:
            raise InputError(f"problem.data: {str(error).replace(str(path), file.name)}") from None
    if not sample.x.any():
        raise InputError(f"problem.data: {file.name} has no complete row of numbers that is not 0.")
    return Table(sample.x, list(sample.names), list(sample.notes))


@lru_cache(maxsize=4)
def scaled_rows(file: DataFile, standardize: bool, whiten: bool) -> Array:
    """By the whole file's moments. Directions in which nothing varies become 0."""
    x = table(file).x
    if not (standardize or whiten):
        return x
    varies = np.ptp(x, axis=0) > 0
    x = (x - x.mean(axis=0)) * varies
    if not whiten:
        return x / np.where(varies, x.std(axis=0), 1)
    values, vectors = np.linalg.eigh(x.T @ x / len(x))
    kept = values > _FLAT * values[-1]
    return x @ (vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T)


@lru_cache(maxsize=16)
def rank(file: DataFile, standardize: bool, whiten: bool) -> int:
    """How many directions the scaled rows span."""
    x = scaled_rows(file, standardize, whiten)
    sizes = np.linalg.norm(x, axis=0)
    unit = x / np.where(sizes > 0, sizes, 1)
    return int((np.linalg.eigvalsh(unit.T @ unit) > _FLAT * x.shape[1]).sum())
