"""The notes of a vault, each with the node that it stands for and the nodes that its links name."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from msgspec import Struct

from abhi import canonical, limits
from abhi.errors import NotFoundError, WaggleError
from abhi.interop.vault import folder, note
from abhi.interop.vault.folder import CONVERSATION, NoteState, VaultManifest, digest, mark
from abhi.interop.vault.note import VaultNote


class NoteFile(Struct, frozen=True):
    path: str
    digest: str
    note: VaultNote


class Vault(Struct, frozen=True):
    pages: list[NoteFile]
    edited_conversations: list[str]


def read(root: Path, manifest: VaultManifest) -> Vault:
    if not root.is_dir():
        raise NotFoundError(f"there is no folder called {root}")
    pages, edited = [], []
    for path, text in folder.markdown_files(root):
        if path in manifest.conversations or text.replace("\r\n", "\n").startswith(CONVERSATION):
            edited += [path] if manifest.conversations.get(path, digest(text)) != digest(text) else []
        elif text.strip():
            try:
                parsed = note.parse(text, PurePosixPath(path).stem)
                if len(parsed.node_id) > limits.ID_CHARACTERS:
                    raise WaggleError("its node_id is too long")
            except WaggleError as error:
                raise WaggleError(f"{root / path}: {error}", "mend the note; nothing was imported") from None
            pages.append(NoteFile(path, digest(text), parsed))
    if not (pages or manifest.content_hash):
        raise WaggleError(f"{root} holds no Markdown notes", "give the vault's folder")
    return Vault(pages, edited)


def identified(pages: list[NoteFile], seen: Mapping[str, NoteState]) -> dict[str, NoteFile]:
    """Return the notes by node id. A note without an id is known by its path, and a copy of a note is a new node."""
    ids_by_path = {entry.path: id for id, entry in seen.items()}
    in_place = {page.path: ids_by_path[mark(page.path)] for page in pages if mark(page.path) in ids_by_path}
    named = {page.note.node_id for page in pages}
    found: dict[str, NoteFile] = {}
    for page in sorted(pages, key=lambda page: in_place.get(page.path) != page.note.node_id):
        known, fields = in_place.get(page.path), page.note.fields
        candidates = (
            page.note.node_id,
            None if known in named else known,
            canonical.derived_id("vault note", fields["project"], fields["label"], fields["content"]),
            canonical.derived_id("vault note", page.path, page.digest),
        )
        found[next(id for id in candidates if id and id not in found)] = page
    return found


class Names:
    """Finds a link's node as Obsidian does, by path or file name, and failing those by title or alias."""

    def __init__(self, pages: Mapping[str, NoteFile], manifest: VaultManifest) -> None:
        paths = [(id, entry.path) for id, entry in manifest.notes.items()]  # a link may outlive its target's name
        paths += [(id, page.path) for id, page in pages.items()]
        titles = [
            (id, title)
            for id, page in pages.items()
            for title in (*page.note.fields["aliases"], page.note.fields["label"])
        ]
        self._ids = {title.casefold(): id for id, title in titles}
        self._ids |= {PurePosixPath(path).stem.casefold(): id for id, path in paths}
        self._ids |= {path[:-3].casefold(): id for id, path in paths}

    def find(self, link: note.WikiLink) -> str | None:
        name = link.target.casefold().removesuffix(".md")
        return link.node_id or self._ids.get(name) or self._ids.get(name.rpartition("/")[2])
