"""The classes of a frequency table, from labels, midpoints or edges."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gmmsim.errors import InputError
from gmmsim.fitting.read.numbers import RawColumn, decimal_marks, is_missing
from gmmsim.mixture import Array
from gmmsim.mixture.best_fit.sample import Sample

_NUMBER = r"([-−]?(?:[\d.,]*\d|inf))"
_RANGE = re.compile(
    rf"[\[(]?{_NUMBER}\s*(?:-|–|—|to|;|, |,(?=.*[\])]))\s*<?{_NUMBER}[\])]?", re.IGNORECASE
)
_BELOW = re.compile(rf"(?:<=?|≤|under|below)\s*{_NUMBER}", re.IGNORECASE)
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above)\s*{_NUMBER}|{_NUMBER}\s*(?:\+|and over|or more)", re.IGNORECASE
)


def labelled_edges(column: RawColumn) -> Array | None:
    """Edges (n, 2), if the classes are written as 10-20, <10, 30+ or [10, 20)."""
    if not column.is_text or len(column.cells) > 100_000:
        return None
    cells = [(cell or "").strip() for cell in column.cells.to_pylist()]
    if 2 * sum(bool(_RANGE.fullmatch(c)) and not decimal_marks(c) for c in cells) <= len(cells):
        return None
    pairs: list[str] = []
    for row, cell in enumerate(cells):
        if found := _RANGE.fullmatch(cell):
            pairs += found.groups()
        elif found := _BELOW.fullmatch(cell):
            pairs += ["-inf", found[1]]
        elif found := _ABOVE.fullmatch(cell):
            pairs += [found[1] or found[2], "inf"]
        elif is_missing(cell):
            pairs += ["", ""]
        else:
            raise InputError(
                f"{column.place(row)}: {cell!r:.60} is not a class such as 10-20, <10 or 30+."
            )
    flat = replace(column, cells=pa.chunked_array([pairs]), place=lambda at: column.place(at // 2))
    return flat.numbers().reshape(-1, 2)


def are_both_edges(x: Array) -> bool:
    ordered = x[np.argsort(x[:, 0])]
    return x.shape[1] == 2 and bool(np.all(ordered[1:, 0] == ordered[:-1, 1]))


def uncumulated(x: Array, counts: Array) -> tuple[Array, str] | None:
    """Each class's own count, and which edge x (n, c) is, if the counts are running totals.

    Totals up to an edge never fall, and end at 1 or 100 or level off. Totals from an edge on look
    like a falling curve's counts, so they must start at 1, or level off at 100.
    """
    rising, top = np.argsort(x[:, 0]), counts.max()
    for order, edge in ((rising, "upper"), (rising[::-1], "lower")):
        own = np.diff(counts[order], prepend=0)
        if len(own) < 5 or own.min() < 0 or np.count_nonzero(own) < 3:
            continue
        signs = top == 100, own[-1] < own.max() / 3
        if top == 1 or (any(signs) if edge == "upper" else all(signs)):
            return own[np.argsort(order)], edge
    return None


def as_classes(
    sample: Sample, classes: str | None, ends: str | None, column: RawColumn, rows: np.ndarray
) -> Sample:
    values, position = np.unique(sample.x[:, 0], return_inverse=True)
    assert sample.counts is not None
    merged = replace(sample, counts=np.bincount(position, sample.counts).astype(float))
    kind = classes or (
        "upper" if values[-1] == np.inf else "lower" if values[0] == -np.inf else "midpoints"
    )
    if len(values) < 4:
        return sample
    if kind == "midpoints":
        if not np.all(np.isfinite(values)):
            return sample
        gaps = np.diff(values)
        steps = gaps / gaps.min()
        if np.abs(steps - steps.round()).max() < 0.02 and np.median(steps) < 1.5:
            half = gaps.sum() / steps.round().sum() / 2
            # Evenly spaced again, since the written midpoints may be rounded.
            values = values[0] + 2 * half * np.append(0, steps.round().cumsum())
            edges = np.column_stack([values - half, values + half])
            return with_edges(merged, edges, ends, "class midpoints (--classes says otherwise)")
        if classes is None:
            return replace(
                sample,
                notes=[*sample.notes, "Read as exact values, since they are unevenly spaced."],
            )
        raise InputError(
            "unevenly spaced midpoints do not fix the classes. Give their edges as two columns."
        )
    if values[0 if kind == "upper" else -1] in (-np.inf, np.inf):
        # Such a row only opens the table, as in a list of all the edges.
        row = int(np.flatnonzero(np.isinf(sample.x[:, 0]))[0])
        raise InputError(
            f"{column.place(int(rows[row]))}: this infinity cannot be a class's {kind} edge."
        )
    cuts = np.append(-np.inf, values) if kind == "upper" else np.append(values, np.inf)
    return with_edges(
        merged, np.column_stack([cuts[:-1], cuts[1:]]), ends, f"{kind} edges of classes"
    )


def with_edges(sample: Sample, edges: Array, ends: str | None, reading: str) -> Sample:
    assert sample.counts is not None
    order = np.argsort(edges[:, 0])
    edges, counts = edges[order], sample.counts[order]
    gaps = edges[1:, 0] - edges[:-1, 1]
    widths = np.diff(edges)[:, 0]
    if (
        np.any(widths <= 0)
        or np.any(gaps < -1e-6 * widths.min())
        or not np.isfinite(widths[1:-1]).all()
    ):
        raise InputError("its classes overlap, or end below where they start.")
    if gaps.min() > 1e-6 * widths.min() and np.allclose(gaps, gaps[0]):
        edges = edges + np.array([-0.5, 0.5]) * gaps[0]  # 10-19 and 20-29 meet at 19.5
    # For moments and drawing, an open class is as wide as its neighbour.
    closed = edges.copy()
    closed[0, 0] = edges[0, 0] if np.isfinite(edges[0, 0]) else edges[0, 1] - np.ptp(edges[1])
    closed[-1, 1] = edges[-1, 1] if np.isfinite(edges[-1, 1]) else edges[-1, 0] + np.ptp(edges[-2])
    if ends == "open":
        edges[0, 0], edges[-1, 1] = -np.inf, np.inf
    edges = closed if ends == "closed" else edges
    widths = np.diff(closed)[:, 0]
    opened = [
        side for side, edge in (("below", edges[0, 0]), ("above", edges[-1, 1])) if np.isinf(edge)
    ]
    ending = f", open {' and '.join(opened)}" if opened else ""
    note = f"Read as {reading}: {len(edges)} classes{ending}."
    return replace(
        sample,
        x=closed.mean(axis=1, keepdims=True),
        names=sample.names[:1],
        counts=counts,
        edges=edges,
        steps=float(widths.min()),
        width=float(widths.mean()) if np.allclose(widths, widths[0], rtol=1e-3) else 0.0,
        notes=[*sample.notes, note],
    )
