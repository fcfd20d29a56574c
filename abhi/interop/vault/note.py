"""One node as a Markdown note: front matter, a title, the content, and then evidence and wikilinks."""

import re
from collections.abc import Container, Iterable
from typing import Any

import msgspec
from msgspec import Struct

from abhi import canonical, times
from abhi.errors import WaggleError
from abhi.model.kinds import Fields

SCALARS = ("label", "content", "node_type", "project", "valid_from", "valid_to", "private", "properties")
SETS = ("tags", "aliases")

_FRONT_MATTER_CHARACTERS = 200_000  # reading YAML is slow
_SHORT = 1_000  # characters
END = "<!-- waggle: evidence and links -->"
_QUOTE = "<!-- evidence -->"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"\s*#(?:[ \t\u00a0]+([^\n]*))?(?:\n|\Z)")
_LINK = re.compile(
    r"\s*(?:[-*+]\s+)?(?:(?P<before>[^\s:\[]+)::\s*)?\[\[(?:(?P<inside>[^\s:\]]+)::)?(?P<target>.+)\]\]"
    r"(?:\s*<!-- node_id:(?P<id>\S+) -->)?\s*"
)
_DETAILS = re.compile(r"(?<=\]\]) <!-- (\{[^>]*\}) -->\s*$")
_REFERENCE_QUOTE = re.compile(r"- \[(\w+) turn (\d{1,9})\] (.*)")
_BOILERPLATE = ("## Evidence", "## Relations", "- No evidence recorded.", "- No relations recorded.", "- None", "")
_NULLS = ("", "~", "null", "Null", "NULL")


class WikiLink(Struct, frozen=True):
    relationship: str
    target: str  # as the wikilink names it
    node_id: str = ""  # waggle-mcp 0.0.1 adds it
    details: str = ""  # JSON in a comment after the link, in a repository's notes


class VaultNote(Struct, frozen=True, kw_only=True):
    node_id: str = ""
    fields: Fields  # SCALARS and SETS, in the form that `editable` gives
    origin: Fields = {}  # what only a new node takes from its note
    created_at: str = ""
    updated_at: str = ""
    links: list[WikiLink] = []


class _FrontMatter(Struct):
    node_id: str = ""
    node_type: str = ""
    project: str = ""
    tenant_id: str = ""
    agent_id: str = ""
    session_id: str = ""
    tags: list[str] | str = []
    aliases: list[str] | str = []
    created_at: str = ""
    updated_at: str = ""
    valid_from: str = ""
    valid_to: str = ""
    private: str = ""


FRONT_MATTER_KEYS = _FrontMatter.__struct_fields__


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_text(text: str) -> str:
    """One line of memory text that Markdown reads as text: no link, image or element."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(text)).replace("<", "&lt;")


def editable(row: Fields) -> Fields:
    """Return the fields that a note shows, without the spacing that editors change. Only this form is compared."""
    properties = row["metadata"].get("properties")
    names = properties.keys() - _FrontMatter.__struct_fields__ if isinstance(properties, dict) else ()
    return {
        **{name: one_line(row[name]) for name in ("label", "node_type", "project")},
        **{name: sorted({one_line(member) for member in row[name]} - {""}) for name in SETS},
        **{name: _time(row[name] or "") for name in ("valid_from", "valid_to")},
        "content": trimmed(row["content"]),
        "private": row["private"],
        "properties": {name: _as_yaml_text(properties[name]) for name in sorted(names)},
    }


def render(node_id: str, row: Fields, links: Iterable[tuple[str, str, str]]) -> str:
    """Return a node's note. Each of `links` is a relationship, the target's path and its label."""
    import yaml

    fields = editable(row)
    front = {"node_id": node_id} | {name: fields[name] for name in ("node_type", "project", *SETS)}
    front |= {name: one_line(row[name]) for name in ("agent_id", "session_id", "created_at", "updated_at")}
    front |= {name: fields[name] for name in ("valid_from", "valid_to")}
    front = {name: value for name, value in front.items() if value} | fields["properties"]
    quotes = [as_text(str(cited.get("source_text", ""))) for cited in row["evidence_records"]]
    parts = [
        f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=2**20)}---\n# {fields['label']}",
        fields["content"],
        END,
        *(["## Evidence", *(f"> {quote} {_QUOTE}" for quote in quotes)] if quotes else []),
        "## Relations",
        "\n".join(f"- {spelled(name)}:: [[{path}|{_alias(label)}]]" for name, path, label in links),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def spelled(relationship: str) -> str:
    """A relationship as one word of a link."""
    return re.sub(r"\W+", "_", relationship.lower()) or "relates_to"


def parse(text: str, default_label: str, any_case: Container[str] = ()) -> VaultNote:
    """Read a note of Waggle's, of waggle-mcp 0.0.1, or one that somebody wrote. No line of it is dropped.

    `any_case` has the keys of front matter whose letter case does not count.
    """
    text = trimmed(text) + "\n"
    properties: Fields = {}
    front = _FrontMatter()
    if found := _FRONT_MATTER.match(text):
        (front, properties), text = _front_matter(found[1] or "", any_case), text[found.end() :]
    label = default_label
    if found := _TITLE.match(text):
        label, text = found[1] or "", text[found.end() :]
    content, ending = _divided(text, has_id=bool(front.node_id))
    links, evidence, added = _read_ending(ending)
    row: Fields = msgspec.structs.asdict(front) | {
        "label": label,
        "content": "\n\n".join(filter(None, (trimmed(content), added))),
        "private": front.private.lower() in ("true", "yes", "on"),
        "metadata": {"properties": properties},
    }
    for name, separator in (("tags", r"[,\s]+"), ("aliases", ",")):
        if isinstance(row[name], str):
            row[name] = [] if row[name] in _NULLS else re.split(separator, row[name])
    return VaultNote(
        node_id=front.node_id,
        fields=editable(row),
        origin={"agent_id": front.agent_id, "session_id": front.session_id, "evidence_records": evidence},
        created_at=_time(front.created_at) or "",
        updated_at=_time(front.updated_at) or "",
        links=links,
    )


def _front_matter(text: str, any_case: Container[str]) -> tuple[_FrontMatter, Fields]:
    import yaml

    if len(text) > _FRONT_MATTER_CHARACTERS:
        raise WaggleError(f"its front matter is longer than {_FRONT_MATTER_CHARACTERS:,} characters")
    try:
        if any(isinstance(token, yaml.AliasToken) for token in (yaml.scan(text) if "*" in text else ())):
            raise WaggleError("its front matter uses a YAML alias")  # a few lines of them can expand without end
        # libyaml is ten times as quick, but deep nesting would overflow its stack, and it refuses JSON's escapes.
        is_simple = len(text) < _SHORT and "\\u" not in text
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader) if is_simple else yaml.BaseLoader
        given = _as_yaml_text(yaml.load(text, loader) or {})  # all stays text, so the tag `no` is not False
        if isinstance(given, dict):
            given = {key.lower() if key.lower() in any_case else key: value for key, value in given.items()}
        front = msgspec.convert(given, _FrontMatter)
    except (yaml.YAMLError, *canonical.MALFORMED) as error:
        raise WaggleError(f"its front matter cannot be read: {one_line(str(error))}") from None
    return front, given


def _divided(body: str, *, has_id: bool) -> tuple[str, str]:
    """Split a body into the content and what follows, at the last marker, since the content may hold any text."""
    content, marker, ending = body.rpartition(END)
    if marker:
        return content, ending
    if has_id and body.lstrip().startswith("## Content\n"):
        body = body.lstrip().removeprefix("## Content")
        relations = body.rfind("\n## Relations")
        starts = (body.rfind("\n## Evidence\n", 0, relations + 1 or None), relations)
    else:
        starts = (-1, body.rfind("\n## Relations\n"))
    start = next((start for start in starts if start >= 0), len(body))
    return body[:start], body[start:]


def _read_ending(ending: str) -> tuple[list[WikiLink], list[Fields], str]:
    """Links, the evidence of waggle-mcp 0.0.1, and any other text, which somebody has added to the content."""
    links: list[WikiLink] = []
    evidence: list[Fields] = []
    added: list[str] = []
    for line in ending.split("\n"):
        if line.rstrip().endswith(_QUOTE):
            continue
        details = _DETAILS.search(line)
        if link := _LINK.fullmatch(line[: details.start()] if details else line):
            target = link["target"] if link["id"] else link["target"].partition("|")[0].partition("#")[0]
            if link["id"] or "]]" not in link["target"]:
                relationship = spelled(link["before"] or link["inside"] or "")
                links.append(WikiLink(relationship, target.strip(), link["id"] or "", details[1] if details else ""))
                continue
        if quote := _REFERENCE_QUOTE.fullmatch(line):
            cited = {"source_role": quote[1], "turn_index": int(quote[2]), "source_text": quote[3].strip()}
            evidence.append(cited | {"evidence_id": canonical.derived_id("vault evidence", cited)})
        elif line.strip() not in _BOILERPLATE or (added and not line.strip()):
            added.append(line)
    return links, evidence, trimmed("\n".join(added))


def trimmed(text: str) -> str:
    """Without blank lines at either end, spaces at the ends of lines, or CR."""
    return "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", text)).strip("\n")


def _time(text: str) -> str | None:
    text = one_line(text)
    return None if text in _NULLS else times.sortable(text)


def _as_yaml_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_yaml_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_yaml_text, value))
    if not isinstance(value, str):
        return canonical.encode(value).decode()
    return value.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON's escape of an emoji is two halves to YAML


def _alias(label: str) -> str:
    return one_line(re.sub(r"[\[\]|<>]", " ", label)) or "note"
