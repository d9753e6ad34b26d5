"""The Python files behind a user's experiment or function, found without running any of them."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gmmsim.experiments.loader import BUILT_IN, split_source


@dataclass(frozen=True)
class Code:
    """`entry` is FILE.py[:NAME] or module[:NAME]. It and the `files` are relative to `root`."""

    root: Path
    entry: str
    files: Mapping[str, bytes]

    @classmethod
    def at(cls, root: Path, entry: str) -> "Code | None":
        """The entry's file and those that it imports from under `root`, if it is there."""
        target, _ = split_source(entry)
        first = [target] if target.endswith(".py") else _files_of(target)
        if not any(_is_file(root / name) for name in first[-2:]):
            return None
        # A library's neighbours are other libraries.
        within = "" if target.endswith(".py") else target.partition(".")[0]
        files, waiting = dict[str, bytes](), first
        while waiting:
            if (name := waiting.pop()) in files or not _is_file(root / name):
                continue
            with suppress(OSError):
                files[name] = (root / name).read_bytes()
            for module in _imports(files.get(name, b""), Path(name).parent.parts):
                if (package := module.partition(".")[0]) != "gmmsim" and within in ("", package):
                    waiting += _files_of(module)
        return cls(root, entry, files)

    @classmethod
    def named_by(cls, source: str) -> "Code | None":
        """Where Python would find the source on this machine. None for a built-in experiment."""
        target, _ = split_source(source)
        if not target or is_built_in(source):
            return None
        if target.endswith(".py"):
            return cls.at(Path(target).parent, entry_of(source))
        try:
            spec = importlib.util.find_spec(target.partition(".")[0])  # imports nothing
        except (ImportError, ValueError):
            return None
        if spec is None:
            return None
        paths = spec.submodule_search_locations or [spec.origin or ""]
        found = (cls.at(Path(path).absolute().parent, source) for path in paths if path)
        return next(filter(None, found), None)

    @property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(self.files[name]).hexdigest() for name in sorted(self.files)}


def is_built_in(source: str) -> bool:
    return split_source(source)[0].removeprefix("gmmsim.experiments.") in BUILT_IN


def entry_of(source: str) -> str:
    """The source without its folder."""
    return source.rpartition("/")[2]


def _files_of(module: str) -> list[str]:
    """Those that importing it may run. The last two are its own, as a file and as a package."""
    steps = module.split(".")
    if not all(step.isidentifier() for step in steps):
        return []
    stems = ("/".join(steps[: count + 1]) for count in range(len(steps)))
    return [name for stem in stems for name in (f"{stem}.py", f"{stem}/__init__.py")]


def _imports(content: bytes, package: tuple[str, ...]) -> Iterator[str]:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                parent = package[: len(package) + 1 - level] if level else ()
                steps = [*parent, module] if module else [*parent]
                yield ".".join(steps)
                yield from (".".join([*steps, alias.name]) for alias in names)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(named)), *_],
            ):
                yield named


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as another user's home
        return False
