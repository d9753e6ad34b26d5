"""A store's files under a prefix of a bucket, on S3 or Google Cloud Storage."""

import io
import os
import posixpath
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any, BinaryIO, TypeVar, cast

from obstore import exceptions
from obstore.store import GCSStore, S3Store

from gmmsim.errors import InputError
from gmmsim.files.atomic import temporary_name
from gmmsim.store.media.credentials import Aws, Google
from gmmsim.store.media.medium import Check, Gone, is_passing

T = TypeVar("T")

# An operation's deadline: no try begins after RETRY_SECONDS, and each has a limit of its own.
# They are short because nothing interrupts the client. Outwaiting an outage is up to the caller.
RETRY_SECONDS = 6.0
_TRY_SECONDS = 20.0
_LARGE_TRY_SECONDS = 120.0
_LONGEST_PAUSE_SECONDS = 1.0
_READ_BYTES = 1 << 20
_LONGEST_READ_BYTES = 4 << 20
_SINGLE_UPLOAD_BYTES = 24 << 20
_CACHED_FILE_BYTES = 64 << 10


class Refusal(OSError):
    """The server answered, and asking again will not change its answer."""


class _OtherRegion(Refusal):
    pass


class Bucket:
    def __init__(self, url: str) -> None:
        self.location = url
        self._credentials = Aws() if url.startswith("s3:") else Google()
        self._is_away = False
        # A running store has many small parts, and each is opened several times.
        self._small_file = lru_cache(256)(self._whole_file)

    def at(self, name: str) -> str:
        return f"{self.location}/{name}"

    def sizes(self, folder: str) -> dict[str, int]:
        listing = self._ask("list", lambda client: client.list_with_delimiter(folder or None))
        return {each["path"]: each["size"] for each in listing["objects"] if each["path"] != folder}

    def get(self, name: str) -> bytes | None:
        try:
            return self._whole_file(name)
        except FileNotFoundError:
            return None

    def open(self, name: str, size: int) -> BinaryIO:
        if size <= _READ_BYTES:
            fetch = self._small_file if size <= _CACHED_FILE_BYTES else self._whole_file
            return io.BytesIO(fetch(name))

        def read(start: int, end: int) -> Any:
            return self._ask("get", lambda client: client.get_range(name, start=start, end=end))

        # The client's own reader drops its buffer at each seek, so at each column of a part.
        return io.BufferedReader(_RangeReader(read, size), _READ_BYTES)

    @contextmanager
    def writing(self, name: str, fence: Check | None = None) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(_READ_BYTES) as spool:
            file = cast(BinaryIO, spool)
            yield file
            if fence is None:
                self._upload(name, file)
                return
            staged = posixpath.join(posixpath.dirname(name), temporary_name())
            large = self._upload(staged, file)
        try:
            fence()
            self._ask("put", lambda client: client.copy(staged, name), large=large)
        finally:
            with suppress(OSError):  # the next writer removes it
                self.delete([staged])

    def create(self, name: str, content: bytes) -> bool:
        def put(client: Any) -> bool:
            try:
                client.put(name, content, mode="create")
            except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
                # The client says the same of a conflict with a request that then wrote nothing.
                if self.get(name) is None:
                    raise
                return False
            return True

        return self._ask("put", put)

    def move(self, name: str, new_name: str) -> None:
        self._ask("put", lambda client: client.copy(name, new_name), large=True)
        self.delete([name])

    def delete(self, names: Collection[str]) -> None:
        try:
            if names:
                self._ask("delete", lambda client: client.delete(list(names)))
        except FileNotFoundError:  # Google's way, which leaves the others undone
            for name in names if len(names) > 1 else ():
                self.delete([name])

    def native_lock(self) -> AbstractContextManager[bool]:
        return nullcontext(False)

    def _whole_file(self, name: str) -> bytes:
        return bytes(self._ask("get", lambda client: client.get(name).bytes()))

    def _upload(self, name: str, file: BinaryIO) -> bool:
        """Whether the file is a large one."""
        size = file.seek(0, os.SEEK_END)
        large, in_pieces = size > _READ_BYTES, size > _SINGLE_UPLOAD_BYTES

        def put(client: Any) -> None:
            file.seek(0)
            client.put(name, file, use_multipart=in_pieces, chunk_size=8 << 20, max_concurrency=2)

        self._ask("put", put, large=large)
        return large

    def _ask(self, verb: str, request: Callable[[Any], T], *, large: bool = False) -> T:
        """Make a request, which the client repeats while the server is away.

        This loop is for what the client leaves: a conflict, a token service, another region.
        """
        retry_seconds, try_seconds = RETRY_SECONDS, _TRY_SECONDS
        if self._is_away:  # one short try until an answer comes, so that a run can end soon
            retry_seconds, try_seconds = 0.0, _TRY_SECONDS / 4
        if large:
            try_seconds = _LARGE_TRY_SECONDS
        deadline, moved = time.monotonic() + retry_seconds, False
        while True:
            try:
                settings = self._credentials.settings()
                answer = request(_client(self.location, retry_seconds, try_seconds, **settings))
            except (exceptions.BaseError, OSError) as error:
                failure = _in_own_words(error, verb)
            else:
                self._is_away = False
                return answer
            if isinstance(failure, _OtherRegion) and not moved and (moved := self._find_region()):
                continue
            if not isinstance(failure, ConnectionError) or time.monotonic() >= deadline:
                self._is_away = isinstance(failure, ConnectionError)
                raise failure  # out here, so that it carries no trace of the server's words
            time.sleep(_LONGEST_PAUSE_SECONDS)

    def _find_region(self) -> bool:
        bucket = self.location.split("/")[2]
        return isinstance(self._credentials, Aws) and self._credentials.find_region(bucket)


class _RangeReader(io.RawIOBase):
    def __init__(self, read: Callable[[int, int], Any], size: int) -> None:
        self._read, self._size, self._position = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position, _LONGEST_READ_BYTES)
        if count <= 0:
            return 0
        buffer[:count] = memoryview(self._read(self._position, self._position + count))
        self._position += count
        return count


@lru_cache(8)
def _client(url: str, retry_seconds: float, try_seconds: float, **settings: str) -> Any:
    scheme, _, rest = url.partition("://")
    bucket, _, prefix = rest.partition("/")
    # Plain HTTP is used only if the user's own endpoint asks for it.
    options = {
        "allow_http": True,
        "connect_timeout": "5s",
        "timeout": timedelta(seconds=try_seconds),
    }
    if "root_certificate" in settings:
        options["root_certificate"] = settings.pop("root_certificate")
    longest_pause = timedelta(seconds=_LONGEST_PAUSE_SECONDS)
    retries = {
        "max_retries": 1000,  # the time is what ends them
        "retry_timeout": timedelta(seconds=retry_seconds),
        "backoff": {"init_backoff": longest_pause / 10, "max_backoff": longest_pause},
    }
    # A bulk delete that is refused counts as a success in HTTP, and gets no kind of error.
    kind: Any = partial(S3Store, disable_bulk_delete=True) if scheme == "s3" else GCSStore
    try:
        return kind(
            bucket, prefix=prefix or None, client_options=options, retry_config=retries, **settings
        )
    except (exceptions.BaseError, OSError, ValueError):
        raise InputError(
            f"{url} cannot be opened: the credentials or the endpoint that the environment names "
            "are missing or malformed."
        ) from None


def _in_own_words(error: Exception, verb: str) -> OSError:
    """A server's refusal quotes keys and tokens, so only its status and its code are passed on.

    The client's kinds of error decide where it has them. It has none for a failed listing, or for
    a status of 301 or 400.
    """
    if isinstance(error, ConnectionError | PermissionError | Refusal | Gone):
        return error  # ours already
    text = str(error)
    code = found[1] if (found := re.search(r"<Code>(\w{1,60})</Code>", text)) else ""
    status = int(found[1]) if (found := re.search(r"status code: (\d{3})", text)) else 0
    said = f" ({code or status})" if code or status else ""
    if code == "NoSuchBucket":
        return Gone("there is no such bucket. Check its name, or create it first")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError("a file has gone from the bucket")
    if isinstance(error, exceptions.AlreadyExistsError | exceptions.PreconditionError):
        return ConnectionError(f"the server reports a conflict with another request{said}")
    if "without LOCATION" in text or code in ("AuthorizationHeaderMalformed", "PermanentRedirect"):
        return _OtherRegion("the bucket is in another region. Set AWS_REGION to its own")
    if "InvalidCertificate" in text:
        return Refusal(
            "the server's certificate is not trusted. For a private authority's, set AWS_CA_BUNDLE"
        )
    denied = isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError)
    if denied or status in (401, 403) or "Token" in code:
        return PermissionError(
            f"the server refused the credentials{said} for a request to {verb}. They must be "
            "current, and allow listing the bucket and getting, putting and deleting its objects"
        )
    if not status or is_passing(status) or code == "RequestTimeout":
        return ConnectionError(
            f"the server does not answer{said}; check the network and the endpoint"
        )
    return Refusal(f"the server refused a request to {verb}{said}")
