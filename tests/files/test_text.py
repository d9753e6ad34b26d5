"""Encodings, and the limits on YAML."""

import io
from pathlib import Path

import pytest

import gmmsim
from gmmsim.files.text import read_text, read_yaml
from gmmsim.fitting.read.text_file import read_head
from gmmsim.version import CONF

NESTED_ALIASES = "a0: &a0 [1, 1]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12)
)
CHAINED_ALIASES = "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(40))


@pytest.mark.parametrize("title", ["x", "σ²", "price (€)", "Länge (µm)", "naïve “q”"])
@pytest.mark.parametrize("rows", [3, 300])
def test_text_comes_back_as_it_was_saved(title, rows):
    text = title + "\n" + "0.286\n" * rows
    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
    for encoding in encodings + ["cp1252"] * (title != "σ²"):
        for end in ("", "\x1a"):
            Path("t").write_bytes((text + end).encode(encoding))
            assert read_text(Path("t")) == text, encoding


def test_utf_16_without_its_mark_is_refused():
    Path("t.csv").write_text("x\n" + "0.286\n1.5\n" * 20, encoding="utf-16-le")
    with pytest.raises(gmmsim.InputError, match="byte-order mark"):
        gmmsim.fit("t.csv")
    with pytest.raises(gmmsim.InputError, match="byte-order mark"):
        read_yaml(Path("t.csv"))


def test_the_built_in_files_are_read_as_utf_8():
    for file in CONF.rglob("*.yaml"):
        assert read_text(file) == file.read_text(encoding="utf-8"), file


def test_a_long_file_is_not_judged_by_half_a_character():
    text = "σ,name\n" + "".join(f"{i % 7}.5,{'é' * 300}\n" for i in range(500))
    Path("t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(UnicodeDecodeError):
        text.encode()[: 1 << 18].decode()
    assert text.startswith(read_head(lambda: io.BytesIO(text.encode())).decode())
    assert gmmsim.fit("t.csv", ["σ"], components=1).n == 500


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NESTED_ALIASES, "over 100 times as long"),
        (CHAINED_ALIASES, "over 32 deep"),
        ("means: &a [*a]", "over 32 deep"),
        ("means: " + "[" * 2000 + "]" * 2000, "over 32 deep"),
        ("means:\n" + "- " * 2000 + "1", "over 32 deep"),
        ("means: !!float [1]", "expected a scalar"),
    ],
    ids=["aliases", "chain", "circle", "brackets", "dashes", "tag"],
)
def test_yaml_beyond_the_limits_is_refused(cli, text, cause):
    Path("mine/study").mkdir(parents=True)
    Path("mine/study/own.yaml").write_text(text)
    for arguments in (["-cd", "mine", "study=own"], ["problem.mixture=mine/study/own.yaml"]):
        said = cli(*arguments, status=2).err
        assert cause in said and "own.yaml" in said


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("problem.mu1=" + "[" * 2000 + "]" * 2000, "over 32 deep"),
        ("problem.mu1=" + "${" * 2000, "over 32 deep"),
        ("problem.mixture={" + NESTED_ALIASES.replace("\n", ", ") + "}", "over 100 times"),
    ],
    ids=["brackets", "interpolations", "aliases"],
)
def test_typed_values_have_the_same_limits(cli, override, cause):
    assert cause in cli(override, status=2).err


def test_ordinary_aliases_work():
    Path("m.yaml").write_text(f"a: &a {list(range(500))}\nb: [{', '.join(['*a'] * 100)}]")
    assert read_yaml(Path("m.yaml"))["b"] == [list(range(500))] * 100
