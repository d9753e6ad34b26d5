"""The look that all figures share, how it gives way to the user's, and turning one into a file."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from gmmsim.reports.tables.latex import latex, maths_fault
from gmmsim.spec.labels import Label, joined, pieces, plain

# Okabe and Ito's colour-blind-safe palette.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Each series has a marker of its own, which tells it from the others in grey.
MARKERS = "osD^vPX*<>ph"
_COLOURS = {"axes.prop_cycle": cycler(color=PALETTE)}
_STYLE = _COLOURS | {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # or each title's place is worked out anew at every drawing
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.minor.pad": 5,  # so that the labels of short and long ticks line up
    "ytick.minor.pad": 5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 300,
}
_QUICK_PNG: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}}


@contextmanager
def house_style() -> Iterator[None]:
    """For a report, which looks the same whoever writes it."""
    with (
        matplotlib.style.context("default"),
        users_style({}, on_own_axes=False),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # such as a missing glyph in a user's label
        yield


@contextmanager
def users_style(options: Mapping[str, Any], *, on_own_axes: bool) -> Iterator[None]:
    """`options` come first, then what the user's style has changed, and then our own look."""
    ours: Any = _COLOURS if on_own_axes else _STYLE
    chosen: Any = {key: value for key, value in ours.items() if is_default(key)}
    chosen |= {"text.parse_math": True, **options}
    with matplotlib.rc_context(chosen):
        if is_default("legend.fontsize"):
            matplotlib.rcParams["legend.fontsize"] = small_size()
        yield


def is_default(key: Any) -> bool:
    return bool(matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key])


def palette() -> list[Any]:
    return matplotlib.rcParams["axes.prop_cycle"].by_key().get("color") or [*PALETTE]


def small_size() -> float:
    """Of captions, legends and notes, in points."""
    return float(0.875 * matplotlib.rcParams["font.size"])


def characters_in(inches: float) -> int:
    """About how many fit, in small type."""
    return max(int(119 * inches / small_size()), 8)


def typesetter() -> Callable[[str], str]:
    """Keeps to today's `text.usetex`, for labels that are made only when the figure is drawn."""
    with_tex = matplotlib.rcParams["text.usetex"]

    def of_line(line: str) -> str:
        line = joined(plain(line)) if maths_fault(line) else line
        return latex(line) if with_tex else _for_mathtext(line)

    return lambda text: "\n".join(of_line(Label(line)) for line in joined(text).split("\n"))


def typeset(text: str) -> str:
    """As Matplotlib must be given it, so that only a label's mathematics is set as such."""
    return typesetter()(text)


def wrapped(text: str, width: int) -> Label:
    """Lines never break inside mathematics."""
    parts = pieces(joined(text))
    parts[::2] = map(joined, parts[::2])
    parts[1::2] = (part.replace(" ", "\0") for part in parts[1::2])
    whole = "$".join(parts)
    lines = [
        textwrap.fill(line, width, break_long_words="$" not in whole, break_on_hyphens=False)
        for line in whole.split("\n")
    ]
    return Label("\n".join(lines).replace("\0", " "))


class StyledFigure(Figure):
    """Keeps the style that it was made in, since ticks and fonts are settled only when drawn."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        kept = re.compile(r"(font|text|mathtext|[xy]tick|grid|axes|pdf|ps|svg|savefig)\.")
        self._style: Any = {
            key: matplotlib.rcParams[key]
            for key in matplotlib.rcParams
            if kept.match(key) and not is_default(key)
        }

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(self._style):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(self._style):
            super().savefig(*arguments, **options)

    def settle_layout(self) -> None:
        """Lay it out once for all, which saves drawing it twice for each file."""
        if engine := self.get_layout_engine():
            with matplotlib.rc_context(self._style):
                engine.execute(self)
            self.set_layout_engine(None)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """A notebook shows it even where pyplot has never been used."""
        return rendered(self, "png"), {"width": int(130 * self.get_figwidth())}


def rendered(figure: Figure, kind: str) -> bytes:
    """The content of a png, pdf or svg file."""
    content = io.BytesIO()
    options = _QUICK_PNG if kind == "png" else {}
    figure.savefig(content, format=kind, **options)
    return content.getvalue()


def _for_mathtext(label: str) -> str:
    parts = pieces(label)
    parts[::2] = map(joined, parts[::2])
    return "$".join(parts)
