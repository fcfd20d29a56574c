"""The readable text of a piece of HTML."""

import re
from html import unescape
from html.parser import HTMLParser

_INVISIBLE = {"script", "style"}
_BLOCKS = {"p", "div", "pre", "blockquote", "ul", "ol", "table", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_OPENERS = {"br": "\n", "li": "\n- ", "tr": "\n", "td": " | ", "th": " | "}


def html_text(html: str) -> str:
    parser = _TextParser()
    parser.feed(html)
    parser.handle_data(unescape(parser.rawdata))  # what never closes is text; `close` takes quadratic time over it
    text = re.sub(r"(?m)^- \n+", "- ", "".join(parser.pieces))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._invisible = False
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._invisible |= tag in _INVISIBLE
        self._preformatted |= tag == "pre"
        self.pieces.append("\n\n" if tag in _BLOCKS else _OPENERS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._invisible &= tag not in _INVISIBLE
        self._preformatted &= tag != "pre"
        if tag in _BLOCKS:
            self.pieces.append("\n\n")

    def handle_data(self, data: str) -> None:
        between_tags = data.isspace() and "\n" in data and not self._preformatted
        if not self._invisible:
            self.pieces.append(" " if between_tags else data)
