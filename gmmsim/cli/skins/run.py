"""The command that runs studies."""

import logging
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Literal

from gmmsim.api.studies import run_checked
from gmmsim.cli.info import print_config, print_info
from gmmsim.cli.plan import describe_plan
from gmmsim.errors import RunError
from gmmsim.reports.tables.status import crash_table
from gmmsim.reports.tables.text_table import as_note
from gmmsim.store.store import Store
from gmmsim.study.config.build import build_study
from gmmsim.study.config.compose import Composer
from gmmsim.study.config.earlier import continuing
from gmmsim.study.study import Study

log = logging.getLogger(__name__)


def run(
    *overrides: str,
    config_dir: os.PathLike[str] | None = None,
    dry_run: bool = False,
    cfg: Literal["job"] | None = None,
    resolve: bool = False,
    multirun: bool = False,
    info: Literal["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    | None = None,
    argv: Sequence[str] = (),
) -> int:
    """
    Args:
        dry_run: Count the trials, and estimate their time and memory. Nothing is stored.
        cfg: Print the composed config, and run nothing.
        resolve: With `cfg`, resolve interpolations such as ${study}.
        multirun: Run several values of a key that is no axis in turn, as in study=a,b or seed=0,1.
        info: Print how Hydra composes the config, and run nothing.

    Python only:
        argv: The whole command line, for the record.
    """
    # A job's own command names files that last only as long as it does; `submit` passes the user's.
    command = shlex.split(os.environ.get("GMMSIM_COMMAND", "")) or argv
    composer = Composer(config_dir)
    planned = []
    for job in composer.jobs(overrides, (), multirun=multirun):
        composed = composer.compose(job)
        if info:
            print_info(info, composer, composed)
            continue
        planned.append(build_study(composed, command))
        if cfg:
            print_config(planned[-1].config if resolve else composed.config)
    if cfg:
        return 0
    planned = list(map(continuing, planned))
    for study in planned:
        study.check()
    status = 0
    for study in planned:
        for message in study.warnings():
            log.warning("%s", message)
        if dry_run:
            print(describe_plan(study))
            continue
        try:
            status |= _run_and_report(study)
        except RunError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 1
    return status


def _run_and_report(study: Study) -> int:
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its news of lost nodes
            done = run_checked(study)
    except KeyboardInterrupt:
        print(
            "\nInterrupted. To resume, run the same command again:\n"
            f"  {shlex.join(['gmmsim', *study.command])}",
            file=sys.stderr,
        )
        raise
    if done.new_trials == 0:
        print(f"Nothing to run: {study.out} holds every trial already.", file=sys.stderr)
    print(f"{done.summary}\n")
    if done.findings:
        print(*map(as_note, done.findings), "", sep="\n")
    if done.figures:
        print(f"figure: {done.figures[0]}")
    print(f"report: {done.report}", flush=True)
    if done.crashed and (crashes := crash_table(Store(study.out))):
        _, example, cause = crashes.rows[0]
        print(
            f"error: {done.crashed:,} trials crashed, most often with {cause}\n"
            f"  see one:     {shlex.join(['gmmsim', 'replay', str(study.out), example])}\n"
            "  retry them:  add retry_errors=true to the same command",
            file=sys.stderr,
        )
    for fault in done.faults:
        print(f"error: {fault}", file=sys.stderr)
    return int(bool(done.crashed or done.faults))
