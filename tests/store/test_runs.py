"""The records in runs/, which may be old, or a stranger's."""

import json

import pytest

import gmmsim
from gmmsim.store.runs import Run
from gmmsim.store.store import Store


def test_a_record_is_read_as_it_was_written(toy_store):
    (path,) = (toy_store / "runs").iterdir()
    run = Run.from_json(path.read_bytes())
    assert (run.wanted, run.new_trials, run.ended, run.backend) == (60, 60, "finished", "serial")
    assert run.to_json() == path.read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"started": None}, "started"),
        ({"command": [1]}, "command"),
        ({"search": {"along": "n"}}, "following"),
        ({"names": []}, "names"),
        ({"config": {"backend": "ray"}}, "backend"),
        ({"config": {"success": {"prefix": ""}}}, "prefix"),
    ],
)
def test_a_malformed_record_is_named_with_its_fault(cli, toy_store, change, cause):
    (path,) = (toy_store / "runs").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    for command in ("status", "boundary"):
        said = cli(command, toy_store, status=2).err
        assert f"{path} is damaged" in said and cause in said


def test_a_record_needs_only_its_start_command_and_config(cli, toy_store):
    (path,) = (toy_store / "runs").iterdir()
    path.write_text('{"started": "", "command": [], "config": {}}')
    assert "running, or killed" in cli("status", toy_store).out


def test_a_drop_does_not_make_a_grid_a_search(toy_store):
    gmmsim.drop(toy_store, "n=25")
    assert [run.is_search for run in Store(toy_store).runs()] == [False, False]
