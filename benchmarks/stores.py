"""The store at scale: the driver's memory as rows grow, and the pace of a store in a bucket."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import botocore.session
import psutil

from benchmarks.s3_server import (
    KEY_ID,
    SECRET,
    client_environment,
    s3_server,
    without_cloud_settings,
)
from benchmarks.sweeps import COMMAND, MILLION
from benchmarks.timing import Lines
from gmmsim.store.store import Store


def ten_million() -> Lines:
    small, large = (_peaks(trials) for trials in (10_000, 100_000))
    for step in small:
        (few, _), (many, seconds) = small[step], large[step]
        yield (
            f"The driver's peak memory to {step}, at 1e6 and 1e7 rows",
            f"{few / 1e6:.0f} and {many / 1e6:.0f} MB, **{many / few:.2f}×**; "
            f"{seconds:.0f} s at 1e7",
        )


def bucket() -> Lines:
    weed, out = shutil.which("weed"), "s3://results/million"
    with (
        s3_server(weed) as port,
        mock.patch.dict(os.environ, without_cloud_settings() | client_environment(port), True),
    ):
        client = botocore.session.Session().create_client(
            "s3", "us-east-1", aws_access_key_id=KEY_ID, aws_secret_access_key=SECRET
        )
        client.create_bucket(Bucket="results")
        # SeaweedFS sets up its volumes at a bucket's first write.
        client.put_object(Bucket="results", Key="first", Body=bytes(10_000))
        _measure(*MILLION, "backend=local", f"out={out}")
        store = Store(out)
        rows, (record,) = sum(map(len, store.scan(["trial"]))), store.runs()
        assert record.seconds  # it has ended
        _, resume = _measure(*MILLION, "backend=local", f"out={out}")
    yield (
        f"{rows:,} near-empty trials into {'SeaweedFS' if weed else 'Moto'} on loopback",
        f"**{rows / record.seconds:,.0f} rows/s**, with the workers' start and the last merge; "
        f"resume with report {resume:.1f} s",
    )


def _peaks(trials: int) -> dict[str, tuple[int, float]]:
    with tempfile.TemporaryDirectory() as out:
        sweep = (*MILLION, f"trials={trials}", "backend=local", f"out={out}")
        peaks = {"run": _measure(*sweep), "resume": _measure(*sweep)}
        assert sum(map(len, Store(out).scan(["trial"]))) == 100 * trials
        return peaks | {
            "report": _measure("report", out),
            "export": _measure("export", out, "-o", os.devnull),
        }


def _measure(*arguments: str) -> tuple[int, float]:
    """The command's peak resident bytes, without its workers', and its seconds."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*COMMAND, *arguments], stdout=log, stderr=log)
        while process.poll() is None:
            time.sleep(0.05)
            with suppress(OSError, psutil.Error):
                peak = max(peak, _peak_bytes(process.pid))
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read())
    return peak, time.perf_counter() - began


def _peak_bytes(pid: int) -> int:
    """Linux keeps the true peak. Elsewhere this is a sample."""
    if sys.platform != "linux":
        return psutil.Process(pid).memory_info().rss
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0
