"""Hydra composes the files, as seen from the command line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml


@pytest.fixture
def composed(cli):
    """The config of `study=own`, after writing the given files into --config-dir."""

    def compose(own, *overrides, status=0, **files):
        for name, text in {"study__own": own, **files}.items():
            path = Path("mine", name.replace("__", "/") + ".yaml")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        said = cli("-cd", "mine", "study=own", *overrides, "--cfg", "job", status=status)
        return said.err if status else yaml.safe_load(said.out)

    return compose


@pytest.mark.parametrize(
    ("defaults", "n_max"), [("[_self_, mu]", 1e6), ("[mu, _self_]", 50), ("/study/mu", 50)]
)
def test_later_defaults_win(composed, defaults, n_max):
    search = composed(f"defaults: {defaults}\nsearch: {{n_max: 50, level: 0.7}}")["search"]
    assert (float(search["n_max"]), search["level"]) == (n_max, 0.7)


def test_a_package_header_places_a_file(composed):
    config = composed("defaults: [mu, wide]", study__wide="# Wide.\n# @package problem\nd: 40")
    assert (config["problem"]["d"], config["problem"]["n"]) == (40, "auto")


def test_users_own_groups(composed):
    files = {
        "problem__wide": "d: 40",
        "problem__narrow": "d: 2",
        "experiment__quick": "# @package _global_\ntrials: 2\nbackend: serial",
        "mixture__one": "{weights: [1], means: [[0, 1]], stds: [1]}",
        "out__x": "a folder: with a setting's name",
    }
    config = composed("defaults: [mu]", "+problem=wide", "+experiment=quick", "out=x", **files)
    assert (config["problem"]["d"], config["trials"], config["out"]) == (40, 2, "x")
    assert (config["backend"]["name"], config["study"]) == ("serial", "own")
    own = "defaults: [mu, /problem: wide]"
    assert composed(own, "problem=narrow")["problem"]["d"] == 2
    assert composed(own, "problem.d=7", "problem=narrow")["problem"]["d"] == 7
    assert "d" not in composed(own, "~problem")["problem"]
    assert composed(own, "+mixture@problem.mixture=one")["problem"]["mixture"]["stds"] == [1]
    assert "Did you mean wide?" in composed(own, "problem=wid", status=2)
    assert "+mixture=one: mixture is not a setting" in composed(own, "+mixture=one", status=2)


@pytest.mark.parametrize(
    ("own", "typed", "expected"),
    [
        ("defaults: [mu]", ["backend=big"], ("local", 64)),
        ("defaults: [override /backend: big, mu]", [], ("local", 64)),
        ("defaults: [mu]\nbackend: big", [], ("local", 64)),
        ("defaults: [mu]\nbackend: big", ["+backend=ray"], ("ray", None)),
        ("defaults: [mu]\nbackend: {name: local, workers: 3}", ["backend=ray"], ("ray", 3)),
        ("defaults: [local, override /backend: ray]", [], ("ray", None)),
    ],
)
def test_back_end_files(composed, own, typed, expected):
    files = {
        "backend__big": "defaults: [local, _self_]\nworkers: 64",
        "study__local": "defaults: [mu]\nbackend.name: local",
    }
    backend = composed(own, *typed, **files)["backend"]
    assert (backend["name"], backend["workers"]) == expected


def test_sizes_and_mixtures_are_replaced_whole(composed):
    own = "defaults: [fig3a]\nsizes: {paper: {trials: 2}}"
    assert composed(own, "size=paper")["problem"] == composed(own)["problem"]
    parent = "defaults: [mu]\nproblem.mixture: {weights: [1], means: [0], stds: [1]}"
    own = "defaults: [parent]\nproblem.mixture: {weights: [1], means: [2]}"
    assert "stds must be a list" in composed(own, status=2, study__parent=parent)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_study_saved_on_windows(cli, encoding):
    Path("mine/study").mkdir(parents=True)
    text = "defaults: [mu]\r\ndescription: Größe ${\\mu}$\r\nproblem.mu1: lin:1:20:5\r\n"
    text = "\ufeff" + text if encoding == "utf-16-be" else text
    Path("mine/study/é 1.yml").write_bytes(text.encode(encoding))
    config = yaml.safe_load(cli("-cd", "mine", "study=é 1", "--cfg", "job", "--resolve").out)
    assert (config["description"], config["out"]) == ("Größe ${\\mu}$", "results/é 1")
    assert config["problem"]["mu1"] == "lin:1:20:5"


@pytest.mark.parametrize(
    ("own", "files", "cause"),
    [
        ("defaults: [a]", {"study__a": "trails: 2"}, "a.yaml: trails is not a setting. Did you"),
        ("defaults: [a]", {"study__a": "defaults: [own]"}, "include each other"),
        ("defaults: [muu]", {}, "In 'study/own': Could not load 'study/muu'"),
        ("backend: locl", {}, "study=own: Could not find 'backend/locl'"),
        ("defaults: [mu]\ntrials: ???", {}, "trials must be a finite number"),
        ("trials: 1", {"backend__ray": "workers: 2"}, "ray.yaml has the name of a built-in"),
        ("defaults: [override /hydra/launcher: joblib]", {}, "backend=ray, local or serial"),
    ],
)
def test_a_bad_file_is_named(composed, own, files, cause):
    said = composed(own, status=2, **files)
    assert cause in said and said.count("\n") == 1


@pytest.mark.parametrize("override", ["hydra/launcher=joblib", "+hydra/sweeper=ax", "hydra.mode=x"])
def test_plug_ins_are_refused_in_favour_of_backend(cli, override):
    assert "backend=ray, local or serial" in cli("-m", override, status=2).err


def test_a_glob_picks_studies(cli):
    configs = cli("-m", "study=glob(fig4*)", "--cfg", "job").out.splitlines()
    assert [line for line in configs if line.startswith("study")] == [
        "study: fig4a",
        "study: fig4b",
    ]
    assert "With -m" in cli("study=glob(fig4*)", status=2).err
    assert "matches nothing" in cli("-m", "study=glob(nothing*)", status=2).err


def test_info_shows_the_files_and_the_typed_values(cli):
    tree = cli("study=fig4b", "--info", "defaults-tree").out
    assert tree.count("Defaults Tree") == 1 and tree.startswith("\nDefaults Tree")
    assert tree.index("study: fig4b") < tree.index("study/fig4a")
    everything = cli("study=fig4b", "problem.d=2,3", "--info").out
    assert everything.count("Defaults List") == everything.count("Config search path") == 1
    assert yaml.safe_load(everything.rpartition("******")[2])["problem"]["d"] == [2, 3]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("stu", "studies study="),
        ("--dry-run problem.d=1,2 study=fig4", "study=fig4a study=fig4b"),
        ("problem.sig", "problem.sigma1= problem.sigma2="),
        ("study=estimators method.estimator=p", "method.estimator=pearson"),
        ("backend.wor", "backend.workers="),
        ("-cd mine +pre", "+preset="),
        ("-cd mine +preset=", "+preset=quick"),
        ("problem.mixture=mine/p", "problem.mixture=mine/preset"),
        ("boundary s --thr", "--threshold"),
        ("export s --format l", "latex"),
        ("study=nothing problem.", ""),
    ],
)
def test_completion_offers(cli, monkeypatch, line, offered):
    Path("mine/preset").mkdir(parents=True)
    Path("mine/preset/quick.yaml").write_text("trials: 1")
    monkeypatch.setenv("COMP_LINE", f"gmmsim {line}")
    assert cli("-sc", "query=bash").out.split() == offered.split()


def test_bash_completes_through_the_installed_script(cli):
    Path("gmmsim").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m gmmsim "$@"\n')
    Path("gmmsim").chmod(0o755)
    script = cli("--shell-completion", "install=bash").out + (
        'COMP_LINE="gmmsim backend=l" COMP_CWORD=1\n'
        "$(complete -p gmmsim | sed 's/.*-F //')\n"
        'echo "${COMPREPLY[@]}"'
    )
    env = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout == "backend=local\n", done.stderr


def test_several_files_may_make_one_setting(composed):
    files = {
        "mixture__one": "{weights: [1], means: [[0, 1]], stds: [1]}",
        "mixture__wide": "{defaults: [one, _self_], stds: [3]}",
    }
    config = composed("defaults: [mu]", "+mixture@problem.mixture=wide", **files)
    assert config["problem"]["mixture"] == {"weights": [1], "means": [[0, 1]], "stds": [3]}


def test_the_caller_may_be_a_hydra_application():
    """In a new process, since it is the first composing that starts our own Hydra."""
    script = """if True:
        import hydra
        from hydra.core.config_store import ConfigStore
        from gmmsim.study.config.compose import Composer

        ConfigStore.instance().store("config", {"theirs": 1})
        with hydra.initialize(version_base="1.2", job_name="theirs"):
            assert Composer().compose([("study", "mu"), ("trials", 3)]).config["trials"] == 3
            theirs = hydra.compose("config", return_hydra_config=True)
        assert (theirs.theirs, theirs.hydra.job.name) == (1, "theirs")
        assert theirs.hydra.runtime.version_base == "1.2"
        with hydra.initialize(version_base="1.3"):
            assert hydra.compose("config").theirs == 1
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
