"""One writer at a time, where the system has no lock: in a bucket, or on some network disks.

The lease belongs to whoever created the highest-numbered file in .lease/, which only one process
can. The holder rewrites that file every few seconds. Once it has stood still for long enough, the
next writer creates the next number.

Clocks decide only how long that takes. What stops a frozen holder that wakes up is an order of
steps: it stores each file under a temporary name, checks the lease, and then renames the file,
whereas its successor takes the lease, deletes the temporary files, and then reads the store. So a
write either came before the successor looked, or fails the check, or finds nothing to rename.
"""

import json
import logging
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace

from gmmsim.errors import InputError
from gmmsim.files.atomic import temporary_name
from gmmsim.store.media.medium import Check, Medium

log = logging.getLogger(__name__)

LEASE_SECONDS = 60.0
_RENEWALS_PER_LEASE = 15
# However old a lease looks, this much of it is watched, since the holder's clock may be behind.
_LEAST_SHARE_WATCHED = 0.2
_FOLDER = ".lease"


class LeaseLost(OSError):
    pass


@dataclass(frozen=True)
class _Claim:
    """What a lease file says. A lease that has been given up lasts for 0 seconds."""

    holder: str
    host: str
    renewed: float
    seconds: float

    @property
    def seconds_left(self) -> float:
        return min(self.renewed + self.seconds - time.time(), self.seconds)


@contextmanager
def sole_writer(medium: Medium) -> Iterator[Check | None]:
    """Keep other writers out. Gives the fence that every write must pass, if one is needed."""
    with ExitStack() as stack:
        try:
            locked = stack.enter_context(medium.native_lock())
        except BlockingIOError:
            raise _in_use(medium) from None
        yield None if locked else stack.enter_context(_leased(medium))


def has_writer(medium: Medium) -> bool:
    try:
        with medium.native_lock() as locked:
            if locked:
                return False
        claim = _newest(medium)[1]
        return claim is not None and claim.seconds_left > 0
    except OSError as error:
        return isinstance(error, BlockingIOError)


@contextmanager
def _leased(medium: Medium) -> Iterator[Check]:
    # Fencing and merging both delete, so credentials that may not are refused before any write.
    medium.delete([f"trials/{temporary_name()}"])
    number = _wait_for_vacancy(medium) + 1
    name = f"{_FOLDER}/{number}"
    claim = _Claim(uuid.uuid4().hex, socket.gethostname(), time.time(), LEASE_SECONDS)
    stopping = threading.Event()

    def fence() -> None:
        newest, found = _newest(medium)
        if newest < number:  # a successor's number is higher, and is made before ours is removed
            raise LeaseLost(
                "this run's lease has vanished, as when a server comes back empty or the store "
                "is deleted"
            )
        if newest > number or found is None or found.holder != claim.holder:
            raise LeaseLost(
                "another gmmsim run took the store over while this one was out of touch"
            )

    def renew(seconds: float) -> None:
        with suppress(OSError):  # the writes themselves report a lost lease or server
            fence()
            with medium.writing(name) as file:
                file.write(_encoded(replace(claim, renewed=time.time(), seconds=seconds)))

    def keep_renewing() -> None:
        while not stopping.wait(claim.seconds / _RENEWALS_PER_LEASE):
            renew(claim.seconds)

    # The file says who won. The answer may not: a request that is sent again meets its own file.
    medium.create(name, _encoded(claim))
    try:
        fence()
    except LeaseLost:
        raise _in_use(medium) from None
    renewer = threading.Thread(target=keep_renewing, name="gmmsim-lease", daemon=True)
    renewer.start()
    try:
        if medium.create(name, _encoded(claim)):
            raise InputError(
                f"out={medium.location} is on a server that ignores conditional puts, so a second "
                "run could not be kept out. Upgrade the server, or choose another out."
            )
        medium.delete([each for each in medium.sizes(_FOLDER) if 0 < _number(each) < number])
        yield fence
    finally:
        stopping.set()
        renewer.join()
        renew(0)


def _wait_for_vacancy(medium: Medium) -> int:
    """The number of the last lease, once it has been given up or has lapsed."""
    number, claim = seen = _newest(medium)
    if number == 0 or (claim is not None and claim.seconds == 0):
        return number
    seconds = LEASE_SECONDS if claim is None else claim.seconds
    wait = max(seconds if claim is None else claim.seconds_left, seconds * _LEAST_SHARE_WATCHED)
    began, announced = time.monotonic(), False
    while (waited := time.monotonic() - began) < wait:
        if not announced and waited > 1.5 * seconds / _RENEWALS_PER_LEASE:
            announced = True
            log.warning(
                "the last run on %s has gone silent. Its lease lapses in %.0f s, and then this "
                "one starts.",
                *(medium.location, wait - waited),
            )
        time.sleep(seconds / _RENEWALS_PER_LEASE / 4)
        if (now := _newest(medium)) != seen:
            if now[1] is not None and now[1].seconds == 0:
                return now[0]
            raise _in_use(medium, now[1])
    return number


def _newest(medium: Medium) -> tuple[int, _Claim | None]:
    """The highest number, or 0, and its claim unless that is missing or half written."""
    number = max(map(_number, medium.sizes(_FOLDER)), default=0)
    content = medium.get(f"{_FOLDER}/{number}") if number else None
    try:
        return number, _Claim(**json.loads(content or b""))
    except (ValueError, TypeError):
        return number, None


def _number(name: str) -> int:
    last = name.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0


def _encoded(claim: _Claim) -> bytes:
    return json.dumps(asdict(claim)).encode()


def _in_use(medium: Medium, claim: _Claim | None = None) -> InputError:
    where = f", on {claim.host}" if claim else ""
    return InputError(
        f"out={medium.location} is in use by another gmmsim run{where}. Wait for it, or choose "
        "another out."
    )
