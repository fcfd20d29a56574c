"""add, edit, remove and link."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack

from abhi import times
from abhi.errors import WaggleError
from abhi.model import review
from abhi.model.face import Face
from abhi.model.graph import Edge, Node, present
from abhi.model.kinds import EDGES, NODES, Fields
from abhi.model.sides import is_cut_from
from abhi.secrets.private_text import without_private
from abhi.verbs.draft import Draft, editing, lookup
from abhi.verbs.projects.names import current_name
from abhi.verbs.workspace import Workspace

FRAGMENT = "fragment"  # in the metadata of a reason such as "it is cheap", which is shown only with its claim
_LABEL_CHARACTERS = 60


class Details(TypedDict, total=False):
    """What can be said of a new node beside its content."""

    node_type: str  # by default "fact"
    label: str  # by default the start of the content
    tags: Iterable[str]
    project: str
    agent_id: str
    session_id: str
    metadata: Mapping[str, Any] | None
    evidence_records: Iterable[Mapping[str, Any]]
    source_prompt: str
    valid_from: str | None
    valid_to: str | None
    lifetime: str  # such as "7d"; after it the node is no longer recalled
    pinned: bool  # it opens every context
    private: bool  # it never leaves this machine


def add(workspace: Workspace, content: str, **details: Unpack[Details]) -> Node:
    """Store a node, even if it repeats another."""
    fields = new_fields(content, **details)
    fields["project"] = current_name(workspace.store, fields.get("project", ""))
    with editing(workspace, "add") as draft:
        return present(Node, create_node(draft, fields))


def new_fields(content: str, **details: Unpack[Details]) -> Fields:
    if unknown := details.keys() - Details.__annotations__.keys():
        raise TypeError(f"a node has no {min(unknown)!r}")
    given: Fields = {"node_type": "fact", **details, "content": content}
    given["label"] = details.get("label", "").strip() or label_for(content)
    given["metadata"] = dict(details.get("metadata") or {}) | ({"pinned": True} if given.pop("pinned", False) else {})
    given["evidence_records"] = [dict(evidence) for evidence in details.get("evidence_records", ())]
    given["valid_to"] = _end_of(given.pop("lifetime", ""), details.get("valid_to"))
    return review.marked(clean(**given), reviewed=True)  # a draft takes the mark off if no person is adding it


def create_node(draft: Draft, fields: Fields, id: str | None = None) -> Face:
    return draft.create(NODES, fields | {"context_window_id": _window(draft, fields)}, id)


def edit(
    workspace: Workspace,
    node_id: str,
    *,
    content: str | None = None,
    label: str | None = None,
    node_type: str | None = None,
    tags: Iterable[str] | None = None,
    add_tags: Iterable[str] = (),
    remove_tags: Iterable[str] = (),
    project: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    valid_from: str | None = None,
    valid_to: str | None = None,
    private: bool | None = None,
    pinned: bool | None = None,
    lifetime: str = "",
) -> Node:
    """Change the given fields. `tags` and `metadata` replace the old ones, and an empty time clears it."""
    changed = clean(
        content=content,
        label=label,
        node_type=node_type,
        tags=tags,
        project=project and current_name(workspace.store, project),
        metadata=None if metadata is None else dict(metadata),
        valid_from=valid_from,
        valid_to=_end_of(lifetime, valid_to),
        private=private,
    )
    added, removed = _tags(add_tags), _tags(remove_tags)
    if not (changed or added or removed) and pinned is None:
        raise WaggleError("there is nothing to change", "give new content, a label, a type or tags")
    with editing(workspace, "edit") as draft:
        face = lookup(draft.graph, node_id, NODES)
        old = face.row()
        changed["tags"] = [tag for tag in (old | changed)["tags"] + added if tag not in removed]
        dropped = {"pinned": pinned is not None, FRAGMENT: content not in (None, old["content"])}
        kept = {key: value for key, value in (old | changed)["metadata"].items() if not dropped.get(key)}
        changed["metadata"] = kept | ({"pinned": True} if pinned else {})
        if content is not None and label is None and _label_follows_text(old):
            changed["label"] = label_for(content)  # a label cut from the old text would keep that text alive
        if any(changed.get(name, old[name]) != old[name] for name in ("project", "private")):
            changed["context_window_id"] = _window(draft, old | changed)
        return present(Node, draft.update_reviewed(face, changed))


def _label_follows_text(node: Fields) -> bool:
    """Whether the label is the start of the content, or words that the extractor took from it."""
    quoted = node["label"].removesuffix("…").casefold() in " ".join(node["content"].casefold().split())
    return is_cut_from(node["label"], node["content"]) or (quoted and bool(node["source_turn_pair_id"]))


def remove(workspace: Workspace, *ids: str) -> list[Node | Edge]:
    """Delete nodes or edges, all or none. A node's edges are hidden with it, and return if it does."""
    with editing(workspace, "rm") as draft:
        found = {face.id: face for id in ids for face in [lookup(draft.graph, id, NODES, EDGES)]}
        for face in found.values():
            draft.delete(face)
    return [present(Node, face) if face.kind == NODES else present(Edge, face) for face in found.values()]


def link(
    workspace: Workspace,
    source_id: str,
    relationship: str,
    target_id: str,
    *,
    weight: float = 1.0,
    metadata: Mapping[str, Any] | None = None,
) -> Edge:
    """Join two nodes. Linking them in the same way again updates that edge."""
    if not 0 <= weight <= 1:
        raise WaggleError(f"a weight is between 0 and 1, not {weight}")
    fields = {"weight": float(weight)} | ({} if metadata is None else {"metadata": dict(metadata)})
    with editing(workspace, "link") as draft:
        source, target = (lookup(draft.graph, id, NODES) for id in (source_id, target_id))
        return present(Edge, join(draft, source, one_word("relationship", relationship), target, fields))


def join(draft: Draft, source: Face, relationship: str, target: Face, fields: Fields) -> Face:
    if source.id == target.id:
        raise WaggleError("an edge needs two different nodes")
    for end in (source, target):
        if end.id != end.record:  # the id of a conflict's second side lasts only once it is a record
            draft.split(end)
    for edge in draft.graph.edges_at([source.id]):
        if edge.ends == (source.id, target.id) and edge.fields.get("relationship") == relationship:
            return draft.update(edge, fields)
    return draft.create(EDGES, {"source_id": source.id, "target_id": target.id, "relationship": relationship} | fields)


def _end_of(lifetime: str, valid_to: str | None) -> str | None:
    """When a node ends, given either way."""
    if not lifetime:
        return valid_to
    if valid_to:
        raise WaggleError("give a lifetime or an end date, not both")
    from abhi.recall.durations import from_now

    return from_now(lifetime)


def label_for(content: str) -> str:
    """The start of a text, cut between words."""
    line = " ".join(content.strip().partition("\n")[0][: 4 * _LABEL_CHARACTERS].split())
    if len(line) <= _LABEL_CHARACTERS:
        return line
    return (line[:_LABEL_CHARACTERS].rpartition(" ")[0] or line[:_LABEL_CHARACTERS]) + "…"


def _window(draft: Draft, fields: Fields) -> str | None:
    """A private node gets no window, since the window would carry its project's name into files."""
    return None if fields.get("private") else draft.window(fields.get("project", ""), fields.get("session_id", ""))


def clean(**given: Any) -> Fields:
    """A node's fields as people gave them, checked and in their one spelling."""
    fields = {name: value for name, value in given.items() if value is not None}
    for name in ("content", "label"):
        if name in fields and not fields[name].strip():
            raise WaggleError(f"the {name} is empty")
    if "content" in fields:
        if not without_private(fields["content"], keep_lines=True).strip():
            raise WaggleError(
                "all of the content is inside <private>, which is never stored",
                "to keep it on this machine alone, leave the tags out and give --private",
            )
        fields["content"] = without_private(fields["content"])
    if "node_type" in fields:
        fields["node_type"] = one_word("type", fields["node_type"])
    if "tags" in fields:
        fields["tags"] = _tags(fields["tags"])
    for name in ("valid_from", "valid_to"):
        if name in fields:
            fields[name] = times.parse(fields[name]) if fields[name] else None
    return fields


def _tags(tags: Iterable[str]) -> list[str]:
    return [tag.strip() for tag in ([tags] if isinstance(tags, str) else tags) if tag.strip()]


def one_word(what: str, text: str) -> str:
    """A type or relationship in its one spelling: `Depends On` and `depends-on` are `depends_on`."""
    if word := "_".join(text.lower().replace("-", " ").split()):
        return word
    raise WaggleError(f"the {what} is empty")
