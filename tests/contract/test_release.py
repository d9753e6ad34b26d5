"""What release 0.1.0 promised, less what the changelog takes back. Never remake its record."""

import inspect
import json
import operator
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import rows

import gmmsim

HERE = Path(__file__).parent
RELEASE = json.loads((HERE / "release-0.1.0.json").read_text(encoding="utf-8"))
GRIDS = ("committee", "two_gaussians", "lower_bound")
# Each of these has its upgrade step in CHANGELOG.md.
RELEASE["signatures"]["two_gaussians"][3] = "reduction='held_out'"
RELEASE["choices"]["two_gaussians"]["method.reduction"] = ["held_out"]
NEW_DEFAULTS = {
    "method.init": "auto",
    "method.solver": "lbfgs",
    "method.iterations": None,
    "method.reduction": "held_out",
}
WITH_THE_DEFAULT_LEARNER = ("mu", "sigma", "all_sigmas", "dimension", "inputs")
VALUES = gmmsim.Mixture([0.4, 0.6], [0, 5], [1, 1]).sample(500, np.random.default_rng(0))


def copied(name):
    shutil.copytree(HERE / "stores" / "61fe215" / name, name)
    (record,) = Path(name, "runs").iterdir()
    return json.loads(record.read_text())["command"]


def keeps(released, today):
    """Whether `today` has all that `released` has. Numbers may be spelt either way."""
    if isinstance(released, dict):
        return all(key in today and keeps(value, today[key]) for key, value in released.items())
    if isinstance(released, list):
        return len(released) == len(today) and all(map(keeps, released, today))
    try:
        return float(released) == float(today)
    except (TypeError, ValueError):
        return released == today


@pytest.mark.parametrize("name", RELEASE["signatures"])
def test_exported_functions_take_their_arguments(name):
    signature = inspect.signature(operator.attrgetter(name)(gmmsim))
    today = {key: each for key, each in signature.parameters.items() if key != "self"}
    by_position, named = True, set()
    for position, text in enumerate(RELEASE["signatures"][name]):
        argument, _, default = text.partition("=")
        if argument.startswith("*"):
            by_position = False
            assert argument == "*" or argument in re.sub(":[^,]*", "", str(signature))
            continue
        named.add(argument)
        parameter = today[argument]
        if by_position:
            assert list(today)[position] == argument
            assert parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if default:
            assert parameter.default is not parameter.empty
            assert default in ("...", repr(parameter.default))
    for added in (today[key] for key in today.keys() - named):
        assert added.default is not added.empty or added.kind.name.startswith("VAR_")


def test_returned_objects_keep_their_attributes():
    objects = {
        "Mixture": gmmsim.Mixture([1], [0], [1]),
        "Moments": gmmsim.Moments.of(VALUES[:100]) + gmmsim.Moments.of(VALUES[100:]),
        "Streams": gmmsim.Streams(0, 0, 1),
        "fit": gmmsim.fit(VALUES),
        "two_gaussians": gmmsim.two_gaussians(VALUES),
        "run": gmmsim.run(*copied("lower_bound")),
    }
    for name, attributes in RELEASE["attributes"].items():
        assert [each for each in attributes if not hasattr(objects[name], each)] == []
    assert issubclass(gmmsim.InputError, ValueError) and issubclass(gmmsim.RunError, RuntimeError)


@pytest.mark.parametrize("command", RELEASE["flags"])
def test_commands_keep_their_flags_and_choices(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(*command.split(), "--help")
    usage = capsys.readouterr().out
    for flag in RELEASE["flags"][command]:
        assert re.search(rf"[\s\[{{,]{re.escape(flag)}[\s\]}},]", usage), flag


def test_config_keys_keep_their_defaults_and_can_be_set(cli):
    released = RELEASE["config"]
    assert keeps(released, yaml.safe_load(cli("--cfg", "job").out))
    for key, value in released.items():
        pairs = value.items() if isinstance(value, dict) else [("", value)]
        overrides = [f"{key}.{name}".strip(".") + f"={json.dumps(each)}" for name, each in pairs]
        cli("study=default", *(each.replace('"', "") for each in overrides), "--cfg", "job")


@pytest.mark.parametrize("experiment", GRIDS)
def test_experiments_keep_their_settings_and_metrics(cli, experiment):
    lines = [line.split() for line in cli("settings", experiment).out.splitlines() if line]
    listed = {words[0]: words[1:] for words in lines}
    for key, default in RELEASE["settings"][experiment].items():
        assert keeps(json.dumps(NEW_DEFAULTS.get(key, default)).strip('"'), listed[key][0]), key
    for key, choices in RELEASE["choices"][experiment].items():
        assert set(choices) <= {word.strip("[],") for word in listed[key]}
    assert set(RELEASE["metrics"][experiment]) <= set(listed)


@pytest.mark.parametrize("overrides", RELEASE["studies"])
def test_studies_keep_their_meaning(cli, overrides):
    released = RELEASE["studies"][overrides]
    today = yaml.safe_load(cli(*overrides.split(), "--cfg", "job", "--resolve").out)
    if today["study"] in WITH_THE_DEFAULT_LEARNER:
        released = released | {"method": {}}
    elif today["experiment"] == "committee":  # it names what were the defaults
        earlier = {"init": "near", "solver": "gd", "iterations": 12_000}
        released = released | {"method": earlier | released["method"]}
    assert keeps(released, today)
    assert keeps({key: today[key] for key in ("problem", "method")}, released)


def test_json_keeps_its_keys(cli):
    def printed(*arguments):
        return json.loads(cli(*arguments, "--json").out)

    def has(content, keys):
        return set(keys.split()) <= set(content)

    copied("committee")
    status, estimate = printed("status", "committee"), "value low high"
    assert has(status, "study experiment trials ok crashed wanted cells varying running")
    boundaries = printed("boundary", "committee")
    assert has(boundaries[0], "mu1 solver n_star low high trials status crashed")
    assert boundaries == gmmsim.boundary("committee")
    copied("lower_bound")
    (law, *_) = printed("scaling", "lower_bound", "sigma", "--of", "squared_hellinger")
    assert has(law, "where axis exponent reference points") and has(law["exponent"], estimate)
    assert has(law["points"][1], f"at ratio {estimate}")
    assert has(law["points"][1]["ratio"], estimate)
    trial_id = rows("lower_bound")[0]["trial_id"]
    assert has(printed("replay", "lower_bound", trial_id), "row matches stored")

    np.savetxt("x.csv", np.hstack([VALUES, VALUES[::-1]]), delimiter=",")
    fitted = printed("fit", "x.csv", "--column", 1, "--method", "pearson", "--plot")
    assert set(RELEASE["attributes"]["fit"]) - {"mixture"} | {"figure"} <= set(fitted)
    assert has(fitted["intervals"], "weights means stds")
    assert has(fitted["candidates"][0], "weights means stds log_likelihood sixth_moment_gap")
    several = printed("fit", "x.csv", "--column", 1, "--column", 2, "--save-mixture", "m.yaml")
    assert has(several, "covariances mixture_file")
