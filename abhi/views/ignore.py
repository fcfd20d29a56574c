"""`.abhiignore`: gitignore patterns over paths of the form PROJECT/TYPE/LABEL."""

import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from abhi.errors import WaggleError

FILE_NAME = ".abhiignore"
NO_PROJECT = "_"

Ignores = Callable[[str, str, str], bool]  # project, type, label


def load(folders: Iterable[Path]) -> Ignores | None:
    """The rules of these folders and those above them, or None if there are none. Each file decides on its own."""
    above = dict.fromkeys(one for folder in folders for one in (folder.resolve(), *folder.resolve().parents))
    paths = [path for folder in above if (path := folder / FILE_NAME).is_file()]
    if not paths:
        return None
    from pathspec import GitIgnoreSpec

    specs = []
    for path in paths:
        try:
            specs.append(GitIgnoreSpec.from_lines(_fold(path.read_text(encoding="utf-8-sig")).split("\n")))
        except (OSError, ValueError) as error:  # rules that cannot be read must not let everything through
            raise WaggleError(f"cannot read the rules in {path}: {error}", "fix it, and save it as UTF-8") from None

    def ignores(project: str, type: str, label: str) -> bool:
        path = _fold(f"{project or NO_PROJECT}/{type or '_'}/{' '.join(label.split()) or '_'}")
        return any(spec.match_file(path) for spec in specs)

    return ignores


def _fold(text: str) -> str:
    """Letter case and the way that accents are composed must not decide what leaks."""
    return unicodedata.normalize("NFC", text.lower())
