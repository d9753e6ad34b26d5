"""Which files are a store's own. Any other in its folder is the user's, and is left alone."""

import base64
import hashlib
import itertools
import re
from pathlib import Path

from gmmsim.store.media.medium import Medium
from gmmsim.store.runs import RUN_NAME

MANIFEST = "store.json"
# What a store keeps besides its trials and runs.
ANNEX = "store.d"

_RESERVED = (MANIFEST, ANNEX, "trials", "damaged", ".lock", ".lease")
_RECEIPTS = f"{ANNEX}/derived"
_DERIVED = re.compile(r"report[\w-]*\.html|figures/[^/]+\.(png|pdf)")


class Derived:
    """The report and its figures, which may lie among the user's own.

    Each has a receipt, named by a hash of its name and content. So one that the user has edited or
    renamed is the user's. A receipt is written before its file and removed after it.
    """

    def __init__(self, medium: Medium) -> None:
        self._medium = medium
        self._receipts = set(medium.sizes(_RECEIPTS))
        self._written: dict[str, str] = {}
        listed = filter(_DERIVED.fullmatch, [*medium.sizes(""), *medium.sizes("figures")])
        self._present = set(listed)
        self.ours = {name for name in self._present if self._has_receipt(name)}
        self._unreceipted = self._of_format_1()
        self.ours |= self._unreceipted.keys()

    def free_stem(self, stem: str, *suffixes: str) -> str:
        """That stem, or if the user has a file of that name, one like it."""
        theirs = {name.casefold() for name in self._present - self.ours}  # as some disks compare
        others = (f"{stem}-gmmsim{number if number > 1 else ''}" for number in itertools.count(1))
        return next(
            each
            for each in itertools.chain([stem], others)
            if not any(f"{each}{suffix}".casefold() in theirs for suffix in suffixes)
        )

    def write(self, name: str, content: bytes) -> None:
        while self._unreceipted:
            self._give_receipt(*self._unreceipted.popitem())
        self._written[name] = self._give_receipt(name, content)
        with self._medium.writing(name) as file:
            file.write(content)

    def remove_earlier(self) -> None:
        """Remove all but those that have just been written."""
        # The page goes last, since in format 1 it is what tells which figures are ours.
        self._medium.delete(sorted(self.ours - self._written.keys()))
        self._medium.delete(self._receipts - set(self._written.values()))

    def _give_receipt(self, name: str, content: bytes) -> str:
        self._receipts.add(receipt := _receipt(name, content))
        self._medium.create(receipt, b"")
        return receipt

    def _has_receipt(self, name: str) -> bool:
        return bool(self._receipts) and _receipt(name, self._content(name)) in self._receipts

    def _of_format_1(self) -> dict[str, bytes]:
        """It had no receipts, but its page holds a copy of each of its figures."""
        page = self._content("report.html")
        if b"'unsafe-inline'\">\n<title>gmmsim: " not in page or b'name="generator"' in page:
            return {}
        found = {"report.html": page}
        for name in (each for each in self._present if each.endswith(".png")):
            if (png := self._content(name)) and base64.b64encode(png) + b'"' in page:
                found[name] = png
                if b"Matplotlib" in (pdf := self._content(twin := f"{name[:-4]}.pdf")):
                    found[twin] = pdf
        return found

    def _content(self, name: str) -> bytes:
        try:
            return (self._medium.get(name) or b"") if name in self._present else b""
        except PermissionError:  # so it is somebody else's
            return b""


def is_reserved(name: str) -> bool:
    """Whether a store may need that name, or all that is under it."""
    return name.partition("/")[0] in _RESERVED or bool(RUN_NAME.fullmatch(name))


def stores_around(path: Path) -> list[tuple[Path, str]]:
    """Each store that the path lies in, with the path's name there."""
    path = path.resolve()
    return [
        (folder, path.relative_to(folder).as_posix())
        for folder in path.parents
        if (folder / MANIFEST).is_file() and (folder / "trials").is_dir()
    ]


def _receipt(name: str, content: bytes) -> str:
    digest = hashlib.sha256(name.encode(errors="replace") + b"\0" + content)
    return f"{_RECEIPTS}/{digest.hexdigest()[:32]}"
