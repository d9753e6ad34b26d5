"""One writer at a time, in a bucket and on a disk without flock."""

import errno
import fcntl
import io
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest

import gmmsim
from gmmsim.store.media import lease
from gmmsim.store.media.disk import Disk
from gmmsim.store.store import Store
from gmmsim.store.writing import open_for_writing

# Commits one row, freezes itself at the chosen step of the next commit, and says how that ended.
FREEZING_WRITER = """if True:
    import errno, fcntl, os, signal, sys
    from gmmsim.store import store, writing
    from gmmsim.store.media import lease

    def no_flock(*_):
        raise OSError(errno.ENOSYS, "no flock")

    fcntl.flock, lease.LEASE_SECONDS = no_flock, 0.5
    toy = store.Store("toy")
    with writing.open_for_writing(sys.argv[1], toy.layout) as writer:
        writer.append(toy.read().slice(0, 1))
        fence = writer._fence

        def freezing_fence():
            if sys.argv[2] == "after its check":
                fence()
            os.kill(os.getpid(), signal.SIGSTOP)
            if sys.argv[2] == "before its check":
                fence()

        writer._fence = freezing_fence
        try:
            writer.append(toy.read().slice(1, 1))
        except OSError as error:
            print(error)
"""


@pytest.fixture(params=["bucket", "disk"])
def out(request, monkeypatch):
    if request.param == "bucket":
        return request.getfixturevalue("bucket").url + "/s"

    def no_flock(*_):
        raise OSError(errno.ENOLCK, "no flock")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    return "s"


def test_of_writers_that_race_one_wins_and_then_makes_way(out, toy_store, monkeypatch):
    # So long that the test would time out, if a lease that was given up had to lapse.
    monkeypatch.setattr(lease, "LEASE_SECONDS", 3600)
    monkeypatch.setattr(lease, "_RENEWALS_PER_LEASE", 3600)
    layout = Store(toy_store).layout
    start, decided = threading.Barrier(4), threading.Barrier(4)

    def race(_):
        start.wait()
        try:
            with open_for_writing(out, layout) as store:
                decided.wait(100)
                return store.is_being_written()
        except gmmsim.InputError as error:
            decided.wait(100)
            return "in use by another gmmsim run" in str(error) and "refused"

    for _ in range(2):
        with ThreadPoolExecutor(4) as pool:
            assert sorted(map(str, pool.map(race, range(4)))) == ["True", *["refused"] * 3]
        assert not Store(out).is_being_written()


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before its check", "after its check"])
def test_a_frozen_writer_loses_its_lease_and_cannot_write_past_it(out, toy_store, moment):
    command = [sys.executable, "-c", FREEZING_WRITER, out, moment]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            with open_for_writing(out, Store(toy_store).layout) as successor:
                frozen.send_signal(signal.SIGCONT)
                assert "took the store over" in frozen.communicate(timeout=100)[0]
                assert len(successor.read()) == 1
                successor.append(Store(toy_store).read().slice(2, 3))
        finally:
            frozen.kill()
    assert len(gmmsim.load(out)) == 4


def test_the_lock_is_the_one_that_release_0_1_takes(sweep, toy_store):
    released = filelock.FileLock(toy_store / ".lock", timeout=0)
    with released, pytest.raises(gmmsim.InputError, match="in use"):
        sweep(str(toy_store))
    with open_for_writing(toy_store, Store(toy_store).layout), pytest.raises(filelock.Timeout):
        released.acquire()


@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO])
def test_a_network_disk_s_errors_are_not_damage(cli, toy_store, monkeypatch, number):
    failures = []

    class Flaky(io.FileIO):
        def read(self, size=-1):
            if failures:
                raise OSError(failures.pop(), os.strerror(number))
            return super().read(size)

    monkeypatch.setattr(Disk, "open", lambda disk, name, size: Flaky(disk.at(name)))
    failures.append(number)
    if number == errno.ESTALE:
        assert len(gmmsim.load(toy_store)) == 60
    else:
        assert "damaged" not in cli("export", toy_store, status=1).err
    failures.append(number)
    assert os.strerror(number) in cli("repair", toy_store, status=1).err
    assert not Path(toy_store, "damaged").exists()


def test_a_reader_keeps_up_with_a_writer_that_merges_parts(out, toy_store):
    table = gmmsim.load(toy_store)
    with open_for_writing(out, Store(toy_store).layout) as writer:
        for start in (0, 20, 40):
            writer.append(table.slice(start, 20))
        scan = Store(out).scan(["trial_id"])
        seen = next(scan)["trial_id"].to_pylist()
        writer.compact()
        seen += [each for group in scan for each in group["trial_id"].to_pylist()]
    assert sorted(seen) == sorted(table["trial_id"].to_pylist())
