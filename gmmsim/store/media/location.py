"""Where a store is: a directory, or a prefix in a bucket."""

import os
import re
from pathlib import Path

from gmmsim.errors import InputError

Out = str | os.PathLike[str]
Location = Path | str

SCHEMES = ("s3", "gs")
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<rest>.*)", re.DOTALL)
_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


def location_of(out: Out) -> Location:
    """A Path for a directory, and a URL without a final slash for a bucket. Opens nothing."""
    text = os.fspath(out)
    if url := _URL.fullmatch(text):
        return _checked_url(url["scheme"].lower(), url["rest"].rstrip("/"))
    if text.partition(":/")[0] in SCHEMES and ":/" in text:  # as Path("s3://a/b") spells it
        raise InputError(
            "a bucket's URL has two slashes, as in s3://bucket/prefix, and is a str, not a Path. "
            "For a local folder whose name ends in a colon, begin with ./ or /."
        )
    return Path(os.path.expanduser(text))


def _checked_url(scheme: str, rest: str) -> str:
    # These messages leave the URL out, since a password or a signature may be in it.
    if scheme not in SCHEMES:
        raise InputError(
            f"a store cannot be kept at {scheme}://. Give a directory, s3://bucket/prefix or "
            "gs://bucket/prefix."
        )
    bucket, *folders = rest.split("/")
    if not _BUCKET.fullmatch(bucket) or "?" in rest:
        raise InputError(
            f"a bucket's URL is {scheme}://bucket/prefix, with no key, port or query. Credentials "
            "and the endpoint come from the environment."
        )
    if any(folder in ("", ".", "..") or not folder.isprintable() for folder in folders):
        raise InputError(f"the prefix in {scheme}://{bucket} has an empty, '.' or '..' folder.")
    return f"{scheme}://{rest}"
