"""Writing a study out as files that another machine can run."""

import shlex
import shutil
from pathlib import Path

import yaml

from gmmsim import version
from gmmsim.experiments.loader import split_source
from gmmsim.study.study import Study

_NO_CACHES = shutil.ignore_patterns("__pycache__")


def stage(study: Study, directory: Path) -> list[str]:
    """Copy this code and the composed study into a job's working directory; return its command."""
    shutil.copytree(version.PACKAGE, directory / "gmmsim", ignore=_NO_CACHES)
    shutil.copytree(version.CONF, directory / "gmmsim" / "conf", dirs_exist_ok=True)
    config = {key: value for key, value in study.config.items() if key not in ("study", "size")}
    copies = {}
    for index, (text, path) in enumerate(study.files.items()):
        copies[text] = f"job/files/{index}/{path.name}"  # under its name, which figures show
        (directory / copies[text]).parent.mkdir(parents=True)
        data = study.experiment.data_files.get(text)
        (directory / copies[text]).write_bytes(data.content if data else text.encode())
    for name, values in study.sweep.axes.items():
        section = study.experiment.key(name).partition(".")[0]
        sent = [copies.get(each, each) if isinstance(each, str) else each for each in values]
        config[section] = config[section] | {name: sent}
    config["backend"] = config["backend"] | {"address": "auto"}
    target, attribute = split_source(config["experiment"])
    (directory / "job" / "study").mkdir(parents=True)
    files = [Path(split_source(source)[0]) for source in (*study.functions.values(), target)]
    files = [file for file in files if file.suffix == ".py"]
    # The named files go last, in case another of the same name lies beside one of them.
    for file in [*(each for named in files for each in named.parent.glob("*.py")), *files]:
        shutil.copy(file, directory / "job")
    if target.endswith(".py"):
        config["experiment"] = f"job/{Path(target).name}" + (f":{attribute}" if attribute else "")
    name = f"{study.name}_job"
    (directory / "job" / "study" / f"{name}.yaml").write_text(
        yaml.safe_dump(config, sort_keys=False)
    )
    submitted = shlex.join(study.command)
    return [
        "env",
        f"GMMSIM_COMMAND={submitted}",
        "python",
        "-m",
        "gmmsim",
        "--config-dir",
        "job",
        f"study={name}",
    ]
