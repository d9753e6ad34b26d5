"""Finding an experiment from its source: a built-in name, FILE.py[:NAME] or module[:NAME]."""

import hashlib
import importlib
import os
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from gmmsim.errors import InputError, suggestion
from gmmsim.spec.experiment import Experiment

# Each one's folder, by its name.
BUILT_IN = {
    "committee": "committee",
    "two_gaussians": "two_gaussians",
    "lower_bound": "lower_bound",
    "mixture": "any_mixture",
}
_NEVER_APART = ("gmmsim", "__main__")


def locate(source: str, directories: Sequence[Path], key: str = "experiment") -> str:
    """The source, with a file's path made absolute by looking in `directories`."""
    target, name = split_source(source)
    if not target.endswith(".py"):
        return source
    for directory in directories:
        if (path := directory / Path(target).expanduser()).is_file():
            return f"{path.resolve()}:{name}" if name else str(path.resolve())
    searched = " or ".join(map(str, directories))
    raise InputError(f"{key}: there is no file {target} in {searched}.")


def load_experiment(source: str, root: Path | None = None) -> Experiment:
    """With a `root`, the source is relative to it, and is for use in this process alone."""
    if not source:
        raise InputError("experiment needs a value.")
    target, name = split_source(source)
    if (own := target.removeprefix("gmmsim.experiments.")) in BUILT_IN:
        module = importlib.import_module(f"gmmsim.experiments.{BUILT_IN[own]}.experiment")
    else:
        module = _load_user_module(target, root)
    found = {key: value for key, value in vars(module).items() if isinstance(value, Experiment)}
    if name and name not in found:
        raise InputError(f"{target} has no Experiment called {name}. {suggestion(name, found)}")
    if not name and len(found) != 1:
        raise InputError(
            f"{target} defines {len(found)} experiments. It needs one gmmsim.Experiment at its "
            f"top level, or name one as {target}:NAME."
        )
    return found[name] if name else next(iter(found.values()))


def with_functions(experiment: Experiment, sources: Mapping[str, str]) -> Experiment:
    """`sources` gives the full FILE.py:NAME of each value that names a user's function."""
    if not sources:
        return experiment
    return experiment.with_functions({k: load_function(v) for k, v in sources.items()})


def load_function(source: str, root: Path | None = None) -> Callable[..., Any]:
    target, name = split_source(source)
    module = _load_user_module(target, root)
    found = {key: each for key, each in vars(module).items() if callable(each)}
    if name not in found:
        raise InputError(f"{target} has no function called {name}. {suggestion(name, found)}")
    return found[name]


def split_source(source: str) -> tuple[str, str]:
    target, _, name = source.rpartition(":")
    return (target, name) if target and name.isidentifier() else (source, "")


def _load_user_module(target: str, root: Path | None) -> types.ModuleType:
    """Import it, marked so that pickles carry its code to workers that do not have the file."""
    try:
        if root is not None:
            return _load_apart(target, root)
        if target.endswith(".py"):
            modules = _run_file(Path(target))
        else:
            modules = [importlib.import_module(target)]
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == target:
            hint = suggestion(target, BUILT_IN)
            raise InputError(
                f"experiment {target} is neither built in nor a module. {hint}"
            ) from None
        raise InputError(f"loading {target} raised {type(error).__name__}: {error}") from error
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    return modules[0]


def _load_apart(target: str, root: Path) -> types.ModuleType:
    """So that two stores' modules of one name are not mixed up, nor with those of a later run."""

    def is_there(name: str) -> bool:
        """Whether the root has a module or a package of that top-level name."""
        return name not in _NEVER_APART and (
            os.path.isfile(root / f"{name}.py") or os.path.isdir(root / name)
        )

    def take_out() -> dict[str, types.ModuleType]:
        tops = {name.partition(".")[0] for name in sys.modules}
        own = {top for top in tops if is_there(top) and not _is_installed(top)}
        names = [name for name in sys.modules if name.partition(".")[0] in own]
        return {name: sys.modules.pop(name) for name in names}

    set_aside = take_out()
    sys.path.insert(0, str(root))
    try:
        if target.endswith(".py"):
            return _run_file(root / target)[0]
        return importlib.import_module(target)
    finally:
        sys.path.remove(str(root))
        take_out()
        sys.modules.update(set_aside)


def _is_installed(package: str) -> bool:
    """A library must not be imported twice."""
    steps = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    return package in sys.stdlib_module_names or bool({"site-packages", "dist-packages"} & {*steps})


def _run_file(path: Path) -> list[types.ModuleType]:
    """The file as a module, then the modules that it imports from beside itself."""
    code = path.read_bytes()
    module = types.ModuleType(f"gmmsim_user_{hashlib.sha256(code).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    known = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    imported = [sys.modules[name] for name in set(sys.modules) - known]
    beside = [
        m for m in imported if Path(getattr(m, "__file__", None) or "/").parent == path.parent
    ]
    return [module, *beside]
