"""Finished trials that their store cannot take: what is said of them, and where they end up."""

import logging
import os
import re
import resource
import shutil
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from store.servers import commits_a_part, s3_error
from support import ROOT, TOY, driver, finished, marks, rows, stored, wait_until

import gmmsim
from gmmsim.engine import committer
from gmmsim.errors import RunError
from gmmsim.store.media import bucket as bucket_module
from gmmsim.store.store import Store
from gmmsim.store.writing import WritableStore, open_for_upkeep

SLOWLY = ("method.marks=marks", "method.pause=0.02")


def spools():
    return sorted(Path(os.environ["XDG_STATE_HOME"]).glob("gmmsim/spool/*/*"))


def spooled():
    return sum(map(stored, spools()))


def timed(out):
    """Its trials with their running times, which no second computing would repeat."""
    return {(row["trial_id"], row["seconds"]) for row in gmmsim.load(out).to_pylist()}


def counts(said):
    """How many trials a message calls finished, stored, kept and lost."""
    patterns = (r"finished (\d+)", r"(\d+) are stored", r"(\d+) are kept", r"(\d+) could not be")
    return tuple(int(found[1]) if (found := re.search(each, said)) else 0 for each in patterns)


@pytest.fixture
def impatient(monkeypatch, short_pauses):
    monkeypatch.setattr(bucket_module, "RETRY_SECONDS", 0)
    monkeypatch.setattr(committer, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(committer, "_REFUSAL_SECONDS", 0)


@pytest.fixture
def warnings(monkeypatch):
    """What is said of spools, whatever a command has done to the log."""
    said, handler = [], logging.Handler()
    handler.emit = lambda record: said.append(record.getMessage())
    monkeypatch.setattr(logging.getLogger("gmmsim.store.spool"), "handlers", [handler])
    return said


@contextmanager
def broken(store):
    """Once a run has written its record, the store has a file in place of its folder of parts."""
    record_run, trials = WritableStore.record_run, Path(store, "trials")

    def and_break(self, record):
        record_run(self, record)
        if trials.is_dir():
            trials.rename("aside")
            trials.touch()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WritableStore, "record_run", and_break)
        yield
    trials.unlink()
    Path("aside").rename(trials)


@pytest.fixture
def spool(toy_store, sweep, impatient):
    """The toy store's run could not store one more trial, of n = 25."""
    with broken(toy_store), pytest.raises(RunError, match="0 are stored in toy; 1 are kept"):
        sweep("toy", "trials=13", "problem.n=25")
    (folder,) = spools()
    return folder


def test_an_outage_ends_with_true_counts_and_the_next_run_sends_the_rest(
    bucket, intercept, use_port, sweep, impatient
):
    """Reads are answered throughout, which must not keep the run waiting."""
    parts = set()

    def answer(request, relay):
        if commits_a_part(request):
            parts.add(request.path)
        return None if request.command != "GET" and len(parts) > 2 else relay()

    Path("marks").mkdir()
    intercept(answer)
    with pytest.raises(RunError, match="does not answer") as caught:
        sweep(bucket.url, *SLOWLY)
    use_port(bucket.port)
    done, safe, kept, lost = counts(str(caught.value))
    in_bucket, in_spool = timed(bucket.url), timed(*spools())
    assert (safe, kept, lost) == (len(in_bucket), len(in_spool - in_bucket), 0)
    assert done == safe + kept and safe and kept

    shutil.rmtree("marks")
    bucket.put(".lease/9", b'{"holder": "", "host": "", "renewed": 0, "seconds": 0}')  # it lapses
    assert sweep(bucket.url, *SLOWLY) == 60 - safe
    assert in_spool < timed(bucket.url)
    assert sum(part.footer.rows for part in Store(bucket.url).live_parts()) == 60
    assert not spools()


def test_a_run_outwaits_an_outage_and_doubles_no_row(bucket, intercept, sweep, monkeypatch):
    """Parts do arrive, but the answers are lost until rows have been spooled."""
    monkeypatch.setattr(bucket_module, "RETRY_SECONDS", 0)
    parts, back = set(), threading.Event()

    def answer(request, relay):
        reply = relay()
        if commits_a_part(request) and not back.is_set():
            parts.add(request.path)
            if spooled():
                back.set()
            return reply if len(parts) == 1 else None
        return reply

    intercept(answer)
    assert sweep(bucket.url) == 60
    assert back.is_set() and not spools()
    assert sum(part.footer.rows for part in Store(bucket.url).live_parts()) == 60


@pytest.mark.slow
@pytest.mark.parametrize("with_bucket", [True, False])
def test_a_server_that_comes_back_empty_is_no_take_over(
    bucket, intercept, use_port, sweep, impatient, with_bucket, warnings
):
    begun, wiped = threading.Event(), threading.Event()

    def answer(request, relay):
        if request.command == "PUT" and "/runs/2" in request.path:
            begun.set()
        if request.command == "PUT" and "/trials/" in request.path and begun.is_set():
            bucket.empty()
            wiped.set()
        return s3_error(404, "NoSuchBucket") if wiped.is_set() and not with_bucket else relay()

    intercept(answer)
    with pytest.raises(RunError, match="no longer has this run's files") as caught:
        sweep(bucket.url, "trials=1", "problem.n=25")
    said = str(caught.value)
    assert ("comes back empty" if with_bucket else "no such bucket") in said
    assert "took the store over" not in said and "are stored" not in said
    assert not bucket.files()

    use_port(bucket.port)
    assert sweep(bucket.url, "trials=1", "problem.n=50") == 1
    assert "from another store" in warnings[-1]
    assert gmmsim.merge(spools(), bucket.url)["added"] == 1


@pytest.mark.slow
def test_rows_are_spooled_while_a_silent_server_holds_the_writer(bucket, intercept):
    """So a kill would lose none. An interrupt says where they are."""
    parts, over = set(), threading.Event()

    def answer(request, relay):
        if commits_a_part(request):
            parts.add(request.path)
            if len(parts) > 1:
                over.wait()
                return s3_error(403, "AccessDenied")
        return relay()

    intercept(answer)
    with driver(*TOY, "backend=serial", f"out={bucket.url}") as process:
        try:
            wait_until(lambda: spooled() == 60)
            process.send_signal(signal.SIGINT)
        finally:
            over.set()
        said = finished(process, status=130)
    assert counts(said) == (60, 0, 60, 0)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.slow
def test_with_no_room_anywhere_the_lost_trials_are_counted():
    Path("marks").mkdir()
    with driver(*TOY, "backend=serial", "out=s", "trials=1000", *SLOWLY) as process:
        wait_until(lambda: stored("s"))
        psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (100, 100))
        said = finished(process, status=1)
    done, safe, kept, lost = counts(said)
    assert (safe, kept) == (stored("s"), 0)
    assert 0 < lost == done - safe <= len(marks())
    assert "File too large" in said


def test_a_spool_goes_to_its_store_once_and_the_records_add_up(spool, sweep):
    copy = shutil.copytree(spool, "copy")
    Path("link").symlink_to("toy")
    assert sweep("link") == 1
    shutil.copytree(copy, spool)  # as if the run had been killed before it removed the spool
    assert sweep("toy") == 0
    assert len(rows("toy")) == 61 and not spools()
    assert [run.new_trials for run in Store("toy").runs()] == [60, 0, 1, 0]


def test_a_spool_goes_to_no_other_store(spool, sweep, warnings):
    shutil.copytree("toy", "copy")
    assert sweep("copy") == 0
    Path("toy").rename("elsewhere")
    assert sweep("toy", "trials=1") == 5
    assert "from another store" in warnings[-1]
    shutil.rmtree("toy")
    Path("elsewhere").rename("toy")
    assert sweep("toy") == 1


def test_a_spool_brings_back_no_dropped_cell(spool, sweep, cli, warnings):
    cli("drop", "toy", "--where", "n=25", "--yes")
    assert sweep("toy", "problem.n=50") == 0
    assert f"gmmsim merge {spool} -o toy" in warnings[-1]
    assert 25 not in {row["n"] for row in rows("toy")}
    assert sweep("toy", "problem.n=25", "trials=13") == 13
    warnings.clear()
    sweep("toy")  # every trial of the spool has been computed again, so it can go
    assert not spools() and not warnings


def test_a_spool_is_not_pooled_with_rows_of_changed_code(impatient, cli, no_figures, warnings):
    """The store is empty, so no replay of its rows could show the change."""
    shutil.copytree(ROOT / "tests/fixtures/toy", "mine")
    run = ("--config-dir", "mine", "study=toy", "backend=serial", "out=s", "problem.n=25")
    with broken("s"):
        cli(*run, "trials=1", status=1)
    (old,) = rows(spools()[0])
    source = Path("mine/toy.py")
    source.write_text(source.read_text().replace("rng.logistic() / 3", "rng.logistic() / 30"))
    cli(*run, "trials=2")
    assert "the code has changed" in warnings[-1]
    assert rows("s")[0]["trial_id"] == old["trial_id"] and rows("s")[0]["score"] != old["score"]


@pytest.mark.parametrize("file", ["trials/*.parquet", "origin.json", "store.json"])
def test_a_damaged_spool_is_named_and_stops_no_run(spool, sweep, warnings, file):
    next(spool.glob(file)).write_text("torn")
    assert sweep("toy") == 0
    assert str(spool) in warnings[-1]


def test_a_spooled_result_replaces_a_crash(spool, sweep):
    crash = gmmsim.load(spool).to_pylist()[0] | {"status": "error", "error": "no", "score": None}
    with open_for_upkeep("toy") as store:
        store.append(gmmsim.load(spool).from_pylist([crash], store.layout.schema))
    assert sweep("toy") == 1
    assert [row["status"] for row in rows("toy")] == ["ok"] * 61
