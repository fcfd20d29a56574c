"""A vault on disk: safe file names, the manifest of what an export wrote, and reading every note."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

import msgspec
from msgspec import Struct

from abhi import canonical, limits
from abhi.errors import DamagedError, WaggleError
from abhi.interop.vault.note import SCALARS, SETS
from abhi.model.kinds import Fields

MANIFEST = ".waggle-vault.json"
BASE = ".waggle-vault.abhi"  # the exported records, with all that a note does not show
CONVERSATION = "---\nwaggle: conversation\n---\n"  # opens a file of turns, which is for reading only

_NAME_BYTES = 60
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\w")


class NoteState(Struct, frozen=True, omit_defaults=True):
    """A note as it was when it was last exported or imported."""

    path: str
    digest: str
    marks: list[str] = []  # a fingerprint of each value, tag and link
    stands_for: str = ""  # the node, if the export holds a stand-in for it
    named_by_user: bool = False


class VaultManifest(Struct, frozen=True):
    content_hash: str = ""
    project: str = ""  # of the view, which a new note joins
    notes: dict[str, NoteState] = {}  # by node id
    conversations: dict[str, str] = {}  # from path to digest


def mark(*parts: object) -> str:
    """Return a short fingerprint, so that a vault's state can be compared without storing its text."""
    return canonical.fingerprint("vault", *parts)[:16]


def marks(fields: Fields, links: Iterable[tuple[str, str]]) -> list[str]:
    """Return the fingerprints of a note's values, tags and links. Each link is a relationship and a node id."""
    found = {mark(name, fields[name]) for name in SCALARS}
    found |= {mark(name, member) for name in SETS for member in fields[name]}
    return sorted(found | {mark("link", *link) for link in links})


def digest(text: str) -> str:
    return mark(text.replace("\r\n", "\n"))


def safe_name(text: str, fallback: str) -> str:
    """Letters, digits and hyphens in lower case, which every file system and every wikilink takes."""
    kept = (one if unicodedata.category(one)[0] in "LNM" else " " for one in text[: 4 * _NAME_BYTES].casefold())
    name = unicodedata.normalize("NFC", "-".join("".join(kept).split()))
    name = name.encode()[:_NAME_BYTES].decode(errors="ignore").strip("-") or fallback
    return f"{name}-" if _DEVICES.fullmatch(name) else name


def path_for(project: str, group: str, title: str, id: str) -> str:
    name = f"{safe_name(title, 'note')}--{mark(id)[:10]}.md"
    return f"{safe_name(project, 'no-project')}/{safe_name(group, 'note')}/{name}"


def read_manifest(root: Path) -> VaultManifest:
    if not (root / MANIFEST).exists():
        return VaultManifest()
    try:
        manifest = msgspec.json.decode(read_text(root, MANIFEST, limit=limits.INDEX_BYTES), type=VaultManifest)
    except canonical.MALFORMED as error:
        raise DamagedError(f"{root / MANIFEST} is damaged: {error}", "export the vault to a new folder") from None
    for path in (*(entry.path for entry in manifest.notes.values()), *manifest.conversations):
        if PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts:
            raise DamagedError(f"{root / MANIFEST} names a file outside the vault")
    return manifest


def markdown_files(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each Markdown file's path and text. Symbolic links and hidden folders, such as the trash, are skipped."""

    def refuse(error: OSError) -> None:
        raise WaggleError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=refuse):
        if len(Path(folder).relative_to(root).parts) > limits.NESTING:
            raise WaggleError(f"{root} has folders nested more than {limits.NESTING} levels deep")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() == ".md" and path.is_file() and not path.is_symlink():
                relative = path.relative_to(root).as_posix()
                yield unicodedata.normalize("NFC", relative), read_text(root, relative)


def read_text(root: Path, name: str, limit: int = 2 * limits.RECORD_BYTES) -> str:
    path = root / PurePosixPath(name)
    try:
        if path.stat().st_size > limit:
            raise WaggleError(f"{path} is larger than {limit // limits.MIB} MiB")
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise WaggleError(f"{path} is not UTF-8 text", "save it as UTF-8") from None
    except OSError as error:
        raise WaggleError(f"cannot read {path}: {error.strerror}") from error
