"""What is refused before any cluster is reached."""

import socket
import sys

import pytest
from support import TOY


@pytest.fixture
def address():
    """One where nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def test_an_address_where_nothing_listens_is_refused(cli, address):
    assert "nothing answers" in cli(*TOY, f"backend.address={address}", status=2).err
    said = cli("submit", *TOY, f"--address=http://{address}", "out=/data/s", status=2).err
    assert "cannot use Ray Jobs" in said


def test_submit_and_the_launchers_that_lead_to_it_name_their_extra(cli, address, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    said = cli("submit", *TOY, f"--address=http://{address}", "out=/data/s", status=2).err
    assert "scripts/setup cluster" in said
    assert "scripts/setup cluster" in cli("launcher", "machines").err
    assert "scripts/setup cluster" not in cli("launcher", "slurm").err
