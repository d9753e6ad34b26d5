"""Stores in a bucket, against an S3 server on loopback."""

import json
import os
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from store.servers import s3_error
from support import ROOT, TOY, rows

import gmmsim
from benchmarks.s3_server import KEY_ID, SECRET
from gmmsim.store.media import bucket as bucket_module
from gmmsim.store.store import Store
from gmmsim.store.writing import open_for_writing


@pytest.mark.slow
def test_every_command_takes_a_url_and_a_copied_bucket_is_a_store(cli, bucket, sweep, toy_store):
    out = f"{bucket.url}/my sweeps/μ"
    said = "".join(cli(*TOY, "backend=serial", f"out='{out}/'").__dict__.values())
    assert f"report: {out}/report.html" in said
    assert os.listdir() == ["toy"]
    assert gmmsim.boundary(out) == gmmsim.boundary(toy_store)
    assert json.loads(cli("status", out, "--json").out)["running"] is False
    assert len(cli("export", out).out.splitlines()) == 61
    cli("replay", out, rows(toy_store)[0]["trial_id"])
    assert "my sweeps/μ/figures/phase.png" in bucket.files()
    assert "Removed 12" in cli("drop", out, "--where", "n=25", "--yes").out
    bucket.put("my sweeps/μ/trials/torn.parquet", b"PAR1")
    assert f"gmmsim repair {out}" in cli("boundary", out, status=1).err
    assert f"{out}/damaged/torn.parquet" in cli("repair", out).out
    assert sweep(out) == 12

    for key, content in bucket.files().items():
        assert not [each for each in (KEY_ID, SECRET) if each.encode() in content + said.encode()]
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        Path(key).write_bytes(content)
    assert rows("my sweeps/μ") == rows(toy_store)
    assert not Path("my sweeps/μ/figures").exists()  # they showed the dropped trials
    assert not list(Path().rglob("*.tmp"))
    assert sweep("my sweeps/μ") == 0
    assert gmmsim.merge([out], bucket.url)["added"] == 60


def test_a_large_part_goes_up_in_pieces_and_is_read_in_ranges(bucket, toy_store):
    toy, count = gmmsim.load(toy_store), 60
    noise = np.random.default_rng(0).integers(33, 127, (count, 220_000), np.uint8)
    table = toy.set_column(
        toy.column_names.index("outcome"), "outcome", [[row.tobytes().decode() for row in noise]]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bucket_module, "_SINGLE_UPLOAD_BYTES", 1 << 20)
        with open_for_writing(bucket.url, Store(toy_store).layout) as store:
            store.append(table)
    assert max(part.size for part in Store(bucket.url).live_parts()) > 8 << 20
    assert gmmsim.load(bucket.url) == table


@pytest.mark.slow
def test_a_server_that_comes_and_goes_loses_and_doubles_no_row(bucket, intercept, sweep, toy_store):
    """Each request that changes something is lost, then fails, and then loses its answer."""
    tries = Counter()

    def answer(request, relay):
        tries[key := (request.command, request.path, request.body)] += 1
        if request.command == "GET" or tries[key] > 3:
            return relay()
        if tries[key] == 3:
            relay()
        return (503, {}, b"") if tries[key] == 2 else None

    intercept(answer)
    assert sweep(bucket.url) == 60
    assert sum(part.footer.rows for part in Store(bucket.url).live_parts()) == 60
    assert gmmsim.boundary(bucket.url) == gmmsim.boundary(toy_store)


@pytest.mark.parametrize("fault", ["hangs up", "is silent", "is busy"])
def test_an_operation_has_a_deadline(bucket, intercept, monkeypatch, fault):
    monkeypatch.setattr(bucket_module, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(bucket_module, "_TRY_SECONDS", 0.2)
    over = threading.Event()

    def answer(_request, _relay):
        if fault == "is silent":
            over.wait()
        return s3_error(503, "SlowDown") if fault == "is busy" else None

    intercept(answer)
    try:
        with pytest.raises(gmmsim.InputError, match="the server does not answer"):
            gmmsim.load(bucket.url)
    finally:
        over.set()


def test_a_key_that_may_not_delete_is_refused_before_any_write(bucket, intercept, sweep):
    refusal = s3_error(403, "AccessDenied")
    intercept(lambda request, relay: refusal if request.command == "DELETE" else relay())
    with pytest.raises(gmmsim.InputError, match=r"\(AccessDenied\) for a request to delete"):
        sweep(bucket.url)
    assert not bucket.files()


def test_a_conflict_is_tried_again_and_not_taken_for_a_rival(bucket, intercept, sweep):
    tries = Counter()

    def answer(request, relay):
        tries[key := (request.command, request.path)] += 1
        if request.command == "PUT" and tries[key] <= 2:
            return s3_error(409, "ConditionalRequestConflict")
        return relay()

    intercept(answer)
    assert sweep(bucket.url, "trials=1") == len(gmmsim.load(bucket.url)) == 5


def test_a_bucket_in_another_region_is_followed_there(bucket, intercept, sweep):
    def answer(request, relay):
        if "/eu-north-1/s3/" in request.headers["Authorization"]:
            status, headers, body = relay()
        else:
            status, headers, body = 301, {}, b""
        return status, headers | {"x-amz-bucket-region": "eu-north-1"}, body

    intercept(answer)
    assert sweep(bucket.url, "trials=1") == 5
    intercept(lambda *_: (301, {}, b""))
    with pytest.raises(gmmsim.InputError, match="Set AWS_REGION"):
        gmmsim.load(bucket.url)


def test_the_aws_launcher_gives_jobs_its_region():
    launcher = yaml.safe_load((ROOT / "conf/cluster/aws.yaml").read_text())
    assert (
        f"AWS_REGION={launcher['provider']['region']} " in launcher["head_start_ray_commands"][-1]
    )


def test_a_missing_bucket_is_refused_before_any_trial(cli, bucket):
    Path("marks").mkdir()
    run = (*TOY, "backend=serial", "method.marks=marks", "out=s3://missing/s")
    for command in (run, ("status", "s3://missing/s")):
        assert "no such bucket" in cli(*command, status=2).err
    assert not os.listdir("marks")
    assert "not a gmmsim store" in cli("status", bucket.url, status=2).err


@pytest.mark.parametrize("refused", ["GET", "PUT"])
def test_a_refused_key_is_named_as_such_and_never_quoted(bucket, intercept, sweep, refused):
    quoted = f"<Error><Code>AccessDenied</Code><AWSAccessKeyId>{KEY_ID}</AWSAccessKeyId></Error>"
    refusal = 403, {}, quoted.encode()
    intercept(lambda request, relay: refusal if request.command == refused else relay())
    with pytest.raises(gmmsim.InputError) as caught:
        sweep(bucket.url)
    assert "refused the credentials (AccessDenied)" in str(caught.value)
    error = caught.value
    while error is not None:
        assert KEY_ID not in str(error)
        error = error.__context__
    assert not bucket.files()


def test_a_server_that_ignores_conditional_puts_is_refused(bucket, intercept, sweep):
    def answer(_request, relay):
        status, headers, body = relay()
        return (200, {"etag": '"0"'}, b"") if status == 412 else (status, headers, body)

    intercept(answer)
    with pytest.raises(gmmsim.InputError, match="conditional puts"):
        sweep(bucket.url)


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        ("ftp://name:hunter2@127.0.0.1/s", "cannot be kept at ftp://"),
        ("s3://name:hunter2@bucket/s", "with no key"),
        ("s3://bucket/s?signature=hunter2", "with no key"),
        ("s3://", "s3://bucket/prefix"),
        ("s3://bucket/../s", "'..' folder"),
        (Path("s3://bucket/s"), "two slashes"),
    ],
)
def test_a_url_that_names_no_bucket_makes_no_folder(bucket, sweep, out, complaint):
    with pytest.raises(gmmsim.InputError, match=complaint) as caught:
        sweep(out)
    assert "hunter2" not in str(caught.value)
    assert not os.listdir()


def test_a_missing_extra_is_named(cli, bucket, monkeypatch):
    monkeypatch.delitem(sys.modules, "gmmsim.store.media.bucket")
    monkeypatch.setitem(sys.modules, "obstore", None)
    assert "gmmsim[s3]" in cli("status", bucket.url, status=2).err
