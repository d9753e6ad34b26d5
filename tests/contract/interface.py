"""What a user of the imported gmmsim can rely on, as plain data.

At a release, and once test_release.py passes, run this file to renew released.json.
"""

import dataclasses
import inspect
import io
import json
import os
import re
import shutil
import signal
import tempfile
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import yaml

import gmmsim
from gmmsim.cli.main import main

HERE = Path(__file__).resolve().parent
EXPERIMENTS = ("committee", "two_gaussians", "lower_bound", "mixture")
MADE_BY_USERS = ("Experiment", "Mixture", "Moments", "Streams")
JSON_COMMANDS = (
    "status committee",
    "boundary committee",
    "rates committee",
    "compare committee mu1 --of relative_error",
    "scaling lower_bound sigma --of squared_hellinger",
    "surface surface",
    "replay lower_bound {trial_id}",
    "fit two.csv --column 1 --method pearson --plot",
    "fit two.csv --column 1 --components 1-2 --posteriors p.csv",
    "fit two.csv --column 1-2 --save-mixture m.yaml",
    "power one.csv --detect",
)


def printed(*arguments):
    handler = signal.getsignal(signal.SIGTERM)
    with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
        assert main(arguments) == 0, arguments
    signal.signal(signal.SIGTERM, handler)
    return out.getvalue()


def signatures():
    """Of each exported function, each class that users make, and each public method."""
    found = {}
    for name in gmmsim.__all__:
        exported = getattr(gmmsim, name)
        if name in MADE_BY_USERS or not inspect.isclass(exported):
            found[name] = _parameters(exported)
        for method in vars(exported) if inspect.isclass(exported) else ():
            if not method.startswith("_") and callable(getattr(exported, method)):
                found[f"{name}.{method}"] = _parameters(getattr(exported, method))
    return found


def _parameters(function):
    """Each one's place if it has one, and its default if that is a plain value."""
    found = {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_POSITIONAL:
            found["*"] = {"position": position}
        elif each.kind is not each.VAR_KEYWORD:
            found[each.name] = {} if each.kind is each.KEYWORD_ONLY else {"position": position}
            if each.default is not each.empty:
                is_plain = isinstance(each.default, bool | int | float | str | tuple | None)
                found[each.name]["default"] = repr(each.default) if is_plain else "..."
    return found


def attributes():
    """Of each exported name; a function has none."""
    mixture = gmmsim.Mixture([1], [0], [1])
    instances = {"Mixture": mixture, "Streams": gmmsim.Streams(0, 0, 1)}
    found = {}
    for name in gmmsim.__all__:
        exported = getattr(gmmsim, name)
        names = {*vars(exported), *getattr(instances.get(name), "__dict__", ())}
        if dataclasses.is_dataclass(exported):
            names |= {field.name for field in dataclasses.fields(exported)}
        public = sorted(each for each in names if not each.startswith("_"))
        found[name] = dict.fromkeys(public if inspect.isclass(exported) else (), True)
    return found


def flags():
    """Each command's flags with their choices, as Tab offers them."""

    def offered(line):
        with mock.patch.dict(os.environ, COMP_LINE=f"gmmsim {line}"):
            words = printed("-sc", "query=bash").split()
        return [word for word in words if not re.search(r"\w[=.]$", word)]  # not overrides

    return {
        command: {
            flag: dict.fromkeys(offered(f"{command} {flag} "), True)
            for flag in offered(f"{command} -")
        }
        for command in ("", *offered(""))
    }


def json_keys():
    """The keys that each command prints, at any depth. Writes into the working directory."""
    for name in ("committee", "lower_bound", "surface"):
        shutil.copytree(HERE / "stores" / "2d21375" / name, name)
    rng = np.random.default_rng(0)
    values = gmmsim.Mixture([0.4, 0.6], [0, 8], [1, 1]).sample(300, rng)
    np.savetxt("two.csv", np.hstack([values, values[::-1]]), delimiter=",")
    np.savetxt("one.csv", rng.standard_normal(60))
    trial_id = gmmsim.load("lower_bound")["trial_id"][0].as_py()
    return {
        line: _keys(json.loads(printed(*line.format(trial_id=trial_id).split(), "--json")))
        for line in JSON_COMMANDS
    }


def _keys(content):
    if isinstance(content, list):
        return {key: inner for item in content for key, inner in _keys(item).items()}
    if isinstance(content, dict):
        return {key: _keys(value) for key, value in content.items()}
    return {}


def settings():
    found = {}
    for experiment in EXPERIMENTS:
        listed = gmmsim.settings(experiment)
        found[experiment] = {"metrics": dict.fromkeys(listed["metrics"], True)}
        for key, field in listed["settings"].items():
            choices = dict.fromkeys(map(str, field["choices"]), True)
            found[experiment][key] = {"default": field.get("default"), "choices": choices}
    return found


def config():
    """The default study's keys, with their values."""
    return _without_wording(yaml.safe_load(printed("--cfg", "job")))


def studies():
    """What each study runs, at each size that differs from its default."""
    found = {}
    for name in gmmsim.studies():
        for size in ("default", "paper", "search") if name == "fig2" else ("default", "paper"):
            composed = study(f"study={name}", f"size={size}")
            if composed != found.get(f"study={name} size=default"):
                found[f"study={name} size={size}"] = composed
    return found


def study(*overrides):
    composed = _without_wording(yaml.safe_load(printed(*overrides, "--cfg", "job", "--resolve")))
    del composed["size"], composed["backend"]
    return composed


def _without_wording(composed):
    return {key: composed[key] for key in composed if key not in ("topic", "description", "plots")}


PARTS = (signatures, attributes, flags, json_keys, settings, config, studies)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        record = {part.__name__: part() for part in PARTS}
    sections = (
        f'"{part}": {{\n'
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for part, entries in record.items()
    )
    (HERE / "released.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")
