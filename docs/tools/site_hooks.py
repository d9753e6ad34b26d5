"""What MkDocs needs beyond its settings: the pages outside docs/, and typeset mathematics."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
_OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
}
# As the arithmatex extension leaves it: \(inline\) in a span, and \[displayed\] in a div.
_MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files: Files, config: Any) -> Files:
    for name, page in _OUTSIDE.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        text = text.replace("](docs/", "](").replace('src="docs/', 'src="')
        files.append(File.generated(config, page, content=text))
    return files


def on_page_content(content: str, **_: Any) -> str:
    def typeset(found: re.Match[str]) -> str:
        display = "inline" if found[1] == "span" else "block"
        return str(convert(html.unescape(found[2]), display=display))

    return _MATHS.sub(typeset, content)
