"""One node as a Markdown file: the vault's note form, with as little front matter as keeps every field."""

import json
import re
from typing import Any

from msgspec import Struct

from abhi import canonical, limits, times
from abhi.errors import WaggleError
from abhi.interop.vault import note as vault
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.kinds import EDGES, NODES, Fields
from abhi.model.labels import label_for
from abhi.model.moved import MOVED
from abhi.notes import markers

UNDATED = "1970-01-01T00:00:00+00:00"  # the creation time of a note that states none

_INCOMING = "_this"  # `part_of_this:: [[a]]` is the edge "a is part of this note"
_EXACT = "exact"  # the key whose JSON holds what the rest of the note cannot show
_SHOWN_TEXTS = ("label", "content", "node_type", "tags", "aliases", "valid_from", "valid_to")
_TIMES = ("created_at", "updated_at", "valid_from", "valid_to")
_PLAIN_KEY = re.compile(r"[A-Za-z][\w-]{0,60}", re.ASCII)
_NOT_METADATA = {*vault.FRONT_MATTER_KEYS, "pinned", _EXACT}
_TRUE, _FALSE = ("true", "yes", "on"), ("false", "no", "off", "")


class NoteEdge(Struct, frozen=True):
    """An edge between this note and another."""

    relationship: str
    target: str  # the other note's file name, without `.md`
    incoming: bool = False  # the edge points from the other note to this one
    details: Fields = {}  # the edge's `id`, `created_at` and further fields, where it has them


class RepositoryNote(Struct, frozen=True, kw_only=True):
    node_id: str = ""  # without one, the id follows from the file's name
    created: str = UNDATED
    fields: Fields  # the node's, without defaults and without its project
    links: list[NoteEdge] = []
    project: str = ""  # the one that the note claims, if any


Sides = list[RepositoryNote | None]  # one note, or the sides of a conflict, where None is a side that deleted it


def parse(data: bytes) -> Sides:
    """Read a file. Conflict markers give one side each, and are never part of a node's text."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise WaggleError("it is not UTF-8 text") from None
    if "\0" in text:
        raise WaggleError("it is not UTF-8 text")
    sides = [_parse_side(side) if side.strip() else None for side in markers.split(text)]
    if not any(sides):
        raise WaggleError("it is empty")
    return sides


def render(sides: Sides) -> bytes:
    return markers.join([_render_side(side) if side else "" for side in sides]).encode()


def _parse_side(text: str) -> RepositoryNote:
    read = vault.parse(text, default_label="", any_case=_NOT_METADATA)
    shown, properties = read.fields, dict(read.fields["properties"])
    if shown["private"]:
        raise WaggleError("it is marked private, but everyone who has the repository can read it")
    exact = _json_object(properties.pop(_EXACT, "{}"), f"`{_EXACT}`")
    pinned = str(properties.pop("pinned", "")).lower()
    if pinned not in (*_TRUE, *_FALSE):
        raise WaggleError("`pinned` is neither true nor false")
    content = shown["content"] or shown["label"]
    if not content and "content" not in exact:
        raise WaggleError("it has no text")
    stated = shown | {"created_at": read.created_at, "updated_at": read.updated_at}
    for name in filter(stated.get, _TIMES):
        try:
            times.parse(stated[name])
        except WaggleError as error:
            raise WaggleError(f"`{name}`: {error}; {error.hint}") from None
    fields = {name: shown[name] for name in _SHOWN_TEXTS} | read.origin
    fields |= {
        "content": content,
        "label": shown["label"] or label_for(content),
        "node_type": vault.spelled(shown["node_type"]) if shown["node_type"] else "fact",
        "metadata": properties | ({"pinned": True} if pinned in _TRUE else {}),
    } | ({"updated_at": read.updated_at} if read.updated_at else {})
    created = exact.pop("created_at", None)
    note = RepositoryNote(
        node_id=read.node_id,
        created=created if isinstance(created, str) else read.created_at or UNDATED,
        fields=lines.sparse(NODES, _with_exact(fields, exact, shown)),
        links=list(map(_link, read.links)),
        project=shown["project"],
    )
    if note.fields.keys() & {"private", "project", "tenant_id"}:
        raise WaggleError(f"`{_EXACT}` may not say whose the node is")
    schema.check(NODES, lines.fresh(note.created, note.node_id or "-", note.fields) + b"\n")
    return note


def _with_exact(fields: Fields, exact: Fields, shown: Fields) -> Fields:
    """An exact text counts only while the note shows the same words, so it cannot tell readers something else."""
    metadata = exact.pop("metadata", {})
    if not isinstance(metadata, dict):
        raise WaggleError(f"the metadata in `{_EXACT}` is not an object")
    kept = {
        name: value
        for name, value in exact.items()
        if name not in _SHOWN_TEXTS or _reads_alike(name, value, fields[name]) or _reads_alike(name, value, shown[name])
    }
    stated = metadata | fields["metadata"]
    stated.pop(MOVED, None)  # only a user's own copy has this mark
    return fields | kept | {"metadata": stated}


def _reads_alike(name: str, exact: Any, shown: Any) -> bool:
    if isinstance(exact, list) and isinstance(shown, list):
        return sorted({vault.one_line(str(member)) for member in exact} - {""}) == shown
    if not isinstance(exact, str):
        return False
    if name in _TIMES:
        return bool(times.sortable(exact) == shown) or (shown is None and not _is_time(exact))
    if name == "node_type":
        return bool(shown == (vault.spelled(vault.one_line(exact)) if exact.strip() else "fact"))
    return _without_nul(exact).split() == str(shown).split()


def _link(link: vault.WikiLink) -> NoteEdge:
    details = _json_object(link.details or "{}", f"the comment after the link to {link.target}")
    relationship = link.relationship.removesuffix(_INCOMING) or link.relationship
    incoming = relationship != link.relationship
    exact = details.pop("relationship", None)
    if isinstance(exact, str) and _spelled(exact) == relationship:
        relationship = exact
    fields = {name: value for name, value in details.items() if name not in ("id", "created_at")}
    schema.check(EDGES, lines.fresh(details.get("created_at", ""), details.get("id", "-"), fields) + b"\n")
    name = link.target.rpartition("/")[2]
    return NoteEdge(relationship, name[:-3] if name.lower().endswith(".md") else name, incoming, details)


def _json_object(text: Any, what: str) -> Fields:
    try:
        found = canonical.decode(text) if isinstance(text, str) else None
    except canonical.MALFORMED:
        found = None
    if not isinstance(found, dict):
        raise WaggleError(f"{what} is not a JSON object")
    return found


def _render_side(note: RepositoryNote) -> str:
    """Write what reads well, read that back, and add in `exact` whatever did not survive."""
    wanted = note.fields
    blank = {"content": wanted.get("content", "")} if _is_blank(note) else {}
    found = _parse_side(text := _text(note, blank))
    exact = blank | {
        name: wanted.get(name, "")
        for name in (wanted.keys() | found.fields.keys()) - {"metadata"}
        if wanted.get(name) != found.fields.get(name)
    }
    shown = found.fields.get("metadata", {})
    if metadata := {key: value for key, value in wanted.get("metadata", {}).items() if key not in shown}:
        exact["metadata"] = metadata
    if found.created != note.created:
        exact["created_at"] = note.created
    if found.node_id != note.node_id or len(note.node_id) > limits.ID_CHARACTERS:
        raise WaggleError(f"the id {note.node_id!r} cannot be written in a note")
    return _text(note, exact) if exact else text


def _is_blank(note: RepositoryNote) -> bool:
    return not note.fields.get("content", "").strip()


def _text(note: RepositoryNote, exact: Fields) -> str:
    import yaml

    fields, metadata = note.fields, note.fields.get("metadata", {})
    stated = fields | {"created_at": "" if note.created == UNDATED else note.created}
    front = {
        "node_id": note.node_id,
        "node_type": "" if fields.get("node_type") == "fact" else vault.one_line(fields.get("node_type", "")),
        "pinned": metadata.get("pinned") is True,
        **{name: sorted({vault.one_line(one) for one in fields.get(name, ())} - {""}) for name in vault.SETS},
        **{name: fields.get(name) for name in ("agent_id", "session_id")},
        **{name: stated[name] for name in _TIMES if _is_time(stated.get(name))},
        **{key: metadata[key] for key in sorted(metadata) if _is_plain(key, metadata[key])},
        _EXACT: _json(exact) if exact else "",
    }
    front = {name: value for name, value in front.items() if value}
    content, label = markers.escaped(vault.trimmed(fields.get("content", ""))), vault.one_line(fields.get("label", ""))
    has_title = label not in ("", label_for(content)) or content.lstrip().startswith(("#", "---", "\ufeff"))
    links = "\n".join(sorted(map(_link_line, note.links)))
    is_printable = canonical.encode(front).decode().isprintable()  # or YAML may take a character for a line break
    head = (
        f"---\n{yaml.safe_dump(front, allow_unicode=is_printable, sort_keys=False, width=2**20)}---\n" if front else ""
    )
    parts = [
        f"# {label}" if has_title else "",
        content,
        vault.END
        if not content or vault.END in content or "## Relations" in content or "## Content" in content
        else "",
        f"## Relations\n\n{links}" if links else "",
    ]
    return head + _without_nul("\n\n".join(filter(None, parts))) + "\n"


def _without_nul(text: str) -> str:
    """git takes a file with this character for binary, and shows a reviewer none of it."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def _json(value: Fields) -> str:
    """On one line, with escapes only if it has characters that do not print."""
    text = canonical.encode(value).decode()
    return text if text.isprintable() else json.dumps(value, sort_keys=True, separators=(",", ":"))


def _is_time(text: str | None) -> bool:
    try:
        return bool(text and times.parse(text))
    except WaggleError:
        return False


def _is_plain(key: str, value: Any) -> bool:
    """Whether a piece of metadata can be a line of front matter, where every value is read as text."""
    texts = value if isinstance(value, list) else [value]
    is_text = bool(value) and all(isinstance(text, str) and text.isprintable() for text in texts)
    return is_text and key.lower() not in _NOT_METADATA and bool(_PLAIN_KEY.fullmatch(key))


def _spelled(relationship: str) -> str:
    word = vault.spelled(relationship)
    return f"{word}_" if word.endswith(_INCOMING) else word


def _link_line(link: NoteEdge) -> str:
    word = _spelled(link.relationship)
    details = link.details | ({} if word == link.relationship else {"relationship": link.relationship})
    comment = _json(details).replace(">", "\\u003e")
    return f"- {word}{_INCOMING * link.incoming}:: [[{link.target}]]" + (f" <!-- {comment} -->" if details else "")
