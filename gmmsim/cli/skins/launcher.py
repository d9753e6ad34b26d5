"""Writing a launcher file, and saying how to use it."""

import os
import shlex
from pathlib import Path
from typing import Literal

import gmmsim
from gmmsim.engine.backends.ray.launchers import FILES
from gmmsim.errors import InputError


def launcher(
    name: Literal["aws", "gcp", "kuberay", "machines", "slurm"],
    *,
    output: os.PathLike[str] | None = None,
) -> None:
    """
    Args:
        output: The file to write, which must be new. Default: NAME.yaml, or slurm.sh.
    """
    text = gmmsim.launcher(name)
    path = Path(output or FILES[name])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{path} exists, and may hold your settings. Remove it, or name another with -o."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    quoted = shlex.quote(str(path))
    if name == "slurm":
        print(f"Wrote {path}. To use it:\n  sbatch --nodes=4 {quoted} study=dimension")
    else:
        start = "kubectl create -f" if name == "kuberay" else "ray up"
        print(f"Wrote {path}. Fill in what its first lines ask for, then:\n  {start} {quoted}")
