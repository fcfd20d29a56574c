"""One self-contained HTML page: the viewer's modules, its styles and the data, with nothing to fetch."""

import base64
import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from abhi.studio.html_export import HtmlPage

STATIC = Path(__file__).with_name("static")
_STYLES = ("theme.css", "controls.css", "graph.css", "views.css")
# The viewer's modules keep to these two forms.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w.]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def render(page: "HtmlPage") -> str:
    modules: dict[str, str] = {}
    _collect("page.js", modules)
    script = "const modules = {};\n" + "".join(modules.values())
    style = "".join(_read(name) for name in _STYLES)
    data = msgspec.json.encode(page).decode().replace("<", "\\u003c")  # so that no text can end its element
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'"
    return f"""<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Waggle memory</title>
<style>{style}</style>
<body>
<script type="application/json" id="memory">{data}</script>
<script type="module">{script}</script>
</html>
"""


def _collect(name: str, modules: dict[str, str]) -> None:
    """Wrap a module in a function that returns its exports, after the modules that it imports."""
    source = _read(name)
    for _, imported in _IMPORT.findall(source):
        if imported not in modules:
            _collect(imported, modules)
    body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = modules["\2"];', source))
    modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {", ".join(_EXPORT.findall(source))} }};\n}})();\n'


def _read(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
