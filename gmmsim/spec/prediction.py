"""What theory says of one curve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Prediction:
    """A built-in experiment's `predict` may return this in place of a bare n*.

    n_star: None if it is withheld, and then `cautions` say why.
    kind: `fisher` holds as n grows at a fixed d, and `replica` as they grow together.
    name: what a table or a legend calls it.
    is_bound: it is only a lower bound on n*, which may be several times higher.
    curve: pairs of n, ascending, and the rule's metric at the quantile of the rule's level.
    relation: that of the success rules which it describes, if only one.
    in_full: works out a better answer, which is too dear to ask of many curves.
    """

    n_star: float | None = None
    kind: Literal["fisher", "replica"] | None = None
    cautions: tuple[str, ...] = ()
    name: str = "theory"
    is_bound: bool = False
    curve: tuple[tuple[float, float], ...] = ()
    relation: Literal["≤", "≥"] | None = None
    in_full: Callable[[], "Prediction"] | None = field(default=None, compare=False, repr=False)

    def per(self, unit: float) -> "Prediction":
        """With every n divided by the unit."""
        curve = tuple((n / unit, value) for n, value in self.curve)
        return replace(self, n_star=self.n_star and self.n_star / unit, curve=curve)

    def as_json(self) -> dict[str, Any]:
        names = "n_star", "kind", "cautions", "name", "is_bound", "curve"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Prediction":
        """Raises ValueError, KeyError or TypeError if it is not what `as_json` gave."""
        if stored["kind"] not in ("fisher", "replica", None):
            raise ValueError("an unknown kind of theory")
        return cls(
            n_star=None if stored["n_star"] is None else float(stored["n_star"]),
            kind=stored["kind"],
            cautions=tuple(map(str, stored["cautions"])),
            name=str(stored["name"]),
            is_bound=bool(stored["is_bound"]),
            curve=tuple((float(n), float(value)) for n, value in stored["curve"]),
        )
