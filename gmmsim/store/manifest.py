"""store.json: the format's version, and the layout."""

import json

from gmmsim.errors import InputError
from gmmsim.store.layout import Layout
from gmmsim.store.media.medium import Medium, cause_of
from gmmsim.store.own import MANIFEST

FORMAT = 2


def manifest_content(medium: Medium) -> bytes | None:
    try:
        return medium.get(MANIFEST)
    except OSError as error:
        raise InputError(f"{medium.at(MANIFEST)} cannot be read: {cause_of(error)}.") from None


def read_manifest(medium: Medium) -> tuple[int, Layout] | None:
    """The format and the layout."""
    content = manifest_content(medium)
    if content is None:
        return None
    try:
        manifest = json.loads(content)
        if manifest["format"] <= FORMAT:
            return manifest["format"], Layout.from_json(manifest)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{medium.at(MANIFEST)} cannot be read: {error!r}.") from None
    raise InputError(
        f"{medium.location} has store format {manifest['format']}, and this gmmsim reads up to "
        f"format {FORMAT}. Upgrade gmmsim, or choose another out."
    )


def manifest_of(layout: Layout) -> bytes:
    content = {"format": FORMAT, **layout.to_json()}
    return json.dumps(content, indent=1, ensure_ascii=False, default=str).encode() + b"\n"
