"""Reading text and YAML in the encodings that people save them in."""

import json
import math
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import charset_normalizer
import yaml

from gmmsim.errors import InputError

MAX_NESTING = 32
MAX_ALIAS_GROWTH = 100
# What may be detected, and the codec that then reads it. Latin-1 fits any bytes, so it stands
# for every other single-byte code page; numbers read alike in all of them.
# UTF-16 and UTF-32 need a byte-order mark, or UTF-8 with many accents would be taken for them.
_CODECS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "utf_32": "utf-32", "latin_1": "cp1252"}


def encoding_of(data: bytes) -> str:
    # The usual threshold is made for prose, and would refuse a table with a few symbols.
    best = charset_normalizer.from_bytes(data, cp_isolation=[*_CODECS], threshold=math.inf).best()
    assert best is not None
    return _CODECS[best.encoding]


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    return data.decode(encoding_of(data), errors="replace").rstrip("\x1a")  # DOS's end of file


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    """The mapping in YAML text. Errors call the text `source`."""
    try:
        documents = [each for each in yaml.load_all(text, _StrictLoader) if each is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(f"{source}{where}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not text, or is UTF-16 with no byte-order mark.") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{source} must hold one YAML mapping of names to values.")
    return documents[0]


class _StrictLoader(yaml.SafeLoader):
    """Refuses repeated keys, and text that would exhaust the stack or the memory."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._characters_left = MAX_ALIAS_GROWTH * len(text)
        self._depth = 0

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        # The scanner runs far ahead of compose_node, and takes quadratic time over brackets.
        _check_depth(self.flow_level, self.get_mark())
        super().fetch_flow_collection_start(token_class)

    def compose_node(self, parent: Any, index: Any) -> Any:
        _check_depth(self._depth, self.peek_event().start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        for each in _with_aliases_expanded(node):
            self._characters_left -= len(each.value)
            if self._characters_left < 0:
                raise yaml.MarkedYAMLError(
                    problem=f"its aliases make it over {MAX_ALIAS_GROWTH} times as long, which is "
                    "the limit. Write the values out"
                )
        return super().construct_document(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key.value, str):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _with_aliases_expanded(node: yaml.Node, depth: int = 0) -> Iterator[yaml.Node]:
    _check_depth(depth, node.start_mark)
    yield node
    for item in node.value if isinstance(node, yaml.CollectionNode) else ():
        for child in item if isinstance(item, tuple) else [item]:
            yield from _with_aliases_expanded(child, depth + 1)


def _check_depth(depth: int, mark: yaml.Mark) -> None:
    if depth > MAX_NESTING:
        raise yaml.MarkedYAMLError(
            problem=f"values are nested over {MAX_NESTING} deep, which is the limit",
            problem_mark=mark,
        )


def as_typed(text: str) -> bool | int | float | str:
    """The number or truth value that is usually spelt so; or else the text, with nothing lost.

    Settings parse their own numbers, and only they know whether 1.10, 007 or `no` is a label.
    """
    with suppress(ValueError, OverflowError):
        value = json.loads(text)
        if isinstance(value, int | float) and json.dumps(value) == text and math.isfinite(value):
            return value
    return text


def _scalar(loader: yaml.SafeLoader, node: Any) -> bool | int | float | str:
    return as_typed(str(loader.construct_scalar(node)))


for _tag in ("bool", "int", "float", "timestamp", "binary"):  # no setting takes a date or bytes
    _StrictLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _scalar)
