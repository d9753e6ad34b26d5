"""The launcher files, and what nodes get from them. scripts/test-clusters launches them."""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from support import ROOT, driver, finished


def shipped(name):
    return yaml.safe_load((ROOT / f"conf/cluster/{name}.yaml").read_text())


@pytest.mark.parametrize("name", ["aws", "gcp", "machines"])
def test_launcher_files_pass_rays_own_validation(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    prepared = prepare_config(shipped(name))
    validate_config(prepared)
    assert all((ROOT / source).exists() for source in prepared["file_mounts"].values())
    for key in ("head_setup_commands", "worker_setup_commands"):
        assert "scripts/setup cluster" in " ".join(prepared[key])
        assert ".whl" not in " ".join(prepared[key])


def test_the_head_is_given_what_it_needs_to_start_workers():
    assert "ssh_private_key" in shipped("machines")["auth"]
    for node_type in shipped("aws")["available_node_types"].values():
        assert not node_type["node_config"]["ImageId"].startswith("resolve:ssm")


def test_the_slurm_script_parses():
    assert subprocess.run(["bash", "-n", ROOT / "conf/cluster/slurm.sh"]).returncode == 0


@pytest.mark.slow
def test_a_wheels_launcher_file_sends_nodes_all_that_they_install_from():
    site = Path("a site: with #marks").resolve()
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()]
    subprocess.run(command, cwd=ROOT, check=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall(site)
    Path("link").symlink_to(site)  # PYTHONPATH cannot hold the colon
    with driver("launcher", "machines", env=os.environ | {"PYTHONPATH": "link"}) as process:
        assert "ray up machines.yaml" in finished(process)
    written = yaml.safe_load(Path("machines.yaml").read_text())
    assert written | {"file_mounts": None} == shipped("machines") | {"file_mounts": None}
    for there, here in written["file_mounts"].items():
        assert Path(here).is_relative_to(site)
        target = Path(there.replace("~", "node"))
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if Path(here).is_dir() else shutil.copy)(here, target)
    assert Path("node/gmmsim/scripts/setup").read_text() == (ROOT / "scripts/setup").read_text()
    node = Path("node/gmmsim")
    subprocess.run([sys.executable, "-m", "hatchling", "metadata"], cwd=node, check=True)
    build = tomllib.loads((node / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert all((node / name).exists() for name in build["targets"]["wheel"]["force-include"])


def test_a_launcher_file_is_never_written_over(cli):
    cli("launcher", "slurm")
    assert f"venv={sys.prefix}\n" in Path("slurm.sh").read_text()
    Path("slurm.sh").write_text("mine")
    assert "exists" in cli("launcher", "slurm", status=2).err
    assert Path("slurm.sh").read_text() == "mine"
    assert "cannot be written" in cli("launcher", "aws", "-o", "no/where", status=2).err


def only(required=(), **properties):
    """Kubernetes would drop a misspelt field, so none but these is allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def test_the_ray_job_fits_kuberays_schema(cli):
    assert "kubectl create -f kuberay.yaml" in cli("launcher", "kuberay").out
    job = yaml.safe_load(Path("kuberay.yaml").read_text())
    # The fields of ray.io/v1 that the file uses, as KubeRay's ray-operator/apis/ray/v1 has them.
    text, count, flag = ({"type": name} for name in ("string", "integer", "boolean"))
    group = {"rayStartParams": {"type": "object", "additionalProperties": text}, "template": {}}
    workers = only(
        ["groupName", "minReplicas", "maxReplicas", "template"],
        **group | dict.fromkeys(["replicas", "minReplicas", "maxReplicas"], count),
        groupName=text,
    )
    cluster = only(
        ["headGroupSpec"],
        rayVersion={"const": version("ray")},
        authOptions=only(mode={"enum": ["disabled", "token"]}),
        enableInTreeAutoscaling=flag,
        headGroupSpec=only(["template"], **group),
        workerGroupSpecs={"type": "array", "items": workers},
    )
    spec = only(
        entrypoint=text,
        backoffLimit=count,
        shutdownAfterJobFinishes=flag,
        ttlSecondsAfterFinished=count,
        rayClusterSpec=cluster,
    )
    kind = {"apiVersion": {"const": "ray.io/v1"}, "kind": {"const": "RayJob"}}
    jsonschema.validate(job, only(**kind, metadata=only(name=text), spec=spec))

    nodes = job["spec"]["rayClusterSpec"]
    for each in (nodes["headGroupSpec"], *nodes["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": job["metadata"], **each["template"]}
        kubernetes_validate.validate(pod, "1.34", strict=True)
    program, study, out = shlex.split(job["spec"]["entrypoint"])
    assert program == "gmmsim" and out.startswith("out=s3://")
    assert (ROOT / f"conf/{study.replace('=', '/')}.yaml").exists()
