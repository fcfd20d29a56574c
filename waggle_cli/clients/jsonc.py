"""Changing one value in JSON with comments by splicing the text, so that all else stays as it was typed."""

import re
from typing import Any

import msgspec

from abhi.errors import WaggleError
from waggle_cli.clients.jsonc_syntax import ValueSpan, is_blank, parse

KeyPath = tuple[str | int, ...]


def get(text: str, path: KeyPath) -> Any:
    """The value at `path`, or None."""
    if is_blank(text):
        return None
    trail = _trail(text, path)
    return _value(text, trail[-1]) if len(trail) > len(path) else None


def put(text: str, path: KeyPath, value: object) -> str:
    """Set a value, making the objects above it. An index past the end of a list appends."""
    if is_blank(text):
        text += ("\n" if text and not text.endswith("\n") else "") + "{}\n"
    trail = _trail(text, path)
    found, missing = trail[-1], path[len(trail) - 1 :]
    replacing = not missing or text[found.start : found.end] == "null"
    for step in reversed(missing if replacing else missing[1:]):
        value = [value] if isinstance(step, int) else {step: value}
    if not replacing:
        return _append(text, found, missing[0], value)
    if _value(text, found) == value:
        return text
    indent = _indent_at(text, found.lead) if _opens_line(text, found.lead) else None
    return text[: found.start] + _render(text, value, indent) + text[found.end :]


def drop(text: str, path: KeyPath) -> str:
    """Remove the value at `path`, which must be there, with its key and comma."""
    *_, container, member = _trail(text, path)
    before, after = text[: member.lead], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(container.members) > 1 and (comma := container.members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    if not _opens_line(text, member.lead):
        before = before.rstrip(" \t")
    elif re.match(r"[ \t]*\r?\n", after):  # it had its lines to itself
        before = before.rstrip(" \t").removesuffix("\n").removesuffix("\r")
    if len(container.members) == 1 and before.rstrip() == text[: container.start + 1]:
        closing = after.lstrip()
        if closing.startswith(("}", "]")):
            return before.rstrip() + closing
    return before + after


def drop_if_empty(text: str, path: KeyPath) -> str:
    """Remove a list or object that holds nothing, not even a comment."""
    found = _trail(text, path)[-1]
    return text if text[found.start + 1 : found.end - 1].strip() else drop(text, path)


def _trail(text: str, path: KeyPath) -> list[ValueSpan]:
    """The root, and the value at each step of `path` for as far as it exists."""
    trail = [parse(text)]
    for depth, step in enumerate(path):
        container = trail[-1]
        opener, kind = ("[", "a list") if isinstance(step, int) else ("{", "an object")
        if text[container.start] == "n":
            break
        if text[container.start] != opener:
            raise WaggleError(f"{'.'.join(map(str, path[:depth])) or 'the top level'} is not {kind}")
        if isinstance(step, int):
            matches = container.members[step : step + 1]
        else:
            matches = [member for member in container.members if _decode(member.key) == step]
        if len(matches) > 1:
            raise WaggleError(f"the name {step!r} is there twice")
        if not matches:
            break
        trail += matches
    return trail


def _value(text: str, span: ValueSpan) -> Any:
    if text[span.start] == "{":
        return {_decode(member.key): _value(text, member) for member in span.members}
    if text[span.start] == "[":
        return [_value(text, member) for member in span.members]
    return _decode(text[span.start : span.end])


def _decode(scalar: str) -> Any:
    try:
        return msgspec.json.decode(scalar)
    except msgspec.DecodeError as error:
        raise WaggleError(f"unreadable JSON value: {error}") from error


def _append(text: str, container: ValueSpan, step: str | int, value: object) -> str:
    key = "" if isinstance(step, int) else _render(text, step, None) + ": "
    end = len(text[: container.end - 1].rstrip())  # past any comment on the last member
    if not container.members:
        outer = _indent_at(text, container.start)
        indent = outer + _indent_unit(text)
        return f"{text[:end]}\n{indent}{key}{_render(text, value, indent)}\n{outer}{text[container.end - 1 :]}"

    last = container.members[-1]
    comma, trailing_comma = (",", "") if last.comma is None else ("", ",")
    if _opens_line(text, last.lead):
        indent = _indent_at(text, last.lead)
        addition = f"\n{indent}{key}{_render(text, value, indent)}"
    else:
        end = last.end if last.comma is None else last.comma + 1
        addition = f" {key}{_render(text, value, None)}"
    return text[: last.end] + comma + text[last.end : end] + addition + trailing_comma + text[end:]


def _render(text: str, value: object, indent: str | None) -> str:
    """`value` indented as the file is, or on one line if `indent` is None."""
    encoded = msgspec.json.encode(value).decode()
    if indent is None:
        return msgspec.json.format(encoded, indent=0)
    unit = _indent_unit(text)
    return re.sub(r"\n( *)", lambda line: "\n" + indent + unit * len(line[1]), msgspec.json.format(encoded, indent=1))


def _indent_unit(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _line_up_to(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 : position]


def _indent_at(text: str, position: int) -> str:
    line = _line_up_to(text, position)
    return line[: len(line) - len(line.lstrip(" \t"))]


def _opens_line(text: str, position: int) -> bool:
    return not _line_up_to(text, position).strip()
