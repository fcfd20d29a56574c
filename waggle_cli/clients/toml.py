"""Changing one value in TOML while its comments and layout stay. The functions mirror those of `jsonc`."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from abhi.errors import WaggleError


def get(text: str, path: tuple[str, ...]) -> Any:
    value: Any = _load(text)
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            raise WaggleError(f"{'.'.join(path[:depth])} is not a table")
        if key not in value:
            return None
        value = value[key]
    return value


def put(text: str, path: tuple[str, ...], value: object) -> str:
    if get(text, path) == value:
        return text
    if isinstance(value, dict) and get(text, path) is None:
        with suppress(WaggleError):  # a parent that is written inline cannot be added to further down
            return _appended(text, path, value)
    if len(path) > 1 and get(text, path[:-1]) is None:
        return put(text, path[:-1], {path[-1]: value})
    return _changed(text, path[:-1], lambda table: table.update({path[-1]: value}))


def drop(text: str, path: tuple[str, ...]) -> str:
    changed = _changed(text, path[:-1], lambda table: table.pop(path[-1]))
    was_last = text.startswith(changed) and changed.endswith("\n\n")
    return changed.removesuffix("\n") if was_last else changed


def _appended(text: str, path: tuple[str, ...], table: dict[str, Any]) -> str:
    """A new table goes last. Beside its siblings it could come between another table and that one's comment."""
    import tomlkit

    for key in reversed(path):
        table = {key: table}
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    appended = text + gap + tomlkit.dumps(table)
    _load(appended)
    return appended


def _load(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WaggleError(f"invalid TOML: {error}") from error


def _changed(text: str, table_path: tuple[str, ...], change: Callable[[Any], object]) -> str:
    """Make a change with tomlkit, and hold the result to the same change made to plain data."""
    import tomlkit

    refusal = WaggleError("its layout cannot be edited safely")
    try:
        expected, document = _load(text), tomlkit.parse(text)
        for table in (expected, document):
            for key in table_path:
                table = table[key]
            change(table)
        changed = tomlkit.dumps(document)
        if _without_empty_tables(tomllib.loads(changed)) != _without_empty_tables(expected):
            raise refusal
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise refusal from error
    return _with_lost_comments(text, changed)


def _without_empty_tables(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if value != {}}


def _with_lost_comments(before: str, after: str) -> str:
    """tomlkit files the comment above a table under the table before, and removes it with that one."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines = []
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        lines += new[new_start:new_end]
        if operation != "equal":
            lines += [line for line in old[old_start:old_end] if line.lstrip().startswith("#") and line not in new]
    restored = "".join(lines)
    return restored if _load(restored) == _load(after) else after
