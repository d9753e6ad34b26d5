"""Submitting a job, following it, and saying how to fetch its store."""

import shlex
import sys
from pathlib import Path
from typing import Any

import gmmsim
from gmmsim.engine.backends.ray.jobs import FORWARDED


def submit(
    *overrides: str, address: str = FORWARDED, no_wait: bool = False, **keywords: Any
) -> None:
    """
    Args:
        no_wait: Return once the job is submitted, rather than follow its log.
    """
    job = gmmsim.submit(*overrides, address=address, **keywords)
    control = f"--address {shlex.quote(address)} {job.id}"
    print(
        f"Submitted {job.id}.\n  follow: ray job logs --follow {control}\n"
        f"  stop:   ray job stop {control}",
        file=sys.stderr,
    )
    try:
        if not no_wait:
            job.wait(lambda lines: print(lines, end="", flush=True))
    except KeyboardInterrupt:
        print("\nNo longer following; the job runs on.", file=sys.stderr)
        raise
    except gmmsim.RunError:
        print(_how_to_fetch(job.out))  # the trials that finished are worth having
        raise
    print(_how_to_fetch(job.out))


def _how_to_fetch(out: str) -> str:
    if "://" in out:
        return f"\nThe store is {out}. To read it: gmmsim boundary {shlex.quote(out)}"
    there, here = shlex.quote(f"{out}/"), shlex.quote(f"results/{Path(out).name}/")
    return (
        f"\nThe store is {out} on the head. To fetch it, use one of:\n"
        f"  mkdir -p results && ray rsync-down CLUSTER.yaml {there} {here}\n"
        f"  mkdir -p results && rsync -a HEAD:{there} {here}"
    )
