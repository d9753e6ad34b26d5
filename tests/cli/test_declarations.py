"""A command's flags and help come from its function's signature and docstring."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import gmmsim
from gmmsim.cli.commands import command_names
from gmmsim.cli.parser import parse

NEW_COMMAND = '''"""What a store's trials cost."""

from gmmsim.api.declaration import command
from gmmsim.api.rows import Summary
from gmmsim.api.trials import load
from gmmsim.store.media.location import Out
from gmmsim.store.where import Where


@command(like="boundary")  # which describes `out` and `where`
def cost(out: Out, *, where: Where | None = None, price: float = 0.05) -> Summary:
    """What a store's trials cost to compute.

    Args:
        price: Of one core for an hour.
    """
    hours = load(out, where=where)["seconds"].to_numpy().sum() / 3600
    found = Summary(hours=hours, cost=hours * price)
    found.text = f"{hours:.3g} hours cost {hours * price:.3g}."
    return found
'''


def test_a_new_command_takes_one_file_and_one_line():
    shutil.copytree(ROOT / "gmmsim", "gmmsim")
    shutil.copytree(ROOT / "tests/contract/stores/2d21375/lower_bound", "s")
    Path("gmmsim/api/cost.py").write_text(NEW_COMMAND)
    with Path("gmmsim/__init__.pyi").open("a") as exports:
        exports.write("from .api.cost import cost as cost\n")

    def printed(*arguments):
        command, env = [sys.executable, "-m", "gmmsim"], os.environ | {"PYTHONPATH": "."}
        return subprocess.check_output([*command, *arguments], env=env, text=True)

    assert "cost      What a store's trials cost to compute." in printed("--help")
    assert "Of one core for an hour. Default: 0.05." in printed("cost", "--help")
    seconds = sum(gmmsim.load("s", where="trial=0")["seconds"].to_pylist())
    found = json.loads(printed("cost", "s", "--where", "trial=0", "--price", "7200", "--json"))
    assert found["cost"] == pytest.approx(2 * seconds) and seconds > 0


def test_every_help_prints_without_a_heavy_import():
    script = """if True:
        import contextlib, sys
        from gmmsim.cli.commands import command_names
        from gmmsim.cli.main import main
        for name in ([], *([each] for each in command_names())):
            with contextlib.suppress(SystemExit):
                main([*name, "--help"])
        assert not {"numpy", "pyarrow", "hydra", "yaml"} & sys.modules.keys()
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.count("usage: ") == 1 + len(command_names())
    assert "%%" not in printed and "In Python" not in printed


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("boundary s", {"out": "s"}),
        (
            "scaling s --where a=1 d --level 0.9 --where b=2 --trust",
            {"out": "s", "axis": "d", "where": ["a=1", "b=2"], "level": 0.9, "trust": True},
        ),
        (
            "plot a b -o f.pdf --no-theory --no-log-x --xlim=..5 --label d=D --label k=a=b",
            {
                "stores": ["a", "b"],
                "output": Path("f.pdf"),
                "theory": False,
                "log_x": False,
                "xlim": (None, 5),
                "labels": {"d": "D", "k": "a=b"},
            },
        ),
        (
            "fit x --plot --no-sheppard --starts 3",
            {"data": Path("x"), "plot": Path("fit.png"), "sheppard": False, "starts": 3},
        ),
        (
            "power x a=1 --column 2 b=2",
            {"data": Path("x"), "overrides": ["a=1", "b=2"], "column": ["2"]},
        ),
        ("settings", {}),
    ],
)
def test_only_what_was_typed_is_passed_on(line, values):
    assert parse(line.split()) == (line.split()[0], values)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("boundary", "required: DIR. See `gmmsim boundary --help`."),
        ("plot s", "required: -o/--output"),
        ("drop s", "required: --where"),
        ("boundary s --level high", "--level: invalid float value: 'high'"),
        ("export s --format tex", "--format: invalid choice: 'tex'"),
        ("plot s -o f.pdf --xlim 3", "3 is not LOW..HIGH"),
        ("plot s -o f.pdf --label d", "d is not NAME=TEXT"),
        ("surface s --along d", "unrecognized arguments: --along"),
        ("load s", "load is neither a command nor KEY=VALUE"),
    ],
)
def test_a_bad_flag_is_named(cli, line, cause):
    assert cause in cli(*line.split(), status=2).err


def test_python_help_shows_borrowed_keywords():
    assert inspect.signature(gmmsim.rates).parameters.keys() == (
        inspect.signature(gmmsim.boundary).parameters.keys()
    )
    assert "\n    sheet: Of a spreadsheet." in gmmsim.power.__doc__
    assert all(inspect.getdoc(getattr(gmmsim, name)) for name in gmmsim.__all__)
