"""The entry point: dispatch, signals, and turning failures into one message and a status."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from gmmsim import interrupts, waiting
from gmmsim.cli.commands import RUN, call
from gmmsim.cli.parser import parse
from gmmsim.errors import InputError, RunError
from gmmsim.files import console


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Left alone, a fifth of importing, drawing and exiting goes to finding cycles.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with console.unfailing("stdout", "stderr"):
        _show_warnings()
        try:
            with interrupts.remembered():
                return _dispatch(sys.argv[1:] if argv is None else argv)
        except (InputError, RunError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2 if isinstance(error, InputError) else 1
        except KeyboardInterrupt:
            return 130


def _dispatch(argv: Sequence[str]) -> int:
    name, values = parse(argv)
    if "shell_completion" in values:
        from gmmsim.cli.completion import complete  # Hydra is slow to import

        complete(values["shell_completion"])
        status = 0
    else:
        if name == RUN and _has_stored_its_result(name, values) and sys.stderr.isatty():
            # Imports take a second. Whatever is printed next covers this.
            print("starting…", end="\r", file=sys.stderr, flush=True)
        status = call(name, values)
    if failure := console.lost_output():
        problem = f"standard output could not be written: {failure.strerror}."
        if not _has_stored_its_result(name, values):
            raise RunError(problem)
        print(f"warning: {problem}", file=sys.stderr)
    return status


def _has_stored_its_result(name: str, values: Mapping[str, Any]) -> bool:
    """Every other command has failed if what it printed is lost."""
    only_prints = values.keys() & {"cfg", "dry_run", "info", "shell_completion"}
    return name in (RUN, "submit") and not only_prints


def _show_warnings() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("gmmsim")
    logger.handlers, logger.propagate = [handler], False
    waiting.log.handlers, waiting.log.propagate = [logging.StreamHandler()], False
    waiting.log.setLevel(logging.INFO)
