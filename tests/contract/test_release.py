"""What the releases promised, less what CHANGELOG.md takes back.

released.json is what interface.py read from release 2d21375, which kept all that 61fe215 had.
"""

import json

import pytest
from contract import interface

import gmmsim

RELEASED = json.loads((interface.HERE / "released.json").read_text(encoding="utf-8"))
WITH_THE_DEFAULT_LEARNER = (
    "all_sigmas",
    "both_components",
    "dimension",
    "fisher_gap",
    "generalisation",
    "high_dimension",
    "inputs",
    "minority",
    "mu",
    "sigma",
    "teachers",
    "whitening",
)


def take_back(released):
    """Each of these has its upgrade step in CHANGELOG.md."""
    released["signatures"]["two_gaussians"]["reduction"]["default"] = "'held_out'"
    released["signatures"]["fit"]["components"]["default"] = "'auto'"
    committee, two_gaussians = (released["settings"][key] for key in ("committee", "two_gaussians"))
    committee["method.init"]["default"] = "auto"
    committee["method.solver"]["default"] = "lbfgs"
    committee["method.iterations"]["default"] = None
    reduction = two_gaussians["method.reduction"]
    reduction["default"] = "held_out"
    del reduction["choices"]["direction"], reduction["choices"]["coordinates"]

    atlas = released["studies"].pop("study=atlas size=default")
    atlas["method"]["fresh_samples"] = 4096
    atlas |= {"study": "atlas_paper", "out": "results/atlas_paper"}
    released["studies"]["study=atlas_paper size=default"] = atlas

    for default in released["config"], released["studies"]["study=default size=default"]:
        default["problem"] = {
            "mu1": [0, 2, 16],
            "n": [3500, 5000, 7000, 10_000, 14_000, 20_000, 28_000],
        }
        default["method"], default["trials"] = {}, 50

    earlier = {"init": "near", "solver": "gd", "iterations": 12_000}
    for study in released["studies"].values():
        name, method = study["study"], study["method"]
        if name in WITH_THE_DEFAULT_LEARNER:
            study["method"] = {key: method[key] for key in method.keys() - earlier.keys()}
        elif name == "convexity":
            method["init"] = "small"
        elif name == "starts":
            method["init"].insert(0, "auto")
            del method["iterations"]
        elif study["experiment"] == "committee" and name not in ("default", "estimated_scores"):
            study["method"] = earlier | method  # it now names what were the defaults


take_back(RELEASED)


def broken(released, today, path=""):
    """Each promise that `today` does not keep. It may have more."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from broken(value, today[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif as_numbers(released) != as_numbers(today):
        yield f"{path} was {released}, and is {today}"


def as_numbers(value):
    """A number may be spelt 1e3 or 1000."""
    if isinstance(value, list):
        return list(map(as_numbers, value))
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


@pytest.mark.slow
@pytest.mark.parametrize("part", ["attributes", "flags", "json_keys", "settings", "config"])
def test_what_was_released_is_kept(part):
    assert list(broken(RELEASED[part], getattr(interface, part)())) == []


def test_every_released_call_still_works():
    today = interface.signatures()
    assert list(broken(RELEASED["signatures"], today)) == []
    for name, released in RELEASED["signatures"].items():
        added = today[name].keys() - released.keys() - {"*"}
        assert [key for key in added if "default" not in today[name][key]] == [], name
    assert issubclass(gmmsim.InputError, ValueError) and issubclass(gmmsim.RunError, RuntimeError)


@pytest.mark.parametrize("overrides", RELEASED["studies"])
def test_a_study_runs_the_same_cells(overrides):
    released, today = RELEASED["studies"][overrides], interface.study(*overrides.split())
    assert list(broken(released, today)) == []
    assert list(broken({key: today[key] for key in ("problem", "method")}, released)) == []


def test_every_released_key_can_be_set(cli):
    overrides = []
    for key, value in RELEASED["config"].items():
        pairs = value.items() if isinstance(value, dict) else [("", value)]
        overrides += [f"{key}.{name}".strip(".") + f"={json.dumps(each)}" for name, each in pairs]
    cli(*(each.replace('"', "") for each in overrides), "--cfg", "job")
