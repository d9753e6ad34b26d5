"""The files in conf/cluster, rewritten to work from any directory and without a checkout."""

import json
import logging
import re
import shlex
import sys

from gmmsim.engine.backends.ray import extra
from gmmsim.engine.backends.ray.environment import PROJECT
from gmmsim.errors import check_choice
from gmmsim.version import CONF, PACKAGE

log = logging.getLogger(__name__)

FILES = {
    "aws": "aws.yaml",
    "gcp": "gcp.yaml",
    "kuberay": "kuberay.yaml",
    "machines": "machines.yaml",
    "slurm": "slurm.sh",
}
_FOLLOWED_BY_SUBMIT = ("aws", "gcp", "machines")
_FILE_MOUNT = re.compile(r"^(  ~/gmmsim/\S+: )(\S+)$", re.MULTILINE)


def for_this_installation(name: str) -> str:
    check_choice("the launcher", name, FILES)
    if name in _FOLLOWED_BY_SUBMIT and not extra.is_installed():
        log.warning(
            "to submit to this cluster, install gmmsim's `cluster` extra: run %s.",
            extra.HOW_TO_INSTALL,
        )
    text = (CONF / "cluster" / FILES[name]).read_text()
    if name == "slurm":
        text = text.replace("conf/cluster/slurm.sh", FILES[name])
        return text.replace("$SLURM_SUBMIT_DIR/.venv", shlex.quote(sys.prefix))

    def absolute(mount: re.Match[str]) -> str:
        source = {"gmmsim": PACKAGE, "conf": CONF}.get(mount[2], PROJECT / mount[2])
        return mount[1] + json.dumps(str(source), ensure_ascii=False)

    return _FILE_MOUNT.sub(absolute, text)
