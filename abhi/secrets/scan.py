"""Finding and masking credentials, in plain text and in JSON lines."""

import hashlib
import re
from collections.abc import Iterable

import msgspec

from abhi.secrets import catalogue, rules
from abhi.secrets.clues import FIELD_BREAK
from abhi.secrets.rules import Hit

# Raise the first number with any change in this package that could find more.
RULES_VERSION = f"1+kingfisher-{catalogue.RELEASE}"

_CATALOGUE = catalogue.Catalogue()
_PASTED_BREAK = re.compile(rb"\\[nrt]")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_RARE_ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{4}|[bf/])")


class Finding(msgspec.Struct, frozen=True):
    """A secret at `text[start:end]`. The fingerprint follows from the secret alone, wherever it stands."""

    kind: str
    start: int
    end: int
    fingerprint: str


class LineFinding(msgspec.Struct, frozen=True):
    """A secret somewhere in the line `chunk[start:end]`."""

    kind: str
    start: int
    end: int
    fingerprint: str


def expect(size: int) -> None:
    """Say how many bytes are about to be scanned, which makes a large scan start sooner."""
    _CATALOGUE.expect(size)


def scan_text(text: str) -> list[Finding]:
    """The secrets, in order and never overlapping."""
    data = text.encode(errors="surrogatepass")
    findings, offset, index = [], 0, 0
    for kind, start, end in _joined(_hits(data)):
        first = index + _characters(data[offset:start])
        offset, index = end, first + _characters(data[start:end])
        findings.append(Finding(kind, first, index, _fingerprint(data[start:end])))
    return findings


def mask(text: str) -> str:
    """The text with `[redacted:KIND]` for each secret."""
    pieces, done = [], 0
    for finding in scan_text(text):
        pieces += [text[done : finding.start], f"[redacted:{finding.kind}]"]
        done = finding.end
    return "".join(pieces) + text[done:]


def scan_lines(chunk: bytes) -> list[LineFinding]:
    """The secrets in any key or value of compact JSON lines, each once a line. Threads may call this at once."""
    text = _unescaped(chunk)
    within_lines = (hit for hit in _hits(text) if text.find(b"\n", hit[1], hit[2]) < 0)
    findings: dict[tuple[int, str], LineFinding] = {}
    line_start = counted = 0
    for kind, start, end in _joined(within_lines):
        for _ in range(text.count(b"\n", counted, start)):
            line_start = chunk.index(b"\n", line_start) + 1
        counted = start
        fingerprint, line_end = _fingerprint(text[start:end]), chunk.find(b"\n", line_start)
        finding = LineFinding(kind, line_start, len(chunk) if line_end < 0 else line_end, fingerprint)
        findings.setdefault((line_start, fingerprint), finding)
    return list(findings.values())


def _unescaped(chunk: bytes) -> bytes:
    """JSON's strings as they were typed, but with CR for each line break, so that LF still separates records."""
    if b"\\" not in chunk:
        return _apart(chunk)
    # JSON never holds raw control bytes, so two of them can stand in for the backslash and the quote.
    text = _apart(chunk.replace(b"\\\\", b"\1").replace(b'\\"', b"\2"))
    text = text.replace(b"\\n", b"\r").replace(b"\\r", b"\r").replace(b"\\t", b"\t")
    return _RARE_ESCAPE.sub(_rare_character, text).translate(bytes.maketrans(b"\1\2", b'\\"'))


def _apart(chunk: bytes) -> bytes:
    """Break the line between fields, so that the end of one is not read with the start of the next."""
    return chunk.replace(b'","', b'"\r' + FIELD_BREAK + b'"')


def _rare_character(escape: re.Match[bytes]) -> bytes:
    if escape[0] == b"\\/":
        return b"/"
    code = int(escape[0][2:] or b"0", 16)
    return chr(code).encode(errors="replace") if code >= ord(" ") else b" "


def _hits(data: bytes) -> list[Hit]:
    """Run both sets of rules. Every change made to the text keeps its length, so the offsets hold for `data`."""
    text = data.replace(b"\0", b" ")  # the catalogue would take the text for UTF-16
    own = list(rules.hits(text))
    if b"\\" in text:  # pasted logs and code bring escapes of their own
        text = _PASTED_BREAK.sub(b" \r", text).replace(b'\\"', b' "')
        own += rules.hits(text)
    if own:  # what is found already is no reason to load the catalogue
        rest = bytearray(text)
        for _, start, end in own:
            rest[start:end] = b" " * (end - start)
        text = bytes(rest)
    return own + list(_CATALOGUE.hits(text))


def _joined(hits: Iterable[Hit]) -> list[Hit]:
    """Overlapping hits as one, of the kind of the first. On a tie that is the more specific rule."""
    joined: list[Hit] = []
    for kind, start, end in sorted(hits, key=lambda hit: hit[1]):
        if joined and start < joined[-1][2]:
            joined[-1] = (joined[-1][0], joined[-1][1], max(end, joined[-1][2]))
        else:
            joined.append((kind, start, end))
    return joined


def _characters(data: bytes) -> int:
    return len(data.translate(None, _CONTINUATION_BYTES))


def _fingerprint(secret: bytes) -> str:
    return hashlib.sha256(b"waggle secret v1\0" + b"".join(secret.split())).hexdigest()[:16]
