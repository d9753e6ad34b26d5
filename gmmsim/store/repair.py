"""Setting damaged parts aside."""

from gmmsim import waiting
from gmmsim.store.layout import Layout
from gmmsim.store.media.location import Location, Out
from gmmsim.store.own import Derived
from gmmsim.store.parts import DamagedPart, Part, list_parts
from gmmsim.store.writing import open_for_upkeep


def repair(out: Out) -> list[Location]:
    """Move every damaged part to damaged/, and say where they went."""
    moved = []
    with open_for_upkeep(out) as store:
        for part in waiting.counted(list_parts(store.medium), "checking parts"):
            if _is_damaged(part, store.layout):
                Derived(store.medium).remove_earlier()
                moved.append(_set_aside(part))
        store.tidy(despite_disputes=True)
    return moved


def _is_damaged(part: Part, layout: Layout) -> bool:
    try:
        for _ in part.read(layout):
            pass
    except DamagedPart:
        return True
    return False


def _set_aside(part: Part) -> Location:
    name = part.name.replace("trials/", "damaged/", 1)
    taken = part.medium.sizes("damaged")
    while name in taken:
        name = name.removesuffix(".parquet") + "-again.parquet"
    part.medium.move(part.name, name)
    return part.medium.at(name)
