"""The .abhiignore and .gitignore rules that apply in a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from abhi.errors import WaggleError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILES = (".abhiignore", ".gitignore")
"""In order of rank: `!name` in .abhiignore brings in a file that git leaves out, and never the reverse."""


class IgnoreRules(msgspec.Struct, frozen=True):
    file: Path
    spec: "GitIgnoreSpec"


def rules_in(folder: Path) -> list[IgnoreRules]:
    from pathspec import GitIgnoreSpec

    found = []
    for file in (folder / name for name in IGNORE_FILES):
        if not file.is_file():
            continue
        # Going on without the rules would import what they keep out.
        try:
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise WaggleError(f"cannot read {file}: {error}", "make it a readable UTF-8 file") from error
        try:
            found.append(IgnoreRules(file, GitIgnoreSpec.from_lines(text.splitlines())))
        except ValueError as error:
            raise WaggleError(f"cannot use {file}: {error}", "correct that pattern") from error
    return found


def rules_above(folder: Path) -> list[IgnoreRules]:
    """The rules from the top of the git work tree down to `folder`, less any that would exclude all of it."""
    top = next((ancestor for ancestor in (folder, *folder.parents) if (ancestor / ".git").exists()), folder)
    ancestors = [ancestor for ancestor in reversed(folder.parents) if ancestor.is_relative_to(top)]
    inherited = [rules for ancestor in ancestors for rules in rules_in(ancestor)]
    return [rules for rules in inherited if not ignored_by([rules], folder, is_folder=True)]


def ignored_by(outermost_first: list[IgnoreRules], path: Path, is_folder: bool) -> str | None:
    """Return the name of the file whose rule excludes `path`, or None. As in git, the nearest rule decides."""
    for name in IGNORE_FILES:
        for rules in reversed(outermost_first):
            if rules.file.name == name:
                relative = path.relative_to(rules.file.parent).as_posix() + ("/" if is_folder else "")
                excluded = rules.spec.check_file(relative).include
                if excluded is not None:
                    return name if excluded else None
    return None
