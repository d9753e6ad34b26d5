"""The launcher command."""

import shlex
from argparse import Namespace
from pathlib import Path

import gmmsim
from gmmsim.engine.backends.ray.launchers import FILES
from gmmsim.errors import InputError


def launcher(arguments: Namespace) -> None:
    text = gmmsim.launcher(arguments.name)
    path = Path(arguments.output or FILES[arguments.name])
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
    if arguments.name == "slurm":
        print(f"Wrote {path}. To use it:\n  sbatch --nodes=4 {quoted} study=dimension")
    else:
        start = "kubectl create -f" if arguments.name == "kuberay" else "ray up"
        print(f"Wrote {path}. Fill in what its first lines ask for, then:\n  {start} {quoted}")
