"""Stores to test on, and an environment in which no client can reach beyond loopback."""

import os
import shutil
import uuid
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest
from store.servers import relayed, serving
from support import TOY

from benchmarks.s3_server import client_environment, s3_server, without_cloud_settings
from gmmsim.engine import committer
from gmmsim.store.media import bucket as bucket_module
from gmmsim.store.media.location import location_of
from gmmsim.study.config.plan import plan_study
from gmmsim.study.running import run_study


@pytest.fixture(scope="session")
def sweep():
    """Run the toy study without its report, which takes far longer. Gives the new trials."""

    @cache
    def planned(*overrides):
        return plan_study(("study=toy", "backend=serial", *overrides), {}, TOY[1])

    def run(out, *overrides):
        study = replace(planned(*overrides), out=location_of(out))
        study.check()
        return run_study(study, quiet=True).new

    return run


@pytest.fixture(scope="session")
def _toy_original(sweep, tmp_path_factory):
    out = tmp_path_factory.mktemp("toy")
    sweep(str(out))
    return out


@pytest.fixture
def toy_store(_toy_original):
    """Five cells of twelve trials."""
    return shutil.copytree(_toy_original, Path("toy"))


@pytest.fixture(scope="session")
def s3_port():
    with s3_server(os.environ.get("GMMSIM_TEST_WEED")) as port:
        yield port


@pytest.fixture
def use_port(monkeypatch, tmp_path):
    """Dummy keys and a loopback endpoint, in place of the user's own cloud settings."""
    for name in os.environ.keys() - without_cloud_settings():
        monkeypatch.delenv(name)
    for name in (
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "BOTO_CONFIG",
        "CLOUDSDK_CONFIG",
    ):
        monkeypatch.setenv(name, str(tmp_path / name))

    def use(port):
        for name, value in client_environment(port).items():
            monkeypatch.setenv(name, value)

    return use


@pytest.fixture
def bucket(s3_port, use_port):
    """A new bucket, and a look into it by another library than the one under test."""
    use_port(s3_port)
    name, client = uuid.uuid4().hex, _client(s3_port)
    client.create_bucket(Bucket=name)

    def files():
        keys = [each["Key"] for each in client.list_objects_v2(Bucket=name).get("Contents", [])]
        return {key: client.get_object(Bucket=name, Key=key)["Body"].read() for key in keys}

    def put(key, content):
        client.put_object(Bucket=name, Key=key, Body=content)

    def empty():
        for key in files():
            client.delete_object(Bucket=name, Key=key)

    return SimpleNamespace(url=f"s3://{name}", port=s3_port, files=files, put=put, empty=empty)


@pytest.fixture
def short_pauses(monkeypatch):
    """Tries come quickly after each other, for as long as ever."""
    monkeypatch.setattr(bucket_module, "_LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(committer, "_SECONDS_BETWEEN_COMMITS", 0.05)


@pytest.fixture
def intercept(bucket, use_port, short_pauses):
    """Puts `answer(request, relay)` in the way. `relay()` gives the real server's answer."""
    with ExitStack() as servers:

        def start(answer):
            def answering(request):
                return answer(request, lambda: relayed(request, bucket.port))

            use_port(servers.enter_context(serving(answering)))

        yield start


@cache
def _client(port):
    return boto3.Session().client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}")
