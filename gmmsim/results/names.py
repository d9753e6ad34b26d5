"""What figures and tables call a store's settings, metrics and values."""

from collections.abc import Iterable, Mapping

from gmmsim.errors import InputError, suggestion
from gmmsim.results.grouping import Values
from gmmsim.spec.labels import Label, Named, joined, pieces, shown
from gmmsim.spec.settings import Value
from gmmsim.store.layout import Layout
from gmmsim.store.names import namer
from gmmsim.store.runs import Run


class Names:
    """`labels` are the user's own: for a column, a value that is text, or `SETTING:VALUE`."""

    def __init__(self, layout: Layout, runs: Iterable[Run], labels: Mapping[str, str]) -> None:
        self._layout, self._by_file = layout, namer(runs)
        self._labels = {str(key): Label(text) for key, text in labels.items()}
        self._known = {*layout.by_name, *(f"{c.role}.{c.name}" for c in layout.columns)}

    def label(self, name: str) -> Label:
        column = self._layout.by_name[name]
        own = self._labels.get(name, self._labels.get(f"{column.role}.{name}"))
        return Label(column.label) if own is None else own

    def naming(self, name: str, value: Value) -> Label:
        """`μ₁ = 2`: a label that ends in a symbol goes by that symbol."""
        if (own := self._labels.get(f"{name}:{shown(value)}")) is not None:
            return own
        label = self.label(name)
        if not label or isinstance(shown(value), Label):
            return joined(shown(value))  # the user's own name needs no introduction
        spelt = "unset" if value is None else shown(value)
        return joined(self.symbol(name), " = ", spelt)

    def symbol(self, name: str) -> Label:
        return _symbol_of(self.label(name)) or self.label(name)

    def given_to(self, values: Values) -> Values:
        return {name: self.named(value) for name, value in values.items()}

    def check_used(self, values: Iterable[Values], stores: Iterable[str] = ()) -> None:
        """A label for something that is not there is most likely a slip."""
        if not self._labels:
            return
        pairs = {pair for each in values for pair in each.items()}
        texts = {value for _, value in pairs if isinstance(value, str)}
        known = {*self._known, *texts, *stores}
        known |= {shown(self._by_file(str(text))) for text in texts}
        known |= {f"{name}:{shown(value)}" for name, value in pairs}
        for key in self._labels.keys() - known:
            hint = suggestion(key, sorted(each for each in known if len(each) < 50))
            raise InputError(f"--label: {key} names nothing here. {hint}")

    def named(self, value: Value) -> Value:
        value = self._by_file(value)
        if isinstance(value, str) and self._labels:
            own = self._labels.get(value, self._labels.get(shown(value)))
            return value if own is None else Named.of(value, own)
        return value


def _symbol_of(label: Label) -> Label | None:
    """The mathematics that a label ends in, or a last word of up to two letters."""
    *before, last = pieces(label)
    if before and not last:
        return Label(f"${before[-1]}$")
    word = label.split(" ")[-1]
    return Label(word) if len(word) <= 2 else None
