"""`.abhiignore`: gitignore patterns over paths of the form PROJECT/TYPE/LABEL."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from abhi.errors import WaggleError
from abhi.model.projects import Project, name_groups

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILE_NAME = ".abhiignore"
EMPTY = "_"  # stands for a project, type or label that a record lacks
_LIKE_A_SLASH = "\N{DIVISION SLASH}"

Ignores = Callable[[str, str, str], bool]  # project, type, label


def files_in(folders: Iterable[Path]) -> list[Path]:
    """The files of rules in these folders and those above them."""
    above = {one for folder in folders for one in (folder.resolve(), *folder.resolve().parents)}
    return sorted(path for folder in above if (path := folder / FILE_NAME).is_file())


def load(files: Iterable[Path], projects: Callable[[], list[Project]] = list) -> Ignores | None:
    """Return a test of whether these files' rules ignore a record, or None without files. Any one file can ignore it.

    A rule that names a project goes on applying to it after a rename or a merge, as recorded in `projects`.
    """
    specs = list(map(_read, files))
    if not specs:
        return None

    earlier = name_groups(projects())

    @lru_cache(4096)
    def ignores(project: str, type: str, label: str) -> bool:
        groups = earlier.get(project, [[project]])
        forms = [{path for name in group for path in _paths(name, type, label)} for group in groups]
        return any(_last_rule_ignores(spec, paths) for spec in specs for paths in forms)

    return ignores


def _paths(*names: str) -> set[str]:
    """Return the paths to match. A slash in a name may be written out in a rule, as in `acme/shop/`, or match a `*`."""
    parts = [_fold(name) or EMPTY for name in names]
    return {"/".join(parts), "/".join(part.replace("/", _LIKE_A_SLASH) for part in parts)}


def _read(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
        return GitIgnoreSpec.from_lines(map(_fold, text.split("\n")))
    except (OSError, ValueError) as error:  # rules that cannot be read must not let everything through
        raise WaggleError(f"cannot read the rules in {path}: {error}", "fix it, and save it as UTF-8") from None


def _last_rule_ignores(spec: "GitIgnoreSpec", paths: Iterable[str]) -> bool:
    matches = [(found.index, bool(found.include)) for found in map(spec.check_file, paths) if found.index is not None]
    return bool(matches) and max(matches)[1]


def _fold(text: str) -> str:
    """Normalise letter case, spacing and accents, so that they never decide what is shared."""
    return unicodedata.normalize("NFC", " ".join(text.lower().split()))
